from dataclasses import replace

import numpy as np
import pytest
from made_up import mixed_frame, thirds, waves
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import smoothforest as sf
from smoothforest.model.file import save_model
from smoothforest.study.evaluation import evaluate
from smoothforest.study.validation import BASELINE, MODEL

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
(X, Y), (NEW_X, NEW_Y) = mixed_frame(300), mixed_frame(200, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return sf.ForestRegressor(30, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def loaded(fitted, tmp_path_factory):
    fitted.save(path := tmp_path_factory.mktemp("model") / "model.sf")
    return sf.load(path)


def test_a_loaded_model_is_scored_by_its_own_answers(loaded):
    result, (low, high) = evaluate(loaded, NEW_X, NEW_Y), loaded.predict_interval(NEW_X).T
    assert result.scores[MODEL]["R²"].value == pytest.approx(loaded.score(NEW_X, NEW_Y))
    assert result.predictions[BASELINE] == pytest.approx(Y.mean())
    assert result.coverage[2].covered.value == pytest.approx(np.mean((low <= NEW_Y) & (high >= NEW_Y)))
    assert result.warnings == result.shifted == ()


def test_sets_are_checked_for_each_class_and_a_class_may_be_missing():
    model = sf.ForestClassifier(30, random_state=0).fit(X, thirds(Y))
    is_kept = thirds(NEW_Y) != "low"
    table, labels = NEW_X[is_kept], thirds(NEW_Y)[is_kept]
    by_class = evaluate(model, table, labels).coverage[2].by_class
    assert list(by_class) == ["high", "middle"]
    assert by_class["high"].value == pytest.approx(model.predict_set(table[labels == "high"])[:, 0].mean())
    assert np.isnan(evaluate(model, table[:1], labels[:1]).scores[MODEL]["ROC area"].value)
    with pytest.raises(ValueError, match="does not know"):
        evaluate(model, table[:1], ["top"])


@pytest.mark.parametrize(
    ("column", "values", "words"),
    [
        ("dose", NEW_X.dose / 2, "under"),
        ("dose", np.where(np.arange(200) % 2, np.nan, NEW_X.dose), "blank"),
        ("soil", "clay", "100% of rows are 'clay'"),
        ("soil", "peat", "new level"),
        ("sown", NEW_X.sown + np.timedelta64(400, "D"), "over 2025-0"),
        ("watered", True, "over 0"),
    ],
)
def test_a_shifted_column_is_named(loaded, column, values, words):
    (shift,) = evaluate(loaded, NEW_X.assign(**{column: values}), NEW_Y).shifted
    assert shift.column == column and words in shift.description


def test_a_file_without_a_summary_is_still_scored(fitted, tmp_path):
    save_model(replace(fitted.model_, summary=None), tmp_path / "model.sf")
    result = evaluate(sf.load(tmp_path / "model.sf"), NEW_X.assign(dose=NEW_X.dose + 8), NEW_Y)
    assert [shift.column for shift in result.shifted] == ["dose"]


def test_training_rows_do_not_pass_for_new_ones(fitted, loaded):
    assert "the rows that the model was fitted on" in evaluate(loaded, X[::-1], Y[::-1]).warnings[0]
    assert "100 of these 100 rows were among" in evaluate(fitted, X[:100], Y[:100]).warnings[0]


def test_a_pipeline_transforms_the_new_rows():
    pipeline, (new, y) = make_pipeline(PCA(), sf.ForestRegressor(10, random_state=0)).fit(*waves(100)), waves(50, 1)
    expected = metrics.mean_absolute_error(y, pipeline.predict(new))
    assert evaluate(pipeline, new, y).scores[MODEL]["MAE"].value == pytest.approx(expected)
