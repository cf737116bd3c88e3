"""From a model file back to an estimator."""

import os
from typing import Any

import smoothforest
from smoothforest.estimators.base import Classifier, Estimator
from smoothforest.limits import require
from smoothforest.model.file import load_model


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save`: a fitted estimator of the same class, with the same predictions."""
    model = load_model(path)
    try:
        estimator = _rebuild(model.notes)
        require(isinstance(estimator, Classifier) == (model.classes is not None), "its class does not suit its task")
        estimator.n_jobs = estimator.n_jobs if type(estimator.n_jobs) is int and estimator.n_jobs else None
        return estimator._hold(model)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"Cannot load {os.fspath(path)} as a smoothforest estimator: {error}.") from None


def _rebuild(described: dict[str, Any]) -> Estimator:
    name = described["estimator"]
    require(
        name in smoothforest.__all__ and name.endswith(("Regressor", "Classifier")), f"the class {name!r} is unknown"
    )
    parameters = {key: _value(value) for key, value in described["parameters"].items()}
    estimator: Estimator = getattr(smoothforest, name)(**parameters)
    return estimator


def _value(plain: Any) -> Any:
    if not isinstance(plain, dict):
        return plain
    if "pairs" in plain:
        return dict(plain["pairs"])
    return tuple(plain["tuple"]) if "tuple" in plain else _rebuild(plain)
