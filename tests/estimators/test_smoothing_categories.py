"""Smoothing must not harm a forest whose columns are categories."""

import numpy as np
import pandas as pd
import pytest

import smoothforest as sf

PAPER = {"bandwidth": "per_tree_feature", "objective": "tree"}
by_method = pytest.mark.parametrize("method", [{}, PAPER], ids=["default", "EST-PD"])


def error_against_own_trees(method, n_levels, n_columns, n_rows, target, n_tables=12):
    """The test error of ten smoothed trees over that of the same trees unsmoothed."""
    errors = np.zeros(2)
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        levels = rng.integers(n_levels, size=(n_rows + 500, n_columns))
        y = target(levels, rng)
        for index, settings in enumerate([method, {"bandwidth": 0, "calibrate": False}]):
            options = {"n_estimators": 10, "categorical_features": list(range(n_columns)), "random_state": seed}
            model = sf.SmoothedForestRegressor(**options, **settings).fit(levels[:n_rows], y[:n_rows])
            errors[index] += np.mean((model.predict(levels[n_rows:]) - y[n_rows:]) ** 2)
    return errors[0] / errors[1]


@by_method
@pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
def test_levels_that_act_only_in_pairs_are_not_blurred_together(method):
    def target(levels, rng):
        return rng.normal(size=(8, 8))[levels[:, 0], levels[:, 1]] + rng.normal(0, 0.2, len(levels))

    assert error_against_own_trees(method, 8, 2, 60, target) < 1.04


@by_method
def test_categories_are_still_blurred_where_that_helps(method):
    def target(levels, rng):
        return levels[:, :3].sum(axis=1) + rng.normal(0, 0.3, len(levels))

    assert error_against_own_trees(method, 2, 8, 300, target, n_tables=3) < 0.85


@by_method
def test_a_target_of_noise_is_still_flattened(method):
    assert error_against_own_trees(method, 6, 4, 300, lambda levels, rng: rng.normal(size=len(levels)), 3) < 0.9


@by_method
@pytest.mark.parametrize("n_rows", [3, 4, 8])
@pytest.mark.parametrize("n_trees", [1, 10])
def test_a_handful_of_rows_with_categories_gets_finite_answers(method, n_rows, n_trees):
    X = pd.DataFrame({"kind": pd.Categorical(np.arange(n_rows) % 2), "size": np.arange(n_rows)})
    model = sf.SmoothedForestRegressor(n_estimators=n_trees, random_state=0, **method).fit(X, np.arange(n_rows) ** 2.0)
    assert np.isfinite(model.predict(X)).all() and np.isfinite(model.bandwidths_).all()
