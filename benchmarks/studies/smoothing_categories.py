"""Smoothed forests against their own unsmoothed trees, on tables made mostly of categories."""

from argparse import Namespace
from typing import Any

import numpy as np

import smoothforest as sf
from smoothforest.study.results import Comparison
from studies.output import markdown
from studies.running import DataSet, compare_once, read_sets

SETS = ["servo", "student_por", "insurance", "automobile"]
SIZES, MOST_SHARE, MOST_TEST_ROWS = (60, 300), 0.75, 500
# By name: the number of trees, and the smoothing's parameters.
METHODS: dict[str, tuple[int, dict[str, Any]]] = {
    "default, 10 trees": (10, {}),
    "EST-PD, 10 trees": (10, {"bandwidth": "per_tree_feature", "objective": "tree"}),
    "default, 100 trees": (100, {}),
}


def made_up_sets() -> list[DataSet]:
    """Four columns each, of which some are idle. The noise has 0.3 of the signal's standard deviation."""
    rng = np.random.default_rng(0)

    def made_up(name: str, n_levels: int, signal: Any) -> DataSet:
        levels = rng.integers(n_levels, size=(1500, 4))
        y = signal(levels.T, rng.normal(size=(n_levels, n_levels)))
        return DataSet(name, levels.astype(float), y / y.std() + rng.normal(0, 0.3, len(y)), [0, 1, 2, 3])

    return [
        made_up("sum of three, 5 levels", 5, lambda x, effect: effect[0, x[0]] + effect[1, x[1]] + effect[2, x[2]]),
        made_up("sum of three, 20 levels", 20, lambda x, effect: effect[0, x[0]] + effect[1, x[1]] + effect[2, x[2]]),
        made_up("skewed product, 10 levels", 10, lambda x, effect: np.exp(effect[0, x[0]]) * effect[1, x[1]]),
        made_up("a value for each pair, 8 levels", 8, lambda x, effect: effect[x[0], x[1]]),
    ]


def table(options: Namespace) -> str:
    rows = []
    for data in read_sets(options.data / "regression", SETS) + made_up_sets():
        for size in SIZES:
            size = min(size, int(MOST_SHARE * len(data.y)))
            ratios = [_error_ratio(options, data, size, *method) for method in METHODS.values()]
            rows.append([data.name, size, *map("{:.2f}".format, ratios)])
    return markdown("MSE over that of the same trees unsmoothed", ["", "rows", *METHODS], rows)


def _error_ratio(options: Namespace, data: DataSet, size: int, n_trees: int, smoothing: dict[str, Any]) -> float:
    shared = {"n_estimators": n_trees, "max_features": 0.8, "categorical_features": data.categorical, "n_jobs": 1}
    pair = {"smoothed": sf.SmoothedForestRegressor(**shared, **smoothing), "plain": sf.ForestRegressor(**shared)}
    records = compare_once(options, pair, data, train_size=size, test_size=MOST_TEST_ROWS, n_splits=options.splits)
    means = Comparison(records).means()
    return means["smoothed"] / means["plain"]
