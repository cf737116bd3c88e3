import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import smoothforest as sf
from smoothforest.study.scores import Score
from smoothforest.study.validation import BASELINE, FOREST, MODEL, validate


def linear(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, X[:, 0] + 0.5 * rng.normal(size=n_rows)


def forest():
    return sf.ForestRegressor(30, random_state=0)


def test_regression_scores_agree_with_scikit_learn():
    X, y = linear()
    weights = np.random.default_rng(1).uniform(0.1, 5, len(y))
    result = validate(forest().fit(X, y, weights), plain_forest=True)
    oracles = {"R²": metrics.r2_score, "RMSE": metrics.root_mean_squared_error, "MAE": metrics.mean_absolute_error}
    for method in MODEL, FOREST, BASELINE:
        for name, oracle in oracles.items():
            expected = oracle(y, result.predictions[method], sample_weight=weights)
            assert result.scores[method][name].value == pytest.approx(expected)
    assert result.gain() > 0.5


@pytest.mark.parametrize("cuts", [[0], [-1, 0.5]])
def test_class_scores_agree_with_scikit_learn(cuts):
    X, y = linear()
    y, weights = np.digitize(y, cuts), np.random.default_rng(1).uniform(0.1, 5, len(y))
    result = validate(sf.ForestClassifier(30, random_state=0).fit(X, y, weights))
    probabilities = result.predictions[MODEL]
    truth, judged = (each[:, len(cuts) == 1 :] for each in (np.eye(len(cuts) + 1)[y], probabilities))
    odds = logit(judged.clip(0.001, 0.999)).reshape(-1, 1)
    assert [score.value for score in result.scores[MODEL].values()][:7] == pytest.approx(
        [
            metrics.accuracy_score(y, probabilities.argmax(axis=1), sample_weight=weights),
            metrics.balanced_accuracy_score(y, probabilities.argmax(axis=1), sample_weight=weights),
            metrics.brier_score_loss(y, probabilities, sample_weight=weights),
            metrics.roc_auc_score(truth, judged, sample_weight=weights),
            metrics.average_precision_score(truth, judged, sample_weight=weights),
            metrics.log_loss(y, probabilities, sample_weight=weights),
            LogisticRegression(C=1e9, tol=1e-9).fit(odds, truth.ravel(), weights.repeat(truth.shape[1])).coef_[0, 0],
        ],
        rel=1e-4,
    )


@pytest.mark.parametrize("cuts", [None, [0.5], [-1, 0.5]])
def test_standard_errors_agree_with_a_bootstrap_of_groups(cuts):
    X, y = linear(300)
    X, y, groups = np.repeat(X, 2, axis=0), np.repeat(y, 2), np.repeat(np.arange(300), 2)
    model = sf.ForestClassifier(30, random_state=0) if cuts else forest()
    result = validate(model.fit(X, np.digitize(y, cuts) if cuts else y, groups=groups))
    draws = [np.r_[2 * units, 2 * units + 1] for units in np.random.default_rng(0).integers(300, size=(200, 300))]
    again = [
        replace(result, sample=result.sample.take(rows), predictions={MODEL: result.predictions[MODEL][rows]}).scores[
            MODEL
        ]
        for rows in draws
    ]
    for name, score in result.scores[MODEL].items():
        assert score.error == pytest.approx(np.std([scores[name].value for scores in again]), rel=0.17)


@pytest.mark.parametrize(
    "model", [sf.OptimalTreesClassifier(300), sf.SmoothedForestClassifier(n_estimators=20), sf.AutoForestClassifier()]
)
def test_coin_flips_score_near_chance(model):
    rng = np.random.default_rng(0)
    result = validate(model.set_params(random_state=0).fit(rng.normal(size=(200, 10)), rng.integers(2, size=200)))
    assert abs(result.scores[MODEL]["accuracy"].value - 0.5) < 0.09
    assert result.gain() <= 0


def test_replicates_in_groups_and_pasted_copies_do_not_lift_the_score():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(50), 4)
    X, y = rng.normal(size=(50, 5))[groups], rng.normal(size=50)[groups]
    near = X + 0.01 * rng.normal(size=X.shape)
    assert (
        validate(forest().fit(near, y, groups=np.arange(200))).scores[MODEL]["R²"].value > 0.7
    )  # the leak that groups close
    for model in forest().fit(near, y, groups=groups), forest().fit(near, y), forest().fit(X, y):
        result = validate(model, coverage=True)
        assert result.scores[MODEL]["R²"].value < 0.15
        assert {each.confidence: each.covered.value for each in result.coverage}[0.9] > 0.78


@pytest.mark.parametrize("model", [forest(), sf.OptimalTreesRegressor(100, intervals=True, random_state=0)])
def test_the_fold_models_intervals_cover_as_asked(model):
    result = validate(model.fit(*linear(400)), coverage=True)
    assert [each.covered.value for each in result.coverage] == pytest.approx([0.5, 0.8, 0.9, 0.95], abs=0.06)
    assert result.coverage[2].size == pytest.approx(2 * 1.645 * result.scores[MODEL]["RMSE"].value, rel=0.15)


def test_no_coverage_is_claimed_where_the_model_gives_no_interval():
    assert validate(sf.OptimalTreesRegressor(50, random_state=0).fit(*linear()), coverage=True).coverage == ()
    assert [each.confidence for each in validate(forest().fit(*linear(9)), coverage=True).coverage] == [0.5, 0.8, 0.9]


