"""Choosing between the conventions that a column may be written in: 1.234 and 01/02/2024 each have two readings."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smoothforest.columns.schema import DataWarning
from smoothforest.tables.cells import Cells
from smoothforest.tables.text import VALUE_BLANKS


class Format(NamedTuple):
    """How a column of numbers or dates was written. It is saved with the model."""

    convention: str = ""  # a decimal mark or an order of dates, if the file showed one
    layout: str = ""  # what the convention went with: the file's delimiter, or the dates' separator
    unit: str = ""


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
            message = f"Column {name!r} was {before[index].convention} at fit time, but here can only be {now}."
            warnings.warn(message, DataWarning, stacklevel=2)
    return settled


def _choose(readings: Readings, preferences: list[set[str]]) -> tuple[np.ndarray, Format]:
    possible = set(readings.values)
    for preferred in preferences:
        possible = possible & preferred or possible
    names = [name for name in readings.values if name in possible]
    if readings.agree(possible):
        return readings.values[names[0]], Format(names[0] if len(names) == 1 else "", readings.layout, readings.unit)
    values = np.array([readings.values[name] for name in names])
    differs = (values != values[0]).any(axis=0) & ~np.isnan(values[0])
    if readings.kind == "date":
        option, meanings = "--dates", values[:, differs.argmax()].astype("datetime64[D]").astype(str).tolist()
    else:
        option, meanings = "--decimal", [f"{value:.15g}" for value in values[:, differs.argmax()]]
    raise ValueError(
        f"In column {readings.cells.name!r}, {readings.cells.quote(differs)}, which could be "
        f"{' or '.join(dict.fromkeys(meanings))}. Say which with {' or '.join(f'{option} {name}' for name in names)}."
    )
