"""smoothforest fit"""

import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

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
from smoothforest.columns.text import listed
from smoothforest.tables.for_fitting import TrainingTable, read_for_fitting
from smoothforest.tables.opening import source_name
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.targets import Target
from smoothforest.tasks.decisions import positive_index

_MOST_COLUMNS_SHOWN = 40
_OTHER_TASK = {
    "classification": " If these are amounts, add --task regression.",
    "regression": " If these are codes for classes, add --task classification.",
}


def run(arguments: Namespace) -> None:
    check_max_trees([arguments.method], arguments.max_trees)
    check_outputs([arguments.output, *report_outputs(arguments)], [arguments.data])
    with warnings_as_notes() as remarks:
        table = read_for_fitting(arguments.data, gathered(FileOptions, arguments), gathered(Roles, arguments))
    warnings.filterwarnings("ignore", ".*looks like an identifier", DataWarning)  # the list of columns says so
    source = source_name(arguments.data)
    _say_how_it_was_read(table, source)
    choices = {"threshold": arguments.threshold, "positive_class": arguments.positive_class}
    positive_index(np.unique(table.target.values) if table.target.task == "classification" else None, **choices)

    # Only now, so that a mistake in the file or the options is reported at once.
    from smoothforest.estimators.training import TypoWarning
    from smoothforest.model.file import save_model
    from smoothforest.study.suspects import suspects
    from smoothforest.study.validation import validate

    target, has_report = table.target, wants_report(arguments)
    wishes = {"random_state": arguments.seed, "n_jobs": arguments.jobs, "categorical_features": table.forced or None}
    estimator = estimator_for(arguments.method, target.task, arguments, intervals=True, **wishes)
    if arguments.target_range != "auto":
        if "target_range" not in estimator.get_params():
            raise ValueError(f"--target-range is for regression, and {type(estimator).__name__} does not take it.")
        estimator.set_params(target_range=arguments.target_range)
    warnings.filterwarnings("ignore", category=TypoWarning)  # a note names the line
    with progress("Fitting"):
        estimator.fit(table.X, table.y, sample_weight=table.weights, groups=table.groups)
    places = places_of(table.sheet)
    for remark in suspects(estimator, target.name, places=places):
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
    summary = [f"Fitted to {counted(len(table.X) - len(estimator.wild_rows_), 'row')}.", *validation.lines()]
    say(f"Fitted {type(estimator).__name__} with {counted(estimator.n_trees_, 'tree')}.")
    for line in validation.lines():
        say(line)

    if has_report:
        notes = [*_sentences(table, Path(source).name), *remarks]
        write_report(arguments, estimator, target=target.name, notes=notes, validation=validation, places=places)
    if arguments.output is None:
        say("The model was not saved. Add -o MODEL.sf to keep it.")
        return
    model = estimator.model_
    notes_to_keep = FitNotes(target.name, summary).added_to(model.notes)
    schema = replace(model.schema, target_formats=table.target_formats)
    save_model(replace(model, schema=schema, notes=notes_to_keep), arguments.output)
    say(f"Saved the model to {arguments.output}.")


def _say_how_it_was_read(table: TrainingTable, source: str) -> None:
    rows = column_rows(infer_schema(table.X, table.forced)[0])
    rows += [[name, "not used", reason] for name, reason in table.unused.items()]
    say(f"Read {counted(len(table.X), 'row')} from {source} ({table.description}):")
    hidden = [row for row in rows if row[1] == "number"][10:] if len(rows) > _MOST_COLUMNS_SHOWN else []
    names = {name for name, _, _ in hidden}
    say_table([row for row in rows if row[0] not in names])
    if hidden:
        say(f"  and {counted(len(hidden), 'more column')} of numbers")
    say(_target_text(table.target) + _OTHER_TASK[table.target.task] * table.target.is_doubtful)
    say()


def _target_text(target: Target) -> str:
    if target.task == "regression":
        return f"Target {target.name!r}: regression, from {target.values.min():.10g} to {target.values.max():.10g}."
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
