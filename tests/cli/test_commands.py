"""The commands, from arguments to output."""

import io
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from cli_support import NAMES, as_text, fit, run, sample_rows, write

import smoothforest as sf
from smoothforest.model.file import load_model, save_model
from smoothforest.tables.writing import as_csv

ROWS = sample_rows()
LABELLED = [[*row[:-1], "low" if row[-1] < 18 else "=1+1" if row[-1] < 28 else "[bold]\x1b[31m"] for row in ROWS]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("cli") / "trial.csv", [NAMES, *ROWS])


@pytest.fixture(scope="module")
def model(data):
    return fit(data, "gain")[0]


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_fit_says_how_it_read_the_table_and_scores_beside_a_baseline(tmp_path):
    rows = [NAMES, *ROWS, [*ROWS[0][:-1], ""], [*ROWS[1][:-1], "NA"]]
    outcome = run("fit", write(tmp_path / "t.csv", rows), "--target", "Gain", "--method", "forest", "--drop", "price")
    kinds = {line.split()[0]: line.split()[1] for line in outcome.out.splitlines()[1:6]}
    assert kinds == {"sample": "identifier", "site": "category", "day": "date", "heat": "number", "price": "not"}
    assert "Note: 2 of 42 rows have no target" in outcome.err
    assert all(text in outcome.out for text in ("regression", "cross-validation", "guessing the mean", "not saved"))
    assert os.listdir(tmp_path) == ["t.csv"]  # noqa: PTH208


@pytest.mark.parametrize("method", ["auto", "smoothed", "ote"])
@pytest.mark.parametrize("rows", [ROWS, LABELLED], ids=["regression", "classification"])
def test_every_method_fits_and_predicts_with_uncertainty(tmp_path, method, rows):
    data, model = write(tmp_path / "t.csv", [NAMES, *rows]), tmp_path / "m.sf"
    assert run("fit", data, "--target", "gain", "-o", model, *["--method", method] * (method != "auto")).status == 0
    assert type(sf.load(model)).__name__.lower().startswith({"ote": "optimal"}.get(method, method))
    assert ("low_90" if rows is ROWS else "set_90") in run("predict", model, data).rows[0]


def test_one_seed_gives_one_model_file_and_another_seed_another(tmp_path):
    data = write(tmp_path / "t.csv", [NAMES, *ROWS])
    first, again, other = (fit(data, "gain", *options)[0].read_bytes() for options in ([], [], ["--seed", 1]))
    assert first == again != other


