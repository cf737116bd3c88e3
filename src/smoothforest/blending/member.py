"""What each member of the blend hands in."""

from typing import NamedTuple

import numpy as np

from smoothforest.bumps.term import Bumps
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.trees.arrays import Trees, from_level_order


def shared_bandwidths(widths: np.ndarray, n_trees: int) -> Bandwidths:
    return Bandwidths("gaussian", widths[None], np.zeros(n_trees, np.int64))


class Member(NamedTuple):
    """scores = intercept + additive terms . coefficients + the sum of the smoothed trees + the bumps"""

    left_out: np.ndarray  # (assessed rows, outputs)
    intercept: np.ndarray
    coefficients: np.ndarray | None = None
    trees: Trees | None = None
    bandwidths: np.ndarray | None = None  # (columns,)
    bumps: Bumps | None = None

    def times(self, matrix: np.ndarray) -> "Member":
        """With scores @ matrix for its scores."""
        return Member(
            self.left_out @ matrix,
            self.intercept @ matrix,
            None if self.coefficients is None else self.coefficients @ matrix,
            self.trees and self.trees._replace(value=self.trees.value @ matrix),
            self.bandwidths,
            self.bumps and self.bumps._replace(heights=self.bumps.heights @ matrix),
        )


def lone_leaf(level_starts: np.ndarray, n_outputs: int) -> Trees:
    """One tree that answers zero, for where there must be some."""
    none, positions = np.zeros(0), np.zeros((1, level_starts[-1]), np.float32)
    splits = {"feature": none, "threshold": none, "blank_left": none}
    value = np.zeros((1, n_outputs))
    return from_level_order(
        np.ones(1, np.int64), np.ones(1, bool), **splits, value=value, level_starts=level_starts, positions=positions
    )
