"""Taking a table of several targets apart, with what each one's own fit needs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from smoothforest.columns.frames import as_data, column_of, names_of
from smoothforest.columns.values import is_blank
from smoothforest.model.model import position_of


def target_columns(y: Any) -> dict[str, np.ndarray]:
    """By name, if `y` has several columns, and otherwise nothing."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    if len(shape) != 2 or shape[1] < 2:
        return {}
    try:
        table = as_data(y)
    except (ValueError, TypeError) as error:
        raise ValueError(f"y cannot be read as a table of targets, by the rules for X. {error}") from None
    names = names_of(table) or _unnamed(shape[1])
    return {name: column_of(table, index) for index, name in enumerate(names)}


def columns_for(names: list[str], y: Any) -> list[np.ndarray]:
    """A fitted model's targets in a new `y`: by name where both have names, and otherwise by position."""
    columns = target_columns(y)
    if set(names) <= set(columns):
        return [columns[name] for name in names]
    if len(columns) != len(names) or _unnamed(len(names)) not in (names, list(columns)):
        found = ", ".join(map(repr, columns)) or "one column"
        raise ValueError(f"The model's targets are {', '.join(map(repr, names))}, but y has {found}.")
    return list(columns.values())


def has_value(column: np.ndarray) -> np.ndarray:
    return ~np.array([is_blank(cell) for cell in column.tolist()], bool)


def ranges_for(names: list[str], target_range: Any) -> list[Any]:
    """A `target_range` for each target, from one for all, a list with one each, or a dict by name or position."""
    if isinstance(target_range, dict):
        by_position = {position_of(target, names): each for target, each in target_range.items()}
        return [by_position.get(position, "auto") for position in range(len(names))]
    is_listed = isinstance(target_range, list | tuple) and not any(isinstance(end, Real) for end in target_range)
    if not is_listed or list(target_range) == [None, None]:
        return [target_range] * len(names)
    if len(target_range) != len(names):
        raise ValueError(f"target_range lists {len(target_range)} ranges, but there are {len(names)} targets.")
    return list(target_range)


@contextmanager
def about_target(name: str) -> Iterator[None]:
    """Make errors and warnings say which target they concern."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    except ValueError as error:
        raise ValueError(f"Target {name!r}: {error}") from error
    for each in caught:
        warnings.warn(f"Target {name!r}: {each.message}", each.category, stacklevel=5)


def _unnamed(count: int) -> list[str]:
    return [f"target {index}" for index in range(count)]
