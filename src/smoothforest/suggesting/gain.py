"""What a run is expected to add to the best so far.

Each run has a worth for each target, and beats everything that is worse in all of them. The gain is the expected volume
that a new run beats and no earlier one does. With one target, that is the expected improvement.

    worth 2 |     :     :            The unbeaten part is cut into boxes. Targets are independent, so the expected
            |-----o     :            volume gained in a box is a product over targets.
            |     '-----o
            | beaten    |
            +-----------+-- worth 1
"""

from collections.abc import Sequence

import numpy as np

from smoothforest.suggesting.space import Space
from smoothforest.suggesting.targets import Target

_MARGIN = 0.5  # in scores: how far under the worst of the best trade-offs a run still counts
_MOST_BOXES, _BLOCK = 1000, 2048
_BEYOND = 1e3  # a worth that no run reaches


class Gain:
    """Called with runs, it gives the logarithm of each one's gain."""

    def __init__(self, space: Space, targets: Sequence[Target], runs: np.ndarray, planned: np.ndarray) -> None:
        self.space, self.targets = space, [target.expecting(space.points(planned)) for target in targets]
        known = np.vstack([runs, planned])
        # By the surface and not as measured, so that a lucky result sets no bar.
        worths = np.column_stack([each.worth(each.surface.at(space.points(known))[0]) for each in self.targets])
        n_better = np.array([(worths > worth).all(axis=1).sum() for worth in worths])
        self.leaders = known[np.argsort(n_better, kind="stable")[: max(3, np.sum(n_better == 0))]]
        corners = np.array(unbeaten_boxes(worths[n_better == 0]))
        self._bars = [np.unique(corners[:, :, index], return_inverse=True) for index in range(len(targets))]

    def __call__(self, runs: np.ndarray) -> np.ndarray:
        return np.concatenate([self._of(runs[first : first + _BLOCK]) for first in range(0, len(runs), _BLOCK)])

    def _of(self, runs: np.ndarray) -> np.ndarray:
        points, volumes, news = self.space.points(runs), np.ones(1), np.zeros(1)
        for target, (bars, (lows, highs)) in zip(self.targets, self._bars, strict=True):
            means, deviations = target.surface.at(points)
            excess = target.excess(means, deviations, bars)
            volumes = volumes * np.maximum(excess[lows] - excess[highs], 0)
            # A result tells little where the doubt about the surface is small beside the noise (Huang et al., 2006).
            news = np.maximum(news, 1 - np.sqrt(target.surface.noise / (target.surface.noise + deviations**2)))
        return np.log(volumes.sum(axis=0) * news + np.finfo(np.float64).tiny)


def unbeaten_boxes(front: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and high corners, (boxes, targets), of disjoint boxes that fill what these worths do not beat."""
    lows, highs = front.min(axis=0, keepdims=True) - _MARGIN, np.full((1, front.shape[1]), _BEYOND)
    for worth in front[np.argsort(-front[:, 0], kind="stable")]:
        is_cut = (lows < worth).all(axis=1)
        kept, cut_lows, cut_highs = [(lows[~is_cut], highs[~is_cut])], lows[is_cut], highs[is_cut]
        for target, bar in enumerate(worth):  # slice off what lies above the run, a target at a time
            is_above = cut_highs[:, target] > bar
            above = cut_lows[is_above]
            above[:, target] = bar
            kept.append((above, cut_highs[is_above]))
            cut_highs[is_above, target] = bar
        lows, highs = map(np.vstack, zip(*kept, strict=True))
        if len(lows) > _MOST_BOXES:  # only with many targets; slivers go first
            sizes = (np.minimum(highs, front.max(axis=0) + _MARGIN) - lows).prod(axis=1)
            largest = np.argsort(-sizes, kind="stable")[:_MOST_BOXES]
            lows, highs = lows[largest], highs[largest]
    return lows, highs
