"""Options that say what columns are for, and where tables are written."""

import datetime
import errno
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_support import NAMES, fit, run, sample_rows, write

import smoothforest as sf
from smoothforest.cli.app import main
from smoothforest.cli.arguments import make_parser
from smoothforest.columns.order import declared_order
from smoothforest.model.file import load_model
from smoothforest.tables.for_fitting import read_for_fitting
from smoothforest.tables.for_predicting import read_labelled
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
ROWS = sample_rows()


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "trial.csv", [NAMES, *ROWS])


def predictions(model, data):
    return [row["prediction"] for row in run("predict", model, data).rows]


@pytest.mark.parametrize(
    ("roles", "names"),
    [
        ({"keep": ["nm_*", "a*"]}, ("nm_400", "NM_410", "a*")),
        ({"keep": ["nm_4?0"], "drop": ["*10"]}, ("nm_400",)),
        ({"drop": ["*y", "nm*"]}, ("a*", "ab", "mass [g]")),
        ({"keep": ["*[g]"]}, ("mass [g]",)),
    ],
)
def test_keep_and_drop_take_wildcards_but_a_name_wins_and_the_target_stays(tmp_path, roles, names):
    path = write(tmp_path / "t.csv", "nm_400,NM_410,a*,ab,mass [g],y\n1,2,3,4,5,6\n2,3,4,5,6,8\n")
    assert read_for_fitting(str(path), FileOptions(), Roles("y", **roles)).X.names == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keep z*", "no column 'z*' for --keep"),
        ("--groups site --groups sample", "--groups: may be given only once"),
        ("--weights heat", "must give every row a weight"),
        ("--weights gain", "cannot also be the weights"),
        ("--order site=Zürich,Bern", "line 3 has 'São Paulo'"),
        ("--order site", "COL=A,B,C"),
        ("--target-range 5:1", "LOW below HIGH"),
    ],
)
def test_a_mistake_in_these_options_is_named(data, options, message):
    assert message in run("fit", data, "--target", "gain", *options.split()).error


@pytest.mark.parametrize(("text", "value"), [("-5:5", (-5, 5)), ("0:", (0, None)), (":1", (None, 1)), ("none", None)])
def test_a_target_range_may_be_open_or_negative(text, value):
    assert make_parser().parse_args(["fit", "t.csv", "--target", "y", "--target-range", text]).target_range == [
        ("", value)
    ]


def test_weights_and_order_give_pythons_model(tmp_path):
    rng, sizes = np.random.default_rng(0), ["S", "M", "L, tall", "XL"]
    frame = pd.DataFrame({"size": pd.Categorical(rng.choice(sizes, 40), sizes, ordered=True), "x": rng.random(40)})
    y, weights = frame["size"].cat.codes + frame["x"], rng.integers(5, size=40)
    frame.assign(y=y, n=weights).to_csv(data := tmp_path / "t.csv", index=False)
    model, _ = fit(data, "y", "--weights", "n", "--order", 'size=S,M,"L, tall",XL')
    expected = sf.ForestRegressor(20, random_state=0).fit(frame, y, sample_weight=weights).predict(frame)
    np.testing.assert_array_equal(np.array(predictions(model, data), float), expected)


def test_an_ordered_target_reaches_fit_with_its_order(tmp_path):
    path = write(tmp_path / "t.csv", "x,y\n1,good\n2,POOR\n3,\n4,poor\n")
    y = read_for_fitting(str(path), FileOptions(), Roles("y", order=[("y", ["poor", "fair", "good"])])).y
    assert (declared_order(y), np.asarray(y).tolist()) == (["poor", "fair", "good"], ["good", "poor", "poor"])


