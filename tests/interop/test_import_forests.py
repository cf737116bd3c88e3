import pickle

import numpy as np
import pandas as pd
import pytest
from interop_rows import numeric_table, rows_on_thresholds, with_blanks
from sklearn.ensemble import (
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

import smoothforest as sf
from smoothforest.estimators.given_forest import imported_model
from smoothforest.interop.foreign import float32_cut

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")


def fitted_forest(X, y, sample_weight=None, **parameters):
    return RandomForestRegressor(20, random_state=0, **parameters).fit(X, y, sample_weight)


def smoothed(fitted, rows="training", **parameters):
    return sf.SmoothedForestRegressor(FrozenEstimator(fitted), rows=rows, random_state=0, **parameters)


def bags_of(estimator):
    return estimator._record.fit.bags


def test_a_float32_cut_is_the_last_float64_that_goes_left():
    rng = np.random.default_rng(0)
    thresholds = rng.normal(size=2000) * 10.0 ** rng.integers(-46, 38, 2000)
    thresholds = np.concatenate([thresholds, thresholds.astype(np.float32), [0.0, 1.0, -1.0, 2.0**24]])
    cuts = float32_cut(thresholds)
    assert (cuts.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(cuts, np.inf).astype(np.float32) > thresholds).all()


@pytest.mark.parametrize(
    ("kind", "n_classes"),
    [
        (RandomForestRegressor, 0),
        (ExtraTreesRegressor, 0),
        (RandomForestClassifier, 1),
        (RandomForestClassifier, 2),
        (ExtraTreesClassifier, 3),
    ],
)
@pytest.mark.parametrize("leaves", [None, 12])  # depth first, and best first
def test_imported_forests_predict_what_the_original_does(kind, n_classes, leaves):
    X, y = numeric_table(n_classes)
    original = kind(8, max_leaf_nodes=leaves, random_state=0).fit(X, y)
    model = imported_model(original, X)
    rows = np.vstack([X, with_blanks(X), rows_on_thresholds(model.ensemble.trees, X)])
    expected = original.predict_proba(rows) if n_classes else original.predict(rows)
    np.testing.assert_allclose(model.predict(rows), expected, rtol=0, atol=1e-14)


def test_zero_bandwidth_leaves_a_frozen_classifier_as_it_was(tmp_path):
    X, y = numeric_table(3)
    X, y = pd.DataFrame(X, columns=list("abcd")), np.array(["low", "mid", "high"])[y]
    original = RandomForestClassifier(10, class_weight="balanced", random_state=0).fit(X, y)
    before = pickle.dumps(original)
    model = sf.SmoothedForestClassifier(FrozenEstimator(original), rows="training", bandwidth=0, calibrate=False)
    model.fit(X, y).save(tmp_path / "model.sf")
    loaded = sf.load(tmp_path / "model.sf")
    np.testing.assert_allclose(loaded.predict_proba(X), original.predict_proba(X), atol=1e-14)
    assert loaded.classes_.tolist() == ["high", "low", "mid"]
    assert pickle.dumps(original) == before


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_frozen_and_unfitted_forests_use_the_real_bags(kind):
    X, y = numeric_table()
    original = kind(20, bootstrap=True, max_samples=0.8, random_state=0).fit(X, y)
    frozen = smoothed(original).fit(X, y)
    grown = sf.SmoothedForestRegressor(kind(20, bootstrap=True, max_samples=0.8, random_state=0)).fit(X, y)
    for bag, drawn in zip(bags_of(frozen), original.estimators_samples_, strict=True):
        assert set(np.flatnonzero(bag)) == set(drawn)
    np.testing.assert_array_equal(grown.predict(X), frozen.predict(X))


@pytest.mark.parametrize("rows", ["training", "unseen"])
def test_smoothing_improves_a_frozen_forest(rows):
    (X, y), (X_new, y_new) = (numeric_table(blanks=False, seed=seed) for seed in range(2))
    X_test, y_test = numeric_table(n_rows=3000, blanks=False, seed=2)
    original = fitted_forest(X, y)
    model = smoothed(original, rows).fit(*((X, y) if rows == "training" else (X_new, y_new)))
    assert model.score(X_test, y_test) > original.score(X_test, y_test)
    assert bags_of(model).any() == (rows == "training")


def test_unfitted_extra_trees_are_copied_with_a_bootstrap():
    X, y = numeric_table()
    forest = ExtraTreesRegressor(10)
    first, second = (sf.SmoothedForestRegressor(forest, random_state=1).fit(X, y) for _ in range(2))
    assert 0.5 < bags_of(first).mean() < 0.75
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    assert not forest.bootstrap
    assert not hasattr(forest, "estimators_")


def test_a_claim_about_the_rows_is_checked_against_the_leaves():
    X, y = numeric_table()
    original = fitted_forest(X, y)
    for other in (X[::-1], y[::-1]), (X[:100], y[:100]), numeric_table(seed=1):
        with pytest.raises(ValueError, match="not the rows that the forest was fitted on"):
            smoothed(original).fit(*other)
    with pytest.raises(ValueError, match="these are the rows that the forest was fitted on"):
        smoothed(original, "unseen").fit(X, y)
    with pytest.raises(ValueError, match="no out-of-bag rows"):
        smoothed(fitted_forest(X, y, bootstrap=False)).fit(X, y)


def test_rows_of_weight_zero_keep_their_place_in_a_frozen_forests_bags():
    X, y = numeric_table()
    weights = np.arange(len(X)) % 3
    original = fitted_forest(X, y, weights)
    model = smoothed(original).fit(X, y, weights)
    for bag, drawn in zip(bags_of(model), original.estimators_samples_, strict=True):
        assert set(np.flatnonzero(weights)[bag > 0]) == set(drawn[weights[drawn] > 0])


@pytest.mark.parametrize("is_frozen", [True, False])
@pytest.mark.parametrize("has_groups", [True, False])
def test_copies_and_groups_are_left_out_together(is_frozen, has_groups):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(80), 3)
    X = rng.normal(size=(80, 4))[unit] + has_groups * 1e-3 * rng.normal(size=(240, 4))
    y = rng.normal(size=80)[unit]
    forest = RandomForestRegressor(60, random_state=0)
    model = smoothed(forest.fit(X, y)) if is_frozen else sf.SmoothedForestRegressor(forest, random_state=0)
    model.fit(X, y, groups=unit if has_groups else None)
    assert (np.ptp(bags_of(model).reshape(60, 80, 3), axis=2) == 0).all()
    low, high = model.predict_interval(rng.normal(size=(400, 4))).T
    fresh = rng.normal(size=400)
    assert np.mean((low < fresh) & (fresh < high)) > 0.8


