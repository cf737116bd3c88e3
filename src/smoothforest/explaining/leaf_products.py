"""Trees as sums of products. A leaf is a box, and a row's mass in it is the product of its masses in the box's sides.

Each node has a factor: the row's mass in the interval that its path leaves of the column that its parent splits. A
leaf's factors are, for each column, the deepest on its path. Roots stand for the whole line, where the mass is 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.explaining.products import WIDTH, Products, Terms
from smoothforest.lanes import fill, larger, load, smaller, store, where
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.kernels import distribution
from smoothforest.smoothing.layout import FIRST_NODE_END, lay_out, node_at
from smoothforest.trees.arrays import Trees, starts_of
from smoothforest.trees.columns import value_in

_NODES_AT_ONCE = 8000  # so that the table of factors stays in the cache


class _Cuts(NamedTuple):
    """By node, and read at splits."""

    interval: np.ndarray  # the node whose factor is the interval that it cuts
    sharpness: np.ndarray  # infinite for a plain split


def leaf_products(ensemble: Ensemble) -> Iterator[Products]:
    """The ensemble's trees and those of its repeats, a few at a time."""
    ensemble = ensemble.with_one_list_of_trees()
    trees, bandwidths = ensemble.trees, ensemble.bandwidths
    is_gaussian = bandwidths is not None and bandwidths.kernel == "gaussian"
    firsts = np.unique(trees.starts[:-1] // _NODES_AT_ONCE, return_index=True)[1]
    for chosen in np.split(np.arange(trees.n_trees), firsts[1:]):
        some = trees.take(chosen)
        if bandwidths is None:
            sharpness = np.full(len(some.jump), np.inf)
        else:
            sharpness = bandwidths.sharpness[bandwidths.set_of_tree[chosen][some.owner], some.feature]
        yield _products_of(some, ensemble.weights[chosen], _Cuts(_intervals_cut(some), sharpness), is_gaussian)


def _products_of(trees: Trees, weights: np.ndarray, cuts: _Cuts, is_gaussian: bool) -> Products:
    def fill_table(_: np.ndarray, warped: np.ndarray, table: np.ndarray) -> None:
        _fill_masses(trees, cuts, is_gaussian, warped, np.empty(WIDTH), np.empty_like(table), table)

    return Products(_leaf_terms(trees, weights), fill_table)


def _intervals_cut(trees: Trees) -> np.ndarray:
    """Of a split's two bounding ancestors the later one is nearer, and the interval is that of its child."""
    layout, root = lay_out(trees), trees.starts[trees.owner]
    nearest = np.maximum(layout.below, layout.above)
    ancestor = node_at(nearest, root)
    return np.where(nearest < FIRST_NODE_END, root, ancestor + trees.jump[ancestor] + (layout.below > layout.above))


def _leaf_terms(trees: Trees, weights: np.ndarray) -> Terms:
    splits, leaves = np.flatnonzero(~trees.is_leaf), np.flatnonzero(trees.is_leaf)
    parent = np.arange(len(trees.jump))  # a root is its own
    parent[splits + trees.jump[splits]] = parent[splits + trees.jump[splits] + 1] = splits
    column, is_root = trees.feature[parent].astype(np.int64), parent == np.arange(len(parent))

    terms, nodes = [np.arange(len(leaves))], [leaves]  # the paths, from the leaves upwards
    while len(nodes[-1]):
        goes_on = ~is_root[parent[nodes[-1]]]
        terms.append(terms[-1][goes_on])
        nodes.append(parent[nodes[-1][goes_on]])
    term, node = np.concatenate(terms), np.concatenate(nodes)
    deepest = np.unique(term * trees.n_columns + column[node], return_index=True)[1]
    heights = trees.value[leaves] * weights[trees.owner[leaves], None]
    return Terms(starts_of(np.bincount(term[deepest])), node[deepest], column, heights)


@compiled
def _fill_masses(
    trees: Trees, cuts: _Cuts, is_gaussian: bool, X: np.ndarray, inputs: np.ndarray, under: np.ndarray, mass: np.ndarray
) -> None:
    """`under` gets the mass that lies below each node's interval."""
    zero = fill(load(inputs, 0, WIDTH), 0)
    for tree in range(len(trees.starts) - 1):
        root, positions = trees.starts[tree], trees.positions[tree]
        store(under, root * WIDTH, zero)
        store(mass, root * WIDTH, zero + 1)
        for node in range(root, trees.starts[tree + 1]):
            if not trees.jump[node]:
                continue
            for lane in range(WIDTH):
                inputs[lane] = value_in(X, lane, trees.feature[node], trees.level_starts, positions)
            x, threshold = load(inputs, 0, WIDTH), trees.threshold[node]
            if cuts.sharpness[node] == np.inf:
                up_to_cut = where(x <= threshold, zero + 1, zero)
            else:
                up_to_cut = distribution((threshold - x) * cuts.sharpness[node], is_gaussian, False)[0]
            up_to_cut = where(x != x, trees.blank_left[node], up_to_cut)

            whole, left = cuts.interval[node] * WIDTH, (node + trees.jump[node]) * WIDTH
            low, inside = load(under, whole, WIDTH), load(mass, whole, WIDTH)
            left_mass = smaller(larger(up_to_cut - low, 0), inside)
            store(under, left, low)
            store(mass, left, left_mass)
            store(under, left + WIDTH, low + left_mass)
            store(mass, left + WIDTH, inside - left_mass)
