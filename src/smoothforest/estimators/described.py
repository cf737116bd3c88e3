"""An estimator's class and parameters as plain JSON for its model file, and back."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import smoothforest
from smoothforest.limits import require


def described(estimator: BaseEstimator) -> dict[str, Any]:
    parameters = {name: _plain(value) for name, value in estimator.get_params(deep=False).items()}
    return {"estimator": type(estimator).__name__, "parameters": parameters}


def rebuilt(description: dict[str, Any]) -> Any:
    """An unfitted estimator of ours."""
    name = description["estimator"]
    require(_is_ours(name), f"the class {name!r} is unknown")
    return getattr(smoothforest, name)(**{key: _value(value) for key, value in description["parameters"].items()})


def _is_ours(name: str) -> bool:
    return name in smoothforest.__all__ and name.endswith(("Regressor", "Classifier"))


def _plain(value: Any) -> Any:
    """As JSON: a dict becomes pairs, an unfitted estimator of ours its parameters, and any other object None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {"pairs": [[_plain(key), _plain(each)] for key, each in value.items()]}
    if isinstance(value, BaseEstimator) and _is_ours(type(value).__name__):
        return described(value)
    if isinstance(value, tuple):
        return {"tuple": _plain(list(value))}
    if isinstance(value, list | range):
        return [_plain(each) for each in value]
    return _plain(np.asarray(value).tolist()) if hasattr(value, "__array__") else None


def _value(plain: Any) -> Any:
    if isinstance(plain, list):
        return list(map(_value, plain))
    if not isinstance(plain, dict):
        return plain
    if "pairs" in plain:
        return dict(_value(plain["pairs"]))
    return tuple(_value(plain["tuple"])) if "tuple" in plain else rebuilt(plain)
