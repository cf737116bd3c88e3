import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from fuzzing import SAVED, fuzz
from made_up import classifier, mixed_frame, regressor, thirds, waves
from safetensors.numpy import save
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import smoothforest as sf
from smoothforest.model import file

FRAME, Y = mixed_frame()


def answers(model, X):
    names = "predict", "predict_proba", "predict_interval", "predict_set", "predict_gradient"
    return {name: getattr(model, name)(X) for name in names if hasattr(model, name)}


def reopened(model, folder):
    model.save(folder / "model.sf")
    return sf.load(folder / "model.sf")


@pytest.mark.parametrize("task", ["regression", "two classes", "three classes"])
@pytest.mark.parametrize("method", ["Forest", "OptimalTrees", "SmoothedForest", "AutoForest"])
def test_saving_and_pickling_keep_the_class_parameters_and_every_bit(method, task, tmp_path):
    y = {"regression": Y, "two classes": Y > 4, "three classes": thirds(Y)}[task]
    model = (regressor if task == "regression" else classifier)(method).fit(FRAME, y)
    for copy in reopened(reopened(model, tmp_path), tmp_path), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model) and copy.get_params() == model.get_params() and copy.n_trees_ == model.n_trees_
        np.testing.assert_equal(answers(copy, FRAME), answers(model, FRAME))
    np.testing.assert_equal(clone(copy).fit(FRAME, y).predict(FRAME), model.predict(FRAME))


def test_nested_parameters_survive_and_fitted_ones_become_none(tmp_path):
    inner = classifier("Forest", class_weight={0: 1, 1: 2.5}, categorical_features=("watered",))
    model = sf.SmoothedForestClassifier(inner, bandwidth=np.full(4, 0.1)).fit(FRAME, (Y > 4) * 1)
    loaded = reopened(model, tmp_path)
    assert loaded.forest.get_params() == inner.get_params() and loaded.bandwidth == [0.1] * 4
    np.testing.assert_array_equal(loaded.bandwidths_, model.bandwidths_)
    frozen = sf.SmoothedForestRegressor(FrozenEstimator(regressor("Forest").fit(FRAME, Y)), rows="training")
    assert reopened(frozen.fit(FRAME, Y), tmp_path).forest is None


def test_neither_the_file_nor_a_pickle_holds_the_training_table(tmp_path):
    X, y = waves(100)
    model = regressor("SmoothedForest").fit(X, y)
    model.save(tmp_path / "model.sf")
    for content in (tmp_path / "model.sf").read_bytes(), pickle.dumps(model):
        assert sum(value.tobytes() in content for value in X.ravel()) <= 6


@pytest.mark.parametrize("method", ["Forest", "AutoForest"])
def test_the_order_of_calls_does_not_decide_what_a_file_holds(method, tmp_path):
    untouched, used = (regressor(method).fit(FRAME, Y) for _ in range(2))
    importances, _ = used.feature_importances_, used.predict_interval(FRAME)
    for copy in pickle.loads(pickle.dumps(untouched)), reopened(untouched, tmp_path):
        np.testing.assert_array_equal(copy.feature_importances_, importances)
    assert (tmp_path / "model.sf").read_bytes() == file.model_bytes(used.model_)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.sf")), ids=lambda path: path.stem)
def test_files_of_format_version_1_open_with_their_answers(path):
    """These files are never written again: a new format adds a folder beside them."""
    rows, expected = (
        pd.read_csv(SAVED / "rows.csv", parse_dates=["sown"]),
        json.loads(path.with_suffix(".json").read_text()),
    )
    found = answers(sf.load(path), rows)
    assert found.keys() == expected.keys()
    for name, values in found.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, expected[name], rtol=1e-6, atol=1e-7 * np.abs(values).max())
        else:
            assert values.tolist() == expected[name]


def test_a_foreign_cut_edited_or_newer_file_is_refused_by_cause(tmp_path, monkeypatch):
    model = regressor("Forest").fit(FRAME, Y).model_
    content = file.model_bytes(model)
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT_VERSION", 3)
        newer = file.model_bytes(model)
    cases = {
        "Cannot load": [b"", pickle.dumps(model), content[:-5]],
        "another program's file": [save({"a": np.zeros(1)})],
        "damaged or edited": [content.replace(b"loam", b"peat"), content[:-1] + bytes([content[-1] ^ 1])],
        "format version 3.*Upgrade": [newer],
    }
    for message, contents in cases.items():
        for each in contents:
            (tmp_path / "bad.sf").write_bytes(each)
            with pytest.raises(ValueError, match=message):
                sf.load(tmp_path / "bad.sf")
    monkeypatch.setattr(file, "MAX_MODEL_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="Too many bytes"):
        sf.load(tmp_path / "bad.sf")


def test_damaged_files_are_refused_or_work(tmp_path):
    assert 300 < fuzz(800, tmp_path) < 750


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.sf").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*model\.sf"):
        regressor("Forest").fit(FRAME, Y).save(tmp_path / "model.sf")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
