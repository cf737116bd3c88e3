"""What a column's cells are, by one set of rules for files and frames: at fit time, and again at prediction time."""

import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from smoothforest.columns import dates, numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Fault, Format, Readings, are_mostly_values, settle
from smoothforest.columns.messages import option
from smoothforest.columns.text import BLANKS, VALUE_BLANKS, name_key

if TYPE_CHECKING:
    from smoothforest.columns.schema import Column

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|index|row([ _.]?(no|number))?|no\.?|#|column 1|unnamed: 0|__index_level_0__)"
    r"|.*[a-z](ID|Id)"
)
_CODE_NAME = re.compile(r"(.*[ _.-])?(no\.?|nr\.?|number|code|ref|sample|specimen|subject|patient|plot|ticket)", re.I)
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w /.-]+|\d+[/-]\d+")
# Starts as a measurement or a date does: 2.5 (dry), 31 janvier 2024, 2024-01-31 10:00 XYZ.
_NEARLY_A_VALUE = re.compile(
    r"[+-]?\d+[.,]\d+(?: |±)|\d{1,4}([/.-])\d\d?\1\d{1,4}[ T]\d\d?:\d\d|\d\d?\.?[ -][^\W\d]{3,}\.?[ -](?:19|20)\d\d$"
)
_NONE = frozenset({"none", "None", "NONE"})
_FIRST_ROWS = 5


def looks_like_identifier(n_distinct: int, n_cells: int) -> bool:
    return n_cells >= 20 and n_distinct >= 0.9 * n_cells


def are_unique(cells: Cells) -> bool:
    n_distinct = sum(text not in BLANKS for text in cells.distinct.texts)
    return looks_like_identifier(n_distinct, len(cells) - int(cells.among(BLANKS).sum()))


def read_feature(cells: Cells) -> Readings | None:
    """As `read_values`, but row numbers are text, or the model would learn from the order of the rows."""
    if _are_row_numbers(cells):
        return None
    return read_values(cells, f"name the column in {option('category')}")


def read_values(cells: Cells, remedy: str = "") -> Readings | None:
    """The column as numbers or dates, or None if it is text. `remedy` says how to have faulty values read as text."""
    found = numbers.read(cells)
    for values in found.values.values():
        _refuse_infinity(cells, values)
        return None if _are_levels(cells, values) else found
    if (found := dates.read(cells)).values:
        return found
    if dates.are_meant(cells):
        _refuse(cells, dates.fault(cells), remedy)
    if not numbers.are_codes(cells) and numbers.are_meant(cells) and not _are_numbered_things(cells):
        _refuse(cells, numbers.fault(cells), remedy)
    if are_unique(cells) and all(_NEARLY_A_VALUE.match(text) for text in cells.distinct.texts[:50] if text):
        raise ValueError(
            f"Column {cells.name!r} seems to hold numbers or dates, but in a form that cannot be read: "
            f"{cells.quote(~cells.among(VALUE_BLANKS))}. Write them as 2.5 or 2024-01-31, or leave the column out."
        )
    return None


def read_numbers(cells: Cells, remedy: str = "") -> Readings:
    """A column that must be numbers."""
    if not (found := numbers.read(cells)).values:
        _refuse(cells, numbers.fault(cells), remedy)
    _refuse_infinity(cells, next(iter(found.values.values())))
    return found


def settle_new(readings: dict[int, Readings]) -> dict[int, tuple[np.ndarray, Format]]:
    """The values and format of each column of a table that no model has seen."""
    settled = settle(readings, {})
    for index, (values, written) in settled.items():
        if readings[index].kind == "date":
            dates.check_century(readings[index].cells, values, written.convention)
    return settled


def as_numbers(column: np.ndarray, name: str, remedy: str = "") -> np.ndarray:
    """A Table's column of text that must be numbers, such as a regressor's target."""
    return settle_new({0: read_numbers(Cells.of(name, column), remedy)})[0][0]


def read_as_fitted(given: dict[int, Cells], columns: "dict[int, Column]") -> dict[int, np.ndarray]:
    """Columns of numbers and dates, each read as it was at fit time unless its cells show otherwise."""
    readings = {}
    for index, cells in given.items():
        column, cells = columns[index], with_format(cells, columns[index].format)
        if column.kind != "date":
            readings[index] = _in_same_unit(read_numbers(cells), column)
        elif (found := dates.read(cells)).values:
            readings[index] = found
        else:
            _refuse(cells, dates.fault(cells))
    settled = settle(readings, {index: columns[index].format for index in given})
    for index, (values, written) in settled.items():
        if columns[index].kind == "date":
            dates.check_century(readings[index].cells, values, written.convention, columns[index].high)
    return {index: values for index, (values, _) in settled.items()}


