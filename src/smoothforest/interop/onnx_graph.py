"""A model as an ONNX graph: its input, outputs and metadata, and the loop over blocks of rows."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest import __version__
from smoothforest.columns.schema import Schema
from smoothforest.interop.exported import model_of
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_links import apply_link
from smoothforest.interop.onnx_scores import cells_per_row, scores_of
from smoothforest.model.model import Model

if TYPE_CHECKING:
    from onnx import ModelProto

_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 2**18, 16
_INPUT = (
    "The columns in the order of the metadata 'columns'. A blank is NaN, a date is seconds since 1970 in UTC, and a "
    "category is the index of its level there."
)


def to_onnx(model: Any) -> "ModelProto":
    """An ONNX model that predicts as the fitted estimator `model` does.

    Its input "X" is (rows, columns) float64, where a category is its level's index in the metadata "columns". The
    outputs are "prediction", or "label" and "probabilities".
    """
    model, onnx = model_of(model), Builder()
    schema, ensemble, classes = model.schema, model.ensemble, model.classes
    X = _read(onnx, schema, "X")

    def block_scores(block: Value) -> Value:
        return scores_of(onnx, ensemble, block)

    most_rows = max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // cells_per_row(ensemble))
    scores = _in_blocks(onnx, block_scores, X, len(schema.columns), most_rows)
    answers = apply_link(ensemble.link, onnx, scores, ensemble.trees.n_outputs)
    n_infinite = onnx.ReduceSum(onnx.cast(onnx.IsInf(X), np.int64), [1])
    answers = onnx.Where(onnx.Greater(n_infinite, 0), np.nan, answers)
    if classes is None:
        outputs = [onnx.describe(onnx.Squeeze(answers, [1], name="prediction"), np.float64, ["rows"])]
    else:
        labels = np.array(classes.tolist(), object if isinstance(classes[0], str) else None)
        probabilities = onnx.Slice(answers, [-len(classes)], [len(classes) + 1], [1], name="probabilities")
        label = onnx.Gather(labels, onnx.ArgMax(probabilities, axis=1, keepdims=0), name="label")
        outputs = [
            onnx.describe(label, labels.dtype, ["rows"]),
            onnx.describe(probabilities, np.float64, ["rows", len(classes)]),
        ]
    inputs = [onnx.describe("X", np.float64, ["rows", len(schema.columns)], _INPUT)]
    graph: ModelProto = onnx.finish(inputs, outputs, producer_name="smoothforest", producer_version=__version__)
    for key, value in _metadata(model).items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    return graph


def _metadata(model: Model) -> dict[str, Any]:
    names = model.schema.names or map(str, range(len(model.schema.columns)))
    columns = [
        {"name": name, "kind": column.kind} | ({"levels": column.levels} if column.levels else {})
        for name, column in zip(names, model.schema.columns, strict=True)
    ]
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
