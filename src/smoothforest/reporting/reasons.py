"""What the report says of single rows' reasons, and of the two columns that act most together."""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.explaining.effect_plot import lines_of
from smoothforest.explaining.effects import Effect, effect_on_rows, with_column_at
from smoothforest.explaining.explanation import Explanation, explain_rows
from smoothforest.explaining.explanation_plot import dot_colours, dot_places
from smoothforest.explaining.interactions import strongest_interaction
from smoothforest.explaining.shapley import Background
from smoothforest.explaining.wording import name_of, number_text, signed_text, value_text
from smoothforest.model.model import Model
from smoothforest.reporting.columns import Ranked, drawn
from smoothforest.study.scorers import Columns
from smoothforest.trees.sample import some_rows

MOST_COLUMNS = 8
_MOST_ROWS, _MOST_SETTINGS, _MOST_LEVELS_TRIED = 300, 4, 12
_FEWEST_ROWS, _MOST_ROWS_TIMES_NODES = 32, 200_000_000  # a huge forest explains fewer rows
_NOTABLE_SHARE = 0.01  # of the variance, for an interaction to be drawn


class Reasons(NamedTuple):
    """The Shapley values of some rows, for one output, summed over each of the leading groups of columns."""

    explanation: Explanation
    label: Any  # of the class, or None
    ranking: list[Ranked]
    values: np.ndarray  # (rows, ranking)
    leading_shares: np.ndarray  # of the rows in which each is the largest of all groups

    def table(self) -> Columns:
        return {
            "column": np.array([each.name for each in self.ranking], object),
            "mean_size": np.abs(self.values).mean(axis=0),
            "lowest": self.values.min(axis=0),
            "highest": self.values.max(axis=0),
            "leading_share": self.leading_shares,
        }

    def strips(self) -> dict[str, Any]:
        """For the page. Places are in percent of a strip's width and height."""
        values = self.values * (1 if self.label is None else 100)
        low, high = min(values.min(), 0), max(values.max(), 0)
        heights, ranks = dot_places(self.explanation, values, [each.leader for each in self.ranking])
        across, down = (100 * (values - low) / (high - low)).round(1), (50 + 100 * heights).round()
        rows = [
            {
                "name": each.name,
                "dots": list(zip(across[:, at].tolist(), down[:, at].tolist(), dot_colours(ranks[:, at]), strict=True)),
                "levels": self._extreme_levels(each.leader, values[:, at]),
                "size": number_text(np.abs(values[:, at]).mean()),
                "share": self.leading_shares[at],
            }
            for at, each in enumerate(self.ranking)
        ]
        return {
            "rows": rows,
            "zero": round(-100 * low / (high - low), 1),
            "ends": [signed_text(low), signed_text(high)],
        }

    def _extreme_levels(self, index: int, values: np.ndarray) -> list[str]:
        """Of a category, whose dots have no colour: the levels that lower and that raise the prediction most."""
        column = self.explanation.schema.columns[index]
        if column.kind != "category":
            return []
        codes, of_row, counts = np.unique(self.explanation.data[:, index], return_inverse=True, return_counts=True)
        means = np.bincount(of_row, values) / counts
        return [value_text(column, codes[each]) for each in (means.argmin(), means.argmax())]


