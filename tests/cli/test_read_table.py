"""One reader for Python and the command line, and the formats that a model remembers."""

import csv
import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cli_support import NAMES, as_text, fit, run, sample_rows, write

import smoothforest as sf
from smoothforest.columns.frames import as_data
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.messages import called_by
from smoothforest.columns.schema import DataWarning
from smoothforest.model.file import load_model, save_model
from smoothforest.tables.for_fitting import read_for_fitting
from smoothforest.tables.options import FileOptions, Roles

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
MEASURES = [f"{0.37 * index:.2f}" for index in range(1, 30)]


@pytest.fixture
def read(tmp_path):
    def column(cells, name="x", **options):
        path = write(tmp_path / "t.csv", [[name, "y"], *([cell, index % 2] for index, cell in enumerate(cells))])
        return sf.read_table(path, **options)[[name]]

    return column


def encoded(frame):
    with called_by("estimator"):
        schema, matrix = infer_schema(as_data(frame))
    return schema.columns[0].kind, matrix[:, 0].tolist()


def seconds(*dates):
    return [
        datetime.datetime.fromisoformat(each + "Z" * ("T" in each) + "T00Z" * ("T" not in each)).timestamp()
        for each in dates
    ]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1,234.5", "2"], "number", [1234.5, 2]),
        (["8:30:00 AM", "12:05 am", "1:00:30 PM"], "number", [30600, 300, 46830]),
        (["1 days 02:03:04", "1 day, 0:00:01", "-1 days +23:00:00", "0:00:05"], "number", [93784, 86401, -3600, 5]),
        (["1:02.5", "12:00.0"], "number", [62.5, 720]),
        (["USD 1200", "USD -3.5", "7 USD"], "number", [1200, -3.5, 7]),
        (["2.5 kg/m3", "3kg/m3"], "number", [2.5, 3]),
        (["70 m2", "80 m2"], "number", [70, 80]),
        (["1 day", "2 days"], "number", [1, 2]),
        ([" $-   ", " $(1,200.00)", "($3.00)", " $5.50 "], "number", [0, -1200, -3, 5.5]),
        (["31/01/2024", "01/02/2024"], "date", seconds("2024-01-31", "2024-02-01")),
        (["Jan-20", "2002 Feb", "2000M03"], "date", seconds("2020-01-01", "2002-02-01", "2000-03-01")),
        (["2000 Q1", "2000Q4", "Q2 2001"], "date", seconds("2000-01-01", "2000-10-01", "2001-04-01")),
        (["2024-07-01T10:00:00Z", "2024-07-01 12:00 CEST"], "date", seconds("2024-07-01T10") * 2),
        (["2024-07-01 06:00 America/New_York", "Mon Jul 01 03:00:00 PDT 2024"], "date", seconds("2024-07-01T10") * 2),
        (["LOT 12", "LOT 13"], "category", [0, 1]),
        (["1A2", "2A2"], "category", [0, 1]),
        (["12 High Street", "9 Mill Lane"], "category", [0, 1]),
    ],
)
def test_text_is_read_alike_from_a_file_and_from_a_frame(read, cells, kind, values):
    assert encoded(read(cells)) == encoded(pd.DataFrame({"x": cells})) == (kind, values)


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        ([datetime.time(8, 30), datetime.time(13, 0, 5)], ["8:30:00 AM", "1:00:05 PM"]),
        (pd.Series([datetime.timedelta(1, 5), datetime.timedelta(0, 7)], dtype=object), ["24:00:05", "0:00:07"]),
        (pd.to_timedelta([86405, 7], "s"), ["1 days 00:00:05", "0 days 00:00:07"]),
        (pd.period_range("2000Q1", periods=2, freq="Q"), ["2000 Q1", "2000 Q2"]),
    ],
)
def test_pythons_types_for_time_are_what_a_file_spells(tmp_path, read, column, texts):
    frame = pd.DataFrame({"x": column})
    assert encoded(frame) == encoded(read(texts))
    model = sf.ForestRegressor(10, random_state=0).fit(pd.concat([frame] * 9), [1, 5] * 9)
    model.save(tmp_path / "m.sf")
    rows = run("predict", tmp_path / "m.sf", tmp_path / "t.csv").rows
    assert [float(row["prediction"]) for row in rows] == model.predict(frame).tolist()


@pytest.mark.parametrize(
    ("fitted", "given"),
    [([1, 2], pd.to_timedelta([1, 2], "D")), (pd.to_timedelta([1, 2], "D"), [1, 2]), (["5%", "9%"], [5, 9])],
)
def test_a_column_on_another_scale_is_refused(fitted, given):
    model = sf.ForestRegressor(5).fit(pd.DataFrame({"x": fitted}), [1, 2])
    with pytest.raises(ValueError, match="of another size"):
        model.predict(pd.DataFrame({"x": given}))


