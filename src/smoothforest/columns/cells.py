"""One column as its source holds it, before anything is decided about it."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smoothforest.columns.text import listed, tidy
from smoothforest.columns.values import DURATION, as_column, level_text

_UNTIDY = re.compile(r"[^!-~]")
_TYPES = {float: "number", int: "number", datetime.date: "date", datetime.datetime: "date"}
_TYPES |= {datetime.time: DURATION, datetime.timedelta: DURATION}


class Store(NamedTuple):
    """A column of a file or frame. Any cell can be spelt, but those that have a type are not parsed."""

    spell: Callable[[np.ndarray], list[str]]  # the texts of some rows, given in rising order
    typed: np.ndarray | None = None  # numbers or dates, blank where a cell is only text
    unit: str = ""  # of the typed numbers
    decimal: str = ""  # the mark that they were written with, if they came from text
    order: tuple[str, ...] = ()  # the levels, if the source declares their order


def text_store(texts: np.ndarray) -> Store:
    return Store(lambda rows: texts[rows].tolist())


def object_store(cells: np.ndarray) -> Store:
    """Of a workbook's cells. Those of the commonest type keep it, and any others are text."""
    kinds = list(map(_TYPES.get, map(type, cells.tolist())))
    store = Store(lambda rows: list(map(text_of, cells[rows].tolist())))
    for kind, _ in Counter(filter(None, kinds)).most_common(1):
        typed = as_column(np.where(np.array(kinds, object) == kind, cells, np.array(None)))
        return store._replace(typed=typed, unit=DURATION if kind == DURATION else "")
    return store


def text_of(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" + clock if cell.days < 0 else clock
    return level_text(getattr(cell, "value", cell)) or ""  # a workbook's error, such as #DIV/0!, has a value


class Hints(NamedTuple):
    """What the user or the file says about how a column is written."""

    decimal: str | None = None
    dates: str | None = None
    first_year: int | None = None
    blanks: tuple[str, ...] = ()
    delimiter: str | None = ","  # None for a workbook. Text in a frame is taken as a comma-separated file's


class Distinct(NamedTuple):
    texts: list[str]  # tidied, and empty for the user's blanks, so two can be alike
    codes: np.ndarray  # of each row

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.codes, minlength=len(self.texts)).tolist()


@dataclass(frozen=True, eq=False)
class Cells:
    name: str | int
    store: Store
    rows: np.ndarray  # of the store, rising
    hints: Hints = field(default_factory=Hints)
    place_of: Callable[[int], str] = "row {} (counting from 0)".format
    parsed: dict[str, Any] = field(default_factory=dict, init=False)  # so that several rules can ask for the numbers

    @classmethod
    def of(cls, name: str | int, column: np.ndarray) -> "Cells":
        """Of a Table's column of text."""
        return cls(name, text_store(np.where(np.equal(column, np.array(None)), "", column)), np.arange(len(column)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        return self.store.spell(self.rows)

    @cached_property
    def typed(self) -> np.ndarray:
        if self.store.typed is None or not len(self):
            return np.full(len(self), np.nan)
        first, last = self.rows[[0, -1]]
        return self.store.typed[slice(first, last + 1) if last - first + 1 == len(self) else self.rows]

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.isnan(self.typed)

    @cached_property
    def written(self) -> "Cells":
        """Those that have no type."""
        return self.take(self.is_text)

    @cached_property
    def distinct(self) -> Distinct:
        code_of: dict[str, int] = {}
        codes = np.array([code_of.setdefault(text, len(code_of)) for text in self.texts], np.int64)
        texts = list(map(tidy, code_of)) if _UNTIDY.search("".join(code_of)) else list(code_of)
        if blanks := self.hints.blanks:
            texts = ["" if text in blanks else text for text in texts]
        return Distinct(texts, codes)

    def take(self, is_kept: np.ndarray) -> "Cells":
        return self if is_kept.all() else replace(self, rows=self.rows[is_kept])

    def among(self, texts: Collection[str]) -> np.ndarray:
        """Where a cell is one of these texts."""
        found, (own, codes) = np.zeros(len(self), bool), self.written.distinct
        found[self.is_text] = np.array([text in texts for text in own], bool)[codes]
        return found

    def first(self, is_meant: np.ndarray) -> str:
        """The text of the first of these cells."""
        return tidy(self.store.spell(self.rows[[is_meant.argmax()]])[0])

    def place(self, is_meant: np.ndarray) -> str:
        """Of the first of these cells: "line 7"."""
        return self.place_of(self.rows[is_meant.argmax()])

    def quote(self, is_meant: np.ndarray) -> str:
        """The first of these cells, for a message: "line 7 has '<0.01'"."""
        return f"{self.place(is_meant)} has {listed([self.first(is_meant)])}"
