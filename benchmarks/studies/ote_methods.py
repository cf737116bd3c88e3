"""The methods of the OTE study."""

from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import smoothforest as sf

ASSESSMENTS = {
    "OTE_sub": {"assessment": "subbag"},
    "OTE_oob": {"assessment": "oob"},
    "OTE 10%": {"assessment": "holdout", "holdout_fraction": 0.1},
    "OTE 15%": {"assessment": "holdout", "holdout_fraction": 0.15},
    "OTE 20%": {"assessment": "holdout", "holdout_fraction": 0.2},
}
UNSELECTED = "RF(40)"  # not in the paper: about as many trees as OTE keeps, with no selection


def optimal_trees(name: str, categorical: list[int], **settings: Any) -> Any:
    return sf.OptimalTreesClassifier(**ASSESSMENTS[name], **settings, categorical_features=categorical, n_jobs=1)


def our_methods(categorical: list[int]) -> dict[str, Any]:
    unselected = sf.ForestClassifier(40, categorical_features=categorical, n_jobs=1)
    return {name: optimal_trees(name, categorical) for name in ASSESSMENTS} | {UNSELECTED: unselected}


def baselines(categorical: list[int]) -> dict[str, Any]:
    def on_scaled_numbers(estimator: Any) -> Any:
        columns = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical),
            remainder=SimpleImputer(strategy="median", keep_empty_features=True),
        )
        return make_pipeline(columns, StandardScaler(), estimator)

    def svm(kernel: Any) -> Any:
        return on_scaled_numbers(CalibratedClassifierCV(SVC(kernel=kernel), cv=3, ensemble=False))

    tree = sf.ForestClassifier(1, max_features=None, bootstrap=False, categorical_features=categorical, n_jobs=1)
    return {
        "tuned RF": TunedForest(categorical),
        "CART": GridSearchCV(tree, {"max_depth": [5, 15, 25], "min_samples_split": [5, 15, 25]}, cv=3),
        "kNN": on_scaled_numbers(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": list(range(1, 11))}, cv=3)),
        "SVM radial": svm("rbf"),
        "SVM linear": svm("linear"),
        "SVM Laplacian": svm(laplacian_kernel),
    }


class TunedForest(ClassifierMixin, BaseEstimator):
    """500 trees, with the node size and features per split at which 150 trees err least out of bag."""

    def __init__(self, categorical_features: list[int], random_state: int | None = None) -> None:
        self.categorical_features = categorical_features
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        grid = [
            {"min_samples_leaf": size, "max_features": share} for size, share in product((1, 5, 15), ("sqrt", 1 / 3))
        ]
        shared = self.get_params() | {"n_jobs": 1}
        best = max(
            grid, key=lambda point: sf.ForestClassifier(150, oob_score=True, **point, **shared).fit(X, y).oob_score_
        )
        self.best_estimator_ = sf.ForestClassifier(500, **best, **shared).fit(X, y)
        self.classes_ = self.best_estimator_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.best_estimator_.predict(X)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.best_estimator_.predict_proba(X)
