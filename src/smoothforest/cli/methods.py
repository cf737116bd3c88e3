"""The estimator behind each value of --method."""

from argparse import Namespace
from typing import Any

import smoothforest

METHODS = {"auto": "AutoForest", "smoothed": "SmoothedForest", "ote": "OptimalTrees", "forest": "Forest"}


def estimator_for(method: str, task: str, arguments: Namespace, **wishes: Any) -> Any:
    """`wishes` are parameters, set where the estimator has them."""
    name = METHODS[method] + ("Regressor" if task == "regression" else "Classifier")
    estimator, limit = getattr(smoothforest, name)(), arguments.max_trees
    parameters = estimator.get_params(deep=False)
    if limit is not None and method == "auto":
        estimator.set_params(max_trees=limit)
    elif limit is not None:
        estimator.set_params(n_estimators=min(limit, parameters["n_estimators"]))
    return estimator.set_params(**{name: value for name, value in wishes.items() if name in parameters})


def check_max_trees(methods: list[str], limit: int | str | None) -> None:
    if limit is not None and "ote" in methods:
        raise ValueError("--max-trees does not go with --method ote, which finds its own number of trees.")
    if limit == "auto" and set(methods) != {"auto"}:
        raise ValueError("--max-trees auto goes only with --method auto. Give a number.")
