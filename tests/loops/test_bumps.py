"""Bumps, their Gaussian process and the landmarks, against slow and obvious formulas."""

import numpy as np
import pytest
from made_up import awkward_sample
from scipy.optimize import approx_fprime, lsq_linear
from scipy.stats import multivariate_normal

from smoothforest.bumps.centres import distinct_rows, mixes_near
from smoothforest.bumps.coordinates import coordinates_for
from smoothforest.bumps.process import Likelihood, Observed, Owners, Process, Variances
from smoothforest.bumps.shape import RATES, shapes_between
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.numerics.ridge import forward_selection, inverse_root, left_out_residuals, signed_ridge

MIX = np.array([0.5, 0.3, 0.2])


def slow_shapes(points, centres, mix):
    squares = ((points[:, None] - centres) ** 2).sum(axis=2)
    return np.exp(-squares[:, :, None] * RATES) @ mix


def some_bumps(seed, outputs):
    sample, rng = awkward_sample(seed, rows=70), np.random.default_rng(seed)
    coordinates = coordinates_for(sample.X, sample.level_starts, np.tanh(sample.X)).scaled(rng.uniform(0.2, 1, 5))
    centres = rng.normal(size=(9, len(coordinates.column))) / 2
    return sample, Bumps(coordinates, centres, MIX, rng.normal(size=(9, outputs)))


def test_shapes_are_the_mix_of_three_gaussians_near_and_far():
    points, centres = np.random.default_rng(0).normal(size=(2, 45, 3)) * np.linspace(0, 9, 45)[:, None]
    np.testing.assert_allclose(shapes_between(points, centres, MIX), slow_shapes(points, centres, MIX), atol=3e-9)


@pytest.mark.parametrize(("seed", "outputs"), [(0, 1), (1, 3)])
def test_the_sum_of_bumps_and_its_derivatives(seed, outputs):
    sample, bumps = some_bumps(seed, outputs)
    X = sample.X

    def slow(X):
        return slow_shapes(bumps.coordinates.of(X, np.tanh(X)), bumps.centres, MIX) @ bumps.heights

    scores, slopes = bumps.scores_and_slopes(X, np.tanh(X), 1 - np.tanh(X) ** 2)
    np.testing.assert_allclose(scores, slow(X), atol=1e-8)
    np.testing.assert_array_equal(bumps.scores(X[5:6], np.tanh(X[5:6])), scores[5:6])
    for column in range(4):
        step = 1e-5 * np.eye(5)[column]
        np.testing.assert_allclose(slopes[:, :, column], (slow(X + step) - slow(X - step)) / 2e-5, atol=1e-6)


def test_the_likelihood_is_a_normal_density_and_its_slopes_are_its_derivatives():
    rng = np.random.default_rng(0)
    rows = Observed(*(rng.normal(size=(70, size)) for size in (4, 3, 2)), rng.uniform(0.5, 2, 70), np.arange(70) // 2)
    owners = Owners(3, np.array([0, 0, 1, 2]), np.array([0, 1, 1]), np.array([False, False, True]))
    logs, likelihood = rng.normal(size=9) / 2 - 1, Likelihood(rows, owners)

    def process(logs):
        return Process(Variances(*np.exp(logs[:6])), np.exp(logs[6:]))

    at = process(logs)
    points, terms = rows.points * at.scales[owners.of_coordinate], rows.terms * at.term_scales(owners)
    covariance = slow_shapes(points, points, at.variances.mix) + terms @ terms.T + 1
    covariance += at.variances.unit * (rows.units[:, None] == rows.units) + np.diag(at.variances.noise / rows.weights)
    expected = -multivariate_normal(cov=covariance).logpdf(rows.targets.T).sum() - 70 * np.log(2 * np.pi)
    cost, *slopes = likelihood(at)
    assert cost == pytest.approx(expected, abs=1e-3)
    numerical = approx_fprime(logs, lambda logs: likelihood(process(logs))[0], 1e-6)
    np.testing.assert_allclose(np.concatenate(slopes), numerical, atol=2e-3)


def test_novelty_is_the_distance_past_the_nearest_landmark_and_of_new_blanks():
    sample, bumps = some_bumps(1, 1)
    coordinates, blanks = coordinates_for(sample.X, sample.level_starts), np.array([0, 0.3, 0, 0, 0.4])
    landmarks = bumps.centres[:, : len(coordinates.column)].copy()
    distances = np.linalg.norm(coordinates.of(sample.X, sample.X)[:, None] - landmarks, axis=2).min(axis=1)
    expected = np.sqrt((distances - 2).clip(0) ** 2 + np.isnan(sample.X) @ blanks**2)
    np.testing.assert_allclose(Support(coordinates, landmarks, 2.0, blanks).novelty(sample.X), expected, atol=1e-12)
    assert 0 < np.count_nonzero(expected) < len(expected)


def test_no_centre_is_a_training_row():
    rng = np.random.default_rng(0)
    points = np.tile(rng.normal(size=(20, 3)), (3, 1))
    distinct = points[distinct_rows(points, rng)]
    centres = mixes_near(distinct, np.arange(20), rng)
    assert len(distinct) == 20 and np.linalg.norm(centres[:, None] - points, axis=2).min() > 0.01


def test_the_inverse_root_inverts():
    design = np.random.default_rng(0).normal(size=(150, 150))
    matrix = design @ design.T + np.eye(150)
    root = inverse_root(matrix.copy())
    np.testing.assert_allclose(root.T @ root, np.linalg.inv(matrix), atol=1e-10)


def test_left_out_residuals_are_those_of_refits_without_each_unit():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(5), [1, 2, 2, 9, 6])
    design, targets = rng.normal(size=(20, 4)), rng.normal(size=(20, 2))
    hat_root = design @ inverse_root(design.T @ design + np.eye(4)).T
    found = left_out_residuals(hat_root, targets - hat_root @ hat_root.T @ targets, units)
    for unit in range(5):
        rest, own = design[units != unit], units == unit
        refit = np.linalg.solve(rest.T @ rest + np.eye(4), rest.T @ targets[~own])
        np.testing.assert_allclose(found[own], targets[own] - design[own] @ refit, atol=1e-9)


def test_forward_selection_adds_the_feature_that_lowers_the_error_most():
    design, targets = np.split(np.random.default_rng(0).normal(size=(40, 12)), [10], axis=1)
    expected = []
    for _ in range(5):
        others = [each for each in range(10) if each not in expected]
        expected.append(min(others, key=lambda each: np.linalg.lstsq(design[:, [*expected, each]], targets)[1].sum()))
    assert forward_selection(design.T @ design, design.T @ targets, 5, np.ones(10)).tolist() == expected


def test_signed_ridge_is_bounded_least_squares():
    design, targets = np.split(np.random.default_rng(0).normal(size=(60, 13)), [12], axis=1)
    signs = np.resize([1, -1, 0], 12)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    expected = lsq_linear(np.vstack([design, np.eye(12)]), np.append(targets, np.zeros(12)), bounds, "bvls").x
    np.testing.assert_allclose(signed_ridge(design, targets, signs, 1.0)[:, 0], expected, atol=1e-9)
