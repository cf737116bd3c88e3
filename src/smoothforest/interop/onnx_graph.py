"""A model as an ONNX graph: reading the columns, the curves, the link, and the loop over blocks of rows."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest import __version__
from smoothforest.curves.splines import FAR, Curves
from smoothforest.interop.exported import Outline, model_of, outline_of
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_links import apply_link
from smoothforest.interop.onnx_trees import CHUNK, plain_sum, smoothed_sum
from smoothforest.model.ensemble import Ensemble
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
    outline, only_numbers = outline_of(ensemble.trees), np.where(schema.is_numeric, 1, np.nan)

    def block_scores(X: Value) -> Value:
        return _scores(onnx, ensemble, outline, X, onnx.Mul(X, only_numbers))

    block = max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // _cells_per_row(ensemble, outline))
    scores = _in_blocks(onnx, block_scores, "X", len(schema.columns), block)
    answers = apply_link(ensemble.link, onnx, scores, ensemble.trees.n_outputs)
    n_infinite = onnx.ReduceSum(onnx.cast(onnx.IsInf(onnx.Mul("X", only_numbers)), np.int64), [1])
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


def _cells_per_row(ensemble: Ensemble, outline: Outline) -> int:
    """About the size of the largest tensor."""
    trees = ensemble.trees
    n_inputs = trees.n_columns + trees.n_trees * int(np.count_nonzero(~trees.is_numeric))
    if ensemble.bandwidths is None:
        return max(n_inputs, trees.n_trees * trees.n_outputs)
    return max(n_inputs, CHUNK, int(np.diff(outline.split_starts).max()))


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


def _scores(onnx: Builder, ensemble: Ensemble, outline: Outline, X: Value, numbers: Value) -> Value:
    """`numbers` is X with blanks for its categories and identifiers."""
    trees, curves, terms = ensemble.trees, ensemble.curves, []
    n_levels, feature = np.diff(trees.level_starts), trees.feature[outline.splits].astype(np.int64)
    # What the trees compare: the numbers, then the warped numbers, then the levels' positions in each tree.
    inputs, n_inputs, source = [numbers], trees.n_columns, feature.copy()
    if curves is not None:
        blanks = onnx.cast(onnx.IsNaN(numbers), np.float64)
        terms.append(onnx.MatMul(blanks, curves.blank_effects * (n_levels == 0)[:, None]))
    if curves is not None and len(curves.knots):
        curved = np.flatnonzero(np.diff(curves.knot_starts))
        warped, additive = _curves(onnx, curves, curved, onnx.Gather(numbers, curved, axis=1))
        is_warped = np.isin(feature, curved)
        source[is_warped] = n_inputs + np.searchsorted(curved, feature[is_warped])
        inputs.append(warped)
        terms.append(additive)
        n_inputs += len(curved)
    if len(categories := np.flatnonzero(n_levels)):
        # Each column's levels are followed by one more, for blanks.
        ends = trees.level_starts[categories + 1]
        firsts = trees.level_starts[categories] + np.arange(len(categories))
        levels = onnx.Add(_level_or_last(onnx, onnx.Gather(X, categories, axis=1), n_levels[categories]), firsts)
        if curves is not None:
            effects = np.insert(curves.level_effects, ends, curves.blank_effects[categories], axis=0)
            terms.append(onnx.ReduceSum(onnx.Gather(effects, levels), [1], keepdims=0))
        if (on_level := n_levels[feature] > 0).any():
            pairs = np.stack([trees.owner[outline.splits], np.searchsorted(categories, feature)])[:, on_level]
            (tree, category), pair = np.unique(pairs, axis=1, return_inverse=True)
            positions = np.insert(trees.positions, ends, np.nan, axis=1)
            places = onnx.Add(onnx.Gather(levels, category, axis=1), tree * positions.shape[1])
            inputs.append(onnx.cast(onnx.Gather(positions.ravel(), places), np.float64))
            source[on_level] = n_inputs + pair
    tree_sum = plain_sum if ensemble.bandwidths is None else smoothed_sum
    total = tree_sum(onnx, ensemble, outline, onnx.Concat(*inputs, axis=1), source)
    return onnx.Sum(total, *terms, ensemble.intercept)


def _level_or_last(onnx: Builder, codes: Value, n_levels: np.ndarray) -> Value:
    """Whatever is no level's index becomes `n_levels`."""
    limit = n_levels.astype(np.float64)
    is_level = onnx.And(onnx.Equal(codes, onnx.Abs(onnx.Floor(codes))), onnx.Less(codes, limit))
    return onnx.cast(onnx.Where(is_level, codes, limit), np.int64)


def _curves(onnx: Builder, curves: Curves, columns: np.ndarray, x: Value) -> tuple[Value, Value]:
    """For the columns that have knots: their warped values, and the sum of their additive terms."""
    first, last, knots = curves.knot_starts[columns], curves.knot_starts[columns + 1] - 1, curves.knots
    inner = first[:, None] + np.arange(1, (last - first).max() + 1)
    inner_knots = np.where(inner < last[:, None], knots.take(inner, mode="clip"), np.nan)
    x = onnx.Unsqueeze(x, [2])  # (rows, columns, channels) from here on
    passed = onnx.cast(onnx.LessOrEqual(inner_knots, x), np.int64)
    knot = onnx.Add(onnx.ReduceSum(passed, [2], keepdims=0), first)

    widths, rises = np.diff(knots)[:, None], np.diff(curves.values, axis=0)
    starts, ends = curves.slopes[:-1] * widths, curves.slopes[1:] * widths
    of_knots = knots[:, None], widths, curves.values, starts, 3 * rises - 2 * starts - ends, starts + ends - 2 * rises
    origin, width, value, start, square, cube = (onnx.Gather(table, knot) for table in of_knots)

    inside, reach = onnx.Min(onnx.Max(x, knots[first, None]), knots[last, None]), curves.reach[columns, None]
    t = onnx.Div(onnx.Sub(inside, origin), width)

    def polynomial(*coefficients: Value) -> Value:
        return (
            onnx.Add(coefficients[0], onnx.Mul(t, polynomial(*coefficients[1:])))
            if coefficients[1:]
            else coefficients[0]
        )

    slope = onnx.Div(polynomial(start, onnx.Mul(square, 2.0), onnx.Mul(cube, 3.0)), width)
    beyond = onnx.Clip(onnx.Div(onnx.Sub(x, inside), reach), -FAR, FAR)
    levelled = onnx.Div(beyond, onnx.Sqrt(onnx.Add(onnx.Mul(beyond, beyond), 1.0)))
    curved = onnx.Add(polynomial(value, start, square, cube), onnx.Mul(onnx.Mul(slope, reach), levelled))
    channels = curves.values.shape[1]
    curved = onnx.Where(onnx.IsNaN(x), np.append(np.nan, np.zeros(channels - 1)), curved)
    additive = onnx.ReduceSum(onnx.Slice(curved, [1], [channels], [2]), [1], keepdims=0)
    return onnx.Gather(curved, 0, axis=2), additive
