"""The flow of a block of rows through one smoothed tree, a row to a lane, and the way back for its derivatives.

Each row's probability mass flows down the tree. With F the kernel's distribution function centred on the row, a split
sends left the share

    (F(threshold) - F(below)) / (F(above) - F(below))          below       threshold           above
                                                                 |--- left ---|------ right ------|

where `below` and `above` are ancestors' thresholds, so each split costs one new F. Splits are visited level by level,
from a queue that holds only those that some lane reaches. Mass at or under `prune` stops where it is, and gets the mean
of the leaves below. That is decided lane by lane, so a row's result does not depend on the rows beside it.

The way down is recorded on a tape. Reading it backwards gives the derivatives in every column at once.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import aligned_arrays, any_lane, fill, larger, load, smaller, store, where
from smoothforest.smoothing.kernels import distribution
from smoothforest.smoothing.layout import FIRST_NODE_END, MINUS_INFINITY, PLUS_INFINITY
from smoothforest.trees.arrays import Trees

WIDTH = 32
_NEVER = 2.0  # more mass than a row has


class Tree(NamedTuple):
    """One tree's part of `Trees` and `Layout`, numbered from its root."""

    jump: np.ndarray
    feature: np.ndarray
    blank_left: np.ndarray
    threshold: np.ndarray
    below: np.ndarray
    above: np.ndarray
    mean: np.ndarray
    sharpness: np.ndarray  # by column


class Flow(NamedTuple):
    is_gaussian: bool
    prune: float
    is_recorded: bool  # whether the tape is to be read afterwards
    by_bandwidth: bool  # derivatives in the log bandwidths rather than in the inputs


class Tape(NamedTuple):
    """Every array but the queue holds `WIDTH` lanes of the working precision for each entry."""

    # By column
    x: np.ndarray
    slope: np.ndarray
    # By output
    output: np.ndarray
    mix: np.ndarray  # of the outputs, whose derivatives are wanted
    # By end of an interval, numbered as in `Layout`
    cdf: np.ndarray  # F there
    adjoint: np.ndarray  # the derivative of the result in that F
    # By node
    subtree: np.ndarray  # its value for a mass of 1
    # By place in the queue
    mass: np.ndarray
    share: np.ndarray
    scale: np.ndarray  # mass / (F(above) - F(below))
    change: np.ndarray  # minus the derivative of F(threshold)
    queue: np.ndarray  # the node


