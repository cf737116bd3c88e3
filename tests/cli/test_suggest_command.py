"""smoothforest suggest, on a sheet that grows."""

import subprocess
import sys

import openpyxl
import pytest
from cli_support import run, write

SPACE = ["--target", "yield", "--range", "heat=20:120:5", "--range", "hours=0.5:8", "--values", "metal=Pd,Ni,Cu"]
RUNS = "heat,hours,yield\n20,1.5,10\n40,2,30\n60,6,55\n80,3,70\n100,4,40\n50,5,45\n"


def measured(row):
    peak = {"Pd": 60, "Ni": 90, "Cu": 40}[row["metal"]]
    return round(peak / (1 + ((float(row["heat"]) - 85) / 40) ** 2 + ((float(row["hours"]) - 3) / 4) ** 2), 1)


def test_the_same_command_carries_a_campaign_from_a_bare_header(tmp_path):
    sheet = write(tmp_path / "runs.csv", "run,heat,hours,metal,yield,notes\n")
    for _ in range(5):
        before = sheet.read_bytes()
        rows = run("suggest", sheet, *SPACE, "-n", 4, "--with-runs").rows
        assert sheet.read_bytes() == before and [row["yield"] for row in rows[-4:]] == [""] * 4
        for row in rows[-4:]:
            row["yield"] = measured(row)
        rows[-1]["notes"] = "=cloudy"
        write(sheet, [list(rows[0]), *(row.values() for row in rows)])
    assert list(rows[0]) == ["run", "heat", "hours", "metal", "yield", "notes", "prediction", "low_90", "high_90"]
    assert [row["run"] for row in rows] == [str(number) for number in range(1, 21)]
    assert all(int(row["heat"]) % 5 == 0 for row in rows) and max(float(row["yield"]) for row in rows) > 85
    assert rows[3]["notes"] == "'=cloudy" and rows[-5]["prediction"]


def test_a_first_sheet_needs_no_file(tmp_path):
    assert run("suggest", *SPACE, "-n", 6, "-o", tmp_path / "first.xlsx").status == 0
    header, *rows = openpyxl.load_workbook(tmp_path / "first.xlsx").active.values
    assert header[:4] == ("heat", "hours", "metal", "yield") and len(rows) == 6
    assert all(isinstance(row[1], float | int) and row[3] is None for row in rows)
    assert "0 finished, 6 pending" in run("suggest", tmp_path / "first.xlsx", *SPACE).err


def test_predictions_pasted_without_their_header_are_no_settings(tmp_path):
    header, *lines = RUNS.splitlines()
    pasted = write(tmp_path / "pasted.csv", "\n".join([header + ",", *(f"{line},{line[-2:]}" for line in lines)]))
    (new,), (plain,) = (
        run("suggest", path, "--target", "yield").rows for path in (pasted, write(tmp_path / "a.csv", RUNS))
    )
    assert {name: new[name] for name in plain} == plain


def test_new_runs_are_written_as_the_sheet_is(tmp_path):
    lines = [
        f"{5 * i + 10}%;{i % 4},5 g;{'TRUE' if i % 2 else 'FALSE'};{i % 3 + 1}:30;{i * (9 - i)},25" for i in range(8)
    ]
    sheet = write(tmp_path / "runs.csv", "\n".join(["water;salt;dry;wait;y", *lines]))
    options = ["--target", "y", "--range", "water=10:60", "-n", 3]
    assert run("suggest", sheet, *options, "--with-runs", "-o", tmp_path / "grown.csv").status == 0
    again = run("suggest", tmp_path / "grown.csv", *options)
    assert "8 finished, 3 pending" in again.err
    for row in again.rows:
        assert row["water"].endswith("%") and row["salt"].endswith(" g") and row["dry"] in ("TRUE", "FALSE")
        assert 10 <= float(row["water"][:-1].replace(",", ".")) <= 60 and "." not in "".join(row.values())


def test_a_centre_point_is_a_run_and_a_total_is_not(tmp_path):
    design = "a,b,y\n10,1.2,31.5\n30,1.2,42.5\n10,3.4,53.5\n30,3.4,64.5\n20,2.3,48\n"
    assert "5 finished" in run("suggest", write(tmp_path / "runs.csv", design), "--target", "y").err
    totalled = "name,a,y\nA,10,31.5\nB,35,42.1\nC,17,53.5\nD,30,64.7\nTotal,92,191.8\n"
    assert "4 finished" in run("suggest", write(tmp_path / "runs.csv", totalled), "--target", "y").err


def test_candidates_and_two_goals(tmp_path):
    sheet = write(
        tmp_path / "runs.csv", "heat,metal,yield,cost\n20,Iron,5,1\n40,Zinc,9,3\n60,Iron,20,4\n80,Zinc,25,9\n"
    )
    offered = write(tmp_path / "offered.csv", "Metal,Heat,price\nIRON,20,1\nIRON,70,1\nLead,50,2\n")
    options = ["--target", "yield", "--target", "cost", "--goal", "max", "--goal", "min", "--candidates", offered]
    rows = run("suggest", sheet, *options, "-n", 2).rows
    assert {(row["heat"], row["metal"]) for row in rows} == {("70", "Iron"), ("50", "Lead")}
    assert float(rows[0]["cost_low_90"]) < float(rows[0]["cost_high_90"])
    assert "only 2 of the 3" in run("suggest", sheet, *options, "-n", 3).error


@pytest.mark.parametrize(
    "options, message",
    [
        (["--range", "heat=90:20"], "is empty"),
        (["--range", "heat=hot:90"], "not a number"),
        (["--range", "heat=20:90:0"], "steps above 0"),
        (["--range", "heat"], "COL=LOW:HIGH"),
        (["--range", "haet=1:2"], "Did you mean 'heat'"),
        (["--range", "heat=1:2", "--values", "heat=1"], "more than one"),
        (["--values", "heat=20,hot"], "holds numbers"),
        (["--range", "yield=1:2"], "only one of"),
        (["--goal", "most"], "max, min or a number"),
        (["--goal", "max", "--goal", "min"], "2 goals"),
        (["-o", "runs.csv"], "overwrite an input"),
    ],
)
def test_bad_options_are_named(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in run("suggest", write(tmp_path / "runs.csv", RUNS), "--target", "yield", *options).error


def test_the_command_needs_neither_pandas_nor_scikit_learn(tmp_path):
    code = (
        "import sys; sys.modules.update(pandas=None, sklearn=None); from smoothforest.cli.app import main; exit(main())"
    )
    arguments = ["suggest", write(tmp_path / "runs.csv", RUNS), "--target", "yield"]
    assert subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True).stdout
