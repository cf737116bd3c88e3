"""Making the blend monotone, without losing what its bumps know of a constrained column's interactions.

Bumps and bends cannot promise to be monotone, so they are fitted freely and then imitated by features that can. The
mass of a smoothed tree's node is such a feature if its path goes only up in the constrained columns, or only down:

                 root            0  free: any coefficient
             area <= a?
            |          |
        node -        node +     +  at least 0        -  at most 0
                    area <= b?
                     |     |
                  unused   node +
"""

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member, shared_bandwidths
from smoothforest.bumps.term import Bumps
from smoothforest.curves.splines import apply_curves
from smoothforest.numerics.ridge import signed_ridge
from smoothforest.smoothing.snapping import snap_thresholds
from smoothforest.smoothing.traversal import SmoothedTrees
from smoothforest.trees.arrays import Trees
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.jitter import jitter
from smoothforest.trees.sample import Sample

_ROWS, _MOST_BUMPS = 2000, 400
_GROWTH = Growth(100, 1, share=0.1, with_replacement=False, random_thresholds=True, max_depth=4)
_BANDWIDTH = 0.3
_LEAST_PENALTY, _PENALTY_PER_MISS = 0.001, 30
_UP, _DOWN = 1, 2  # bits, for the ways that a path has gone


def made_safe(members: list[Member], bench: Bench, rng: np.random.Generator) -> list[Member]:
    """The members without their unsafe parts, and one more that imitates those.

    Its left-out scores are its misses, so that a false constraint shows in the errors.
    """
    basis, directions = bench.basis, np.array(bench.sample.monotonic)
    of_terms = directions[basis.column_of_term]
    bumps = next((member.bumps for member in members if member.bumps is not None), None)
    unsafe = sum(
        (member.coefficients for member in members if member.coefficients is not None), np.zeros((len(of_terms), 1))
    )
    unsafe = unsafe * (of_terms != 0)[:, None]
    if bumps is None and not unsafe.any():
        return members

    made_up = jitter(bench.raw, np.resize(rng.permutation(len(bench.raw)), _ROWS), bench.sample.is_numeric, rng)
    X = np.vstack([bench.raw[bench.assessed], made_up])
    warped = apply_curves(basis.base, basis.level_starts, X).warped
    terms = basis.terms(X).T
    wanted = terms @ unsafe + (0 if bumps is None else bumps.scores(X, warped, bench.threads))
    imitation = _imitate(wanted, X, warped, terms, bumps, bench, rng)
    misses = (imitation.left_out - wanted)[: len(bench.assessed)]

    def safe(member: Member) -> Member:
        coefficients = None if member.coefficients is None else member.coefficients * (of_terms == 0)[:, None]
        return member._replace(coefficients=coefficients, bumps=None)

    return [*map(safe, members), imitation._replace(left_out=misses)]


def _imitate(
    wanted: np.ndarray,
    X: np.ndarray,
    warped: np.ndarray,
    terms: np.ndarray,
    bumps: Bumps | None,
    bench: Bench,
    rng: np.random.Generator,
) -> Member:
    """Its `left_out` holds its scores for X, which starts with the assessed rows. It is not fitted to those."""
    sample, basis, directions = bench.sample, bench.basis, np.array(bench.sample.monotonic)
    trees, widths = _random_trees(warped, bumps, sample, rng)
    nodes, node_signs = _safe_nodes(trees, directions)
    term_signs = directions[basis.column_of_term] * basis.is_curve
    used_terms = np.flatnonzero((directions[basis.column_of_term] != 0) & ~basis.is_bend)
    blocks = [terms[:, used_terms], _node_masses(trees, widths, warped, bench.threads)[nodes].T, np.zeros((len(X), 0))]
    if bumps is not None:
        bumps = _in_free_columns(bumps, sample.is_free)
        blocks[2] = bumps.shapes(X, warped, _MOST_BUMPS)

    design = np.column_stack(blocks)
    signs = np.concatenate([term_signs[used_terms], node_signs, np.zeros(blocks[2].shape[1])])
    solved, intercept = _solve(design[len(bench.assessed) :], wanted[len(bench.assessed) :], signs)
    of_terms, of_nodes, heights = np.split(solved, np.cumsum([len(used_terms), len(nodes)]))
    coefficients, steps = np.zeros((terms.shape[1], 1)), np.zeros((len(trees.jump), 1))
    coefficients[used_terms], steps[nodes] = of_terms, of_nodes
    return Member(
        left_out=intercept + design @ solved,
        intercept=intercept,
        coefficients=coefficients,
        trees=trees._replace(value=_summed_along_paths(trees, steps)),
        bandwidths=widths,
        bumps=bumps and bumps._replace(heights=heights.copy()),
    )


