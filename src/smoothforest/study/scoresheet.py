"""One target's scores on rows that the model had not seen, from cross-validation or from a second table."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smoothforest.model.predictor import Predictor
from smoothforest.study.scorers import Columns, Scorer, Scores, scorer_for
from smoothforest.study.scores import UNDEFINED, Score, is_clearly_positive, mean_of
from smoothforest.text import aligned
from smoothforest.trees.sample import Sample

CONFIDENCES = (0.5, 0.8, 0.9, 0.95)
MODEL, FOREST, BASELINE = "this model", "a plain forest", "the baseline"
_USUAL_CONFIDENCE, _FEWEST_UNITS_TO_JUDGE, _MOST_CLASSES_IN_A_LINE = 0.9, 10, 6
_ROUNDING = 1e-20  # squared errors this small are no errors


class Scheme(NamedTuple):
    """How the rows were kept from the model, in words."""

    rows: str
    method: str
    explanation: str = ""
    advice: str = ""


class Coverage(NamedTuple):
    confidence: float
    covered: Score  # the share of rows whose interval or set held the truth
    size: float  # the mean width of the intervals, or number of classes in the sets
    by_class: dict[Any, Score]  # `covered` among the rows of each class


class Shift(NamedTuple):
    column: str
    distance: float  # the largest difference between the shares of old and of new rows
    description: str


@dataclass(frozen=True, eq=False)
class Validation:
    """Scores on rows that a model had not seen.

    Attributes
    ----------
    scores : dict
        By "this model", "the baseline" and perhaps "a plain forest", then by measure: a `value` and its `error`.
    predictions : dict
        By the same names, the values or probabilities for `rows`.
    rows : array
        The positions of the scored rows in the caller's table.
    coverage : tuple
        For each confidence, how often the intervals or sets held the truth.
    others : dict
        Validations that answer another question, by its rows: "later rows", or "new rows at inputs already seen".
    shifted : tuple
        The columns of new rows whose distribution is not that of training.
    warnings : tuple of str
        Why the scores may mislead.
    obstacle : str or None
        Why there are no scores, if there are none.
    """

    sample: Sample = field(repr=False)  # the scored rows
    scorer: Scorer = field(repr=False)
    scheme: Scheme
    rows: np.ndarray = field(repr=False)
    predictions: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    coverage: tuple[Coverage, ...] = ()
    n_folds: int = 0
    others: dict[str, "Validation"] = field(default_factory=dict)
    shifted: tuple[Shift, ...] = ()
    warnings: tuple[str, ...] = ()
    obstacle: str | None = None
    times: np.ndarray | None = field(default=None, repr=False)  # of the rows, where the folds follow time
    source: object = field(default=None, repr=False)  # the ensemble of the fit that is scored

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    @property
    def is_of_new_rows(self) -> bool:
        """Whether the finished model was scored, and not refits of it."""
        return self.obstacle is None and not self.n_folds

    @cached_property
    def blocks(self) -> dict[str, dict[str, Scores]]:
        """The scores by heading, then by method."""
        found: dict[str, dict[str, Scores]] = {}
        for method, answers in self.predictions.items():
            for heading, scores in self.scorer.scores(self.sample, answers, method == BASELINE).items():
                found.setdefault(heading, {})[method] = scores
        return found

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {
            method: {name: score for block in self.blocks.values() for name, score in block[method].items()}
            for method in self.predictions
        }

    def at_threshold(self, threshold: float | None, positive_class: Any = None) -> "Validation":
        """The same predictions, scored at another threshold. Nothing is refitted.

        Parameters
        ----------
        threshold : float or None
            The probability of the positive class from which a row is called that class.
        positive_class : label, optional
            By default, the one that is positive now.
        """
        positive_class = getattr(self.scorer, "positive_label", None) if positive_class is None else positive_class
        others = {name: other.at_threshold(threshold, positive_class) for name, other in self.others.items()}
        return replace(self, scorer=scorer_for(self.sample.task, threshold, positive_class), others=others)

    def describe(self, method: str) -> str:
        return f"always guessing {self.scorer.guess}" if method == BASELINE else method

    def gain(self, rival: str = BASELINE) -> float:
        """The share of the rival's squared error that the model saves, or 0 unless a paired t-test over units shows
        a difference at the 5% level."""
        sample = self.sample
        if self.obstacle is not None or sample.n_units < _FEWEST_UNITS_TO_JUDGE:
            return 0.0
        ours, theirs = (self.scorer.losses(sample, self.predictions[method]) for method in (MODEL, rival))
        saved = mean_of(sample, theirs - ours)
        is_clear = is_clearly_positive(Score(abs(saved.value) - _ROUNDING, saved.error), sample.n_units)
        return saved.value / max(mean_of(sample, theirs).value, _ROUNDING) if is_clear else 0.0

    @property
    def has_skill(self) -> bool:
        """Whether the model clearly beats guessing, in its errors or in how it ranks the rows."""
        return self.gain() > 0 or self._ranks_better_than_chance()

    def _ranks_better_than_chance(self) -> bool:
        area = self.scores.get(MODEL, {}).get("ROC area", UNDEFINED)
        sizes = sorted(len(np.unique(self.sample.units[rows])) for rows in self.scorer.subgroups(self.sample).values())
        n_units = min(sum(sizes[:-1]), self.sample.n_units)  # those outside the commonest class carry the evidence
        return n_units >= _FEWEST_UNITS_TO_JUDGE and is_clearly_positive(area._replace(value=area.value - 0.5), n_units)

    def verdict(self, rival: str = BASELINE) -> str:
        if self.obstacle is not None:
            return self.obstacle
        name, gain, n_units = self.describe(rival), self.gain(rival), self.sample.n_units
        if n_units < _FEWEST_UNITS_TO_JUDGE:
            count = "1 independent row or group is" if n_units == 1 else f"{n_units} independent rows or groups are"
            return f"{count} too few to tell whether the model does better than {name}."
        if gain > 0:
            amount = "under 1%" if gain < 0.01 else "over 99%" if gain > 0.99 else f"{gain:.0%}"
            return f"The model does better than {name}: its {self.scorer.loss} is {amount} lower."
        if rival == BASELINE and self._ranks_better_than_chance():
            return (
                f"The model ranks rows better than chance, with a ROC area of {self.scores[MODEL]['ROC area']}, but "
                f"its {self.scorer.loss} is {'worse' if gain else 'not clearly better'} than a guess's."
            )
        return f"The model {'does' if gain else 'is not clearly better or'} worse than {name}."

    def in_brief(self) -> str:
        """The leading scores in one sentence."""
        scores = self.scores[MODEL]
        names = [name for name in ("R²", "RMSE", "accuracy", "ROC area") if name in scores]
        found = [f"{name} {scores[name]}" for name in names if not np.isnan(scores[name].value)]
        found += [f"90% {self.scorer.regions} held {each.covered}" for each in self._usual_coverage()]
        return f"On {self.scheme.rows} ({self.scheme.method}): {', '.join(found)}. {self.scheme.advice}".rstrip()

    def shortfalls(self) -> list[str]:
        """A warning if the usual intervals or sets miss far more often than they should, and than chance explains."""
        return [
            f"The 90% {self.scorer.regions} held the truth for only {each.covered} of {self.scheme.rows}, so the model "
            "is surer of those than it should be."
            for each in self._usual_coverage()
            if each.covered.value < _USUAL_CONFIDENCE - max(0.05, 2.5 * each.covered.error)
        ]

    def _usual_coverage(self) -> list[Coverage]:
        return [each for each in self.coverage if each.confidence == _USUAL_CONFIDENCE]

    def lines(self) -> list[str]:
        """The result as plain text."""
        if self.obstacle is not None:
            return [self.obstacle]
        lines = [f"Scores on {self.scheme.rows} ({self.scheme.method}, ± one standard error):"]
        for heading, block in self.blocks.items():
            table = [[heading, *block[MODEL]]]
            table += [[self.describe(method), *map(str, scores.values())] for method, scores in block.items()]
            lines += [""] * bool(heading) + [f"  {line}" for line in aligned(table)]
        lines.append(self.verdict())
        for each in self._usual_coverage():
            lowest = sorted(each.by_class.items(), key=lambda pair: pair[1].value)[:_MOST_CLASSES_IN_A_LINE]
            by_class = ", ".join(f"{score.value:.0%} for {label!r}" for label, score in lowest)
            detail = f" ({by_class}{', ...' * (len(lowest) < len(each.by_class))})" if lowest else ""
            lines.append(f"90% {self.scorer.regions} held the truth for {each.covered} of rows{detail}.")
        return [*lines, *(other.in_brief() for other in self.others.values()), *self.warnings]

    def tables(self) -> dict[str, Columns]:
        """The scores, predictions, coverage, thresholds and shifted columns, each as columns for a data frame."""
        if self.obstacle is not None:
            return {}
        answers, everything = self.predictions[MODEL], [self, *self.others.values()]
        scores = [
            (each.scheme.rows, method, measure, score.value, score.error)
            for each in everything
            for method, measured in each.scores.items()
            for measure, score in measured.items()
        ]
        coverage = [
            (each.confidence, label, score.value, score.error, np.nan if label else each.size)
            for each in self.coverage
            for label, score in [("", each.covered), *((str(key), value) for key, value in each.by_class.items())]
        ]
        found = {
            "scores": columns_of(scores, "rows", "method", "measure", "value", "standard_error"),
            "predictions": {"row": self.rows} | self.scorer.answer_columns(self.sample, answers),
            "coverage": columns_of(coverage, "confidence", "class", "covered", "standard_error", "mean_size"),
            "thresholds": self.scorer.curve_columns(self.sample, answers),
            "shifted": columns_of(self.shifted, *Shift._fields),
        }
        return {name: table for name, table in found.items() if table}


def columns_of(rows: Any, *names: str) -> Columns:
    """Rows as named columns. No rows make no columns."""
    columns = (np.array(cells, object if isinstance(cells[0], str) else None) for cells in zip(*rows, strict=True))
    return dict(zip(names, columns, strict=False))


def check_regions(predictor: Predictor, X: np.ndarray, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(2, confidences, rows): whether the truth is held, and the size. NaN where the model gives no answer."""
    found, uncertainty = np.full((2, len(CONFIDENCES), len(X)), np.nan), predictor.uncertainty
    for index, confidence in enumerate(CONFIDENCES):
        if uncertainty is not None and confidence <= uncertainty.highest_confidence:
            found[:, index] = uncertainty.check(X, answers, targets, confidence)
    return found


def coverage_of(sample: Sample, scorer: Scorer, checked: np.ndarray) -> tuple[Coverage, ...]:
    """`checked` is from `check_regions`."""
    subgroups = scorer.subgroups(sample)
    return tuple(
        Coverage(
            confidence,
            mean_of(sample, held, "percent"),
            float(np.average(sizes, weights=sample.weights)),
            {label: mean_of(sample, held, "percent", rows) for label, rows in subgroups.items()},
        )
        for confidence, held, sizes in zip(CONFIDENCES, *checked, strict=True)
        if not np.isnan(held).any()
    )
