"""Passing groups to an estimator, however deep in it the part that takes them lies."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from smoothforest.study.pipelines import parts_of

_DEFAULT_FOLDS = 5


def fit_with_groups(model: Any, X: Any, y: np.ndarray, groups: np.ndarray) -> None:
    """`model` is changed, so it must be a copy."""
    can_route = _can_route(model)
    with config_context(enable_metadata_routing=can_route):
        for part in parts_of(model) if can_route else [model]:
            if can_route and has_fit_parameter(part, "groups") and hasattr(part, "set_fit_request"):
                part.set_fit_request(groups=True)
            if _is_search(part) and (part.cv is None or isinstance(part.cv, int)):
                folds = StratifiedGroupKFold if is_classifier(part) else GroupKFold
                part.cv = folds(min(part.cv or _DEFAULT_FOLDS, len(np.unique(groups))))
        is_routed = can_route and get_routing_for_object(model).consumes("fit", ["groups"])
        is_taken = is_routed or has_fit_parameter(model, "groups") or (_is_search(model) and not can_route)
        model.fit(X, y, **({"groups": groups} if is_taken else {}))


def _is_search(part: Any) -> bool:
    return hasattr(part, "cv") and hasattr(part, "refit") and hasattr(part, "estimator")


def _can_route(model: Any) -> bool:
    """A few of scikit-learn's ensembles refuse to, and so does whatever holds one."""
    try:
        get_routing_for_object(model)
    except (NotImplementedError, RecursionError):  # RidgeCV without a scorer asks itself for ever
        return False
    return True
