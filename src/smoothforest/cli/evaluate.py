"""smoothforest evaluate"""

from argparse import Namespace
from pathlib import Path

from smoothforest.cli.notes import FitNotes
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs, put_table
from smoothforest.cli.reports import places_of, report_outputs, wants_report, write_report
from smoothforest.cli.terminal import say, warnings_as_notes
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
    model = estimator.get_model()
    target = arguments.target or FitNotes.found_in(model.notes).target
    if target is None:
        raise ValueError("This model does not know the name of its target. Give it with --target.")
    roles = gathered(Roles, arguments)._replace(target=target)
    with warnings_as_notes() as remarks:
        table = read_labelled(arguments.data, gathered(FileOptions, arguments), roles, model.schema, model.classes)

    choices = {"threshold": arguments.threshold, "positive_class": arguments.positive_class}
    validation = evaluate(estimator, table.X, table.y, sample_weight=table.weights, groups=table.groups, **choices)
    for line in validation.lines():
        say(line)
    if arguments.output is not None:
        scores = validation.tables()["scores"]
        put_table(arguments.output, list(scores), list(scores.values()))
        say(f"Wrote the scores to {arguments.output}.")
    if wants_report(arguments):
        notes = [f"The new rows are from {Path(source_name(arguments.data)).name}.", *remarks]
        places = places_of(table.sheet)
        write_report(arguments, estimator, target=target, notes=notes, validation=validation, places=places)
