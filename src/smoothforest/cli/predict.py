"""smoothforest predict"""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smoothforest.cli.options.predict import DEFAULT_CONFIDENCE
from smoothforest.cli.options.shared import gathered
from smoothforest.cli.outputs import check_outputs, put_table
from smoothforest.cli.terminal import note
from smoothforest.columns.table import Table
from smoothforest.model.file import load_models
from smoothforest.model.model import Model
from smoothforest.tables.for_predicting import model_inputs
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import FileOptions
from smoothforest.tables.writing import check_table_name
from smoothforest.tasks.decisions import decide, positive_index
from smoothforest.threads import thread_count

Answers = dict[str, np.ndarray]
_MOST_REASONS = 3


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.model, arguments.data])
    check_table_name(arguments.output)
    models, threads = load_models(arguments.model), thread_count(arguments.jobs)
    model = models[0]  # several targets share their schema, and none has classes
    positive = positive_index(model.classes, arguments.threshold, arguments.positive_class)
    with open_sheet(arguments.data, gathered(FileOptions, arguments), schema=model.schema) as whole:
        sheet = whole.without(arguments.drop)
        table = model_inputs(sheet, model.schema)
    names = list(model.schema.names or sheet.names.values())
    answers: Answers = {}
    for each in models:
        target = each.target if len(models) > 1 else None
        confidence = _confidence(each, arguments.confidence, target)
        if each.classes is None:
            own = _values(each, table, confidence, threads)
        else:
            own = _classes(each, table, confidence, threads, arguments.threshold, positive)
        if arguments.explain:
            own |= _reasons(each, table, names, own["prediction"], positive, threads)
        answers |= {name if target is None else f"{name}_{target}": column for name, column in own.items()}
    if model.classes is not None and arguments.threshold is not None:
        note(f"Rows are called {str(model.classes[positive])!r} from a probability of {arguments.threshold:g} up.")

    is_outside = np.any([each.outside_training(table) for each in models], axis=0)
    answers["outside_training"] = _joined(is_outside, names)
    if count := int(is_outside.any(axis=1).sum()):
        note(f"{count:,} of {len(table):,} rows lie outside the training data; outside_training names the columns.")

    put_table(arguments.output, [*whole.names.values(), *answers], [*map(whole.cells, whole.names), *answers.values()])


def _confidence(model: Model, asked: float | None, target: str | None) -> float | None:
    """None where the model cannot give the default. One that was asked for must be given."""
    confidence = asked or DEFAULT_CONFIDENCE
    try:
        if model.uncertainty is None:
            raise ValueError("This model has no measure of its errors. One made by 'smoothforest fit' usually has.")
        model.uncertainty.quantile(confidence)
    except ValueError as error:
        about = "" if target is None else f"Target {target!r}: "
        if asked:
            raise ValueError(f"{about}{error}") from None
        note(f"{about}There are no {'intervals' if model.classes is None else 'sets'}. {error}")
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


def _reasons(
    model: Model, table: Table, names: list[str], predictions: np.ndarray, positive: int, threads: int
) -> Answers:
    from smoothforest.explaining.explanation import explanation_of  # only --explain pays for loading it

    if model.summary is None and len(table) == 1:
        raise ValueError("This model compares the rows that it explains with each other, and one row is too few.")
    if model.summary is None:
        note("This model keeps no summary of its training rows, so the reasons compare these rows with each other.")
    explanation = replace(explanation_of(model, table, threads=threads), feature_names=names)
    labels, output = explanation.output_names, None
    if labels is not None and len(labels) == 2:
        output = labels[positive]
        note(f"A reason's number is how far it moves the probability of {str(output)!r}.")
    elif labels is not None:
        by_text = {str(label): label for label in labels}
        output = [by_text[prediction] for prediction in predictions]
        note("A reason's number is how far it moves the probability of the predicted class.")
    reasons = explanation.reasons(min(_MOST_REASONS, len(names)), output)
    return {f"reason_{place}": column for place, column in enumerate(reasons.T, 1)}


def _joined(is_in: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each row, the names that it marks."""
    joined = np.full(len(is_in), "", object)
    for name, rows in zip(names, is_in.T, strict=True):
        joined[rows] = [f"{earlier} | {name}" if earlier else name for earlier in joined[rows]]
    return joined
