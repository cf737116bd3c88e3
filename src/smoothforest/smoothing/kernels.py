"""The kernels' distribution functions on lanes.

Both are built from polynomials, which vectorise where `erf` and `atan` do not. They are within 3e-9 of the true values.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from smoothforest.compiled import unrolled
from smoothforest.lanes import fill, magnitude, smaller, where

KERNELS = ("gaussian", "hypsec")

# Past this many bandwidths a tail is below 1e-9, and counts as zero.
_GAUSSIAN_REACH, _HYPSEC_REACH = 6.0, 20.5


def _polynomial(function: Callable[[float], float], end: float, degree: int, power: int = 1) -> tuple[float, ...]:
    """Coefficients, highest first, of the p whose p(x)**power is closest to the function on [0, end] and exact at 0."""
    x = end * np.sin(np.linspace(0.01, np.pi / 2, 100)) ** 2
    root, at_zero = np.array([function(point) for point in x]) ** (1 / power), function(0) ** (1 / power)
    weight = root ** (power - 1) + 1e-6
    powers = np.arange(degree, 0, -1)
    fitted = np.linalg.lstsq((x[:, None] / end) ** powers * weight[:, None], (root - at_zero) * weight)[0]
    return (*(fitted / end**powers).tolist(), at_zero)


_GAUSSIAN_TAIL = _polynomial(lambda x: math.erfc(x / math.sqrt(2)) / 2, _GAUSSIAN_REACH, 9, power=16)
_GAUSSIAN_FALL = tuple((-16 * np.polyder(_GAUSSIAN_TAIL)).tolist())
_DECAY = _polynomial(lambda x: math.exp(-x), _HYPSEC_REACH, 5, power=32)
_ARCTAN = _polynomial(lambda square: 2 / math.pi * (math.atan(square**0.5) / square**0.5 if square else 1), 1, 9)


@unrolled
def _horner(coefficients: tuple[float, ...], x: Any) -> Any:
    value = fill(x, coefficients[0])
    for index in range(1, len(coefficients)):
        value = value * x + coefficients[index]
    return value


@unrolled
def distribution(z: Any, is_gaussian: bool, with_density: bool) -> tuple[Any, Any]:
    """The cumulative probability at `z` and, if wanted, the density. Both are 0 at NaN."""
    reach = _GAUSSIAN_REACH if is_gaussian else _HYPSEC_REACH
    is_near, x = magnitude(z) <= reach, smaller(magnitude(z), reach)
    density = fill(z, 0)
    if is_gaussian:
        root = where(is_near, _horner(_GAUSSIAN_TAIL, x), 0)
        second = root * root
        fourth = second * second
        eighth = fourth * fourth
        tail = eighth * eighth
        if with_density:
            density = _horner(_GAUSSIAN_FALL, x) * (root * second) * (fourth * eighth)
    else:
        decay = where(is_near, _horner(_DECAY, x), 0)
        for _ in range(5):
            decay = decay * decay
        tail = decay * _horner(_ARCTAN, decay * decay)
        if with_density:
            density = decay * (2 / math.pi) / (1 + decay * decay)
    return where(z > 0, 1 - tail, tail), density
