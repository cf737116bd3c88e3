import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from interop_rows import numeric_table, rows_on_thresholds, with_blanks
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

import smoothforest as sf
from smoothforest.estimators.given_forest import imported_model

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def classic(n_classes, **parameters):
    kind = ensemble.GradientBoostingClassifier if n_classes else ensemble.GradientBoostingRegressor
    return kind(**{"n_estimators": 8, "random_state": 0} | parameters)


def histogram(n_classes, **parameters):
    kind = ensemble.HistGradientBoostingClassifier if n_classes else ensemble.HistGradientBoostingRegressor
    return kind(**{"max_iter": 8, "min_samples_leaf": 5, "random_state": 0} | parameters)


def light(n_classes, **parameters):
    kind = lightgbm.LGBMClassifier if n_classes else lightgbm.LGBMRegressor
    return kind(**{"n_estimators": 8, "min_child_samples": 5, "verbose": -1, "n_jobs": 1} | parameters)


def extreme(n_classes, **parameters):
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    return kind(**{"n_estimators": 8, "n_jobs": 1} | parameters)


def smoothed(fitted, n_classes=0, **parameters):
    kind = sf.SmoothedForestClassifier if n_classes else sf.SmoothedForestRegressor
    return kind(FrozenEstimator(fitted), **{"rows": "unseen", "random_state": 0} | parameters)


def assert_same_predictions(original, X, blanks=True):
    model = imported_model(original, X)
    rows = np.vstack([with_blanks(X) if blanks else X, rows_on_thresholds(model.ensemble.trees, X)])
    expected = original.predict_proba(rows) if is_classifier(original) else original.predict(rows)
    np.testing.assert_allclose(model.predict(rows), expected, rtol=0, atol=20 * np.finfo(expected.dtype).eps)
    return model


