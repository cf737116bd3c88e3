"""What each member of the blend hands in."""

from typing import NamedTuple

import numpy as np

from smoothforest.trees.arrays import Trees


class Member(NamedTuple):
    """scores = intercept + additive terms . coefficients + the sum of the smoothed trees"""

    left_out: np.ndarray  # (assessed rows, outputs)
    intercept: np.ndarray
    coefficients: np.ndarray | None = None
    trees: Trees | None = None
    bandwidths: np.ndarray | None = None  # (columns,)
