"""A table's named columns of text, and the place of each cell in its file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smoothforest.tables.grid import Grid
from smoothforest.tables.text import listed, name_key, tidy

_UNTIDY = re.compile(r"[^!-~]")
_SAMPLE_ROWS = 1000


def _tidied(texts: list[str]) -> list[str]:
    return list(map(tidy, texts)) if _UNTIDY.search("".join(texts)) else texts


class Distinct(NamedTuple):
    texts: list[str]  # tidied, in order of first appearance; tidying can make two alike
    codes: np.ndarray  # of each row

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.codes, minlength=len(self.texts)).tolist()


@dataclass(frozen=True)
class Cells:
    """One column."""

    name: str
    grid: Grid
    index: int
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> np.ndarray:
        return self.grid.texts[:, self.index][self.rows]

    @property
    def is_number(self) -> np.ndarray:
        return self.grid.is_number[self.rows, self.index]

    @cached_property
    def distinct(self) -> Distinct:
        code_of: dict[str, int] = {}
        codes = np.array([code_of.setdefault(text, len(code_of)) for text in self.texts.tolist()], np.int64)
        return Distinct(_tidied(list(code_of)), codes)

    @cached_property
    def spellings(self) -> Distinct:
        """As `distinct`, but with repeats left in where there are too few to pay for finding them."""
        first = self.grid.texts[self.rows[:_SAMPLE_ROWS], self.index].tolist()
        if len(set(first)) < _SAMPLE_ROWS / 2:
            return self.distinct
        return Distinct(_tidied(self.texts.tolist()), np.arange(len(self)))

    def lean(self) -> "Cells":
        """Without the cached texts, which for a long column take far more memory than its values."""
        return replace(self)

    def take(self, is_kept: np.ndarray) -> "Cells":
        return self if is_kept.all() else replace(self, rows=self.rows[is_kept])

    def among(self, texts: frozenset[str]) -> np.ndarray:
        return np.array([text in texts for text in self.spellings.texts], bool)[self.spellings.codes]

    def place(self, is_meant: np.ndarray) -> str:
        """Of the first of these cells: "line 7"."""
        return f"{self.grid.line_word} {self.grid.lines[self.rows[is_meant.argmax()]]}"

    def quote(self, is_meant: np.ndarray) -> str:
        """The first of these cells, for a message: "line 7 has '<0.01'"."""
        return f"{self.place(is_meant)} has {listed([tidy(self.grid.texts[self.rows[is_meant.argmax()], self.index])])}"


@dataclass(frozen=True)
class Sheet:
    """The part of a grid that is the table."""

    grid: Grid
    names: dict[int, str]  # by column of the grid
    rows: np.ndarray

    def cells(self, index: int) -> Cells:
        return Cells(self.names[index], self.grid, index, self.rows)

    @cached_property
    def _indices_by_key(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, name in self.names.items():
            indices[name_key(name)].append(index)
        return dict(indices)

    def matches(self, name: str) -> list[int]:
        """The columns of this name; letter case counts only where it tells columns apart."""
        alike = self._indices_by_key.get(name_key(name), [])
        return [index for index in alike if self.names[index] == tidy(name)] or alike

    def find_all(self, name: str, option: str) -> list[int]:
        if found := self.matches(name):
            return found
        close = get_close_matches(name, self.names.values(), 1)
        advice = f"Did you mean {listed(close)}?" if close else f"The columns are {listed(self.names.values(), 20)}."
        raise ValueError(f"There is no column {name!r} for {option}. {advice}")

    def find(self, name: str, option: str) -> int:
        first, *others = self.find_all(name, option)
        if others:
            raise ValueError(f"Columns {first + 1} and {others[0] + 1} are both named {name!r}. Rename one of them.")
        return first

    def without(self, names: Iterable[str]) -> "Sheet":
        dropped = {index for name in names for index in self.find_all(name, "--drop")}
        return replace(self, names={index: name for index, name in self.names.items() if index not in dropped})
