"""One column's values as numbers, dates or text."""

import datetime
import math
import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

DATE = "datetime64[us]"
DURATION = "h:mm:ss"  # the unit of times and durations, whose values are seconds
_NUMBER = re.compile(r"\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)\s*", re.IGNORECASE | re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?!\d{3}$)")
_DURATIONS = (datetime.time, datetime.timedelta, np.timedelta64)
_BLANK_TYPES = ("NoneType", "NAType", "NaTType")


def as_column(values: np.ndarray) -> np.ndarray:
    """A one-dimensional array of any type as one of a Table's three types."""
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind in "iu" and max(-int(values.min()), int(values.max())) > 2**53:  # as levels, floats would merge them
        return values.astype(str).astype(object)
    if kind in "biuf":
        return values.astype(np.float64, copy=False)
    if kind == "M":
        return values.astype(DATE)
    if kind == "m":
        return values / np.timedelta64(1, "s")
    cells = values.astype(str).tolist() if kind == "S" else values.tolist()
    types = set(map(type, cells))
    if types != {str} or "" in cells:
        cells = [None if is_blank(cell) else cell for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if types and all(issubclass(each, _DURATIONS) for each in types):
        return np.array([_seconds(cell) for cell in cells])
    if all(issubclass(each, Real | Decimal | np.bool_) for each in types):
        return np.array(cells, np.float64)
    if all(issubclass(each, datetime.date | np.datetime64) or each.__name__ == "Period" for each in types):
        return np.array([_in_utc(cell) for cell in cells], DATE)
    for each in types:
        if issubclass(each, Collection | complex) and not issubclass(each, str):
            raise TypeError(f"A cell holds a {each.__name__}, but each argument must be a string, a number or a date.")
    return np.array(cells if types == {str} else [level_text(cell) for cell in cells], object)


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell
    return type(cell).__name__ in _BLANK_TYPES or (isinstance(cell, float | np.generic) and bool(cell != cell))


def holds_durations(values: np.ndarray) -> bool:
    cells = (cell for cell in values if not is_blank(cell)) if values.dtype == object else iter(values[:1])
    return isinstance(next(cells, None), _DURATIONS)


def _seconds(cell: Any) -> float:
    if isinstance(cell, datetime.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    return math.nan if cell is None else float(np.timedelta64(cell) / np.timedelta64(1, "s"))


def _in_utc(cell: object) -> object:
    cell = getattr(cell, "start_time", cell)  # of a Period
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        return cell.astimezone(datetime.UTC).replace(tzinfo=None)
    return cell


def level_text(cell: object) -> str | None:
    """The name of a level. 3, 3.0 and "3" are one level."""
    if isinstance(cell, float):
        return None if math.isnan(cell) else str(int(cell)) if cell.is_integer() else repr(float(cell))
    return None if cell is None else str(cell)


def level_alias(level: str) -> object:
    """The same for one value in the types that files and frames give it: True and 1, 007 and 7, 0.1 in 32 bits."""
    text = level.strip().removesuffix(" 00:00:00")
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    number = _DECIMAL_COMMA.sub(".", text)
    if len(number) > 40 or not _NUMBER.fullmatch(number):
        return text
    return Decimal(number) if float(number).is_integer() and float(number) else f"{float(number):.7g}"


def as_text(column: np.ndarray) -> list[str | None]:
    cells: list[str | None] = column.tolist()
    return cells if column.dtype == object else [level_text(cell) for cell in cells]


def as_seconds(dates: np.ndarray) -> np.ndarray:
    """Seconds since 1970 in UTC."""
    return (dates - np.datetime64(0, "us")) / np.timedelta64(1, "s")
