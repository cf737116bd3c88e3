"""Accurate, fast and differentiable random forests for small tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without scikit-learn or Numba.
_HOMES = {
    "AutoForestClassifier": "estimators.auto",
    "AutoForestRegressor": "estimators.auto",
    "ForestClassifier": "estimators.forest",
    "ForestRegressor": "estimators.forest",
    "OptimalTreesClassifier": "estimators.optimal_trees",
    "OptimalTreesRegressor": "estimators.optimal_trees",
    "SmoothedForestClassifier": "estimators.smoothed",
    "SmoothedForestRegressor": "estimators.smoothed",
    "compare": "study.comparison",
    "compress": "estimators.compress",
    "load": "estimators.loading",
    "report": "study.report",
    "to_c": "interop.c_source",
    "to_onnx": "interop.onnx_graph",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smoothforest' has no attribute {name!r}")
    return getattr(import_module(f"smoothforest.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
