"""The part of a grid that is the table: its rows, and its columns by name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from smoothforest.columns.cells import Cells, Hints
from smoothforest.columns.messages import option, warn
from smoothforest.columns.text import listed, name_key, tidy
from smoothforest.tables.grid import Grid
from smoothforest.tables.options import FileOptions


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    names: dict[int, str]  # by column of the grid
    rows: np.ndarray
    options: FileOptions
    aliases: dict[int, list[str]] = field(default_factory=dict)  # the other names that a header of two rows gives
    _cells: dict[int, Cells] = field(default_factory=dict, init=False)

    def cells(self, index: int) -> Cells:
        if index not in self._cells:
            given, blanks = self.options, self._blanks.get(None, ()) + self._blanks.get(index, ())
            hints = Hints(given.decimal, given.dates, given.first_year, blanks, self.grid.delimiter)
            self._cells[index] = Cells(self.names[index], self.grid.stores[index], self.rows, hints, self.grid.place)
        return self._cells[index]

    @cached_property
    def _blanks(self) -> dict[int | None, tuple[str, ...]]:
        """The user's, by column, and under None those for every column."""
        blanks: dict[int | None, tuple[str, ...]] = defaultdict(tuple)
        for given in self.options.blank:
            name, equals, text = given.rpartition("=")
            columns: list[int | None] = [*self.matches(name)] if equals else []
            for index in columns or [None]:
                blanks[index] += (tidy(text if columns else given),)
        return dict(blanks)

    def take(self, is_kept: np.ndarray) -> "Sheet":
        return self if is_kept.all() else replace(self, rows=self.rows[is_kept])

    @cached_property
    def _indices_by_key(self) -> dict[str, list[int]]:
        own, others = defaultdict(list), defaultdict(list)
        for index, name in self.names.items():
            own[name_key(name)].append(index)
            for key in set(map(name_key, filter(None, self.aliases.get(index, ())))):
                others[key].append(index)
        return {**others, **own}

    def matches(self, name: str) -> list[int]:
        """The columns of this name; letter case counts only where it tells columns apart."""
        alike = self._indices_by_key.get(name_key(name), [])
        return [index for index in alike if self.names[index] == tidy(name)] or alike

    def find_all(self, name: str, purpose: str) -> list[int]:
        if found := self.matches(name):
            return found
        close = get_close_matches(name, self.names.values(), 1)
        advice = f"Did you mean {listed(close)}?" if close else f"The columns are {listed(self.names.values(), 20)}."
        raise ValueError(f"There is no column {name!r} for {purpose}. {advice}")

    def find(self, name: str, purpose: str) -> int:
        first, *others = self.find_all(name, purpose)
        if others:
            raise ValueError(f"Columns {first + 1} and {others[0] + 1} are both named {name!r}. Rename one of them.")
        return first

    def find_patterns(self, patterns: Iterable[str], purpose: str) -> set[int]:
        """A pattern is a column's name, or failing that has * for any text and ? for any one character."""
        found = set[int]()
        for pattern in patterns:
            regex = re.compile(re.escape(name_key(pattern)).replace(r"\*", ".*").replace(r"\?", "."))
            alike = (index for index, name in self.names.items() if regex.fullmatch(name_key(name)))
            found.update(self.matches(pattern) or list(alike) or self.find_all(pattern, purpose))
        return found

    def without(self, patterns: Iterable[str]) -> "Sheet":
        dropped = self.find_patterns(patterns, option("drop"))
        kept = {index: name for index, name in self.names.items() if index not in dropped}
        return replace(self, names=kept) if dropped else self


def note_skipped(grid: Grid, rows: np.ndarray, reason: str) -> None:
    if len(rows):
        start, more = next(filter(None, grid.texts(rows[:1])[0]), ""), f" and {len(rows) - 1} more" * (len(rows) > 1)
        warn(f"Skipped {grid.place(rows[0])} ({listed([start])}){more} {reason}.")
