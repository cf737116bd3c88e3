"""Choosing between the conventions that a column may be written in: 1.234 and 01/02/2024 each have two readings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.messages import option, warn
from smoothforest.columns.options import DATE_ORDERS, DECIMAL_MARKS
from smoothforest.columns.text import VALUE_BLANKS


class Format(NamedTuple):
    """How a column was written. It is part of the stored schema."""

    convention: str = ""  # a decimal mark or an order of dates, if the file showed one
    layout: str = ""  # what the convention went with: the file's delimiter, or the dates' separator
    unit: str = ""
    blanks: tuple[str, ...] = ()  # those that the user named
    first_year: int | None = None  # of the century that two-digit years lie in, if the user named it


def format_from(plain: Any) -> Format:
    """From its `_asdict()` after a trip through JSON. A field that is missing or makes no sense has its default."""

    def field(name: str, kind: Any) -> Any:
        value = plain.get(name) if isinstance(plain, dict) else None
        return value if isinstance(value, kind) else Format._field_defaults[name]

    convention, first_year = field("convention", str), field("first_year", int)
    return Format(
        convention if convention in DECIMAL_MARKS + DATE_ORDERS else "",
        field("layout", str),
        field("unit", str),
        tuple(text for text in field("blanks", list | tuple) if isinstance(text, str)),
        first_year,
    )


@dataclass(frozen=True)
class Readings:
    kind: str  # "number" or "date"
    cells: Cells
    values: dict[str, np.ndarray]  # under each convention that suits every cell
    layout: str
    usual: str = ""  # the convention that this layout has unless the file shows another
    unit: str = ""

    def agree(self, conventions: set[str]) -> bool:
        first, *others = (self.values[each] for each in conventions)
        return all(each is first or np.array_equal(first, each, equal_nan=True) for each in others)


class Fault(NamedTuple):
    """Why a column does not read as what it seems to hold."""

    kind: str  # what it seems to hold, such as "numbers in mg"
    is_stray: np.ndarray  # the cells that are something else
    cause: str = ""  # a clause on the first of them


def are_mostly_values(values: Counter[str], others: Counter[str], enough: int = 10) -> bool:
    """Whether texts, with their counts, are values with strays such as ND, and not levels such as 2, 3 and "5more".

    With `enough` different values, a few words may fill any share of the cells.
    """
    share = values.total() / max(1, values.total() + others.total())
    if len(values) >= enough and (share >= 0.7 or len(values) >= 3 * len(others)):
        return True
    return share >= 0.95 and len(values) >= 3


def strays(cells: Cells, conventions: tuple[str, ...], fits: Callable[[str, str], bool]) -> np.ndarray:
    """The cells that do not suit the convention that suits the most."""
    texts, codes = cells.distinct
    masks = [[text not in VALUE_BLANKS and not fits(text, each) for text in texts] for each in conventions]
    return min((np.array(mask, bool)[codes] for mask in masks), key=np.count_nonzero)


def settle(columns: dict[int, Readings], stored: dict[int, Format]) -> dict[int, tuple[np.ndarray, Format]]:
    """Each column's values, by its own cells, then its format at fit time, then the file's other columns."""
    settled = {}
    for kind in "number", "date":
        of_kind = {index: readings for index, readings in columns.items() if readings.kind == kind}
        suited = [set(readings.values) for readings in of_kind.values()]
        shared = set.intersection(*suited) if suited else set()
        before = {index: stored[index] for index in of_kind if stored.get(index, Format()).convention}
        changed = [index for index, each in before.items() if each.convention not in of_kind[index].values]
        for index, readings in of_kind.items():
            # A file that is written in another way than at fit time must speak for itself.
            earlier = Format() if changed else before.get(index, Format())
            trusted = earlier.convention if readings.layout in ("", earlier.layout) else ""
            settled[index] = _choose(readings, [{trusted}, shared, {readings.usual}])
        for index in changed[:1] if kind == "date" else ():
            now, name = settled[index][1].convention, of_kind[index].cells.name
            warn(f"Column {name!r} was {before[index].convention} at fit time, but here can only be {now}.")
    return settled


def _choose(readings: Readings, preferences: list[set[str]]) -> tuple[np.ndarray, Format]:
    possible = set(readings.values)
    for preferred in preferences:
        possible = possible & preferred or possible
    names = [name for name in readings.values if name in possible]
    if readings.agree(possible):
        shown, hints = names[0] if len(names) == 1 else "", readings.cells.hints
        return readings.values[names[0]], Format(shown, readings.layout, readings.unit, hints.blanks, hints.first_year)
    values = np.array([readings.values[name] for name in names])
    differs = (values != values[0]).any(axis=0) & ~np.isnan(values[0])
    if readings.kind == "date":
        asked, meanings = "dates", values[:, differs.argmax()].astype("datetime64[D]").astype(str).tolist()
    else:
        asked, meanings = "decimal", [f"{value:.15g}" for value in values[:, differs.argmax()]]
    raise ValueError(
        f"In column {readings.cells.name!r}, {readings.cells.quote(differs)}, which could be "
        f"{' or '.join(dict.fromkeys(meanings))}. Say which with {' or '.join(option(asked, name) for name in names)}."
    )
