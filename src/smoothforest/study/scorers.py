"""How each task's answers are scored, in cross-validation, on new rows and in comparisons alike."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import metrics

from smoothforest.study import class_measures as measures
from smoothforest.study.scores import UNDEFINED, Score, mean_of
from smoothforest.tasks.decisions import DEFAULT_THRESHOLD, decide, positive_index
from smoothforest.tasks.task import Task
from smoothforest.trees.sample import Sample

Scores = dict[str, Score]
Columns = dict[str, np.ndarray]


class Scorer(ABC):
    """Answers are values (rows,) or probabilities (rows, classes)."""

    guess: ClassVar[str]  # what the baseline answers
    loss: ClassVar[str]  # the name of the squared error
    regions: ClassVar[str]  # what conformal prediction gives

    @abstractmethod
    def scores(self, sample: Sample, answers: np.ndarray, is_guess: bool = False) -> dict[str, Scores]:
        """Blocks of related measures by their heading, the best known first."""

    @abstractmethod
    def losses(self, sample: Sample, answers: np.ndarray) -> np.ndarray:
        """Each row's squared error, in a unit that depends on the sample alone."""

    @abstractmethod
    def of_estimator(self, sample: Sample, estimator: Any, X: Any) -> dict[str, float]:
        """What a comparison records of any scikit-learn estimator."""

    @abstractmethod
    def answer_columns(self, sample: Sample, answers: np.ndarray) -> Columns:
        """The truth and the answers, for a table."""

    def subgroups(self, sample: Sample) -> dict[Any, np.ndarray]:
        """The rows among which coverage is also promised."""
        return {}

    def curve_columns(self, sample: Sample, answers: np.ndarray) -> Columns:
        """The measures at every threshold, where there is one."""
        return {}


class NumberScorer(Scorer):
    guess, loss, regions = "the mean", "squared error", "intervals"

    def losses(self, sample: Sample, answers: np.ndarray) -> np.ndarray:
        return sample.task.squared_errors(sample.targets, answers, _reach(sample))

    def scores(self, sample: Sample, answers: np.ndarray, is_guess: bool = False) -> dict[str, Scores]:
        reach, squares = _reach(sample), self.losses(sample, answers)
        square, absolute = mean_of(sample, squares), mean_of(sample, np.sqrt(squares))
        root = math.sqrt(square.value)
        scores = {
            "R²": UNDEFINED if sample.is_constant else self._r2(sample, squares),
            "RMSE": Score(reach * root, reach * square.error / (2 * root or 1)),
            "MAE": Score(reach * absolute.value, reach * absolute.error),
        }
        return {"": scores}

    def _r2(self, sample: Sample, squares: np.ndarray) -> Score:
        deviations = self.losses(sample, np.full(len(sample), sample.mean[0]))
        variance = mean_of(sample, deviations).value
        unexplained = mean_of(sample, squares).value / variance
        return Score(1 - unexplained, mean_of(sample, squares - unexplained * deviations).error / variance, "unitless")

    def of_estimator(self, sample: Sample, estimator: Any, X: Any) -> dict[str, float]:
        scores = self.scores(sample, _finite(np.ravel(estimator.predict(X))))[""]
        return {"mse": scores["RMSE"].value * scores["RMSE"].value, "r2": scores["R²"].value}

    def answer_columns(self, sample: Sample, answers: np.ndarray) -> Columns:
        return {"actual": sample.targets[:, 0], "prediction": answers}


