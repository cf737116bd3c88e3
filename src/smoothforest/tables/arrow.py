"""Columns that Arrow holds: those of a Parquet file, and the long body of a text file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from smoothforest.columns.cells import Store, text_of
from smoothforest.columns.order import declared_order
from smoothforest.columns.text import BLANKS
from smoothforest.columns.values import DURATION, as_column, holds_durations
from smoothforest.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from smoothforest.tables.grid import Grid

_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}|[^.,]*")


def read_parquet(content: bytes) -> Grid:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_limit(file.metadata.num_rows, MAX_ROWS, "rows")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read this as a Parquet file: {' '.join(str(error).split())}") from None
    check_limit(table.num_columns, MAX_COLUMNS, "columns")
    lines, lengths = np.arange(table.num_rows) + 1, np.full(table.num_rows, table.num_columns)
    return Grid(list(map(_typed_store, table.columns)), lines, lengths, "Parquet", names=table.column_names)


def _typed_store(column: Any) -> Store:
    order, kind = tuple(map(text_of, declared_order(column) or ())), column.type
    store = Store(lambda rows: _texts(column, rows), order=order)
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    if not len(column) or not (is_number or pa.types.is_temporal(kind)):
        return store
    values = (column.cast("float64", safe=False) if pa.types.is_integer(kind) else column).to_numpy()
    return store._replace(typed=as_column(values), unit=DURATION if holds_durations(values) else "")


def _texts(column: Any, rows: np.ndarray) -> list[str]:
    if not len(rows):
        return []
    column = column.slice(rows[0], rows[-1] - rows[0] + 1)
    column = column if len(column) == len(rows) else column.take(rows - rows[0])
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False)
    elif not pa.types.is_floating(column.type):  # whose digits are those that Python shows
        with suppress(pa.ArrowException):  # lists, structs and bytes have no text of Arrow's
            column = column.cast("string")
    return [cell if type(cell) is str else text_of(cell) for cell in column.to_pylist()]


class Body(NamedTuple):
    """The lines of a text file below its top ones, without those that are empty."""

    table: Any  # the texts of those that have the usual number of cells
    lines: np.ndarray  # of its rows
    ragged: dict[int, str]  # the others, by line

    def column(self, index: int) -> Any:
        """Beyond the usual cells, it is empty."""
        is_usual = index < self.table.num_columns
        return self.table.column(index) if is_usual else pa.chunked_array([pa.repeat("", len(self.lines))])


def read_body(content: bytes, n_top: int, width: int, encoding: str, delimiter: str, spaces: str) -> Body | None:
    """None if quotation marks keep a line from being one row. A line of nothing but `spaces` is empty."""
    names, has_quotes, ragged = list(map(str, range(width))), b'"' in content, {}
    has_odd_quotes = has_quotes and (content.count(b'"') % 2 or (delimiter + ' "').encode() in content)
    if has_odd_quotes or not delimiter.isascii():  # Arrow would pass over an open quote, and keep one after a space
        return None

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(skip_rows=n_top, column_names=names, encoding=encoding, use_threads=False),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=has_quotes and '"',
                ignore_empty_lines=False,
                newlines_in_values=has_quotes,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException:
        return None
    n_lines = n_top + table.num_rows + len(ragged)
    if has_quotes and n_lines != content.count(b"\n") + (not content.endswith(b"\n")):
        return None
    lines = np.delete(np.arange(n_lines + 1), [*range(n_top + 1), *ragged])
    is_filled = np.zeros(len(lines), bool)
    for column in table.columns:
        is_filled |= pc.binary_length(pc.utf8_ltrim(column, spaces)).to_numpy() > 0
        if is_filled.all():
            return Body(table, lines, ragged)
    return Body(table.filter(is_filled), lines[is_filled], ragged)


def joined_store(others: Store, n_others: int, body: Any, order: np.ndarray | None, marks: Sequence[str]) -> Store:
    """A column's other rows and then its body, taken in `order` if there is one. Arrow parses the body's numbers."""

    def spell(rows: np.ndarray) -> list[str]:
        places = rows if order is None else order[rows]
        if (in_body := places >= n_others).all():
            return _texts(body, places - n_others)
        texts = np.empty(len(rows), object)
        texts[in_body], texts[~in_body] = _texts(body, places[in_body] - n_others), others.spell(places[~in_body])
        return texts.tolist()

    sample = body.slice(0, 100).to_pylist()
    shown = [text for text in sample if not _COULD_BE_THOUSANDS.fullmatch(text)]
    mark = marks[0] if len(marks) == 1 else "" if not shown else "comma" if "," in shown[0] else "point"
    has_fractions = any("." in text or "," in text for text in sample)
    parsed = None
    with suppress(pa.ArrowInvalid):
        parsed = None if has_fractions else body.cast("int64")  # which is quicker
    if parsed is None and (parsed := _numbers(body, mark, has_words=not BLANKS.isdisjoint(sample))) is None:
        return Store(spell)
    parts = [part.to_numpy(zero_copy_only=False) for part in parsed.chunks]
    values = np.concatenate([np.full(n_others, np.nan), *parts])
    if not has_fractions and (values[n_others:][pc.starts_with(body, "0").to_numpy()] >= 1).any():  # codes, such as 007
        return Store(spell)
    return Store(spell, values if order is None else values[order], decimal=mark if has_fractions else "")


def _numbers(texts: Any, mark: str, has_words: bool) -> Any:
    """None where only the full rules can tell, as for a decimal mark that has not been shown."""
    if mark != "point" and pc.any(pc.match_substring(texts, ".")).as_py():
        return None
    texts = pc.replace_substring(texts, ",", ".") if mark == "comma" else texts
    if has_words:
        texts = pc.if_else(pc.is_in(texts, pa.array(BLANKS)), None, texts)
    try:
        return texts.cast("float64")
    except pa.ArrowInvalid:
        return None if has_words else _numbers(texts, "point", has_words=True)