def reasons_of(
    model: Model, X: np.ndarray, ranking: list[Ranked], groups: np.ndarray, positive: int, threads: int
) -> Reasons | None:
    """Of more than two classes, for the one whose probability varies most."""
    background = Background.of_rows(X) if model.summary is None else Background.of_summary(model.summary)
    n_rows = int(np.clip(_MOST_ROWS_TIMES_NODES // len(model.ensemble.trees.jump), _FEWEST_ROWS, _MOST_ROWS))
    explanation = explain_rows(model, X[some_rows(len(X), n_rows, np.random.default_rng(0))], background, threads)
    label, labels = None, explanation.output_names
    if labels is not None:
        label = labels[positive if len(labels) == 2 else explanation.values.sum(axis=1).std(axis=0).argmax()]
    by_group = np.array([np.bincount(groups, row) for row in explanation.values_for(label)])
    shown = groups[[each.leader for each in ranking]]
    if not by_group[:, shown].any():
        return None
    leaders = np.abs(by_group).argmax(axis=1)
    return Reasons(explanation, label, ranking, by_group[:, shown], (leaders[:, None] == shown).mean(axis=0))


class Together(NamedTuple):
    """One column's effect at each of a few settings of another."""

    names: list[str]  # of the column that moves, and of the one that is set
    share: float
    settings: list[str]
    effects: list[Effect]  # none if the interaction is too weak to show

    @property
    def output(self) -> int:
        """The class in which the effects differ most."""
        means = np.array([effect.mean.reshape(len(effect.values), -1) for effect in self.effects])
        return int(np.ptp(means - means.mean(axis=1, keepdims=True), axis=0).sum(axis=0).argmax())

    def lines(self, output: int) -> np.ndarray:
        """As `lines_of` gives them, with a line for each setting. A column's band does not hold for a part of it."""
        return np.concatenate([lines_of(effect, np.array([output]))[:, [0, 0, 0]] for effect in self.effects])

    def panel(self, output: int) -> dict[str, Any]:
        lines = self.lines(output)
        return drawn(self.effects[0], lines, self.settings, float(lines.min()), float(np.ptp(lines)) or 1.0)


def together_of(
    model: Model, X: np.ndarray, weights: np.ndarray, ranking: list[Ranked], groups: np.ndarray, threads: int
) -> Together | None:
    candidates = [np.flatnonzero(groups == groups[each.leader]) for each in ranking]
    if (found := strongest_interaction(model, X, candidates, threads)) is None:
        return None
    pair = ranking[found.first], ranking[found.second]
    moved, fixed = sorted(pair, key=lambda each: -_fitness_for_an_axis(model, X, each.leader))
    if found.share < _NOTABLE_SHARE:
        return Together([moved.name, fixed.name], found.share, [], [])
    values, column = _settings(model, X, fixed.leader), model.schema.columns[fixed.leader]
    changed = (with_column_at(model.schema, X, np.arange(len(X)), fixed.leader, value, groups) for value in values)
    effects = [effect_on_rows(model, moved.leader, rows, weights, groups, threads) for rows in changed]
    shown = sorted(_most_telling(effects), key=lambda place: (np.isnan(values[place]), values[place]))
    settings = [f"{name_of(model.schema, fixed.leader)} = {value_text(column, values[place])}" for place in shown]
    return Together([moved.name, fixed.name], found.share, settings, [effects[place] for place in shown])


def _fitness_for_an_axis(model: Model, X: np.ndarray, index: int) -> int:
    """Numbers before levels, and many values before few. Measurements tie."""
    n_values = min(len(np.unique(X[:, index])), 20)
    return n_values + 20 * bool(model.schema.is_numeric[index] and n_values > _MOST_SETTINGS)


def _settings(model: Model, X: np.ndarray, index: int) -> np.ndarray:
    """The commonest levels, or the middle and the ends of the column's own curve, and then any blank."""
    x = X[:, index]
    values, counts = np.unique(x, return_counts=True)
    if model.schema.columns[index].kind == "category" or len(values) <= _MOST_SETTINGS:
        return values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS_TRIED]]
    spread_out = np.unique(np.nanquantile(x, [0.02, 0.5, 0.98], method="nearest"))
    known = spread_out if len(spread_out) > 1 else np.array([np.nanmin(x), np.nanmax(x)])
    return np.append(known, values[np.isnan(values)])


def _most_telling(effects: list[Effect]) -> list[int]:
    """The first, and those whose shape departs most from it."""
    shapes = np.array([(effect.mean - effect.mean.mean(axis=0)).ravel() for effect in effects])
    departures = np.abs(shapes[1:] - shapes[0]).sum(axis=1)
    return [0, *(1 + np.argsort(-departures, kind="stable")[: _MOST_SETTINGS - 1])]
