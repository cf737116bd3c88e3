"""Rounding thresholds to a grid that is fine beside the bandwidths.

Splits with one column, bandwidth and threshold share one value of the kernel's distribution function, which is most of
the cost of a split. A threshold moves by at most an eighth of its bandwidth, and thresholds keep their order, so a
monotone tree stays monotone.
"""

import numpy as np

from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.trees.arrays import BLANKS_ONLY, Trees

_STEPS_PER_BANDWIDTH = 4


def snap_thresholds(trees: Trees, bandwidths: Bandwidths) -> Trees:
    """Nearly the same smoothed trees, which predict faster. Categories and columns routed hard stay as they are."""
    step = np.abs(bandwidths.sets)[bandwidths.set_of_tree[trees.owner], trees.feature] / _STEPS_PER_BANDWIDTH
    with np.errstate(all="ignore"):
        snapped = np.round(trees.threshold / step) * step
    can_move = trees.is_numeric[trees.feature] & np.isfinite(snapped) & (trees.threshold < BLANKS_ONLY)
    return trees._replace(threshold=np.where(can_move, snapped, trees.threshold))