def test_text_in_a_frame_is_predicted_in_the_format_of_fit_time():
    frame = pd.DataFrame({"day": ["31/01/2024", "01/12/2024"] * 9})
    model = sf.ForestRegressor(10, random_state=0).fit(frame, [1, 5] * 9)
    assert model.predict(frame[1:2]) == model.predict(pd.DataFrame({"day": [datetime.date(2024, 12, 1)]})) == 5


@pytest.mark.parametrize("word", ["ND", "..", "#DIV/0!", "not done"])
@pytest.mark.parametrize("count", [1, 20, 80])
def test_any_share_of_one_word_among_numbers_names_the_option_of_each_caller(tmp_path, read, word, count):
    cells = [*MEASURES, *[word] * count]
    with pytest.raises(ValueError, match=f"line 31 has '{word}'.* blank='{word}'") as caught:
        read(cells)
    assert "--" not in str(caught.value) and read(cells, blank=word)["x"].isna().sum() == count
    for target in "xy":
        assert "--blank" in run("fit", tmp_path / "t.csv", "--target", target).error
    with pytest.raises(ValueError, match=r"row 29 .*sf\.read_table\(blank=.*categorical_features"):
        encoded(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize("code", [-999, 9999, -99.0, 999.9])
def test_a_code_far_from_all_other_values_is_asked_about(read, code):
    with pytest.raises(ValueError, match=f"line 31 has '{code}'.*blank=.*number="):
        read([*MEASURES, code])
    for blank in f"{code:g}", {"x": code}:
        assert read([*MEASURES, code], blank=blank)["x"].isna().sum() == 1
    assert read([*MEASURES, code], number="x")["x"].iloc[-1] == code
    with pytest.warns(DataWarning, match="far from all its other values"):
        encoded(pd.DataFrame({"x": [*range(9), code]}))


def test_a_price_of_999_is_a_price_and_a_spreadsheets_null_a_blank(read):
    np.testing.assert_array_equal(read([19, 499, 999, 99, "#NULL!"])["x"], [19, 499, 999, 99, np.nan])


def test_blanks_hold_at_prediction_time_and_a_new_code_is_refused(tmp_path):
    data = write(tmp_path / "t.csv", [["x", "y"], *([each, each] for each in MEASURES), [-999, 3], ["ND", 4]])
    model, _ = fit(data, "y", "--blank", "x=-999", "--blank", "ND")
    rows = run("predict", model, write(tmp_path / "n.csv", "id,x\na,-999.0\nb,ND\nc,\n")).rows
    in_python = sf.load(model).predict(pd.DataFrame({"x": [-999]}))
    assert {float(row["prediction"]) for row in rows} == set(in_python)
    assert "--blank 9999" in run("predict", model, write(tmp_path / "n.csv", "x\n9999\n")).error


def test_a_class_named_na_is_kept_by_the_option_that_the_note_names(tmp_path):
    data = write(tmp_path / "t.csv", [["x", "y"], *([index, ["NA", "EU", "APAC"][index % 3]] for index in range(30))])
    assert "--category y" in fit(data, "y")[1].err
    assert sf.load(fit(data, "y", "--category", "y")[0]).classes_.tolist() == ["APAC", "EU", "NA"]


def test_numbered_things_may_have_a_letter_and_measurements_may_not(read):
    serial, scattered = [*range(1, 16), "15A", *range(16, 30)], [*(index * 37 % 101 * 9 for index in range(30)), "15A"]
    assert encoded(read(serial))[0] == encoded(read(scattered, "Sample no"))[0] == "identifier"
    assert encoded(read(range(30), "id"))[0] == "identifier"
    for cells in scattered, [f"{each} (dry)" for each in MEASURES], [f"{day} mars 2024" for day in range(1, 30)]:
        with pytest.raises(ValueError, match="Column 'x'"):
            read(cells)


def test_two_digit_years_that_land_in_the_future_need_a_first_year(tmp_path, read):
    born = ["31/01/39", "15/06/62", "20/03/88"]
    with pytest.raises(ValueError, match=r"line 2 has '31/01/39', whose century.*first_year="):
        read(born)
    frame = read(born, first_year=1920)
    assert frame["x"].dt.year.tolist() == [1939, 1962, 1988]
    model = sf.ForestRegressor(5).fit(frame, [1, 2, 3])
    assert sf.read_table(write(tmp_path / "n.csv", "X\n01/02/25\n"), model=model)["x"][0] == pd.Timestamp("1925-02-01")


@pytest.mark.parametrize(
    ("name", "values", "counts", "task"),
    [
        ("y", range(19, 25), [9] * 6, "regression"),
        ("y", range(6), [14, 20, 15, 7, 3, 1], "regression"),
        ("y", [10, 20, 30], [9] * 3, "regression"),
        ("children", range(4), [9] * 4, "regression"),
        ("y", [1, 2, 3], [30, 10, 4], "classification"),
        ("y", range(5), [9] * 5, "classification"),
        ("y", [101, 205, 310], [9] * 3, "classification"),
        ("soil type", [10, 20, 30], [9] * 3, "classification"),
    ],
)
def test_a_few_whole_numbers_are_amounts_unless_they_look_like_codes(tmp_path, name, values, counts, task):
    path = write(tmp_path / "t.csv", [["x", name], *enumerate(np.repeat(values, counts))])
    target = read_for_fitting(str(path), FileOptions(), Roles(name)).target
    assert target.task == task and target.is_doubtful


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Temp (°C)"]),
        ("cp1252", ["Forêt", "Blé", "Maïs"]),
        ("cp1252", ["Genève"]),
        ("cp1252", ["Price (£)"]),
        ("cp1250", ["Łódź", "żyto"]),
        ("cp1251", ["рожь", "Москва"]),
        ("cp932", ["東京", "小麦"]),
        ("gbk", ["北京", "小麦"]),
        ("utf-16-le", ["Forêt"]),
        ("utf-8", ["Forêt"]),
    ],
)
def test_a_few_letters_among_many_digits_are_decoded(tmp_path, encoding, words):
    text = as_text([["site", "x"], *zip(words + ["a"] * 30, MEASURES, strict=False)]).replace("a,", "a\x02,", 1)
    assert sf.read_table(write(tmp_path / "t.csv", text.encode(encoding)))["site"].tolist()[: len(words) + 1] == [
        *words,
        "a",
    ]


