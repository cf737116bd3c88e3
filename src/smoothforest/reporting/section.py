"""Everything that a report has on one target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from smoothforest.assessment.importances import Importances
from smoothforest.columns.correlation import normal_scores, tight_groups
from smoothforest.explaining.effect_plot import effect_figure, named_figure
from smoothforest.explaining.effects import Effect, effect_on_rows
from smoothforest.explaining.wording import name_of
from smoothforest.model.model import Model
from smoothforest.reporting import columns, plots
from smoothforest.reporting.columns import Ranked
from smoothforest.reporting.errors import Errors, errors_of
from smoothforest.reporting.making import smoothing
from smoothforest.reporting.reasons import MOST_COLUMNS, Reasons, Together, reasons_of, together_of
from smoothforest.study.scorers import Columns
from smoothforest.study.scoresheet import Validation
from smoothforest.trees.sample import Sample

_MOST_EFFECTS = 6


@dataclass(frozen=True, eq=False)
class Section:
    target: str | None
    model: Model
    validation: Validation | None  # None for a model without rows
    warnings: list[str]
    importances: Importances | None
    X: np.ndarray  # encoded rows to average effects over
    weights: np.ndarray
    groups: np.ndarray | None  # of the columns that correlate tightly, as the importances took them
    threads: int
    places: Sequence[str] | None = None  # the names of the caller's rows
    training: Sample | None = None  # if it is at hand
    making: dict[str, Any] = field(default_factory=dict)

    @property
    def positive(self) -> int:
        return getattr(self.validation and self.validation.scorer, "positive", 1)

    @cached_property
    def _groups(self) -> np.ndarray:
        return (
            tight_groups(normal_scores(self.X, self.model.schema.level_starts)) if self.groups is None else self.groups
        )

    @cached_property
    def errors(self) -> Errors | None:
        return None if self.validation is None or self.validation.obstacle else errors_of(self.validation)

    @cached_property
    def pictures(self) -> dict[str, str]:
        return {name: plots.address_of(figure) for name, figure in (self.errors.figures if self.errors else {}).items()}

    @cached_property
    def ranking(self) -> list[Ranked]:
        return [] if self.importances is None else columns.ranking(self.model.schema, self.importances, self._groups)

    @property
    def n_groups(self) -> int:
        return int(self._groups.max()) + 1

    @property
    def drivers(self) -> list[str]:
        return [each.name for each in takewhile(lambda each: each.is_clear, self.ranking)]

    @property
    def _notable(self) -> list[Ranked]:
        return [each for each in self.ranking if not (each.is_slight or np.isnan(self.X[:, each.leader]).all())]

    @cached_property
    def effects(self) -> list[tuple[Ranked, Effect]]:
        return [
            (each, effect_on_rows(self.model, each.leader, self.X, self.weights, self._groups, self.threads))
            for each in self._notable[:_MOST_EFFECTS]
        ]

    @cached_property
    def reasons(self) -> Reasons | None:
        shown = self._notable[:MOST_COLUMNS]
        return reasons_of(self.model, self.X, shown, self._groups, self.positive, self.threads) if shown else None

    @cached_property
    def together(self) -> Together | None:
        if self.validation is not None and not self.validation.has_skill:
            return None
        return together_of(self.model, self.X, self.weights, self._notable[:MOST_COLUMNS], self._groups, self.threads)

    @property
    def output_of_interaction(self) -> int:
        assert self.together is not None
        return (
            self.positive if self.model.classes is not None and len(self.model.classes) == 2 else self.together.output
        )

    @cached_property
    def panels(self) -> list[dict[str, Any]]:
        return columns.effect_panels(self.effects, self.positive)

    @property
    def constraints(self) -> list[tuple[str, int]]:
        """Each column in which the model was made monotone, and its direction."""
        directions = enumerate((self.training and self.training.monotonic) or ())
        return [(name_of(self.model.schema, index), direction) for index, direction in directions if direction]

    @property
    def smoothing(self) -> list[tuple[str, float]]:
        leading = [each.leader for each in self.ranking] or list(range(self.X.shape[1]))[: columns.MOST_RANKED]
        return smoothing(self.model, self.X, leading)

    def figures(self) -> dict[str, Figure]:
        found = dict(self.errors.figures) if self.errors else {}
        if self.ranking:
            names, scores = [each.name for each in self.ranking], [each.score for each in self.ranking]
            found["importances"] = plots.importance_bars(names, scores)
        if self.reasons:
            found["reasons"] = self.reasons.explanation.plot(self.reasons.label)
        if self.together and self.together.effects:
            output, classes = self.output_of_interaction, self.model.classes
            measure = "mean prediction" if classes is None else f"mean probability of {classes[output]} (%)"
            lines = {measure: self.together.lines(output)}
            found["interaction"] = named_figure(self.together.effects[0], lines, self.together.settings)
        return found | {f"effect of {effect.name}": effect_figure(effect, self.positive) for _, effect in self.effects}

    def tables(self) -> dict[str, Columns]:
        found = {} if self.validation is None else self.validation.tables()
        if self.places is not None and (predictions := found.get("predictions")):
            found["predictions"] = predictions | {"row": np.array(self.places, object)[predictions["row"]]}
        if self.importances is not None:
            found["importances"] = columns.importance_columns(self.model.schema, self.importances, self._groups)
        if self.effects:
            found["effects"] = columns.effect_columns([effect for _, effect in self.effects])
        if self.reasons:
            found["reasons"] = self.reasons.table()
        return found
