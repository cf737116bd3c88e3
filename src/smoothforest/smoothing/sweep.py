"""Sweeping rows through smoothed trees: for each tree and each block of its rows, gather, flow and scatter.

X[rows of the block]  ->  tape.x  ->  flow_down  ->  tape.output  ->  values[slots]
                                      flow_back  ->  tape.slope   ->  slopes[slots]
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.lanes import fill, load, store
from smoothforest.smoothing.flow import WIDTH, Flow, Tape, Tree, flow_back, flow_down
from smoothforest.smoothing.layout import Layout
from smoothforest.trees.arrays import Trees
from smoothforest.trees.columns import value_in


class Smoothing(NamedTuple):
    sharpness: np.ndarray  # (sets, columns): 1 / bandwidth; infinity routes hard
    set_of_tree: np.ndarray
    weights: np.ndarray  # per tree


class Plan(NamedTuple):
    rows: np.ndarray  # (trees, rows): the rows that each tree takes come first, in the order of their leaves
    counts: np.ndarray  # per tree: how many it takes
    slots: np.ndarray  # like `rows`: where each one's results go


class Results(NamedTuple):
    values: np.ndarray  # (slots, outputs), added to
    slopes: np.ndarray  # (slots, channels, columns), added to
    is_mixed: bool  # whether the one channel is a mix of the outputs, rather than each output a channel
    mix: np.ndarray  # (slots, outputs), read if so


NO_MIX = np.zeros((0, 0))


@compiled
def sweep(
    trees: Trees,
    layout: Layout,
    smoothing: Smoothing,
    flow: Flow,
    X: np.ndarray,
    plan: Plan,
    first_tree: int,
    end_tree: int,
    tape: Tape,
    out: Results,
) -> None:
    """Add the weighted values and derivatives of some of the trees into `out`."""
    zero = fill(load(tape.x, 0, WIDTH), 0)
    for index in range(first_tree, end_tree):
        root, weight, positions = trees.starts[index], smoothing.weights[index], trees.positions[index]
        tree = Tree(
            trees.jump[root:],
            trees.feature[root:],
            trees.blank_left[root:],
            layout.threshold[root:],
            layout.below[root:],
            layout.above[root:],
            layout.mean[root:],
            smoothing.sharpness[smoothing.set_of_tree[index]],
        )
        used = layout.used[layout.used_starts[index] : layout.used_starts[index + 1]]
        for first in range(0, plan.counts[index], WIDTH):
            end = min(first + WIDTH, plan.counts[index])
            rows, slots = plan.rows[index, first:end], plan.slots[index, first:end]
            for lane in range(WIDTH):
                row = np.uint64(rows[min(lane, len(rows) - 1)])
                for column in used:
                    tape.x[np.uint64(column * WIDTH + lane)] = value_in(X, row, column, trees.level_starts, positions)

            n_visited = flow_down(tree, flow, tape)
            for lane in range(len(slots)):
                for output in range(out.values.shape[1]):
                    out.values[slots[lane], output] += weight * tape.output[output * WIDTH + lane]
                    if out.is_mixed:
                        tape.mix[output * WIDTH + lane] = out.mix[slots[lane], output]

            for channel in range(out.slopes.shape[1]):
                for column in used:
                    store(tape.slope, column * WIDTH, zero)
                flow_back(tree, flow.prune, tape, n_visited, out.is_mixed, np.uint64(channel))
                for lane in range(len(slots)):
                    slopes = out.slopes[slots[lane], channel]
                    for column in used:
                        slopes[column] += weight * tape.slope[np.uint64(column * WIDTH + lane)]
