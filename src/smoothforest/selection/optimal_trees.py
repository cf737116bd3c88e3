"""Optimal trees selection: rank the trees on their own left-out rows, then keep those that improve the ensemble."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.growing import Forest
from smoothforest.trees.sample import Sample
from smoothforest.trees.traversal import find_leaves

# Losses this close are equal: rounding, and so the target's units, must not decide.
_DIGITS = 10
FEWEST_TREES = 10


class Selection(NamedTuple):
    """A record of the selection. Trees are numbered in the order that they were grown."""

    ranking: np.ndarray  # all trees, best first
    errors: np.ndarray  # by tree: error rate or mean squared error on its left-out rows; NaN if it has none
    accepted: np.ndarray  # by candidate, which are the first trees of `ranking`
    loss_before: np.ndarray  # by candidate: the Brier score or mean squared error of the trees kept so far
    loss_after: np.ndarray  # by candidate: the same with the candidate added
    head_start: int  # the candidates that were kept whatever their loss: 1, or FEWEST_TREES after a stall

    @property
    def candidates(self) -> np.ndarray:
        return self.ranking[: len(self.accepted)]

    @property
    def kept(self) -> np.ndarray:
        return self.candidates[self.accepted]


class _Rows(NamedTuple):
    targets: np.ndarray
    weights: np.ndarray
    is_ranked: np.ndarray
    is_judged: np.ndarray


def select(sample: Sample, forest: Forest, n_candidates: int, holdout: np.ndarray | None, threads: int) -> Selection:
    """Choose among the best `n_candidates` trees, judging each on its left-out rows or on the `holdout` mask.

    A kept tree votes only on rows that it never saw. A row without such a tree gets the mean target. On noisy
    data that beats any lone tree, and selection stalls at a handful. It then starts again from the best few. On a
    holdout every tree votes on every row, so that cannot happen.
    """
    is_classifier, everywhere = sample.labels is not None, np.ones(len(sample), bool)
    unit = sample.task.plain_link.origin_and_unit(sample.targets)[1][0]
    rows = _Rows(sample.targets, sample.weights, *((everywhere,) * 2 if holdout is None else (~holdout, holdout)))
    values, bags = forest.trees.value, forest.bags
    leaves = find_leaves(forest.trees, sample.X, threads, bags)

    losses = np.empty((len(bags), 2))

    def assess(span: slice) -> None:
        _assess(values, leaves[span], bags[span], rows, 1 / unit, losses[span])

    run_tasks(assess, spans(len(bags), 4 * len(sample), threads), threads)
    wrong, squared = losses.T
    ranking = np.lexsort((squared.round(_DIGITS), (wrong if is_classifier else squared).round(_DIGITS)))

    steps, accepted = np.empty((n_candidates, 2)), np.zeros(n_candidates, bool)
    for head_start in (1, min(FEWEST_TREES, n_candidates)) if holdout is None else (1,):
        accepted[:] = np.arange(n_candidates) < head_start
        votes = np.tile(sample.mean, (len(sample), 1)), np.zeros(len(sample))
        _add_greedily(values, leaves, bags, ranking, rows, 1 / unit, *votes, steps, accepted)
        if accepted.sum() >= FEWEST_TREES:
            break
    with np.errstate(over="ignore"):
        before, after = steps.T * unit**2
        return Selection(ranking, wrong if is_classifier else squared * unit**2, accepted, before, after, head_start)


@compiled
def _assess(
    values: np.ndarray, leaves: np.ndarray, bags: np.ndarray, rows: _Rows, scale: float, losses: np.ndarray
) -> None:
    """Each tree's error rate and mean squared error."""
    targets, outputs = rows.targets, values.shape[1]
    for tree in range(len(bags)):
        total = wrong = squared = 0.0
        for row in range(len(targets)):
            if bags[tree, row] == 0 and rows.is_ranked[row]:
                leaf, weight, vote = leaves[tree, row], rows.weights[row], 0
                for output in range(outputs):
                    squared += weight * ((values[leaf, output] - targets[row, output]) * scale) ** 2
                    vote = output if values[leaf, output] > values[leaf, vote] else vote
                is_right = targets[row, vote] == (values[leaf, 0] > 0.5 if outputs == 1 else 1)
                wrong += weight * (not is_right)
                total += weight
        losses[tree, 0], losses[tree, 1] = wrong / total, squared / total


@compiled
def _add_greedily(
    values: np.ndarray,
    leaves: np.ndarray,
    bags: np.ndarray,
    ranking: np.ndarray,
    rows: _Rows,
    scale: float,
    means: np.ndarray,
    voters: np.ndarray,
    steps: np.ndarray,
    accepted: np.ndarray,
) -> None:
    for step in range(len(accepted)):
        tree = ranking[step]
        total = before = after = 0.0
        for row in range(len(means)):
            if bags[tree, row] == 0 and rows.is_judged[row]:
                weight = rows.weights[row]
                total += weight
                for output in range(means.shape[1]):
                    mean = means[row, output]
                    moved = mean + (values[leaves[tree, row], output] - mean) / (voters[row] + 1)
                    before += weight * ((mean - rows.targets[row, output]) * scale) ** 2
                    after += weight * ((moved - rows.targets[row, output]) * scale) ** 2
        steps[step, 0], steps[step, 1] = before / total, after / total
        accepted[step] |= after < before * (1 - 10.0**-_DIGITS)
        for row in range(len(means) * accepted[step]):
            if bags[tree, row] == 0:
                voters[row] += 1
                for output in range(means.shape[1]):
                    means[row, output] += (values[leaves[tree, row], output] - means[row, output]) / voters[row]
