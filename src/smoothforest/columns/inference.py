"""Deciding at fit time what each column is."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from smoothforest.columns.frames import Data, column_of, names_of
from smoothforest.columns.schema import Column, DataWarning, Schema
from smoothforest.columns.table import Table
from smoothforest.columns.values import as_text, spells_dates, spells_numbers
from smoothforest.limits import MAX_LEVELS, check_limit

_NUMBER = Column("number")


def infer_schema(
    data: Data, categorical_features: Any = None, rows: np.ndarray | None = None
) -> tuple[Schema, np.ndarray]:
    """The schema of the given rows (by default all), and a matrix of them that the caller owns."""
    names, forced = names_of(data), _forced_columns(categorical_features, data)
    columns = [_NUMBER] * data.shape[1]
    for index in range(len(columns)) if isinstance(data, Table) else forced:
        values = column_of(data, index)
        is_declared = isinstance(data, Table) and index in data.categorical
        if isinstance(data, Table) and index in data.orders and index not in forced:
            columns[index] = Column("ordinal", levels=data.orders[index])
            continue
        columns[index] = _column_for(values if rows is None else values[rows], is_declared, index in forced)
    draft = Schema(names, tuple(columns))
    check_limit(sum(len(column.levels) for column in columns), MAX_LEVELS, "levels in the categorical columns")
    matrix = draft.encode(data, warn=False)  # all rows, so that an error names the caller's row
    if rows is not None:
        matrix = matrix[rows]
    elif isinstance(data, np.ndarray) and np.may_share_memory(matrix, data):
        matrix = matrix.copy()

    has_blanks = np.isnan(matrix).any(axis=0).tolist()
    lows, highs = (np.nan_to_num(extreme.reduce(matrix, axis=0)).tolist() for extreme in (np.fmin, np.fmax))
    for index, column in enumerate(columns):
        if max(-lows[index], highs[index]) > 1e300:
            raise ValueError(f"Column {draft.label(index)} has numbers beyond 1e300, which are too large to work with.")
        if column.kind == "identifier":
            warnings.warn(
                f"Column {draft.label(index)} looks like an identifier, since nearly all its values differ, and is not "
                "used. Name it as categorical to keep it.",
                DataWarning,
                stacklevel=4,
            )
        columns[index] = Column(column.kind, has_blanks[index], lows[index], highs[index], column.levels)
    return Schema(names, tuple(columns)), matrix


def looks_like_identifier(n_distinct: int, n_cells: int) -> bool:
    return n_cells >= 20 and n_distinct >= 0.9 * n_cells


def _column_for(values: np.ndarray, is_declared: bool, is_forced: bool) -> Column:
    if not (is_declared or is_forced):
        if values.dtype.kind == "M":
            return Column("date")
        if values.dtype != object or spells_numbers(values):
            return _NUMBER
        if any(values) and spells_dates(values):
            return Column("date")
    cells = as_text(values)
    levels = sorted(level for level in set(cells) if level is not None)
    if not levels or (not is_forced and looks_like_identifier(len(levels), len(cells) - cells.count(None))):
        return Column("identifier")
    return Column("category", levels=tuple(levels))


def _forced_columns(categorical_features: Any, data: Data) -> set[int]:
    if categorical_features is None:
        return set()
    if isinstance(categorical_features, str) or not np.iterable(categorical_features):
        raise ValueError("categorical_features must be a list of column names or indices, or a mask of booleans.")
    chosen, names, n_columns = list(categorical_features), names_of(data) or (), data.shape[1]
    if chosen and all(isinstance(each, bool | np.bool_) for each in chosen):
        if len(chosen) != n_columns:
            raise ValueError(f"categorical_features is a mask of {len(chosen)} columns, but X has {n_columns}.")
        return set(np.flatnonzero(chosen).tolist())
    for each in chosen:
        if not (0 <= int(each) < n_columns if isinstance(each, Integral) else each in names):
            raise ValueError(f"categorical_features names {each!r}, which is not a column of X.")
    return {int(each) if isinstance(each, Integral) else names.index(each) for each in chosen}
