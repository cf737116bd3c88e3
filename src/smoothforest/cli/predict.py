"""smoothforest predict"""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from smoothforest.cli.options.predict import DEFAULT_CONFIDENCE
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs, put_table
from smoothforest.cli.terminal import note
from smoothforest.columns.table import Table
from smoothforest.model.file import load_model
from smoothforest.model.model import Model
from smoothforest.tables.for_predicting import model_inputs
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import FileOptions
from smoothforest.tables.writing import check_table_name
from smoothforest.tasks.decisions import decide, positive_index
from smoothforest.threads import thread_count

Answers = dict[str, np.ndarray]


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.model, arguments.data])
    check_table_name(arguments.output)
    model, threads = load_model(arguments.model), thread_count(arguments.jobs)
    positive = positive_index(model.classes, arguments.threshold, arguments.positive_class)
    with open_sheet(arguments.data, gathered(FileOptions, arguments), schema=model.schema) as whole:
        sheet = whole.without(arguments.drop)
        table = model_inputs(sheet, model.schema)
    confidence = _confidence(model, arguments.confidence)
    if model.classes is None:
        answers = _values(model, table, confidence, threads)
    else:
        answers = _classes(model, table, confidence, threads, arguments.threshold, positive)
        if arguments.threshold is not None:
            note(f"Rows are called {str(model.classes[positive])!r} from a probability of {arguments.threshold:g} up.")

    is_outside = model.outside_training(table)
    answers["outside_training"] = _joined(is_outside, model.schema.names or list(sheet.names.values()))
    if count := int(is_outside.any(axis=1).sum()):
        note(f"{count:,} of {len(table):,} rows lie outside the training data; outside_training names the columns.")

    put_table(arguments.output, [*whole.names.values(), *answers], [*map(whole.cells, whole.names), *answers.values()])


def _confidence(model: Model, asked: float | None) -> float | None:
    """None where the model cannot give the default. One that was asked for must be given."""
    confidence = asked or DEFAULT_CONFIDENCE
    try:
        if model.uncertainty is None:
            raise ValueError("This model has no measure of its errors. One made by 'smoothforest fit' usually has.")
        model.uncertainty.quantile(confidence)
    except ValueError as error:
        if asked:
            raise
        note(f"There are no {'intervals' if model.classes is None else 'sets'}. {error}")
        return None
    return confidence


def _percent(confidence: float) -> str:
    return f"{100 * confidence:.10g}"


def _values(model: Model, table: Table, confidence: float | None, threads: int) -> Answers:
    if confidence is None:
        return {"prediction": model.predict(table, threads)}
    names = "prediction", f"low_{_percent(confidence)}", f"high_{_percent(confidence)}"
    return dict(zip(names, model.predictions_and_intervals(table, confidence, threads).T, strict=True))


def _classes(
    model: Model, table: Table, confidence: float | None, threads: int, threshold: float | None, positive: int
) -> Answers:
    assert model.classes is not None
    labels, probabilities = [str(label) for label in model.classes.tolist()], model.predict(table, threads)
    answers = {"prediction": np.array(labels, object)[decide(probabilities, threshold, positive)]}
    answers |= {f"probability_{label}": column for label, column in zip(labels, probabilities.T, strict=True)}
    if confidence is not None:
        answers[f"set_{_percent(confidence)}"] = _joined(model.predictor.sets(probabilities, confidence), labels)
    return answers


def _joined(is_in: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each row, the names that it marks."""
    joined = np.full(len(is_in), "", object)
    for name, rows in zip(names, is_in.T, strict=True):
        joined[rows] = [f"{earlier} | {name}" if earlier else name for earlier in joined[rows]]
    return joined
