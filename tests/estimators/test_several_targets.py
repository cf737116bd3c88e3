"""Several targets in one estimator: each is the model that it would be alone."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up import METHODS, classifier, mixed_frame, regressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import smoothforest as sf
from smoothforest.columns.schema import DataWarning
from smoothforest.model import file

X, YIELD = mixed_frame(60)
Y = pd.DataFrame({"yield": YIELD, "cost": -1000 * X["dose"].fillna(3) + 100 * np.cos(YIELD)})
GAPPY = Y.mask(np.arange(120).reshape(60, 2) % 7 == 3)


def answers_of(model):
    answers = [model.predict(X), *model.predict(X, return_std=True), model.predict_interval(X, 0.8)]
    explanation = model.explain(X[:5])
    answers += [explanation.values, explanation.base_values, model.effect("soil", X[:9]).low]
    return answers + ([model.predict_gradient(X)] if hasattr(model, "predict_gradient") else [])


def fitted(method="Forest", y=Y, **parameters):
    return regressor(method, **parameters).fit(X, y)


@pytest.mark.parametrize("method", METHODS)
def test_each_target_answers_as_if_fitted_alone(method):
    with pytest.warns(DataWarning) as caught:
        model = fitted(method, GAPPY)
    assert [str(each.message)[:40] for each in caught] == [
        f"Target {name!r}: {GAPPY[name].isna().sum()} of 60 rows have no target"[:40] for name in Y
    ]
    assert list(model.target_names_) == list(Y) and model.explain(X[:1]).output_names == list(Y)
    answers = answers_of(model)
    for index, name in enumerate(Y):
        with pytest.warns(DataWarning):
            alone = fitted(method, GAPPY[name])
        for stacked, own in zip(answers, answers_of(alone), strict=True):
            np.testing.assert_array_equal(stacked[..., index], own)
        np.testing.assert_array_equal(model.for_target(name).predict(X), model.for_target(index).predict(X))


def test_files_pickles_and_compression_keep_every_target(tmp_path):
    model = fitted("SmoothedForest", n_estimators=10, target_range={"yield": (0, None)})
    model.save(tmp_path / "m.sf")
    loaded = sf.load(tmp_path / "m.sf")
    assert loaded.get_params() == model.get_params() and loaded.feature_importances_.shape == (4, 2)
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)
        for found, expected in zip(answers_of(copy), answers_of(model), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)
    loaded.for_target("cost").save(tmp_path / "cost.sf")
    np.testing.assert_array_equal(sf.load(tmp_path / "cost.sf").predict(X), loaded.predict(X)[:, 1])
    small = sf.compress(loaded, X, 3)
    assert small.n_trees_ <= 6 and small.score(X, model.predict(X)) > 0.8 and loaded.n_trees_ == 20
    assert small.predict_interval(X).shape == (60, 2, 2)


@pytest.mark.parametrize("names", [["a", "a"], ["a", None], ["a", 3], ["a"], []])
def test_a_file_with_impossible_targets_is_refused(tmp_path, names):
    fitted(n_estimators=2).save(path := tmp_path / "m.sf")
    arrays, header = file.read_parts(path)
    header["targets"] = [own | {"target": name} for own, name in zip(header["targets"], names, strict=False)]
    path.write_bytes(file.serialise(arrays, header))
    with pytest.raises(ValueError, match=r"Cannot load .* target"):
        sf.load(path)


def test_scores_skip_blanks_and_match_targets_by_name():
    model = fitted()
    expected = [r2_score(GAPPY[name].dropna(), model.predict(X)[GAPPY[name].notna(), at]) for at, name in enumerate(Y)]
    np.testing.assert_allclose(model.score(X, GAPPY[["cost", "yield"]], per_target=True), expected)
    assert model.score(X, GAPPY.to_numpy()) == pytest.approx(np.mean(expected))
    assert cross_val_score(regressor("Forest"), X, Y, cv=2).min() > 0.3
    for wrong in Y["cost"], Y.rename(columns={"cost": "price"}):
        with pytest.raises(ValueError, match="targets are 'yield', 'cost'"):
            model.score(X, wrong)


def test_calibration_sets_each_targets_intervals():
    model, (new, y) = fitted(), mixed_frame(60, seed=1)
    before = np.diff(model.predict_interval(X), axis=1).mean(axis=(0, 1))
    model.calibrate_intervals(new, np.column_stack([y, np.full(60, 1e6)]))
    growth = np.diff(model.predict_interval(X), axis=1).mean(axis=(0, 1)) / before
    assert growth[0] < 3 < growth[1]


@pytest.mark.parametrize(
    "given, expected",
    [
        ((-1e5, 50), [(-1e5, 50)] * 2),
        ((None, None), [(None, None)] * 2),
        ([(0, None), None], [(0, None), None]),
        ({"cost": (None, 500)}, ["auto", (None, 500)]),
    ],
)
def test_a_range_for_all_or_for_each(given, expected):
    assert [each.target_range for each in fitted(target_range=given).by_target()] == expected


@pytest.mark.parametrize(
    "y, parameters, message",
    [
        (Y, {"target_range": (0, None)}, "Target 'cost': The target has -"),
        (Y, {"target_range": [None] * 3}, "3 ranges"),
        (Y, {"target_range": {"price": None}}, "'price' is neither"),
        (Y, {"target_range": ["auto", (3, 1)]}, "Target 'cost': target_range must be"),
        (Y.assign(cost=np.nan), {}, "Target 'cost': No row"),
        (Y.assign(cost="high"), {}, "Target 'cost'.*classifier"),
        (Y[:50], {}, "each of the 60 rows"),
    ],
)
def test_errors_name_the_target(y, parameters, message):
    with pytest.raises(ValueError, match=message):
        fitted(y=y, **parameters)


def test_what_takes_one_target_says_how_to_give_one():
    model = fitted()
    with pytest.raises(ValueError, match=r"for_target\('yield'\)"):
        model.get_model()
    with pytest.raises(ValueError, match="which output"):
        model.explain(X).reasons()
    with pytest.raises(ValueError, match="one target at a time"):
        sf.SmoothedForestRegressor(FrozenEstimator(model.for_target(0)), rows="unseen").fit(X, Y)
    with pytest.raises(ValueError, match="one value for each"):
        classifier("Forest").fit(X, Y > 0)


def test_any_table_of_targets_and_refitting_with_one():
    model = fitted(oob_score=True)
    assert model.oob_score_.shape == (2,) and model.oob_prediction_.shape == (60, 2)
    for y in Y.to_numpy().tolist(), pl.from_dict(Y.to_dict("list")):
        np.testing.assert_array_equal(fitted(y=y).predict(X), model.predict(X))
    assert model.fit(X, YIELD).predict(X).shape == (60,) and not hasattr(model, "target_names_")


@pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
def test_an_effect_has_one_grid_for_all_targets():
    effect = fitted(y=GAPPY).effect("dose")
    assert effect.mean.shape == effect.high.shape == (len(effect.values), 2)
    assert np.sign(effect.mean[-1] - effect.mean[0]).tolist() == [1, -1]
    assert effect.table()["target"][:3].tolist() == ["yield", "cost", "yield"]
    assert [axes.get_ylabel() for axes in effect.plot().axes] == list(Y)


@pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
def test_scores_and_the_report_have_a_part_for_each_target():
    model, alone, steps = fitted(y=GAPPY, n_estimators=10), fitted(y=GAPPY["cost"], n_estimators=10), []
    found = sf.validate(model, KFold(3).split(X), progress=lambda *step: steps.append(step))
    assert found["cost"].scores == sf.validate(alone, KFold(3).split(X)).scores and steps[-1] == (6, 6)
    assert list(found) == list(Y) and "Target 'cost'" in repr(found)
    assert sf.evaluate(model, X, Y[["cost", "yield"]])["cost"].scores == sf.evaluate(alone, X, Y["cost"]).scores
    with pytest.warns(DataWarning, match="'yield': It is blank in every row"):
        assert list(sf.evaluate(model, X, Y.assign(**{"yield": np.nan}))) == ["cost"]

    report = sf.report(model, validation=found)
    assert report.html.count("How well it predicts") == 2 and "Predicting yield, cost" in report.html
    assert set(report.tables["importances"]["target"]) == set(Y) and "cost: effect of dose" in report.figures
    for wrong in {"validation": found["cost"]}, {"validation": sf.validate(fitted(n_estimators=2), 2)}:
        with pytest.raises(ValueError, match="another fit"):
            sf.report(model, **wrong)


def test_a_pipeline_is_refitted_for_each_target():
    numbers = X[["dose", "watered"]].astype(float)
    pipeline = make_pipeline(SimpleImputer(), regressor("Forest", n_estimators=10)).fit(numbers, Y)
    assert sf.validate(pipeline, 2, X=numbers, y=Y)["cost"].has_skill


@pytest.mark.parametrize("y", [Y, YIELD])
def test_showing_a_model_in_a_notebook_refits_nothing(y):
    model = fitted("SmoothedForest", y, n_estimators=5)
    assert "SmoothedForestRegressor" in model._repr_html_() and "predict" in dir(model)
    assert not any("importances" in vars(each.get_record()) for each in model.by_target())
