"""smoothforest fit"""

import warnings
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smoothforest.cli.describing import column_rows, counted, format_words
from smoothforest.cli.methods import check_max_trees, estimator_for
from smoothforest.cli.notes import FitNotes
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs
from smoothforest.cli.reports import places_of, report_outputs, wants_report, write_report
from smoothforest.cli.terminal import note, progress, say, say_table, warnings_as_notes
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.schema import DataWarning
from smoothforest.columns.table import Table
from smoothforest.columns.text import listed
from smoothforest.tables.for_fitting import TrainingTable, read_for_fitting
from smoothforest.tables.opening import source_name
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.targets import Target, blanks_in
from smoothforest.tasks.decisions import positive_index

_MOST_COLUMNS_SHOWN = 40
_OTHER_TASK = {
    "classification": " If these are amounts, add --task regression.",
    "regression": " If these are codes for classes, add --task classification.",
}
_LIMITS = {
    "target_range": "--target-range is for regression",
    "monotonic_cst": "--increasing or --decreasing needs another --method",
}


def run(arguments: Namespace) -> None:
    check_max_trees([arguments.method], arguments.max_trees)
    check_outputs([arguments.output, *report_outputs(arguments)], [arguments.data])
    with warnings_as_notes() as remarks:
        table = read_for_fitting(arguments.data, gathered(FileOptions, arguments), gathered(Roles, arguments))
    warnings.filterwarnings("ignore", ".*looks like an identifier", DataWarning)  # the list of columns says so
    source = source_name(arguments.data)
    _check_tasks(table.targets)
    _say_how_it_was_read(table, source)
    known = _what_is_known(arguments, table)
    choices = {"threshold": arguments.threshold, "positive_class": arguments.positive_class}
    positive_index(np.unique(table.target.values) if table.target.task == "classification" else None, **choices)

    # Only now, so that a mistake in the file or the options is reported at once.
    from smoothforest.estimators.training import TypoWarning
    from smoothforest.model.file import save_models
    from smoothforest.study.suspects import suspects
    from smoothforest.study.validation import validate

    names, has_report = [target.name for target in table.targets], wants_report(arguments)
    only_name = names[0] if len(names) == 1 else None  # several have their names in the model
    wishes = {"random_state": arguments.seed, "n_jobs": arguments.jobs, "categorical_features": table.forced or None}
    estimator = estimator_for(arguments.method, table.target.task, arguments, intervals=True, **wishes)
    for parameter in set(known) - set(estimator.get_params()):
        raise ValueError(f"{_LIMITS[parameter]}, and {type(estimator).__name__} does not take it.")
    estimator.set_params(**known)
    y = table.y if only_name else Table(tuple(names), tuple(target.values for target in table.targets))
    warnings.filterwarnings("ignore", category=TypoWarning)  # a note names the line
    with progress("Fitting"):
        estimator.fit(table.X, y, sample_weight=table.weights, groups=table.groups)
    places = places_of(table.sheet)
    for remark in suspects(estimator, only_name, places=places):
        note(remark)
    with progress("Cross-validating") as advance:
        validation = validate(
            estimator,
            time=table.times,
            progress=advance,
            **choices,
            plain_forest=has_report,
            coverage=has_report or table.times is not None,
        )
    say(f"Fitted {type(estimator).__name__} with {counted(estimator.n_trees_, 'tree')}.")
    for line in validation.lines():
        say(line)

    if has_report:
        notes = [*_sentences(table, Path(source).name), *remarks]
        write_report(arguments, estimator, target=only_name, notes=notes, validation=validation, places=places)
    if arguments.output is None:
        say("The model was not saved. Add -o MODEL.sf to keep it.")
        return
    save_models(
        _with_notes(estimator, table, [validation] if only_name else list(validation.values())), arguments.output
    )
    say(f"Saved the model to {arguments.output}.")


