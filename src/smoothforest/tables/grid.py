"""A file's cells as text, as the libraries yield them."""

import csv
import datetime
import io
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from smoothforest.columns.schema import DataWarning
from smoothforest.columns.values import level_text
from smoothforest.extras import import_extra
from smoothforest.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from smoothforest.tables.options import PARQUET_SUFFIXES, STANDARD_INPUT, WORKBOOK_SUFFIXES, FileOptions
from smoothforest.tables.text import listed, name_key

TEXT = np.dtypes.StringDType()  # 16 bytes for most cells, a quarter of what a str takes
TOP_ROWS = 100  # the header is among these
_BLOCK_CELLS = 200_000
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Grid:
    texts: np.ndarray  # (rows, columns), without empty rows
    lines: np.ndarray  # where each row is in the file, counted from 1; 0 for names that are not a row
    lengths: np.ndarray  # of each row before it was padded
    is_number: np.ndarray  # (rows, columns): the file stores a number, so its text has a decimal point in any locale
    description: str
    delimiter: str | None = None

    @property
    def line_word(self) -> str:
        return "line" if self.delimiter else "row"


def read_grid(path: str, options: FileOptions, wanted: Collection[str]) -> Grid:
    """`wanted` are names of columns, by which a workbook's sheet is chosen."""
    suffix = Path(path).suffix.lower()
    if options.sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise ValueError("--sheet is for Excel workbooks, and this file is not one.")
    content = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    if not content:
        raise ValueError("The file is empty.")
    if suffix in WORKBOOK_SUFFIXES:
        return _read_workbook(content, options.sheet, wanted)
    return _read_parquet(content) if suffix in PARQUET_SUFFIXES else _read_text(content, options)


