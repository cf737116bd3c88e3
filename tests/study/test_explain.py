"""Shapley values, against an oracle that enumerates subsets and asks the model itself."""

import itertools
import math
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import METHODS, classifier, mixed_frame, regressor, thirds, waves

import smoothforest as sf
from smoothforest.explaining.products import WIDTH, Products, Terms
from smoothforest.explaining.shapley import Background, parts_of_scores

FRAME, Y = mixed_frame(90)
FRAME.loc[::13, "soil"] = None
Y = Y + 2 * FRAME["watered"].to_numpy() * np.sin(FRAME["dose"].fillna(5).to_numpy())
OTHERS, ROWS = FRAME.iloc[[0, 5, 7, 8]], FRAME.iloc[[1, 5, 13, 20]]


def by_subsets(function, x, background):
    """(columns, outputs), and the base. Every combination of the background's values is a row to average over."""
    n_columns, grid = len(x), np.array(list(itertools.product(*background.T)))
    subsets = list(itertools.product([False, True], repeat=n_columns))
    worth = {known: function(np.where(known, x, grid)).mean(axis=0) for known in subsets}
    values = np.zeros((n_columns, len(worth[subsets[0]])))
    for known, column in itertools.product(subsets, range(n_columns)):
        if not known[column]:
            with_it = (*known[:column], True, *known[column + 1 :])
            values[column] += (worth[with_it] - worth[known]) / (n_columns * math.comb(n_columns - 1, sum(known)))
    return values, worth[subsets[0]]


def check_against_oracle(ensemble, X, background):
    found = parts_of_scores(ensemble, X, Background.of_rows(background))
    for row, values, base in zip(X, *found, strict=True):
        expected_values, expected_base = by_subsets(ensemble.scores, row, background)
        np.testing.assert_allclose(values, expected_values, atol=1e-6)
        np.testing.assert_allclose(base, expected_base, atol=1e-6)


def check_sums(model, X):
    found, answers = model.explain(X), getattr(model, "predict_proba", model.predict)(X)
    assert found.values.shape == found.score_values.shape == (len(X), X.shape[1], *answers.shape[1:])
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), answers, rtol=1e-12, atol=1e-12)
    return found


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["number", "two classes", "three classes"])
def test_values_are_those_of_the_oracle_and_add_up(method, target):
    y = {"number": Y, "two classes": np.median(Y) < Y, "three classes": thirds(Y)}[target]
    model = (regressor if target == "number" else classifier)(method).fit(FRAME, y)
    encode = model.get_model().schema.encode
    check_against_oracle(model.get_model().ensemble, *(encode(model._data(each)) for each in (ROWS, OTHERS)))
    found = check_sums(model, FRAME)
    assert found.feature_names == list(FRAME)
    if target != "number":
        assert found.output_names == list(model.classes_)
        np.testing.assert_allclose(found.values.sum(axis=2), 0, atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"kernel": "hypsec"}, {"bandwidth": "per_tree_feature"}, {"bandwidth": [0, 1, 0.2]}]
)
def test_every_way_of_smoothing(options):
    X, y = waves(60)
    X[::7, 0] = np.nan
    model = regressor("SmoothedForest", n_estimators=5, **options).fit(X, y)
    check_against_oracle(model.get_model().ensemble, X[:3], X[5:9])


def test_every_part_of_the_ensemble_counts():
    X, y = waves(30)
    X, y = X.repeat(8, axis=0), (y + 2 * np.random.default_rng(0).normal(size=30) * (np.arange(30) < 4)).repeat(8)
    repeats = regressor("Forest", n_estimators=3).fit(X, y).get_model().ensemble.trees
    ensemble = replace(regressor("AutoForest").fit(*waves(100)).get_model().ensemble, repeats=repeats)
    assert ensemble.bumps is not None and ensemble.curves is not None
    check_against_oracle(ensemble, np.vstack([X[::100], [50, np.nan, 0]]), X[8:40:8])


@pytest.mark.parametrize("n_factors, spread", [(24, 1), (400, 0.02), (400, 1)])
def test_long_products_agree_with_a_rule_that_is_exact(n_factors, spread):
    rng = np.random.default_rng(0)
    table, means = 1 - spread * rng.random((n_factors, WIDTH)), 1 - 0.02 * rng.random(n_factors)
    everything = np.arange(n_factors)
    values = np.zeros((n_factors, 1, WIDTH))
    Products(Terms(np.array([0, n_factors]), everything, everything, np.ones((1, 1))), None).add_values(
        table, means, values
    )
    points, weights = np.polynomial.legendre.leggauss(n_factors)
    factors = means[:, None, None] + (table - means[:, None])[:, :, None] * (points + 1) / 2
    expected = (table - means[:, None]) * (factors.prod(axis=0) / factors @ weights / 2)
    np.testing.assert_allclose(values[:, 0], expected, atol=1e-9)


