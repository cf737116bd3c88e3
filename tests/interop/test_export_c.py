import re
import shutil
import subprocess
import sys
from dataclasses import fields, make_dataclass

import numpy as np
import pandas as pd
import pytest
from compiled_c import Compiled, compile_c
from export_cases import CASES, UNCERTAIN, case, mixed_table, training_rows, uncertain_case
from interop_rows import numeric_table
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError

import smoothforest as sf
from smoothforest.cli.app import main
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.file import save_model

pytestmark = [
    pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning"),
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
]


@pytest.mark.parametrize("name", CASES)
def test_c_predicts_what_the_model_does(name, tmp_path):
    model, rows, expected, spread = case(name)
    returned, probabilities = Compiled(model, tmp_path).predict(rows)
    tolerance = 1e-9 if model.ensemble.bandwidths is None else 1e-6
    answers = returned if model.classes is None else probabilities
    np.testing.assert_allclose(answers, expected, rtol=0, atol=tolerance * spread)
    if model.classes is not None:
        np.testing.assert_array_equal(returned, probabilities.argmax(axis=1))


@pytest.mark.parametrize("name", CASES)
def test_single_precision_is_right_to_a_thousandth(name, tmp_path):
    model, rows, _, spread = case(name)
    rows = rows[: 2 * len(training_rows(name))]  # not those that lie nearer to a threshold than a float can
    far = np.where(model.schema.is_numeric, np.resize([3e38, -3e38, 1e12, -50], (8, 1)), rows[:8])
    rows, compiled = np.vstack([rows, far]), Compiled(model, tmp_path, precision="single")
    answers = compiled.predict(rows)[model.classes is not None]
    np.testing.assert_allclose(answers, model.predictor.predict(rows), rtol=0, atol=1e-3 * max(spread, 1e-3))
    assert "double" not in re.sub(r"/\*.*?\*/", "", compiled.source, flags=re.DOTALL)


def test_only_numbers_that_a_float_cannot_hold_have_origins(tmp_path):
    X, y = numeric_table()
    estimator = sf.SmoothedForestRegressor(n_estimators=5, random_state=0)
    assert "origin" not in sf.to_c(estimator.fit(np.add(X, [2020, 0, 0, 0]), y), precision="single").lower()
    X = np.add(X, [1e9, -1.234567e12, 0, 0])
    compiled = Compiled(estimator.fit(X, y - 1e10), tmp_path, precision="single")
    np.testing.assert_allclose([*compiled.origins, compiled.answer_origin], [1e9, -1.234567e12, 0, 0, -1e10], 0, 1)
    np.testing.assert_allclose(compiled.predict(X)[0], estimator.predict(X), rtol=0, atol=1e-3 * np.ptp(y))
    assert not hasattr(compiled.library, "model_predict")


def test_a_number_written_as_its_threshold_goes_the_same_way_in_single_precision(tmp_path):
    tenths = np.arange(200)[:, None] / 10
    estimator = sf.ForestRegressor(1, bootstrap=False, min_samples_leaf=1).fit(tenths, np.arange(200) % 2)
    halves = (tenths + 0.05).round(2)
    answers = Compiled(estimator, tmp_path, precision="single").predict(halves)[0]
    np.testing.assert_allclose(answers, estimator.predict(halves), atol=1e-3)


