"""An ensemble's scores as ONNX operators, for rows in which whatever is no level's index has become a blank."""

import numpy as np

from smoothforest.curves.splines import Curves
from smoothforest.interop.exported import Forest, forests_of, outline_of
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.interop.onnx_bumps import bump_sum, novelty_squared
from smoothforest.interop.onnx_curves import apply_curves
from smoothforest.interop.onnx_trees import CHUNK, plain_sum, smoothed_sum
from smoothforest.model.ensemble import Ensemble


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
        sizes.append(trees.n_trees * trees.n_outputs if bandwidths is None else max(CHUNK, largest_tree))
    return max(sizes)


def _curve_terms(onnx: Builder, curves: Curves, level_starts: np.ndarray, X: Value) -> tuple[Value, list[Value]]:
    """What the trees see of the rows, and the parts of the additive term."""
    warped, terms = X, [onnx.MatMul(onnx.cast(onnx.IsNaN(X), np.float64), curves.blank_effects)]
    if level_starts[-1]:
        effects = _with_blank_levels(curves.level_effects, level_starts, 0)
        terms.append(onnx.ReduceSum(onnx.Gather(effects, _levels(onnx, level_starts, X)), [1], keepdims=0))
    if len(curves.knots):
        curved, source = np.flatnonzero(np.diff(curves.knot_starts)), np.arange(len(curves.reach))
        of_curved, additive = apply_curves(onnx, curves, curved, onnx.columns(X, curved))
        source[curved] = len(source) + np.arange(len(curved))
        warped = onnx.columns(onnx.Concat(X, of_curved, axis=1), source)
        terms.append(additive)
    return warped, terms


def _forest_sum(onnx: Builder, forest: Forest, inputs: Value) -> Value:
    trees, outline = forest.trees, outline_of(forest.trees)
    source = trees.feature[outline.splits].astype(np.int64)
    if (on_level := ~trees.is_numeric[source]).any():
        # A split on a category compares the level's position in its tree. Those follow the columns.
        categories = np.flatnonzero(~trees.is_numeric)
        pairs = np.stack([trees.owner[outline.splits], np.searchsorted(categories, source)])[:, on_level]
        (tree, category), pair = np.unique(pairs, axis=1, return_inverse=True)
        positions = _with_blank_levels(trees.positions.T, trees.level_starts, np.nan).T
        levels = onnx.columns(_levels(onnx, trees.level_starts, inputs), category)
        placed = onnx.Gather(positions.ravel(), onnx.Add(levels, tree * positions.shape[1]))
        inputs = onnx.Concat(inputs, onnx.cast(placed, np.float64), axis=1)
        source[on_level] = trees.n_columns + pair.ravel()
    tree_sum = plain_sum if forest.bandwidths is None else smoothed_sum
    return tree_sum(onnx, forest, outline, inputs, source)


def _with_blank_levels(by_level: np.ndarray, level_starts: np.ndarray, of_blanks: float) -> np.ndarray:
    """With one more row after each category's levels."""
    return np.insert(by_level, np.unique(level_starts)[1:], of_blanks, axis=0)


def _levels(onnx: Builder, level_starts: np.ndarray, X: Value) -> Value:
    """(rows, categories): indices into a table from `_with_blank_levels`."""
    n_levels = np.diff(level_starts)
    categories = np.flatnonzero(n_levels)
    codes = onnx.columns(X, categories)
    codes = onnx.Where(onnx.IsNaN(codes), n_levels[categories].astype(np.float64), codes)
    return onnx.Add(onnx.cast(codes, np.int64), level_starts[categories] + np.arange(len(categories)))
