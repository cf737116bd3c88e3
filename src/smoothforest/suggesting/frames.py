"""New runs as a frame of the caller's library, with the caller's names and types."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from smoothforest.columns.values import level_text
from smoothforest.suggesting.campaign import Columns
from smoothforest.suggesting.settings import is_range


def as_frame(data: Any) -> Any:
    """A Narwhals frame, or None for anything that is no frame."""
    frame = nw.from_native(data, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


class Style:
    """How the caller writes runs. `frames` are theirs, by the names that their columns go by here."""

    def __init__(self, frames: Iterable[tuple[Any, Iterable[str]]], given: Mapping[str, Any]) -> None:
        self.backend: Any = None
        self.series: dict[str, list[Any]] = {}
        self.given = given
        for frame, names in frames:
            self.backend = self.backend or frame.implementation
            for name, series in zip(names, frame.iter_columns(), strict=True):
                self.series.setdefault(name, []).append(series)
        self.backend = self.backend or next(filter(find_spec, ("pandas", "polars", "pyarrow")))
        self.labels: dict[str, Any] = {name: first.name for name, (first, *_) in self.series.items()}
        self._levels: dict[str, dict[str | None, Any]] = {}

    def frame(self, columns: Columns) -> Any:
        typed = {self.labels.get(name, name): self._typed(name, values) for name, values in columns.items()}
        if not self.series and self.backend == "pandas":  # an array's columns go by their numbers
            typed = {int(name) if name.isdecimal() else name: values for name, values in typed.items()}
        frame = nw.from_dict(typed, backend=self.backend)
        if not frame.implementation.is_pandas_like():  # the others join only frames whose types are the same
            for name in columns.keys() & self.series.keys():
                frame = _with_type(frame, name, self.series[name][0].dtype)
        return frame.to_native()

    def _typed(self, name: str, values: np.ndarray) -> Any:
        if values.dtype == object:
            return [self._levels_of(name).get(text, text) for text in values.tolist()]
        if values.dtype.kind != "f" or not (np.abs(values) < 2**53).all() or (values % 1).any():
            return values
        dtypes, listed = [series.dtype for series in self.series.get(name, ())], self._listed(name)
        if dtypes[:1] == [nw.Boolean] or (not dtypes and listed and isinstance(listed[0], bool | np.bool_)):
            return values.astype(bool) if np.isin(values, (0, 1)).all() else values
        is_whole = dtypes[0].is_integer() if dtypes else bool(listed) and np.asarray(listed).dtype.kind in "iu"
        return values.astype(np.int64) if is_whole else values

    def _listed(self, name: str) -> list[Any]:
        given = self.given.get(name)
        return [] if given is None or is_range(given) else list(given)

    def _levels_of(self, name: str) -> dict[str | None, Any]:
        """The caller's own value for the text of each level, such as 3 for "3"."""
        if name not in self._levels:
            others = [series for series in self.series.get(name, ()) if series.dtype != nw.String]
            cells = [*self._listed(name), *(cell for series in others for cell in series.unique().to_list())]
            as_numbers = {level_text(float(cell)): cell for cell in cells if isinstance(cell, bool | np.bool_)}
            self._levels[name] = as_numbers | {level_text(cell): cell for cell in cells if cell is not None}
        return self._levels[name]


def _with_type(frame: Any, name: str, dtype: Any) -> Any:
    """Unless that would change a value, as it would a fraction among whole numbers or a new level of an Enum."""
    series = frame[name]
    if series.dtype != dtype:
        with suppress(Exception):  # each library has its own errors for a cast that fails
            cast = series.cast(dtype)
            if dtype.is_float() or cast.to_list() == series.to_list():
                return frame.with_columns(cast)
    return frame
