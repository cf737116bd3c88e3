"""Permutation importance: how much worse left-out rows are predicted when a column is shuffled.

Columns that correlate tightly are shuffled together, since apart they make rows that cannot occur, and they share the
result. A wide table is shuffled in blocks, and the blocks that move the predictions most are split further.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from smoothforest.columns.correlation import members_of, normal_scores, tight_groups
from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.sample import Sample

_FEWEST_ROWS, _MOST_ROWS, _MOST_PREDICTIONS, _MOST_SHUFFLES = 100, 2000, 20_000, 5
_MOST_TRIALS, _FIRST_BLOCKS, _PIECES = 200, 48, 3


class Importances(NamedTuple):
    mean: np.ndarray
    std: np.ndarray


class Unseen(NamedTuple):
    """Rows, and a model that has not seen them."""

    rows: np.ndarray
    ensemble: Ensemble
    bags: np.ndarray | None = None  # (trees, those rows), where only some of its trees have not


class _Trial(NamedTuple):
    """What came of shuffling some columns together."""

    rise: float  # of the squared error, over that of predicting the mean
    error: float  # its standard error
    movement: float  # of the predictions; it ignores the targets, so choosing by it favours no lucky column


def most_importance_rows(sample: Sample) -> int:
    return int(np.clip(_MOST_PREDICTIONS // min(sample.n_columns, _MOST_TRIALS), _FEWEST_ROWS, _MOST_ROWS))


def importances_of(sample: Sample, parts: Iterable[Unseen], rng: np.random.Generator, threads: int) -> Importances:
    shuffler = _Shuffler(sample, list(parts), rng, threads)
    groups = members_of(tight_groups(normal_scores(sample.X, sample.level_starts)))
    mean, std = np.zeros((2, sample.n_columns))
    for columns, trial in sorted(_tried_blocks(shuffler, groups), key=lambda pair: -pair[1].movement):
        shares = _shares(shuffler, columns)
        mean[columns], std[columns] = shares * trial.rise, shares * trial.error
    return Importances(mean, std)


class _Shuffler:
    def __init__(self, sample: Sample, parts: list[Unseen], rng: np.random.Generator, threads: int) -> None:
        self.sample, self.rng, self.threads, self.n_trials = sample, rng, threads, 0
        rows = np.concatenate([part.rows for part in parts])
        shuffles = int(np.clip(most_importance_rows(sample) // len(rows), 1, _MOST_SHUFFLES))
        self.parts = [
            Unseen(each.repeat(shuffles), ensemble, None if bags is None else bags.repeat(shuffles, axis=1))
            for each, ensemble, bags in parts
        ]
        self.rows = rows.repeat(shuffles)
        self.unseen = sample.take(self.rows)  # a copy, in which columns are shuffled and put back
        self.shares = self.unseen.weights / self.unseen.weights.sum()
        deviations = sample.targets - sample.mean
        self.reach = np.abs(deviations).max() or 1.0
        self.baseline = np.average(((deviations / self.reach) ** 2).sum(axis=1), weights=sample.weights) or 1.0
        self.answers = self._predict()
        self.losses = self._distances(self.unseen.targets, self.answers)

    def _predict(self) -> np.ndarray:
        blocks = np.split(self.unseen.X, np.cumsum([len(part.rows) for part in self.parts])[:-1])
        pairs = zip(self.parts, blocks, strict=True)
        return np.concatenate([part.ensemble.predict(X, self.threads, part.bags) for part, X in pairs])

    def _distances(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return self.sample.task.squared_errors(targets, answers, self.reach) / self.baseline

    def trial(self, columns: np.ndarray) -> _Trial:
        self.n_trials += 1
        X, donors = self.unseen.X, self.rng.integers(len(self.sample), size=len(self.rows))
        own = X[:, columns]
        X[:, columns] = self.sample.X[np.ix_(donors, columns)]
        answers = self._predict()
        X[:, columns] = own

        rises = self._distances(self.unseen.targets, answers) - self.losses
        rise = float((self.shares * rises).sum())
        of_units = np.bincount(self.unseen.units, self.shares * (rises - rise))
        moves = self._distances(self.sample.task.as_targets(self.answers), answers)
        return _Trial(rise, float(np.sqrt((of_units**2).sum())), float((self.shares * moves).sum()))


def _tried_blocks(shuffler: _Shuffler, groups: list[np.ndarray]) -> list[tuple[np.ndarray, _Trial]]:
    """Blocks of whole groups that cover all columns. Each is one group, as far as the trials last."""

    def columns_of(block: np.ndarray) -> np.ndarray:
        return np.concatenate([groups[index] for index in block])

    def split(block: np.ndarray, count: int) -> list[tuple[np.ndarray, _Trial]]:
        return [(piece, shuffler.trial(columns_of(piece))) for piece in np.array_split(block, min(count, len(block)))]

    tried = split(np.arange(len(groups)), len(groups) if len(groups) <= _MOST_TRIALS else _FIRST_BLOCKS)
    while shuffler.n_trials < _MOST_TRIALS:
        divisible = [place for place, (block, _) in enumerate(tried) if len(block) > 1]
        if not divisible:
            break
        block, _ = tried.pop(max(divisible, key=lambda place: tried[place][1].movement))
        tried += split(block, _PIECES)
    return [(columns_of(block), trial) for block, trial in tried]


def _shares(shuffler: _Shuffler, columns: np.ndarray) -> np.ndarray:
    """Each column's part of their joint importance: by how far it moves the predictions alone, or else evenly."""
    if 1 < len(columns) <= _MOST_TRIALS - shuffler.n_trials:
        movements = np.array([shuffler.trial(alone).movement for alone in columns[:, None]])
        if movements.any():
            return movements / movements.sum()
    return np.full(len(columns), 1 / len(columns))
