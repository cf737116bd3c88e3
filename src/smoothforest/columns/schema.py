"""What each column is, as decided at fit time, and the matrix that follows from it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from smoothforest.columns import numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Format
from smoothforest.columns.frames import Data, column_of, names_of, take_rows
from smoothforest.columns.messages import DataWarning as DataWarning
from smoothforest.columns.reading import read_as_fitted
from smoothforest.columns.table import Table
from smoothforest.columns.text import listed
from smoothforest.columns.values import DURATION, as_seconds, as_text, level_alias, level_text

KINDS = ("number", "date", "category", "ordinal", "identifier")
_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Column:
    """In the matrix, a date is seconds since 1970, a level is its index in `levels`, and an identifier is blank.

    A category's levels are sorted. An ordinal's are in their declared order, and trees take its indices as numbers.
    """

    kind: str
    has_blanks: bool = False
    low: float = 0.0  # the training range, as in the matrix
    high: float = 0.0
    levels: tuple[str, ...] = ()
    format: Format = field(default_factory=Format)

    @cached_property
    def codes(self) -> dict[str | None, float]:
        return dict.fromkeys((None, *self.format.blanks), np.nan) | {
            level: float(code) for code, level in enumerate(self.levels)
        }

    @cached_property
    def _codes_by_alias(self) -> dict[object, float]:
        aliases = list(map(level_alias, self.levels))
        counts = Counter(aliases)
        return {alias: float(code) for code, alias in enumerate(aliases) if counts[alias] == 1}

    def _level_codes(self, texts: list[str | None]) -> np.ndarray:
        codes = {
            text: self.codes[text] if text in self.codes else self._codes_by_alias.get(level_alias(text or ""), -1.0)
            for text in set(texts)
        }
        return np.fromiter(map(codes.get, texts), np.float64, len(texts))

    def encode(self, values: np.ndarray, label: str, first_row: int = 0) -> np.ndarray:
        """A level never seen is -1. Numbers and dates are no longer text."""
        if self.kind == "identifier":
            return np.full(len(values), np.nan)
        if self.levels:
            return self._level_codes(as_text(values))
        if values.dtype.kind == "M":
            if self.kind != "date" and not np.isnat(values).all():
                raise ValueError(f"Column {label} held numbers at fit time, but now has dates.")
            return as_seconds(values)
        if self.kind == "date":  # nine or ten digits can only be seconds since 1970
            for row in np.flatnonzero((np.abs(values) < 1e8) | (np.abs(values) >= 1e10))[:1]:
                raise ValueError(
                    f"Column {label} holds dates, but row {first_row + row} (counting from 0) has the number "
                    f"{level_text(values[row])}, which could count days or spell a date. Convert the column to dates."
                )
        return numbers.without_blanks(values, self.format.blanks)

    def check_scale(self, values: np.ndarray, unit: str, label: str) -> None:
        """Refuse durations for plain numbers, or the reverse, or 15 for 15%, where their size shows the mistake."""
        earlier = DURATION if self.format.unit in numbers.CLOCKS else self.format.unit
        is_other_unit = (unit == DURATION and earlier != DURATION) or (not unit and earlier in (DURATION, "%"))
        if self.kind != "number" or not is_other_unit or values.dtype != np.float64:
            return
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        least, most = self.low / 10, 10 * max(-self.low, self.high)
        if earlier == "%":
            least, most = 0, max(1, most)
        if sizes.size and not least <= np.median(sizes) <= most:
            held = {DURATION: "times or durations, as seconds,", "%": "percentages, as shares of 1,"}
            raise ValueError(
                f"Column {label} held {held.get(earlier, 'plain numbers')} from {self.low:g} to {self.high:g} at fit "
                f"time, but now has {'durations' if unit else 'plain numbers'} of another size. Convert it."
            )


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...] | None
    columns: tuple[Column, ...]
    encoding: str | None = None  # of the text file that the model was fitted to
    target_formats: dict[str, Format] = field(default_factory=dict)  # by name, if the targets came from a file

    def label(self, index: int) -> str:
        return str(index) if self.names is None else repr(self.names[index])

    @property
    def needed_names(self) -> list[str]:
        """Of the columns that a new table must have."""
        return [name for name, each in zip(self.names or (), self.columns, strict=False) if each.kind != "identifier"]

    @cached_property
    def level_starts(self) -> np.ndarray:
        """Where each category's levels start among all of them. No other kind has a span."""
        sizes = [len(column.levels) if column.kind == "category" else 0 for column in self.columns]
        return np.cumsum([0, *sizes], dtype=np.int64)

    @cached_property
    def is_numeric(self) -> np.ndarray:
        """Numbers and dates: the columns that have a gradient."""
        return np.array([column.kind in ("number", "date") for column in self.columns])

    @cached_property
    def _is_all_numeric(self) -> bool:
        return all(column.kind == "number" and not column.format.blanks for column in self.columns)

    def encode(self, data: Data, warn: bool = True) -> np.ndarray:
        """The whole matrix, (rows, columns) float64. It may be the caller's own array."""
        blocks = list(self.blocks(data, warn))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def check_columns(self, data: Data) -> None:
        """Refuse a table whose columns are not the model's, in the model's order."""
        n_columns, names, known = data.shape[1], names_of(data), self.names
        if n_columns != len(self.columns):
            problem = f"X has {n_columns} features, but the model is expecting {len(self.columns)} features."
            if names and known:
                differing = listed(sorted(set(names) ^ set(known)))
                problem += f" The feature names should match those that were passed during fit. Check {differing}."
            raise ValueError(problem)
        if names == known:
            return
        # pandas' own names, 0, 1, 2 and so on, are no names unless the other side has them in another order.
        counted = tuple(map(str, range(n_columns)))
        if known is None and set(names or ()) == set(counted):
            known = counted
        elif isinstance(data, Table) and data.is_numbered and set(known or ()) == set(counted):
            names = counted
        if names is not None and known is not None and names != known:
            index = next(index for index, name in enumerate(names) if name != known[index])
            raise ValueError(
                "The feature names should match those that were passed during fit, in the same order: "
                f"column {index} is {names[index]!r} and was {known[index]!r}."
            )

    def blocks(self, data: Data, warn: bool = True) -> Iterator[np.ndarray]:
        """The matrix in blocks of rows, so that a large table is never copied whole."""
        data = self._without_text(data)
        n_rows, n_columns = data.shape
        notices: dict[int, str] = {}
        step = max(256, _BLOCK_CELLS // n_columns)
        for first in range(0, n_rows, step):
            yield self._encode(data if n_rows <= step else take_rows(data, slice(first, first + step)), first, notices)
        for index, notice in notices.items() if warn else ():
            warnings.warn(f"Column {self.label(index)} {notice}", DataWarning, stacklevel=4)

    def _without_text(self, data: Data) -> Data:
        """With numbers and dates that are given as text read as at fit time. Whole columns decide, never a block."""
        self.check_columns(data)
        if not isinstance(data, Table):
            return data
        texts = {}
        for index in np.flatnonzero(self.is_numeric).tolist():
            values, unit = data.columns[index], data.formats[index].unit if index in data.formats else ""
            if values.dtype == object:
                texts[index] = Cells.of(index if self.names is None else self.names[index], values)
            elif unit or self.columns[index].format.unit:
                self.columns[index].check_scale(values, unit, self.label(index))
        if not texts:
            return data
        read = read_as_fitted(texts, dict(enumerate(self.columns)))
        return replace(data, columns=tuple(read.get(index, values) for index, values in enumerate(data.columns)))

    def _encode(self, data: Data, first_row: int, notices: dict[int, str]) -> np.ndarray:
        if isinstance(data, np.ndarray) and self._is_all_numeric:
            matrix = np.ascontiguousarray(data, np.float64)
            matrix = matrix if matrix.flags.carray else matrix.copy()  # a read-only array would be compiled for anew
        else:
            matrix = np.empty(data.shape)
            for index, column in enumerate(self.columns):
                matrix[:, index] = codes = self._encode_column(data, index, first_row)
                if column.levels and (unseen := np.flatnonzero(codes < 0)).size:
                    example = as_text(column_of(data, index)[unseen[:1]])[0]
                    notices[index] = f"has levels that training did not, such as {example!r}. They count as blanks."
                    matrix[unseen, index] = np.nan
        if np.isfinite(matrix).all():
            return matrix
        for row, index in np.argwhere(np.isinf(matrix))[:1]:
            raise ValueError(
                f"Column {self.label(index)} has infinity in row {first_row + row} (counting from 0). "
                "Replace it with a number or a blank."
            )
        for index in np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist():
            if not self.columns[index].has_blanks:
                notices.setdefault(index, "has blanks, and training had none. They follow most rows at each split.")
        return matrix

    def _encode_column(self, data: Data, index: int, first_row: int = 0) -> np.ndarray:
        column, coded = self.columns[index], data.coded.get(index) if isinstance(data, Table) else None
        if column.levels and coded is not None and len(coded.values) <= len(coded.codes):
            return column.encode(coded.values, self.label(index))[coded.codes]
        return column.encode(column_of(data, index), self.label(index), first_row)

    def outside_training(self, data: Data) -> np.ndarray:
        """(rows, columns): where a number or date lies outside the training range, or a level was never seen."""
        data = self._without_text(data)
        outside = np.zeros(data.shape, bool)
        for index, column in enumerate(self.columns):
            values = self._encode_column(data, index)
            outside[:, index] = (
                values < 0 if column.kind == "category" else (values < column.low) | (values > column.high)
            )
        return outside
