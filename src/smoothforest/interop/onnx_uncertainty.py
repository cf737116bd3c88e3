"""Intervals and sets as ONNX operators."""

import numpy as np

from smoothforest.interop.exported import IntervalRule, SetRule
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_bumps import novelty_squared
from smoothforest.interop.onnx_links import apply_bend, straighten
from smoothforest.interop.onnx_scores import scores_of


def interval_ends(onnx: Builder, rule: IntervalRule, X: Value, predictions: Value) -> Value:
    """(rows, 2), for (rows, 1) predictions."""
    intervals, unit, (rate, most, always) = rule.intervals, rule.unit, map(float, rule.intervals.widening)
    usual = onnx.Div(scores_of(onnx, intervals.scale, onnx.Concat(X, predictions, axis=1)), unit)
    squares = onnx.Add(onnx.Mul(usual, usual), (always / unit) ** 2)
    if intervals.support is not None and rate:
        novelty = onnx.Sqrt(novelty_squared(onnx, intervals.support, X))
        added = onnx.Mul(onnx.Tanh(onnx.Mul(novelty, rate / most)), most / unit)
        squares = onnx.Add(squares, onnx.Mul(added, added))
    moves = onnx.Mul(onnx.Sqrt(squares), rule.reaches * unit)
    ends = apply_bend(intervals.bend, onnx, onnx.Add(straighten(intervals.bend, onnx, predictions), moves))
    ends = onnx.Clip(ends, *map(float, intervals.bounds))
    low, high = (onnx.Slice(ends, [side], [side + 1], [1]) for side in (0, 1))
    return onnx.Concat(onnx.Min(low, predictions), onnx.Max(high, predictions), axis=1)


def set_members(onnx: Builder, rule: SetRule, probabilities: Value, likeliest: Value) -> Value:
    """(rows, classes) booleans."""
    count = len(rule.thresholds)
    is_likely = onnx.LessOrEqual(onnx.cast(onnx.Sub(1.0, probabilities), np.float32), rule.thresholds)
    is_in = onnx.Or(is_likely, onnx.Equal(onnx.Unsqueeze(likeliest, [1]), np.arange(count)))
    if rule.ranks is None:
        return is_in
    ranks = rule.ranks.astype(np.float32)
    lowest = onnx.ReduceMin(onnx.Where(is_in, ranks, np.float32(count)), [1])
    highest = onnx.ReduceMax(onnx.Where(is_in, ranks, np.float32(0)), [1])
    return onnx.And(onnx.LessOrEqual(lowest, ranks), onnx.LessOrEqual(ranks, highest))
