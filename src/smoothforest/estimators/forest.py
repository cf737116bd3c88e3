"""Plain random forests."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.class_weight import compute_class_weight

from smoothforest.assessment.fit import Fit
from smoothforest.estimators.base import Classifier, Regressor
from smoothforest.estimators.manual import documented
from smoothforest.estimators.monotone import Constrainable
from smoothforest.estimators.parameters import columns_per_split, is_whole, row_count
from smoothforest.estimators.training import Training
from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample


class _Forest(Constrainable):
    n_estimators: int
    max_features: float | str | None
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    bootstrap: bool
    max_samples: float | None
    oob_score: Any
    splitter: str

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        n_rows, share = len(sample), self.max_samples or 1.0
        growth = Growth(
            int(self.n_estimators),
            columns_per_split(self.max_features, sample.n_columns),
            share=min(1.0, share / n_rows if is_whole(share) else float(share)),
            with_replacement=bool(self.bootstrap),
            random_thresholds=self.splitter == "random",
            max_depth=min(int(self.max_depth or n_rows), n_rows),
            min_split=min(row_count(self.min_samples_split, n_rows), n_rows + 1),
            min_leaf=min(row_count(self.min_samples_leaf, n_rows), n_rows),
            monotonic=sample.monotonic,
            min_leaf_share=float(self.min_weight_fraction_leaf),
        )
        trees, bags = grow(sample, growth, rng, self._threads)
        return Fit(Ensemble.mean_of(trees, sample.task.plain_link), bags)

    def _is_free_to_adjust(self) -> bool:
        """Only fully grown trees are meant to follow single inputs."""
        limits = self.max_depth, self.min_samples_split, self.min_samples_leaf, self.min_weight_fraction_leaf
        return limits == (None, 2, 1, 0)

    def _describe_fit(self, training: Training, fit: Fit) -> dict[str, Any]:
        if not self.oob_score:
            return {}
        sample, classes = training.sample, training.sample.task.classes
        predictions = fit.ensemble.predict(sample.X, self._threads, fit.bags)
        has_one = ~np.isnan(predictions.reshape(len(sample), -1)[:, 0])
        if not has_one.any():
            raise ValueError("oob_score needs rows that trees leave out. Use bootstrap=True or max_samples below 1.")
        if classes is None:
            name, metric, truth, answers = "oob_prediction_", r2_score, sample.targets[:, 0], predictions
        else:
            predictions = predictions[:, -len(classes) :]
            name, metric = "oob_decision_function_", accuracy_score
            truth, answers = classes[sample.labels], classes[predictions.argmax(axis=1)]
        if callable(self.oob_score):
            score = self.oob_score(truth[has_one], answers[has_one])
        else:
            score = metric(truth[has_one], answers[has_one], sample_weight=sample.weights[has_one])
        of_all_rows = np.full((len(training.is_used), *predictions.shape[1:]), np.nan)
        of_all_rows[training.is_used] = predictions
        return {"oob_score_": float(score), name: of_all_rows}


@documented
class ForestRegressor(Regressor, _Forest):
    """A random forest whose parameters mean what they do in scikit-learn.

    With `oob_score=True` it has `oob_score_` (R2) and `oob_prediction_`, which is NaN for a row that no tree left out.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float | str | None = 1.0,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        splitter: str = "best",
        target_range: Any = "auto",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())


@documented
class ForestClassifier(Classifier, _Forest):
    """A random forest whose parameters mean what they do in scikit-learn.

    With `oob_score=True` it has `oob_score_` (accuracy) and `oob_decision_function_`, which is NaN for a row that no
    tree left out.
    """

    class_weight: Any

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float | str | None = "sqrt",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        splitter: str = "best",
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def _is_free_to_adjust(self) -> bool:
        return self.class_weight is None and super()._is_free_to_adjust()

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        if self.class_weight is None:
            return super()._fit_sample(sample, rng)
        assert sample.labels is not None and sample.task.classes is not None
        present, labels = np.unique(sample.labels, return_inverse=True)
        classes = sample.task.classes[present]
        factors = compute_class_weight(
            self.class_weight, classes=classes, y=classes[labels], sample_weight=sample.weights
        )
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
            raise ValueError("class_weight must be finite, not negative, and above zero for some class.")
        weights = sample.weights * factors[labels]
        return super()._fit_sample(replace(sample, weights=np.maximum(weights / weights.max(), 1e-12)), rng)
