"""Numbers as people write them: 1,234.5, 1.234,5, (12), $3, 4.5 mg, 12% and 1:30:00."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from smoothforest.columns.values import is_mostly_numbers
from smoothforest.tables.cells import Cells
from smoothforest.tables.options import DECIMAL_MARKS
from smoothforest.tables.spelling import Readings, strays
from smoothforest.tables.text import VALUE_BLANKS

CURRENCIES = "$€£¥₹"
TRUTH, CLOCKS = "true/false", ("h:mm", "h:mm:ss")  # these count as units
_TRUTHS = {"true": "1", "false": "0"}
_PLAIN_SIGNS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("\u2212\u2013\u2019", "--'")
_WRITTEN = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>[{CURRENCIES}]) ?(?P<inner_sign>-?))?"
    r"(?P<digits>\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?P<exponent>[eE][+-]?\d+)?"
    rf"(?:(?P<minus>-)|(?P<space> ?)(?P<unit>(?:[%‰°℃{CURRENCIES}]|[^\W\d_])(?:[^\W\d_]|[/°]){{0,7}}))?"
)
_CLOCK = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one between thousands
_DIGITS = {
    name: re.compile(rf"(?:\d*|(?!0)\d{{1,3}}([{group}' ])(?:\d{{3}}\1|\d\d\1)*\d{{3}})(?:[{mark}]\d*)?")
    for name, (mark, group) in _MARKS.items()
}
_NOT_PLAIN = {name: re.compile(rf"[^0-9eE+\-{mark}]") for name, (mark, _) in _MARKS.items()}
_BOUND = re.compile(r"[<>≤≥~≈]=? ?")
_CODE = re.compile(r"^0\d+$", re.MULTILINE)


class Written(NamedTuple):
    sign: str
    digits: str
    exponent: str
    unit: str
    is_quantity: bool = True  # and not perhaps a code, such as 12A


def split(text: str) -> Written | None:
    """The parts of a tidy text that looks like a number, whichever its decimal mark."""
    text = text if text.isascii() else text.translate(_PLAIN_SIGNS)
    if text[:1] == "(" and text[-1] == ")":
        text = "-" + text[1:-1]
    if found := _WRITTEN.fullmatch(text):
        sign, currency, inner_sign, digits, exponent, minus, space, unit = found.groups("")
        signs, is_quantity = sign + inner_sign + minus, bool(space) or not unit.isalpha()
        is_sound = len(signs) < 2 and any(pattern.fullmatch(digits) for pattern in _DIGITS.values())
        return Written(signs, digits, exponent, currency + unit, is_quantity) if is_sound else None
    if found := _CLOCK.fullmatch(text):
        microseconds = round((int(found[2]) * 3600 + int(found[3]) * 60 + float(found[4] or 0)) * 1e6)
        return Written(found[1], str(microseconds), "e-6", CLOCKS[bool(found[4])])
    word = text.lower()
    if word.lstrip("+-") in ("inf", "infinity", "∞"):
        return Written("", "1", "e999", "")
    return Written("", _TRUTHS[word], "", TRUTH) if word in _TRUTHS else None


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
    if cells.is_number.any():
        return ""
    units = Counter(written.unit for written in map(split, cells.spellings.texts[:200]) if written)
    return units.most_common(1)[0][0] if units else ""


def read(cells: Cells, given: str | None = None) -> Readings:
    """`given` is the user's word on the decimal mark. Where a cell is no number, there are no values."""
    is_stored, unit = cells.is_number, _usual_unit(cells)
    texts, codes = cells.take(~is_stored).spellings
    is_filled = np.array([text not in VALUE_BLANKS for text in texts], bool)
    filled = texts if is_filled.all() else [text for text in texts if text not in VALUE_BLANKS]
    joined, values = "".join(filled), dict[str, np.ndarray]()
    for convention in (given,) if given else DECIMAL_MARKS:
        if values and "." not in joined and "," not in joined:
            values[convention] = values["point"]
        elif (parsed := _parse_all(filled, convention, unit)) is not None:
            of_texts, column = np.full(len(texts), math.nan), np.empty(len(cells))
            of_texts[is_filled] = parsed
            column[~is_stored], column[is_stored] = of_texts[codes], cells.take(is_stored).texts.astype(np.float64)
            values[convention] = column + 0.0  # -0.0 becomes 0.0
    delimiter = cells.grid.delimiter
    is_plain_csv = delimiter == "," or (delimiter is not None and cells.grid.texts.shape[1] == 1)
    usual = "point" if is_plain_csv and "," not in joined else ""
    return Readings("number", cells.lean(), values, delimiter if delimiter in (",", ";") else "", usual, unit)


def are_codes(cells: Cells) -> bool:
    """Whether some have leading zeros, as 007 has."""
    return bool(_CODE.search("\n".join(cells.take(~cells.is_number).spellings.texts)))


def are_meant(cells: Cells) -> bool:
    """Whether a column that does not read as numbers is numbers with faults, and not categories."""
    unit, n_cells = _usual_unit(cells), 0
    exact, bounds, quantities = list[int](), list[int](), list[int]()  # the count of each distinct text
    for text, count in zip(cells.distinct.texts, cells.distinct.counts, strict=True):
        n_cells += 0 if text in VALUE_BLANKS else count
        bound = _BOUND.match(text)
        if written := split(text[bound.end() :] if bound else text):
            if written.unit == unit:
                (bounds if bound else exact).append(count)
            if written.is_quantity:
                quantities.append(count)
    if len(quantities) >= 20 and is_mostly_numbers(sum(quantities), len(quantities), n_cells):  # in mixed units
        return True
    return len(exact) > len(bounds) and is_mostly_numbers(sum(exact + bounds), len(exact + bounds), n_cells)


def fault(cells: Cells, given: str | None = None) -> str:
    """What keeps a column from reading as numbers."""
    unit, written = _usual_unit(cells), cells.take(~cells.is_number)
    conventions = (given,) if given else DECIMAL_MARKS
    is_stray = strays(written, conventions, lambda text, convention: parse(text, convention, unit) is not None)
    stray = written.distinct.texts[written.distinct.codes[is_stray.argmax()]]
    kind = f"numbers in {unit}" if unit else "numbers"
    if any(parse(stray, each, unit) is not None for each in DECIMAL_MARKS):
        kind += f" with a decimal {'point' if parse(stray, 'point', unit) is None else 'comma'}"
    return f"Column {cells.name!r} holds {kind}, but {written.quote(is_stray)}."


def refuse_infinity(cells: Cells, values: np.ndarray) -> None:
    if (is_infinite := np.isinf(values)).any():
        raise ValueError(
            f"Column {cells.name!r} has infinity: {cells.quote(is_infinite)}. Replace it with a number or a blank."
        )
