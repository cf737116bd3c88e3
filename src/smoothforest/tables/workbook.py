"""Excel workbooks: choosing the sheet, and its cells."""

import io
import re
import zipfile
from collections.abc import Collection
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from smoothforest.columns.cells import object_store, text_of
from smoothforest.columns.messages import option
from smoothforest.columns.text import listed, name_key, tidy
from smoothforest.tables.grid import TOP_ROWS, Grid, is_mostly_empty, padded
from smoothforest.tables.header import find_header, is_value

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')


def read_workbook(content: bytes, name: str | None, wanted: Collection[str]) -> Grid:
    """`wanted` are names of columns, by which the sheet is chosen."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = _candidates(workbook, name)
        _refuse_far_cells(content, names)
        sheet = _choose([workbook.get_sheet_by_name(each, load_merged_cells=True) for each in names], wanted)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError(f"This is a damaged or locked Excel workbook, or not one at all ({error}).") from None
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    filled = np.flatnonzero([any(type(cell) is not str or cell.strip() for cell in row) for row in rows])
    if not len(filled):
        raise ValueError("The table is empty.")
    cells, merged = padded((rows[index] for index in filled), len(rows[0])), set()
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # a cell merged downwards speaks for each of its rows
        first, end = np.searchsorted(filled, [top + 1, bottom + 1]).tolist()
        if first < end and left < cells.shape[1]:
            cells[first:end, left] = rows[top][left]
            merged |= {(row, left) for row in range(first, end)}
    stores, lengths = list(map(object_store, cells.T)), np.full(len(cells), cells.shape[1])
    return Grid(stores, filled + 1, lengths, f"sheet {sheet.name!r}", merged=frozenset(merged))


def _candidates(workbook: Any, name: str | None) -> list[str]:
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [each.name for each in sheets if name_key(each.name) == name_key(name)]
    if not names:
        raise ValueError(f"There is no sheet {name!r}. The sheets are {listed(workbook.sheet_names)}.")
    return names


def _choose(sheets: list[Any], wanted: Collection[str]) -> Any:
    """The sheet whose header has the most wanted names. One that lists another's names, or has no values, yields."""
    if len(sheets) == 1:
        return sheets[0]
    tables = {}
    for sheet in sheets:
        top = [[tidy(text_of(cell)) for cell in row] for row in sheet.to_python(nrows=TOP_ROWS)]
        if top := list(filter(any, top)):
            header = find_header(top, wanted, [len(row) for row in top])
            below = {name_key(text) for row in top[header + 1 :] for text in row}
            tables[sheet] = {name_key(text) for text in top[header] if text}, below

    def merit(sheet: Any) -> tuple[int, bool, bool]:
        names, below = tables[sheet]
        others = [other for each, (other, _) in tables.items() if each is not sheet]
        is_dictionary = any(2 * len(other & below) > len(other) > 1 for other in others)
        return len(names & set(map(name_key, wanted))), not is_dictionary, any(map(is_value, below))

    merits = {sheet: merit(sheet) for sheet in tables}
    best = [sheet for sheet in merits if merits[sheet] == max(merits.values())] or sheets[:1]
    if len(best) > 1:
        raise ValueError(
            f"The table could be any of the sheets {listed(each.name for each in best)}. Use {option('sheet')}."
        )
    return best[0]


def _refuse_far_cells(content: bytes, names: list[str]) -> None:
    """calamine fills the whole rectangle around a sheet's cells, so one space far away would take gigabytes."""
    for name, xml in _sheets_as_xml(content, names).items():
        if not (cells := _FILLED_CELL.findall(xml)):
            continue
        letters, digits = (np.array(part) for part in zip(*cells, strict=True))
        used, positions = np.unique(letters, return_inverse=True)
        widths = [sum((code - 64) * 26**place for place, code in enumerate(each[::-1])) for each in used.tolist()]
        rows, columns = digits.astype(np.int64), np.array(widths)[positions]
        if is_mostly_empty(int(rows.max()), int(columns.max()), len(cells)):
            farthest = b"".join(cells[(rows / np.median(rows) + columns / np.median(columns)).argmax()]).decode()
            raise ValueError(
                f"In sheet {name!r}, cell {farthest} lies far from all others. It may hold only a space. Clear it."
            )


def _sheets_as_xml(content: bytes, names: list[str]) -> dict[str, bytes]:
    if (
        not content.startswith(b"PK")
        or "xl/workbook.xml" not in (archive := zipfile.ZipFile(io.BytesIO(content))).namelist()
    ):
        return {}  # an older or binary format
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    found = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        path = next((paths.get(value) for key, value in sheet.items() if key.endswith("}id")), None)
        if sheet.get("name") in names and path in archive.namelist():
            found[sheet.attrib["name"]] = archive.read(str(path))
    return found
