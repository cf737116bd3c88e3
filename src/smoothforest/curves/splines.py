"""A smooth curve per numeric column: the coordinate that trees split on, and an additive term beside them.

Between knots a curve is the cubic with the given values and slopes. Past the last knot, at a distance d, it levels off:

    value + slope * d / sqrt(1 + (d / reach)^2)
"""

import math
from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled

FAR = 1e8  # in units of reach; further is no different


class Curves(NamedTuple):
    knot_starts: np.ndarray  # (columns + 1,) int64. A column has no knots, and passes as it is, or at least two
    knots: np.ndarray
    values: np.ndarray  # (knots, 1 + outputs): the warp, then the additive term
    slopes: np.ndarray  # (knots, 1 + outputs)
    reach: np.ndarray  # (columns,)
    level_effects: np.ndarray  # (levels, outputs): the additive term of a category
    blank_effects: np.ndarray  # (columns, outputs): the additive term of a blank


class Curved(NamedTuple):
    warped: np.ndarray  # (rows, columns)
    additive: np.ndarray  # (rows, outputs)
    slopes: np.ndarray  # (rows, 1 + outputs, columns), if asked for


def apply_curves(curves: Curves, level_starts: np.ndarray, X: np.ndarray, with_slopes: bool = False) -> Curved:
    channels = curves.values.shape[1]
    out = Curved(X.copy(), np.zeros((len(X), channels - 1)), np.zeros((len(X) * with_slopes, channels, X.shape[1])))
    _apply(curves, level_starts, out)
    return out


@compiled
def _apply(curves: Curves, level_starts: np.ndarray, out: Curved) -> None:
    knot_starts, knots, values, slopes, reach, level_effects, blank_effects = curves
    n_rows, n_columns = out.warped.shape
    for row in range(n_rows):
        additive = out.additive[row]
        for column in range(n_columns):
            x, first, last = out.warped[row, column], knot_starts[column], knot_starts[column + 1] - 1
            if x != x or level_starts[column] < level_starts[column + 1]:
                effects = blank_effects[column] if x != x else level_effects[level_starts[column] + int(x)]
                for output in range(len(additive)):
                    additive[output] += effects[output]
                continue
            if last < first:
                continue
            knot = first
            for inner in range(first + 1, last):
                knot += knots[inner] <= x
            inside = min(max(x, knots[first]), knots[last])
            width = knots[knot + 1] - knots[knot]
            t = (inside - knots[knot]) / width
            beyond = min(max((x - inside) / reach[column], -FAR), FAR)
            damping = 1 / math.sqrt(1 + beyond * beyond)
            for channel in range(values.shape[1]):
                rise = values[knot + 1, channel] - values[knot, channel]
                start, end = slopes[knot, channel] * width, slopes[knot + 1, channel] * width
                square, cube = 3 * rise - 2 * start - end, start + end - 2 * rise
                slope = (start + t * (2 * square + 3 * t * cube)) / width
                value = values[knot, channel] + t * (start + t * (square + t * cube))
                value += slope * reach[column] * beyond * damping
                if channel:
                    additive[channel - 1] += value
                else:
                    out.warped[row, column] = value
                if len(out.slopes):
                    out.slopes[row, channel, column] = slope * damping * damping * damping
