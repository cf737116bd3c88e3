"""The weighted sum of smoothed trees as ONNX operators.

Every box meets every row, so whatever boxes have in common is computed once: F at an end, the mass in an interval, and
the product of their first few intervals. Tensors are (things, rows), so that a Gather copies whole runs.
"""

import math

import numpy as np

from smoothforest.interop.boxes import Boxes, Ends, as_boxes
from smoothforest.interop.exported import Forest, Outline
from smoothforest.interop.onnx_builder import Builder, Value

_ANCHOR_STEP = 8.0  # in units of z


def smoothed_sum(onnx: Builder, forest: Forest, outline: Outline, inputs: Value, source: np.ndarray) -> Value:
    """With the arguments and the result of `plain_sum`."""
    assert forest.bandwidths is not None
    start, groups = as_boxes(forest, outline, source)
    by_input, one_line = onnx.Transpose(inputs), onnx.Concat([1], onnx.Shape(inputs, end=1), axis=0)
    sums = [onnx.Expand(start[:, None], one_line)]
    for boxes in groups:
        at_infinities = onnx.Expand(np.array([[-0.5], [0.5]], np.float32), one_line)
        at_ends = _at_ends(onnx, boxes.ends, by_input, forest.bandwidths.kernel == "gaussian")
        table = onnx.Concat(at_infinities, *at_ends, axis=0)
        low, high = (onnx.Gather(table, ends.astype(np.int32)) for ends in boxes.intervals.T)
        sums.append(_sum_of_products(onnx, boxes, onnx.Sub(high, low)))
    return onnx.Transpose(onnx.Sum(*sums))


def _at_ends(onnx: Builder, ends: Ends, by_input: Value, is_gaussian: bool) -> list[Value]:
    """F - 1/2 in float32, since runtimes lack Erf and Atan in float64: for the soft ends, then for the hard ones."""
    is_hard, source, parts = ends.is_hard, (2 * ends.source + ends.blank_left).astype(np.int32), []
    if not is_hard.all():
        factor = np.maximum(ends.sharpness[~is_hard] / (math.sqrt(2) if is_gaussian else 2), 1e-300)
        z = _scaled_distances(onnx, by_input, source[~is_hard], ends.threshold[~is_hard], factor)
        rising, most = (onnx.Erf(z), 1) if is_gaussian else (onnx.Atan(onnx.Tanh(z)), math.pi / 4)
        parts.append(onnx.Mul(rising, np.float32(0.5 / most)))
    if is_hard.any():
        goes_left = onnx.LessOrEqual(onnx.Gather(by_input, source[is_hard]), ends.threshold[is_hard, None])
        parts.append(onnx.Sub(onnx.cast(goes_left, np.float32), np.float32(0.5)))
    return parts


def _scaled_distances(
    onnx: Builder, by_input: Value, source: np.ndarray, threshold: np.ndarray, factor: np.ndarray
) -> Value:
    """(threshold - input) * factor in float32. Only the way to an anchor, which near ends share, needs float64."""
    with np.errstate(all="ignore"):
        anchor = np.round(threshold * factor / _ANCHOR_STEP) * _ANCHOR_STEP / factor
        anchor = np.where(np.abs(threshold - anchor) * factor <= _ANCHOR_STEP, anchor, threshold)
    _, first, place = np.unique(
        np.column_stack([source, factor, anchor]), axis=0, return_index=True, return_inverse=True
    )
    to_anchors = onnx.Mul(onnx.Sub(anchor[first, None], onnx.Gather(by_input, source[first])), factor[first, None])
    onwards = ((threshold - anchor) * factor).astype(np.float32)
    return onnx.Add(onnx.Gather(onnx.cast(to_anchors, np.float32), place.ravel().astype(np.int32)), onwards[:, None])


def _sum_of_products(onnx: Builder, boxes: Boxes, in_intervals: Value) -> Value:
    """(outputs, rows) float64. Each round multiplies in one more factor, and adds up the boxes that are complete."""
    factors, gaps, unit = boxes.factors, boxes.gaps, np.abs(boxes.gaps).max()
    product_of, products, sums = np.zeros(len(factors), np.int64), None, []
    while len(factors):
        pairs = product_of * len(boxes.intervals) + factors[:, 0]
        distinct, product_of = np.unique(pairs, return_inverse=True)
        earlier, interval = (each.astype(np.int32) for each in np.divmod(distinct, len(boxes.intervals)))
        factor = onnx.Gather(in_intervals, interval)
        products = factor if products is None else onnx.Mul(onnx.Gather(products, earlier), factor)
        goes_on, weights = (factors[:, 1:] >= 0).any(axis=1), np.zeros((len(distinct), gaps.shape[1]))
        np.add.at(weights, product_of[~goes_on], gaps[~goes_on] / unit)
        sums.append(onnx.cast(onnx.MatMul(weights.T.astype(np.float32), products), np.float64))
        factors, gaps, product_of = factors[goes_on, 1:], gaps[goes_on], product_of[goes_on]
    return onnx.Mul(onnx.Sum(*sums), unit)