def _check_tasks(targets: list[Target]) -> None:
    for target in targets if len(targets) > 1 else ():
        if target.task != "regression":
            raise ValueError(f"Several targets must all be numbers, and {target.name!r} is classes. Fit it by itself.")


def _what_is_known(arguments: Namespace, table: TrainingTable) -> dict[str, Any]:
    """The estimator's parameters for the ranges and directions that were given."""

    def named(typed: str, flag: str, among: Sequence[str], role: str) -> str:
        if (name := table.sheet.names[table.sheet.find(typed, flag)]) not in among:
            raise ValueError(f"{flag} names {name!r}, which is not {role}.")
        return name

    known: dict[str, Any] = {}
    if given := dict(arguments.target_range):
        ranges = dict.fromkeys([target.name for target in table.targets], given.pop("", "auto"))
        ranges |= {named(typed, "--target-range", list(ranges), "a target"): each for typed, each in given.items()}
        known["target_range"] = ranges if len(ranges) > 1 else ranges[table.target.name]
    for flag, direction, columns in (
        ("--increasing", 1, arguments.increasing),
        ("--decreasing", -1, arguments.decreasing),
    ):
        for name in (named(typed, flag, table.X.names or (), "a predictor") for typed in columns):
            if known.setdefault("monotonic_cst", {}).setdefault(name, direction) != direction:
                raise ValueError(f"Column {name!r} cannot be both --increasing and --decreasing.")
    return known


def _with_notes(estimator: Any, table: TrainingTable, validations: list[Any]) -> list[Any]:
    """Each target's model, with its name, its format and its scores."""
    models = []
    for model, one, target, validation in zip(
        estimator.models_to_save(), estimator.by_target(), table.targets, validations, strict=True
    ):
        is_counted = ~blanks_in(target.values)
        summary = [f"Fitted to {counted(int(is_counted.sum()) - len(one.wild_rows_), 'row')}.", *validation.lines()]
        schema = replace(model.schema, target_formats=table.target_formats)
        models.append(replace(model, schema=schema, notes=FitNotes(target.name, summary).added_to(model.notes)))
    return models


def _say_how_it_was_read(table: TrainingTable, source: str) -> None:
    rows = column_rows(infer_schema(table.X, table.forced)[0])
    rows += [[name, "not used", reason] for name, reason in table.unused.items()]
    say(f"Read {counted(len(table.X), 'row')} from {source} ({table.description}):")
    hidden = [row for row in rows if row[1] == "number"][10:] if len(rows) > _MOST_COLUMNS_SHOWN else []
    names = {name for name, _, _ in hidden}
    say_table([row for row in rows if row[0] not in names])
    if hidden:
        say(f"  and {counted(len(hidden), 'more column')} of numbers")
    for target in table.targets:
        say(_target_text(target) + _OTHER_TASK[target.task] * target.is_doubtful)
    say()


def _target_text(target: Target) -> str:
    if target.task == "regression":
        low, high = np.nanmin(target.values), np.nanmax(target.values)
        return f"Target {target.name!r}: regression, from {low:.10g} to {high:.10g}."
    labels = [str(label) for label in target.order or sorted(set(target.values.tolist()))]
    classes = counted(len(labels), "ordered class" if target.order else "class")
    return f"Target {target.name!r}: classification, with {classes}: {listed(labels)}."


def _sentences(table: TrainingTable, source: str) -> list[str]:
    """What the report cannot tell from the model."""
    formats = {name: table.X.formats[index] for index, name in enumerate(table.X.names or ())} | table.target_formats
    written = {name: words for name, each in formats.items() if (words := format_words(each))}
    return [
        f"The table is {source} ({table.description}).",
        *(f"Column {name!r} is not a predictor ({reason})." for name, reason in table.unused.items()),
        *(
            f"Read as {' and '.join(words)}: {listed(name for name in written if written[name] == list(words))}."
            for words in dict.fromkeys(map(tuple, written.values()))
        ),
    ]
