"""The plain table that every kind of frame and file is turned into."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Table:
    """Equally long columns, each of one of three types.

    float64 holds numbers (NaN is a blank), datetime64 holds dates in UTC (NaT), and object holds text (None).
    """

    names: tuple[str, ...] | None
    columns: tuple[np.ndarray, ...]
    categorical: frozenset[int] = frozenset()  # columns whose source says that they are categories, whatever they hold

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def take(self, rows: np.ndarray | slice) -> "Table":
        return Table(self.names, tuple(column[rows] for column in self.columns), self.categorical)
