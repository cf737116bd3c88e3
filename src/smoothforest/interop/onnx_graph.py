"""A model as an ONNX graph: its input, outputs and metadata, and the loop over blocks of rows."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest import __version__
from smoothforest.columns.schema import Schema
from smoothforest.interop.exported import IntervalRule, SetRule, models_of, rule_of
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_links import apply_link
from smoothforest.interop.onnx_scores import cells_per_row, scores_of
from smoothforest.interop.onnx_uncertainty import interval_ends, set_members
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.model import Model

if TYPE_CHECKING:
    from onnx import ModelProto

_BLOCK_CELLS, _LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 2**18, 16, 2048
_INPUT = (
    "The columns in the order of the metadata 'columns'. A blank is NaN, a date is seconds since 1970 in UTC, and a "
    "category is the index of its level there."
)


def to_onnx(model: Any, *, confidence: float | None = None, per_class: bool = True) -> "ModelProto":
    """An ONNX model that predicts as `model` does.

    Parameters
    ----------
    model : fitted estimator
    confidence : float, optional
        Adds the output "interval", as from `predict_interval`, or "set", as from `predict_set`, at this confidence.
    per_class : bool, default=True
        As in `predict_set`.

    Returns
    -------
    onnx.ModelProto
        Its input "X" is (rows, columns) float64, where a category is its level's index in the metadata "columns". The
        outputs are "prediction", or "label" and "probabilities". Several targets add a last axis.
    """
    models, onnx = models_of(model, confidence is not None), Builder()
    schema, rules = models[0].schema, [rule_of(each.predictor, confidence, per_class) for each in models]
    X = _read(onnx, schema, "X")
    is_refused = onnx.Greater(onnx.ReduceSum(onnx.cast(onnx.IsInf(X), np.int64), [1]), 0)
    answers = [
        onnx.Where(is_refused, np.nan, _answers(onnx, each.ensemble, rule, X))
        for each, rule in zip(models, rules, strict=True)
    ]
    if (classes := models[0].classes) is None:
        outputs = _value_outputs(onnx, answers, confidence is not None)
    else:
        outputs = _class_outputs(onnx, answers[0], classes, rules[0], is_refused)
    inputs = [onnx.describe("X", np.float64, ["rows", len(schema.columns)], _INPUT)]
    graph: ModelProto = onnx.finish(inputs, outputs, producer_name="smoothforest", producer_version=__version__)
    metadata = _metadata(models) | ({} if confidence is None else {"confidence": float(confidence)})
    for key, value in metadata.items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    return graph


def _answers(onnx: Builder, ensemble: Ensemble, rule: IntervalRule | SetRule | None, X: Value) -> Value:
    """For each row its probabilities, or its prediction and then any interval's ends."""

    def block_answers(block: Value) -> Value:
        answers = apply_link(ensemble.link, onnx, scores_of(onnx, ensemble, block), ensemble.trees.n_outputs)
        if isinstance(rule, IntervalRule):
            return onnx.Concat(answers, interval_ends(onnx, rule, block, answers), axis=1)
        return answers

    most_rows = max(_LEAST_BLOCK_ROWS, min(_MOST_BLOCK_ROWS, _BLOCK_CELLS // cells_per_row(ensemble)))
    return _in_blocks(onnx, block_answers, X, ensemble.trees.n_columns, most_rows)


def _value_outputs(onnx: Builder, of_targets: list[Value], with_intervals: bool) -> list[Any]:
    """Several targets lie along a last axis."""
    answers, last_axis = of_targets[0], []
    if len(of_targets) > 1:
        answers, last_axis = onnx.Concat(*(onnx.Unsqueeze(each, [2]) for each in of_targets), axis=2), [len(of_targets)]
    outputs = [onnx.describe(onnx.Gather(answers, 0, axis=1, name="prediction"), np.float64, ["rows", *last_axis])]
    if with_intervals:
        ends = onnx.Slice(answers, [1], [3], [1], name="interval")
        outputs.append(onnx.describe(ends, np.float64, ["rows", 2, *last_axis]))
    return outputs


def _class_outputs(
    onnx: Builder, answers: Value, classes: np.ndarray, rule: IntervalRule | SetRule | None, is_refused: Value
) -> list[Any]:
    labels = np.array(classes.tolist(), object if isinstance(classes[0], str) else None)
    probabilities = onnx.Slice(answers, [-len(classes)], [len(classes) + 1], [1], name="probabilities")
    likeliest = onnx.ArgMax(probabilities, axis=1, keepdims=0)
    outputs = [
        onnx.describe(onnx.Gather(labels, likeliest, name="label"), labels.dtype, ["rows"]),
        onnx.describe(probabilities, np.float64, ["rows", len(classes)]),
    ]
    if isinstance(rule, SetRule):
        members = onnx.And(set_members(onnx, rule, probabilities, likeliest), onnx.Not(is_refused), name="set")
        outputs.append(onnx.describe(members, np.bool_, ["rows", len(classes)]))
    return outputs


def _metadata(models: list[Model]) -> dict[str, Any]:
    model = models[0]
    names = model.schema.names or map(str, range(len(model.schema.columns)))
    columns = [
        {"name": name, "kind": column.kind} | ({"levels": column.levels} if column.levels else {})
        for name, column in zip(names, model.schema.columns, strict=True)
    ]
    if len(models) > 1:
        return {"columns": columns, "targets": [each.target for each in models]}
    return {"columns": columns} | ({} if model.classes is None else {"classes": model.classes.tolist()})


def _read(onnx: Builder, schema: Schema, X: Value) -> Value:
    """With blanks for identifiers, and for whatever is no level's index."""
    if schema.is_numeric.all():
        return X
    n_levels = np.array([len(column.levels) for column in schema.columns], np.float64)
    is_level = onnx.And(onnx.Equal(X, onnx.Abs(onnx.Floor(X))), onnx.Less(X, n_levels))
    return onnx.Where(onnx.Or(is_level, schema.is_numeric), X, np.nan)


def _in_blocks(onnx: Builder, of_block: Callable[[Value], Value], X: Value, n_columns: int, most_rows: int) -> Value:
    """Apply `of_block` to equal blocks of rows in turn, so that memory does not grow with rows times nodes."""

    def divide_up(count: Value, size: Any) -> Value:
        return onnx.Max(onnx.Div(onnx.Sub(onnx.Add(count, size), [1]), size), [1])

    n_rows = onnx.Shape(X, end=1)
    n_blocks = divide_up(n_rows, [most_rows])
    block = divide_up(n_rows, n_blocks)
    padded = onnx.Pad(X, onnx.Concat([0, 0], onnx.Sub(onnx.Mul(n_blocks, block), n_rows), [0], axis=0))
    results = onnx.each(of_block, onnx.Reshape(padded, onnx.Concat(n_blocks, block, [n_columns], axis=0)))
    return onnx.Slice(onnx.Flatten(results, axis=2), [0], n_rows)