@dataclass(frozen=True, eq=False)
class ClassScorer(Scorer):
    guess, loss, regions = "the commonest class", "Brier score", "sets"

    classes: np.ndarray
    judged: np.ndarray  # the classes whose detection is scored

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def _calls(self, sample: Sample, answers: np.ndarray, is_guess: bool) -> np.ndarray:
        """A guess names one class throughout. Fold by fold it would name the one that the left-out group lacks."""
        if is_guess:
            answers = np.broadcast_to(np.average(answers, axis=0, weights=sample.weights), answers.shape)
        return self.decisions(answers)

    def truth(self, sample: Sample) -> np.ndarray:
        """(rows, classes) booleans."""
        return labels_of(sample)[:, None] == np.arange(len(self.classes))

    def losses(self, sample: Sample, answers: np.ndarray) -> np.ndarray:
        return sample.task.squared_errors(sample.targets, answers)

    def scores(self, sample: Sample, answers: np.ndarray, is_guess: bool = False) -> dict[str, Scores]:
        truth, is_right = self.truth(sample), self._calls(sample, answers, is_guess) == labels_of(sample)
        # A guess differs a little between folds, which is no ranking of the rows.
        judged = truth[:, self.judged], answers[:, self.judged] * (not is_guess)
        return {
            "": {
                "accuracy": mean_of(sample, is_right, "percent"),
                "balanced accuracy": measures.recall(sample, truth, is_right),
                "Brier score": mean_of(sample, self.losses(sample, answers), "unitless"),
            },
            self._heading_of_probabilities(): {
                "ROC area": measures.roc_area(sample, *judged),
                "average precision": measures.average_precision(sample, *judged),
                "log loss": measures.log_loss(sample, labels_of(sample), answers),
                "calibration slope": measures.calibration_slope(sample, *judged),
            },
        }

    def _heading_of_probabilities(self) -> str:
        return "Each class against the rest"

    def of_estimator(self, sample: Sample, estimator: Any, X: Any) -> dict[str, float]:
        labels, decisions = labels_of(sample), np.searchsorted(self.classes, np.ravel(estimator.predict(X)))
        is_right, brier = decisions == labels, UNDEFINED
        if hasattr(estimator, "predict_proba"):
            probabilities = np.zeros((len(sample), len(self.classes)))  # training may have lacked a rare class
            probabilities[:, np.searchsorted(self.classes, estimator.classes_)] = _finite(estimator.predict_proba(X))
            brier = mean_of(sample, self.losses(sample, probabilities))
        return {
            "error": mean_of(sample, ~is_right).value,
            "brier": brier.value,
            "sensitivity": measures.recall(sample, self.truth(sample)[:, self.judged], is_right).value,
            "kappa": np.nan if is_right.all() and sample.is_constant else metrics.cohen_kappa_score(labels, decisions),
        }

    def answer_columns(self, sample: Sample, answers: np.ndarray) -> Columns:
        named = {"actual": self.classes[labels_of(sample)], "prediction": self.classes[self.decisions(answers)]}
        return named | {f"probability_{label}": each for label, each in zip(self.classes, answers.T, strict=True)}

    def subgroups(self, sample: Sample) -> dict[Any, np.ndarray]:
        marks = zip(self.classes.tolist(), self.truth(sample).T, strict=True)
        return {label: is_it for label, is_it in marks if is_it.any()}


@dataclass(frozen=True, eq=False)
class TwoClassScorer(ClassScorer):
    threshold: float | None = None

    @property
    def positive(self) -> int:
        return int(self.judged[0])

    @property
    def positive_label(self) -> Any:
        return self.classes.tolist()[self.positive]

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        return decide(probabilities, self.threshold, self.positive)

    def scores(self, sample: Sample, answers: np.ndarray, is_guess: bool = False) -> dict[str, Scores]:
        is_case, is_called = labels_of(sample) == self.positive, self._calls(sample, answers, is_guess) == self.positive
        among = {"sensitivity": is_case, "specificity": ~is_case, "PPV": is_called, "NPV": ~is_called}
        at_threshold = {name: mean_of(sample, is_case == is_called, "percent", rows) for name, rows in among.items()}
        heading = f"At a threshold of {self.threshold or DEFAULT_THRESHOLD:g}"
        return super().scores(sample, answers, is_guess) | {heading: at_threshold}

    def _heading_of_probabilities(self) -> str:
        return f"Detecting {self.positive_label!r}"

    def curve_columns(self, sample: Sample, answers: np.ndarray) -> Columns:
        if sample.is_constant:
            return {}
        is_case = labels_of(sample) == self.positive
        curve = metrics.roc_curve(
            is_case, answers[:, self.positive], sample_weight=sample.weights, drop_intermediate=False
        )
        false_rates, true_rates, thresholds = (each[1:] for each in curve)  # the first point calls no row
        share = np.average(is_case, weights=sample.weights)
        hits, alarms = share * true_rates, (1 - share) * false_rates
        misses, passes = share - hits, 1 - share - alarms
        with np.errstate(invalid="ignore"):  # the last point calls every row
            predictive = {"PPV": hits / (hits + alarms), "NPV": passes / (passes + misses)}
        return {"threshold": thresholds, "sensitivity": true_rates, "specificity": 1 - false_rates} | predictive


def scorer_for(task: Task, threshold: float | None = None, positive_class: Any = None) -> Scorer:
    positive = positive_index(task.classes, threshold, positive_class)
    if task.classes is None:
        return NumberScorer()
    if len(task.classes) == 2:
        return TwoClassScorer(task.classes, np.array([positive]), threshold)
    return ClassScorer(task.classes, np.arange(len(task.classes)))


def labels_of(sample: Sample) -> np.ndarray:
    assert sample.labels is not None
    return sample.labels


def _reach(sample: Sample) -> float:
    """A unit for errors, in which no square overflows."""
    return float(np.ptp(sample.targets)) or float(np.abs(sample.targets).max()) or 1.0


def _finite(answers: np.ndarray) -> np.ndarray:
    if not np.isfinite(answers).all():
        raise ValueError("The estimator's predictions contain NaN or infinity.")
    return answers
