"""What each column is taken for, at fit time and again at prediction time."""

import datetime

import numpy as np
import pytest
from cli_support import as_text, run, write

from smoothforest.columns.inference import infer_schema
from smoothforest.tables.for_fitting import read_for_fitting
from smoothforest.tables.for_predicting import model_inputs
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import FileOptions, Roles

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
MEASURES = [f"{0.37 * index:.2f}" for index in range(1, 30)]
FEBRUARY_1, JANUARY_2 = datetime.datetime(2024, 2, 1), datetime.datetime(2024, 1, 2)


@pytest.fixture
def fitted(tmp_path):
    def read(cells, delimiter=",", name="x", roles=None, **options):
        rows = [[name, "y"], *([cell, index * index + 20] for index, cell in enumerate(cells))]
        path = write(tmp_path / "fit.csv", as_text(rows, delimiter))
        return read_for_fitting(str(path), FileOptions(**options), roles or Roles("y"))

    return read


@pytest.fixture
def predicted(tmp_path):
    def read(table, cells, delimiter=",", **options):
        path = write(tmp_path / "new.csv", as_text([["id", "X"], *(["a", cell] for cell in cells)], delimiter))
        schema = infer_schema(table.X, table.forced)[0]
        with open_sheet(str(path), FileOptions(**options), schema=schema) as sheet:
            return model_inputs(sheet, schema).columns[0].tolist()

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "12,345.5", "1,23,456"], [1234, 12345.5, 123456]),
        (["1,234", "0,567"], [1.234, 0.567]),
        (["1'234", "5-", "(3)", "+.5"], [1234, -5, -3, 0.5]),
        (["12.3%", "7%"], [0.123, 0.07]),
        (["TRUE", "false"], [1, 0]),
        (["1:30:00", "0:00:05.5"], [5400, 5.5]),
        (["007", "012"], ["007", "012"]),
        (["None", "Low", "NA", "Na"], ["None", "Low", None, "Na"]),
        (["None", "1", "2"], ["None", "1", "2"]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["2-door", "4-door"], ["2-door", "4-door"]),
        (["1.2.10", "1.3.11", "2.0.1"], ["1.2.10", "1.3.11", "2.0.1"]),
        (["AA", "Aa", "aa", "Co", "CO"], ["AA", "Aa", "aa", "Co", "CO"]),
        (["no", "No", "no", "YES", "yes.", "YES"], ["no"] * 3 + ["YES"] * 3),
        (["01.02.2024", "2024-01-02", "1-Feb-24", "2024年1月2日"], [FEBRUARY_1, JANUARY_2] * 2),
        (["Feb 2024", "2024-02", "2024/1/1 11:00 PM -01:00"], [FEBRUARY_1, FEBRUARY_1, JANUARY_2]),
        (["1/31/55", "1/31/25"], [datetime.datetime(1955, 1, 31), datetime.datetime(2025, 1, 31)]),
    ],
)
def test_cells_get_the_values_that_their_writer_meant(fitted, cells, values):
    assert fitted(cells).X.columns[0].tolist() == values


@pytest.mark.parametrize("blank", ["", "NA", "n/a", "#N/A", "-", "?", "None"])
def test_words_for_nothing_are_blanks_among_numbers(fitted, blank):
    np.testing.assert_array_equal(fitted([*MEASURES, blank]).X.columns[0], [*map(float, MEASURES), np.nan])


@pytest.mark.parametrize("stray", ["<0.01", "about 3", "#DIV/0!", "3 kg", "5%", "2,5", "TRUE", "inf", "1e999"])
def test_one_stray_cell_among_numbers_is_named_with_its_line(fitted, stray):
    with pytest.raises(ValueError, match=f"Column 'x' .* line 4 has '{stray}'"):
        fitted([*MEASURES[:2], stray, *MEASURES[2:]])


