"""An ensemble's scores as ONNX operators, for rows in which whatever is no level's index has become a blank."""

import numpy as np

from smoothforest.curves.splines import Curves
from smoothforest.interop.exported import Forest, forests_of, outline_of
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_bumps import bump_sum, novelty_squared
from smoothforest.interop.onnx_curves import apply_curves
from smoothforest.interop.onnx_smoothed import smoothed_sum
from smoothforest.interop.onnx_trees import plain_sum
from smoothforest.model.ensemble import Ensemble

_BLANKS = np.array([np.inf, -np.inf])
_SMOOTHED_CELLS = 4096  # about the products in one round of a group of trees


def scores_of(onnx: Builder, ensemble: Ensemble, X: Value) -> Value:
    """(rows, outputs), ready for the link."""
    curves, fade = ensemble.curves, ensemble.fade
    warped, terms = (X, []) if curves is None else _curve_terms(onnx, curves, ensemble.trees.level_starts, X)
    terms += [_forest_sum(onnx, forest, warped) for forest in forests_of(ensemble).values()]
    if ensemble.bumps is not None:
        terms.append(bump_sum(onnx, ensemble.bumps, X, warped))
    scores = onnx.Sum(*terms, ensemble.intercept)
    if fade is None:
        return scores
    kept = onnx.Exp(onnx.Mul(novelty_squared(onnx, fade.support, X), -float(fade.rate)))
    return onnx.Add(fade.base, onnx.Mul(onnx.Sub(scores, fade.base), kept))


def cells_per_row(ensemble: Ensemble) -> int:
    """About the size of the largest tensor."""
    sizes = [] if ensemble.bumps is None else list(ensemble.bumps.centres.shape)
    for trees, _, bandwidths in forests_of(ensemble).values():
        sizes.append(trees.n_columns + trees.n_trees * int(np.count_nonzero(~trees.is_numeric)))
        largest_tree = int(np.diff(trees.starts).max()) // 2
        sizes.append(trees.n_trees * trees.n_outputs if bandwidths is None else max(_SMOOTHED_CELLS, largest_tree))
    return max(sizes)


def _curve_terms(onnx: Builder, curves: Curves, level_starts: np.ndarray, X: Value) -> tuple[Value, list[Value]]:
    """What the trees see of the rows, and the parts of the additive term."""
    warped, terms = X, [onnx.MatMul(onnx.cast(onnx.IsNaN(X), np.float64), curves.blank_effects)]
    if level_starts[-1]:
        categories = np.flatnonzero(n_levels := np.diff(level_starts))
        effects = np.insert(
            curves.level_effects, level_starts[categories + 1], 0, axis=0
        )  # a row for each one's blanks
        firsts = level_starts[categories] + np.arange(len(categories))
        levels = onnx.Add(_level_or_last(onnx, X, categories, n_levels[categories]), firsts)
        terms.append(onnx.ReduceSum(onnx.Gather(effects, levels), [1], keepdims=0))
    if len(curves.knots):
        curved, source = np.flatnonzero(np.diff(curves.knot_starts)), np.arange(len(curves.reach))
        of_curved, additive = apply_curves(onnx, curves, curved, onnx.columns(X, curved))
        source[curved] = len(source) + np.arange(len(curved))
        warped = onnx.columns(onnx.Concat(X, of_curved, axis=1), source)
        terms.append(additive)
    return warped, terms


def _forest_sum(onnx: Builder, forest: Forest, X: Value) -> Value:
    """Each input comes twice: with blanks that pass every threshold on the right, then on the left."""
    trees, outline = forest.trees, outline_of(forest.trees)
    column, tree = trees.feature[outline.splits].astype(np.int64), trees.owner[outline.splits]
    n_inputs, twice = trees.n_columns, onnx.columns(X, np.arange(trees.n_columns).repeat(2))
    inputs = [onnx.Where(onnx.IsNaN(twice), np.tile(_BLANKS, n_inputs), twice)]
    source = column.copy()
    # A split on a category compares the level's position in its tree. Those follow the columns.
    for category in np.unique(column[~trees.is_numeric[column]]):
        users, place = np.unique(tree[column == category], return_inverse=True)
        positions = trees.positions[users, trees.level_starts[category] : trees.level_starts[category + 1]].T
        table = np.vstack([positions.repeat(2, axis=1), np.tile(_BLANKS, len(users))], dtype=np.float32)
        inputs.append(onnx.cast(onnx.Gather(table, _level_or_last(onnx, X, category, len(positions))), np.float64))
        source[column == category] = n_inputs + place
        n_inputs += len(users)
    tree_sum = plain_sum if forest.bandwidths is None else smoothed_sum
    return tree_sum(onnx, forest, outline, onnx.Concat(*inputs, axis=1), source)


def _level_or_last(onnx: Builder, X: Value, columns: np.ndarray, n_levels: np.ndarray | int) -> Value:
    """The levels in one column or several, where a blank becomes `n_levels`."""
    codes = onnx.columns(X, columns)
    return onnx.cast(onnx.Where(onnx.IsNaN(codes), np.asarray(n_levels, np.float64), codes), np.int64)
