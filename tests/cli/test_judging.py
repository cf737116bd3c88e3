"""evaluate, and the options for time, thresholds and tables."""

import numpy as np
import pandas as pd
import pytest
from cli_support import NAMES, fit, run, sample_rows, write

import smoothforest as sf

RNG = np.random.default_rng(0)
ROWS = [[x, "case" if x + RNG.normal() > 1.5 else "control"] for x in RNG.normal(size=300).round(4)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judging")
    old, new = (
        write(folder / name, [["x", "y"], *rows]) for name, rows in [("a.csv", ROWS[:200]), ("b.csv", ROWS[200:])]
    )
    return fit(old, "y")[0], old, new


def test_evaluate_scores_the_calls_that_predict_makes(files, tmp_path):
    (model, _, new), choice = files, ["--threshold", 0.1, "--positive-class", "case"]
    outcome = run("evaluate", model, new, *choice, "-o", tmp_path / "s.csv", "--report", tmp_path / "r.html")
    assert outcome.status == 0 and "90% sets held" in outcome.out and "shifted" not in outcome.out
    assert "At a threshold of 0.1" in (tmp_path / "r.html").read_text("utf-8")
    calls = pd.DataFrame(run("predict", model, new, *choice).rows)
    assert ((calls.prediction == "case") == (calls.probability_case.astype(float) >= 0.1)).all()
    scores = pd.read_csv(tmp_path / "s.csv").query("method == 'this model'").set_index("measure").value
    assert scores["sensitivity"] == pytest.approx((calls.prediction[calls.y == "case"] == "case").mean())


def test_evaluate_names_what_would_mislead(files, tmp_path):
    model, old, _ = files
    assert "the rows that the model was fitted on" in run("evaluate", model, old).out
    moved = write(tmp_path / "t.csv", [["x", "outcome"], *([x + 2, y] for x, y in ROWS[200:])])
    assert "'x' has shifted" in run("evaluate", model, moved, "--target", "outcome").out


def test_a_model_from_python_needs_the_name_of_its_target(files, tmp_path):
    table = pd.read_csv(files[1])
    sf.ForestClassifier(5).fit(table[["x"]], table.y).save(tmp_path / "m.sf")
    assert "--target" in run("evaluate", tmp_path / "m.sf", files[2]).error
    assert run("evaluate", tmp_path / "m.sf", files[2], "--target", "y").status == 0


def test_a_threshold_that_cannot_apply_is_refused_before_fitting(files, tmp_path):
    outcome = run("fit", files[1], "--target", "x", "--threshold", 0.2)
    assert "needs two classes" in outcome.error and "Fitting" not in outcome.err
    assert "not one of the classes" in run("predict", files[0], files[2], "--positive-class", "ill").error


def test_a_series_names_the_option_that_scores_it_forward(tmp_path):
    rows = [[f"{2000 + month // 12}-{month % 12 + 1:02}-01", RNG.normal(), month + RNG.normal()] for month in range(96)]
    data = write(tmp_path / "t.csv", [["month", "x", "y"], *rows])
    assert "use --time 'month'" in fit(data, "y")[1].out
    for more in [], ["--drop", "month"]:
        out = fit(data, "y", "--time", "month", *more)[1].out
        assert "Scores on later rows (the last 48" in out and "90% intervals held" in out


def test_tables_name_the_files_lines_and_never_replace_the_input(tmp_path):
    rows = sample_rows()
    data = write(tmp_path / "scores.csv", [NAMES, [*rows[0][:-1], ""], *rows[1:]])
    assert "overwrite an input" in run("fit", data, "--target", "gain", "--tables", tmp_path).error
    fit(data, "gain", "--tables", tmp_path / "paper")
    first = pd.read_csv(tmp_path / "paper" / "predictions.csv").iloc[0]
    assert (first.row, first.actual) == ("line 3", rows[1][-1])
    assert {path.stem for path in (tmp_path / "paper").iterdir()} >= {"scores", "importances", "effects"}


def test_a_typo_is_named_once_by_its_line(tmp_path):
    rows = [[x, 5000 if index == 7 else round(x + 10 + RNG.normal(), 2)] for index, (x, _) in enumerate(ROWS[:80])]
    notes = fit(write(tmp_path / "t.csv", [["x", "y"], *rows]), "y")[1].err
    assert notes.count("typo") == 1 and "in line 9," in notes and "--target-range" in notes
