"""Other libraries' tools, used on our estimators."""

import numpy as np
import pandas as pd
import pytest
import shap
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smoothforest as sf

# y = 2 * dose + 3 * (site is the third), and `noise` plays no part.
RNG = np.random.default_rng(0)
ARRAY = np.column_stack([RNG.uniform(-1, 1, 400), RNG.integers(3, size=400), RNG.normal(size=400)])
FRAME = pd.DataFrame(ARRAY, columns=["dose", "site", "noise"]).assign(
    site=pd.Categorical.from_codes(ARRAY[:, 1].astype(int), ["east", "north", "west"])
)
Y = 2 * ARRAY[:, 0] + 3 * (ARRAY[:, 1] == 2) + 0.2 * RNG.normal(size=400)
LABELS = np.where(Y + RNG.normal(size=400) > 1, "yes", "no")
TRAIN, TEST = slice(200), slice(200, None)

REGRESSORS = [
    sf.AutoForestRegressor(random_state=0),
    sf.ForestRegressor(30, random_state=0),
    sf.OptimalTreesRegressor(100, max_features=1.0, random_state=0),
    sf.SmoothedForestRegressor(n_estimators=20, random_state=0),
]
CLASSIFIERS = [
    sf.AutoForestClassifier(random_state=0),
    sf.ForestClassifier(30, random_state=0),
    sf.OptimalTreesClassifier(100, random_state=0),
    sf.SmoothedForestClassifier(n_estimators=20, random_state=0),
]


def class_name(estimator):
    return type(estimator).__name__


@pytest.fixture(scope="module", params=["array", "frame"])
def X(request):
    return ARRAY if request.param == "array" else FRAME


@pytest.fixture(scope="module", params=REGRESSORS, ids=class_name)
def regressor(request, X):
    return clone(request.param).fit(X[TRAIN], Y[TRAIN])


@pytest.fixture(scope="module", params=CLASSIFIERS, ids=class_name)
def classifier(request, X):
    return clone(request.param).fit(X[TRAIN], LABELS[TRAIN])


def test_partial_dependence_recovers_the_slope_and_the_level_effects(regressor, X):
    curve = partial_dependence(regressor, X[TEST], [0], grid_resolution=8)
    assert np.polyfit(curve["grid_values"][0], curve["average"][0], 1)[0] == pytest.approx(2, abs=0.25)
    levels = partial_dependence(regressor, X[TEST], [1], categorical_features=[1])["average"][0]
    assert levels - levels[0] == pytest.approx([0, 0, 3], abs=0.3)


def test_partial_dependence_of_a_probability_rises_with_its_cause(classifier, X):
    low, high = partial_dependence(classifier, X[TEST], [0], grid_resolution=2)["average"][0]
    assert 0 <= low < high - 0.3 <= 0.7


def test_permutation_importance_agrees_with_our_own(regressor, X):
    theirs = permutation_importance(regressor, X[TEST], Y[TEST], n_repeats=3, random_state=0).importances_mean
    assert theirs[1] > theirs[0] > 0.5 > 0.02 > theirs[2]
    assert regressor.feature_importances_ == pytest.approx(theirs, abs=0.3)


def test_a_pipeline_passes_on_columns_and_options(regressor, X):
    scale = make_column_transformer((StandardScaler(), [0, 2]), remainder="passthrough")
    pipeline = make_pipeline(scale.set_output(transform="pandas" if X is FRAME else "default"), clone(regressor))
    if "intervals" in regressor.get_params():
        pipeline[-1].set_params(intervals=True)
    predictions, stds = pipeline.fit(X[TRAIN], Y[TRAIN]).predict(X[TEST], return_std=True)
    assert pipeline.score(X[TEST], Y[TEST]) > 0.95
    assert 0.7 < np.std((predictions - Y[TEST]) / stds) < 1.4


def test_grid_search_finds_the_better_setting(X):
    smoothed = sf.SmoothedForestRegressor(sf.ForestRegressor(10), random_state=0)
    search = GridSearchCV(smoothed, {"bandwidth": [0.1, 30.0], "forest__max_depth": [1, None]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"bandwidth": 0.1, "forest__max_depth": None}
    assert search.best_score_ > 0.95


def test_grid_search_routes_groups_to_fit():
    groups = np.arange(400) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        forest = sf.ForestRegressor(10, random_state=0).set_fit_request(groups=True)
        search = GridSearchCV(forest, {"max_depth": [4]}, cv=GroupKFold(2)).fit(FRAME, Y, groups=groups)
    direct = sf.ForestRegressor(10, max_depth=4, random_state=0).fit(FRAME, Y, groups=groups)
    assert np.array_equal(search.predict(FRAME), direct.predict(FRAME))


def test_calibrated_probabilities_beat_the_class_shares(classifier, X):
    calibrated = CalibratedClassifierCV(clone(classifier), cv=3).fit(X[TRAIN], LABELS[TRAIN])
    assert calibrated.classes_.tolist() == ["no", "yes"]
    # How well the wrapper calibrates shares of 0 and 1 depends on scikit-learn's version, so its own forest is the bar.
    peer = CalibratedClassifierCV(RandomForestClassifier(30, random_state=0), cv=3).fit(ARRAY[TRAIN], LABELS[TRAIN])
    ours, theirs = (
        brier_score_loss(LABELS[TEST] == "yes", model.predict_proba(rows[TEST])[:, 1])
        for model, rows in ((calibrated, X), (peer, ARRAY))
    )
    assert ours < 1.05 * theirs < 0.2  # the class shares score 0.25


def test_shap_values_add_up_and_match_the_true_effects(regressor, X):
    def predict_from_codes(coded):  # shap subtracts cells from each other, so it takes no text
        return regressor.predict(coded.assign(site=FRAME.site.cat.categories[coded.site.astype(int)]))

    coded = FRAME.assign(site=FRAME.site.cat.codes) if X is FRAME else X
    explanation = shap.Explainer(predict_from_codes if X is FRAME else regressor.predict, coded[:50])(coded[200:210])
    assert explanation.base_values + explanation.values.sum(axis=1) == pytest.approx(regressor.predict(X[200:210]))
    effects = np.column_stack([2 * ARRAY[:, 0], 3 * (ARRAY[:, 1] == 2), np.zeros(400)])
    assert explanation.values == pytest.approx(effects[200:210] - effects[:50].mean(axis=0), abs=0.45)


def test_shap_takes_a_frame_whose_levels_are_numbers_as_it_is():
    X = FRAME.assign(site=FRAME.site.cat.rename_categories([7, 3, 5]))
    model = sf.SmoothedForestClassifier(n_estimators=20, random_state=0).fit(X, LABELS)
    explanation = shap.Explainer(model.predict_proba, X[:50])(X[200:220])
    assert explanation.base_values + explanation.values.sum(axis=1) == pytest.approx(model.predict_proba(X[200:220]))
    assert np.array_equal(explanation[:, "site", 1].values > 0, X.site[200:220] == 5)
