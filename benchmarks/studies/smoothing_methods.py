"""The methods of the smoothing study."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smoothforest as sf

MODES = {"STE": "shared", "STE-PD": "per_feature", "EST": "per_tree", "EST-PD": "per_tree_feature"}
FORESTS = {f"RF({n_trees})": n_trees for n_trees in (10, 20, 50, 100)}
UNSMOOTHED = "its own 10 trees"
_DEPTHS = (2, 4, 6, 9, None)


def smoothed_forests() -> dict[str, Any]:
    """The paper's four, its other kernel, and three controls that it does not have."""

    def paper(mode: str, kernel: str = "gaussian") -> Any:
        return sf.SmoothedForestRegressor(n_estimators=10, bandwidth=mode, objective="tree", kernel=kernel, n_jobs=1)

    extras = {"EST-PD hypsec": paper(MODES["EST-PD"], "hypsec"), "defaults": sf.SmoothedForestRegressor(n_jobs=1)}
    extras["EST-PD, row betas"] = RowCalibrated(paper(MODES["EST-PD"]))
    extras[UNSMOOTHED] = sf.ForestRegressor(10, max_features=0.8, n_jobs=1)
    return {name: paper(mode) for name, mode in MODES.items()} | extras


def plain_forests() -> dict[str, Any]:
    return {name: DepthTuned(sf.ForestRegressor(size, max_features=0.8, n_jobs=1)) for name, size in FORESTS.items()}


def gaussian_process() -> dict[str, Any]:
    kernel = ConstantKernel() * RBF(3.0) + WhiteKernel(0.3)
    return {"GP": make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))}


class DepthTuned(RegressorMixin, BaseEstimator):
    """The forest at the depth that errs least in three folds. GridSearchCV's bookkeeping would outweigh these fits."""

    def __init__(self, forest: Any) -> None:
        self.forest = forest

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        forest, folds = clone(self.forest), list(KFold(3).split(X))

        def fitted(rows: np.ndarray | slice) -> Any:
            return forest.fit(X[rows], y[rows], groups=None if groups is None else groups[rows])

        def error(depth: int | None) -> float:
            forest.set_params(max_depth=depth)
            return sum(((fitted(train).predict(X[test]) - y[test]) ** 2).sum() for train, test in folds)

        forest.set_params(max_depth=min(_DEPTHS, key=error))
        self.best_estimator_ = fitted(slice(None))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.best_estimator_.predict(X)


class RowCalibrated(RegressorMixin, BaseEstimator):
    """The same trees and bandwidths, with the betas fitted to each row's out-of-bag mean instead of to single trees."""

    def __init__(self, smoothed: Any) -> None:
        self.smoothed = smoothed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.best_estimator_ = clone(self.smoothed).set_params(calibrate=False).fit(X, y)
        fit = self.best_estimator_.get_record().fit
        means = fit.ensemble.predict(X, 1, fit.bags)
        has_one = ~np.isnan(means)
        self.line_ = LinearRegression(positive=True).fit(means[has_one, None], y[has_one])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.line_.predict(self.best_estimator_.predict(X)[:, None])
