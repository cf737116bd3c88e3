"""smoothforest fit"""

import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from smoothforest.cli.arguments import gathered
from smoothforest.cli.describing import column_rows, counted, format_words
from smoothforest.cli.methods import check_max_trees, estimator_for
from smoothforest.cli.notes import FitNotes
from smoothforest.cli.outputs import check_outputs
from smoothforest.cli.terminal import note, progress, say, say_table, warnings_as_notes
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.schema import DataWarning
from smoothforest.tables.for_fitting import Target, TrainingTable, read_for_fitting
from smoothforest.tables.layout import source_name
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.text import listed

_MOST_COLUMNS_SHOWN = 40


def run(arguments: Namespace) -> None:
    check_max_trees([arguments.method], arguments.max_trees)
    check_outputs([arguments.output, arguments.report], [arguments.data])
    with warnings_as_notes() as remarks:
        table = read_for_fitting(arguments.data, gathered(FileOptions, arguments), gathered(Roles, arguments))
    warnings.filterwarnings("ignore", ".*looks like an identifier", DataWarning)  # the list of columns says so
    source = source_name(arguments.data)
    _say_how_it_was_read(table, source, is_inferred=arguments.task is None)

    # Only now, so that a mistake in the file or the options is reported at once.
    from smoothforest.model.file import save_model
    from smoothforest.study.suspects import suspects
    from smoothforest.study.validation import validate

    target, has_report = table.target, arguments.report is not None
    wishes = {"random_state": arguments.seed, "n_jobs": arguments.jobs, "categorical_features": table.forced or None}
    estimator = estimator_for(arguments.method, target.task, arguments, intervals=True, **wishes)
    with progress("Fitting"):
        estimator.fit(table.X, target.values, groups=table.groups)
    for remark in suspects(estimator, target.name):
        note(remark)
    with progress("Cross-validating") as advance:
        validation = validate(estimator, advance, plain_forest=has_report, coverage=has_report)
    summary = [f"Fitted to {counted(len(table.X), 'row')}.", *validation.lines()]
    say(f"Fitted {type(estimator).__name__} with {counted(estimator.n_trees_, 'tree')}.")
    for line in validation.lines():
        say(line)

    if has_report:
        from smoothforest.reporting.page import report

        notes = [*_sentences(table, Path(source).name), *remarks]
        with progress("Writing the report"):
            report(estimator, arguments.report, target=target.name, notes=notes, validation=validation)
        say(f"Wrote the report to {arguments.report}.")
    if arguments.output is None:
        say("The model was not saved. Add -o MODEL.sf to keep it.")
        return
    model = estimator.model_
    notes_to_keep = FitNotes(target.name, table.formats, summary).added_to(model.notes)
    save_model(replace(model, notes=notes_to_keep), arguments.output)
    say(f"Saved the model to {arguments.output}.")


def _say_how_it_was_read(table: TrainingTable, source: str, is_inferred: bool) -> None:
    rows = column_rows(infer_schema(table.X, table.forced)[0], table.formats)
    rows += [[name, "not used", reason] for name, reason in table.unused.items()]
    say(f"Read {counted(len(table.X), 'row')} from {source} ({table.description}):")
    hidden = [row for row in rows if row[1] == "number"][10:] if len(rows) > _MOST_COLUMNS_SHOWN else []
    names = {name for name, _, _ in hidden}
    say_table([row for row in rows if row[0] not in names])
    if hidden:
        say(f"  and {counted(len(hidden), 'more column')} of numbers")
    is_doubtful = is_inferred and table.target.values.dtype.kind == "i" and len(np.unique(table.target.values)) > 2
    say(_target_text(table.target) + " If these are amounts, add --task regression." * is_doubtful)
    say()


def _target_text(target: Target) -> str:
    if target.task == "regression":
        return f"Target {target.name!r}: regression, from {target.values.min():.10g} to {target.values.max():.10g}."
    labels = [str(label) for label in sorted(set(target.values.tolist()))]
    return f"Target {target.name!r}: classification, with {counted(len(labels), 'class')}: {listed(labels)}."


def _sentences(table: TrainingTable, source: str) -> list[str]:
    """What the report cannot tell from the model."""
    written = {name: words for name, each in table.formats.items() if (words := format_words(each))}
    return [
        f"The table is {source} ({table.description}).",
        *(f"Column {name!r} is not a predictor ({reason})." for name, reason in table.unused.items()),
        *(
            f"Read as {' and '.join(words)}: {listed(name for name in written if written[name] == list(words))}."
            for words in dict.fromkeys(map(tuple, written.values()))
        ),
    ]
