"""Boosting in folds, for as many rounds as the left-out rows reward."""

from typing import NamedTuple

import numpy as np

from smoothforest.boosting.rounds import WIDTH, Grown, Rows, Rules, State, boost_rounds
from smoothforest.numerics.calibration import base_scores
from smoothforest.numerics.losses import Loss
from smoothforest.threads import run_tasks
from smoothforest.trees.arrays import NODE_FIELDS, Trees, starts_of
from smoothforest.trees.random_stream import seeds_for
from smoothforest.trees.sample import Sample

_ROUNDS_AT_ONCE = 10
_LEAST_GAIN = 1e-3


class Boosted(NamedTuple):
    """Scores are the base plus the sum of the trees."""

    base: np.ndarray
    trees: Trees  # grown on all rows
    fold_trees: list[Trees]  # each as many, grown without one fold
    left_out: np.ndarray  # (rows, outputs): each fold's scores from its own trees


class Booster:
    """One sequence of trees, which can be continued. Rows of weight zero are left out."""

    def __init__(self, rows: Rows, base: np.ndarray, rules: Rules, seed: np.ndarray) -> None:
        (n_rows, n_columns), n_outputs = rows.X.shape, len(base)
        values = np.zeros((n_rows, len(rows.monotonic)), np.float32)
        values[:, :n_columns] = rows.X
        self.rows, self.rules, self.room = rows, rules, 2 ** (rules.depth + 1)
        self.parts: list[Grown] = []
        self.state = State(
            scores=np.tile(base, (n_rows, 1)),
            stream=seed.copy(),
            values=values,
            pulls=np.empty((n_outputs, n_rows), np.float32),
            curvatures=np.empty((n_outputs, n_rows), np.float32),
            order=np.empty(n_rows + 1, np.uint32),
            spans=np.empty((self.room, 3), np.int64),
            bounds=np.empty((self.room, 2)),
            totals=np.empty((2, n_outputs)),
            lanes=np.zeros((3, WIDTH), np.float32),
            fills=np.full(n_columns, np.nan),
            level_sums=np.empty((2, rows.level_starts[-1])),
            mix=np.empty(n_outputs),
        )

    def advance(self, rounds: int = _ROUNDS_AT_ONCE) -> None:
        shape = rounds, self.room
        grown = Grown(
            sizes=np.empty(rounds, np.int64),
            jump=np.zeros(shape, np.uint32),
            feature=np.zeros(shape, np.uint32),
            threshold=np.full(shape, np.inf),
            blank_left=np.ones(shape, np.bool_),
            value=np.empty((*shape, self.rows.targets.shape[1])),
            positions=np.zeros((rounds, self.rows.level_starts[-1]), np.float32),
        )
        boost_rounds(self.rows, self.rules, self.state, grown)
        self.parts.append(grown)

    def trees(self, rounds: int) -> Trees:
        grown = Grown(*(np.concatenate(field)[:rounds] for field in zip(*self.parts, strict=True)))
        is_node = np.arange(self.room) < grown.sizes[:, None]
        nodes = {name: getattr(grown, name)[is_node] for name in NODE_FIELDS}
        return Trees(starts_of(grown.sizes), **nodes, level_starts=self.rows.level_starts, positions=grown.positions)


def rows_for(sample: Sample) -> Rows:
    """The sample's columns must be near unit scale, and so must numeric targets."""
    X, is_numeric = sample.X, sample.is_numeric
    has_blanks = np.isnan(X).any(axis=0)
    low, high = (np.nan_to_num(extreme.reduce(X, axis=0)) for extreme in (np.fmin, np.fmax))
    fills = np.column_stack([np.where(is_numeric, low, -1.5) - 1, np.where(is_numeric, high, 1.5) + 1])
    fills[~has_blanks] = np.nan
    directions = np.zeros(-(-sample.n_columns // WIDTH) * WIDTH, np.float32)
    directions[: sample.n_columns] = sample.monotonic or 0
    restless = np.flatnonzero(has_blanks | ~is_numeric)
    return Rows(
        X, sample.level_starts, restless, fills, directions, sample.targets, sample.weights / sample.weights.mean()
    )


def boost(
    rows: Rows, fold_of: np.ndarray, rules: Rules, most_rounds: int, rng: np.random.Generator, threads: int
) -> Boosted:
    """The folds' boosters and the final one advance side by side, until the left-out loss has stopped falling.

    Rows of fold -1 are never left out.
    """
    n_folds, is_judged = int(fold_of.max()) + 1, fold_of >= 0
    base = base_scores(Loss(rows.targets, rows.weights, rules.is_log_loss))
    loss = Loss(rows.targets[is_judged], rows.weights[is_judged], rules.is_log_loss)
    boosters = [
        Booster(rows._replace(weights=rows.weights * (fold_of != fold)), base, rules, seeds_for(1, rng))
        for fold in range(n_folds + 1)
    ]
    left_out = best = np.zeros_like(rows.targets)
    best_loss, best_rounds, rounds = np.inf, 0, 0
    while rounds < min(most_rounds, 1.2 * best_rounds + 2 * _ROUNDS_AT_ONCE):
        run_tasks(Booster.advance, boosters, threads)
        rounds += _ROUNDS_AT_ONCE
        for fold, booster in enumerate(boosters[:-1]):
            left_out[fold_of == fold] = booster.state.scores[fold_of == fold]
        if (value := _mean_loss(loss, left_out[is_judged])) < best_loss * (1 - _LEAST_GAIN):
            best, best_loss, best_rounds = left_out.copy(), value, rounds
    *fold_trees, trees = (booster.trees(best_rounds) for booster in boosters)
    return Boosted(base, trees, fold_trees, best)


def _mean_loss(loss: Loss, scores: np.ndarray) -> float:
    evaluation = loss(scores)
    return evaluation.value if loss.is_log_loss else evaluation.variance