def test_groups_keep_replicates_from_flattering_the_score(tmp_path):
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(50, 4)), 4, axis=0) + rng.normal(0, 0.01, (200, 4))
    data = write(tmp_path / "t.csv", [["specimen", *"abcy"], *([index // 4, *row] for index, row in enumerate(values))])
    alone, grouped = fit(data, "y", "--drop", "specimen")[1], fit(data, "y", "--groups", "specimen")[1]
    assert "replicates" in alone.err and "does better" not in alone.out
    assert "replicates" not in grouped.err and "does better" not in grouped.out


def test_a_target_that_looks_wrong_is_said_so(tmp_path, data):
    assert "identifier" in run("fit", data, "--target", "sample").error
    copied = write(tmp_path / "t.csv", [["x", "twice", "same"], *([row[5], 2 * row[5], 7] for row in ROWS)])
    assert "copy of column 'x'" in fit(copied, "twice")[1].err
    assert "single value" in fit(copied, "same")[1].err


def test_the_report_tells_how_the_file_was_read(tmp_path):
    data = write(tmp_path / "t.csv", "<b>Trial\n" + as_text([NAMES, *ROWS]))
    model, _ = fit(data, "gain", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Skipped line 1" in page and "&lt;b&gt;Trial" in page
    assert "importance" in run("info", model).out


def test_predict_matches_by_name_and_carries_the_rest_through_as_typed(tmp_path, data, model):
    rows = [[*NAMES[:0:-1], "prediction", "code"], *([*row[:0:-1], "1.50", "007"] for row in ROWS)]
    shuffled, clean = run("predict", model, write(tmp_path / "n.csv", rows)).rows, run("predict", model, data).rows
    assert [row["prediction_2"] for row in shuffled] == [row["prediction"] for row in clean]
    assert {(row["prediction"], row["code"]) for row in shuffled} == {("1.50", "007")}
    assert np.corrcoef(column(clean, "prediction"), column(clean, "gain"))[0, 1] > 0.9


def test_standard_input_and_an_output_file_give_the_same_table(tmp_path, data, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data.read_bytes())))
    assert run("predict", model, "-", "-o", tmp_path / "p.csv")[:2] == (0, "")
    assert (tmp_path / "p.csv").read_text(encoding="utf-8") == run("predict", model, data).out


def test_rows_outside_the_training_data_are_flagged_by_column(tmp_path, model):
    rows = [NAMES, ROWS[0], ["x", "Bern", *ROWS[0][2:]], ["y", "Zürich", "1990-01-01", 500, *ROWS[0][4:]]]
    outcome = run("predict", model, write(tmp_path / "n.csv", rows))
    assert [row["outside_training"] for row in outcome.rows] == ["", "site", "day | heat"]
    assert "Note: Column 'site' has levels that training did not" in outcome.err and ".py" not in outcome.err


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_model_saved_from_an_array_gives_pythons_answers(tmp_path, task):
    X = np.random.default_rng(0).normal(size=(60, 2))
    estimator = (sf.ForestRegressor if task == "regression" else sf.ForestClassifier)(20, random_state=0)
    estimator.fit(X, (X[:, 0] > 0).astype(int)).save(model := tmp_path / "m.sf")
    data = write(tmp_path / "n.csv", [["a", "name", "b"], *([a, "x", b] for a, b in X)])
    assert "exactly 2 columns" in run("predict", model, data).error
    rows = run("predict", model, data, "--drop", "name", "--confidence", 0.8).rows
    np.testing.assert_array_equal(column(rows, "prediction"), estimator.predict(X))
    if task == "regression":
        bounds = np.column_stack([column(rows, "low_80"), column(rows, "high_80")])
        np.testing.assert_array_equal(bounds, estimator.predict_interval(X, 0.8))
    else:
        np.testing.assert_array_equal(column(rows, "probability_1"), estimator.predict_proba(X)[:, 1])
        assert [["0" in row["set_80"], "1" in row["set_80"]] for row in rows] == estimator.predict_set(X, 0.8).tolist()
    assert "column 2" in run("info", model).out


def test_a_model_without_intervals_still_predicts_and_says_so(tmp_path, data, model):
    save_model(load_model(model).with_parts(uncertainty=None), bare := tmp_path / "bare.sf")
    small, _ = fit(write(tmp_path / "small.csv", [NAMES, *ROWS[:2]]), "gain")
    for each, reason in (bare, "no measure of its errors"), (small, "needs 9 independent"):
        outcome = run("predict", each, data)
        assert list(outcome.rows[0])[6:] == ["prediction", "outside_training"] and reason in outcome.err
        assert reason in run("predict", each, data, "--confidence", 0.9).error


@pytest.mark.parametrize("junk", [None, 3, ["x"], {"formats": {"heat": 1, "day": {"convention": "x", "unit": []}}}])
def test_notes_of_any_shape_change_no_prediction(tmp_path, data, model, junk):
    notes = dict.fromkeys(["command_line", "estimator", "parameters", "importances"], junk)
    save_model(replace(load_model(model), notes=notes), tmp_path / "m.sf")
    assert run("predict", tmp_path / "m.sf", data).rows == run("predict", model, data).rows
    assert "São Paulo" in run("info", tmp_path / "m.sf").out


def test_users_text_stays_text_in_the_terminal_and_in_spreadsheets(tmp_path):
    data = write(tmp_path / "t.csv", [["sample", "[red]\x1b]0;x\x07", *NAMES[2:]], *LABELLED])
    model, outcome = fit(data, "gain")
    for shown in outcome, run("info", model), run("fit", data, "--target", "none"):
        assert "[red]\\x1b" in shown.out + shown.err and "\x1b" not in shown.out + shown.err
    rows = run("predict", model, data).rows
    assert {row["prediction"] for row in rows} == {"low", "'=1+1", "[bold]\x1b[31m"}
    np.testing.assert_allclose(sum(column(rows, name) for name in rows[0] if name.startswith("probability_")), 1)


def test_formulas_are_disarmed_and_negative_numbers_are_not():
    formulas, harmless = ["=A1", " =A1", "@x", "-1+A1", "+cmd", "-A1"], ["-3", "-1.5e-3", "-5%", "+2", "-", "a=b"]
    for text in formulas + harmless:
        written = as_csv(["=name"], [np.array([text], object)]).decode().splitlines()
        assert written == ["'=name", "'" * (text in formulas) + text]
    assert as_csv(["x"], [np.array(["a\r=1"], object)]) == b'x\n"a\n=1"\n'


def test_export_writes_what_python_gives(tmp_path, model):
    assert run("export", model, "--to", "c", "--prefix", "gain", "-o", tmp_path / "m.c").status == 0
    assert (tmp_path / "m.c").read_text(encoding="utf-8") == sf.to_c(sf.load(model), "gain")
    assert run("export", model, "--to", "onnx", "-o", tmp_path / "m.onnx").status == 0
    onnx.checker.check_model(tmp_path / "m.onnx")


def test_compare_takes_several_tables_and_writes_every_split(tmp_path, data):
    other = write(tmp_path / "other.csv", [[*NAMES[:-1], "y"], *ROWS[:30]])
    options = "--method", "forest", "--method", "smoothed", "--max-trees", 10, "--splits", 2
    outputs = "-o", tmp_path / "s.tsv", "--plot", tmp_path / "r.svg"
    outcome = run("compare", data, other, "--target", "gain", "--target", "y", *options, *outputs)
    assert outcome.status == 0 and all(name in outcome.out for name in ("trial", "other", "forest", "smoothed"))
    header, *records = (line.split("\t") for line in (tmp_path / "s.tsv").read_text().splitlines())
    assert len(records) == 8 and {"estimator", "table", "split"} < set(header)
    assert "<svg" in (tmp_path / "r.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit nowhere.csv --target gain -o OUT", "nowhere.csv: No such file"),
        ("fit DATA -o OUT", "--target"),
        ("fit DATA --target gian -o OUT", "Did you mean 'gain'"),
        ("fit DATA --target day -o OUT", "holds dates"),
        ("fit DATA --target site --task regression -o OUT", "line 2 has 'Zürich'"),
        ("fit DATA --target gain --method best -o OUT", "invalid choice"),
        ("fit DATA --target gain --max-trees 0 -o OUT", "at least 1"),
        ("fit DATA --target gain --max-trees 5 --method ote -o OUT", "--max-trees"),
        ("fit DATA --target gain --drop gain -o OUT", "dropped"),
        ("fit DATA --target gain --groups site -o OUT", "line 7 is blank"),
        ("fit DATA --target gain --sheet one -o OUT", "Excel"),
        ("fit DATA --target gain -o nowhere/m.sf", "no folder"),
        ("fit DATA --target gain -o OUT --report OUT", "Two outputs"),
        ("fit DATA --target gain -o DATA", "overwrite an input"),
        ("fit DATA --target gain --report LINK", "overwrite an input"),
        ("predict MODEL DATA -o MODEL", "overwrite an input"),
        ("predict MODEL DATA -o p.parquet", ".csv"),
        ("predict MODEL DATA --drop heat -o OUT", "needs the column 'heat'"),
        ("predict MODEL DATA --confidence 90 -o OUT", "between 0 and 1"),
        ("predict DATA MODEL -o OUT", "Cannot load"),
        ("export MODEL --to c -o MODEL", "overwrite an input"),
        ("compare DATA --target gain --plot r.png", "two or more"),
        ("compare DATA --target gain --train-size 500 -o OUT", "500"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(tmp_path, monkeypatch, data, model, command, message):
    monkeypatch.chdir(tmp_path)
    paths = {"DATA": data, "MODEL": model, "OUT": write(tmp_path / "old.csv", "old"), "LINK": tmp_path / "link"}
    paths["LINK"].hardlink_to(data)
    before = [path.read_bytes() for path in paths.values()]
    assert message in run(*(paths.get(word, word) for word in command.split())).error
    assert [path.read_bytes() for path in paths.values()] == before and len(list(tmp_path.iterdir())) == 2


def test_a_missing_extra_is_named(tmp_path, monkeypatch, model):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "'onnx' extra" in run("export", model, "--to", "onnx", "-o", tmp_path / "m.onnx").error


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "smoothforest", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, encoding="utf-8")
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_version_import_no_numerical_library():
    for option, text in ("--help", "predict"), ("--version", sf.__version__):
        out, modules = imports_of(option)
        assert text in out and "argparse" in modules and modules.isdisjoint({"numpy", "numba", "sklearn", "rich"})


def test_using_a_saved_model_imports_neither_scikit_learn_nor_matplotlib(tmp_path, data, model):
    for command in ("predict", model, data), ("info", model), ("export", model, "--to", "c", "-o", tmp_path / "m.c"):
        modules = imports_of(*command)[1]
        assert "numpy" in modules and modules.isdisjoint({"sklearn", "matplotlib", "pandas", "scipy.stats"})


@pytest.mark.parametrize("method", ["auto", "smoothed", "forest"])
def test_max_trees_bounds_the_saved_model(tmp_path, data, method):
    model = tmp_path / "m.sf"
    assert run("fit", data, "--target", "gain", "--method", method, "--max-trees", 7, "-o", model).status == 0
    assert load_model(model).ensemble.trees.n_trees <= 7 and "low_90" in run("predict", model, data).rows[0]
