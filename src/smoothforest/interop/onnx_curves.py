"""The curves of numeric columns as ONNX operators."""

import numpy as np

from smoothforest.curves.splines import FAR, Curves
from smoothforest.interop.onnx_builder import Builder, Value


def apply_curves(onnx: Builder, curves: Curves, columns: np.ndarray, x: Value) -> tuple[Value, Value]:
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
