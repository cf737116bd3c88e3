"""Folds in time, by a splitter, and through a pipeline."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smoothforest as sf
from smoothforest.study.validation import BASELINE, MODEL, validate

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"month": pd.date_range("2010-01-01", periods=120, freq="MS"), "x": RNG.normal(size=120)})
TREND, STEADY = np.arange(120) / 10 + 0.3 * RNG.normal(size=120), X.x + 0.3 * RNG.normal(size=120)


def forest():
    return sf.ForestRegressor(20, random_state=0)


def test_a_series_is_also_scored_on_its_later_rows():
    result = validate(forest().fit(X, TREND))
    assert result.scores[MODEL]["R²"].value > 0.9 and result.others["later rows"].scores[MODEL]["R²"].value < 0
    assert "--time 'month'" in str(result) and "flatter a forecast" in result.warnings[0]
    assert validate(forest().fit(X, STEADY)).warnings == ()


def test_forward_folds_learn_from_earlier_rows_only():
    order = np.random.default_rng(0).permutation(120)
    table, y = X.iloc[order], np.where(order == 100, np.nan, order)
    model = forest().fit(table, y)
    result = validate(model, time="month")
    assert sorted(order[result.rows]) == [row for row in range(59, 120) if row != 100] and result.n_folds == 5
    assert (result.predictions[MODEL] < order[result.rows]).all()
    for times in table.month, table.month.dt.strftime("%Y-%m-%d"), order:
        assert validate(model, time=times).scores[MODEL] == result.scores[MODEL]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": "day"}, "not one of the columns"),
        ({"time": np.arange(7)}, "a value for each of the 120 rows"),
        ({"time": np.ones(120)}, "same time"),
        ({"time": ["early", "late"] * 60}, "text"),
        ({"time": np.r_[np.nan, 1:120]}, "blank in 1"),
        ({"cv": 1}, "at least 2"),
        ({"cv": [([0, 1], [1, 2])]}, "other rows to test"),
        ({"cv": [([0, 1], [500])]}, "positions among the 120 rows"),
        ({"X": X, "y": -STEADY}, "the table that was fitted"),
    ],
)
def test_impossible_folds_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        validate(forest().fit(X, STEADY), **options)


def test_a_splitters_positions_are_those_of_the_callers_rows():
    y = np.where(np.arange(120) < 10, np.nan, TREND)
    result = validate(forest().fit(X, y), model_selection.PredefinedSplit(np.where(np.arange(120) < 100, -1, 0)))
    assert result.rows.tolist() == list(range(100, 120))
    assert result.predictions[BASELINE] == pytest.approx(TREND[10:100].mean())
    assert result.scores[MODEL]["R²"].value == pytest.approx(metrics.r2_score(y[100:], result.predictions[MODEL]))


def test_repeating_the_folds_does_not_shrink_the_standard_error():
    model = forest().fit(X, STEADY)
    once, thrice = (validate(model, model_selection.RepeatedKFold(n_repeats=n, random_state=0)) for n in (1, 3))
    assert thrice.scores[MODEL]["MAE"].error == pytest.approx(once.scores[MODEL]["MAE"].error, rel=0.15)


def test_a_splitter_gets_the_groups_and_is_named_if_it_parts_them():
    model = forest().fit(X, STEADY, groups=np.arange(120) % 4)
    result = validate(model, model_selection.LeaveOneGroupOut())
    assert (result.n_folds, result.warnings) == (4, ())
    assert "too good for new groups" in validate(model, model_selection.KFold(3)).warnings[0]


def test_a_step_that_saw_the_target_is_refitted_in_each_fold():
    rng = np.random.default_rng(0)
    wide, noise = rng.normal(size=(60, 2000)), rng.normal(size=60)
    pipeline = make_pipeline(StandardScaler(), SelectKBest(f_regression), forest()).fit(wide, noise)
    with pytest.raises(ValueError, match="SelectKBest may have seen the target"):
        validate(pipeline)
    assert validate(pipeline[-1]).scores[MODEL]["R²"].value > 0.2  # the leak
    result = validate(pipeline, X=wide, y=noise, plain_forest=True, coverage=True)
    assert all(scores["R²"].value < 0.1 for scores in result.scores.values()) and result.coverage


def test_a_pipelines_fold_may_lack_a_class():
    labels = np.array(["a"] + ["b", "c"] * 59 + ["b"])
    pipeline = make_pipeline(StandardScaler(), sf.ForestClassifier(10, random_state=0)).fit(X[["x"]], labels)
    result = validate(pipeline, X=X[["x"]], y=labels, coverage=True)
    assert result.predictions[MODEL][0, 0] == 0 and result.predictions[MODEL].sum(axis=1) == pytest.approx(1)
    assert result.coverage[0].by_class["a"].value == 0
