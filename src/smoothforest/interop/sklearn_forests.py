"""Reading scikit-learn's random forests and extra trees."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.utils.validation import check_is_fitted

from smoothforest.interop.foreign import HAS_CATEGORIES, Foreign, LinkedTree, assemble, float32_cut, refusal
from smoothforest.model.ensemble import Ensemble
from smoothforest.tasks.task import task_for

EXTRA_TREES = (ExtraTreesClassifier, ExtraTreesRegressor)
FORESTS = (RandomForestClassifier, RandomForestRegressor, *EXTRA_TREES)


def read_forest(fitted: Any, classes: np.ndarray | None = None) -> Foreign:
    """`classes` may list more than the forest saw. The others get a share of zero."""
    check_is_fitted(fitted)
    if fitted.n_outputs_ > 1:
        raise refusal(fitted, "it predicts several targets")
    if getattr(fitted, "is_categorical_", None) is not None:  # from scikit-learn 1.10
        raise refusal(fitted, HAS_CATEGORIES)
    if classes is None:
        classes = getattr(fitted, "classes_", None)

    def values_of(tree: Any) -> np.ndarray:
        if classes is None:
            return tree.value[:, 0]
        shares = np.zeros((tree.node_count, len(classes)))
        shares[:, np.searchsorted(classes, fitted.classes_)] = tree.value[:, 0]
        return shares[:, 1:] if len(classes) == 2 else shares

    linked = [
        LinkedTree(
            tree.children_left,
            tree.children_right,
            tree.feature,
            float32_cut(tree.threshold),
            tree.missing_go_to_left,
            values_of(tree),
            tree.n_node_samples,
        )
        for tree in (estimator.tree_ for estimator in fitted.estimators_)
    ]
    trees, counts = assemble(linked, fitted.n_features_in_)
    link, predict = task_for(classes).plain_link, getattr(fitted, "predict_proba", fitted.predict)
    return Foreign(Ensemble.mean_of(trees, link), counts, classes, getattr(fitted, "feature_names_in_", None), predict)


def read_bags(fitted: Any, n_rows: int) -> np.ndarray | None:
    """(trees, rows) uint8: 1 where the tree drew the row. None if the forest was fitted on more rows than that."""
    bags = np.zeros((len(fitted.estimators_), n_rows), np.uint8)
    for bag, drawn in zip(bags, fitted.estimators_samples_, strict=True):
        if drawn.max() >= n_rows:
            return None
        bag[drawn] = 1
    return bags