def with_format(cells: Cells, earlier: Format) -> Cells:
    """With what the user said about the column at fit time."""
    hints = cells.hints
    hints = hints._replace(blanks=hints.blanks + earlier.blanks, first_year=hints.first_year or earlier.first_year)
    return cells if hints == cells.hints else replace(cells, hints=hints)


def _are_levels(cells: Cells, values: np.ndarray) -> bool:
    """Whether texts that could be read as numbers are levels all the same: 007, or None beside 1 and 2."""
    if np.isnan(values).all() or numbers.are_codes(cells):
        return True
    if _NONE.isdisjoint(cells.written.distinct.texts):
        return False
    known = Counter(map(str, values[~np.isnan(values)].tolist()))
    return not are_mostly_values(known, Counter(none=int(cells.among(_NONE).sum())))


def _are_row_numbers(cells: Cells) -> bool:
    if not (_IDENTIFIER_NAME.fullmatch(str(cells.name)) and are_unique(cells)):
        return False
    texts = [text for text in cells.distinct.texts if text not in BLANKS]
    if not all(map(str.isdecimal, texts)):
        return False
    return cells.name != "NO" or texts == sorted(texts, key=float)  # or it is nitric oxide


def _are_numbered_things(cells: Cells) -> bool:
    """Whether whole numbers with a few such as 15A are names: the column's name says so, or they run through."""
    texts = [text for text in cells.distinct.texts if text not in VALUE_BLANKS]
    whole = [float(text) for text in texts if text.isdecimal()]
    if not whole or not all(text.isdecimal() or _CODE.fullmatch(text) for text in texts):
        return False
    if _IDENTIFIER_NAME.fullmatch(str(cells.name)) or _CODE_NAME.fullmatch(str(cells.name)):
        return True
    return are_unique(cells) and (whole == sorted(whole) or max(whole) - min(whole) < 1.1 * len(texts))


def _refuse(cells: Cells, fault: Fault, remedy: str = "") -> NoReturn:
    kind, is_stray, cause = fault
    stray, n_leading = cells.first(is_stray), int(is_stray.argmin())
    ways = ["Correct that cell", f"read it as a blank with {option('blank', stray if len(stray) < 30 else None)}"]
    if 0 < n_leading <= _FIRST_ROWS and cells.place(is_stray).split()[-1].isdigit() and not numbers.is_no_result(stray):
        ways.append(f"start below it with {option('data_line', int(cells.place(~is_stray).split()[-1]))}")
    advice = ", or ".join([*ways, remedy] if remedy else ways)
    raise ValueError(f"Column {cells.name!r} holds {kind}, but {cells.quote(is_stray)}{cause}. {advice}.")


def _refuse_infinity(cells: Cells, values: np.ndarray) -> None:
    if (is_infinite := np.isinf(values)).any():
        raise ValueError(
            f"Column {cells.name!r} has infinity: {cells.quote(is_infinite)}. Replace it with a number or a blank."
        )


def refuse_placeholders(cells: Cells, values: np.ndarray, fitted: "Column | None" = None) -> None:
    if (is_far := numbers.placeholders(values, (fitted.low, fitted.high) if fitted else None)).any():
        value = f"{values[is_far][0]:.10g}"
        real = "" if fitted else f" If it is a real value, use {option('number', cells.name)}."
        raise ValueError(
            f"In column {cells.name!r}, {cells.quote(is_far)}, which is far from all other values and looks like a "
            f"code for a blank. If it is one, use {option('blank', value)}, or "
            f"{option('blank', f'{cells.name}={value}')} for this column alone.{real}"
        )


def _in_same_unit(readings: Readings, column: "Column") -> Readings:
    is_filled = ~np.isnan(next(iter(readings.values.values())))
    if is_filled.any() and not _is_same_scale(readings, column):
        held = f"numbers in {column.format.unit}" if column.format.unit else "plain numbers"
        raise ValueError(
            f"Column {readings.cells.name!r} held {held} at fit time, but {readings.cells.quote(is_filled)}. "
            "Write it in the same way."
        )
    return readings


def _is_same_scale(readings: Readings, column: "Column") -> bool:
    """A unit may be left off, or added where it is the only one possible. A bare 12 could be 12% or 1200%."""
    unit, earlier, cells = readings.unit, numbers.singular(column.format.unit), readings.cells
    has_type = not cells.is_text.all() and cells.hints.delimiter is None
    if unit == earlier or (has_type and unit and earlier in numbers.CLOCKS):
        return True
    if not unit:
        return earlier not in numbers.CLOCKS and (earlier != "%" or has_type)
    if unit == numbers.TRUTH:
        return not earlier and {column.low, column.high} <= {0, 1}
    words = map(numbers.singular, re.split(r"[\s_()\[\],]+", name_key(str(cells.name))))
    return not earlier and ((name_key(unit) in words and unit != "%") or bool(numbers.CURRENCY.fullmatch(unit)))
