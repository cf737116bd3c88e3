"""Finding the possible run with the largest gain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from smoothforest.suggesting.gain import Gain
from smoothforest.suggesting.space import Space, are_among, distinct

_MOST_LISTED = 20_000
_DRAWN, _ENOUGH_FEASIBLE, _MOST_DRAWS = 1024, 256, 9  # each draw is as large as all before it
_NEIGHBOURS, _STARTS, _POLISHING_EFFORT = 400, 4, 15
_NUDGE = 1e-6
_APART = 0.05  # of a range, between runs that are under way together


class Pool(NamedTuple):
    runs: np.ndarray
    is_whole: bool  # no other run is possible


def pool_of(space: Space, runs: np.ndarray, draw: Callable[[int], np.ndarray], rng: np.random.Generator) -> Pool:
    """Distinct runs that meet the constraint. `draw` gives so many rows of shares from 0 to 1."""
    if space.candidates is not None or space.size <= _MOST_LISTED:
        tried = space.every_run() if space.candidates is None else distinct(space.candidates)
        if not len(found := space.feasible(tried)):
            raise ValueError(f"The constraint rules out all {len(tried):,} possible runs.")
        return Pool(found, is_whole=True)
    found, n_drawn = np.empty((0, len(space))), 0
    for _ in range(_MOST_DRAWS):
        shares = draw(max(_DRAWN, n_drawn))
        found, n_drawn = np.vstack([found, space.feasible(space.at_shares(shares))]), n_drawn + len(shares)
        if len(found) >= _ENOUGH_FEASIBLE:
            return Pool(distinct(found), is_whole=False)
    if len(runs):  # a narrow constraint still holds near the runs that were made under it
        found = np.vstack([found, space.feasible(_neighbours(space, runs, 8 * _NEIGHBOURS, rng))])
    if not len(found):
        raise ValueError(
            f"The constraint rules out all of {n_drawn:,} runs drawn from the space. If it can be met, narrow the "
            "ranges or give candidates. For amounts with a fixed sum, leave one out and limit the sum of the others."
        )
    return Pool(distinct(found), is_whole=False)


def best_run(gain: Gain, pool: Pool, barred: np.ndarray, planned: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One row. It is none of the barred runs, and keeps away from the planned ones if any run does."""
    space = gain.space

    def best_of(runs: np.ndarray, count: int) -> np.ndarray:
        runs = runs[~are_among(runs, barred)]
        is_close = space.distances(runs, planned) < _APART
        return distinct(runs[np.lexsort([-gain(runs), is_close])[: 4 * count]])[:count]

    def with_feasible(runs: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.vstack([runs, space.feasible(others)])

    if pool.is_whole:
        return best_of(pool.runs, 1)
    best = best_of(with_feasible(pool.runs, _neighbours(space, gain.leaders, _NEIGHBOURS, rng)), 2 * _STARTS)
    best = best_of(with_feasible(best, _neighbours(space, best, _NEIGHBOURS, rng)), _STARTS)
    return best_of(with_feasible(best, _polished(gain, best)), 1)


def _neighbours(space: Space, runs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Allowed runs at many distances from these, some with one setting drawn anew."""
    positions = np.nan_to_num(space.positions(runs), nan=0.5)
    own, first, second = positions[rng.integers(len(runs), size=(3, count))]
    moves = 10 ** rng.uniform(-2.3, -0.6, (count, 1)) * rng.standard_normal(own.shape)
    # Moving along the line between two runs keeps a sum that the constraint fixes.
    is_along = rng.random((count, 1)) < 0.25
    moves = np.where(is_along, rng.uniform(-1, 1, (count, 1)) * (first - second), moves)
    near = space.nearest(own + moves * ~space.is_category)
    is_redrawn = ~is_along & (rng.random(own.shape) < np.where(space.is_category, 0.25, 0.3 / len(space)))
    return np.where(is_redrawn, space.at_shares(rng.random(own.shape)), near)


def _polished(gain: Gain, starts: np.ndarray) -> np.ndarray:
    """Allowed runs on the way from each start up the gain's gradient, since the top may break the constraint."""
    space, begin = gain.space, gain.space.positions(starts)
    free = np.flatnonzero([len(each.allowed) > 2 and not each.is_category for each in space.settings])
    if not len(free):
        return starts
    nudges = _NUDGE * np.vstack([np.zeros(len(space)), np.eye(len(space))[free]])
    fixed = np.repeat(starts, len(nudges), axis=0)

    def moved(flat: np.ndarray) -> np.ndarray:
        positions = begin.copy()
        positions[:, free] = flat.reshape(len(starts), -1)
        return positions

    def cost_and_slopes(flat: np.ndarray) -> tuple[float, np.ndarray]:
        """By differences: all the nudged runs together cost no more than one."""
        runs = space.runs_at((moved(flat)[:, None] + nudges).reshape(fixed.shape))
        costs = -gain(np.where(space.is_category, fixed, runs)).reshape(len(starts), -1)
        return costs[:, 0].sum(), ((costs[:, 1:] - costs[:, :1]) / _NUDGE).ravel()

    lows, highs = np.tile([space.settings[index].allowed_positions[[0, -1]] for index in free], (len(starts), 1)).T
    effort = {"maxfun": _POLISHING_EFFORT, "maxls": 5, "ftol": 1e-4}
    first = begin[:, free].ravel()
    found = minimize(cost_and_slopes, first, jac=True, method="L-BFGS-B", bounds=Bounds(lows, highs), options=effort)
    way = np.linspace(1, 0, 16, endpoint=False)[:, None, None]
    return space.nearest((begin + way * (moved(found.x) - begin)).reshape(-1, len(space)))
