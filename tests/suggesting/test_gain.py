"""The parts of a suggestion, against slow and obvious versions."""

import numpy as np
import pytest

from smoothforest.suggesting.gain import unbeaten_boxes
from smoothforest.suggesting.settings import Known, encode_setting, round_values
from smoothforest.suggesting.space import Space
from smoothforest.suggesting.symmetry import symmetry_for
from smoothforest.suggesting.targets import fit_target

CUBE = Space(tuple(encode_setting(Known(name, np.empty(0), (0, 1))).setting for name in "abc"))


def fitted(truth, count, goal="max"):
    rng = np.random.default_rng(0)
    runs = rng.random((count, 3))
    return fit_target(CUBE, CUBE.points(runs), truth(runs), goal, rng)


def smooth(runs):
    return np.sin(3 * runs[:, 0]) + runs[:, 1] * runs[:, 2]


@pytest.mark.parametrize("n_targets", [1, 2, 4])
def test_boxes_hold_each_unbeaten_point_once(n_targets):
    rng = np.random.default_rng(0)
    front = rng.random((12, n_targets))
    points = front.min(axis=0) + rng.random((2000, 1, n_targets))
    lows, highs = unbeaten_boxes(front)
    is_beaten = (points <= front).all(axis=2).any(axis=1)
    np.testing.assert_array_equal(((lows < points) & (points <= highs)).all(axis=2).sum(axis=1), ~is_beaten)


@pytest.mark.parametrize("goal", ["max", 0.8])
def test_the_expected_excess_is_the_mean_of_draws(goal):
    target, bars = fitted(smooth, 10, goal), np.array([-1.0, -0.2, 0.5])
    means, deviations = np.array([-1.0, 0.3]), np.array([1.0, 0.4])
    draws = target.worth(np.random.default_rng(0).normal(means, deviations, (200_000, 2)))
    expected = np.maximum(draws - bars[:, None, None], 0).mean(axis=1)
    np.testing.assert_allclose(target.excess(means, deviations, bars), expected, atol=0.005)


def test_steps_join_only_where_there_is_one():
    assert not len(fitted(smooth, 40).surface.basis.steps.n_cuts)
    stepped = fitted(lambda runs: smooth(runs) + 3 * (runs[:, 1] > 0.5), 40)
    below, above = stepped.forecast(CUBE.points(np.array([[0.5, 0.45, 0.5], [0.5, 0.55, 0.5]])))[:, 0]
    assert above - below == pytest.approx(3, abs=0.5)


def test_intervals_cover_noisy_results():
    rng = np.random.default_rng(1)

    def noisy(runs):
        return smooth(runs) + rng.normal(0, 0.2, len(runs))

    new = rng.random((1000, 3))
    _, low, high = fitted(noisy, 60, "min").forecast(CUBE.points(new)).T
    results = noisy(new)
    assert 0.82 < np.mean((low <= results) & (results <= high)) < 0.97


def test_scores_lead_back_to_their_values():
    results = -np.random.default_rng(0).lognormal(size=30)
    symmetry, values = symmetry_for(results), np.linspace(-100, 100, 999)
    np.testing.assert_allclose(symmetry.value_of(symmetry.score_of(values)), values, atol=1e-9)
    assert abs(np.mean(symmetry.score_of(results) ** 3)) < 0.7


def test_ranges_hold_values_that_a_person_can_set():
    assert round_values(0.123456, 1, False, False)[[0, 1, 2, -1]].tolist() == [0.123456, 0.124, 0.125, 1]
    assert round_values(-2, 3, True, False).tolist() == [-2, -1, 0, 1, 2, 3]
    assert round_values(1e-5, 0.1, False, True)[[0, 1, -2, -1]].tolist() == [1e-5, 1.01e-5, 0.0999, 0.1]
