"""Extreme targets, typos, and answers that stay possible."""

import numpy as np
import pandas as pd
import pytest
from made_up import coverage, regressor
from sklearn.metrics import r2_score

import smoothforest as sf
from smoothforest.columns.schema import DataWarning
from smoothforest.tasks.links import Bounded
from smoothforest.tasks.ranges import Bend, Range

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2300, 4)), RNG.normal(size=2300)
SIGNAL = X[:, 0] + 0.7 * X[:, 1] - 0.5 * X[:, 2]
BOUNDED = {
    "price": (1000 * np.exp(SIGNAL + 0.2 * NOISE), np.inf),
    "count": (RNG.poisson(np.exp(SIGNAL - 1)), np.inf),
    "mostly zero": (300 * np.maximum(0, SIGNAL + 0.4 * NOISE - 0.5), np.inf),
    "percentage": (np.clip(90 + 20 * SIGNAL + 4 * NOISE, 0, 100), 100),
    "share": (1 / (1 + np.exp(-3 * SIGNAL - NOISE)), 1),
}
pytestmark = pytest.mark.filterwarnings("error::smoothforest.columns.schema.DataWarning")


def test_a_rare_level_with_extreme_targets_is_learnt(method):
    frame = pd.DataFrame({"kind": np.where(np.arange(200) % 50, "house", "mansion"), "x": X[:200, 0]})
    y = np.where(frame["kind"] == "house", 100 + 5 * NOISE[:200], 2000)
    predictions = regressor(method).fit(frame, y).predict(frame.assign(x=X[200:400, 0]))
    assert np.median(predictions[y > 1000]) > 1600 and abs(np.median(predictions[y < 1000]) - 100) < 10


def test_the_best_runs_and_a_lone_peak_with_shoulders_are_learnt():
    runs = np.random.default_rng(1).random((200, 3))
    distances = np.linalg.norm(runs - 0.6, axis=1)
    best, y = np.argsort(distances)[:4], 2.5 + NOISE[:200]
    y[best] = 85
    for method in "AutoForest", "SmoothedForest":
        assert regressor(method).fit(runs, y).predict(runs[best]).mean() > 55
    peak = 4 * np.exp(-((distances / 0.3) ** 2)) + NOISE[:200] / 10
    peak[best[0]] = 60
    assert not regressor("AutoForest").fit(runs, peak).wild_rows_.size


@pytest.mark.parametrize("large", [[1e4], [9e3, 1e4, 1.1e4, 1.2e4]])
def test_extreme_targets_at_extreme_inputs_are_learnt(large):
    x = np.append(np.linspace(0, 100, 200), large)[:, None]
    assert regressor("AutoForest").fit(x, 2 * x[:, 0] + 5).predict([[1e4]])[0] == pytest.approx(20005, rel=0.05)


@pytest.mark.parametrize("typo", [5000, -999])
def test_a_typo_is_named_and_does_no_harm(method, typo):
    y = 50 + 5 * SIGNAL[:100] + NOISE[:100]
    with pytest.warns(DataWarning, match=f"{typo} in row 7 "):
        model = regressor(method).fit(X[:100], np.where(np.arange(100) == 7, typo, y))
    clean = regressor(method).fit(np.delete(X[:100], 7, axis=0), np.delete(y, 7))
    np.testing.assert_array_equal(model.predict(X[100:200]), clean.predict(X[100:200]))
    assert model.wild_rows_.tolist() == [7]


def test_heavy_tails_and_rare_amounts_are_no_typos():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        for y in rng.lognormal(0, 2, 200), rng.pareto(1, 200), rng.exponential(1e4, 200) * (rng.random(200) < 0.02):
            assert not regressor("Forest", n_estimators=1).fit(X[:200], y).wild_rows_.size


@pytest.mark.parametrize("kind", BOUNDED)
def test_answers_stay_in_range_and_intervals_still_cover(method, kind):
    y, high = BOUNDED[kind]
    model, wide = regressor(method).fit(X[:300], y[:300]), np.vstack([X[300:], 5 * X[300:400]])
    answers = np.column_stack([model.predict_interval(wide), model.predict(wide)])
    assert answers.min() >= 0 and answers.max() <= high and (answers[:, 0] <= answers[:, 2]).all()
    assert 0.85 < coverage(model, X[300:], y[300:]) < 0.96


def test_a_skewed_target_gets_its_logarithms_accuracy_its_mean_and_skewed_intervals():
    y = 1000 * np.exp(0.7 * SIGNAL + 0.5 * NOISE)
    model, on_logs = (
        regressor("AutoForest").fit(X[:300], y[:300]),
        regressor("AutoForest").fit(X[:300], np.log(y[:300])),
    )
    predictions, (low, high) = model.predict(X[300:]), model.predict_interval(X[300:]).T
    means = 1000 * np.exp(0.7 * SIGNAL[300:] + 0.5**2 / 2)
    assert r2_score(means, predictions) > r2_score(means, np.exp(on_logs.predict(X[300:]))) - 0.02
    assert np.mean(predictions / means) == pytest.approx(1, abs=0.06)  # the median would give 0.88
    assert np.median((high - predictions) / (predictions - low)) > 1.3


def test_target_range_overrides_the_guess(method):
    x, ends = np.linspace(0, 1, 40)[:, None], [[-9], [0], [1], [9]]
    y = np.clip(99 * x[:, 0] + 4 * NOISE[:40], 0.5, 99.5)
    assert regressor(method, target_range=None).fit(x, y).predict_interval(ends).max() > 100
    narrow = regressor(method, target_range=(0.5, None)).fit(x, y).predict_interval(ends)
    assert narrow.min() == 0.5 and narrow.max() > 100
    with pytest.raises(ValueError, match=r"row \d+ .*outside the target range, 0 to 50"):
        regressor(method, target_range=(0, 50)).fit(x, y)
    with pytest.raises(ValueError, match="target_range must be"):
        regressor(method, target_range=(1, 0)).fit(x, y)


@pytest.mark.parametrize("bend", [Bend(), Bend(floor=-0.5), Bend(ceiling=5.5), Bend(-0.5, 5.5)])
def test_a_bounded_link_rises_and_its_gradient_is_its_derivative(bend):
    link, scores = Bounded(Range(0, 5), 0.1, bend), np.linspace(-9, 9, 200)[:, None]
    numerical = (link(scores + 1e-6) - link(scores - 1e-6)) / 2e-6
    np.testing.assert_allclose(link.gradient(scores, np.ones((200, 1, 1)))[:, 0], numerical, atol=1e-6)
    assert numerical.min() > -1e-6 and link(scores).min() >= 0 and link(scores).max() <= 5


def test_the_range_survives_saving_and_compression(method, tmp_path):
    y = BOUNDED["share"][0]
    model = regressor(method).fit(X[:200], y[:200])
    sf.compress(model, X[:200], 5).save(tmp_path / "small.sf")
    small = sf.load(tmp_path / "small.sf")
    answers = np.column_stack([small.predict(5 * X), small.predict_interval(5 * X)])
    assert answers.min() >= 0 and answers.max() <= 1 and 0.85 < coverage(small, X[300:], y[300:]) < 0.97