@pytest.mark.parametrize(
    "cells",
    [
        ["0.5", "<0.01", "0.7", "1.2"],
        ["0.5", *["<0.01"] * 30, *MEASURES],
        ["1 kg", *(f"{each} g" for each in MEASURES[:14]), *(f"{each} kg" for each in MEASURES[14:])],
        ["2024-03-01", "2024-02-30", *(f"2024-01-{day}" for day in range(10, 30))],
        ["13/01/2024", "01/13/2024", "14/01/2024"],
    ],
)
def test_faulty_values_never_become_categories(fitted, cells):
    with pytest.raises(ValueError, match=f"line 3 has '{cells[1]}'.*--category"):
        fitted(cells)
    assert fitted(cells, roles=Roles("y", category=["x"])).X.columns[0].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "delimiter", "option", "value", "first"),
    [
        (["1,234", "2,345"], ",", "decimal", "point", 1234),
        (["1,234", "2,345"], ";", "decimal", "comma", 1.234),
        (["1.234", "2.345"], ";", "decimal", "comma", 1234),
        (["01/02/2024", "03/04/2024"], ",", "dates", "day-first", FEBRUARY_1),
        (["01/02/2024", "03/04/2024"], ",", "dates", "month-first", JANUARY_2),
        (["24-02-01", "24-03-15"], ",", "dates", "year-first", FEBRUARY_1),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(fitted, cells, delimiter, option, value, first):
    with pytest.raises(ValueError, match=f"line 2 has '{cells[0]}', which could be .*--{option} {value}"):
        fitted(cells, delimiter)
    assert fitted(cells, delimiter, **{option: value}).X.columns[0].tolist()[0] == first


def test_other_columns_settle_an_ambiguous_one(tmp_path):
    path = write(
        tmp_path / "t.csv", "a;start;end;y\n1.234;01/02/2024;31/03/2024;0,5\n2.345;03/04/2024;01/05/2024;1,5\n"
    )
    a, start, _ = read_for_fitting(str(path), FileOptions(), Roles("y")).X.columns
    assert (a.tolist(), start.tolist()[0]) == ([1234, 2345], FEBRUARY_1)


@pytest.mark.parametrize(
    ("name", "spelling", "roles", "kind"),
    [
        ("name", "S{}", {}, "identifier"),
        ("name", "S{}", {"category": ["name"]}, "category"),
        ("x", "{:03}", {}, "identifier"),
        ("x", "{:03}", {"number": ["x"]}, "number"),
        ("x", "{}", {}, "number"),
        ("acid", "{}", {}, "number"),
        ("Patient ID", "{}", {}, "identifier"),
        ("", "{}", {}, "identifier"),
        ("id", "{}", {"number": ["id"]}, "number"),
    ],
)
def test_identifiers_are_not_used_unless_asked_for(fitted, name, spelling, roles, kind):
    table = fitted([spelling.format(index) for index in range(30)], name=name, roles=Roles("y", **roles))
    assert infer_schema(table.X, table.forced)[0].columns[0].kind == kind


@pytest.mark.parametrize(
    ("cells", "given", "task", "values"),
    [
        (["0", "1.0", "?", "1"], None, "classification", [0, 1, 1]),
        (["0", "1"], "regression", "regression", [0, 1]),
        (["1", "2", "3"] * 3, None, "classification", [1, 2, 3] * 3),
        (["1", "2", "10"], None, "regression", [1, 2, 10]),
        (["0.5", "1.5"], "classification", "classification", ["0.5", "1.5"]),
        (["True", "False"], None, "classification", ["True", "False"]),
        (["+", "-", "NA", "None"], None, "classification", ["+", "-", "None"]),
        (["01", "02"], None, "classification", ["01", "02"]),
    ],
)
def test_the_task_follows_from_the_target(fitted, cells, given, task, values):
    target = fitted(cells, roles=Roles("x", given)).target
    assert (target.task, target.values.tolist()) == (task, values)


@pytest.mark.parametrize(
    ("trained_on", "delimiter", "cells", "values"),
    [
        (["31/01/2024", "1/1/2024"], ",", ["01/02/2024", "2024-01-02"], [FEBRUARY_1, JANUARY_2]),
        (["01/31/2024", "1/1/2024"], ",", ["01/02/2024", "1 Feb 2024"], [JANUARY_2, FEBRUARY_1]),
        (["31/01/2024", "1/1/2024"], ",", ["01/02/2024", "01/13/2024"], [JANUARY_2, datetime.datetime(2024, 1, 13)]),
        (["1.234,5", "2"], ";", ["1.234"], [1234]),
        (["1.234,5", "2"], ";", ["1.234", "0.5"], [1.234, 0.5]),
        (["1,234.5", "2"], "\t", ["1,234"], [1234]),
        (["1 mg", "2 mg"], ",", ["3"], [3]),
        (["1", "2"], ",", ["007"], [7]),
        (["007", "012"], ",", ["012"], ["012"]),
        (["1", "2", "5more"], ",", ["2.0"], ["2"]),
        (["Oslo", "Rome"], ",", [" OSLO", "Bern", "NA"], ["Oslo", "Bern", None]),
    ],
)
def test_a_column_is_read_as_at_fit_time_unless_it_shows_otherwise(
    fitted, predicted, trained_on, delimiter, cells, values
):
    assert predicted(fitted(trained_on, delimiter), cells, delimiter) == values


@pytest.mark.parametrize(
    ("trained_on", "cell", "delimiter", "message"),
    [
        (["2024-01-31", "2024-02-01"], "01/02/2024", ",", "2024-02-01 or 2024-01-02.*--dates day-first"),
        (["2024-01-31", "2024-02-01"], "45218", ",", "day number"),
        (["1.5", "2.5"], "1,234", ";", "1234 or 1.234.*--decimal point"),
        (["1.5", "2.5"], "<1", ",", "Correct"),
        (["1.5", "2.5"], "2024-01-31", ",", "Correct"),
        (["1 mg", "2 mg"], "3 g", ",", "same way"),
        (["10%", "20%"], "15", ",", "same way"),
    ],
)
def test_a_new_cell_that_could_be_misread_is_refused(fitted, predicted, trained_on, cell, delimiter, message):
    with pytest.raises(ValueError, match=f"line 2 has '{cell}'.*{message}"):
        predicted(fitted(trained_on), [cell], delimiter)


def test_an_option_outranks_the_format_at_fit_time(fitted, predicted):
    assert predicted(fitted(["31/01/2024", "1/1/2024"]), ["01/02/2024"], dates="month-first") == [JANUARY_2]


def test_text_among_several_targets_is_named(tmp_path):
    data = write(tmp_path / "t.csv", [["x", "soil", "y"], *([row, "ab"[row % 2], row**2] for row in range(30))])
    error = run("fit", data, "--target", "soil", "--target", "y").error
    assert "Several targets must all be numbers, and 'soil' is not" in error and "--task" not in error
