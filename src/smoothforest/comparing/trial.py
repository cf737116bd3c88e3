"""Fitting one estimator on one split, and measuring it."""

import pickle
import time
import warnings
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from smoothforest.columns.schema import DataWarning
from smoothforest.comparing.splits import Problem
from smoothforest.estimators.base import Estimator


def run_trial(
    estimator: Any, problem: Problem, train: np.ndarray, test: np.ndarray, seed: int, positive_class: Any
) -> dict[str, float]:
    model, X_train = _seeded(estimator, seed), problem.features(train)
    takes_groups = problem.has_groups and has_fit_parameter(model, "groups")
    started = time.perf_counter()
    model.fit(X_train, problem.y[train], **({"groups": problem.units[train]} if takes_groups else {}))
    seconds = time.perf_counter() - started
    with warnings.catch_warnings():
        # The split is what puts a rare level or a blank on the test side only.
        warnings.simplefilter("ignore", DataWarning)
        X, y = problem.features(test), problem.y[test]
        if problem.classes is None:
            scores = _regression_scores(model.predict(X), y)
        else:
            scores = _class_scores(model, X, y, problem.classes, positive_class)
    measures = scores | {"trees": _tree_count(model), "bytes": _byte_count(model), "fit_seconds": seconds}
    return {name: float(value) for name, value in measures.items()}


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with the seed wherever it or a part of it has none."""
    model = clone(estimator)
    unset = [name for name, value in model.get_params().items() if value is None]
    return model.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})


def _regression_scores(predictions: np.ndarray, y: np.ndarray) -> dict[str, float]:
    r2 = metrics.r2_score(y, predictions) if np.ptp(y) > 0 else np.nan
    return {"mse": metrics.mean_squared_error(y, predictions), "r2": r2}


def _class_scores(model: Any, X: Any, y: np.ndarray, classes: np.ndarray, positive_class: Any) -> dict[str, float]:
    labels, truth = np.arange(len(classes)), np.searchsorted(classes, y)
    predicted = np.searchsorted(classes, np.ravel(model.predict(X)))
    brier = np.nan
    if hasattr(model, "predict_proba"):
        probabilities = np.zeros((len(y), len(classes)))  # training may have lacked a rare class
        probabilities[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(X)
        brier = metrics.brier_score_loss(truth, probabilities.clip(0, 1), labels=labels)
    confusion = metrics.confusion_matrix(truth, predicted, labels=labels)
    if positive_class is not None:
        positives = labels[classes == positive_class]
    else:
        positives = labels[1:] if len(classes) == 2 else labels
    recalls = [confusion[label, label] / confusion[label].sum() for label in positives if confusion[label].any()]
    is_one_class = confusion.diagonal().max() == len(y)
    return {
        "error": np.mean(predicted != truth),
        "brier": brier,
        "sensitivity": float(np.mean(recalls)) if recalls else np.nan,
        "kappa": np.nan if is_one_class else metrics.cohen_kappa_score(truth, predicted, labels=labels),
    }


def _tree_count(model: Any) -> float:
    if hasattr(model, "n_trees_"):
        return model.n_trees_
    if hasattr(model, "best_estimator_"):
        return _tree_count(model.best_estimator_)
    if hasattr(model, "steps"):
        return _tree_count(model.steps[-1][1])
    if hasattr(model, "estimators_"):
        members = model.estimators_
        return sum(map(_tree_count, members.ravel() if isinstance(members, np.ndarray) else members))
    return 1 if hasattr(model, "tree_") else np.nan


def _byte_count(model: Any) -> float:
    """As a pickle. Ours are measured without their bags, which are not saved and which prediction does not need."""
    try:
        return len(pickle.dumps(model.get_model() if isinstance(model, Estimator) else model))
    except (pickle.PicklingError, AttributeError, TypeError):  # it holds a lambda, say
        return np.nan
