"""Where the table is in a grid: below titles and rows of units, and above footnotes."""

from collections.abc import Collection, Sequence

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.messages import option
from smoothforest.columns.text import name_key, tidy
from smoothforest.tables.grid import TOP_ROWS, Grid
from smoothforest.tables.header import (
    MOST_LEADING_ROWS,
    Rows,
    count_misfits,
    find_header,
    has_gaps,
    is_value,
    two_row_names,
)
from smoothforest.tables.options import FileOptions
from smoothforest.tables.sheet import Sheet, note_skipped


def find_table(grid: Grid, options: FileOptions, wanted: Collection[str], known: Collection[str]) -> Sheet:
    """`wanted` are names of columns, and `known` are texts that mark a row as data."""
    rows = np.arange(len(grid.lines))
    start = None if options.data_line is None else int(np.searchsorted(grid.lines, options.data_line))
    if grid.names is not None or options.header_line == 0:
        given = [[tidy(name)] for name in grid.names or [""] * len(grid.stores)]
        return _named(grid, given, None, rows[start:], options)

    header = _header(grid, options, wanted, start)
    top = grid.texts(rows[header : header + 60])
    start = header + 1 + _count_leading_rows(grid, header, top, known) if start is None else start
    first, names = _names(grid, header, start, wanted)
    note_skipped(grid, rows[:first], "above the header")
    note_skipped(grid, rows[header + 1 + (len(names[0]) > 1 and first == header) : start], "between header and data")
    rows = _without_repeats(grid, _without_footnotes(grid, rows[start:], top[0]), top[: start - header])
    return _named(grid, names, header, rows, options)


def _header(grid: Grid, options: FileOptions, wanted: Collection[str], start: int | None) -> int:
    if options.header_line is not None:
        if not len(found := np.flatnonzero(grid.lines == options.header_line)):
            raise ValueError(f"{option('header_line', options.header_line)} names an empty line.")
        header = int(found[0])
    else:
        top = grid.texts(np.arange(min(TOP_ROWS, len(grid.lines))))
        header = find_header(top, wanted, grid.lengths[: len(top)].tolist())
        names = list(filter(None, top[header]))
        is_counting = names == [str(index) for index in range(len(names))]  # as pandas names an array's columns
        is_known = len(wanted) > 1 and set(map(name_key, wanted)) <= set(map(name_key, names))
        if names and all(map(is_value, names)) and not (is_counting or is_known):
            raise ValueError(
                f"The table starts with values in {grid.place(header)}, not with names. Add a header, or use "
                f"{option('header_line', 0)} to call the columns 'column 1', 'column 2' and so on, or "
                f"{option('header_line', int(grid.lines[header]))}."
            )
    if start is not None and start <= header:
        raise ValueError(
            f"{option('data_line', options.data_line)} must lie below the header, which is {grid.place(header)}. "
            f"Name another header with {option('header_line')}."
        )
    return header


