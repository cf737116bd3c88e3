"""Smoothed forests: the mean of a forest under a kernel."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from smoothforest.assessment.fit import Fit, LeftOut
from smoothforest.estimators.base import Classifier, Differentiable, Regressor
from smoothforest.estimators.forest import ForestClassifier, ForestRegressor
from smoothforest.estimators.given_forest import check_forest, plain_forest, prepare_for, trees_to_smooth
from smoothforest.estimators.manual import documented
from smoothforest.estimators.monotone import Constrainable
from smoothforest.estimators.stacking import for_each_target
from smoothforest.estimators.training import Training
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.fitting import Settings, smooth
from smoothforest.trees.growing import Forest
from smoothforest.trees.sample import Sample


class _SmoothedForest(Constrainable, Differentiable):
    forest: Any
    rows: str | None
    n_estimators: int
    max_features: float | str | None
    kernel: str
    bandwidth: Any
    objective: str
    calibrate: bool
    intervals: bool

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any, **known: Any) -> Training:
        check_forest(self.forest, self.rows, self.objective, isinstance(self, Classifier))
        named = getattr(self.forest, "categorical_features", None)
        # scikit-learn's "from_dtype" is what we do anyway.
        if self.categorical_features is None and not (isinstance(named, str) and named == "from_dtype"):
            known["categorical_features"] = named
        return prepare_for(self.forest, self.rows, X, partial(super()._prepare, X, y, sample_weight, groups, **known))

    def constraints(self) -> Any:
        """Smoothing keeps a forest monotone, so those of an unfitted forest of ours hold for the result too."""
        if isinstance(self.forest, Constrainable) and self.monotonic_cst is None:
            return self.forest.monotonic_cst
        if self.monotonic_cst is not None and not isinstance(self.forest, ForestClassifier | ForestRegressor | None):
            raise ValueError(
                "monotonic_cst needs forest to be None, or an unfitted ForestRegressor or ForestClassifier."
            )
        return self.monotonic_cst

    def _is_free_to_adjust(self) -> bool:
        """A fitted forest's rows are as they are, and without calibration the smoothed mean itself is wanted."""
        is_constrained_elsewhere = getattr(self.forest, "monotonic_cst", None) is not None
        return self.rows is None and bool(self.calibrate) and not is_constrained_elsewhere

    def _can_refit(self) -> bool:
        return self.rows != "training"

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        forest, bandwidth = self.forest, self.bandwidth
        if forest is None:
            default = ForestRegressor if sample.labels is None else ForestClassifier
            forest = default(self.n_estimators, max_features=self.max_features, n_jobs=self.n_jobs)
        if not isinstance(bandwidth, str):
            bandwidth = np.asarray(bandwidth, np.float64)
            if bandwidth.shape not in ((), (sample.n_columns,)):
                raise ValueError(f"bandwidth has {len(bandwidth)} values, but X has {sample.n_columns} columns.")
        plain = plain_forest(forest, self.rows, sample, rng)
        trees, bags = plain.ensemble.trees, plain.bags
        assert bags is not None
        needs_rows = isinstance(bandwidth, str) or self.calibrate
        if needs_rows and self.forest is not None and bags.all() and sample.n_units > trees.n_outputs + 1:
            raise ValueError(
                "The forest has no out-of-bag rows to fit the smoothing on (a row is in a bag if a copy of it or a row "
                'of its group is). Pass it unfitted with bootstrap=True, or freeze it and smooth it on rows="unseen".'
            )
        settings = Settings(self.kernel, bandwidth, self.objective, bool(self.calibrate), stands_alone=True)
        centred = trees_to_smooth(forest, trees, sample)
        smoothed = smooth(sample, Forest(centred, bags), plain.ensemble.link, settings, rng, self._threads)
        is_hard = smoothed.bandwidths.sets.max(axis=0) == 0  # such a column is cut exactly as the forest cuts it
        trees = trees._replace(threshold=np.where(is_hard[trees.feature], trees.threshold, centred.threshold))
        weights = plain.ensemble.weights * smoothed.slope
        ensemble = Ensemble(trees, weights, smoothed.intercept, smoothed.link, smoothed.bandwidths)
        left_out = None if plain.is_selected else LeftOut(smoothed.rows, smoothed.link(smoothed.left_out))
        return replace(plain, ensemble=ensemble, left_out=left_out)

    @property
    @for_each_target
    def bandwidths_(self) -> np.ndarray:
        """The kernel's scale in each column's own units: (columns,), or (trees, columns) for the per-tree modes.

        For a category it is in standard deviations of the levels' positions.
        """
        bandwidths = self.get_model().ensemble.bandwidths
        assert bandwidths is not None
        is_per_tree = isinstance(self.bandwidth, str) and self.bandwidth.startswith("per_tree")
        return bandwidths.sets[bandwidths.set_of_tree] if is_per_tree else bandwidths.sets[0].copy()


@documented
class SmoothedForestRegressor(Regressor, _SmoothedForest):
    """A forest averaged under a kernel, with bandwidths and an affine recalibration fitted on left-out rows."""

    def __init__(
        self,
        forest: Any = None,
        *,
        rows: str | None = None,
        n_estimators: int = 100,
        max_features: float | str | None = 0.8,
        kernel: str = "gaussian",
        bandwidth: Any = "per_feature",
        objective: str = "ensemble",
        calibrate: bool = True,
        intervals: bool = False,
        target_range: Any = "auto",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())


@documented
class SmoothedForestClassifier(Classifier, _SmoothedForest):
    """A forest's class shares averaged under a kernel, then calibrated through a softmax on left-out rows."""

    def __init__(
        self,
        forest: Any = None,
        *,
        rows: str | None = None,
        n_estimators: int = 100,
        max_features: float | str | None = 0.8,
        kernel: str = "gaussian",
        bandwidth: Any = "per_feature",
        objective: str = "ensemble",
        calibrate: bool = True,
        intervals: bool = False,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())
