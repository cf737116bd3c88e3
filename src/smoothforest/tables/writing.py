"""Tables out, as text or a workbook, and safe to open in a spreadsheet."""

import csv
import datetime
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from smoothforest.atomic import write_atomically
from smoothforest.columns import numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.text import name_key, tidy
from smoothforest.tables.options import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

Output = np.ndarray | Cells  # numbers, dates or text with None for blanks; or a file's column to carry through
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767  # of a workbook
_BLOCK_CELLS = 200_000
# Any cell that could start a formula, short of the plain negative numbers that fill whole columns.
_SUSPECT = re.compile(r"\n[^\S\n]*(?:[=+@]|-(?![\d.]+(?:\n|$)))|\r")


def check_table_name(path: str | None) -> None:
    suffix = Path(path or "").suffix.lower()
    if suffix != ".xlsx" and suffix in WORKBOOK_SUFFIXES + PARQUET_SUFFIXES:
        raise ValueError(f"Cannot write {path}: the name of a table must end in .csv, .tsv or .xlsx.")


def write_table(path: str, names: Sequence[str], columns: Sequence[Output]) -> None:
    """Whole or not at all, in the format that the name ends in, and otherwise as CSV."""
    check_table_name(path)
    suffix = Path(path).suffix.lower()
    delimiter = "\t" if suffix == ".tsv" else ","
    write_atomically(path, as_workbook(names, columns) if suffix == ".xlsx" else as_csv(names, columns, delimiter))


def distinct_names(names: Sequence[str]) -> list[str]:
    """A repeat gets a number that no other column has: x, x_2."""
    keys, distinct = set(map(name_key, names)), dict[str, None]()
    for name in names:
        free, number = name, 1
        while free in distinct or (number > 1 and name_key(free) in keys):
            number += 1
            free = f"{name}_{number}"
        distinct[free] = None
    return list(distinct)


def _inert(text: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe as text, and does not run it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # the writer would leave a lone \r unquoted
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and text.strip("+- ") and not numbers.split(tidy(text))
    return "'" + text if is_formula else text


def _text_cells(column: np.ndarray) -> list[Any]:
    if column.dtype.kind == "M":
        return np.where(np.isnat(column), "", np.datetime_as_string(column, "auto")).tolist()
    if column.dtype.kind in "biuf":
        return (np.where(np.isnan(column), np.array(None), column) if np.isnan(column).any() else column).tolist()
    cells = [
        cell if type(cell) is str else "" if cell is None or cell != cell else str(cell) for cell in column.tolist()
    ]
    return list(map(_inert, cells)) if _SUSPECT.search("\n" + "\n".join(cells)) else cells


def as_csv(names: Sequence[str], columns: Sequence[Output], delimiter: str = ",") -> bytes:
    """UTF-8."""
    content, step = io.BytesIO(), _BLOCK_CELLS // len(columns) + 1
    with io.TextIOWrapper(content, "utf-8", "backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(distinct_names(list(map(_inert, names))))
        for first in range(0, len(columns[0]), step):
            block = (_part(column, slice(first, first + step)) for column in columns)
            writer.writerows(zip(*map(_text_cells, block), strict=True))
        file.flush()
        return content.getvalue()


def _part(column: Output, rows: slice) -> np.ndarray:
    return np.array(column.store.spell(column.rows[rows]), object) if isinstance(column, Cells) else column[rows]


def as_workbook(names: Sequence[str], columns: Sequence[Output]) -> bytes:
    """Every text is written as text, never as a formula, a link or a number."""
    from xlsxwriter import Workbook

    if len(columns[0]) > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        raise ValueError(
            f"A workbook holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. Write a .csv file."
        )
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        day, moment = (workbook.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        sheet.freeze_panes(1, 0)
        for index, (name, column) in enumerate(zip(distinct_names(names), columns, strict=True)):
            cells = _typed_cells(column) if isinstance(column, Cells) else column.tolist()
            sheet.set_column(
                index,
                index,
                19 if isinstance(cells[0] if cells else 0, datetime.date) else min(30, max(11, len(name) + 2)),
            )
            for row, cell in enumerate([name, *cells]):
                if isinstance(cell, datetime.date) and cell.year >= 1900:
                    sheet.write_datetime(
                        row,
                        index,
                        cell,
                        moment if isinstance(cell, datetime.datetime) and cell.time() != datetime.time() else day,
                    )
                elif isinstance(cell, int | float):
                    if cell == cell:
                        sheet.write(row, index, cell)
                elif cell is not None and cell != "":
                    _write_text(sheet, row, index, str(cell))
    return content.getvalue()


def _write_text(sheet: Any, row: int, index: int, text: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"A workbook's cell holds at most {_MOST_CHARACTERS:,} characters. Write a .csv file.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(row, index, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, index, text)


def _typed_cells(cells: Cells) -> list[Any]:
    """Dates that had a type, and plain numbers that can mean only one thing, as such. The rest is as it was typed."""
    found, values = numbers.read(cells), cells.typed
    marks = {found.usual} & found.values.keys() or set(found.values)
    if marks and not found.unit and found.agree(marks) and not numbers.are_codes(cells):
        values = found.values[min(marks)]
    if values.dtype.kind == "f":  # long identifiers would lose digits
        values = np.where((np.abs(values) < 1e15) & (not cells.store.unit), values, np.nan)
    return np.where(np.isnan(values), np.array(cells.texts, object), values.astype(object)).tolist()
