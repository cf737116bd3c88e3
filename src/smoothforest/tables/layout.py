"""Where the table is in a file: below titles, above totals and footnotes."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from smoothforest.columns.schema import DataWarning
from smoothforest.tables import dates, numbers
from smoothforest.tables.cells import Sheet
from smoothforest.tables.grid import TOP_ROWS, Grid, read_grid
from smoothforest.tables.options import DATE_ORDERS, STANDARD_INPUT, FileOptions
from smoothforest.tables.text import VALUE_BLANKS, listed, name_key, tidy

_SUMMARY = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|sd|std|st\.? ?dev|count)[:.]?", re.IGNORECASE
)
_UNIT = re.compile(r"[^<>≤≥~#]{1,20}")


def source_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


@contextmanager
def open_sheet(path: str, options: FileOptions, wanted: Collection[str]) -> Iterator[Sheet]:
    """The table in a file, whose name starts any complaint from the block. `wanted` are names of its columns."""
    try:
        yield find_table(read_grid(path, options, wanted), options.header_line, wanted)
    except ValueError as error:
        raise ValueError(f"{source_name(path)}: {error}") from None


def find_table(grid: Grid, header_line: int | None, wanted: Collection[str]) -> Sheet:
    rows = np.arange(len(grid.lines))
    if grid.lines[0] == 0:  # the file keeps its names apart
        return _named(grid, 0, rows[1:])
    if header_line == 0:
        return _named(grid, None, rows)
    if header_line is None:
        header = _find_header(grid, wanted)
    elif (header := int(np.searchsorted(grid.lines, header_line))) == len(rows) or grid.lines[header] != header_line:
        raise ValueError(f"--header-line is {header_line}, but that {grid.line_word} is empty.")
    _skip(grid, rows[:header], "above the header")
    rows = _without_footnotes(grid, rows[header + 1 :], header)
    is_repeat = grid.texts[header + 1 : header + 1 + len(rows), 0] == grid.texts[header, 0]
    is_repeat[is_repeat] = (grid.texts[rows[is_repeat]] == grid.texts[header]).all(axis=1)
    _skip(grid, rows[is_repeat], "as a copy of the header")
    rows = rows[~is_repeat]
    if _has_units_row(grid, rows):
        _skip(grid, rows[:1], "as a row of units")
        rows = rows[1:]
    return _without_totals(_named(grid, header, rows))


def _row(grid: Grid, row: int) -> list[str]:
    return [tidy(text) for text in grid.texts[row].tolist()]


def _skip(grid: Grid, rows: np.ndarray, reason: str) -> None:
    if len(rows):
        start, more = next(filter(None, _row(grid, rows[0])), ""), f" and {len(rows) - 1} more" * (len(rows) > 1)
        message = f"Skipped {grid.line_word} {grid.lines[rows[0]]} ({listed([start])}){more} {reason}."
        warnings.warn(message, DataWarning, stacklevel=2)


def _is_value(text: str) -> bool:
    return numbers.split(text) is not None or any(dates.parse(text, order) is not None for order in DATE_ORDERS)


def _find_header(grid: Grid, wanted: Collection[str]) -> int:
    """The first row that spans most of the table, and if possible names a wanted column."""
    top, keys = [_row(grid, row) for row in range(min(TOP_ROWS, len(grid.lines)))], set(map(name_key, wanted))
    width = max(sum(map(bool, row)) for row in top)
    merits = []
    for row in top:
        names = list(filter(None, row))
        merits.append((not keys.isdisjoint(map(name_key, names)), 2 * len(names) > width))
        if merits[-1] == (True, True) or len(set(names)) == width > 2:  # no title is this wide
            break
    header = merits.index(max(merits))
    names = list(filter(None, top[header]))
    is_counting = names == [str(index) for index in range(len(names))]  # as pandas names an array's columns
    is_known = len(keys) > 1 and keys <= set(map(name_key, names))
    if names and all(map(_is_value, names)) and not (is_counting or is_known):
        line = grid.lines[header]
        raise ValueError(
            f"The table starts with values in {grid.line_word} {line}, not with names. Add a header, or use "
            f"--header-line 0 to call the columns 'column 1', 'column 2' and so on, or --header-line {line}."
        )
    return header


def _without_footnotes(grid: Grid, rows: np.ndarray, header: int) -> np.ndarray:
    """Footnotes are single texts at the end that lack the table's delimiters, or stand below an empty row."""
    if sum(map(bool, _row(grid, header))) < 2:
        return rows
    end = len(rows)
    for position in range(len(rows) - 1, max(0, len(rows) - TOP_ROWS), -1):
        row = rows[position]
        first, *others = _row(grid, row)
        if any(others) or _is_value(first):
            break
        if grid.lengths[row] == 1 or grid.lines[row] > grid.lines[row - 1] + 1:
            end = position
    _skip(grid, rows[end:], "below the table")
    return rows[:end]


