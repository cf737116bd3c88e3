import ctypes
import re
import shutil
import subprocess
import sys
from dataclasses import fields, make_dataclass

import numpy as np
import pandas as pd
import pytest
from export_cases import CASES, case, mixed_table
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError

import smoothforest as sf
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.file import save_model

pytestmark = [
    pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning"),
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wvla", "-Werror"]


def compile_c(folder, *arguments):
    finished = subprocess.run(["cc", *STRICT, *arguments], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[:3000]


class Compiled:
    def __init__(self, model, folder):
        self.source = sf.to_c(model)
        (folder / "model.c").write_text(self.source, "ascii")
        compile_c(folder, "-O2", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm")
        self.library = ctypes.CDLL(str(folder / "model.so"))
        self.library.model_level.restype = ctypes.c_double
        self.n_classes = sum(map(int, re.findall(r"#define MODEL_N_CLASSES (\d+)", self.source)))
        self.library.model_predict.restype = ctypes.c_int if self.n_classes else ctypes.c_double

    def level(self, column, name):
        return self.library.model_level(column, name.encode() if isinstance(name, str) else None)

    def strings(self, name, count):
        return [each.decode() for each in (ctypes.c_char_p * count).in_dll(self.library, name)]

    def predict(self, rows):
        """What the function returns, and the probabilities."""
        rows, probabilities = np.ascontiguousarray(rows, np.float64), np.zeros((len(rows), self.n_classes))
        pairs = zip(rows, probabilities, strict=True)
        return np.array([self.library.model_predict(row.ctypes, out.ctypes) for row, out in pairs]), probabilities


@pytest.mark.parametrize("name", CASES)
def test_c_predicts_what_the_model_does(name, tmp_path):
    model, rows, expected, spread = case(name)
    returned, probabilities = Compiled(model, tmp_path).predict(rows)
    tolerance = 1e-9 if model.ensemble.bandwidths is None else 1e-6
    answers = returned if model.classes is None else probabilities
    np.testing.assert_allclose(answers, expected, rtol=0, atol=tolerance * spread)
    if model.classes is not None:
        np.testing.assert_array_equal(returned, probabilities.argmax(axis=1))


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
