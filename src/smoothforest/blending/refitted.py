"""Shallow random trees whose leaf values are fitted all together, beside the additive term.

A smoothed tree is linear in its leaf values, so they can be fitted by ridge regression on the leaves' masses. The trees
are grown without the target, which makes the leave-one-out residuals exact. It amounts to a Gaussian process whose
kernel is the chance that two blurred rows share a leaf.
"""

import numpy as np

from smoothforest.blending.member import Member
from smoothforest.curves.additive import AdditiveBasis
from smoothforest.numerics.ridge import RidgePath, ridge_path
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.threads import run_tasks
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_GROWTH = Growth(200, 1, share=0.3, with_replacement=False, random_thresholds=True, max_depth=5)
_BANDWIDTH = 0.45
# Prior variances of the trees, the straight terms and the bends: for interactions, and for nearly linear tables.
_MIXES = np.array([[1.0, 0.5, 0.12], [1.0, 18.0, 1.6]])


def refitted_trees(
    sample: Sample,
    raw: np.ndarray,
    basis: AdditiveBasis,
    relevance: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
    threads: int,
) -> Member:
    """`sample` is warped and `raw` is its X as given. `rows` are those to fit on, and those to assess."""
    fitted, assessed = rows
    own = sample.take(fitted)
    draws = np.sqrt(relevance)
    pool = np.repeat(np.arange(len(draws)), np.round(draws / draws.sum() * max(200, 4 * len(draws))).astype(np.int64))
    trees = grow(own.with_targets(rng.random((len(own), 1))), _GROWTH, rng, threads, pool).trees
    bandwidths = _BANDWIDTH * (sample.is_numeric | (sample.labels is not None))  # blurring levels helped classes only
    smoothing = Bandwidths("gaussian", bandwidths[None], np.zeros(trees.n_trees, np.int64))
    smoothed = SmoothedTrees(trees, np.ones(trees.n_trees), smoothing)

    weights = np.maximum(own.weights, 1e-6 * own.weights.max())
    weights /= weights.sum()
    roots, mean = np.sqrt(weights), weights @ own.targets
    scale, is_bend = (relevance / relevance.max())[basis.column_of_term, None] ** 0.35, basis.is_bend
    terms = basis.terms(raw[fitted]) * scale
    blocks = [smoothed.leaf_masses(own.X, threads), terms[~is_bend], terms[is_bend]]
    centres = [block @ weights.astype(block.dtype) for block in blocks]
    for block, centre in zip(blocks, centres, strict=True):
        block -= centre[:, None]
        block *= roots.astype(block.dtype)
    halves = run_tasks(lambda half: half.T @ half, np.array_split(blocks[0], 2), threads)
    grams = [np.add(*halves, dtype=np.float64), *(block.T @ block for block in blocks[1:])]
    traces = np.array([np.trace(gram) for gram in grams])
    mixes = _MIXES / np.where(traces > 1e-9, traces, np.inf)

    def path_of(mix: np.ndarray) -> RidgePath:
        gram = mix[0] * grams[0] + mix[1] * grams[1] + mix[2] * grams[2]
        return ridge_path(gram, (own.targets - mean) * roots[:, None], roots, own.units, own.evidence.sum())

    duals, residuals, costs = map(np.array, zip(*run_tasks(path_of, list(mixes), threads), strict=True))
    belief = np.exp(costs.min() - costs)
    belief /= belief.sum()
    dual_of_block = np.einsum("mb,mro->bro", mixes, np.einsum("mp,mpro->mro", belief, duals))
    solved = [block @ dual.astype(block.dtype) for block, dual in zip(blocks, dual_of_block, strict=True)]
    intercept = mean - sum(centre.astype(np.float64) @ each for centre, each in zip(centres, solved, strict=True))

    value, coefficients = np.zeros((len(trees.jump), len(mean))), np.empty((len(terms), len(mean)))
    value[trees.is_leaf], coefficients[~is_bend], coefficients[is_bend] = solved
    trees, coefficients = trees._replace(value=value), coefficients * scale
    scores = np.empty_like(sample.targets)
    scores[fitted] = own.targets - np.einsum("mp,mpro->ro", belief, residuals) / roots[:, None]
    if len(others := np.setdiff1d(assessed, fitted)):
        of_trees = SmoothedTrees(trees, np.ones(trees.n_trees), smoothing).evaluate(sample.X[others], threads)[0]
        scores[others] = intercept + of_trees + basis.terms(raw[others]).T @ coefficients
    return Member(scores[assessed], intercept, coefficients, trees, bandwidths)
