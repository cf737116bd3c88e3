"""Reading the studies' tables and options, and running comparisons that resume where they stopped."""

import argparse
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import smoothforest as sf
from smoothforest.atomic import write_atomically
from smoothforest.columns.schema import DataWarning
from smoothforest.study.results import Record

RESULTS = Path(__file__).resolve().parents[1] / "results"


class DataSet(NamedTuple):
    name: str
    X: np.ndarray  # a category is its level's number
    y: np.ndarray
    categorical: list[int]


def read_sets(folder: Path, names: list[str]) -> list[DataSet]:
    """Each is a file NAME.csv with its target in a column named `target`."""
    if missing := [name for name in names if not (folder / f"{name}.csv").is_file()]:
        sys.exit(f"{folder} has no {', '.join(f'{name}.csv' for name in missing)}.")
    return [_read_set(folder / f"{name}.csv") for name in names]


def _read_set(path: Path) -> DataSet:
    frame = pd.read_csv(path)
    y = frame.pop("target").to_numpy()
    text = frame.select_dtypes(exclude="number").columns
    for name in text:
        frame[name] = frame[name].astype("category").cat.codes.replace(-1, np.nan)
    return DataSet(path.stem, frame.to_numpy(float), y, [frame.columns.get_loc(name) for name in text])


def option_parser(description: str | None, sets: list[str], splits: int, slow_splits: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds regression/ and classification/")
    parser.add_argument("--sets", nargs="+", default=sets, metavar="NAME", help="run these tables only")
    parser.add_argument("--splits", type=int, default=splits, help="default: %(default)s")
    parser.add_argument("--slow-splits", type=int, default=slow_splits, help="for slow baselines; default: %(default)s")
    parser.add_argument("--jobs", type=int, help="processes; default: one")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder for cached records and plots")
    return parser


def compare_once(
    options: argparse.Namespace, estimators: dict[str, Any], data: DataSet, **settings: Any
) -> list[Record]:
    """The records of `sf.compare`, from the results folder if the same call has been made before."""

    def compare() -> list[Record]:
        return sf.compare(estimators, {data.name: (data.X, data.y)}, n_jobs=options.jobs, **settings).records

    return run_once(compare, options, estimators, data, settings)


def run_once(
    run: Callable[[], list[Record]],
    options: argparse.Namespace,
    estimators: dict[str, Any],
    data: DataSet,
    settings: dict[str, Any],
) -> list[Record]:
    """The records of `run`, which are kept in the results folder under the other arguments."""
    key = joblib.hash([sf.__version__, estimators, data.X, data.y.tolist(), settings])
    path = options.results / "records" / f"{data.name}-{key}.json"
    if not path.exists():
        print(f"{data.name}, train_size={settings['train_size']}: {', '.join(estimators)}", file=sys.stderr)
        # Inner folds lack rare levels, which is no news; and OpenMP threads only slow kNN on tables this small.
        with warnings.catch_warnings(action="ignore", category=DataWarning), threadpool_limits(1):
            records = run()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(records).encode())
    return json.loads(path.read_bytes())