def _solve(design: np.ndarray, wanted: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What cannot be imitated acts as noise, so where there is much of it the fit is made again under more penalty."""
    centre, mean = design.mean(axis=0), wanted.mean(axis=0)
    design, wanted = design - centre, wanted - mean
    solved = signed_ridge(design, wanted, signs, _LEAST_PENALTY)
    penalty = _PENALTY_PER_MISS * np.var(wanted - design @ solved) / (np.var(wanted) or 1)
    if penalty > 3 * _LEAST_PENALTY:
        solved = signed_ridge(design, wanted, signs, penalty)
    return solved, mean - centre @ solved


def _in_free_columns(bumps: Bumps, is_free: np.ndarray) -> Bumps:
    """Of a height that suits the ridge's penalty."""
    centres = np.ascontiguousarray(bumps.centres[:_MOST_BUMPS, is_free[bumps.coordinates.column]])
    return Bumps(bumps.coordinates.scaled(is_free * 1.0), centres, 10 * bumps.mix / bumps.mix.sum(), bumps.heights)


def _random_trees(
    warped: np.ndarray, bumps: Bumps | None, sample: Sample, rng: np.random.Generator
) -> tuple[Trees, np.ndarray]:
    """Half the splits are in constrained columns, and the others follow the bumps' length scales."""
    chances = np.zeros(sample.n_columns)
    if bumps is not None:
        spreads = bumps.centres.var(axis=0)
        chances = np.bincount(bumps.coordinates.column, spreads, sample.n_columns) ** 0.5 * sample.is_free
    chances = chances / (chances.sum() or 1) + ~sample.is_free / np.count_nonzero(~sample.is_free)
    pool = np.repeat(np.arange(sample.n_columns), np.ceil(200 * chances).astype(np.int64))
    noise = Sample(
        warped, sample.level_starts, rng.random((len(warped), 1)), np.ones(len(warped)), np.arange(len(warped))
    )
    trees, widths = grow(noise, _GROWTH, rng, pool=pool).trees, _BANDWIDTH * sample.is_numeric
    return snap_thresholds(trees, shared_bandwidths(widths, trees.n_trees)), widths


def _levels(trees: Trees) -> list[tuple[np.ndarray, np.ndarray]]:
    """The splits at each depth, from the roots down, with their left children."""
    levels, nodes = [], trees.starts[:-1]
    while len(splits := nodes[~trees.is_leaf[nodes]]):
        levels.append((splits, splits + trees.jump[splits]))
        nodes = np.append(levels[-1][1], levels[-1][1] + 1)
    return levels


def _safe_nodes(trees: Trees, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes whose masses are monotone, and the sign that each one's coefficient must have, or 0."""
    ways = np.zeros(len(trees.jump), np.int64)
    for splits, left in _levels(trees):
        direction = directions[trees.feature[splits]]
        ways[left] = ways[splits] | np.array([0, _DOWN, _UP])[direction]
        ways[left + 1] = ways[splits] | np.array([0, _UP, _DOWN])[direction]
    nodes = np.setdiff1d(np.flatnonzero(ways != _UP | _DOWN), trees.starts)
    return nodes, np.array([0, 1, -1])[ways[nodes]]


def _node_masses(trees: Trees, widths: np.ndarray, warped: np.ndarray, threads: int) -> np.ndarray:
    """(nodes, rows)"""
    masses, smoothed = (
        np.zeros((len(trees.jump), len(warped))),
        SmoothedTrees(trees, np.ones(trees.n_trees), shared_bandwidths(widths, trees.n_trees)),
    )
    masses[trees.is_leaf] = smoothed.leaf_masses(warped, threads)
    for splits, left in reversed(_levels(trees)):
        masses[splits] = masses[left] + masses[left + 1]
    return masses


def _summed_along_paths(trees: Trees, steps: np.ndarray) -> np.ndarray:
    values = steps.copy()
    for splits, left in _levels(trees):
        values[left] += values[splits]
        values[left + 1] += values[splits]
    return values
