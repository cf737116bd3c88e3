"""The same table, however it was saved."""

import csv
import datetime
import warnings

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import NAMES, as_text, sample_rows, write

from smoothforest.tables import delimited
from smoothforest.tables.for_fitting import read_for_fitting
from smoothforest.tables.options import FileOptions, Roles

ROWS = sample_rows()
CLEAN = as_text([NAMES, *ROWS])
TOTALS = [round(sum(row[index] or 0 for row in ROWS), 2) for index in (3, 4, 5)]


def read(path, target="gain", **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = read_for_fitting(str(path), FileOptions(**options), Roles(target))
    return table, " ".join(str(each.message) for each in caught)


def assert_is_the_sample(table):
    names, sites, days, heats, prices, gains = zip(*ROWS, strict=True)
    assert table.X.names == tuple(NAMES[:-1])
    assert [column.tolist() for column in table.X.columns[:2]] == [list(names), list(sites)]
    np.testing.assert_array_equal(table.X.columns[2], np.array(days, "datetime64[us]"))
    np.testing.assert_array_equal([*table.X.columns[3:], table.target.values], np.array([heats, prices, gains], float))


def respelt(kind, spell, **dialect):
    return as_text(
        [NAMES, *([spell(cell) if isinstance(cell, kind) else cell for cell in row] for row in ROWS)], **dialect
    )


def german(number):
    return f"{number:,}".translate(str.maketrans(".,", ",."))


SAME = {
    "clean": CLEAN,
    "byte-order mark": as_text([NAMES, *ROWS], quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16 with tabs": as_text([NAMES, *ROWS], "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 2),
    "bars": as_text([NAMES, *ROWS], "|"),
    "decimal commas": respelt(float, lambda number: str(number).replace(".", ","), delimiter=";"),
    "quoted decimal commas": respelt(float, lambda number: str(number).replace(".", ",")),
    "thousands points": respelt(float, german, delimiter=";"),
    "thousands spaces": respelt(float, lambda number: german(number).replace(".", "\u202f"), delimiter=";"),
    "thousands commas": respelt(float, "{:,}".format),
    "accountants": respelt(float, lambda number: f"${number:,}" if number >= 0 else f"(${-number:,})"),
    "units": respelt(float, "{} mg/L".format),
    "exponents": respelt(float, "{:.8E}".format),
    "typographic minus": respelt(float, lambda number: str(number).replace("-", "\u2212")),
    "NA": respelt(type(None), lambda _: "NA"),
    "day first": respelt(datetime.date, "{:%d/%m/%Y}".format),
    "month first": respelt(datetime.date, lambda day: f"{day.month}/{day.day}/{day:%y} 12:00 AM"),
    "dotted dates": respelt(datetime.date, "{:%d.%m.%y}".format),
    "month names": respelt(datetime.date, "{:%a, %B %d, %Y}".format),
    "time zones": respelt(datetime.date, "{}T02:00:00+02:00".format),
    "spaces": as_text([[f" {name} " for name in NAMES], *ROWS]).replace("Zürich", " Zürich\xa0"),
    "letter case": CLEAN.replace("Zürich", "ZÜRICH", 1),
    "title": "Field trial, gain in 2023\n\n" + CLEAN,
    "details above": "Target,gain\nSource,lab\n" + CLEAN,
    "group names above": "About,,,Values,,\n" + CLEAN,
    "units row": as_text([NAMES, ["", "", "", "°C", "$", "%"], *ROWS]),
    "empty rows": CLEAN.replace("\n", "\n,,,,,\n  \n", 5),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "footnote": CLEAN + "\nSource: the lab,,,,,\n",
    "totals": CLEAN + as_text([["Total", "", "", *TOTALS], ["Count", "", "", 39, 40, 40]]),
    "totals without a label": CLEAN + as_text([["", "", "", *TOTALS]]),
    "two files joined": as_text([NAMES, *ROWS[:9], NAMES, *ROWS[9:]]),
    "a remark in every row": as_text([[*NAMES, "remark"], *([*row, "checked"] for row in ROWS)]),
}


@pytest.mark.parametrize("name", SAME)
def test_each_way_of_saving_gives_the_same_values(tmp_path, name):
    assert_is_the_sample(read(write(tmp_path / "t.csv", SAME[name]))[0])


@pytest.mark.parametrize(
    ("name", "note"),
    [("title", "line 1 ('Field trial')"), ("units row", "line 2"), ("totals", "line 42"), ("footnote", "line 43")],
)
def test_every_skipped_line_is_named(tmp_path, name, note):
    assert f"Skipped {note}" in read(write(tmp_path / "t.csv", SAME[name]))[1]


def test_an_accent_late_in_a_long_file_decides_its_encoding(tmp_path):
    text = "name,y\n" + ("a" * 100 + ",1\n") * 2100 + "Besançon,2\n"
    assert read(write(tmp_path / "t.csv", text), "y")[0].X.columns[0][-1] == "Besançon"


def test_a_guessed_code_page_is_said_to_be_a_guess(tmp_path):
    assert "--encoding" in read(write(tmp_path / "t.csv", SAME["windows-1252"]))[1]
    for text in CLEAN, CLEAN.encode("ascii", "ignore"):
        assert read(write(tmp_path / "t.csv", text))[1] == ""


def test_a_named_encoding_is_used_and_a_wrong_one_refused(tmp_path):
    path = write(tmp_path / "t.csv", CLEAN.encode("cp850"))
    assert_is_the_sample(read(path, encoding="cp850")[0])
    for encoding, message in ("utf-8", "not in utf-8"), ("klingon", "unknown"):
        with pytest.raises(ValueError, match=message):
            read(path, encoding=encoding)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    offset = [[None, *row] for row in [["Trial"], [], NAMES, *ROWS]]
    workbook(tmp_path / "t.XLSX", notes=[["Read me"]], data=offset)
    assert_is_the_sample(read(tmp_path / "t.XLSX")[0])


def test_two_likely_sheets_need_a_choice(tmp_path):
    workbook(tmp_path / "t.xlsx", old=[NAMES, *ROWS[:5]], new=[NAMES, *ROWS])
    with pytest.raises(ValueError, match=r"'old', 'new'.*--sheet"):
        read(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="no sheet 'nwe'"):
        read(tmp_path / "t.xlsx", sheet="nwe")
    assert_is_the_sample(read(tmp_path / "t.xlsx", sheet="new")[0])


def test_stored_numbers_and_merged_cells_keep_their_meaning(tmp_path):
    rows = [["plot", "x", "y"], ["north", 1.234, 0.5], [None, "2,5", 1.5], ["south", 3.456, 2.5]]
    book = workbook(tmp_path / "t.xlsx", data=rows)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    plots, x = read(tmp_path / "t.xlsx", "y")[0].X.columns
    assert (plots.tolist(), x.tolist()) == (["north", "north", "south"], [1.234, 2.5, 3.456])


def test_parquet_gives_the_same_values(tmp_path):
    pq.write_table(pa.table(dict(zip(NAMES, zip(*ROWS, strict=True), strict=True))), tmp_path / "t.parquet")
    assert_is_the_sample(read(tmp_path / "t.parquet")[0])


def test_parquet_types_keep_their_values(tmp_path):
    columns = {
        "narrow": pa.array([0.1, float("nan"), None], pa.float32()),
        "when": pa.array([0, 10**9, None], pa.timestamp("ns", "Asia/Tokyo")),
        "took": pa.array([90, 100_000, None], pa.duration("s")),
        "flag": [True, False, None],
        "kind": pa.array(["a", "b", None]).dictionary_encode(),
        "y": [1.234, 2.345, 3.456],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    narrow, when, took, flag, kind = read(tmp_path / "t.parquet", "y")[0].X.columns
    expected = [[float(np.float32(0.1)), np.nan, np.nan], [90, 100_000, np.nan], [1, 0, np.nan]]
    np.testing.assert_array_equal([narrow, took, flag], expected)
    np.testing.assert_array_equal(when, np.array([0, 1, "NaT"], "datetime64[s]"))
    assert kind.tolist() == ["a", "b", None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "\n \n", "empty"),
        ("t.csv", "x,gain\n", "no rows"),
        ("t.csv", "1.5,2\n3,4\n", "not with names"),
        ("t.csv", "x,z,gain\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("t.csv", "x,z,gain\n1,2,3\n4,5,5,6\n6,7,8\n", "Line 3 has 4 cells"),
        ("t.csv", "x,z,gain\na,1,2,3\nb,4,5,6\nc,7,8,9\n", "Line 2 has 4 cells"),
        ("t.csv", 'x,gain\n1,2\n"a,3\n4,5\n', "line 3.*quotation"),
        ("t.csv", "x,x,gain\n1,2,3\n", "Columns 1 and 2 are both named 'x'"),
        ("t.csv", "gain\n1\n2\n", "no column besides"),
        ("t.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        ("t.xlsx", "x,gain\n1,2\n", "Excel workbook"),
        ("t.parquet", "x,gain\n1,2\n", "Parquet file"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read(write(tmp_path / name, content))


def test_rows_that_only_resemble_a_header_or_total_are_data(tmp_path):
    table, notes = read(write(tmp_path / "t.csv", ",size,spam\nbig,1,spam\npoor,2,ham\naverage,9,ham\n"), "spam")
    assert (table.X.columns[1].tolist(), notes) == ([1, 2, 9], "")


def test_a_table_without_a_header_has_numbered_columns(tmp_path):
    table, _ = read(write(tmp_path / "t.csv", "1.5,2.5\n3,4\n"), "column 2", header_line=0)
    assert (table.X.columns[0].tolist(), table.target.values.tolist()) == ([1.5, 3], [2.5, 4])


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 50)
    with pytest.raises(ValueError, match="Too many rows"):
        read(write(tmp_path / "t.csv", "x,gain\n" + "1,2\n" * 500))
