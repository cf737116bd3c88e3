"""From the name of a file to the table in it."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from smoothforest.columns.messages import option
from smoothforest.columns.schema import Schema
from smoothforest.tables.delimited import read_delimited
from smoothforest.tables.grid import Grid
from smoothforest.tables.layout import find_table
from smoothforest.tables.options import PARQUET_SUFFIXES, STANDARD_INPUT, WORKBOOK_SUFFIXES, FileOptions
from smoothforest.tables.sheet import Sheet
from smoothforest.tables.totals import without_totals


def source_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


@contextmanager
def open_sheet(
    path: str, options: FileOptions, wanted: Collection[str] = (), schema: Schema | None = None
) -> Iterator[Sheet]:
    """The table in a file, whose name starts any complaint from the block.

    `wanted` are names of its columns. `schema` is that of the model that the table is for, and adds its own. With
    nothing else wanted, the table is one to predict.
    """
    known, is_for_predicting = set(options.blank), schema is not None and not wanted
    if schema is not None:
        wanted = [*wanted, *schema.needed_names]
        known.update(text for column in schema.columns for text in (*column.levels, *column.format.blanks))
    try:
        grid = _read_grid(path, options, wanted, schema.encoding if schema else None)
        yield without_totals(find_table(grid, options, wanted, known), is_for_predicting)
    except ValueError as error:
        raise ValueError(f"{source_name(path)}: {error}") from None


def _read_grid(path: str, options: FileOptions, wanted: Collection[str], known_encoding: str | None) -> Grid:
    suffix = Path(path).suffix.lower()
    if options.sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise ValueError(f"{option('sheet')} is for Excel workbooks, and this file is not one.")
    content = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    if not content:
        raise ValueError("The file is empty.")
    if suffix in WORKBOOK_SUFFIXES:  # each library is loaded only for its kind of file
        from smoothforest.tables.workbook import read_workbook

        return read_workbook(content, options.sheet, wanted)
    if suffix in PARQUET_SUFFIXES:
        from smoothforest.tables.arrow import read_parquet

        return read_parquet(content)
    return read_delimited(content, options, known_encoding)
