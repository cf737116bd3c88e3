"""The plain table that every kind of frame and file is turned into."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from smoothforest.columns.formats import Format


class Coded(NamedTuple):
    """A column that is `values[codes]`."""

    values: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True)
class Table:
    """Equally long columns, each of one of three types.

    float64 holds numbers (NaN is a blank), datetime64 holds dates in UTC (NaT), and object holds text (None).
    """

    names: tuple[str, ...] | None
    columns: tuple[np.ndarray, ...]
    categorical: frozenset[int] = frozenset()  # columns whose source says that they are categories, whatever they hold
    orders: dict[int, tuple[str, ...]] = field(default_factory=dict)  # the levels of ordered ones, lowest first
    formats: dict[int, Format] = field(default_factory=dict)  # how columns were written in their source
    encoding: str | None = None  # of the text file that they came from
    is_numbered: bool = False  # a frame with no names but 0, 1, 2 and so on, in that order
    coded: dict[int, Coded] = field(default_factory=dict)  # some columns again, so that each level is looked up once

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def take(self, rows: np.ndarray | slice) -> "Table":
        coded = {index: Coded(values, codes[rows]) for index, (values, codes) in self.coded.items()}
        return replace(self, columns=tuple(column[rows] for column in self.columns), coded=coded)