def test_the_score_is_the_same_whatever_else_is_asked_for():
    model, calls = forest().fit(*linear()), []
    full = validate(model, progress=lambda *step: calls.append(step), plain_forest=True, coverage=True)
    assert full.scores[MODEL] == validate(model).scores[MODEL]
    assert calls == [(done, 5) for done in range(6)]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scores_follow_the_targets_units(unit):
    X, y = linear()
    plain, scaled = (validate(forest().fit(X, y * each)).scores[BASELINE] for each in (1, unit))
    assert scaled["R²"] == pytest.approx(plain["R²"])
    assert scaled["RMSE"].error / unit == pytest.approx(plain["RMSE"].error)


def test_classes_missing_from_a_fold_keep_their_column():
    result = validate(sf.ForestClassifier(20, random_state=0).fit(linear(100)[0], ["b"] * 97 + ["a", "a", "c"]))
    assert result.predictions[MODEL].sum(axis=1) == pytest.approx(np.ones(100))
    assert result.scores[BASELINE]["accuracy"].value == pytest.approx(0.97)
    assert result.scores[BASELINE]["balanced accuracy"].value == pytest.approx(1 / 3)


def test_where_no_score_is_possible_the_reason_is_given():
    X, y = linear(30)
    smoothed = sf.SmoothedForestRegressor(FrozenEstimator(forest().fit(X, y)), rows="training")
    for model, reason in [
        (forest().fit(X[:1], y[:1]), "two independent rows"),
        (forest().fit(X, y, groups=np.zeros(30)), "two independent rows"),
        (forest().fit(X, np.full(30, 3.3)), "single value"),
        (sf.ForestClassifier(5).fit(X, ["a"] * 30), "single value"),
        (smoothed.fit(X, y), "same rows"),
    ]:
        (line,) = validate(model, plain_forest=True, coverage=True).lines()
        assert reason in line
    assert "too few to tell" in validate(forest().fit(X[:3], y[:3])).verdict()


def test_a_model_without_its_rows_is_refused(tmp_path):
    model = forest().fit(*linear(30))
    model.save(tmp_path / "model.sf")
    for rowless in sf.load(tmp_path / "model.sf"), pickle.loads(pickle.dumps(model)):
        with pytest.raises(ValueError, match="holds no training rows"):
            validate(rowless)
    with pytest.raises(NotFittedError):
        validate(forest())
    with pytest.raises(TypeError, match="smoothforest estimator"):
        validate(FrozenEstimator(model))


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (Score(0.4567, 0.0321), "0.457 ± 0.032"),
        (Score(28123.0, 1234.0), "28,100 ± 1,200"),
        (Score(-1e-5, 0.02), "0.000 ± 0.020"),
        (Score(5.4321e-9, 2.1e-10), "5.43e-09 ± 2.1e-10"),
        (Score(0.5, 0.035, "percent"), "50.0% ± 3.5%"),
        (Score(-6e-6, 7e-6, "unitless"), "0.000 ± 0.000"),
    ],
)
def test_a_score_shows_the_digits_that_its_error_supports(score, text):
    assert str(score) == text


def test_a_threshold_sets_the_calls_and_their_four_rates():
    X, y = linear()
    y = np.where(y > 1, "case", "control")
    result = validate(sf.ForestClassifier(30, random_state=0).fit(X, y), positive_class="case").at_threshold(0.2)
    (hits, misses), (alarms, passes) = metrics.confusion_matrix(y != "case", result.predictions[MODEL][:, 0] < 0.2)
    rates = [result.scores[MODEL][name].value for name in ("sensitivity", "specificity", "PPV", "NPV")]
    pairs = [(hits, misses), (passes, alarms), (hits, alarms), (passes, misses)]
    assert rates == pytest.approx([right / (right + wrong) for right, wrong in pairs])
    curves = result.tables()["thresholds"]
    point = np.flatnonzero(curves["threshold"] >= 0.2)[-1]
    assert [curves[name][point] for name in ("sensitivity", "specificity", "PPV", "NPV")] == pytest.approx(rates)
    assert result.scores[BASELINE]["ROC area"].value == 0.5
    with pytest.raises(ValueError, match="needs two classes"):
        validate(forest().fit(*linear(30)), threshold=0.2)
    with pytest.raises(ValueError, match="not one of the classes"):
        result.at_threshold(0.2, "Case")


def test_the_verdict_sees_a_ranking_that_the_brier_score_misses():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    result = validate(sf.ForestClassifier(50, random_state=0).fit(X, 0.9 * X[:, 0] + rng.logistic(size=600) > 2.1))
    assert result.gain() <= 0 and result.has_skill
    assert f"ROC area of {result.scores[MODEL]['ROC area']}" in result.verdict()


def test_repeated_inputs_get_a_score_for_new_inputs_and_one_for_those_seen():
    rng, specimens = np.random.default_rng(0), np.repeat(np.arange(50), 4)
    X, y = rng.normal(size=(50, 5))[specimens], rng.normal(size=50)[specimens]
    result = validate(forest().fit(X, y + 0.1 * rng.normal(size=200)))
    seen = result.others["new rows at inputs already seen"]
    assert result.scores[MODEL]["R²"].value < 0.15 < 0.6 < seen.scores[MODEL]["R²"].value
    assert "Scores on new inputs" in str(result) and seen.in_brief() in result.lines()
    assert validate(forest().fit(X, y)).others == {}  # pasted copies


def test_guessing_is_not_made_to_look_worse_than_chance_by_leaving_groups_out():
    cages = np.arange(200) // 50
    model = sf.ForestClassifier(5, random_state=0).fit(linear()[0], cages % 2, groups=cages)
    assert validate(model).scores[BASELINE]["accuracy"].value == 0.5
