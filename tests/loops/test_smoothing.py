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
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.trees.growing import Growth, grow

WEIGHTS = np.array([0.5, 0.3, 0.2])
by_kernel = pytest.mark.parametrize("kernel", ["gaussian", "hypsec"])


def smoothed_case(seed, kernel, classes=None):
    rng, sample = np.random.default_rng(seed), awkward_sample(seed, classes=classes)
    trees = grow(sample, Growth(3, 3, random_thresholds=seed % 4 > 1), rng).trees
    sets = np.exp(rng.uniform(-4, 1, (3, 5))) * (rng.random((3, 5)) > 0.15)
    return SmoothedTrees(trees, WEIGHTS, Bandwidths(kernel, sets, np.arange(3))), sets, awkward_sample(seed + 2, 70).X


@by_kernel
@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_values_are_the_sum_over_leaf_boxes(seed, classes, kernel):
    smoothed, sets, X = smoothed_case(seed, kernel, classes)
    expected = np.tensordot(WEIGHTS, oracle.smoothed_tree_values(smoothed.trees, X, sets, kernel), 1)
    np.testing.assert_allclose(smoothed.evaluate(X)[0], expected, rtol=0, atol=1e-7 * np.ptp(smoothed.trees.value))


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
