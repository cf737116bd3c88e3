"""From a campaign to its next runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smoothforest.columns.messages import warn
from smoothforest.suggesting.design import fill_space, sobol_shares
from smoothforest.suggesting.gain import Gain
from smoothforest.suggesting.search import Pool, best_run, pool_of
from smoothforest.suggesting.space import Space, are_among, run_numbers
from smoothforest.suggesting.targets import Goal, Target, fit_target
from smoothforest.threads import one_blas_thread
from smoothforest.trees.sample import some_rows

_MOST_SUGGESTED = 1000
_FEWEST_TO_PREDICT, _ALWAYS_ENOUGH = 3, 8
_MOST_RESULTS, _SHORTLIST = 1500, 5000
_NOISY = 0.01  # of the results' variance, between repeats of a run


class Plan(NamedTuple):
    runs: np.ndarray
    forecasts: np.ndarray  # (runs, 3 for each target); NaN while a target has too few results
    is_design: bool  # the runs fill the space, and do not follow the results


@one_blas_thread()
def plan(
    space: Space, runs: np.ndarray, results: np.ndarray, goals: Sequence[Goal], count: int, rng: np.random.Generator
) -> Plan:
    """`results` is (runs, targets), and a run that has none is pending."""
    if count > _MOST_SUGGESTED:
        raise ValueError(f"At most {_MOST_SUGGESTED:,} runs can be suggested at once, not {count:,}.")
    is_pending = np.isnan(results).all(axis=1)
    targets = [_target(space, runs, column, goal, rng) for column, goal in zip(results.T, goals, strict=True)]
    fitted = [target for target in targets if target is not None]
    is_design = not fitted or np.isfinite(results).sum(axis=0).min() < min(space.n_varied + 2, _ALWAYS_ENOUGH)
    _note_ties(space, runs)

    draw = sobol_shares(space, rng) if is_design else lambda rows: rng.random((rows, len(space)))
    may_repeat = not is_design and any(_repeats_disagree(runs, column) for column in results.T)
    barred = runs[is_pending] if may_repeat else runs
    pool = _open_runs(pool_of(space, runs, draw, rng), barred, count)
    if is_design:
        chosen = fill_space(space, pool.runs, runs, count, rng)
    else:
        chosen = _batch(space, fitted, pool, runs[~is_pending], runs[is_pending], barred, count, rng)
    unknown = np.full((count, 3), np.nan)
    forecasts = [unknown if target is None else target.forecast(space.points(chosen)) for target in targets]
    return Plan(chosen, np.hstack(forecasts), bool(is_design))


def _target(space: Space, runs: np.ndarray, results: np.ndarray, goal: Goal, rng: np.random.Generator) -> Target | None:
    """None while there is nothing to learn from."""
    used = np.flatnonzero(~np.isnan(results))
    if len(used) < _FEWEST_TO_PREDICT or not np.ptp(results[used]):
        return None
    if len(used) > _MOST_RESULTS:  # the cost grows with their cube: keep the best, and some of the rest
        misses = -results if goal == "max" else results if isinstance(goal, str) else np.abs(results - goal)
        best, rest = np.split(used[np.argsort(misses[used], kind="stable")], [_MOST_RESULTS // 3])
        used = np.append(best, rest[some_rows(len(rest), _MOST_RESULTS - len(best), rng)])
    return fit_target(space, space.points(runs[used]), results[used], goal, rng)


def _repeats_disagree(runs: np.ndarray, results: np.ndarray) -> bool:
    """Only repeats can tell noise from a rough surface, on which a second run would be wasted."""
    runs, results = runs[~np.isnan(results)], results[~np.isnan(results)]
    numbers, results = run_numbers(runs), (results - results[0]) / (np.ptp(results) or 1)
    errors = results - (np.bincount(numbers, results) / np.bincount(numbers))[numbers]
    return bool(errors @ errors > _NOISY * results.var() * max(1, len(runs) - numbers.max() - 1))


def _open_runs(pool: Pool, barred: np.ndarray, count: int) -> Pool:
    left = pool.runs[~are_among(pool.runs, barred)]
    if len(left) < count:
        which = "possible runs" if pool.is_whole else "runs that were found to meet the constraint"
        if not len(left):
            raise ValueError(f"All {len(pool.runs):,} {which} are done or pending. Allow more values or candidates.")
        raise ValueError(
            f"{count:,} runs were asked for, but only {len(left):,} of the {len(pool.runs):,} {which} are neither done "
            "nor pending. Ask for fewer, or allow more values or candidates."
        )
    return pool._replace(runs=left)


def _batch(
    space: Space,
    targets: list[Target],
    pool: Pool,
    done: np.ndarray,
    pending: np.ndarray,
    barred: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """One run at a time, each chosen as if those before it were pending."""
    chosen = pending[:0]
    for _ in range(count):
        planned = np.vstack([pending, chosen])
        gain = Gain(space, targets, done, planned)
        if len(pool.runs) > _SHORTLIST and count > 1:
            pool = pool._replace(runs=_shortlist(pool.runs, gain, rng))
        chosen = np.vstack([chosen, best_run(gain, pool, np.vstack([barred, chosen]), planned, rng)])
    return chosen


def _shortlist(runs: np.ndarray, gain: Gain, rng: np.random.Generator) -> np.ndarray:
    """The best, and some of the rest for when the best are too close to each other."""
    best, rest = np.split(np.argsort(-gain(runs), kind="stable"), [_SHORTLIST // 2])
    return runs[np.append(best, rest[some_rows(len(rest), _SHORTLIST // 2, rng)])]


def _note_ties(space: Space, runs: np.ndarray) -> None:
    """Shares of a mixture would be suggested one by one, and no longer add up."""
    numbers = runs[:, [each.is_range and len(each.allowed) > 1 for each in space.settings]]
    if space.constraint is not None or numbers.shape[1] < 2 or len(numbers) < 4:
        return
    sums = numbers.sum(axis=1)
    if np.ptp(sums) < 0.02 * np.ptp(numbers, axis=0).min():
        warn(
            f"The numbers of every run add up to about {np.median(sums):.3g}, and the suggestions need not. "
            "To keep that sum, give a list of candidates, or in Python a constraint."
        )
