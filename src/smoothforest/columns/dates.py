"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:30 PM CET, 31 Jan 2024, Jan-24 and 2024 Q1."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Fault, Readings, are_mostly_values, strays
from smoothforest.columns.messages import option
from smoothforest.columns.options import DATE_ORDERS
from smoothforest.columns.text import VALUE_BLANKS
from smoothforest.columns.values import DATE

_FIRST_YEAR = 1940  # two digits mean a year from this one to 2039
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in range(3, 10)}
_MONTHS |= {f"q{quarter}": 3 * quarter - 2 for quarter in range(1, 5)}
# The zone database knows places, but not these. CST, IST and BST are taken as American, Indian and British.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6}
_ZONE_HOURS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10}
_ZONES = {name: timezone(timedelta(hours=hours)) for name, hours in (_ZONE_HOURS | {"IST": 5.5}).items()}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]|$)|\d{8}(?:T|$)|\d{4}-W\d\d")
_YEAR_LAST = re.compile(r"( \d\d:\d\d:\d\d(?: [A-Z]+)?)( \d{4})$")  # as in Wed Jan 31 10:00:00 CET 2024
_DATE_AND_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.+?)(?:(?:,? |t)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?"
    r" ?([ap]m(?![a-z]))?(?: ?(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?)? ?[\[(]?([a-z][a-z_/-]*)?[\])]?)?",
    re.IGNORECASE,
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
        rf"{_NAME}[ /-]?{_YEAR}",
        rf"{_NAME}(?:-| ?')(?P<year>\d\d)",
        rf"(?=1[89]|20){_YEAR}[ /-]?{_NAME}",
        rf"(?=1[89]|20){_YEAR}[ /-]?(?P<month>q[1-4])",
        rf"(?P<month>q[1-4])[ /-]?(?=1[89]|20){_YEAR}",
        rf"(?=19|20){_YEAR}[/m-](?P<month>\d\d)",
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


def _zone(name: str) -> tzinfo:
    return ZoneInfo(name) if "/" in name else _ZONES[name.upper() or "UTC"]


def _moment(text: str, order: str, first_year: int) -> datetime | None:
    if _ISO.match(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # it may end in PM or a zone's name
    found = _DATE_AND_TIME.fullmatch(_YEAR_LAST.sub(r"\2\1", text)) if len(text) < 80 else None
    if found is None or (parts := _year_month_day(found[1].lower(), order)) is None:
        return None
    (year, month, day), (hour, minute, second, half, sign, zone_hours, zone_minutes) = parts, found.groups("0")[1:-1]
    full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
    offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes)) * (-1 if sign == "-" else 1)
    zone = _zone(found[9] or "") if sign == "0" else timezone(offset)
    start = datetime(full_year, _MONTHS.get(month) or int(month), int(day), hours, int(minute), tzinfo=zone)
    return start + timedelta(seconds=float(second))


def parse(text: str, order: str, first_year: int | None = None) -> int | None:
    """Microseconds since 1970. A time without a zone is taken as UTC."""
    try:
        moment = _moment(text, order, first_year or _FIRST_YEAR)
        if moment is not None and moment.tzinfo is not None:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, KeyError, OSError):  # such as 31 February, or an unknown zone
        return None
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def is_date(text: str) -> bool:
    return any(parse(text, order) is not None for order in DATE_ORDERS)


def _parse_all(texts: list[str], order: str, first_year: int | None) -> np.ndarray | None:
    values = []
    for text in texts:
        if (value := _BLANK if text in VALUE_BLANKS else parse(text, order, first_year)) is None:
            return None
        values.append(value)
    return np.array(values, np.int64).view(DATE)


def _orders(cells: Cells) -> tuple[str, ...]:
    return (cells.hints.dates,) if cells.hints.dates else DATE_ORDERS


def read(cells: Cells) -> Readings:
    """Where a cell is no date, there are no values."""
    has_typed = cells.typed.dtype.kind == "M"
    texts, codes = (cells.written if has_typed else cells).distinct
    by_order = _BY_ORDER.search("\n".join(texts))
    values: dict[str, np.ndarray] = {}
    for order in _orders(cells):
        if values and not by_order:
            values[order] = values[DATE_ORDERS[0]]
        elif (parsed := _parse_all(texts, order, cells.hints.first_year)) is not None:
            values[order] = cells.typed.copy() if has_typed else np.empty(len(cells), DATE)
            values[order][cells.is_text if has_typed else slice(None)] = parsed[codes]
    separator = by_order[2] if by_order else ""
    return Readings("date", cells, values, separator, "day-first" if separator == "." else "")


def check_century(cells: Cells, values: np.ndarray, order: str, latest_known: float = 0) -> None:
    """Refuse a two-digit year that comes out well in the future, and beyond the `latest_known` time in seconds."""
    if cells.hints.first_year is not None:
        return
    now, year = datetime.now(UTC).timestamp(), 365.25 * 86400
    spans_centuries = (values < np.datetime64("1980")).any()
    is_late = values > np.datetime64(int(min(max(now, latest_known) + (0 if spans_centuries else 2 * year), 1e11)), "s")
    late, order = cells.take(is_late & cells.is_text), order or DATE_ORDERS[0]
    is_short = late.among({text for text in late.distinct.texts if parse(text, order, 1900) != parse(text, order)})
    if is_short.any():
        raise ValueError(
            f"In column {cells.name!r}, {late.quote(is_short)}, whose century is in doubt. Write years in full, or "
            f"name the earliest that two digits can mean, as in {option('first_year', 1920)}."
        )


def are_meant(cells: Cells) -> bool:
    """Whether a column that does not read as dates is dates with faults. Its first thousand values decide."""
    found, others = Counter[str](), Counter[str]()
    for text, count in zip(cells.distinct.texts[:1000], cells.distinct.counts, strict=False):
        if text not in VALUE_BLANKS:
            (found if not text.isdigit() and is_date(text) else others)[text] += count
    return are_mostly_values(found, others)


def fault(cells: Cells) -> Fault:
    is_stray, cause = strays(cells, _orders(cells), lambda text, order: parse(text, order) is not None), ""
    if is_date(stray := cells.first(is_stray)):
        cause = ", with its day, month and year in another order"
    elif re.fullmatch(r"\d{5}([.,]\d+)?", stray):
        cause = ", which may be a spreadsheet's day number that lost its date format"
    return Fault("dates", is_stray, cause)