def _read_text(content: bytes, options: FileOptions) -> Grid:
    encoding = options.encoding or _encoding_of(content)
    try:
        file = io.TextIOWrapper(io.BytesIO(content), encoding)
        top = [file.readline().removeprefix("\ufeff"), *islice(file, TOP_ROWS)]
        delimiter = options.delimiter or _delimiter_of("".join(top))
        texts, lines, lengths = _stack(_rows(chain(top, file), delimiter))
    except LookupError:
        raise ValueError(f"The encoding {encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise ValueError(f"The text is not in {encoding}. Name its encoding with --encoding.") from None
    separated = "" if delimiter == _NO_DELIMITER else f" separated by {delimiter!r}"
    return Grid(texts, lines, lengths, np.zeros(texts.shape, bool), f"{encoding.lower()} text{separated}", delimiter)


def _encoding_of(content: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB  # or a few accents are often taken for a DOS or Mac code page
    encoding = chardet.detect(content, encoding_era=era, max_bytes=len(content), prefer_superset=False)["encoding"]
    if encoding is None:
        raise ValueError("This is not text. A workbook's name must end in .xlsx, and a Parquet file's in .parquet.")
    if not encoding.lower().startswith(("ascii", "utf")):
        message = f"The text's encoding was guessed to be {encoding}. If letters look wrong, name it with --encoding."
        warnings.warn(message, DataWarning, stacklevel=2)
    return encoding


def _delimiter_of(sample: str) -> str:
    import clevercsv

    dialect = clevercsv.Detector().detect(sample[:100_000].replace("\0", ""), delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise ValueError("Cannot tell what separates the columns. Name it with --delimiter.")
    return dialect.delimiter or _NO_DELIMITER


def _rows(file: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Cannot read the row at line {line} ({error}). Check its quotation marks.") from None


def _stack(rows: Iterable[tuple[int, list[str]]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The texts, lines and lengths of the rows that are not empty."""
    blocks: list[np.ndarray] = []
    lines, lengths, width = [], [], 1
    filled = ((line, row) for line, row in rows if "".join(row).strip())
    while block := list(islice(filled, _BLOCK_CELLS // width + 1 if blocks else TOP_ROWS)):
        lines += [line for line, _ in block]
        lengths += [len(row) for _, row in block]
        width = max(width, *lengths[-len(block) :])
        check_limit(len(lines) - TOP_ROWS, MAX_ROWS, "rows")
        check_limit(width, MAX_COLUMNS, "columns")
        blocks.append(
            np.array([row if len(row) == width else row + [""] * (width - len(row)) for _, row in block], TEXT)
        )
    if not blocks:
        raise ValueError("The table is empty.")
    texts, end = np.zeros((len(lines), width), TEXT), len(lines)
    while blocks:  # each is freed once it is copied
        last = blocks.pop()
        texts[end - len(last) : end, : last.shape[1]] = last
        end -= len(last)
    return texts, np.array(lines), np.array(lengths)


def _read_workbook(content: bytes, name: str | None, wanted: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), name, wanted)
    except CalamineError as error:
        raise ValueError(f"This is a damaged or locked Excel workbook, or not one at all ({error}).") from None
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # a cell merged downwards speaks for each of its rows
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    texts, lines, lengths = _stack((line, [_text_of(cell) for cell in row]) for line, row in enumerate(rows, 1))
    is_number = np.array([[type(cell) in (int, float) for cell in rows[line - 1]] for line in lines])
    return Grid(texts, lines, lengths, is_number, f"sheet {sheet.name!r}")


def _choose_sheet(workbook: Any, name: str | None, wanted: Collection[str]) -> Any:
    """The sheet that is named, or else the one that has the most of the wanted columns."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    described = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        names = [each.name for each in described if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [each.name for each in described if name_key(each.name) == name_key(name)]
    if not names:
        raise ValueError(f"There is no sheet {name!r}. The sheets are {listed(workbook.sheet_names)}.")
    sheets, keys = (
        [workbook.get_sheet_by_name(each, load_merged_cells=True) for each in names],
        {*map(name_key, wanted)},
    )

    def merit(sheet: Any) -> int:
        found = [len(keys & {name_key(_text_of(cell)) for cell in row}) for row in sheet.to_python(nrows=TOP_ROWS)]
        return max(found, default=-1)

    merits = [merit(sheet) for sheet in sheets]
    best = [sheet for sheet, each in zip(sheets, merits, strict=True) if each == max(merits)]
    if len(best) > 1 and max(merits) >= 0:
        raise ValueError(f"The table could be any of the sheets {listed(each.name for each in best)}. Use --sheet.")
    return best[0]


def _text_of(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" + clock if cell.days < 0 else clock
    return level_text(getattr(cell, "value", cell)) or ""  # an error, such as #DIV/0!, has a value


def _read_parquet(content: bytes) -> Grid:
    arrow, parquet = (import_extra(name, "parquet", "Reading Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        file = parquet.ParquetFile(arrow.BufferReader(content))
        check_limit(file.metadata.num_rows, MAX_ROWS, "rows")
        table = file.read()
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read this as a Parquet file: {' '.join(str(error).split())}") from None
    check_limit(table.num_columns, MAX_COLUMNS, "columns")
    shape = table.num_rows + 1, table.num_columns
    texts, is_number = np.zeros(shape, TEXT), np.zeros(shape, bool)
    texts[0] = table.column_names
    for index, column in enumerate(table.columns):
        kind, types = column.type, arrow.types
        if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
            is_number[1:, index] = column.is_valid().to_numpy()
        if types.is_floating(kind):
            column = column.cast("float64")  # the digits that Python sees in a float32
        if types.is_duration(kind):
            column = column.cast(arrow.duration("us"), safe=False)
        else:
            with suppress(arrow.ArrowException):  # lists, structs and bytes have no text of Arrow's
                column = column.cast("string")
        texts[1:, index] = [cell if type(cell) is str else _text_of(cell) for cell in column.to_pylist()]
    return Grid(texts, np.arange(shape[0]), np.full(shape[0], shape[1]), is_number, "Parquet")
