"""Trees that only rise, or only fall, with some columns.

Every node has bounds, to which its value is clipped. A split on a constrained column is allowed only if its children's
means lie within the bounds and in the right order. The point midway between them then bounds both subtrees:

    low ------- left mean ------- middle ------- right mean ------- high         (for a rising column)
    |------ the left subtree -------|------ the right subtree -------|

Two rows that differ only in that column part at such a split or not at all, so their leaves are in order whatever the
other columns hold. Blanks have no order, so a split that only parts them from the numbers is free.

When nothing is constrained, the loops get None for their `Monotone`, and Numba compiles them without any of this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, highest, larger, load, smaller, store, where
from smoothforest.trees.cuts import FORBIDDEN, TARGET, WEIGHT, WIDTH, Cuts, Node, blocks_of
from smoothforest.trees.sample import Sample

_LOW, _HIGH = 0, 1
_SLACK = 1e-10  # of the spread of the node's targets, so that rounding does not decide where means are equal


class Monotone(NamedTuple):
    directions: np.ndarray  # by column: -1.0, 0.0 or 1.0
    bounds: np.ndarray  # (places, 2): of each node on the stack
    centred: np.ndarray  # (2,): the bounds of the node being split, centred and scaled as its terms are
    by_lane: np.ndarray  # (WIDTH,): the directions of the columns being scored


def checked_directions(monotonic: Sequence[int] | None, sample: Sample) -> np.ndarray | None:
    """None where nothing is constrained."""
    if monotonic is None:
        return None
    directions = np.array(monotonic, np.float64)
    if directions.shape != (sample.n_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"Monotone constraints must be -1, 0 or 1 for each of the {sample.n_columns} columns.")
    if not directions.any():
        return None
    if sample.targets.shape[1] > 1:
        raise ValueError("Monotone constraints need a numeric target or two classes.")
    if directions[~sample.is_numeric].any():
        raise ValueError("A monotone constraint needs a numeric column: categories have no order.")
    return directions


def new_monotone(directions: np.ndarray, n_rows: int) -> Monotone:
    return Monotone(directions, np.empty((n_rows + 1, 2)), np.empty(2), np.zeros(WIDTH))


@inline
def free_root(monotone: Monotone) -> None:
    monotone.bounds[0, _LOW], monotone.bounds[0, _HIGH] = -np.inf, np.inf


@inline
def enter_node(monotone: Monotone, place: int, mean: float, scale: float) -> float:
    """Take up the node at this place on the stack, and return its value."""
    low, high = monotone.bounds[place, _LOW], monotone.bounds[place, _HIGH]
    monotone.centred[_LOW], monotone.centred[_HIGH] = (low - mean) * scale - _SLACK, (high - mean) * scale + _SLACK
    return min(max(mean, low), high)


@inline
def forbid_disorder(monotone: Monotone, chosen: np.ndarray, cuts: Cuts, n_cuts: int, sides: int, node: Node) -> float:
    """Strike out the scored cuts that break a constraint, and return the highest gain that is left."""
    for lane in range(WIDTH):  # one column fills every lane
        monotone.by_lane[lane] = monotone.directions[chosen[min(lane, len(chosen) - 1)]]
    direction, room = load(monotone.by_lane, 0, WIDTH), cuts.left.shape[1]
    low, high, top = monotone.centred[_LOW], monotone.centred[_HIGH], fill(direction, FORBIDDEN)
    for blank_left in range(sides):
        for block in range(blocks_of(n_cuts)):
            at = block * WIDTH
            weight, target = load(cuts.left, WEIGHT * room + at, WIDTH), load(cuts.left, TARGET * room + at, WIDTH)
            if blank_left:
                weight = weight + (node.weight - load(cuts.known, WEIGHT * WIDTH, WIDTH))
                target = target - load(cuts.known, TARGET * WIDTH, WIDTH)
            left, right = target / weight, target / (weight - node.weight)  # the terms sum to zero
            is_in_order = (right - left) * direction >= -_SLACK
            is_in_bounds = (smaller(left, right) >= low) & (larger(left, right) <= high)
            is_free = direction * direction <= 0
            if sides > 1 and not blank_left:
                is_free = is_free | (load(cuts.left, at, WIDTH) >= load(cuts.known, 0, WIDTH))
            gain = load(cuts.gains, blank_left * room + at, WIDTH)
            gain = where(is_free | (is_in_order & is_in_bounds), gain, FORBIDDEN)
            store(cuts.gains, blank_left * room + at, gain)
            top = larger(gain, top)
    return float(highest(top))


@inline
def bound_children(
    monotone: Monotone, place: int, direction: float, rows: np.ndarray, n_left: int, weight: np.ndarray, y: np.ndarray
) -> None:
    """The right child takes its parent's place on the stack, and the left child the next."""
    bounds, right, left = monotone.bounds, place, place + 1
    low, high = bounds[place, _LOW], bounds[place, _HIGH]
    bounds[left, _LOW], bounds[left, _HIGH] = low, high
    if direction:
        middle = _mean_of(rows[:n_left], weight, y) / 2 + _mean_of(rows[n_left:], weight, y) / 2
        lower, upper = (left, right) if direction > 0 else (right, left)
        bounds[lower, _HIGH] = bounds[upper, _LOW] = min(max(middle, low), high)


@inline
def _mean_of(rows: np.ndarray, weight: np.ndarray, y: np.ndarray) -> float:
    origin, total, shift = y[rows[0], 0], 0.0, 0.0
    for row in rows:
        total += weight[row]
        shift += (y[row, 0] - origin) * weight[row]
    return float(origin + shift / total)
