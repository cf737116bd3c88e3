"""Numbers as people write them: 1,234.5, 1.234,5, (12), $3, USD 3, 4.5 kg/m3, 12%, 1:30:00 and 8:30 PM."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Fault, Readings, are_mostly_values, strays
from smoothforest.columns.options import DECIMAL_MARKS
from smoothforest.columns.text import VALUE_BLANKS
from smoothforest.columns.values import DURATION

TRUTH, CLOCKS = "true/false", ("h:mm", DURATION)  # these count as units
# Only known codes may come first, or LOT 1200 would be an amount.
CURRENCY = re.compile(
    r"[A-Z]{0,2}[$€£¥₹₩₽₺]|kr\.?|Rs\.?|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF"
    r"|RON|RUB|UAH|TRY|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|THB|IDR|MYR|PHP|VND|TWD|PKR"
)
_TRUTHS = {"true": "1", "false": "0"}
_PLAIN_SIGNS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("\u2212\u2013\u2019", "--'")
_LETTER = r"[^\W\d_]"
_UNIT = rf"(?:[%‰°℃$€£¥₹₩₽₺]|{_LETTER})(?:{_LETTER}|[°$]){{0,11}}(?:(?<=m)[23])?(?:[/·^][\w/·^°-]{{1,12}})?"
_WRITTEN = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{CURRENCY.pattern}) ?(?P<inner_sign>-?))?"
    r"(?P<digits>\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?P<exponent>[eE][+-]?\d+)?"
    rf"(?:(?P<minus>-)|(?P<space> ?)(?P<unit>{_UNIT}(?: {_UNIT}(?:-?[1-3])?)?))?"
)
_IN_BRACKETS = re.compile(rf"((?:{CURRENCY.pattern}) ?)?\(([^()]+)\)( ?(?:%|{CURRENCY.pattern}))?")
_NO_MONEY = re.compile(rf"({CURRENCY.pattern}) ?-|- ?({CURRENCY.pattern})")
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<sign>-))?(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?)|(?P<fraction>\.\d+))?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one between thousands
_DIGITS = {
    name: re.compile(rf"(?:\d*|(?!0)\d{{1,3}}([{group}' ])(?:\d{{3}}\1|\d\d\1)*\d{{3}})(?:[{mark}]\d*)?")
    for name, (mark, group) in _MARKS.items()
}
_NOT_PLAIN = {name: re.compile(rf"[^0-9eE+\-{mark}]") for name, (mark, _) in _MARKS.items()}
_BOUND = re.compile(r"[<>≤≥~≈]=? ?")
_CODE = re.compile(r"^0\d+$", re.MULTILINE)
_NO_RESULT = re.compile(r"\.\.+|…|\*+|#+|#[A-Z/0]+[!?]|n[./]?[dq]\.?|<? ?b?(?:dl|ql|lo[dq])", re.IGNORECASE)
_PLACEHOLDERS = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 999.9, 9999.9, 999.99, 9999.99, 999.25]
_MOST_JUDGED = 2000  # different texts


class Written(NamedTuple):
    sign: str
    digits: str
    exponent: str
    unit: str
    is_quantity: bool = True  # and not perhaps a code, such as 12A


def split(text: str) -> Written | None:
    """The parts of a tidy text that looks like a number, whichever its decimal mark."""
    text = text if text.isascii() else text.translate(_PLAIN_SIGNS)
    if "(" in text and (found := _IN_BRACKETS.fullmatch(text)):
        text = "-" + "".join(found.groups(""))
    if found := _WRITTEN.fullmatch(text):
        sign, currency, inner_sign, digits, exponent, minus, space, unit = found.groups("")
        signs = sign + inner_sign + minus
        is_quantity = " " not in unit and bool(space or not unit.isalnum())
        is_sound = len(signs) < 2 and any(pattern.fullmatch(digits) for pattern in _DIGITS.values())
        return Written(signs, digits, exponent, singular(currency + unit), is_quantity) if is_sound else None
    if found := _NO_MONEY.fullmatch(text):  # an accountant's zero
        return Written("", "0", "", found[1] or found[2])
    if found := _CLOCK.fullmatch(text):
        return _clock(**found.groupdict(""))
    word = text.lower()
    if word.lstrip("+-") in ("inf", "infinity", "∞"):
        return Written("", "1", "e999", "")
    return Written("", _TRUTHS[word], "", TRUTH) if word in _TRUTHS else None


def singular(unit: str) -> str:
    """1 day and 2 days have one unit."""
    return unit.removesuffix("s") if len(unit) > 3 and unit.isalpha() else unit


def _clock(days: str, sign: str, hours: str, minutes: str, seconds: str, fraction: str, half: str) -> Written:
    if fraction:  # 12:34.5 is a stopwatch's minutes and seconds
        hours, minutes, seconds = "0", hours, minutes + fraction
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    microseconds = round((int(days or 0) * 86400 + hour * 3600 + int(minutes) * 60 + float(seconds or 0)) * 1e6)
    unit = CLOCKS[bool(seconds or half or days)]
    return Written("-" if microseconds < 0 else sign, str(abs(microseconds)), "e-6", unit)


def parse(text: str, convention: str, unit: str) -> float | None:
    written = split(text)
    if written is None or written.unit != unit or not _DIGITS[convention].fullmatch(written.digits):
        return None
    mark, group = _MARKS[convention]
    digits = written.digits.replace(group, "").replace(" ", "").replace("'", "").replace(mark, ".")
    if unit == "%" and not written.exponent:  # as a spreadsheet stores it, to the last bit
        return float(f"{written.sign}{digits}e-2")
    return float(written.sign + digits + written.exponent) / (100 if unit == "%" else 1)


def _parse_all(texts: list[str], convention: str, unit: str) -> list[float] | None:
    if not unit and not _NOT_PLAIN[convention].search("".join(texts)):
        try:
            return list(map(float, texts if convention == "point" else (text.replace(",", ".") for text in texts)))
        except ValueError:
            pass  # 12- and 1.234.567 are for the full rule
    values = []
    for text in texts:
        if (value := parse(text, convention, unit)) is None:
            return None
        values.append(value)
    return values


def _usual_unit(cells: Cells) -> str:
    if not cells.is_text.all():
        return cells.store.unit
    units = Counter(written.unit for written in map(split, cells.distinct.texts[:200]) if written)
    return units.most_common(1)[0][0] if units else ""


def _conventions(cells: Cells) -> tuple[str, ...]:
    given = cells.hints.decimal or cells.store.decimal
    return (given,) if given else DECIMAL_MARKS


def read(cells: Cells) -> Readings:
    """Where a cell is no number, there are no values."""
    if "number" not in cells.parsed:
        cells.parsed["number"] = _read(cells)
    return cells.parsed["number"]


def _read(cells: Cells) -> Readings:
    if cells.typed.dtype.kind == "M" and not cells.is_text.all():
        return Readings("number", cells, {}, "")
    unit, (texts, codes) = _usual_unit(cells), cells.written.distinct
    is_filled = np.array([text not in VALUE_BLANKS for text in texts], bool)
    filled = [text for text in texts if text not in VALUE_BLANKS]
    joined, values = "".join(filled), dict[str, np.ndarray]()
    for convention in _conventions(cells):
        if values and "." not in joined and "," not in joined:
            values[convention] = values["point"]
        elif (parsed := _parse_all(filled, convention, unit)) is not None:
            of_texts = np.full(len(texts), np.nan)
            of_texts[is_filled] = parsed
            column = np.empty(len(cells)) if cells.is_text.all() else cells.typed + 0.0  # -0.0 becomes 0.0
            column[cells.is_text] = of_texts[codes] + 0.0
            values[convention] = without_blanks(column, cells.hints.blanks)
    delimiter = cells.hints.delimiter
    usual = "point" if delimiter in (",", "") and "," not in joined else ""
    return Readings("number", cells, values, delimiter if delimiter in (",", ";") else "", usual, unit)


def without_blanks(values: np.ndarray, blanks: tuple[str, ...]) -> np.ndarray:
    """The user's blank -999 is also -999.0, and that number in a workbook."""
    if not blanks:
        return values
    readings = [(parse(text, "point", ""), parse(text, "comma", "")) for text in blanks]
    named = [comma if point is None else point for point, comma in readings if (point, comma) != (None, None)]
    return np.where(np.isin(values, np.array(named)), np.nan, values)


