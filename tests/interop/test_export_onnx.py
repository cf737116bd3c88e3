import json
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from export_cases import CASES, UNCERTAIN, case, mixed_table, uncertain_case
from interop_rows import numeric_table

import smoothforest as sf
from smoothforest.interop import boxes

onnxruntime = pytest.importorskip("onnxruntime")

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")


def session_of(model, **settings):
    graph, options = sf.to_onnx(model, **settings), onnxruntime.SessionOptions()
    onnx.checker.check_model(graph, full_check=True)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])


@pytest.mark.parametrize("name", CASES)
def test_onnx_predicts_what_the_model_does(name):
    model, rows, expected, spread = case(name)
    *labels, answers = session_of(model).run(None, {"X": rows})
    tolerance = 1e-9 if model.ensemble.bandwidths is None else 1e-5
    np.testing.assert_allclose(answers, expected, rtol=0, atol=tolerance * spread)
    if model.classes is not None:
        np.testing.assert_array_equal(labels[0], model.classes[answers.argmax(axis=1)])


@pytest.mark.parametrize("name", ["plain", "gaussian"])
def test_any_number_of_rows_gets_the_same_answers(name):
    model, rows, expected, spread = case(name)
    session = session_of(model)
    for count in 0, 1, 127, 128, 129, 20_001:
        chosen = np.arange(count) % len(rows)
        answers = session.run(["prediction"], {"X": rows[chosen]})[0]
        np.testing.assert_allclose(answers, expected[chosen], rtol=0, atol=1e-5 * spread, strict=True)


def test_the_metadata_is_enough_to_encode_a_table():
    estimator = sf.SmoothedForestClassifier(n_estimators=5, random_state=0).fit(*mixed_table(3))
    table = mixed_table(seed=1)[0]
    table.loc[:9, "site"], table.loc[5:14, "when"] = "never seen", pd.NaT
    session = session_of(estimator)
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    X = np.zeros(table.shape)
    for index, column in enumerate(metadata["columns"]):
        values = table[column["name"]]
        if column["kind"] == "category":
            X[:, index] = pd.Index(column["levels"]).get_indexer(values)
        elif column["kind"] != "identifier":
            X[:, index] = (values - pd.Timestamp(0)).dt.total_seconds() if column["kind"] == "date" else values
    labels, probabilities = session.run(["label", "probabilities"], {"X": X})
    np.testing.assert_allclose(probabilities, estimator.predict_proba(table), atol=1e-5)
    assert labels.tolist() == estimator.predict(table).tolist()
    assert metadata["classes"] == estimator.classes_.tolist()


@pytest.mark.parametrize("classes", [[False, True], [-3, 2**40], [1.0, 2.0], ["é", "猫"]])
def test_labels_keep_their_type(classes):
    X, y = numeric_table(2)
    estimator = sf.ForestClassifier(5, random_state=0).fit(X, np.array(classes)[y])
    labels = session_of(estimator).run(["label"], {"X": X})[0].tolist()
    assert labels == estimator.predict(X).tolist()
    assert type(labels[0]) is type(classes[0])


@pytest.mark.parametrize("name", ["plain, two classes", "auto"])
def test_a_wrong_level_index_is_a_blank_and_infinity_gets_no_answer(name):
    model, rows, _, _ = case(name)
    rows = rows[:1].repeat(9, axis=0)
    rows[:, 2] = np.nan, -1, 6, 0.5, 1e300, np.inf, -np.inf, 0, 0
    rows[1, 0], rows[7, 1], rows[8, 4] = np.inf, np.inf, -np.inf
    answers = session_of(model).run(None, {"X": rows})[-1]
    np.testing.assert_allclose(answers[1:7], answers[[0] * 6], rtol=1e-12)
    assert np.isfinite(answers[0]).all()
    assert np.isnan(answers[7:]).all()


def test_an_ordinal_has_levels_and_anything_else_in_it_is_a_blank():
    model, rows, _, _ = case("auto, repeats and an ordinal")
    session, rows = session_of(model), rows[:1].repeat(5, axis=0)
    grade = json.loads(session.get_modelmeta().custom_metadata_map["columns"])[0]
    assert grade == {"name": "grade", "kind": "ordinal", "levels": ["poor", "fair", "good", "best"]}
    rows[:, 0] = np.nan, -1, 4, 0.5, np.inf
    np.testing.assert_allclose(session.run(None, {"X": rows})[0], model.ensemble.predict(rows[:1])[0], rtol=1e-5)


@pytest.mark.parametrize("name", UNCERTAIN)
def test_onnx_gives_the_intervals_and_sets_of_python(name):
    model, rows, _, expected = uncertain_case(name)
    session, output = session_of(model, confidence=0.8), ["interval" if model.classes is None else "set"]
    found, of_infinity = (session.run(output, {"X": each})[0] for each in (rows, np.full_like(rows[:1], np.inf)))
    assert session.get_modelmeta().custom_metadata_map["confidence"] == "0.8"
    if model.classes is None:
        tolerance = 1e-9 if model.ensemble.bandwidths is None else 1e-5
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.ptp(expected))
        assert np.isnan(of_infinity).all()
    else:
        np.testing.assert_array_equal(found, expected, strict=True)
        assert not of_infinity.any()


def test_sets_can_hold_on_average_rather_than_in_each_class():
    model, rows, _, expected = uncertain_case("three classes", per_class=False)
    assert (expected != uncertain_case("three classes")[3]).any()
    found = session_of(model, confidence=0.8, per_class=False).run(["set"], {"X": rows})[0]
    np.testing.assert_array_equal(found, expected)


def test_deep_trees_are_smoothed_whole_in_groups(monkeypatch):
    monkeypatch.setattr(boxes, "_GROUP_SPLITS", 1000)
    X, y = numeric_table(n_rows=4000)
    estimator = sf.SmoothedForestRegressor(n_estimators=3, bandwidth=0.2, random_state=0).fit(X, y)
    answers = session_of(estimator).run(None, {"X": X[:100]})[0]
    np.testing.assert_allclose(answers, estimator.predict(X[:100]), rtol=0, atol=1e-5 * np.ptp(y))


def test_without_onnx_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="'onnx' extra"):
        sf.to_onnx(case("plain")[0])
