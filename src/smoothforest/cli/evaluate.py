"""smoothforest evaluate"""

import re
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from smoothforest.cli.notes import FitNotes
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs, put_table
from smoothforest.cli.reports import places_of, report_outputs, wants_report, write_report
from smoothforest.cli.terminal import say, warnings_as_notes
from smoothforest.columns.table import Table
from smoothforest.columns.text import listed
from smoothforest.estimators.loading import load
from smoothforest.study.evaluation import evaluate
from smoothforest.tables.for_predicting import read_labelled
from smoothforest.tables.opening import source_name
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.writing import check_table_name


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output, *report_outputs(arguments)], [arguments.model, arguments.data])
    check_table_name(arguments.output)
    estimator = load(arguments.model).set_params(n_jobs=arguments.jobs)
    models = [each.get_model() for each in estimator.by_target()]
    fitted = [FitNotes.found_in(model.notes).target or model.target for model in models]
    model, columns = models[0], _target_columns(fitted, arguments.target)
    roles = gathered(Roles, arguments)._replace(target=list(columns.values()))
    with warnings_as_notes() as remarks:
        table = read_labelled(arguments.data, gathered(FileOptions, arguments), roles, model.schema, model.classes)
    y: Any = table.y
    if len(models) > 1:
        for name in set(fitted) - set(columns):  # not asked for, and given to `evaluate` as blank
            warnings.filterwarnings("ignore", re.escape(f"Target {name!r}: "))
        read = dict(zip(columns, table.y.reshape(len(table.y), -1).T, strict=True))
        y = Table(tuple(map(str, fitted)), tuple(read.get(name, np.full(len(table.y), np.nan)) for name in fitted))

    choices = {"threshold": arguments.threshold, "positive_class": arguments.positive_class}
    validation = evaluate(estimator, table.X, y, sample_weight=table.weights, groups=table.groups, **choices)
    for line in validation.lines():
        say(line)
    if arguments.output is not None:
        scores = validation.tables()["scores"]
        put_table(arguments.output, list(scores), list(scores.values()))
        say(f"Wrote the scores to {arguments.output}.")
    if wants_report(arguments):
        notes = [f"The new rows are from {Path(source_name(arguments.data)).name}.", *remarks]
        places = places_of(table.sheet)
        target = roles.targets[0] if len(models) == 1 else None
        write_report(arguments, estimator, target=target, notes=notes, validation=validation, places=places)


def _target_columns(fitted: list[str | None], given: list[str]) -> dict[str | None, str]:
    """The column of each target that is to be scored. `given` picks some by name, or renames all in their order."""
    if not given and fitted[0] is None:
        raise ValueError("This model does not know the name of its target. Give it with --target.")
    if set(given) <= set(fitted):
        return {name: str(name) for name in given or fitted}
    if len(given) != len(fitted) or any(
        name in fitted and name != own for name, own in zip(given, fitted, strict=True)
    ):
        known = "one target" if len(fitted) == 1 else f"the targets {listed(map(str, fitted))}"
        raise ValueError(f"The model has {known}. Use --target for some of them, or once for each in that order.")
    return dict(zip(fitted, given, strict=True))