def are_codes(cells: Cells) -> bool:
    """Whether some have leading zeros, as 007 has."""
    return bool(_CODE.search("\n".join(cells.written.distinct.texts)))


def is_no_result(text: str) -> bool:
    """Whether a text stands where a measurement would: <0.01, ND or #DIV/0!."""
    bound = _BOUND.match(text)
    return bool(_NO_RESULT.fullmatch(text) or (bound and split(text[bound.end() :])))


def are_meant(cells: Cells) -> bool:
    """Whether a column that does not read as numbers is numbers with faults, and not categories."""
    unit, filled = _usual_unit(cells), Counter[str]()
    exact, bounds, quantities = Counter[str](), Counter[str](), Counter[str]()
    for text, count in zip(cells.distinct.texts[:_MOST_JUDGED], cells.distinct.counts, strict=False):
        filled[text] += 0 if text in VALUE_BLANKS else count
        bound = _BOUND.match(text)
        if written := split(text[bound.end() :] if bound else text):
            if written.unit == unit:
                (bounds if bound else exact)[text] += count
            if written.is_quantity:
                quantities[text] += count
    if len(quantities) >= 20 and are_mostly_values(quantities, filled - quantities):  # in mixed units
        return True
    if len(exact) <= len(bounds):  # bands, such as <10, 10 and >10
        return False
    words = filled - exact - bounds
    if words and len(exact) > 1 and all(map(_NO_RESULT.fullmatch, words)):
        return True
    has_fractions = any("." in text or "," in text for text in exact)
    return are_mostly_values(exact + bounds, words, enough=6 if has_fractions else 10)


