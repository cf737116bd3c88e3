import numpy as np
import oracle
import pytest
from made_up import awkward_sample
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import minimize

from smoothforest.curves.additive import AdditiveBasis
from smoothforest.curves.splines import apply_curves
from smoothforest.curves.warp import fit_warp
from smoothforest.numerics.calibration import Prior, calibrate
from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.left_out import LeftOutScores
from smoothforest.smoothing.snapping import snap_thresholds
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.trees.arrays import BLANKS_ONLY, join
from smoothforest.trees.growing import Growth, grow

WEIGHTS = np.array([0.5, 0.3, 0.2])
by_kernel = pytest.mark.parametrize("kernel", ["gaussian", "hypsec"])


def smoothed_case(seed, kernel, classes=None):
    rng, sample = np.random.default_rng(seed), awkward_sample(seed, classes=classes)
    trees = grow(sample, Growth(3, 3, random_thresholds=seed % 4 > 1), rng).trees
    sets = np.exp(rng.uniform(-4, 1, (3, 5))) * (rng.random((3, 5)) > 0.15)
    return SmoothedTrees(trees, WEIGHTS, Bandwidths(kernel, sets, np.arange(3))), sets, awkward_sample(seed + 2, 70).X


def mixed_case():
    """A large sharp tree, which is swept; blurred ones, with more thresholds than a group holds; and a lone leaf."""
    rng, sample = np.random.default_rng(0), awkward_sample(1, 600)
    growths = Growth(5, 3, random_thresholds=True), Growth(1, 3, max_depth=0)
    trees = join([grow(sample, growth, rng).trees for growth in growths])
    bandwidths = Bandwidths("gaussian", np.array([[0.5] * 5, [0.002] * 5]), np.array([0, 0, 1, 0, 0, 0]))
    return trees, bandwidths, awkward_sample(3, 75).X


@by_kernel
@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_values_are_the_sum_over_leaf_boxes(seed, classes, kernel):
    smoothed, sets, X = smoothed_case(seed, kernel, classes)
    expected = np.tensordot(WEIGHTS, oracle.smoothed_tree_values(smoothed.trees, X, sets, kernel), 1)
    for with_gradient in False, True:  # by the program, and by the sweep
        values = smoothed.evaluate(X, with_gradient=with_gradient)[0]
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-7 * np.ptp(smoothed.trees.value))


@pytest.mark.parametrize("is_snapped", [False, True])
def test_swept_and_programmed_trees_add_up_whatever_the_other_rows_and_the_threads(is_snapped):
    trees, bandwidths, X = mixed_case()
    trees = snap_thresholds(trees, bandwidths) if is_snapped else trees
    smoothed = SmoothedTrees(trees, np.ones(6), bandwidths)
    swept, program = smoothed._parts
    assert swept.trees.n_trees == 1 and (is_snapped or len(program.step_starts) > 2)
    expected = oracle.smoothed_tree_values(trees, X, bandwidths.sets[bandwidths.set_of_tree], "gaussian").sum(axis=0)
    values = smoothed.evaluate(X)[0]
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-7 * np.ptp(trees.value))
    np.testing.assert_array_equal(np.vstack([smoothed.evaluate(row[None])[0] for row in X]), values)
    np.testing.assert_array_equal(smoothed.evaluate(np.tile(X, (40, 1)), 2)[0], np.tile(values, (40, 1)))


def test_trees_without_splits_give_their_leaves():
    trees = grow(awkward_sample(0), Growth(3, 3, max_depth=0), np.random.default_rng(0)).trees
    smoothed = SmoothedTrees(trees, WEIGHTS, Bandwidths("gaussian", np.ones((1, 5)), np.zeros(3, np.int64)))
    np.testing.assert_allclose(smoothed.evaluate(np.zeros((2, 5)))[0], [WEIGHTS @ trees.value] * 2)
    assert smoothed.leaf_masses(np.zeros((2, 5))).tolist() == [[1, 1]] * 3


def test_snapping_leaves_few_thresholds_and_nearly_the_same_values():
    sample = awkward_sample(1, 200)
    trees = grow(sample, Growth(50, 5, random_thresholds=True), np.random.default_rng(0)).trees
    bandwidths = Bandwidths("gaussian", np.array([[0.3, 0.3, 0, 0.3, 0.3]]), np.zeros(50, np.int64))
    snapped = snap_thresholds(trees, bandwidths)
    stays = np.isin(trees.feature, (2, 4)) | (trees.threshold >= BLANKS_ONLY)  # hard, levels, blanks and leaves
    np.testing.assert_array_equal(snapped.threshold[stays], trees.threshold[stays])
    assert len(np.unique(snapped.threshold[~stays])) < 100 < 2000 < len(np.unique(trees.threshold[~stays]))
    before, after = (SmoothedTrees(each, np.ones(50), bandwidths).evaluate(sample.X)[0] for each in (trees, snapped))
    assert 0 < np.std(after - before) < 0.01 * np.std(before)


@by_kernel
@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_gradients_are_the_finite_differences_of_that_sum(seed, classes, kernel):
    smoothed, sets, X = smoothed_case(seed, kernel, classes)
    X[:, :4] += 0.01  # off the thresholds of columns that are routed hard

    def exact(numbers):
        rows = np.column_stack([numbers, X[:, 4]])
        return np.tensordot(WEIGHTS, oracle.smoothed_tree_values(smoothed.trees, rows, sets, kernel), 1)

    expected = oracle.finite_differences(exact, X[:, :4], 1e-6)
    slopes = smoothed.evaluate(X, with_gradient=True)[1].swapaxes(1, 2)[:, :4]
    np.testing.assert_allclose(slopes, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(2))
