"""Leaving out the rows of a sheet that sum up other rows."""

import re

import numpy as np

from smoothforest.columns import numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.messages import option
from smoothforest.columns.text import BLANKS, listed
from smoothforest.tables import sums
from smoothforest.tables.sheet import Sheet, note_skipped

# A label is only a clue. The arithmetic decides, in any language.
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?\b|.* total$", re.IGNORECASE)
_STATISTIC = re.compile(r"(sum|mean|average|avg|median|min(imum)?|max(imum)?|sd|std|st\.? ?dev|count)[:.]?$", re.I)
_DIGIT = re.compile(r"\d")
_MOST_COLUMNS_FOR_CLUES, _MOST_CELLS = 30, 500_000


def without_totals(sheet: Sheet, is_for_predicting: bool) -> Sheet:
    """A row to predict harms no other, and may be the average case on purpose, so there only plain totals go."""
    if sheet.options.totals == "keep" or len(sheet.rows) < 3 or (table := _numbers(sheet)) is None:
        return sheet
    with np.errstate(all="ignore"):
        found = _find_totals(table)
    is_total = np.zeros(len(sheet.rows), bool)
    for rows, score in found:
        if is_for_predicting and sheet.options.totals is None and (score < sums.SURE or not table.clues[rows].all()):
            continue
        if score < sums.SURE and sheet.options.totals is None:
            row = sheet.rows[rows[:1]]
            raise ValueError(
                f"{sheet.grid.place(row[0]).capitalize()} ({listed(filter(None, sheet.grid.texts(row)[0]), 4)})"
                f"{f' and {len(rows) - 1} more' * (len(rows) > 1)} may hold totals or means of other rows. "
                f"If so, use {option('totals', 'skip')}, and if not, {option('totals', 'keep')}."
            )
        is_total[rows] = True
    note_skipped(
        sheet.grid, sheet.rows[is_total], f"as a summary of other rows, which {option('totals', 'keep')} keeps"
    )
    return sheet.take(~is_total)


def _find_totals(table: sums.Numbers) -> list[sums.Found]:
    found: list[sums.Found] = []
    rows = np.arange(len(table.values))

    def leave_out(candidates: list[sums.Found]) -> bool:
        nonlocal table, rows
        positions, score = max(candidates, key=lambda each: each.score)
        if score >= sums.DOUBTFUL:
            found.append(sums.Found(sorted(rows[positions].tolist()), score))
            table, rows = table.take(np.delete(np.arange(len(rows)), positions)), np.delete(rows, positions)
        return score >= sums.DOUBTFUL and len(rows) >= 3

    leave_out(sums.at_ends(table))
    above = sums.subtotals(table.take(slice(None, None, -1)))
    if leave_out([sums.subtotals(table), above._replace(rows=[len(rows) - 1 - row for row in above.rows])]):
        leave_out(sums.at_ends(table))
    # A total that is out of date matches nothing, but still towers over the rows that it was taken from.
    for end in (0, len(rows) - 1) if len(rows) > 5 else ():
        if table.clues[end] >= sums.LABELLED and np.any(
            table.values[end] > 2 * np.fmax.reduce(np.delete(table.values, end, 0))
        ):
            found.append(sums.Found([int(rows[end])], sums.DOUBTFUL))
    return found


def _numbers(sheet: Sheet) -> sums.Numbers | None:
    readings = [each.values for each in (numbers.read(sheet.cells(index)) for index in sheet.names) if each.values]
    if not readings:
        return None
    shared = set.intersection(*map(set, readings))
    columns = [each[max(shared or each)] for each in readings]  # "point" before "comma"
    # In a long table, a few of the columns that its first and last rows fill are evidence enough.
    columns.sort(key=lambda column: np.isnan(column[[0, -1]]).sum())
    values = np.array(columns[: max(5, _MOST_CELLS // len(sheet.rows))]).T
    with np.errstate(all="ignore"):
        steps = np.quantile(np.nan_to_num(sums.last_place(values[:200]), nan=1), 0.3, axis=0, method="lower")
    is_odd, is_labelled = np.zeros((2, len(values)), bool)
    for index in list(sheet.names)[:_MOST_COLUMNS_FOR_CLUES]:
        cells = sheet.cells(index)
        is_odd |= _odd_cells(cells)
        if not numbers.read(cells).values:
            is_labelled |= cells.among({text for text in cells.written.distinct.texts if _is_label(text)})
    clues = is_odd * min(4.0, -np.log(max(is_odd.mean(), 1e-9)))
    if is_labelled.any():  # a level such as "average" is no clue, since it is common
        is_rare = is_labelled.sum() <= max(3, len(values) / 50)
        clues += is_labelled * (sums.LABELLED if is_rare else min(4.0, -np.log(is_labelled.mean())))
    return sums.Numbers(values, clues, np.where(steps < 1, steps, 0), sums.sorted_columns(values[:200]))


def _is_label(text: str) -> bool:
    return bool(_TOTAL.match(text) or _STATISTIC.match(text))


def _odd_cells(cells: Cells) -> np.ndarray:
    """Blanks where blanks are few, texts that occur once where most recur, and words among numbered names."""
    is_blank = cells.among(BLANKS)
    is_odd = is_blank if np.count_nonzero(is_blank) < 0.3 * len(cells) else np.zeros(len(cells), bool)
    if numbers.read(cells).values:
        return is_odd
    texts, counts = cells.written.distinct.texts, cells.written.distinct.counts
    is_rare = cells.among({text for text, count in zip(texts, counts, strict=True) if count == 1})
    if is_rare.mean() >= 0.3:
        is_rare = cells.among({text for text in texts if not _DIGIT.search(text)})
    return is_odd | is_rare if is_rare.mean() < 0.3 else is_odd