def test_heavy_rows_are_still_left_out_of_a_forest_that_is_grown():
    X, y = numeric_table()
    weights = np.where(np.arange(len(X)) < 5, 100.0, 1.0)
    model = sf.SmoothedForestRegressor(RandomForestRegressor(20, random_state=0)).fit(X, y, weights)
    assert (bags_of(model) == 0).any(axis=0).all()


def test_a_grown_forest_takes_text_categories_and_a_class_that_a_fold_lacks():
    rng = np.random.default_rng(0)
    level = rng.integers(12, size=120)
    X = pd.DataFrame({"noise": rng.normal(size=120), "level": [f"level {each}" for each in level]})
    y = np.array(["rare", *np.where(level[1:] % 2, "odd", "even")])
    forest = RandomForestClassifier(10, random_state=0)
    with pytest.warns(UserWarning, match="least populated class"):
        scores = cross_val_score(sf.SmoothedForestClassifier(forest), X, y, cv=2)
    assert scores.min() > 0.95
    model = sf.SmoothedForestClassifier(forest, random_state=0).fit(X, y)
    without_even = model._record.sample.take(np.flatnonzero(y != "even"))
    shares = model.fit_encoded(without_even, rng).ensemble.trees.value
    assert not shares[:, 0].any()
    assert shares[:, 1].any()


@pytest.mark.skipif(not hasattr(RandomForestRegressor(), "categorical_features"), reason="new in scikit-learn 1.10")
@pytest.mark.parametrize("named", [["c"], "from_dtype"])
def test_a_forests_own_categories_are_ours_if_it_is_grown_and_refused_if_it_is_frozen(named):
    X, y = numeric_table()
    X = pd.DataFrame(X, columns=list("abcd")).astype({"c": "category"} if named == "from_dtype" else {})
    forest = RandomForestRegressor(5, categorical_features=named, random_state=0)
    assert sf.SmoothedForestRegressor(forest).fit(X, y).model_.schema.columns[2].kind == "category"
    with pytest.raises(ValueError, match="has categorical splits"):
        smoothed(forest.fit(X, y)).fit(X, y)


def test_columns_and_classes_must_be_those_of_the_fitted_model():
    X, y = numeric_table(2)
    X = pd.DataFrame(X, columns=list("abcd"))
    original = RandomForestClassifier(5, random_state=0).fit(X[:80], y[:80])
    model = sf.SmoothedForestClassifier(FrozenEstimator(original), rows="unseen")
    X, y = X[80:], y[80:]
    for table, labels, message in [
        (X[list("bacd")], y, "column 0 is 'b' and was 'a'"),
        (X[list("abc")], y, "X has 3 features"),
        (X.assign(c=["x", "y"] * 35), y, "column 'c' holds text"),
        (X, y + 1, "the class 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(table, labels)
    assert model.fit(X[y == 1], y[y == 1]).classes_.tolist() == [0, 1]


def test_other_models_are_refused_by_name():
    X, y = numeric_table(blanks=False)
    with pytest.raises(ValueError, match="BaggingRegressor cannot be smoothed"):
        sf.SmoothedForestRegressor(BaggingRegressor()).fit(X, y)
    with pytest.raises(ValueError, match="Cannot import this BaggingRegressor"):
        imported_model(BaggingRegressor().fit(X, y), X)
    with pytest.raises(ValueError, match="several targets"):
        smoothed(fitted_forest(X, np.column_stack([y, y]))).fit(X, y)
    with pytest.raises(ValueError, match="must be a regressor"):
        smoothed(RandomForestClassifier(2).fit(X, y > 0)).fit(X, y)
    with pytest.raises(NotFittedError):
        smoothed(RandomForestRegressor()).fit(X, y)
