"""Ranks of estimators across tables, with Friedman's and Nemenyi's tests."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Ranking:
    """Each table counts once: splits of one table share rows, so they are not independent evidence."""

    metric: str
    n_tables: int
    mean_ranks: dict[str, float]  # best first; 1 is the best possible
    p_value: float  # Friedman's, that all estimators are alike; for two, the sign test's
    alpha: float

    @property
    def _standard_error(self) -> float:
        count = len(self.mean_ranks)
        return float(np.sqrt(count * (count + 1) / (12 * self.n_tables)))

    @property
    def critical_difference(self) -> float:
        """Nemenyi's: the least gap in mean rank that is significant at `alpha`, allowing for all pairs."""
        return float(stats.studentized_range.isf(self.alpha, len(self.mean_ranks), np.inf)) * self._standard_error

    def nemenyi(self, first: str, second: str) -> float:
        """The p-value that two estimators are alike, allowing for all pairs."""
        gap = abs(self.mean_ranks[first] - self.mean_ranks[second])
        return float(stats.studentized_range.sf(gap / self._standard_error, len(self.mean_ranks), np.inf))

    @property
    def groups(self) -> list[list[str]]:
        """The longest runs of estimators that the tests cannot tell apart. Without Friedman's leave, that is all."""
        names, ranks = list(self.mean_ranks), np.array(list(self.mean_ranks.values()))
        if self.p_value > self.alpha:
            return [names]
        ends, starts = np.unique(np.searchsorted(ranks, ranks + self.critical_difference), return_index=True)
        return [names[start:end] for start, end in zip(starts, ends, strict=True)]


def rank_across_tables(names: list[str], losses: np.ndarray, metric: str, alpha: float) -> Ranking:
    """`losses` is (tables, estimators), and lower is better."""
    if min(losses.shape) < 2:
        raise ValueError(f"A ranking needs at least two tables and two estimators with a value for {metric!r}.")
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, but is {alpha!r}.")
    ranks = stats.rankdata(losses, axis=1)
    if not np.ptp(ranks):
        p_value = 1.0
    elif len(names) == 2:
        p_value = stats.binomtest(int((ranks[:, 0] == 1).sum()), int((ranks[:, 0] != 1.5).sum())).pvalue
    else:
        p_value = stats.friedmanchisquare(*ranks.T).pvalue
    mean_ranks = dict(sorted(zip(names, ranks.mean(axis=0).tolist(), strict=True), key=lambda pair: pair[1]))
    return Ranking(metric, len(losses), mean_ranks, float(p_value), alpha)
