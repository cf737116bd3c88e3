"""Both exports of a model with several targets."""

import ctypes
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from compiled_c import Compiled, compile_c
from made_up import mixed_frame

import smoothforest as sf
from smoothforest.cli.app import main

X, YIELD = mixed_frame(60)
Y = pd.DataFrame({"yield": YIELD, 'cost */ "é"': 1e7 + X["dose"].fillna(3)})


def fitted(table=X):
    model = sf.SmoothedForestRegressor(n_estimators=5, random_state=0).fit(table, Y)
    return model, model.for_target(0).get_model().schema.encode(model._data(table))


@pytest.mark.parametrize(
    ("precision", "offset", "tolerance"), [("double", 0, 1e-5), ("single", 0, 0.02), ("single", 1e8, 0.02)]
)
def test_c_fills_in_every_target(tmp_path, precision, offset, tolerance):
    model, rows = fitted(table := X.assign(dose=X["dose"] + offset))
    compiled = Compiled(model, tmp_path, precision=precision, confidence=0.8)
    assert compiled.strings("model_targets", 2) == list(Y) and compiled.level(1, "loam") == 1
    added = np.array((ctypes.c_longlong * 2).in_dll(compiled.library, "model_answer_origins")) if compiled.suffix else 0
    plain, predictions, ends = (np.zeros((len(rows), *shape), compiled.real) for shape in ((2,), (2,), (2, 2)))
    for at, row in enumerate(np.ascontiguousarray(rows - compiled.origins, compiled.real)):
        compiled.library[f"model_predict{compiled.suffix}"](row.ctypes, plain[at].ctypes)
        compiled.library[f"model_predict_interval{compiled.suffix}"](
            row.ctypes, predictions[at].ctypes, ends[at].ctypes
        )
    np.testing.assert_array_equal(plain, predictions)
    np.testing.assert_allclose(plain + added, model.predict(table), rtol=0, atol=tolerance)
    np.testing.assert_allclose(
        ends.swapaxes(1, 2) + added, model.predict_interval(table, 0.8), rtol=0, atol=10 * tolerance
    )


def test_onnx_gains_a_last_axis():
    onnxruntime, (model, rows) = pytest.importorskip("onnxruntime"), fitted()
    session = onnxruntime.InferenceSession(sf.to_onnx(model, confidence=0.8).SerializeToString())
    predictions, ends = session.run(["prediction", "interval"], {"X": rows})
    np.testing.assert_allclose(predictions, model.predict(X), rtol=0, atol=1e-4, strict=True)
    np.testing.assert_allclose(ends, model.predict_interval(X, 0.8), rtol=0, atol=1e-3, strict=True)
    assert json.loads(session.get_modelmeta().custom_metadata_map["targets"]) == list(Y)


def test_the_command_exports_all_targets_or_one(tmp_path):
    fitted()[0].save(tmp_path / "m.sf")
    command = ["export", str(tmp_path / "m.sf"), "--to", "c", "-o"]
    assert main([*command, str(tmp_path / "all.c")]) == 0
    assert main([*command, str(tmp_path / "one.c"), "--target", "yield", "--prefix", "one"]) == 0
    assert main([*command, str(tmp_path / "none.c"), "--target", "price"]) == 1
    (tmp_path / "main.c").write_text(
        '#define MODEL_DECLARATIONS_ONLY\n#include "all.c"\n#define ONE_DECLARATIONS_ONLY\n#include "one.c"\n'
        "int main(void) { double row[MODEL_N_COLUMNS] = {0}, both[MODEL_N_TARGETS]; model_predict(row, both);\n"
        "return both[0] < one_predict(row) || both[0] > one_predict(row); }\n"
    )
    compile_c(tmp_path, "main.c", "all.c", "one.c", "-lm", "-o", "main")
    assert subprocess.run([tmp_path / "main"]).returncode == 0
