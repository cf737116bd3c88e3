from dataclasses import replace

import numpy as np
import oracle
import pytest
from made_up import awkward_sample

from smoothforest.tasks.task import task_for
from smoothforest.trees.bags import draw_bags
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.levels import draw_positions
from smoothforest.trees.sample import Sample
from smoothforest.trees.traversal import find_leaves, sum_of_trees


def in_bag_nodes(sample, forest):
    for tree, bag in enumerate(forest.bags):
        X = oracle.as_seen_by(forest.trees, tree, sample.X)
        for node, depth, rows in oracle.nodes_with_rows(forest.trees, tree, sample.X, np.flatnonzero(bag)):
            yield node, depth, X[rows], sample.targets[rows], sample.weights[rows] * bag[rows]


def assert_split_is_best(trees, node, X, targets, weights, min_leaf):
    found = oracle.squared_error(targets, weights, oracle.goes_left(trees, node, X))
    assert found == pytest.approx(oracle.least_squared_error(X, targets, weights, min_leaf), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("classes", [None, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_every_split_is_the_best_and_every_leaf_a_mean_that_cannot_split(seed, classes):
    sample, min_leaf = awkward_sample(seed, 200, classes), 1 + seed // 2 * 3
    forest = grow(sample, Growth(1, 5, min_leaf=min_leaf), np.random.default_rng(seed))
    for node, _, X, targets, weights in in_bag_nodes(sample, forest):
        if forest.trees.jump[node]:
            assert_split_is_best(forest.trees, node, X, targets, weights, min_leaf)
        else:
            assert len(X) >= min_leaf
            np.testing.assert_allclose(forest.trees.value[node], np.average(targets, axis=0, weights=weights))
            assert (
                not np.ptp(targets, axis=0).any() or oracle.least_squared_error(X, targets, weights, min_leaf) == np.inf
            )


@pytest.mark.parametrize("classes", [None, 3, 8])
@pytest.mark.parametrize("seed", range(2))
def test_blocks_of_coarse_columns_get_their_best_split(seed, classes):
    """Counts with blanks, a column that is all blank, and one with too many values among them."""
    rng, sample, min_leaf = np.random.default_rng(seed), awkward_sample(seed, 90, classes), 1 + 2 * seed
    counts = np.where(rng.random((90, 8)) < 0.1 * seed, np.nan, rng.poisson(np.arange(8) + 0.3, (90, 8)))
    X = np.column_stack([counts, sample.X[:, 0], np.full(90, np.nan), sample.X[:, 4]])
    sample = replace(sample, X=X, level_starts=np.zeros(12, np.int64))
    forest = grow(sample, Growth(1, 11, min_leaf=min_leaf), rng)
    for node, _, X, targets, weights in in_bag_nodes(sample, forest):
        if forest.trees.jump[node]:
            assert_split_is_best(forest.trees, node, X, targets, weights, min_leaf)


def test_small_nodes_of_a_long_table_get_their_best_split():
    """There the ranks are sparse, and are found through the bitset's second level."""
    sample = awkward_sample(1, 20_000)
    forest = grow(sample, Growth(1, 5), np.random.default_rng(0))
    small = [each for each in in_bag_nodes(sample, forest) if 32 < len(each[2]) < 60 and forest.trees.jump[each[0]]]
    assert len(small) > 20
    for node, _, X, targets, weights in small[:20]:
        assert_split_is_best(forest.trees, node, X, targets, weights, 1)


@pytest.mark.parametrize("seed", range(2))
def test_random_thresholds_part_the_rows_within_the_limits(seed):
    sample = awkward_sample(seed, 150)
    growth = Growth(5, 2, random_thresholds=True, max_depth=6, min_split=8, min_leaf=2, min_leaf_share=0.02)
    forest = grow(sample, growth, np.random.default_rng(seed))
    least_weight = 0.02 * (forest.bags @ sample.weights).min()
    for node, depth, X, _, weights in in_bag_nodes(sample, forest):
        assert depth <= 6 and len(X) >= (8 if forest.trees.jump[node] else 2) and weights.sum() >= least_weight
    assert len(np.unique(forest.trees.threshold)) > 0.8 * np.count_nonzero(forest.trees.jump)


def test_random_thresholds_are_uniform_over_the_range():
    x = np.linspace(0, 1, 50)[:, None] ** 4
    sample = Sample(x, np.zeros(2, np.int64), x, np.ones(50), np.arange(50))
    trees = grow(sample, Growth(2000, 1, 1.0, False, True, max_depth=1), np.random.default_rng(0)).trees
    np.testing.assert_allclose(
        np.quantile(trees.threshold[~trees.is_leaf], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.03
    )


def test_a_split_that_saw_no_blank_sends_blanks_to_its_heavier_child():
    sample = awkward_sample(0)
    forest = grow(sample, Growth(3, 2), np.random.default_rng(0))
    for node, _, X, _, weights in in_bag_nodes(sample, forest):
        if forest.trees.jump[node]:
            is_left = oracle.goes_left(forest.trees, node, X)
            assert forest.trees.blank_left[node] == (weights[is_left].sum() >= weights[~is_left].sum())


@pytest.mark.parametrize("rows", [1, 7, 2500])
@pytest.mark.parametrize("seed", range(2))
def test_traversal_agrees_with_walking_the_trees(seed, rows):
    trees, _ = grow(awkward_sample(seed, classes=3), Growth(9, 2), np.random.default_rng(seed))
    X, weights = awkward_sample(seed + 2, rows).X, np.arange(9.0)
    if seed == 0:  # all numbers, some of them on thresholds
        trees = trees._replace(level_starts=np.zeros(6, np.int64))
        X[0, trees.feature[0]] = trees.threshold[0]
    expected, bags = oracle.tree_values(trees, X), np.random.default_rng(0).integers(2, size=(9, rows), dtype=np.uint8)
    np.testing.assert_array_equal(trees.value[find_leaves(trees, X, 2)], expected)
    left_out = np.einsum("t,tr,tro->ro", weights, 1 - bags, expected)
    np.testing.assert_allclose(sum_of_trees(trees, weights, X, 2, bags), left_out)


def test_many_rows_with_categories_find_their_leaves_and_are_left_unchanged():
    trees, _ = grow(awkward_sample(0), Growth(9, 5), np.random.default_rng(0))
    X = awkward_sample(2, 5000).X
    X[-1] = np.nan  # only the last block has a blank
    given, bags = X.copy(), np.random.default_rng(0).integers(2, size=(9, 5000), dtype=np.uint8)
    expected = oracle.tree_values(trees, X)
    np.testing.assert_array_equal(trees.value[find_leaves(trees, X)], expected)
    left_out = np.einsum("tr,tro->ro", 1 - bags, expected)
    np.testing.assert_allclose(sum_of_trees(trees, np.ones(9), X, 2, bags), left_out)
    np.testing.assert_array_equal(X, given)


def test_bags_draw_whole_units_evenly():
    sample = Sample(np.zeros((40, 1)), np.zeros(2, np.int64), np.zeros((40, 1)), np.ones(40), np.arange(40) // 2)
    rng = np.random.default_rng(0)
    bootstraps, subsamples = draw_bags(sample, 2000, 1.0, True, rng), draw_bags(sample, 2000, 0.99, False, rng)
    assert (bootstraps.sum(axis=1) == 40).all() and (bootstraps[:, ::2] == bootstraps[:, 1::2]).all()
    assert (subsamples.sum(axis=1) == 38).all() and subsamples.max() == 1
    np.testing.assert_allclose(bootstraps.mean(axis=0), 1, atol=0.08)
    np.testing.assert_allclose(subsamples.mean(axis=0), 0.95, atol=0.02)


@pytest.mark.parametrize("with_replacement", [True, False])
def test_a_rare_class_is_in_every_bag(with_replacement):
    labels = np.repeat([0, 1, 2], [97, 2, 1])
    sample = Sample(
        np.zeros((100, 1)),
        np.zeros(2, np.int64),
        np.eye(3)[labels],
        np.ones(100),
        np.arange(100),
        task_for(np.arange(3)),
    )
    bags = draw_bags(sample, 200, 0.3, with_replacement, np.random.default_rng(0))
    assert (bags @ sample.targets > 0).all() and not bags[:, 97].all()


def test_the_order_of_levels_follows_the_bag_and_not_the_left_out_targets():
    sample, bags = awkward_sample(0, 400), (np.arange(400) < 300).astype(np.uint8)[None]
    targets = sample.targets + 9 * sample.X[:, 4:]
    changed = np.where(bags.T, targets, -targets)
    first, second = (draw_positions(sample.with_targets(t), bags, np.random.default_rng(0)) for t in (targets, changed))
    assert (np.diff(first) > 0).all()
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_several_numeric_targets_are_not_taken_for_classes():
    sample = awkward_sample(0)
    with pytest.raises(ValueError, match="one numeric target"):
        grow(sample.with_targets(sample.X[:, :2]), Growth(1, 5), np.random.default_rng(0))
