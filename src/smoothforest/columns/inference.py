"""Deciding at fit time what each column is."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from smoothforest.columns.cells import Cells
from smoothforest.columns.frames import Data, column_of, names_of
from smoothforest.columns.messages import warn
from smoothforest.columns.numbers import placeholders
from smoothforest.columns.reading import looks_like_identifier as looks_like_identifier
from smoothforest.columns.reading import read_feature, settle_new
from smoothforest.columns.schema import Column, Schema
from smoothforest.columns.table import Table
from smoothforest.columns.values import as_text
from smoothforest.limits import MAX_LEVELS, check_limit

_NUMBER = Column("number")


def infer_schema(
    data: Data, categorical_features: Any = None, rows: np.ndarray | None = None
) -> tuple[Schema, np.ndarray]:
    """The schema of the given rows (by default all), and a matrix of them that the caller owns."""
    forced, used = _forced_columns(categorical_features, data), np.arange(data.shape[0]) if rows is None else rows
    if isinstance(data, Table):
        data, columns = _table_columns(data, forced, used)
    else:
        columns = [
            _levels_of(column_of(data, index)[used], True) if index in forced else _NUMBER
            for index in range(data.shape[1])
        ]
    draft = Schema(names_of(data), tuple(columns), data.encoding if isinstance(data, Table) else None)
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
        is_from_file = isinstance(data, Table) and index in data.formats  # whose reader has asked already
        may_hide_blanks = column.kind == "number" and not is_from_file and max(-lows[index], highs[index]) >= 99
        if may_hide_blanks and (far := matrix[placeholders(matrix[:, index]), index]).size:
            remark = f"has {far[0]:g}, far from all its other values. If that means a blank, replace it with NaN."
            warn(f"Column {draft.label(index)} {remark}")
        if column.kind == "identifier":
            warn(
                f"Column {draft.label(index)} looks like an identifier, since nearly all its values differ, and is not "
                "used. Name it as categorical to keep it."
            )
        columns[index] = Column(column.kind, has_blanks[index], lows[index], highs[index], column.levels, column.format)
    return replace(draft, columns=tuple(columns)), matrix


def _table_columns(table: Table, forced: set[int], rows: np.ndarray) -> tuple[Table, list[Column]]:
    """The columns, and the table with the numbers and dates that it held as text read, in these rows."""
    readings, values, formats = {}, list(table.columns), dict(table.formats)
    for index, given in enumerate(values):
        if given.dtype == object and index not in forced and index not in table.categorical:
            cells = replace(Cells.of(index if table.names is None else table.names[index], given), rows=rows)
            if (found := read_feature(cells)) is not None:
                readings[index] = found
    for index, (read, written) in settle_new(readings).items():
        values[index], formats[index] = np.full(len(table), None, read.dtype), written
        values[index][rows] = read

    columns = []
    for index, each in enumerate(values):
        if index in table.orders and index not in forced:
            column = Column("ordinal", levels=table.orders[index])
        elif each.dtype == object or index in forced or index in table.categorical:
            column = _levels_of(each[rows], index in forced)
        else:
            column = Column("date") if each.dtype.kind == "M" else _NUMBER
        columns.append(replace(column, format=formats[index]) if index in formats else column)
    return replace(table, columns=tuple(values), formats=formats), columns


def _levels_of(values: np.ndarray, is_forced: bool) -> Column:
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
