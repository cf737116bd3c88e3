"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:30 PM, 31 Jan 2024 and January 31, 2024."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from smoothforest.columns.values import DATE, is_mostly_numbers
from smoothforest.tables.cells import Cells
from smoothforest.tables.options import DATE_ORDERS
from smoothforest.tables.spelling import Readings, strays
from smoothforest.tables.text import VALUE_BLANKS

_FIRST_SHORT_YEAR = 1940  # two digits mean a year from this one to 2039
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in range(3, 10)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]|$)|\d{8}(?:T|$)")
_DATE_AND_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.+?)"
    r"(?:(?:,? |t)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?)?"
)
_BY_ORDER = re.compile(r"(?<![\d/.-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_DAY, _NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4})"
_SELF_EVIDENT = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}([/.-]) ?(?P<month>\d\d?)\2 ?{_DAY}",
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?{_DAY}[日일]",
        rf"{_DAY}\.?[ /-]?{_NAME},?[ /-]?(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}[ -]{_DAY},?[ -]{_YEAR}",
        rf"{_YEAR}[ /-]{_NAME}[ /-]{_DAY}",
        rf"{_NAME}[ -]{_YEAR}",
        rf"(?=19|20){_YEAR}[/-](?P<month>\d\d)",
        rf"(?P<month>\d\d?)/(?=19|20){_YEAR}",
    )
]
_EPOCH, _MICROSECOND, _BLANK = datetime(1970, 1, 1), timedelta(microseconds=1), np.iinfo(np.int64).min


def _year_month_day(text: str, order: str) -> tuple[str, str, str] | None:
    if found := _BY_ORDER.fullmatch(text):
        first, separator, second, last = found.groups()
        if len(last) == 2 and len(first + second) < 4 and (separator == "." or order == "year-first"):
            return None  # 1.2.10 is a version, and dates that start with the year are padded
        if order == "year-first":
            return (first, second, last) if len(last) == 2 else None
        return (last, second, first) if order == "day-first" else (last, first, second)
    for pattern in _SELF_EVIDENT:
        if found := pattern.fullmatch(text):
            return found["year"], found["month"], found.groupdict().get("day", "1")
    return None


def _moment(text: str, order: str) -> datetime | None:
    if _ISO.match(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # it may end in PM or UTC
    found = _DATE_AND_TIME.fullmatch(text.lower()) if len(text) < 60 else None
    if found is None or (parts := _year_month_day(found[1], order)) is None:
        return None
    (year, month, day), (hour, minute, second, half, sign, zone_hours, zone_minutes) = parts, found.groups("0")[1:]
    full_year = int(year) if len(year) == 4 else _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes)) * (-1 if sign == "-" else 1)
    start = datetime(full_year, _MONTHS.get(month) or int(month), int(day), hours, int(minute))
    return start + timedelta(seconds=float(second)) - zone


def parse(text: str, order: str) -> int | None:
    """Microseconds since 1970. A time without a zone is taken as UTC."""
    try:
        moment = _moment(text, order)
        if moment is not None and moment.tzinfo is not None:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):  # such as 31 February
        return None
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def _parse_all(texts: list[str], order: str) -> np.ndarray | None:
    values = []
    for text in texts:
        if (value := _BLANK if text in VALUE_BLANKS else parse(text, order)) is None:
            return None
        values.append(value)
    return np.array(values, np.int64).view(DATE)


def read(cells: Cells, given: str | None = None) -> Readings:
    """`given` is the user's word on the order. Where a cell is no date, there are no values."""
    texts, codes = cells.spellings
    by_order = _BY_ORDER.search("\n".join(texts))
    values: dict[str, np.ndarray] = {}
    for order in (given,) if given else DATE_ORDERS:
        if values and not by_order:
            values[order] = values[DATE_ORDERS[0]]
        elif (parsed := _parse_all(texts, order)) is not None:
            values[order] = parsed[codes]
    separator = by_order[2] if by_order else ""
    return Readings("date", cells.lean(), values, separator, "day-first" if separator == "." else "")


def are_meant(cells: Cells) -> bool:
    """Whether a column that does not read as dates is dates with faults. Its first thousand values decide."""
    some = zip(cells.distinct.texts[:1000], cells.distinct.counts, strict=False)
    filled = [(text, count) for text, count in some if text not in VALUE_BLANKS]
    counts = [count for text, count in filled if any(parse(text, order) is not None for order in DATE_ORDERS)]
    return is_mostly_numbers(sum(counts), len(counts), sum(count for _, count in filled))


def fault(cells: Cells, given: str | None = None) -> str:
    """What keeps a column from reading as dates."""
    is_stray = strays(cells, (given,) if given else DATE_ORDERS, lambda text, order: parse(text, order) is not None)
    stray = cells.distinct.texts[cells.distinct.codes[is_stray.argmax()]]
    cause = ""
    if any(parse(stray, order) is not None for order in DATE_ORDERS):
        cause = ", with its day, month and year in another order"
    elif re.fullmatch(r"\d{5}([.,]\d+)?", stray):
        cause = ", which may be a spreadsheet's day number that lost its date format"
    return f"Column {cells.name!r} holds dates, but {cells.quote(is_stray)}{cause}."
