"""Steps and cliffs, which no smooth surface follows: regions that a forest proposes, each to be raised or lowered."""

from typing import NamedTuple

import numpy as np

from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_TREES, _DEPTH, _FEWEST_RUNS = 16, 3, 2
_DISCOUNT = 0.7  # neighbouring cuts part nearly the same runs, so they are fewer choices than their number


class Regions(NamedTuple):
    """Boxes, each bounded by a few cuts. A spare cut is at minus infinity."""

    coordinate: np.ndarray  # (regions, cuts)
    threshold: np.ndarray
    is_above: np.ndarray  # whether the region lies above the cut

    @classmethod
    def everywhere(cls, count: int) -> "Regions":
        shape = count, _DEPTH
        return cls(np.zeros(shape, np.int64), np.full(shape, -np.inf), np.ones(shape, bool))

    @property
    def n_cuts(self) -> np.ndarray:
        return np.isfinite(self.threshold).sum(axis=1)

    def take(self, chosen: np.ndarray) -> "Regions":
        return Regions(*(field[chosen] for field in self))

    def hold(self, points: np.ndarray) -> np.ndarray:
        """(points, regions)"""
        return ((points[:, self.coordinate] > self.threshold) == self.is_above).all(axis=2)


def propose_regions(points: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> Regions:
    """Every node of some shallow trees."""
    n_runs, n_coordinates = points.shape
    no_levels = np.zeros(n_coordinates + 1, np.int64)
    sample = Sample(np.ascontiguousarray(points), no_levels, scores[:, None].copy(), np.ones(n_runs), np.arange(n_runs))
    # Whole bags put each cut midway between the two runs that it parts, so the next run there halves the doubt.
    growth = Growth(_TREES, -(-n_coordinates // 2), with_replacement=False, max_depth=_DEPTH, min_leaf=_FEWEST_RUNS)
    trees = grow(sample, growth, rng).trees
    regions, nodes = Regions.everywhere(len(trees.jump)), trees.starts[:-1]
    for depth in range(_DEPTH):
        splits = nodes[~trees.is_leaf[nodes]]
        parents, is_right = np.repeat(splits, 2), np.tile([False, True], len(splits))
        nodes = parents + trees.jump[parents] + is_right
        for field, own in zip(regions, (trees.feature[parents], trees.threshold[parents], is_right), strict=True):
            field[nodes] = field[parents]
            field[nodes, depth] = own
    return regions.take(regions.n_cuts > 0)


def costs_of_choosing(regions: Regions, points: np.ndarray) -> np.ndarray:
    """Minus the log of each region's prior: every cut was picked from all that the runs allow, and may fit by luck."""
    n_possible = int(np.count_nonzero(np.diff(np.sort(points, axis=0), axis=0)))
    return regions.n_cuts * np.log(max(n_possible, len(points))) * _DISCOUNT
