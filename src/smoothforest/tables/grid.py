"""A file's cells, before it is known where the table lies among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from smoothforest.columns.cells import Store
from smoothforest.columns.text import tidy

TOP_ROWS = 100  # the header is among these


@dataclass(frozen=True)
class Grid:
    stores: Sequence[Store]  # one for each column, without the file's empty rows
    lines: np.ndarray  # where each row is in the file, counted from 1
    lengths: np.ndarray  # of each row before it was padded
    description: str
    delimiter: str | None = None
    encoding: str | None = None
    names: Sequence[str] | None = None  # if the file keeps them apart from its rows
    merged: frozenset[tuple[int, int]] = frozenset()  # the row and column of cells that a merge fills from above

    def place(self, row: int) -> str:
        return f"{'row' if self.delimiter is None else 'line'} {self.lines[row]}"

    def texts(self, rows: np.ndarray) -> list[list[str]]:
        """Some rows, tidied, and as they would be without merged cells."""
        columns = [store.spell(rows) for store in self.stores]
        return [
            ["" if self.merged and (row, index) in self.merged else tidy(text) for index, text in enumerate(cells)]
            for row, cells in zip(rows.tolist(), zip(*columns, strict=True), strict=True)
        ]


def is_mostly_empty(n_rows: int, n_columns: int, n_cells: int) -> bool:
    """Whether a stray cell far from the others would make a grid cost far more than its cells do."""
    return n_rows * n_columns > 2_000_000 + 30 * n_cells


def padded(rows: Iterable[list[object]], width: int) -> np.ndarray:
    return np.array([row if len(row) == width else (row + [""] * width)[:width] for row in rows], object)
