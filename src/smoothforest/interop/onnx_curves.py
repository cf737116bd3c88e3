"""The curves of numeric columns as ONNX operators.

Tensors are ([channels,] columns, rows), since runtimes are slow to broadcast along a short last axis.
"""

import numpy as np

from smoothforest.curves.splines import FAR, Curves
from smoothforest.interop.onnx_builder import Builder, Value


def apply_curves(onnx: Builder, curves: Curves, columns: np.ndarray, X: Value) -> tuple[Value, Value]:
    """For X, which holds `columns`, those with knots: the warped values, and the sum of the additive terms."""
    first, last = curves.knot_starts[columns], curves.knot_starts[columns + 1] - 1
    given = onnx.Transpose(X)
    is_blank = onnx.IsNaN(given)
    x = onnx.Where(is_blank, 0.0, given)
    inside = onnx.Min(onnx.Max(x, curves.knots[first, None]), curves.knots[last, None])

    reach = curves.reach[columns, None]
    beyond = onnx.Clip(onnx.Div(onnx.Sub(x, inside), reach), -FAR, FAR)
    levelled = onnx.Div(beyond, onnx.Sqrt(onnx.Add(onnx.Mul(beyond, beyond), 1.0)))
    before = onnx.Mul(onnx.Min(levelled, 0.0), curves.slopes[first].T[:, :, None] * reach)
    after = onnx.Mul(onnx.Max(levelled, 0.0), curves.slopes[last].T[:, :, None] * reach)
    curved = onnx.Sum(_cubics(onnx, curves, first, last, inside), before, after)

    warped = onnx.Where(is_blank, given, onnx.Gather(curved, 0))
    additive = onnx.Mul(onnx.Slice(curved, [1], [curves.values.shape[1]]), onnx.cast(onnx.Not(is_blank), np.float64))
    return onnx.Transpose(warped), onnx.Transpose(onnx.ReduceSum(additive, [1], keepdims=0))


def _cubics(onnx: Builder, curves: Curves, first: np.ndarray, last: np.ndarray, x: Value) -> Value:
    """Every channel's value at an `x` that lies between its column's first and last knots."""
    knots, widths = curves.knots, np.diff(curves.knots)
    counted = first[:, None] + np.arange((last - first).max())
    pieces = np.minimum(counted, last[:, None] - 1)  # (columns, the most pieces), where a column repeats its last
    is_inner = (first[:, None] < counted) & (counted < last[:, None])
    passed = onnx.LessOrEqual(np.where(is_inner, knots[pieces], np.nan).T[:, :, None], x)
    piece = onnx.cast(onnx.ReduceSum(onnx.cast(passed, np.float32), [0], keepdims=0), np.int32)
    origin, width = (onnx.GatherElements(table[pieces], piece, axis=1) for table in (knots, widths))
    t = onnx.Div(onnx.Sub(x, origin), width)

    rises, starts, ends = np.diff(curves.values.T), curves.slopes[:-1].T * widths, curves.slopes[1:].T * widths
    piece = onnx.Expand(piece, [len(rises), 1, 1])
    highest_first = starts + ends - 2 * rises, 3 * rises - 2 * starts - ends, starts, curves.values.T
    value, *lower = (onnx.GatherElements(table[:, pieces], piece, axis=2) for table in highest_first)
    for coefficient in lower:
        value = onnx.Add(onnx.Mul(value, t), coefficient)
    return value
