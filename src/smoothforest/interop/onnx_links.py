"""The links as ONNX operators."""

from functools import singledispatch

import numpy as np

from smoothforest.interop.exported import LARGEST_EXPONENT
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.tasks.links import LEAST_SHARE, Bounded, Identity, Link, Shares, Softmax
from smoothforest.tasks.ranges import Bend


@singledispatch
def apply_link(link: Link, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    """(rows, 1) values, or (rows, classes) probabilities."""
    raise NotImplementedError(f"The link {link.name!r} has no ONNX form.")


@apply_link.register
def _identity(link: Identity, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    return scores


@apply_link.register
def _bounded(link: Bounded, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    low, high = map(float, link.bounds)
    values = apply_bend(link.bend, onnx, scores)
    inside = onnx.Clip(values, low, high)
    for bound, inwards in (low, 1.0), (high, -1.0):
        if link.softness and np.isfinite(bound):
            nearness = onnx.Exp(onnx.Div(onnx.Abs(onnx.Sub(values, bound)), -float(link.softness)))
            inside = onnx.Add(inside, onnx.Mul(onnx.Log(onnx.Add(nearness, 1.0)), inwards * link.softness))
    return onnx.Clip(inside, low, high)


@apply_link.register
def _softmax(link: Softmax, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    return onnx.Softmax(onnx.Pad(scores, [0, 1, 0, 0]) if n_outputs == 1 else scores, axis=1)


@apply_link.register
def _shares(link: Shares, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    if n_outputs == 1:
        second = onnx.Clip(scores, 0.0, 1.0)
        return onnx.Concat(onnx.Sub(1.0, second), second, axis=1)
    shares = onnx.Max(scores, LEAST_SHARE)
    return onnx.Div(shares, onnx.ReduceSum(shares, [1]))


def apply_bend(bend: Bend, onnx: Builder, scores: Value) -> Value:
    if bend.is_straight:
        return scores
    floor, ceiling = float(bend.floor), float(bend.ceiling)
    scores = onnx.Clip(scores, -LARGEST_EXPONENT, LARGEST_EXPONENT)
    if not bend.has_ceiling:
        return onnx.Add(floor, onnx.Exp(scores))
    falling = onnx.Exp(onnx.Neg(scores))
    if not bend.has_floor:
        return onnx.Sub(ceiling, falling)
    return onnx.Add(floor, onnx.Div(ceiling - floor, onnx.Add(falling, 1.0)))


def straighten(bend: Bend, onnx: Builder, values: Value) -> Value:
    tiny, terms = np.finfo(np.float64).tiny, []
    if bend.has_floor:
        terms.append(onnx.Log(onnx.Max(onnx.Sub(values, float(bend.floor)), tiny)))
    if bend.has_ceiling:
        terms.append(onnx.Neg(onnx.Log(onnx.Max(onnx.Sub(float(bend.ceiling), values), tiny))))
    return onnx.Sum(*terms) if terms else values
