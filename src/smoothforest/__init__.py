"""Accurate, fast and differentiable random forests for small tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smoothforest.comparing.comparison import compare as compare
    from smoothforest.estimators.auto import AutoForestClassifier as AutoForestClassifier
    from smoothforest.estimators.auto import AutoForestRegressor as AutoForestRegressor
    from smoothforest.estimators.compress import compress as compress
    from smoothforest.estimators.forest import ForestClassifier as ForestClassifier
    from smoothforest.estimators.forest import ForestRegressor as ForestRegressor
    from smoothforest.estimators.loading import load as load
    from smoothforest.estimators.optimal_trees import OptimalTreesClassifier as OptimalTreesClassifier
    from smoothforest.estimators.optimal_trees import OptimalTreesRegressor as OptimalTreesRegressor
    from smoothforest.estimators.smoothed import SmoothedForestClassifier as SmoothedForestClassifier
    from smoothforest.estimators.smoothed import SmoothedForestRegressor as SmoothedForestRegressor
    from smoothforest.interop.c_source import to_c as to_c
    from smoothforest.interop.onnx_graph import to_onnx as to_onnx
    from smoothforest.reporting.page import report as report
    from smoothforest.study.evaluation import evaluate as evaluate
    from smoothforest.study.suspects import suspects as suspects
    from smoothforest.study.validation import validate as validate
    from smoothforest.suggesting.suggest import suggest as suggest
    from smoothforest.tables.frames import read_table as read_table

__version__ = "0.2.0"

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
    "compare": "comparing.comparison",
    "compress": "estimators.compress",
    "evaluate": "study.evaluation",
    "load": "estimators.loading",
    "read_table": "tables.frames",
    "report": "reporting.page",
    "suggest": "suggesting.suggest",
    "suspects": "study.suspects",
    "to_c": "interop.c_source",
    "to_onnx": "interop.onnx_graph",
    "validate": "study.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smoothforest' has no attribute {name!r}")
    return getattr(import_module(f"smoothforest.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