@pytest.mark.parametrize(
    ("offset", "factor", "message"),
    [(0.5, 1e-7, "column 0 differ too little"), (0, 1e-40, "column 0"), (0, 1e50, "too large")],
)
def test_what_floats_cannot_hold_is_refused(offset, factor, message):
    X, y = numeric_table()
    with pytest.raises(ValueError, match=message):
        sf.to_c(sf.ForestRegressor(2, random_state=0).fit(offset + factor * X, y), precision="single")


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs the ARM compiler")
def test_single_precision_calls_no_routine_for_doubles_on_a_microcontroller(tmp_path):
    chip = "-Os", "-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"
    models = [(case(name)[0], None) for name in ("auto, three classes", "hypsec per tree", "bend with both")]
    for model, confidence in [*models, (uncertain_case("floor and ceiling")[0], 0.8)]:
        (tmp_path / "model.c").write_text(sf.to_c(model, precision="single", confidence=confidence))
        compile_c(tmp_path, *chip, "-c", "model.c", compiler="arm-none-eabi-gcc")
        called = subprocess.check_output(["arm-none-eabi-nm", "-uj", "model.o"], cwd=tmp_path, text=True).split()
        assert set(called) <= {"atanf", "sqrtf", "memcpy", "memset", "strcmp"}


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-6), ("single", 1e-3)])
@pytest.mark.parametrize("name", UNCERTAIN)
def test_c_gives_the_intervals_and_sets_of_python(name, precision, tolerance, tmp_path):
    model, rows, answers, expected = uncertain_case(name)
    compiled = Compiled(model, tmp_path, precision=precision, confidence=0.8)
    infinite = np.full_like(rows[:1], np.inf)
    if model.classes is None:
        predictions, ends = compiled.predict_interval(rows)
        np.testing.assert_allclose(predictions, answers, rtol=0, atol=tolerance * np.ptp(answers))
        # The size of the error has steps, and a float may put a row on the other side of one.
        n_strays = (np.abs(ends - expected) > tolerance * np.ptp(expected)).any(axis=1).sum()
        assert n_strays <= (len(rows) // 100 if precision == "single" else 0)
        assert np.isfinite(ends).all()
        assert np.isnan(compiled.predict_interval(infinite)[1]).all()
    else:
        counts, members = compiled.predict_set(rows)
        np.testing.assert_array_equal(members, expected)
        np.testing.assert_array_equal(counts, expected.sum(axis=1))
        assert not any(each.any() for each in compiled.predict_set(infinite))


def test_the_command_takes_a_precision_and_a_confidence(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    estimator = sf.ForestRegressor(20, random_state=0).fit(*numeric_table())
    estimator.save("model.sf")
    options = "model.sf", "-o", "out", "--confidence", "0.8"
    assert main(["export", *options, "--to", "onnx"]) == 0
    assert b"interval" in (tmp_path / "out").read_bytes()
    assert main(["export", *options, "--to", "c", "--precision", "single"]) == 0
    assert main(["export", *options, "--to", "onnx", "--precision", "single"]) != 0
    assert "is for --to c" in capsys.readouterr().err
    assert "float model_predict_interval(" in (tmp_path / "out").read_text()
    assert "model_predict_interval" in sf.to_c(estimator, confidence=0.8)


def test_the_level_function_is_enough_to_encode_a_table(tmp_path):
    estimator = sf.SmoothedForestClassifier(n_estimators=5, random_state=0).fit(*mixed_table(3))
    table = mixed_table(seed=1)[0]
    table.loc[:9, "site"], table.loc[5:14, "when"] = "never seen", pd.NaT
    compiled = Compiled(estimator, tmp_path)
    encoded = table.assign(
        sample=0.0,
        site=[compiled.level(2, name) for name in table["site"]],
        kind=[compiled.level(6, name) for name in table["kind"]],
        when=(table["when"] - pd.Timestamp(0)).dt.total_seconds(),
    )
    likeliest, probabilities = compiled.predict(encoded[compiled.strings("model_columns", 7)])
    np.testing.assert_allclose(probabilities, estimator.predict_proba(table), atol=1e-6)
    assert np.take(compiled.strings("model_classes", 3), likeliest).tolist() == estimator.predict(table).tolist()
    assert np.isnan([compiled.level(column, "a") for column in (-1, 1, 6, 7)]).all()


def test_a_wrong_level_index_is_a_blank_and_infinity_gets_no_answer(tmp_path):
    model, rows, _, _ = case("curves on plain trees")
    rows = rows[:1].repeat(9, axis=0)
    rows[:, 2] = np.nan, -1, 6, 0.5, 1e300, np.inf, -np.inf, 0, 0
    rows[1, 0], rows[7, 1], rows[8, 4] = np.inf, np.inf, -np.inf
    likeliest, probabilities = Compiled(model, tmp_path).predict(rows)
    assert (probabilities[:7] == probabilities[0]).all()
    assert np.isnan(probabilities[7:]).all()
    assert likeliest[7:].tolist() == [-1, -1]


def test_an_ordinal_has_levels_and_anything_else_in_it_is_a_blank(tmp_path):
    model, rows, _, _ = case("auto, repeats and an ordinal")
    compiled, rows = Compiled(model, tmp_path), rows[:1].repeat(5, axis=0)
    assert [compiled.level(0, "poor"), compiled.level(0, "best"), compiled.level(1, "b")] == [0, 3, 1]
    rows[:, 0] = np.nan, -1, 4, 0.5, np.inf
    np.testing.assert_allclose(compiled.predict(rows)[0], model.ensemble.predict(rows[:1])[0], rtol=1e-6)


def test_the_cases_have_every_part_of_an_ensemble():
    for field in fields(Ensemble):
        assert any(getattr(case(name)[0].ensemble, field.name) is not None for name in CASES), field.name


@pytest.mark.parametrize("export", [sf.to_c, sf.to_onnx])
def test_an_unknown_part_is_refused(export):
    model = case("plain")[0]
    larger = make_dataclass("Larger", [("ripples", float, 1.0)], bases=(Ensemble,), frozen=True)
    parts = {field.name: getattr(model.ensemble, field.name) for field in fields(Ensemble)}
    with pytest.raises(NotImplementedError, match="'ripples'"):
        export(model.with_parts(ensemble=larger(**parts)))


def test_users_text_stays_text(tmp_path):
    texts = sorted(
        ["*/ #error", "/*", "??/", "??=", 'a"b', "end\\", "a\nb\r", "é7猫", "%s{{ p }}", "\x1b1", "é'" * 1500]
    )
    X = pd.DataFrame(dict.fromkeys(texts, texts * 3))
    compiled = Compiled(sf.ForestClassifier(3, random_state=0).fit(X, texts * 3), tmp_path)
    assert compiled.strings("model_columns", len(texts)) == compiled.strings("model_classes", len(texts)) == texts
    assert [compiled.level(1, text) for text in texts] == list(range(len(texts)))
    with pytest.raises(ValueError, match="NUL"):
        sf.to_c(sf.ForestRegressor(1).fit(pd.DataFrame({"a\0b": [1, 2]}), [1, 2]))


def test_two_models_link_into_one_program(tmp_path):
    (first, rows, values, _), (second, _, probabilities, _) = case("gaussian"), case("softmax of three")
    (tmp_path / "size.c").write_text(sf.to_c(first, prefix="size"))
    (tmp_path / "wood.c").write_text(sf.to_c(second, prefix="wood"))
    row = ", ".join(map(repr, rows[0].tolist())).replace("nan", "NAN")
    (tmp_path / "main.c").write_text(f"""
        #include <math.h>
        #include <stdio.h>
        #define SIZE_DECLARATIONS_ONLY
        #include "size.c"
        #include "wood.c"
        int main(void) {{
            double row[SIZE_N_COLUMNS] = {{{row}}}, probabilities[WOOD_N_CLASSES];
            printf("%.3f %s", size_predict(row), wood_classes[wood_predict(row, probabilities)]);
            return 0;
        }}
    """)
    compile_c(tmp_path, "main.c", "size.c", "-o", "main", "-lm")
    printed = subprocess.run(tmp_path / "main", capture_output=True, text=True, check=True).stdout
    assert printed == f"{values[0]:.3f} {second.classes[probabilities[0].argmax()]}"
    with pytest.raises(AssertionError, match="without -ffast-math"):
        compile_c(tmp_path, "-ffast-math", "-c", "size.c")


def test_bad_arguments_are_named():
    for prefix in "", "2nd", "my model", "é", "a\n", None:
        with pytest.raises(ValueError, match="prefix must be"):
            sf.to_c(case("plain")[0], prefix=prefix)
    with pytest.raises(ValueError, match="precision must be"):
        sf.to_c(case("plain")[0], precision="half")
    for confidence, message in (90, "between 0 and 1"), (0, "between 0 and 1"), (0.9999, "The most it supports"):
        with pytest.raises(ValueError, match=message):
            sf.to_c(uncertain_case("no support")[0], confidence=confidence)
    with pytest.raises(ValueError, match="no intervals or sets to export"):
        sf.to_c(case("plain")[0].with_parts(uncertainty=None), confidence=0.9)
    with pytest.raises(NotFittedError):
        sf.to_c(sf.ForestRegressor())
    with pytest.raises(TypeError, match="not a RandomForestRegressor"):
        sf.to_c(RandomForestRegressor())


def test_exporting_a_model_file_needs_no_scikit_learn(tmp_path):
    save_model(case("gaussian")[0], tmp_path / "model.sf")
    program = (
        "import sys; sys.modules['sklearn'] = None; import smoothforest as sf; "
        "from smoothforest.model.file import load_model; model = load_model('model.sf'); "
        "sf.to_onnx(model); print(sf.to_c(model), end='')"
    )
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert finished.stdout == sf.to_c(case("gaussian")[0])
