"""How well the whole procedure predicts rows that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from smoothforest.assessment.record import N_FOLDS, TrainingRecord, fit_folds
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.forest import ForestClassifier, ForestRegressor
from smoothforest.model.predictor import Predictor
from smoothforest.study.scores import Score, mean_of, scores_of, squared_errors
from smoothforest.text import aligned
from smoothforest.trees.sample import Sample

CONFIDENCES = (0.5, 0.8, 0.9, 0.95)
MODEL, FOREST, BASELINE = "this model", "a plain forest", "the baseline"
_FEWEST_UNITS_TO_JUDGE = 10
_ROUNDING = 1e-20  # squared errors this small are no errors


class Coverage(NamedTuple):
    confidence: float
    covered: Score  # the share of left-out rows whose interval or set held the truth
    size: float  # the mean width of the intervals, or number of classes in the sets


@dataclass(frozen=True, eq=False)
class Validation:
    """`predictions` and `scores` are by MODEL, BASELINE and FOREST. They are empty where `obstacle` says why."""

    sample: Sample = field(repr=False)
    n_folds: int = 0
    predictions: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    coverage: tuple[Coverage, ...] = ()
    obstacle: str | None = None

    def describe(self, method: str) -> str:
        if method != BASELINE:
            return method
        return "always guessing the " + ("mean" if self.sample.labels is None else "commonest class")

    def gain(self, rival: str = BASELINE) -> float:
        """The share of the rival's squared error that the model saves, or 0 unless a paired t-test over units shows
        a difference at the 5% level."""
        sample = self.sample
        if self.obstacle is not None or sample.n_units < _FEWEST_UNITS_TO_JUDGE:
            return 0.0
        ours, theirs = (squared_errors(sample, self.predictions[method]) for method in (MODEL, rival))
        saved = mean_of(sample, theirs - ours)
        is_clear = abs(saved.value) > stdtrit(sample.n_units - 1, 0.975) * saved.error + _ROUNDING
        return saved.value / max(mean_of(sample, theirs).value, _ROUNDING) if is_clear else 0.0

    def verdict(self, rival: str = BASELINE) -> str:
        if self.obstacle is not None:
            return self.obstacle
        name, gain, n_units = self.describe(rival), self.gain(rival), self.sample.n_units
        if n_units < _FEWEST_UNITS_TO_JUDGE:
            return f"{n_units} independent rows are too few to tell whether the model does better than {name}."
        if gain <= 0:
            return f"The model {'does' if gain else 'is not clearly better or'} worse than {name}."
        loss = "squared error" if self.sample.labels is None else "Brier score"
        amount = "under 1%" if gain < 0.01 else "over 99%" if gain > 0.99 else f"{gain:.0%}"
        return f"The model does better than {name}: its {loss} is {amount} lower."

    def lines(self) -> list[str]:
        """The result as plain text."""
        if self.obstacle is not None:
            return [self.obstacle]
        table = [["", *self.scores[MODEL]]]
        table += [[self.describe(method), *map(str, scores.values())] for method, scores in self.scores.items()]
        kind = "intervals" if self.sample.labels is None else "sets"
        return [
            f"Scores on unseen rows ({self.n_folds}-fold cross-validation, ± one standard error):",
            *(f"  {line}" for line in aligned(table)),
            self.verdict(),
            *(f"90% {kind} held the truth for {c.covered} of rows." for c in self.coverage if c.confidence == 0.9),
        ]


def remembered(estimator: Estimator) -> tuple[TrainingRecord, Sample]:
    """What an estimator keeps of its training, which lasts only as long as the process that fitted it."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"Expected a fitted smoothforest estimator, not a {type(estimator).__name__}.")
    record = estimator.get_record()
    assert record.sample is not None
    return record, record.sample


def validate(
    estimator: Estimator,
    progress: Callable[[int, int], None] | None = None,
    *,
    plain_forest: bool = False,
    coverage: bool = False,
) -> Validation:
    """Repeat everything that `fit` did without each fold in turn, and score the predictions for the folds.

    `progress(done, total)` is called at the start and after each fold. `plain_forest` adds a default forest on the
    same folds, and `coverage` checks the fold models' own intervals or sets. Neither changes the model's score.
    """
    record, sample = remembered(estimator)
    if reason := _obstacle(record, sample):
        return Validation(sample, obstacle=f"There is no cross-validated score, since {reason}.")
    assert record.recipe is not None

    n_folds, progress = min(N_FOLDS, sample.n_units), progress or (lambda done, total: None)
    of_folds, of_forest, of_intervals = np.random.default_rng(record.seed).spawn(3)
    forest = (ForestRegressor if sample.labels is None else ForestClassifier)(n_jobs=record.threads)
    shape = (len(sample),) if sample.task.classes is None else (len(sample), len(sample.task.classes))
    predictions = {method: np.empty(shape) for method in (MODEL, FOREST, BASELINE) if plain_forest or method != FOREST}
    is_covered, sizes = np.full((2, len(CONFIDENCES), len(sample)), np.nan)
    progress(0, n_folds)
    for done, fold in enumerate(fit_folds(sample, record.recipe, of_folds), 1):
        training, rows = sample.take(fold.trained_on), fold.rows
        predictor = record.predictor_of(fold, of_intervals if coverage else None)
        predictions[MODEL][rows] = predictor.predict(sample.X[rows], record.threads)
        if plain_forest:
            rival = Predictor(sample.task, forest.fit_encoded(training, of_forest).ensemble)
            predictions[FOREST][rows] = rival.predict(sample.X[rows], record.threads)
        predictions[BASELINE][rows] = sample.task.plain_link(training.mean[None])
        is_covered[:, rows], sizes[:, rows] = _cover(predictor, sample.take(rows), predictions[MODEL][rows])
        progress(done, n_folds)

    coverages = tuple(
        Coverage(confidence, mean_of(sample, held, "percent"), float(np.average(size, weights=sample.weights)))
        for confidence, held, size in zip(CONFIDENCES, is_covered, sizes, strict=True)
        if not np.isnan(held).any()
    )
    scores = {method: scores_of(sample, answers) for method, answers in predictions.items()}
    return Validation(sample, n_folds, predictions, scores, coverages)


def _obstacle(record: TrainingRecord, sample: Sample) -> str | None:
    if record.recipe is None:
        return "the forest was fitted on these same rows beforehand. Score the model on new rows"
    if sample.n_units < 2:
        return "that takes at least two independent rows or groups"
    return "the target has a single value" if sample.is_constant else None


def _cover(predictor: Predictor, unseen: Sample, answers: np.ndarray) -> np.ndarray:
    """(2, confidences, rows): whether the truth is held, and the size. NaN where the fold model gives no answer."""
    found, uncertainty = np.full((2, len(CONFIDENCES), len(unseen)), np.nan), predictor.uncertainty
    for index, confidence in enumerate(CONFIDENCES):
        if uncertainty is not None and confidence <= uncertainty.highest_confidence:
            found[:, index] = uncertainty.check(unseen.X, answers, unseen.targets, confidence)
    return found
