"""Scales, constants and extremes."""

import numpy as np
import pytest
from made_up import classifier, regressor, waves

STEP = (np.arange(60) >= 30) * 1.0


@pytest.mark.parametrize("x", [np.arange(60) * 1e-9, 1.7e9 + np.arange(60), np.arange(60) * 1e200])
def test_a_step_is_learnt_alike_at_any_scale(method, x):
    usual = np.arange(60.0)[:, None]
    predictions = regressor(method).fit(x[:, None], STEP).predict(x[:, None])
    np.testing.assert_allclose(predictions, regressor(method).fit(usual, STEP).predict(usual), atol=1e-3)
    assert np.abs(predictions - STEP).mean() < 0.05


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1, 1e9), (1e200, 0), (1e-200, 0)])
def test_a_target_in_other_units_gives_the_same_model(method, factor, offset):
    (X, y), new = waves(80), waves(50, 1)[0]
    expected, model = regressor(method).fit(X, y), regressor(method).fit(X, y * factor + offset)
    np.testing.assert_allclose((model.predict(new) - offset) / factor, expected.predict(new), atol=1e-4)
    np.testing.assert_allclose(
        (model.predict_interval(new) - offset) / factor, expected.predict_interval(new), atol=1e-3
    )


def test_a_column_in_other_units_gives_the_same_model(method):
    (X, y), new, units = waves(80), waves(50, 1)[0], np.array([1e-7, 3e5, 1.8])
    X, new = X.round(1), new.round(1)  # so that rows lie midway between others
    expected = regressor(method).fit(X, y).predict(new)
    np.testing.assert_allclose(
        regressor(method).fit((X + 32) * units, y).predict((new + 32) * units), expected, atol=1e-4
    )


@pytest.mark.parametrize("extreme", [-9999, 1e15, 1e200])
def test_one_extreme_input_does_not_blur_its_column(method, extreme):
    X, y = waves(150)
    X[0, 0] = extreme
    assert regressor(method).fit(X, y).score(*waves(500, 1)) > 0.75


def test_neighbouring_floats_are_told_apart():
    X = np.repeat([[1.0], [np.nextafter(1, 2)]], 30, axis=0)
    np.testing.assert_array_equal(regressor("Forest").fit(X, STEP).predict(X).round(9), STEP)


@pytest.mark.parametrize("case", ["constant columns", "constant target", "one row", "two rows"])
def test_nothing_to_learn_gives_a_constant_with_no_gradient(method, case):
    X, y = waves(30)
    X, y = {
        "constant columns": (np.full_like(X, 0.1), y),
        "constant target": (X, np.full(30, 0.1)),
        "one row": (X[:1], y[:1]),
        "two rows": (X[[0, 0]], y[:2]),
    }[case]
    model, new = regressor(method).fit(X, y), waves(9, 1)[0]
    predictions = model.predict(new)
    assert np.ptp(predictions) < 1e-12 and y.min() - 1e-12 <= predictions[0] <= y.max() + 1e-12
    assert not hasattr(model, "predict_gradient") or not model.predict_gradient(new).any()


def test_a_constant_column_has_no_gradient():
    X, y = waves(60)
    X[:, 2] = 0.1
    for method in "SmoothedForest", "AutoForest":
        assert not regressor(method).fit(X, y).predict_gradient(X + 0.01)[:, 2].any()


def test_one_class_is_certain(method):
    X = waves(20)[0]
    model = classifier(method).fit(X, ["a"] * 20)
    np.testing.assert_allclose(model.predict_proba(X), np.ones((20, 1)))
    assert set(model.predict(X)) == {"a"} and model.predict_set(X).all()


def test_infinity_is_refused_with_its_place(method):
    X, y = waves(30)
    model = regressor(method).fit(X, y)
    X[7, 2] = -np.inf
    for call in lambda: model.predict(X), lambda: regressor(method).fit(X, y):
        with pytest.raises(ValueError, match="Column 2 has infinity in row 7"):
            call()
    with pytest.raises(ValueError, match="target y has infinity"):
        regressor(method).fit(X[:, :2], X[:, 2])


def test_a_far_query_is_bounded(method):
    X = waves(60)[0]
    y = X @ [1.0, 2.0, 3.0]
    far = regressor(method).fit(X, y).predict(np.array([[1e6] * 3, [-1e308] * 3, [1e308, 0, -1e308]]))
    assert np.abs(far).max() < 3 * np.abs(y).max()


def test_deep_lopsided_trees_grow_and_predict(method):
    X, y = np.arange(900.0)[:, None], 2.0 ** np.arange(900)
    predictions = regressor(method, **({} if method == "AutoForest" else {"n_estimators": 10})).fit(X, y).predict(X)
    assert np.isfinite(predictions).all() and predictions[-1] > predictions[0]