@pytest.mark.parametrize("interface", ["command", "python"])
def test_a_model_remembers_its_encoding_but_not_against_unicode(tmp_path, interface):
    data = write(tmp_path / "t.csv", ("site,y\n" + "Forêt,1.5\nBlé,5.5\n" * 10).encode("cp850"))
    if interface == "command":
        model, _ = fit(data, "y", "--encoding", "cp850")
    else:
        frame = sf.read_table(data, encoding="cp850")
        sf.ForestRegressor(10).fit(frame.drop(columns="y"), frame["y"]).save(model := tmp_path / "m.sf")
    for encoding in "cp850", "utf-8", "utf-16":
        (row,) = run("predict", model, write(tmp_path / "n.csv", "site\nBlé\n".encode(encoding))).rows
        assert (row["site"], row["outside_training"]) == ("Blé", "")


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_frame_from_read_table_gives_the_command_lines_model(tmp_path, backend):
    data, sites = write(tmp_path / "t.csv", [NAMES, *sample_rows()]), ["São Paulo", "Zürich", "Besançon, Doubs"]
    frame = sf.read_table(data, backend=backend, order={"site": sites}, category="sample", drop="pr*")
    assert isinstance(frame, pl.DataFrame if backend == "polars" else pd.DataFrame)
    X = frame[["sample", "site", "day", "heat"]]
    ours = sf.ForestRegressor(20, random_state=0).fit(X, frame["gain"])
    theirs = sf.load(fit(data, "gain", "--order", "site=" + as_text([sites]).strip(), "--drop", "pr*")[0])
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(sf.read_table(data, backend=backend, model=theirs)))


@pytest.mark.parametrize("options", [{"backend": "r"}, {"decimal": ","}, {"data_line": 0}, {"blank": {"z": 1}}])
def test_a_bad_argument_is_named(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read([1, 2], **options)


def test_the_formats_of_a_format_1_file_move_to_its_schema(tmp_path):
    """The model and the answers were made by the release that wrote format 1. Never make them again."""
    folder = Path(__file__).parent / "format_1"
    answers = list(csv.DictReader((folder / "answers.csv").read_text().splitlines()))
    save_model(model := load_model(folder / "model.sf"), tmp_path / "m.sf")
    for path in folder / "model.sf", tmp_path / "m.sf":
        assert run("predict", path, folder / "new.csv").rows == answers
    assert load_model(tmp_path / "m.sf").schema == model.schema
    assert model.schema.target_formats["y"].convention == "comma"
