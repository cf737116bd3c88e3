"""smoothforest compare"""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import smoothforest
from smoothforest.atomic import write_atomically
from smoothforest.cli.describing import counted
from smoothforest.cli.methods import METHODS, check_max_trees, estimator_for
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs
from smoothforest.cli.terminal import say, warnings_as_notes
from smoothforest.tables.for_fitting import TrainingTable, read_for_fitting
from smoothforest.tables.opening import source_name
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.writing import check_table_name, write_table

_PICTURES = (".png", ".svg", ".pdf")


def run(arguments: Namespace) -> None:
    every = [method for method in METHODS if method != "ote" or arguments.max_trees is None]
    methods = list(dict.fromkeys(arguments.method or every))
    check_max_trees(methods, arguments.max_trees)
    check_outputs([arguments.output, arguments.plot], arguments.data)
    check_table_name(arguments.output)
    if arguments.plot is not None and (len(arguments.data) < 2 or len(methods) < 2):
        raise ValueError("--plot shows the methods' ranks over tables, so it needs two or more of each.")
    if arguments.plot is not None and Path(arguments.plot).suffix.lower() not in _PICTURES:
        raise ValueError(f"The name for --plot must end in {' or '.join(_PICTURES)}.")

    tables = _read_tables(arguments)
    first = next(iter(tables.values()))
    forced = first.forced or None
    result = smoothforest.compare(
        {
            method: estimator_for(method, first.target.task, arguments, categorical_features=forced)
            for method in methods
        },
        {name: (table.X, table.y, table.groups) for name, table in tables.items()},
        n_splits=arguments.splits,
        train_size=arguments.train_size or 0.7,
        positive_class=_label(first, arguments.positive_class),
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
    )
    for line in ["", *str(result).splitlines()]:
        say(line)
    if arguments.output is not None:
        names = list(result.records[0])
        columns = [np.array([record[name] for record in result.records], object) for name in names]
        write_table(arguments.output, names, columns)
        say(f"Wrote each split's scores to {arguments.output}.")
    if arguments.plot is not None:
        picture = io.BytesIO()
        result.plot_ranking().savefig(picture, format=Path(arguments.plot).suffix[1:].lower(), dpi=150)
        write_atomically(arguments.plot, picture.getvalue())
        say(f"Drew the ranks in {arguments.plot}.")


def _read_tables(arguments: Namespace) -> dict[str, TrainingTable]:
    paths, targets = arguments.data, arguments.target
    if len(targets) not in (1, len(paths)):
        raise ValueError(f"Give --target once, or once for each table: there are {len(targets)} for {len(paths)}.")
    if len(set(paths)) < len(paths):
        raise ValueError("A table is named twice, which would count it twice in the tests.")
    are_stems_distinct = len({Path(path).stem for path in paths}) == len(paths)
    tables = {}
    for path, target in zip(paths, targets * len(paths), strict=False):
        name = Path(source_name(path)).stem if are_stems_distinct else source_name(path)
        with warnings_as_notes(f"{name}: "):
            roles = gathered(Roles, arguments)._replace(target=target)
            tables[name] = table = read_for_fitting(path, gathered(FileOptions, arguments), roles)
        size = f"{counted(len(table.X), 'row')} and {counted(table.X.shape[1], 'column')}"
        say(f"{name}: {size}, {table.target.task} of {table.target.name!r}")
    if len({table.target.task for table in tables.values()}) > 1:
        raise ValueError("Some tables are for regression and some for classification. Part them, or use --task.")
    return tables


def _label(table: TrainingTable, typed: str | None) -> Any:
    return next((label for label in set(table.target.values.tolist()) if str(label) == typed), typed)
