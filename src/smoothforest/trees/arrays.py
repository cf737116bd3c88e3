"""Trees as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A split at this threshold parts blanks (right) from all numbers (left).
BLANKS_ONLY = np.finfo(np.float64).max


class Trees(NamedTuple):
    """The nodes of all trees, one tree after another, each child after its parent.

    A row goes left if its value is `<= threshold`, or if it is blank and `blank_left` is set. In a categorical column
    the value is the position that the tree gives to the row's level. A leaf sends every row "left" to itself.
    """

    starts: np.ndarray  # (trees + 1,) int64: each root, then the number of nodes
    jump: np.ndarray  # (nodes,) uint32: the left child is node + jump and the right one follows it; 0 at a leaf
    feature: np.ndarray  # (nodes,) uint32; 0 at a leaf
    threshold: np.ndarray  # (nodes,) float64; infinity at a leaf
    blank_left: np.ndarray  # (nodes,) bool; True at a leaf
    value: np.ndarray  # (nodes, outputs) float64, read at leaves only
    level_starts: np.ndarray  # (columns + 1,) int64: each column's span in `positions`, empty for numbers
    positions: np.ndarray  # (trees, levels) float32

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def n_outputs(self) -> int:
        return int(self.value.shape[1])

    @property
    def n_columns(self) -> int:
        return len(self.level_starts) - 1

    @property
    def is_numeric(self) -> np.ndarray:
        """By column."""
        return np.diff(self.level_starts) == 0

    @property
    def is_leaf(self) -> np.ndarray:
        return self.jump == 0

    @property
    def owner(self) -> np.ndarray:
        """The tree of each node."""
        return np.repeat(np.arange(self.n_trees), np.diff(self.starts))

    def take(self, chosen: np.ndarray) -> "Trees":
        sizes = np.diff(self.starts)[chosen]
        starts = starts_of(sizes)
        nodes = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        fields = {name: getattr(self, name)[nodes] for name in NODE_FIELDS}
        return self._replace(starts=starts, positions=self.positions[chosen], **fields)


NODE_FIELDS = ("jump", "feature", "threshold", "blank_left", "value")


def starts_of(sizes: np.ndarray | Sequence[int]) -> np.ndarray:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def join(forests: Sequence[Trees]) -> Trees:
    if len(forests) == 1:
        return forests[0]
    fields = {name: np.concatenate([getattr(trees, name) for trees in forests]) for name in (*NODE_FIELDS, "positions")}
    sizes = np.concatenate([np.diff(trees.starts) for trees in forests])
    return forests[0]._replace(starts=starts_of(sizes), **fields)


def level_order(roots: np.ndarray, is_leaf: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """For trees given by child indices: their sizes, and their nodes tree by tree, level by level, left to right."""
    levels, owners = [roots], [np.arange(len(roots))]
    while len(levels[-1]):
        is_split = ~is_leaf[levels[-1]]
        splits = levels[-1][is_split]
        levels.append(np.column_stack([left[splits], right[splits]]).ravel())
        owners.append(np.repeat(owners[-1][is_split], 2))
    owner = np.concatenate(owners)
    return np.bincount(owner), np.concatenate(levels)[np.argsort(owner, kind="stable")]


def from_level_order(
    sizes: np.ndarray,
    is_leaf: np.ndarray,
    *,
    feature: np.ndarray,
    threshold: np.ndarray,
    blank_left: np.ndarray,
    value: np.ndarray,
    level_starts: np.ndarray,
    positions: np.ndarray,
) -> Trees:
    """Build trees from nodes in level order, where a tree's k-th split has the children 2k + 1 and 2k + 2.

    `feature`, `threshold` and `blank_left` are given for the splits, and `value` for the leaves.
    """
    starts, is_split = starts_of(sizes), ~is_leaf
    splits_before = starts_of(is_split)
    root = np.repeat(starts[:-1], sizes)
    jump = 2 * (splits_before[:-1] - splits_before[root]) + 1 - (np.arange(len(root)) - root)
    if np.any(jump < is_split) or np.any(2 * np.diff(splits_before[starts]) + 1 != sizes):
        raise ValueError("its nodes do not form trees")

    def spread(values: np.ndarray, at: np.ndarray, default: np.generic) -> np.ndarray:
        full = np.full((len(at), *values.shape[1:]), default)
        full[at] = values
        return full

    return Trees(
        starts,
        (jump * is_split).astype(np.uint32),
        spread(feature, is_split, np.uint32(0)),
        spread(threshold, is_split, np.float64(np.inf)),
        spread(blank_left, is_split, np.True_),
        spread(value, is_leaf, np.float64(0)),
        level_starts,
        positions,
    )
