"""The kernels' distribution functions on lanes.

Both are built from polynomials, which vectorise where `erf` and `atan` do not. They are within 3e-9 of the true values.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from smoothforest.compiled import inline, unrolled
from smoothforest.lanes import fill, magnitude, smaller, times_sign_of, where

KERNELS = ("gaussian", "hypsec")

# Past this many bandwidths a tail is below 1e-9, and may count as zero.
_GAUSSIAN_REACH, _HYPSEC_REACH = 6.0, 20.5
_GAUSSIAN_END = 9.0  # where its polynomial has come down to zero


def _polynomial(
    function: Callable[[float], float], reach: float, degree: int, power: int = 1, zero_at: float | None = None
) -> tuple[float, ...]:
    """Coefficients, highest first, of the p whose p(x)**power is closest to the function on [0, reach], exact at 0."""
    x = reach * np.sin(np.linspace(0.01, np.pi / 2, 100)) ** 2
    root, at_zero = np.array([function(point) for point in x]) ** (1 / power), function(0) ** (1 / power)
    weight = root ** (power - 1) + (1e-6 if zero_at is None else 0)
    if zero_at is not None:
        x, root, weight = np.append(x, zero_at), np.append(root, 0), np.append(weight, 0.01)
    powers = np.arange(degree, 0, -1)
    fitted = np.linalg.lstsq((x[:, None] / reach) ** powers * weight[:, None], (root - at_zero) * weight)[0]
    return (*(fitted / reach**powers).tolist(), at_zero)


_GAUSSIAN_TAIL = _polynomial(lambda x: math.erfc(x / math.sqrt(2)) / 2, _GAUSSIAN_REACH, 8, 8, _GAUSSIAN_END)
_GAUSSIAN_FALL = tuple((-8 * np.polyder(_GAUSSIAN_TAIL)).tolist())
_DECAY = _polynomial(lambda x: math.exp(-x), _HYPSEC_REACH, 5, power=32)
_ARCTAN = _polynomial(lambda square: 2 / math.pi * (math.atan(square**0.5) / square**0.5 if square else 1), 1, 9)


@unrolled
def _horner(coefficients: tuple[float, ...], x: Any) -> Any:
    value = fill(x, coefficients[0])
    for index in range(1, len(coefficients)):
        value = value * x + coefficients[index]
    return value


@inline
def _hypsec_decay(x: Any) -> Any:
    """exp(-x)."""
    decay = where(x <= _HYPSEC_REACH, _horner(_DECAY, smaller(x, _HYPSEC_REACH)), 0)
    second = decay * decay
    fourth = second * second
    eighth = fourth * fourth
    sixteenth = eighth * eighth
    return sixteenth * sixteenth


@inline
def distribution(z: Any, is_gaussian: bool, with_density: bool) -> tuple[Any, Any]:
    """The cumulative probability at `z` and, if wanted, the density. Both are 0 at NaN."""
    density = fill(z, 0)
    if is_gaussian:
        x = smaller(magnitude(z), _GAUSSIAN_REACH)
        root = where(magnitude(z) <= _GAUSSIAN_REACH, _horner(_GAUSSIAN_TAIL, x), 0)  # no denormal float32 further out
        second = root * root
        fourth = second * second
        tail = fourth * fourth
        if with_density:
            density = _horner(_GAUSSIAN_FALL, x) * (root * second) * fourth
    else:
        decay = _hypsec_decay(magnitude(z))
        tail = decay * _horner(_ARCTAN, decay * decay)
        if with_density:
            density = decay * (2 / math.pi) / (1 + decay * decay)
    return where(z > 0, 1 - tail, tail), density


@inline
def centred_distribution(distance: Any, sharpness: float, is_gaussian: bool) -> Any:
    """The cumulative probability at `distance * sharpness`, less 1/2. An infinite sharpness gives 1/2 at 0."""
    x = magnitude(distance) * sharpness
    if is_gaussian:
        root = _horner(_GAUSSIAN_TAIL, smaller(x, _GAUSSIAN_END))
        second = root * root
        fourth = second * second
        inner = 0.5 - fourth * fourth
    else:
        decay = _hypsec_decay(x)
        inner = 0.5 - decay * _horner(_ARCTAN, decay * decay)
    return times_sign_of(inner, distance)
