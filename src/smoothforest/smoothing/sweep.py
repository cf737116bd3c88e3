"""The smoothed traversal and its derivatives, for a block of rows at a time.

Each row's probability mass flows down the tree. With F the kernel's distribution function centred on the row, a split
sends left the share

    (F(threshold) - F(below)) / (F(above) - F(below))

where `below` and `above` are ancestors' thresholds, so each split costs one new F. Mass at or under `prune` stops where
it is. That is decided lane by lane, so a row's result does not depend on the rows beside it. One sweep back up gives
the derivatives in every column at once.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.lanes import any_lane, fill, larger, load, smaller, store, where
from smoothforest.smoothing.kernels import distribution
from smoothforest.smoothing.layout import Layout
from smoothforest.trees.arrays import Trees
from smoothforest.trees.splitting import value_in

WIDTH = 32


class Smoothing(NamedTuple):
    sharpness: np.ndarray  # (sets, columns): 1 / bandwidth; infinity routes hard
    set_of_tree: np.ndarray
    weights: np.ndarray  # per tree
    is_gaussian: bool
    prune: float


class Plan(NamedTuple):
    rows: np.ndarray  # (trees, rows): the rows that each tree takes come first, in the order of their leaves
    counts: np.ndarray  # per tree
    first_slots: np.ndarray  # per tree, to give each (tree, row) pair a slot of its own; empty for a slot per row


class Results(NamedTuple):
    values: np.ndarray  # (slots, outputs), added to
    slopes: np.ndarray  # (slots, channels, columns), added to; no channels, no derivatives
    directions: np.ndarray  # (slots, outputs): the mix of outputs in the one channel; empty for a channel per output
    by_bandwidth: bool  # derivatives in the log bandwidths rather than in the inputs
    masses: np.ndarray  # (leaves, rows of the plan rounded up to whole blocks) float32, zeroed; or empty
    leaf_numbers: np.ndarray  # by node, for `masses`


class Tape(NamedTuple):
    """Lanes of the working precision, by node of the tree, by place in the queue, by column or by output."""

    cdf: np.ndarray
    adjoint: np.ndarray
    subtree: np.ndarray
    mass: np.ndarray
    record: np.ndarray  # per place: the share, mass / width of the interval, and dF
    x: np.ndarray
    slope: np.ndarray
    output: np.ndarray
    queue: np.ndarray  # the splits that some lane reaches, level by level
    used: np.ndarray  # the columns that the tree splits on
    last_user: np.ndarray  # per column


def new_tape(trees: Trees, dtype: type) -> Tape:
    nodes = int(np.diff(trees.starts).max()) + 2
    lengths = np.array([nodes, nodes, nodes, nodes, 2 * nodes, trees.n_columns, trees.n_columns, trees.n_outputs])
    ends = (np.cumsum(lengths) * WIDTH).tolist()
    memory: np.ndarray = np.empty(ends[-1] + WIDTH, dtype)
    memory = memory[-memory.ctypes.data % 64 // memory.itemsize :]  # lanes must not straddle cache lines
    lanes = [memory[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    indices = np.empty(nodes, np.uint32), np.empty(trees.n_columns + 1, np.uint32), np.empty(trees.n_columns, np.int64)
    return Tape(*lanes, *indices)  # type: ignore[call-arg]


@inline
def _flow_down(trees: Trees, layout: Layout, smoothing: Smoothing, tree: int, tape: Tape, wanted: int) -> int:
    """Add the tree's value into `tape.output` and return the number of splits visited.

    `wanted` is 0 for values alone, 1 to record derivatives in the inputs, and 2 in the log bandwidths.
    """
    root = trees.starts[tree]
    jump, feature, blank_left = trees.jump[root:], trees.feature[root:], trees.blank_left[root:]
    below, above, threshold, mean = (
        layout.below[root:],
        layout.above[root:],
        layout.threshold[root:],
        layout.mean[root:],
    )
    sharpness = smoothing.sharpness[smoothing.set_of_tree[tree]]
    cdf, adjoint, _, masses, record, xs, _, outputs, queue, _, _ = tape
    zero = fill(load(xs, 0, WIDTH), 0)
    store(cdf, 0, zero)
    store(cdf, WIDTH, zero + 1)
    store(masses, 0, zero + 1)
    for output in range(mean.shape[1]):
        store(outputs, output * WIDTH, zero if jump[0] else fill(zero, mean[0, output]))
    queue[0], one = 0, np.uint64(1)
    place, n_queued = np.uint64(0), np.uint64(jump[0] != 0)
    while place < n_queued:
        node = queue[place]
        column, left = feature[node], node + jump[node]
        x, mass, sharp = (
            load(xs, column * WIDTH, WIDTH),
            load(masses, np.int64(place) * WIDTH, WIDTH),
            sharpness[column],
        )
        is_blank = x != x
        if sharp == np.inf:
            share, scale, change = where(x <= threshold[node], zero + 1, zero), zero, zero
        else:
            z = (threshold[node] - x) * sharp
            here, density = distribution(z, smoothing.is_gaussian, wanted > 0)
            store(cdf, (node + 2) * WIDTH, here)
            low = load(cdf, below[node] * WIDTH, WIDTH)
            inverse_width = 1 / larger(load(cdf, above[node] * WIDTH, WIDTH) - low, 1e-30)
            share = smaller(larger((here - low) * inverse_width, 0), 1)
            scale, change = where(is_blank, 0, mass * inverse_width), zero
            if wanted:
                change = density * (smaller(larger(z, -99), 99) if wanted == 2 else fill(z, sharp))
        share = where(is_blank, blank_left[node], share)
        if wanted:
            at = np.int64(place) * 3 * WIDTH
            store(record, at, share)
            store(record, at + WIDTH, scale)
            store(record, at + 2 * WIDTH, change)
            store(adjoint, (node + 2) * WIDTH, zero)

        left_mass, right_mass = mass * share, mass * (1 - share)
        left_goes_on = left_mass > (smoothing.prune if jump[left] else 2.0)
        right_goes_on = right_mass > (smoothing.prune if jump[left + one] else 2.0)
        queue[n_queued] = left
        store(masses, np.int64(n_queued) * WIDTH, where(left_goes_on, left_mass, 0))
        n_queued += np.uint64(any_lane(left_goes_on))
        queue[n_queued] = left + one
        store(masses, np.int64(n_queued) * WIDTH, where(right_goes_on, right_mass, 0))
        n_queued += np.uint64(any_lane(right_goes_on))
        left_mass, right_mass = where(left_goes_on, 0, left_mass), where(right_goes_on, 0, right_mass)
        for output in range(mean.shape[1]):
            settled = left_mass * mean[left, output] + right_mass * mean[left + one, output]
            store(outputs, output * WIDTH, load(outputs, output * WIDTH, WIDTH) + settled)
        place += one
    return int(np.int64(n_queued))


@inline
def _flow_back(trees: Trees, layout: Layout, prune: float, root: int, tape: Tape, n_visited: int, channel: int) -> None:
    """Subtract the derivatives of one output from `tape.slope`; channel -1 is the mix given in `tape.output`."""
    jump, feature = trees.jump[root:], trees.feature[root:]
    below, above, mean = layout.below[root:], layout.above[root:], layout.mean[root:]
    _, adjoint, subtree, masses, record, _, slopes, mix, queue, _, _ = tape
    zero, one = fill(load(masses, 0, WIDTH), 0), np.uint64(1)
    for place in range(n_visited - 1, -1, -1):
        node = queue[np.uint64(place)]
        left, at = node + jump[node], place * 3 * WIDTH
        if channel >= 0:
            left_value = fill(zero, mean[left, np.uint64(channel)])
            right_value = fill(zero, mean[left + one, np.uint64(channel)])
        else:
            left_value = right_value = zero
            for output in range(mean.shape[1]):
                left_value = left_value + load(mix, output * WIDTH, WIDTH) * mean[left, output]
                right_value = right_value + load(mix, output * WIDTH, WIDTH) * mean[left + one, output]
        mass, share = load(masses, place * WIDTH, WIDTH), load(record, at, WIDTH)
        left_went_on = mass * share > (prune if jump[left] else 2.0)
        right_went_on = mass * (1 - share) > (prune if jump[left + one] else 2.0)
        left_value = where(left_went_on, load(subtree, np.int64(left) * WIDTH, WIDTH), left_value)
        right_value = where(right_went_on, load(subtree, np.int64(left + one) * WIDTH, WIDTH), right_value)
        gap = left_value - right_value
        store(subtree, node * WIDTH, right_value + share * gap)

        pull = gap * load(record, at + WIDTH, WIDTH)
        own, low, high, column = (node + 2) * WIDTH, below[node] * WIDTH, above[node] * WIDTH, feature[node] * WIDTH
        change = (load(adjoint, own, WIDTH) + pull) * load(record, at + 2 * WIDTH, WIDTH)
        store(slopes, column, load(slopes, column, WIDTH) - change)
        store(adjoint, own, zero)
        store(adjoint, low, load(adjoint, low, WIDTH) - pull * (1 - share))
        store(adjoint, high, load(adjoint, high, WIDTH) - pull * share)


@inline
def _copy_leaf_masses(jump: np.ndarray, numbers: np.ndarray, tape: Tape, n_visited: int, masses: np.ndarray) -> None:
    for place in range(n_visited):
        left = tape.queue[place] + jump[tape.queue[place]]
        for side in range(2):
            if not jump[left + side]:
                of_leaf, mass, share = (
                    masses[numbers[left + side]],
                    tape.mass[place * WIDTH :],
                    tape.record[place * 3 * WIDTH :],
                )
                for lane in range(WIDTH):
                    of_leaf[lane] = mass[lane] * (1 - share[lane] if side else share[lane])


@compiled
def sweep(
    trees: Trees, layout: Layout, smoothing: Smoothing, X: np.ndarray, plan: Plan, span: tuple, tape: Tape, out: Results
) -> None:
    """Add the weighted values and derivatives of the trees `span[0]` to `span[1]` into `out`."""
    n_outputs, n_channels = out.values.shape[1], out.slopes.shape[1]
    wanted = (n_channels + len(out.masses) > 0) * (1 + out.by_bandwidth)
    zero = fill(load(tape.x, 0, WIDTH), 0)
    store(tape.adjoint, 0, zero)
    store(tape.adjoint, WIDTH, zero)
    for index in range(len(tape.last_user)):
        tape.last_user[index] = -1
    for tree in range(span[0], span[1]):
        root, weight, positions = trees.starts[tree], smoothing.weights[tree], trees.positions[tree]
        n_used = 0
        for node in range(root, trees.starts[tree + 1]):
            column = trees.feature[node]
            tape.used[n_used] = column
            n_used += tape.last_user[column] != tree
            tape.last_user[column] = tree
        used = tape.used[:n_used]
        for first in range(0, plan.counts[tree], WIDTH):
            rows = plan.rows[tree, first : min(first + WIDTH, plan.counts[tree])]
            for lane in range(WIDTH):
                row = np.uint64(rows[min(lane, len(rows) - 1)])
                for column in used:
                    tape.x[np.uint64(column * WIDTH + lane)] = value_in(X, row, column, trees.level_starts, positions)
            n_visited = _flow_down(trees, layout, smoothing, tree, tape, wanted)
            if len(out.masses):
                _copy_leaf_masses(trees.jump[root:], out.leaf_numbers[root:], tape, n_visited, out.masses[:, first:])
            own_slots = plan.first_slots[tree] + first if len(plan.first_slots) else -1
            for lane in range(len(rows)):
                slot = rows[lane] if own_slots < 0 else own_slots + lane
                for output in range(n_outputs):
                    out.values[slot, output] += weight * tape.output[output * WIDTH + lane]
                    if len(out.directions):
                        tape.output[output * WIDTH + lane] = out.directions[slot, output]
            for channel in range(n_channels):
                for column in used:
                    store(tape.slope, column * WIDTH, zero)
                _flow_back(
                    trees, layout, smoothing.prune, root, tape, n_visited, -1 if len(out.directions) else channel
                )
                for lane in range(len(rows)):
                    slopes = out.slopes[rows[lane] if own_slots < 0 else own_slots + lane, channel]
                    for column in used:
                        slopes[column] += weight * tape.slope[np.uint64(column * WIDTH + lane)]
