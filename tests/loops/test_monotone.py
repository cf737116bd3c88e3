from dataclasses import replace

import numpy as np
import oracle
import pytest
from made_up import awkward_sample
from sklearn.tree import DecisionTreeRegressor

from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample
from smoothforest.trees.traversal import find_leaves

DIRECTIONS = (1, 0, -1, 0, 0)


def grown(sample, n_trees=1, **settings):
    growth = Growth(n_trees, sample.n_columns, **{"monotonic": DIRECTIONS, **settings})
    return grow(sample, growth, np.random.default_rng(0))


def along(column, seed, steps):
    """(rows * steps, columns): awkward rows, each moved along one column."""
    X = awkward_sample(seed, 30).X.repeat(steps, axis=0)
    X[:, column] = np.tile(np.linspace(-4, 4, steps), 30)
    return X


def check_subtree(trees, node, X, y, weights, low, high):
    """Each split is the best that keeps the order and the bounds, and each leaf a clipped mean."""

    def means(is_left):
        return [np.average(y[side, 0], weights=weights[side]) for side in (is_left, ~is_left)]

    def direction_of(column, is_left):
        return 0 if np.array_equal(is_left, ~np.isnan(X[:, column])) else DIRECTIONS[column]

    def is_allowed(column, is_left):
        (left, right), direction = means(is_left), direction_of(column, is_left)
        is_in_bounds = low - 1e-11 <= min(left, right) and max(left, right) <= high + 1e-11
        return not direction or (is_in_bounds and (right - left) * direction >= -1e-11)

    least = oracle.least_squared_error(X, y, weights, 1, is_allowed)
    if not trees.jump[node]:
        assert least == np.inf or not np.ptp(y)
        assert trees.value[node, 0] == pytest.approx(np.clip(np.average(y[:, 0], weights=weights), low, high))
        return
    is_left = oracle.goes_left(trees, node, X)
    assert oracle.squared_error(y, weights, is_left) == pytest.approx(least, rel=1e-9, abs=1e-12)
    middle, direction = np.mean(means(is_left)), direction_of(trees.feature[node], is_left)
    bounds = [(low, middle), (middle, high)][::direction] if direction else [(low, high)] * 2
    for child, side, ends in zip(oracle.children(trees, node), (is_left, ~is_left), bounds, strict=True):
        check_subtree(trees, child, X[side], y[side], weights[side], *ends)


@pytest.mark.parametrize("classes", [None, 2])
@pytest.mark.parametrize("seed", range(2))
def test_every_split_is_the_best_of_those_allowed(seed, classes):
    sample = awkward_sample(seed, 120, classes)
    trees, (bag,) = grown(sample)
    X, weights = oracle.as_seen_by(trees, 0, sample.X), sample.weights * bag
    check_subtree(trees, 0, X[bag > 0], sample.targets[bag > 0], weights[bag > 0], -np.inf, np.inf)


def test_a_tree_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3)).astype(np.float32).astype(np.float64)
    y = X[:, 0] + np.sin(3 * X[:, 0]) - X[:, 2] + X[:, 1] ** 2 + rng.normal(size=400)
    sample = Sample(X, np.zeros(4, np.int64), y[:, None], np.ones(400), np.arange(400))
    trees, _ = grown(sample, with_replacement=False, min_leaf=8, monotonic=(1, 0, -1))
    theirs = DecisionTreeRegressor(min_samples_leaf=8, monotonic_cst=[1, 0, -1]).fit(X, y)
    np.testing.assert_allclose(trees.value[find_leaves(trees, X)[0], 0], theirs.predict(X), atol=1e-12)


@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("classes", [None, 2])
@pytest.mark.parametrize("seed", range(2))
def test_every_tree_is_exactly_monotone_whatever_the_other_columns_hold(seed, classes, random_thresholds):
    trees, _ = grown(awkward_sample(seed, 200, classes), 20, random_thresholds=random_thresholds)
    for column in 0, 2:
        values = trees.value[find_leaves(trees, along(column, 1, 200)), 0].reshape(20, 30, 200)
        rises = np.diff(values) * DIRECTIONS[column]
        assert rises.min() == 0 and rises.max() > 0


@pytest.mark.parametrize("kernel", ["gaussian", "hypsec"])
@pytest.mark.parametrize("random_thresholds", [False, True])
def test_smoothed_trees_are_monotone_but_for_rounding_and_pruned_mass(random_thresholds, kernel):
    trees, _ = grown(awkward_sample(1, 200), 5, random_thresholds=random_thresholds)
    sets = np.exp(np.random.default_rng(0).uniform(-3, 0, (5, 5)))
    smoothed = SmoothedTrees(trees, np.full(5, 0.2), Bandwidths(kernel, sets, np.arange(5)))
    for column in 0, 2:
        for is_swept, tolerance in (False, 1e-12), (True, 1e-8):  # only the sweep prunes
            values = smoothed.evaluate(along(column, 1, 300), with_gradient=is_swept)[0]
            rises = np.diff(values.reshape(30, 300)) * DIRECTIONS[column]
            assert rises.min() > -tolerance * np.ptp(trees.value) and rises.max() > 1e-3


def test_blanks_of_a_constrained_column_may_lie_on_either_side_of_its_numbers():
    x = np.where(np.arange(40) < 10, np.nan, np.arange(40.0))[:, None]
    for at_blanks in -5.0, 5.0:
        y = np.where(np.isnan(x), at_blanks, x > 25)
        sample = Sample(x, np.zeros(2, np.int64), y, np.ones(40), np.arange(40))
        trees, _ = grown(sample, with_replacement=False, monotonic=(1,))
        np.testing.assert_array_equal(trees.value[find_leaves(trees, x)[0]], y)


def test_constrained_trees_do_not_depend_on_the_units_of_the_target():
    sample = awkward_sample(1, 200)
    rounded = sample.targets.round()
    first, second = (grown(replace(sample, targets=y), 5).trees for y in (rounded, rounded * 1e-9 / 3))
    np.testing.assert_array_equal(first.threshold, second.threshold)


@pytest.mark.parametrize(
    ("classes", "monotonic", "message"),
    [
        (None, (1, 0), "each of the 5"),
        (None, (2, 0, 0, 0, 0), "-1, 0 or 1"),
        (None, (0, 0, 0, 0, 1), "numeric column"),
        (3, DIRECTIONS, "two classes"),
    ],
)
def test_constraints_that_make_no_sense_are_refused(classes, monotonic, message):
    with pytest.raises(ValueError, match=message):
        grown(awkward_sample(0, classes=classes), monotonic=monotonic)
