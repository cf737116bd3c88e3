"""Out-of-bag scores, repeats, weights, intervals and sets."""

import numpy as np
import pytest
from made_up import classifier, coverage, regressor, thirds, waves

import smoothforest as sf
from smoothforest.columns.repeats import copy_units


def noise(rows, seed, columns=5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def test_out_of_bag_scores_match_new_rows_and_skip_rows_never_left_out():
    (X, y), new = waves(1000, noise=0.3), waves(2000, 1, noise=0.3)
    model = regressor("Forest", oob_score=True).fit(X, y + 100)
    assert model.oob_score_ == pytest.approx(model.score(new[0], new[1] + 100), abs=0.05)
    few = regressor("Forest", n_estimators=10, bootstrap=False, max_samples=0.9, oob_score=True).fit(X, y + 100)
    assert 0.25 < np.isnan(few.oob_prediction_).mean() < 0.45 and few.oob_score_ > 0.5


def test_coin_flips_score_near_chance():
    X, y = noise(300, 0)
    model = classifier("Forest", oob_score=True).fit(X, y > 0)
    assert 0.4 < model.oob_score_ < 0.6 and model.oob_decision_function_.shape == (300, 2)


def test_groups_keep_replicates_from_flattering_any_stage(method):
    (X, y), groups = noise(50, 0), np.repeat(np.arange(50), 4)
    X, y = X[groups] + noise(200, 1)[0] / 1000, y[groups] + noise(200, 1)[1] / 1000
    assert coverage(regressor(method).fit(X, y, groups=groups), *noise(1000, 2)) > 0.8
    assert regressor("Forest", oob_score=True).fit(X, y, groups=[f"g{group}" for group in groups]).oob_score_ < 0.1


@pytest.mark.parametrize("columns", [1, 5])
def test_pasted_copies_do_not_shrink_intervals(method, columns):
    X, y = noise(50, 0, columns)
    assert coverage(regressor(method).fit(np.tile(X, (4, 1)), np.tile(y, 4)), *noise(1000, 2, columns)) > 0.8


def test_repeats_that_chance_explains_are_separate_observations(method):
    X = np.random.default_rng(0).integers(2, size=(200, 3))
    y = X.sum(axis=1) > 1
    assert len(set(copy_units(X * 1.0, y))) == 200
    assert np.abs(classifier(method).fit(X, y).predict_proba(X)[:, 1] - y).max() < 0.1
    assert np.abs(regressor(method).fit(X, y).predict(X) - y).max() < 0.01


def test_zero_weights_delete_rows_and_the_scale_of_weights_does_not_matter(method):
    (X, y), weights = waves(70), np.random.default_rng(0).uniform(0.5, 2, 70)
    weights[:10], y[:10] = 0, 1e6
    expected = regressor(method).fit(X[10:], y[10:], weights[10:]).predict(X)
    np.testing.assert_allclose(regressor(method).fit(X, y, weights * 1000).predict(X), expected, atol=1e-6)


def test_heavy_rows_count_more_and_are_still_left_out(method):
    X, y = np.zeros((100, 1)), np.random.default_rng(0).normal(size=100) / 10 + (np.arange(100) < 5)
    weights = np.where(np.arange(100) < 5, 100, 1)
    assert regressor(method).fit(X, y, weights).predict(X[:1])[0] > 0.6
    assert np.isfinite(regressor("Forest", oob_score=True).fit(X, y, weights).oob_prediction_).all()


def test_intervals_cover_and_widen_where_the_noise_is(method):
    def table(rows, seed):
        X, y = waves(rows, seed, noise=0)
        return X, y + np.where(X[:, 2] > 0, 1, 0.1) * noise(rows, seed)[1]

    model, (X, y) = regressor(method).fit(*table(1000, 0)), table(2000, 1)
    predictions, std = model.predict(X, return_std=True)
    assert 0.85 < coverage(model, X, y) < 0.95 and 0.43 < coverage(model, X, y, 0.5) < 0.57
    assert std[X[:, 2] > 0].mean() > 1.5 * std[X[:, 2] < 0].mean()
    assert 0.85 < np.std((y - predictions) / std) < 1.15


def test_sets_cover_and_are_never_empty(method):
    X, y = waves(2300, noise=0.5)
    y = thirds(y)
    model = classifier(method, **({"max_features": "sqrt"} if method == "OptimalTrees" else {})).fit(X[:300], y[:300])
    sets = model.predict_set(X[300:])
    assert 0.86 < sets[y[300:, None] == model.classes_].mean() < 0.96 and sets.sum(axis=1).mean() < 2.3
    assert model.predict_set(X, 0.01).any(axis=1).all()


def test_a_confidence_that_the_rows_cannot_support_is_refused(method):
    X, y = waves(30)
    model = regressor(method).fit(X, y)
    with pytest.raises(ValueError, match="needs 99 independent"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X, 90)


def test_selected_trees_give_no_intervals_without_refits():
    X, y = waves(60)
    selected = regressor("OptimalTrees", intervals=False)
    for model in selected, sf.SmoothedForestRegressor(selected), regressor("Forest", bootstrap=False):
        with pytest.raises(ValueError, match="intervals=True"):
            model.fit(X, y).predict_interval(X)
    assert coverage(sf.SmoothedForestRegressor(selected, intervals=True).fit(X, y), *waves(500, 1)) > 0.8
