"""First runs, which fill the space evenly while there is too little to learn from."""

from collections.abc import Callable

import numpy as np

from smoothforest.suggesting.space import Space
from smoothforest.trees.sample import some_rows

_FEWEST_TO_CHOOSE_FROM, _MOST_TO_MATCH, _PASSES = 2048, 1024, 3


def sobol_shares(space: Space, rng: np.random.Generator) -> Callable[[int], np.ndarray]:
    from scipy.stats import qmc  # slow to load, and needed for no later run

    return qmc.Sobol(len(space), seed=rng).random


def fill_space(space: Space, pool: np.ndarray, runs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of the pool that, with the runs so far, have the least discrepancy: they are spread most like the pool.

    Unlike a fixed design, that works around earlier runs, under a constraint and among candidates. Each choice is
    the run that is most like the pool and least like the other runs.
    """
    pool = rng.permutation(pool[some_rows(len(pool), max(_FEWEST_TO_CHOOSE_FROM, 2 * count), rng)])
    positions = space.positions(pool)
    typical = _likeness(space, positions, positions[:_MOST_TO_MATCH]).mean(axis=1)
    crowding = _likeness(space, positions, space.positions(runs)).sum(axis=1)
    chosen: list[int] = []
    for _ in range(count * _PASSES):
        if len(chosen) == count:  # later passes choose each run again, knowing all the others
            crowding -= _likeness(space, positions, positions[[chosen.pop(0)]])[:, 0]
        costs = crowding - (len(runs) + len(chosen) + 1) * typical
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        crowding += _likeness(space, positions, positions[chosen[-1:]])[:, 0]
    return pool[chosen]


def _likeness(space: Space, positions: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(positions, others). Sharing one setting counts whatever the rest are, so each is also spread evenly alone."""
    likeness, weight = np.ones((len(positions), len(others))), min(0.5, 1 / len(space))
    for is_category, own, other in zip(space.is_category, positions.T, others.T, strict=True):
        gaps = np.nan_to_num(np.abs(own[:, None] - other), nan=0.5)
        likeness *= 1 - weight * (gaps > 0 if is_category else gaps)
    return likeness
