"""The trees that move a model's answers at repeated inputs, and leave those for new inputs nearly as they are.

A model is tuned with all rows of an input left out together, which keeps its scores and intervals honest for new
inputs, but makes it timid about the inputs that it has seen many times. Each of these trees gives every cell a leaf
with the move that it deserves. Decoys, made-up inputs that deserve no move, keep those leaves small.
The few rows with extreme targets, such as an experimenter's best runs, are trusted in the same way.
"""

from dataclasses import replace

import numpy as np

from smoothforest.assessment.fit import Fit, LeftOut
from smoothforest.columns.repeats import input_cells
from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.extremes import far_above_the_rest
from smoothforest.repeats.cells import Cells, cells_of, trust_in
from smoothforest.trees.arrays import Trees, join
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.jitter import crossed, jitter
from smoothforest.trees.sample import Sample, sums_by
from smoothforest.trees.traversal import find_leaves

_TREES, _DECOYS_PER_CELL = 8, 3
_MOST_MOVED_CELLS, _MOST_JUDGED_ROWS, _MOST_SMALL_NODES = 10_000, 5000, 400
_LEAST_MOVE = 0.015  # of the targets' spread, or of a probability
_TRUST_IN_EXTREMES = 0.7
_LEAK = 0.05  # of a move's square reaches new inputs


def with_repeats(fit: Fit, sample: Sample, rng: np.random.Generator, threads: int) -> Fit:
    """The fit as it is, unless repeated inputs say something that its model does not, and no constraint forbids it."""
    if sample.is_constant or sample.monotonic is not None:
        return fit
    of_row, extremes = input_cells(sample.X), _extremes(fit.ensemble, sample)
    if of_row.max() + 1 == len(sample) and not len(extremes):
        return fit
    unit = float(sample.task.plain_link.origin_and_unit(sample.targets)[1][0])
    cells = cells_of(sample, of_row, unit)
    ensemble, X = fit.ensemble, sample.X[cells.first_rows]
    left_out = fit.left_out or fit.out_of_bag(sample, _MOST_JUDGED_ROWS, rng, threads)
    asked = np.union1d(_cells_to_ask(cells, rng), of_row[extremes])
    scores = ensemble.scores(X[asked], threads)
    answers = cells.means.copy()
    answers[asked] = sample.task.as_targets(ensemble.link(scores))

    trust = _trust(sample, cells, asked, answers, left_out, unit)
    trust[of_row[extremes]] = np.maximum(trust[of_row[extremes]], _TRUST_IN_EXTREMES)
    shifts = (trust[:, None] * (cells.means - answers))[asked]
    is_moved = np.abs(shifts).max(axis=1) > _LEAST_MOVE * unit
    if not is_moved.any():
        return fit
    moves = ensemble.link.moves(scores, answers[asked] + shifts) * is_moved[:, None]
    ensemble = replace(ensemble, repeats=_trees_for(moves, X[asked], sample, ensemble, rng, threads))
    if left_out is None or (fit.is_selected and fit.left_out is None):
        return replace(fit, ensemble=ensemble)
    return replace(fit, ensemble=ensemble, left_out=_with_leak(left_out, ensemble, sample, rng))


def smallest_form(repeats: Trees | None) -> Trees | None:
    """For a model that is to be small: one tree, which makes the same moves, or none if the cells are many."""
    if repeats is None or repeats.starts[1] > _MOST_SMALL_NODES:
        return None
    first = repeats.take(np.array([0]))
    return first._replace(value=first.value * repeats.n_trees)


def _extremes(ensemble: Ensemble, sample: Sample) -> np.ndarray:
    """The rows of the few targets far from all others, which smoothing would take for noise and plain trees keep."""
    if ensemble.bandwidths is None or sample.labels is not None:
        return np.zeros(0, np.int64)
    return np.concatenate([far_above_the_rest(side * sample.targets[:, 0]) for side in (1, -1)])


def _cells_to_ask(cells: Cells, rng: np.random.Generator) -> np.ndarray:
    """A bounded number, the fullest first."""
    shuffled = rng.permutation(len(cells.counts))
    return np.sort(shuffled[np.argsort(-cells.counts[shuffled], kind="stable")[:_MOST_MOVED_CELLS]])


def _trust(
    sample: Sample, cells: Cells, asked: np.ndarray, answers: np.ndarray, left_out: LeftOut | None, unit: float
) -> np.ndarray:
    judged, as_new = asked, answers[asked]
    if left_out is not None and (is_asked := np.isin(cells.of_row[left_out.rows], asked)).any():
        judged, of_row, counts = np.unique(
            cells.of_row[left_out.rows[is_asked]], return_inverse=True, return_counts=True
        )
        as_new = sums_by(of_row, sample.task.as_targets(left_out.predictions[is_asked])) / counts[:, None]
    surprises, in_sample = (
        (((cells.means[judged] - each) / unit) ** 2).sum(axis=1) for each in (as_new, answers[judged])
    )
    # A move helps when its input comes again, and harms a little whenever a new input lands in its leaf.
    returns = cells.chance_of_a_repeat * np.maximum(1, (cells.counts - 1) ** 2)
    worth = returns / (returns + _LEAK * (1 - cells.chance_of_a_repeat))
    return trust_in(cells, judged, surprises, in_sample) * np.where(worth > 0.5, worth, 0)


def _trees_for(
    moves: np.ndarray, X: np.ndarray, sample: Sample, ensemble: Ensemble, rng: np.random.Generator, threads: int
) -> Trees:
    """`X` has a row for each cell. Every tree has its own decoys, and grows until each leaf has one move."""
    moved, trees = np.flatnonzero(moves.any(axis=1)), []
    labels = moves @ rng.uniform(0.5, 1.5, moves.shape[1])  # one number that differs where the moves do
    growth = Growth(1, max(1, min(3, sample.n_columns // 2)), with_replacement=False)
    for _ in range(_TREES):
        decoys = _new_only(crossed(X[np.repeat(moved, _DECOYS_PER_CELL)], X, 0.5, rng), X)
        warped = ensemble.warp(np.vstack([X, decoys]))[0]
        targets = np.append(labels, np.zeros(len(decoys)))[:, None]
        tree = grow(
            Sample(warped, sample.level_starts, targets, np.ones(len(warped)), np.arange(len(warped))), growth, rng
        ).trees
        value = np.zeros((len(tree.jump), moves.shape[1]))
        value[find_leaves(tree, warped[moved], threads)[0]] = moves[moved] / _TREES
        trees.append(tree._replace(value=value))
    return join(trees)


def _new_only(rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    cells = input_cells(np.vstack([seen, rows]))
    return rows[cells[len(seen) :] > cells[: len(seen)].max()]


def _with_leak(left_out: LeftOut, ensemble: Ensemble, sample: Sample, rng: np.random.Generator) -> LeftOut:
    """Left-out answers, with as much added as reaches a new input, so that intervals still cover those."""
    far_rows = rng.integers(len(sample), size=len(left_out.rows))
    made_up = _new_only(jitter(sample.X, far_rows, sample.is_numeric, rng), sample.X)
    if sample.n_units == len(sample) or not len(made_up):  # such rows were left out singly, and their inputs stayed
        return left_out
    leaks = ensemble.scores(made_up) - replace(ensemble, repeats=None).scores(made_up)
    link, answers = ensemble.link, sample.task.as_targets(left_out.predictions)
    scores = link.moves(np.zeros_like(answers), answers) + np.resize(leaks, answers.shape)
    return left_out._replace(predictions=link(scores))
