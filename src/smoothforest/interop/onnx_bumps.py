"""Bumps and novelty as ONNX operators. All is float64, since the heights of bumps can be large and cancel."""

import numpy as np

from smoothforest.bumps.coordinates import BLANK, FURTHEST, WARPED, Coordinates
from smoothforest.bumps.shape import RATES
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.interop.exported import BUMP_REACH, never_empty
from smoothforest.interop.onnx_builder import Builder, Value


def bump_sum(onnx: Builder, bumps: Bumps, X: Value, warped: Value) -> Value:
    """(rows, outputs)"""
    coordinates, centres = never_empty(bumps.coordinates, bumps.centres)
    exponents = _squared_distances(onnx, _places(onnx, coordinates, X, warped), centres, -RATES[0])
    least = -RATES[0] * BUMP_REACH
    gaussian = onnx.Mul(onnx.Exp(onnx.Max(exponents, least)), onnx.cast(onnx.Greater(exponents, least), np.float64))
    terms, reached = [], RATES[0]
    for rate, share in zip(RATES, bumps.mix, strict=True):
        while reached < rate:
            gaussian, reached = onnx.Mul(gaussian, gaussian), 2 * reached
        terms.append(onnx.MatMul(gaussian, share * bumps.heights))
    return onnx.Sum(*terms)


def novelty_squared(onnx: Builder, support: Support, X: Value) -> Value:
    """(rows, 1)"""
    coordinates, landmarks = never_empty(support.coordinates, support.landmarks)
    places = _places(onnx, coordinates, X, X)
    nearest = onnx.ArgMin(_squared_distances(onnx, places, landmarks), axis=1, keepdims=0)
    away = onnx.Sub(places, onnx.Gather(landmarks.astype(np.float64), nearest))
    distance = onnx.Sqrt(onnx.ReduceSum(onnx.Mul(away, away), [1]))
    beyond = onnx.Max(onnx.Sub(distance, float(support.radius)), 0.0)
    of_blanks = onnx.MatMul(onnx.cast(onnx.IsNaN(X), np.float64), support.blank_distances[:, None] ** 2)
    return onnx.Add(onnx.Mul(beyond, beyond), of_blanks)


def _places(onnx: Builder, coordinates: Coordinates, X: Value, warped: Value) -> Value:
    """(rows, coordinates)"""
    column, reading, origin, scale = coordinates
    read = cells = onnx.columns(X, column)
    if (reading == WARPED).any():
        read = onnx.Where(reading == WARPED, onnx.columns(warped, column), read)
    if (reading == BLANK).any():
        read = onnx.Where(reading == BLANK, onnx.cast(onnx.IsNaN(cells), np.float64), read)
    if (reading >= 0).any():
        read = onnx.Where(reading >= 0, onnx.cast(onnx.Equal(cells, reading.astype(np.float64)), np.float64), read)
    places = onnx.Mul(onnx.Sub(read, origin), scale)
    return onnx.Clip(onnx.Where(onnx.IsNaN(places), 0.0, places), -FURTHEST, FURTHEST)


def _squared_distances(onnx: Builder, places: Value, points: np.ndarray, factor: float = 1.0) -> Value:
    """(rows, points), times a factor, by one product of matrices."""
    points = points.astype(np.float64)
    with_lengths = onnx.Concat(places, onnx.ReduceSum(onnx.Mul(places, places), [1]), axis=1)
    factors = np.vstack([-2 * points.T, np.ones(len(points)), (points**2).sum(axis=1)])
    return onnx.MatMul(onnx.Pad(with_lengths, [0, 0, 0, 1], 1.0), factor * factors)
