"""Rows that are not data: headers of several rows, totals, and stray cells."""

import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_support import as_text, write

import smoothforest as sf
from smoothforest.tables import delimited

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
RNG = np.random.default_rng(0)
NAMES = ["site", "x", "y"]
ROWS = [["abc"[index // 10], int(RNG.integers(1, 50)), round(RNG.normal(20, 5), 2)] for index in range(30)]
ANSWERS = [[str(RNG.choice(["yes", "no"])) for _ in range(3)] for _ in range(30)]


@pytest.fixture
def read(tmp_path):
    return lambda rows, **options: sf.read_table(write(tmp_path / "t.csv", rows), **options)


def summary(label, rows, how=np.sum):
    return [label, *how([row[1:] for row in rows], axis=0).round(2)]


def in_blocks(size, arrange, rows=ROWS):
    return [row for start in range(0, len(rows), size) for row in arrange(rows[start : start + size])]


WITH_TOTALS = {
    "sum": [*ROWS, summary("Summe", ROWS)],
    "mean": [*ROWS, summary("Moyenne", ROWS, np.mean)],
    "first": [summary("合計", ROWS), *ROWS],
    "one column": [*ROWS, ["", "", summary("", ROWS)[2]]],
    "a rounded mean beside a sum": [*ROWS, ["Alle", round(summary("", ROWS, np.mean)[1]), summary("", ROWS)[2]]],
    "statistics": [*ROWS, *(summary(how.__name__ + "!", ROWS, how) for how in (np.min, np.mean, np.std))],
    "subtotals": [*in_blocks(10, lambda rows: [*rows, summary("Σ", rows)]), summary("ΣΣ", ROWS)],
    "short blocks": in_blocks(3, lambda rows: [*rows, summary(rows[0][0], rows)]),
    "a block of one row": in_blocks(29, lambda rows: [*rows, summary("Σ", rows)]),
    "subtotals first": in_blocks(10, lambda rows: [summary("Σ", rows), *rows]),
    "means of blocks": in_blocks(5, lambda rows: [*rows, summary("", rows, np.mean)]),
    "nested": in_blocks(
        15, lambda part: [*in_blocks(5, lambda rows: [*rows, summary("", rows)], part), summary("", part)]
    ),
    "rows added below": [*ROWS[:25], summary("Suma", ROWS[:25]), *ROWS[25:]],
}


@pytest.mark.parametrize("kind", WITH_TOTALS)
def test_totals_are_found_by_arithmetic_and_can_be_kept(read, kind):
    with pytest.warns(UserWarning, match="as a summary of other rows"):
        assert read([NAMES, *WITH_TOTALS[kind]]).to_numpy().tolist() == ROWS
    assert len(read([NAMES, *WITH_TOTALS[kind]], totals="keep")) == len(WITH_TOTALS[kind])


def test_a_total_that_is_out_of_date_needs_the_users_word(read):
    rows = [NAMES, *ROWS, summary("Total", ROWS[:20])]
    with pytest.raises(ValueError, match=r"Line 32 .* totals='skip'.*totals='keep'"):
        read(rows)
    assert len(read(rows, totals="skip")) == 30


CORNERS = [[a, b, c] for a in (150, 200) for b in (1.5, 2.5) for c in (10, 30)]


@pytest.mark.parametrize(
    "rows",
    [
        [[index, 2 * index, 3 * index] for index in range(1, 30)],
        [[2**index, 2**index / 10, index] for index in range(12)],
        [[*row, sum(row)] for row in [*CORNERS, [175, 2, 20]]],
        [[1, 0, 0, 5.1], [0, 1, 0, 7.3], [0, 0, 1, 2.2]] * 3 + [[0.333, 0.333, 0.333, 6.9]],
        [row[1:] for row in ROWS[:10] for _ in range(4)],
        RNG.poisson(0.3, (200, 40)).tolist(),
        [*(row[1:] for row in ROWS), [900, 2000.5]],
    ],
    ids=["lines", "doubling", "centre point", "centroid", "copies", "sparse counts", "a giant"],
)
def test_ordinary_rows_are_no_totals(read, rows):
    assert len(read([[f"x{index}" for index in range(len(rows[0]))], *rows])) == len(rows)


@pytest.mark.parametrize(
    "top",
    [
        [NAMES, ["name", "m2", "kg"]],
        [NAMES, ["", "1/s", "1000 t"]],
        [NAMES, ["Where do you live?", "How many rooms are there in your home?", "And y?"], ['{"Id":1}'] * 3],
        [["TOA5", "north", "CR1000", "1234", "v3"], NAMES, ["", "mV", "Deg C"], ["", "Smp", "Avg"]],
        [["TOA5", "north", "1234"], NAMES],
        [["site", "Size", ""], ["", "x", "y"]],
    ],
    ids=["units", "units with digits", "survey", "logger", "logger as wide as its table", "groups"],
)
def test_leading_rows_unlike_their_columns_are_not_data(read, top):
    frame = read([*top, *ROWS])
    assert (list(frame), frame.to_numpy().tolist()) == (NAMES, ROWS)


def test_a_first_row_without_results_is_data(read):
    assert len(read([NAMES, ["new", "ND", "ND"], *ROWS], blank="ND")) == 31
    with pytest.raises(ValueError, match=r"line 2 has 'lost'.*data_line=3"):
        read([NAMES, ["a", "lost", "lost"], *ROWS])


def test_among_texts_a_doubtful_row_needs_the_data_line(read):
    assert len(read([NAMES, ["Well?", "Fed?", "Warm?"], *ANSWERS])) == 30
    rows = [row[:2] for row in [NAMES, ["Well?", "Fed?"], *ANSWERS]]
    with pytest.raises(ValueError, match=r"data_line=3.*data_line=2"):
        read(rows)
    assert [len(read(rows, data_line=line)) for line in (2, 3)] == [31, 30]


def save(path, rows, merges=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    for cells_range in merges:
        book.active.merge_cells(cells_range)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("top", "merges", "rows", "names"),
    [
        ([["site", "Size", None], [None, "x", "y"]], ["A1:A2", "B1:C1"], ROWS, NAMES),
        ([["site", "Soil", None], [None, "x", "y"]], ["A1:A2", "B1:C1"], ANSWERS, NAMES),
        ([NAMES, [None, "mm", "mm"]], ["A1:A2"], ROWS, NAMES),
        (
            [["Before", None, "After", None], ["x", "y", "x", "y"]],
            ["A1:B1", "C1:D1"],
            [row[1:] * 2 for row in ROWS],
            ["Before x", "Before y", "After x", "After y"],
        ),
    ],
)
def test_a_header_of_two_rows_reads_the_same_with_merges_and_without(tmp_path, top, merges, rows, names):
    for each in merges, ():
        frame = sf.read_table(save(tmp_path / "t.xlsx", [*top, *rows], each))
        assert (list(frame), frame.to_numpy().tolist()) == (names, rows)


def test_a_sheet_that_describes_the_columns_is_not_the_table(tmp_path):
    book = openpyxl.load_workbook(save(tmp_path / "t.xlsx", [["name", "largest"], ["site", 3], ["x", 49], ["y", 30]]))
    data = book.create_sheet("data")
    for row in [NAMES, *ROWS]:
        data.append(row)
    book.save(tmp_path / "t.xlsx")
    assert sf.read_table(tmp_path / "t.xlsx").to_numpy().tolist() == ROWS


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576", "XFD5000"])
def test_a_far_cell_is_named_before_memory_is_spent(tmp_path, cell):
    with pytest.raises(ValueError, match=f"cell {cell} lies far"):
        sf.read_table(save(tmp_path / "t.xlsx", [NAMES, *ROWS], **{cell: " "}))
    assert sf.read_table(save(tmp_path / "t.xlsx", [NAMES, *ROWS], Z500=" ")).shape == (30, 3)


def long_text(change=None, delimiter=",", spell=str):
    rng = np.random.default_rng(1)
    rows = [
        [index % 7, *(spell(each) for each in rng.normal(0, 900, 2).round(3)), "ab"[index % 2]] for index in range(1500)
    ]
    for (row, column), text in (change or {}).items():
        rows[row][column] = text
    return as_text([["n", "x", "y", "kind"], *rows], delimiter)


LONG = {
    "plain": long_text(),
    "title and Windows line ends": ("Trial\n\n" + long_text()).replace("\n", "\r\n"),
    "blanks": long_text({(900, 1): "", (901, 1): "NA", (902, 0): "-"}),
    "a stray": long_text({(900, 1): "<0.01"}),
    "infinity": long_text({(900, 1): "inf"}),
    "a late code": long_text({(900, 0): "007"}),
    "a late fraction": long_text({(900, 0): "1.234"}, ";", lambda value: str(value).replace(".", ",")),
    "decimal commas": long_text(None, ";", lambda value: str(value).replace(".", ",")),
    "a late decimal comma": long_text({(900, 1): "2,5"}, ";"),
    "ambiguous": long_text(None, ";", lambda value: f"{abs(value) % 900 + 1:.3f}"),
    "quotes": long_text({(900, 3): 'a, "b"'}),
    "a cell of two lines": long_text({(800, 3): "a\nb", (900, 1): "?!"}),
    "an open quote": long_text() + '1,2,3,"a\n',
    "empty rows": long_text({(900, 1): "?!"}).replace("\n3,", "\n\n3,") + ",,,\n",
    "a footnote": long_text() + "Source: the lab\n",
    "footnotes below an empty row": long_text() + '\n \nSource: the lab\n"Dried, then weighed"\n',
    "a short line": long_text() + "1,2\n" + long_text().partition("\n")[2],
    "a long line": long_text() + "1,2,3,a,b\n",
    "a delimiter too many": long_text() + "1,2,3,a,\n" + long_text().partition("\n")[2],
    "a stray below a ragged line": long_text() + "1,2,3,a,\n" + long_text({(900, 1): "<0.01"}).partition("\n")[2],
    "a ragged cell of two lines": long_text() + '"Source:\nthe lab"\n',
    "a wide title": "Trial,,,,,,\n" + long_text({(900, 1): "?!"}),
    "an accent in a footnote": (long_text() + "Source: Université de Genève\n").encode("cp1252"),
    "joined files": long_text() * 2,
    "UTF-16": long_text({(900, 3): "é"}).encode("utf-16"),
}


@pytest.mark.parametrize("kind", LONG)
def test_a_long_file_reads_in_bulk_as_it_does_line_by_line(read, monkeypatch, kind):
    def outcome():
        with warnings.catch_warnings(record=True, action="always") as notes:
            try:
                frame = read(LONG[kind])
            except ValueError as error:
                return pd.DataFrame(), str(error)
        return frame, (frame.attrs, [str(note.message) for note in notes])

    expected, said = outcome()
    monkeypatch.setattr(delimited, "_LONG_FILE_BYTES", 0)
    found, said_in_bulk = outcome()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert said_in_bulk == said


def test_footnotes_do_not_send_a_long_file_the_slow_way(read, monkeypatch):
    stack, counts = delimited._stack, []
    monkeypatch.setattr(delimited, "_LONG_FILE_BYTES", 0)
    monkeypatch.setattr(delimited, "_stack", lambda rows, *rest: counts.append(len(rows)) or stack(rows, *rest))
    assert len(read(LONG["footnotes below an empty row"])) == len(read(LONG["plain"]))
    assert counts == [103, 101]


@pytest.mark.parametrize(
    "amounts", [100 / 2.0 ** np.arange(10), [0, 10, 20, 30, 60, 120, 240], [0, 10, 20, 30, 40, 100]], ids=len
)
def test_a_standard_that_is_the_sum_of_the_others_is_data(read, amounts):
    rows = [[amount, amount / 10, round(amount * 0.004, 3)] for amount in np.array(amounts).tolist()]
    assert len(read([["conc", "ml", "absorbance"], *rows])) == len(rows)


def test_the_centre_of_a_mixture_design_is_never_skipped_unasked(read):
    shares = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5], [0.333] * 3]
    rows = [[*each, round(float(np.dot(each, [11.2, 30.4, 17.8])), 1)] for each in shares]
    with pytest.raises(ValueError, match=r"Line 8 .* may hold totals or means"):
        read([["a", "b", "c", "y"], *rows])


@pytest.mark.parametrize(
    "values", [[1011, 1012, 1010, 999], [997.1, 997.3, 997.6, 999.9], [-178, -177, -177, 99], [-117, -116, -116, -99]]
)
def test_a_value_of_the_others_size_is_no_code_for_a_blank(read, values):
    assert read([["x"], *([value] for value in values)])["x"].tolist() == values


def test_nitric_oxide_is_no_row_number(read):
    assert read([["NO"], *([value * 37 % 101] for value in range(30))])["NO"].dtype == float
    assert read([["NO"], *([value] for value in range(30))])["NO"].dtype != float