def _count_leading_rows(grid: Grid, header: int, top: Rows, known: Collection[str]) -> int:
    """Of those below the header whose cells are unlike their columns: units, questions, further names."""
    for count, row in enumerate(top[1 : min(MOST_LEADING_ROWS + 1, len(top) - 1)]):
        below = top[max(count + 2, min(len(top) // 2, MOST_LEADING_ROWS + 1)) :]
        if len(row) < 2 or (misfits := count_misfits(row, below, known)) is None:
            return count
        above_values, above_levels, others = misfits
        if above_values and (above_values + above_levels > 1 or not others):
            continue
        if above_levels > 2 or (above_levels and has_gaps(top[0], row)):
            continue
        if above_levels == 2:
            line, following = grid.lines[header + count + 1 : header + count + 3].tolist()
            raise ValueError(
                f"No text in {grid.place(header + count + 1)} occurs again in its column. If it is part of the header, "
                f"use {option('data_line', following)}, and if it is data, {option('data_line', line)}."
            )
        return count
    return max(0, min(MOST_LEADING_ROWS, len(top) - 2))


def _names(grid: Grid, header: int, start: int, wanted: Collection[str]) -> tuple[int, list[list[str]]]:
    """The header's first row, and for each column its name and any others that it answers to."""
    (own,) = grid.texts(np.array([header]))
    repeats = len(set(filter(None, own))) < sum(map(bool, own))
    if header + 1 < min(start, len(grid.lines)):
        (lower,) = grid.texts(np.array([header + 1]))
        if repeats or has_gaps(own, lower):
            return header, _preferring(wanted, two_row_names(own, lower))
    if (
        header
        and grid.lines[header - 1] + 1 == grid.lines[header]
        and 0 <= grid.lengths[header] - grid.lengths[header - 1] <= 1
    ):
        (upper,) = grid.texts(np.array([header - 1]))
        fills_gaps = any(above and not name for above, name in zip(upper, own, strict=True))
        if sum(map(bool, upper)) > 1 and (repeats or fills_gaps):
            return header - 1, _preferring(wanted, two_row_names(upper, own))
    return header, [[name] for name in own]


def _preferring(wanted: Collection[str], names: list[list[str]]) -> list[list[str]]:
    """A column that is asked for by its other name, as a target may be, takes it."""
    keys = set(map(name_key, wanted)) - {name_key(own) for own, *_ in names}
    return [[next((name for name in each if name_key(name) in keys), each[0]), *each] for each in names]


def _without_footnotes(grid: Grid, rows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Footnotes are single texts at the end that lack the table's delimiters, or stand below an empty row."""
    if sum(map(bool, names)) < 2:
        return rows
    end = len(rows)
    for position in range(len(rows) - 1, max(0, len(rows) - TOP_ROWS), -1):
        row = rows[position]
        first, *others = grid.texts(rows[position : position + 1])[0]
        if any(others) or is_value(first):
            break
        if grid.lengths[row] == 1 or grid.lines[row] > grid.lines[row - 1] + 1:
            end = position
    note_skipped(grid, rows[end:], "below the table")
    return rows[:end]


def _without_repeats(grid: Grid, rows: np.ndarray, header_rows: Rows) -> np.ndarray:
    """Files that were joined repeat their header."""
    index = max(index for index, name in enumerate(header_rows[0]) if name or not index)
    is_repeat = Cells(index, grid.stores[index], rows).among({row[index] for row in header_rows})
    is_repeat[is_repeat] = [row in header_rows for row in grid.texts(rows[is_repeat])]
    note_skipped(grid, rows[is_repeat], "as a copy of the header")
    return rows[~is_repeat]


def _named(grid: Grid, given: list[list[str]], header: int | None, rows: np.ndarray, options: FileOptions) -> Sheet:
    if not len(rows):
        raise ValueError("The table has a header but no rows.")
    first = rows[0] if header is None else header
    names, length = {}, grid.lengths[first]
    # A cell too few or too many would shift the others into the wrong columns.
    is_ragged = np.zeros(len(rows), bool)
    for index, (name, *_) in enumerate(given):
        is_filled = np.True_ if name else ~Cells(index, grid.stores[index], rows).among({""})
        if is_filled.any():
            names[index] = name or f"column {index + 1}"
        if index >= length:
            is_ragged |= is_filled
    is_ragged |= grid.lengths[rows] <= max((index for index in names if index < length), default=0)
    for row in rows[is_ragged][:1]:
        raise ValueError(
            f"Line {grid.lines[row]} has {grid.lengths[row]} cells, but line {grid.lines[first]} has {length}, read as "
            f"{grid.description}. Correct the line, or use {option('delimiter')} or {option('header_line')} if those "
            "are mistaken."
        )
    aliases = {index: [*each[1:], f"column {index + 1}"] for index, each in enumerate(given) if len(each) > 1}
    return Sheet(grid, names, rows, options, aliases)
