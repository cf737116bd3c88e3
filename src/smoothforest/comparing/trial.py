"""Fitting one estimator on one split, and measuring it."""

import pickle
import time
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from smoothforest.columns.schema import DataWarning
from smoothforest.comparing.routing import fit_with_groups
from smoothforest.comparing.splits import Problem
from smoothforest.estimators.base import Estimator


def run_trial(estimator: Any, problem: Problem, train: np.ndarray, test: np.ndarray, seed: int) -> dict[str, float]:
    model, X_train = _seeded(estimator, seed), problem.features(train)
    started = time.perf_counter()
    if problem.has_groups:
        fit_with_groups(model, X_train, problem.y[train], problem.units[train])
    else:
        model.fit(X_train, problem.y[train])
    seconds = time.perf_counter() - started
    with warnings.catch_warnings():
        # The split is what puts a rare level or a blank on the test side only.
        warnings.simplefilter("ignore", DataWarning)
        scores = problem.scorer.of_estimator(problem.sample.take(test), model, problem.features(test))
    measures = scores | {"trees": _tree_count(model), "bytes": _byte_count(model), "fit_seconds": seconds}
    return {name: float(value) for name, value in measures.items()}


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with the seed wherever it or a part of it has none."""
    model = clone(estimator)
    unset = [name for name, value in model.get_params().items() if value is None]
    return model.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})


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
