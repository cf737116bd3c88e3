"""What each member of the blend hands in."""

from typing import NamedTuple

import numpy as np

from smoothforest.bumps.term import Bumps
from smoothforest.trees.arrays import Trees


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
