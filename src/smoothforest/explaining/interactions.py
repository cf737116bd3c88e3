"""The pair of columns whose effects depend most on each other.

For two rows, f(own) - f(first swapped) - f(second swapped) + f(both swapped) is zero where two columns only add up. A
quarter of its mean square is the variance that they make together and neither makes alone.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from smoothforest.model.model import Model

_N_ROWS = 400


class Interaction(NamedTuple):
    first: int  # positions among the candidates
    second: int
    share: float  # of the variance of the predictions, or of a classifier's scores


def strongest_interaction(
    model: Model, X: np.ndarray, candidates: Sequence[np.ndarray], threads: int = 1
) -> Interaction | None:
    """Among encoded rows. Each candidate is the columns that are swapped as one."""
    if len(candidates) < 2:
        return None
    rng = np.random.default_rng(0)
    # Any link makes columns that add up in log odds seem to interact in probabilities.
    measure = model.ensemble.predict if model.classes is None else model.ensemble.scores
    rows, *donors = (X[np.resize(rng.permutation(len(X)), _N_ROWS)] for _ in range(1 + len(candidates)))

    def with_swapped(*chosen: int) -> np.ndarray:
        changed = rows.copy()
        for each in chosen:
            changed[:, candidates[each]] = donors[each][:, candidates[each]]
        return measure(changed, threads).reshape(len(rows), -1)

    own, singles = with_swapped(), np.array([with_swapped(each) for each in range(len(candidates))])
    deviations = singles - singles.mean(axis=(0, 1))
    if (unit := np.abs(deviations).max()) <= 1e-12 * np.abs(own).max():
        return None

    def share_of(first: int, second: int) -> float:
        together = own - singles[first] - singles[second] + with_swapped(first, second)
        return min(1.0, float(np.mean((together / unit) ** 2) / 4 / np.mean((deviations / unit) ** 2)))

    found = (Interaction(*pair, share_of(*pair)) for pair in combinations(range(len(candidates)), 2))
    return max(found, key=lambda each: each.share)