def test_a_row_goes_only_when_all_its_targets_are_blank_and_may_be_kept_even_then(tmp_path):
    path = str(write(tmp_path / "t.csv", "day,x,a,b\n2024-01-01,1,1,\n2024-01-02,2,,5\n2024-01-03,3,-,NA\n"))
    table = read_for_fitting(path, FileOptions(), Roles(["a", "b"], time="day", drop=["day"]))
    np.testing.assert_array_equal(table.y, [[1, np.nan], [np.nan, 5]])
    assert table.X.names == ("x",) and table.times.tolist() == [datetime.datetime(2024, 1, day) for day in (1, 2)]
    pending = read_for_fitting(path, FileOptions(), Roles("b", "regression"), keep_unlabelled=True)
    np.testing.assert_array_equal(pending.y, [np.nan, 5, np.nan])


def test_a_labelled_file_is_read_as_the_model_was_fitted(tmp_path):
    model = load_model(fit(write(tmp_path / "t.csv", "x;y\n1;1.234,5\n2;ND\n3;7\n"), "y", "--blank", "ND")[0])
    table = read_labelled(
        str(write(tmp_path / "n.csv", "y;x\n2.500;4\nND;5\n")), FileOptions(), Roles("y"), model.schema
    )
    assert (table.X.columns[0].tolist(), table.y.tolist()) == ([4], [2500])

    path, classes = write(tmp_path / "n.csv", "x,y\n1,TRUE\n2,\n3,0\n"), np.array([False, True])
    assert read_labelled(str(path), FileOptions(), Roles("y"), model.schema, classes).y.tolist() == [True, False]
    with pytest.raises(ValueError, match="line 4 has '0'"):
        read_labelled(str(path), FileOptions(), Roles("y"), model.schema, np.array(["true", "false!"]))


def test_a_boolean_category_from_python_is_the_same_levels_in_a_file(tmp_path):
    frame = pd.DataFrame({"wet": pd.Categorical([True, False] * 10)})
    sf.ForestRegressor(10, random_state=0).fit(frame, [1, 5] * 10).save(tmp_path / "m.sf")
    outcome = run("predict", tmp_path / "m.sf", write(tmp_path / "n.csv", "wet\nTrue\nFALSE\n"))
    assert [round(float(row["prediction"])) for row in outcome.rows] == [1, 5] and "levels" not in outcome.err


def test_a_workbook_output_has_numbers_as_numbers_and_text_as_text(tmp_path, data):
    texts = ["=1+1", "007", "http://example.org", "<r>x</r>", "{=A1}", "12345678901234567890"]
    new = write(
        tmp_path / "n.csv", [[*NAMES, "=note"], *([*row, text] for row, text in zip(ROWS, texts, strict=False))]
    )
    model, _ = fit(data, "gain")
    assert run("predict", model, new, "-o", tmp_path / "p.xlsx").status == 0
    columns = {top.value: cells for top, *cells in openpyxl.load_workbook(tmp_path / "p.xlsx").active.columns}
    assert [(cell.value, cell.data_type) for cell in columns["=note"]] == [(text, "s") for text in texts]
    assert (columns["sample"][1].value, columns["heat"][1].value) == ("001", ROWS[1][3])
    np.testing.assert_allclose([cell.value for cell in columns["prediction"]], np.array(predictions(model, new), float))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_any_table_that_is_written_reads_back(tmp_path, suffix):
    columns = np.array([1.5, np.nan]), np.array(["NaT", "2024-01-31T10:30"], "M8[us]"), np.array(["a", None], object)
    write_table(path := str(tmp_path / f"t{suffix}"), ["x", "when", "kind"], columns)
    frame = sf.read_table(path)
    np.testing.assert_array_equal(frame["x"], columns[0])
    np.testing.assert_array_equal(frame["when"], columns[1])
    assert frame["kind"].isna().tolist() == [False, True]


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["posix", "windows"])
def test_a_closed_pipe_ends_quietly(data, monkeypatch, capsys, code):
    class Closed(io.BytesIO):
        def write(self, content):
            raise OSError(code, "closed")

    model, _ = fit(data, "gain")
    for command in ["info", model], ["predict", model, data]:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed(), "utf-8"))
        assert main(list(map(str, command))) == 141 and "Error" not in capsys.readouterr().err