def test_leaf_masses_are_the_kernel_mass_of_each_box(seed):
    smoothed, sets, X = smoothed_case(seed, "gaussian")
    expected = {}
    for tree in range(3):
        expected |= oracle.leaf_masses(smoothed.trees, tree, X, sets[tree], "gaussian")
    np.testing.assert_allclose(smoothed.leaf_masses(X), [expected[node] for node in sorted(expected)], atol=1e-6)


@by_kernel
@pytest.mark.parametrize("bandwidth", [0, 1e-300, 1e-12])
def test_a_bandwidth_near_zero_gives_the_plain_trees(bandwidth, kernel):
    smoothed, _, X = smoothed_case(1, kernel)
    sharp = SmoothedTrees(
        smoothed.trees, WEIGHTS, Bandwidths(kernel, np.full((1, 5), bandwidth), np.zeros(3, np.int64))
    )
    values, slopes = sharp.evaluate(X, with_gradient=True)
    np.testing.assert_allclose(values, np.tensordot(WEIGHTS, oracle.tree_values(smoothed.trees, X), 1), atol=1e-12)
    assert not slopes.any()


@by_kernel
@pytest.mark.parametrize("per_pair", [False, True])
@pytest.mark.parametrize("classes", [None, 3])
def test_left_out_scores_and_their_bandwidth_derivatives(classes, per_pair, kernel, monkeypatch):
    monkeypatch.setattr("smoothforest.smoothing.left_out.PRUNE", 1e-5)
    rng, sample = np.random.default_rng(0), awkward_sample(1, classes=classes)
    trees, bags = grow(sample, Growth(6, 3, 0.3, False), rng)
    scores, logs = LeftOutScores(trees, bags, sample.X, kernel, per_pair, 1), rng.uniform(-2, 0, 5)
    directions = rng.normal(size=(len(scores.row_of), trees.n_outputs))

    def exact(logs):
        values = oracle.smoothed_tree_values(trees, sample.X, np.tile(np.exp(logs), (6, 1)), kernel)
        if per_pair:
            return values[scores.is_pair.nonzero()[0], scores.row_of]
        return np.einsum("tr,tro->ro", (bags == 0) / (bags == 0).sum(axis=0), values)

    values, slopes = scores(np.exp(logs)[None], True, directions)
    np.testing.assert_allclose(values, exact(logs), atol=1e-4)
    expected = oracle.finite_differences(lambda logs: (exact(logs) * directions).sum(axis=1), logs, 1e-5)
    np.testing.assert_allclose(slopes, expected, atol=2e-3)


def test_curves_are_hermite_splines_that_level_off_and_the_warp_increases():
    sample = awkward_sample(1, 200)
    sample.X[:, 0] = np.exp(3 * sample.X[:, 0])
    warp, X = fit_warp(sample), np.zeros((500, 5))
    own = slice(*warp.knot_starts[:2])
    X[:, 0] = np.geomspace(warp.knots[own][0], warp.knots[own][-1], 500)
    spline = CubicHermiteSpline(warp.knots[own], warp.values[own, 0], warp.slopes[own, 0])
    warped, _, slopes = apply_curves(warp, sample.level_starts, X, True)
    np.testing.assert_allclose(warped[:, 0], spline(X[:, 0]), atol=1e-9)
    np.testing.assert_allclose(slopes[:, 0, 0], spline(X[:, 0], 1), rtol=1e-6)
    assert (slopes[:, 0, 0] > 0).all()
    X[:2, 0] = 1e300, -1e300
    assert np.abs(apply_curves(warp, sample.level_starts, X).warped[:2, 0]).max() < 20


def test_additive_curves_add_up_the_basis_terms():
    sample, X = awkward_sample(1, classes=3), awkward_sample(3).X * [5, 5, 1, 1, 1]
    basis = AdditiveBasis.of(sample.X, sample.level_starts, fit_warp(sample))
    coefficients = np.random.default_rng(0).normal(size=(len(basis.is_bend), 3))
    additive = apply_curves(basis.curves(coefficients), sample.level_starts, X).additive
    np.testing.assert_allclose(additive, basis.terms(X).T @ coefficients, atol=1e-10)


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_calibration_finds_the_minimum_over_slopes_that_are_not_negative(classes):
    rng, sample = np.random.default_rng(0), awkward_sample(0, 200, classes)
    members = sample.targets[:, :, None] * [1, 0.5, -1] + rng.normal(size=(*sample.targets.shape, 3))
    loss, prior = Loss(sample.targets, sample.evidence, classes is not None), Prior(np.ones(3), np.eye(3))
    found = calibrate(members, loss, prior)

    def value(parameters):
        away = parameters - [1, 1, 1, 0]
        return loss(found.scores + found.design @ (parameters - found.parameters)).value + away @ away / 2

    best = minimize(value, np.ones(4), bounds=[(0, None)] * 3 + [(None, None)])
    assert found.slopes[2] == 0 and found.value == pytest.approx(best.fun, abs=2e-3)
    np.testing.assert_allclose(members @ found.slopes + found.intercept, found.scores)