LIBRARIES = [classic, histogram, light, extreme]
VARIANTS = [
    (classic, 2, {"loss": "exponential"}),
    (classic, 0, {"loss": "huber", "init": "zero"}),
    (classic, 3, {"init": "zero"}),
    (classic, 0, {"n_estimators": 200, "learning_rate": 0.8, "n_iter_no_change": 2}),
    (histogram, 0, {"loss": "quantile", "quantile": 0.8, "early_stopping": True}),
    (light, 2, {"sigmoid": 0.5}),
    (light, 2, {"objective": "multiclass", "num_class": 2}),
    (light, 3, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
    (light, 0, {"boosting_type": "dart", "use_missing": False}),
    (light, 0, {"min_child_samples": 500}),
    (extreme, 3, {"multi_strategy": "multi_output_tree"}),
    (extreme, 3, {"objective": "multi:softmax"}),
    (extreme, 0, {"booster": "dart", "rate_drop": 0.3}),
    (extreme, 0, {"num_parallel_tree": 3, "subsample": 0.7, "tree_method": "exact", "gamma": 2}),
]


@pytest.mark.parametrize(
    ("library", "n_classes", "parameters"),
    [(library, n_classes, {}) for library in LIBRARIES for n_classes in (0, 2, 3)] + VARIANTS,
)
def test_imported_boosters_predict_what_the_original_does(library, n_classes, parameters):
    blanks = library is not classic
    X, y = numeric_table(n_classes, blanks=blanks)
    assert_same_predictions(library(n_classes, **parameters).fit(X, y), X, blanks)


def test_early_stopping_keeps_the_best_round():
    (X, y), watched = numeric_table(), [numeric_table(seed=1)]
    first = extreme(0, n_estimators=99, early_stopping_rounds=3).fit(X, y, eval_set=watched, verbose=False)
    assert assert_same_predictions(first, X).ensemble.trees.n_trees == first.best_iteration + 1 < 90
    second = light(0, n_estimators=99, learning_rate=0.5, early_stopping_round=3)
    second.fit(X, y, eval_X=watched[0][0], eval_y=watched[0][1])
    assert assert_same_predictions(second, X).ensemble.trees.n_trees == second.best_iteration_ < 90


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("library", [light, extreme])
def test_a_booster_is_read_like_its_estimator(library, n_classes):
    (X, y), (X_new, y_new) = numeric_table(n_classes), numeric_table(n_classes, seed=1)
    fitted = library(n_classes).fit(X, y)
    booster = fitted.booster_ if library is light else fitted.get_booster()
    first, second = (smoothed(each, n_classes, bandwidth=0.2).fit(X_new, y_new) for each in (fitted, booster))
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    with pytest.raises(ValueError, match="like its smoother"):
        smoothed(booster, 0 if n_classes else 2).fit(X_new, np.arange(len(X)) % 2)


@pytest.mark.parametrize(("library", "n_classes"), [(classic, 0), (histogram, 2), (light, 3), (extreme, 0)])
def test_smoothing_on_unseen_rows_lowers_a_boosters_error(library, n_classes):
    (X, y), unseen, (X_test, y_test) = (numeric_table(n_classes, 200, False, seed) for seed in range(3))
    original = library(n_classes, learning_rate=0.4).fit(X, y)

    def error(model):
        if n_classes:
            return np.mean((model.predict_proba(X_test) - np.eye(n_classes)[y_test]) ** 2)
        return np.mean((model.predict(X_test) - y_test) ** 2)

    assert error(smoothed(original, n_classes).fit(*unseen)) < error(original)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_booster_takes_only_unseen_rows(library):
    X, y = numeric_table(blanks=False)
    fitted = library(0).fit(X, y)
    for model, message in [
        (sf.SmoothedForestRegressor(library(0)), "has no out-of-bag rows"),
        (smoothed(fitted, rows="training"), "has no out-of-bag rows"),
        (smoothed(fitted), "these are the rows that the forest was fitted on"),
        (smoothed(fitted, objective="tree"), 'objective must be "ensemble"'),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_boosters_column_names_are_checked(library):
    X, y = numeric_table(blanks=False)
    X = pd.DataFrame(X, columns=["first dose", "b", "c", "d"])
    fitted = library(0).fit(X, y)
    assert imported_model(fitted, X).schema.names == ("first dose", "b", "c", "d")
    with pytest.raises(ValueError, match="column 0 is 'd'"):
        imported_model(fitted, X.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("booster", "fit_options", "message"),
    [
        (classic(0, init=Ridge()), {}, "init estimator"),
        (histogram(0, loss="poisson"), {}, "link 'exponential'"),
        (histogram(0, categorical_features=[2]), {}, "categorical splits"),
        (light(0), {"categorical_feature": [2]}, "categorical splits"),
        (light(0, linear_tree=True), {}, "linear_tree"),
        (light(0, zero_as_missing=True), {}, "zero_as_missing"),
        (light(0, reg_sqrt=True), {}, "transformed target|link"),
        (light(3, objective="multiclassova"), {}, "link 'multiclass_ova'"),
        (extreme(0, booster="gblinear"), {}, "gblinear"),
        (extreme(0, missing=0), {}, "missing=0"),
        (extreme(0, objective="reg:gamma"), {}, "link 'exponential'"),
        (extreme(0, feature_types=["q", "q", "c", "q"], enable_categorical=True), {}, "categorical splits"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(booster, fit_options, message):
    X, _ = numeric_table(blanks=False)
    X[:, 2] = np.arange(len(X)) % 3
    fitted = booster.fit(X, X[:, 2] + 1, **fit_options)
    with pytest.raises(ValueError, match=f"Cannot import this {type(booster).__name__}: .*({message})"):
        imported_model(fitted, X)


def test_without_treelite_the_error_names_the_extra(monkeypatch):
    X, y = numeric_table()
    monkeypatch.setitem(sys.modules, "treelite", None)
    with pytest.raises(ImportError, match="'boosted' extra"):
        imported_model(histogram(0).fit(X, y), X)


@pytest.mark.parametrize("library", [light, extreme])
def test_a_cut_that_touches_a_level_does_not_blur_it(library):
    rng = np.random.default_rng(0)
    X = rng.integers([0, -1, 1], [2, 2, 5], (300, 3)) * [1, 1, 0.1]
    y = X @ [3, 2, 10] + 0.1 * rng.normal(size=300)
    original = library(0, learning_rate=0.7).fit(X[:200], y[:200])
    narrow, hard = (smoothed(original, bandwidth=each, calibrate=False).fit(X[200:], y[200:]) for each in (0.02, 0))
    np.testing.assert_allclose(narrow.predict(X), original.predict(X), atol=1e-5)
    between = X + rng.uniform(-0.5, 0.5, X.shape)
    np.testing.assert_allclose(hard.predict(between), original.predict(between), atol=1e-5)
    assert smoothed(original).fit(X[200:], y[200:]).score(X, y) > 0.99
