"""The fixed splits that accuracy and intervals are measured on."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

SIZES, REPEATS, TEST_ROWS = (50, 150, 400), 3, 500


def over_splits(folder: Path, task: str, measure, jobs: int) -> pd.DataFrame:
    """`measure(X, y, new_X, new_y)` yields dicts, and each comes back as a row that also names its split.

    Every third table is in the part "check". AutoForest's recipe for these sizes was chosen without those.
    """

    def of_table(index, path):
        warnings.simplefilter("ignore")
        X, rows = pd.read_csv(path), []
        y = X.pop("target").to_numpy()
        for size in [size for size in SIZES if size <= 0.8 * len(X)]:
            for repeat in range(REPEATS):
                order = np.random.RandomState(1000 * repeat + size).permutation(len(X))
                train, test = order[:size], order[size : size + TEST_ROWS]
                split = {
                    "data": path.stem,
                    "part": "check" if index % 3 == 2 else "tune",
                    "size": size,
                    "repeat": repeat,
                }
                rows += [split | found for found in measure(X.iloc[train], y[train], X.iloc[test], y[test])]
        return rows

    paths = sorted((folder / task).glob("*.csv"))
    tables = Parallel(jobs)(delayed(of_table)(index, path) for index, path in enumerate(paths))
    return pd.DataFrame([row for rows in tables for row in rows])
