r"""Smoothed trees rewritten as a program without branches, for the loops in `values.py`.

Trees come in groups. For each group, a table first gets F at every distinct threshold. Then each split is a step that
shares its mass out. Steps stand in depth-first order, so masses need only two slots for each level of depth:

        a           step   its mass is in     the ends of its interval
       / \           a      the root's slot    -inf, inf
      b   d          b      depth 1, left      -inf, F of a             (a and b split one column)
       \             c      depth 2, right     -inf, inf
        c            d      depth 1, right     -inf, inf

Leaves need no step. All mass starts out with the value of the tree's rightmost leaf. Whatever a split sends left gains
the `gap` between the rightmost leaves of its two subtrees, and so it always has that of the subtree it is in.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.smoothing.layout import FIRST_NODE_END, Layout, node_at
from smoothforest.trees.arrays import BLANKS_ONLY, Trees, starts_of

ROOT_MASS = 0  # the slot that always holds 1
_GROUP_ENDS = 1024  # a group stops when it has brought in about this many, so that its table stays in the cache

_END = np.dtype(
    [
        ("threshold", np.float64),
        ("sharpness", np.float64),
        ("column", np.uint32),
        ("tree", np.uint32),  # whose positions of the levels it takes; 0 for numbers
        ("blank_right", np.bool_),
        ("has_new_input", np.bool_),  # whether its column or tree differs from that of the end before
        ("is_twin", np.bool_),  # whether it differs from the end before only in where blanks go
    ],
    align=True,
)
# Slots. The right child's mass goes to the one after `left_mass`; the last three are in the table.
_STEP = np.dtype([(name, np.uint32) for name in ("mass", "left_mass", "below", "end", "above")])


class Program(NamedTuple):
    ends: np.ndarray  # a group's table holds the two infinities, and then F at each of its ends
    end_starts: np.ndarray  # by group
    steps: np.ndarray
    step_starts: np.ndarray  # by group
    gaps: np.ndarray  # (steps, outputs), times the tree's weight
    start: np.ndarray  # (outputs,): the weighted sum of the rightmost leaves
    level_starts: np.ndarray
    positions: np.ndarray
    n_table_slots: int
    n_mass_slots: int


def write_program(trees: Trees, layout: Layout, weights: np.ndarray, sharpness: np.ndarray) -> Program:
    """`sharpness` is given for each of `layout.splits`."""
    nodes = layout.splits
    tree, left = trees.owner[nodes], nodes + trees.jump[nodes]
    ends, kind = _distinct_ends(trees, layout, tree, sharpness)

    _, first_use = np.unique(kind, return_index=True)
    brought_in = starts_of(np.bincount(tree[first_use], minlength=trees.n_trees))[:-1]
    group = np.unique(brought_in // _GROUP_ENDS, return_inverse=True)[1][tree]
    listed, end_of_step = np.unique(group * len(ends) + kind, return_inverse=True)
    group_of_end, ends = listed // max(len(ends), 1), ends[listed % max(len(ends), 1)]
    end_starts = starts_of(np.bincount(group_of_end))
    ends["has_new_input"] = _differs_from_last(group_of_end, ends["column"], ends["tree"])
    ends["is_twin"] = ~(ends["has_new_input"] | _differs_from_last(ends["sharpness"], ends["threshold"]))

    mass_slot, end_slot = np.zeros((2, len(trees.jump)), np.uint32)
    mass_slot[left], mass_slot[left + 1] = 2 * layout.depth[left] - 1, 2 * layout.depth[left]
    end_slot[nodes] = FIRST_NODE_END + end_of_step - end_starts[group]
    steps = np.empty(len(nodes), _STEP)
    steps["mass"], steps["left_mass"], steps["end"] = mass_slot[nodes], mass_slot[left], end_slot[nodes]
    for name, end in ("below", layout.below[nodes]), ("above", layout.above[nodes]):
        steps[name] = np.where(end < FIRST_NODE_END, end, end_slot[node_at(end, trees.starts[tree])])

    weighted = weights[trees.owner, None] * trees.value[layout.rightmost]
    gaps, start = weighted[left] - weighted[nodes], weighted[trees.starts[:-1]].sum(axis=0)
    step_starts = starts_of(np.bincount(group))
    sizes = FIRST_NODE_END + int(np.diff(end_starts).max(initial=0)), int(mass_slot.max()) + 1
    return Program(ends, end_starts, steps, step_starts, gaps, start, trees.level_starts, trees.positions, *sizes)


def _distinct_ends(
    trees: Trees, layout: Layout, tree: np.ndarray, sharpness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends, in the order of their inputs, and which of them each split has."""
    nodes = layout.splits
    fields = {
        "blank_right": ~trees.blank_left[nodes],
        "threshold": layout.threshold[nodes].clip(-BLANKS_ONLY, BLANKS_ONLY) + 0.0,  # finite, and never minus zero
        "sharpness": sharpness,
        "tree": np.where(trees.is_numeric[trees.feature[nodes]], 0, tree),
        "column": trees.feature[nodes],
    }
    order = np.lexsort(list(fields.values()))
    is_new = _differs_from_last(*(field[order] for field in fields.values()))
    ends, kind = np.zeros(is_new.sum(), _END), np.empty(len(order), np.int64)
    for name, field in fields.items():
        ends[name] = field[order[is_new]]
    kind[order] = np.cumsum(is_new) - 1
    return ends, kind


def _differs_from_last(*fields: np.ndarray) -> np.ndarray:
    differs = np.ones(len(fields[0]), np.bool_)
    differs[1:] = np.any([field[1:] != field[:-1] for field in fields], axis=0)
    return differs