def fault(cells: Cells) -> Fault:
    unit, written = _usual_unit(cells), cells if cells.typed.dtype.kind == "M" else cells.written
    is_stray = strays(written, _conventions(cells), lambda text, mark: parse(text, mark, unit) is not None)
    stray, kind = written.first(is_stray), f"numbers in {unit}" if unit else "numbers"
    if any(parse(stray, each, unit) is not None for each in DECIMAL_MARKS):
        kind += f" with a decimal {'point' if parse(stray, 'point', unit) is None else 'comma'}"
    return Fault(kind, np.isin(cells.rows, written.rows[is_stray]))


def placeholders(values: np.ndarray, usual: tuple[float, float] | None = None) -> np.ndarray:
    """Where a value such as -999 lies so far from the others, or from a `usual` range, that it must mean a blank."""
    found = np.zeros(len(values), bool)
    if not any(abs(extreme.reduce(values)) in _PLACEHOLDERS for extreme in (np.fmin, np.fmax)):
        return found
    is_suspect = np.isin(np.abs(values), _PLACEHOLDERS)
    others = np.append(values[~is_suspect & ~np.isnan(values)], usual or ())
    if len(others) < 2 or (low := others.min()) == (high := others.max()):
        return found
    sizes = np.abs(values)
    reach = (high - low) * np.where(sizes == 99, 10, 3)  # a real 99 is common
    # A code is chosen to look unlike the real values, so 999 among pressures of 1010 to 1013 is one of them.
    is_unlike = (sizes > 1.5 * max(-low, high)) | (sizes < low / 1.5)
    is_far = is_unlike & ((values > high + reach) | (values < low - reach))
    return is_suspect & (is_far | ((values < 0) & (low >= 0)))  # a lone negative number is odd at any distance
