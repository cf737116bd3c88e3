"""Comparisons whose training rows are drawn with replacement, which `sf.compare` never does."""

from argparse import Namespace
from itertools import chain
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from smoothforest.study.results import Record
from studies.running import DataSet, run_once


def compare_with_replacement(
    options: Namespace, estimators: dict[str, Any], data: DataSet, train_size: int, most_test_rows: int
) -> list[Record]:
    """Each regressor's mean squared error, on rows that were not drawn."""

    def run() -> list[Record]:
        tasks = (delayed(_one_draw)(estimators, data, train_size, most_test_rows, n) for n in range(options.splits))
        return list(chain(*Parallel(options.jobs)(tasks)))

    settings = {"train_size": train_size, "test_size": most_test_rows, "n_splits": options.splits, "replace": True}
    return run_once(run, options, estimators, data, settings)


def _one_draw(
    estimators: dict[str, Any], data: DataSet, train_size: int, most_test_rows: int, split: int
) -> list[Record]:
    rng = np.random.default_rng([train_size, split])
    train = rng.integers(len(data.y), size=train_size)
    # Some tables hold pasted copies. Those of a drawn row are no test rows, as in the study without replacement.
    original = np.unique(np.column_stack([data.X, data.y]), axis=0, return_inverse=True)[1]
    test = rng.permutation(np.flatnonzero(~np.isin(original, original[train])))[:most_test_rows]
    seed, records = int(rng.integers(2**31)), []
    for name, estimator in estimators.items():
        model = clone(estimator)
        model.set_params(**{key: seed for key in model.get_params() if key.endswith("random_state")})
        # A group for each row lets repeats fall on both sides of a bag, as they do in scikit-learn's forests.
        model.fit(data.X[train], data.y[train], groups=np.arange(train_size))
        error = float(np.mean((model.predict(data.X[test]) - data.y[test]) ** 2))
        records.append({"estimator": name, "table": data.name, "train_size": train_size, "split": split, "mse": error})
    return records