def _has_units_row(grid: Grid, rows: np.ndarray) -> bool:
    """Whether the first row has words above columns of values, and nothing else."""
    if len(rows) < 2 or grid.texts.shape[1] < 2:
        return False
    filled = [(index, text) for index, text in enumerate(_row(grid, rows[0])) if text not in VALUE_BLANKS]
    for index, text in filled:
        below = [each for each in map(tidy, grid.texts[rows[1:20], index].tolist()) if each not in VALUE_BLANKS]
        if _is_value(text) or not _UNIT.fullmatch(text) or not below or not all(map(_is_value, below)):
            return False
    return bool(filled)


def _named(grid: Grid, header: int | None, rows: np.ndarray) -> Sheet:
    if not len(rows):
        raise ValueError("The table has a header but no rows.")
    first = rows[0] if header is None else header
    given, length = [""] * grid.texts.shape[1] if header is None else _row(grid, header), grid.lengths[first]
    names = {}
    for index, name in enumerate(given):
        if name or (np.strings.strip(grid.texts[:, index][rows]) != "").any():
            names[index] = name or f"column {index + 1}"
    # A cell too few or too many would shift the others into the wrong columns.
    is_ragged = grid.lengths[rows] <= max((index for index in names if index < length), default=0)
    is_ragged |= (np.strings.strip(grid.texts[:, length:][rows]) != "").any(axis=1)
    for row in rows[is_ragged][:1]:
        raise ValueError(
            f"Line {grid.lines[row]} has {grid.lengths[row]} cells, but line {grid.lines[first]} has {length}, read as "
            f"{grid.description}. Correct the line, or use --delimiter or --header-line if those are mistaken."
        )
    return Sheet(grid, names, rows)


def _without_totals(sheet: Sheet) -> Sheet:
    """Last rows are totals only if their numbers say so: "average" may well be a level."""
    grid, rows, end = sheet.grid, sheet.rows, len(sheet.rows)
    while end > max(2, len(rows) - 10) and _SUMMARY.fullmatch(next(filter(None, _row(grid, rows[end - 1])), "")):
        end -= 1
    for start in range(end, len(rows)) if end < len(rows) else [end - 1]:
        if _sums_up(replace(sheet, rows=rows[: start + 1]), is_labelled=end < len(rows)):
            _skip(grid, rows[start:], "as a summary of the rows above")
            return replace(sheet, rows=rows[:start])
    return sheet


def _sums_up(sheet: Sheet, is_labelled: bool) -> bool:
    """Whether the last row holds the sums of the others: all its numbers, or with a label most, and then also means."""
    last, verdicts = _row(sheet.grid, sheet.rows[-1]), []
    for index in sheet.names:
        if numbers.split(last[index]) is None:
            continue
        readings = numbers.read(sheet.cells(index)).values.values()
        verdicts.append(any(_is_summary(values[:-1], values[-1], is_labelled) for values in readings))
        if not (is_labelled or verdicts[-1]):
            return False
    return 2 * sum(verdicts) > len(verdicts) and (is_labelled or len(verdicts) > 1)


def _is_summary(values: np.ndarray, last: float, is_labelled: bool) -> bool:
    values = values[np.isfinite(values)]
    if np.count_nonzero(values) < (2 if is_labelled else 5):
        return False
    with np.errstate(all="ignore"):
        summaries = [values.sum(), values.mean()] if is_labelled else [values.sum()]
        return bool(np.isclose(summaries, last, rtol=1e-2 if is_labelled else 1e-6, atol=0).any())
