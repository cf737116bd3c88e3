"""predict --explain, several targets, and constraints, on the command line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_support import fit, run
from made_up import mixed_frame, thirds

import smoothforest as sf

X, YIELD = mixed_frame(60)
TABLE = X.assign(crop=YIELD, cost=(100 * X["dose"]).mask(X.index % 4 == 0), size=thirds(YIELD), big=YIELD > 4)


def table_with(folder, *targets):
    TABLE[[*X, *targets]].to_csv(path := folder / "t.csv", index=False)
    return path


@pytest.mark.parametrize("target", ["crop", "size", "big"])
def test_reasons_are_the_largest_shapley_values(tmp_path, target):
    model, _ = fit(data := table_with(tmp_path, target), target)
    rows, found = run("predict", model, data, "--explain").rows, sf.load(model).explain(sf.read_table(data)[list(X)])
    expected = found.values_for([row["prediction"] for row in rows] if target == "size" else None)
    for row, values in zip(rows, expected, strict=True):
        name, number = re.fullmatch(r"(\w+) = .+ \((.+)\)", row["reason_1"]).groups()
        assert name == X.columns[np.abs(values).argmax()]
        assert float(number) == pytest.approx(values[list(X).index(name)], rel=0.01)
    assert "reason_3" in rows[0] and "reason_1" not in run("predict", model, data).rows[0]


def test_a_released_model_compares_the_rows_with_each_other():
    folder = Path(__file__).parents[1] / "model" / "version_1"
    outcome = run("predict", folder / "auto_regressor.sf", folder / "rows.csv", "--explain")
    assert all(row["reason_1"] for row in outcome.rows) and "with each other" in outcome.err


def test_several_targets_from_fit_to_evaluate(tmp_path):
    data, page = table_with(tmp_path, "crop", "cost"), tmp_path / "r.html"
    model, outcome = fit(data, "crop", "--target", "cost", "--target-range", "COST=0:2000", "--report", page)
    assert outcome.out.count("Scores on") == page.read_text("utf-8").count("How well it predicts") == 2
    loaded, rows = sf.load(model), pd.DataFrame(run("predict", model, data, "--explain").rows)
    assert loaded.target_range == {"crop": "auto", "cost": (0, 2000)}
    expected = loaded.predict(sf.read_table(data)[list(X)])
    np.testing.assert_array_equal(rows[["prediction_crop", "prediction_cost"]].astype(float), expected)
    assert {"low_90_crop", "high_90_cost", "reason_1_cost", "outside_training"} <= set(rows)

    info = run("info", model).out
    assert "importance for cost" in info and "'cost': (0.0, 2000.0)" in info
    assert f"Fitted to {TABLE['cost'].count()} rows." in info and "Fitted to 60 rows." in info
    assert run("evaluate", model, data, "-o", tmp_path / "s.csv").out.count("Scores on new rows") == 2
    assert set(pd.read_csv(tmp_path / "s.csv")["target"]) == {"crop", "cost"}
    one = run("evaluate", model, table_with(tmp_path, "cost"), "--target", "cost", "--report", page)
    assert one.out.count("Scores on new rows") == page.read_text("utf-8").count("How well it predicts") == 1
    assert "crop" not in one.err
    assert "the targets 'crop', 'cost'" in run("evaluate", model, data, "--target", "price").error.replace(" and", ",")


def test_directions_reach_the_model(tmp_path):
    model, _ = fit(table_with(tmp_path, "crop"), "crop", "--increasing", "Dose", "--decreasing", "sown")
    assert sf.load(model).monotonic_cst == {"dose": 1, "sown": -1}


@pytest.mark.parametrize(
    "options, words",
    [
        ("--target size", "'size'"),
        ("--target crop", "another target"),
        ("--target size --task classification", "must all be numbers"),
        ("--target-range dose=0:1", "not a target"),
        ("--increasing crop", "not a predictor"),
        ("--increasing dose --decreasing dose", "both"),
        ("--increasing soil", "no order"),
        ("--increasing dose --method ote", "another --method"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_cause(tmp_path, options, words):
    assert words in run("fit", table_with(tmp_path, "crop", "size"), "--target", "crop", *options.split()).error