def test_the_default_background_is_the_summary_and_survives_saving(tmp_path):
    X, y = waves(200)
    model = regressor("Forest", target_range=None).fit(X, y)
    found = model.explain(X)
    np.testing.assert_allclose(found.values, found.score_values, atol=1e-12)  # the link is straight
    np.testing.assert_allclose(found.values, model.explain(X, background=X).values, atol=0.05)
    assert np.abs(found.values[:, 2]).max() < 0.2 * np.abs(found.values[:, 0]).max()
    np.testing.assert_allclose(model.explain(X[7:8]).values, found.values[7:8], atol=1e-12)
    model.save(tmp_path / "m.sf")
    np.testing.assert_allclose(sf.load(tmp_path / "m.sf").explain(X).values, found.values, atol=1e-5)
    for same in pickle.loads(pickle.dumps(model)), model.set_params(n_jobs=3):
        np.testing.assert_array_equal(same.explain(X).values, found.values)


@pytest.mark.parametrize("as_target", [lambda y: np.exp(2 * y), lambda y: y > 1.5, thirds])
def test_carried_values_roughly_follow_the_shapley_values_of_the_answer(as_target):
    X, y = waves(150)
    model = (regressor if as_target(y).dtype.kind == "f" else classifier)("AutoForest").fit(X, as_target(y))
    check_sums(model, np.vstack([X, 30 * X]))
    found, ensemble = model.explain(X[8:16], background=X[:8]), model.get_model().ensemble

    def answers(rows):
        return ensemble.link(ensemble.scores(rows)).reshape(len(rows), -1)

    values, base = map(np.array, zip(*(by_subsets(answers, row, X[:8]) for row in X[8:16]), strict=True))
    assert np.linalg.norm(found.values.reshape(values.shape) - values) < 0.5 * np.linalg.norm(values)
    np.testing.assert_allclose(found.base_values.reshape(base.shape), base, rtol=0.2, atol=0.05)
    assert np.ptp(found.base_values, axis=0).max() < 1e-9


@pytest.mark.parametrize("y", [np.quantile(Y, 0.9) < Y, thirds(Y)])
def test_a_plain_forests_probabilities_need_no_carrying(y):
    found = classifier("Forest").fit(FRAME, y).explain(FRAME)
    np.testing.assert_allclose(found.values, found.score_values, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_values_add_up_where_the_answer_fades(n_classes):
    X, y = waves(120)
    model = classifier("AutoForest").fit(X, thirds(y) if n_classes == 3 else y > 0.5)
    found = check_sums(model, np.vstack([X[:5], X[:5] + 1000]))
    assert np.abs(found.values[5:]).max() < 0.1 * np.abs(found.values[:5]).max()


@pytest.mark.parametrize("y", [np.full(20, 2.5), np.full(20, "only")])
def test_a_constant_target_has_no_reasons(y):
    model = (regressor if y.dtype.kind == "f" else classifier)("AutoForest").fit(waves(20)[0], y)
    found = check_sums(model, waves(20)[0])
    assert np.abs(found.values).max() < 1e-12 and (found.reasons() == "").all()


def test_released_files_are_explained_against_the_rows_given():
    folder = Path(__file__).parents[1] / "model" / "version_1"
    for path in folder.glob("*.sf"):
        model = sf.load(path)
        X = pd.read_csv(folder / "rows.csv")[list(model.feature_names_in_)]
        found = check_sums(model, X)
        np.testing.assert_allclose(model.explain(X[:1], background=X).values, found.values[:1], atol=1e-12)
        with pytest.raises(ValueError, match="background"):
            model.explain(X[:1])


def test_reasons_name_cells_as_they_were_written():
    found = regressor("Forest").fit(FRAME, 10 * (FRAME["soil"] == "loam") + 3 * FRAME["dose"].isna()).explain(FRAME)
    row = np.flatnonzero((FRAME["soil"] == "loam") & FRAME["dose"].isna())[0]
    first, second = found.reasons(2)[row]
    assert first.startswith("soil = loam (+") and second.startswith("dose = (blank) (+")
    of_classes = classifier("Forest").fit(FRAME, thirds(Y)).explain(FRAME[:2])
    np.testing.assert_array_equal(of_classes.values_for(["low", "high"]), of_classes.values[[0, 1], :, [1, 0]])
    with pytest.raises(ValueError, match="which output"):
        of_classes.reasons()
    with pytest.raises(ValueError, match="not among the outputs"):
        of_classes.plot("huge")
    assert of_classes.plot("low")._repr_png_()


def test_shap_plots_take_the_result():
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    of_numbers = regressor("Forest").fit(FRAME, Y).explain(FRAME).to_shap()
    of_classes = classifier("Forest").fit(FRAME, thirds(Y)).explain(FRAME).to_shap()
    for explanation in of_numbers, of_classes[:, :, "low"]:
        assert shap.plots.beeswarm(explanation, show=False).get_yticklabels()[0].get_text() in FRAME
        pyplot.close("all")
        labels = shap.plots.waterfall(explanation[1], show=False).figure.axes[0].get_yticklabels()
        assert f"{FRAME['soil'][1]} = soil" in [label.get_text() for label in labels]
        pyplot.close("all")