def new_tape(trees: Trees, dtype: type) -> Tape:
    nodes = int(np.diff(trees.starts).max()) + FIRST_NODE_END
    entries = [trees.n_columns] * 2 + [trees.n_outputs] * 2 + [nodes] * 3 + [nodes // 2 + 2] * 4
    return Tape._make([*aligned_arrays(entries, WIDTH, dtype), np.empty(nodes, np.uint32)])


@inline
def flow_down(tree: Tree, flow: Flow, tape: Tape) -> int:
    """From `tape.x`, put the tree's value into `tape.output`. Returns the number of splits visited."""
    jump, mean, one = tree.jump, tree.mean, np.uint64(1)
    zero = fill(load(tape.x, 0, WIDTH), 0)
    store(tape.cdf, MINUS_INFINITY * WIDTH, zero)
    store(tape.cdf, PLUS_INFINITY * WIDTH, zero + 1)
    for output in range(mean.shape[1]):
        store(tape.output, output * WIDTH, zero if jump[0] else fill(zero, mean[0, output]))
    tape.queue[0] = 0
    store(tape.mass, 0, zero + 1)
    place, n_queued = np.uint64(0), np.uint64(jump[0] != 0)
    while place < n_queued:
        node, at = tape.queue[place], np.int64(place) * WIDTH
        mass = load(tape.mass, at, WIDTH)
        share = _share_left(tree, node, mass, flow, tape, at)

        left = node + jump[node]
        left_mass, right_mass = mass * share, mass * (1 - share)
        left_goes_on = left_mass > (flow.prune if jump[left] else _NEVER)
        right_goes_on = right_mass > (flow.prune if jump[left + one] else _NEVER)
        n_queued += _offer(left, left_mass, left_goes_on, n_queued, tape.queue, tape.mass)
        n_queued += _offer(left + one, right_mass, right_goes_on, n_queued, tape.queue, tape.mass)

        left_mass, right_mass = where(left_goes_on, 0, left_mass), where(right_goes_on, 0, right_mass)
        for output in range(mean.shape[1]):
            settled = left_mass * mean[left, output] + right_mass * mean[left + one, output]
            store(tape.output, output * WIDTH, load(tape.output, output * WIDTH, WIDTH) + settled)
        place += one
    return int(np.int64(n_queued))


@inline
def _share_left(tree: Tree, node: int, mass: Any, flow: Flow, tape: Tape, at: int) -> Any:
    """The share of the mass that a split sends left. It is recorded at `at`, with what its derivatives need."""
    column, threshold, own_end = tree.feature[node], tree.threshold[node], (node + FIRST_NODE_END) * WIDTH
    x, sharpness = load(tape.x, column * WIDTH, WIDTH), tree.sharpness[column]
    is_blank = x != x
    scale = change = zero = fill(x, 0)
    if sharpness == np.inf:
        share = where(x <= threshold, zero + 1, zero)
    else:
        z = (threshold - x) * sharpness
        here, density = distribution(z, flow.is_gaussian, flow.is_recorded)
        store(tape.cdf, own_end, here)
        low = load(tape.cdf, tree.below[node] * WIDTH, WIDTH)
        inverse_width = 1 / larger(load(tape.cdf, tree.above[node] * WIDTH, WIDTH) - low, 1e-30)
        share = smaller(larger((here - low) * inverse_width, 0), 1)
        if flow.is_recorded:
            scale = where(is_blank, 0, mass * inverse_width)
            change = density * (smaller(larger(z, -99), 99) if flow.by_bandwidth else fill(z, sharpness))
    share = where(is_blank, tree.blank_left[node], share)
    if flow.is_recorded:
        store(tape.share, at, share)
        store(tape.scale, at, scale)
        store(tape.change, at, change)
        store(tape.adjoint, own_end, zero)
    return share


@inline
def _offer(node: int, mass: Any, goes_on: Any, place: int, queue: np.ndarray, masses: np.ndarray) -> int:
    """Write a child at the end of the queue. Returns 1 if it is to stay there, so that nothing branches."""
    queue[place] = node
    store(masses, np.int64(place) * WIDTH, where(goes_on, mass, 0))
    return np.uint64(any_lane(goes_on))  # type: ignore[return-value]


@inline
def flow_back(tree: Tree, prune: float, tape: Tape, n_visited: int, is_mixed: bool, output: int) -> None:
    """Add to `tape.slope` the derivatives of `tape.mix` . outputs if `is_mixed`, and of one `output` if not.

    Children come before their parents, so a split knows the value of both its subtrees. Their gap, times the mass,
    is how hard the result pulls on the split's share, and so on the three values of F that make up the share.
    """
    jump, mean, adjoint, one = tree.jump, tree.mean, tape.adjoint, np.uint64(1)
    zero = fill(load(tape.mass, 0, WIDTH), 0)
    store(adjoint, MINUS_INFINITY * WIDTH, zero)  # never read, but it must not hold slow denormal numbers
    store(adjoint, PLUS_INFINITY * WIDTH, zero)
    for place in range(n_visited - 1, -1, -1):
        node, at = tape.queue[np.uint64(place)], place * WIDTH
        left = node + jump[node]
        if is_mixed:
            left_value = right_value = zero
            for each in range(mean.shape[1]):
                left_value = left_value + load(tape.mix, each * WIDTH, WIDTH) * mean[left, each]
                right_value = right_value + load(tape.mix, each * WIDTH, WIDTH) * mean[left + one, each]
        else:
            left_value, right_value = fill(zero, mean[left, output]), fill(zero, mean[left + one, output])
        mass, share = load(tape.mass, at, WIDTH), load(tape.share, at, WIDTH)
        left_went_on = mass * share > (prune if jump[left] else _NEVER)
        right_went_on = mass * (1 - share) > (prune if jump[left + one] else _NEVER)
        left_value = where(left_went_on, load(tape.subtree, np.int64(left) * WIDTH, WIDTH), left_value)
        right_value = where(right_went_on, load(tape.subtree, np.int64(left + one) * WIDTH, WIDTH), right_value)
        gap = left_value - right_value
        store(tape.subtree, node * WIDTH, right_value + share * gap)

        pull = gap * load(tape.scale, at, WIDTH)
        own, low, high = (node + FIRST_NODE_END) * WIDTH, tree.below[node] * WIDTH, tree.above[node] * WIDTH
        column = tree.feature[node] * WIDTH
        change = (load(adjoint, own, WIDTH) + pull) * load(tape.change, at, WIDTH)
        store(tape.slope, column, load(tape.slope, column, WIDTH) - change)
        store(adjoint, own, zero)
        store(adjoint, low, load(adjoint, low, WIDTH) - pull * (1 - share))
        store(adjoint, high, load(adjoint, high, WIDTH) - pull * share)
