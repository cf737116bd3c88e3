"""A table file as a fitted model's columns: each is found by name, and read as it was at fit time."""

from typing import NamedTuple

import numpy as np

from smoothforest.columns import levels, numbers
from smoothforest.columns.formats import Format
from smoothforest.columns.messages import option, warn
from smoothforest.columns.reading import read_as_fitted, read_numbers, refuse_placeholders, settle_new, with_format
from smoothforest.columns.schema import Column, Schema
from smoothforest.columns.table import Table
from smoothforest.columns.text import VALUE_BLANKS, listed
from smoothforest.columns.values import level_text
from smoothforest.tables import targets
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.sheet import Sheet


class LabelledTable(NamedTuple):
    X: Table
    y: np.ndarray  # numbers, with a column for each of several targets, or the model's own classes
    groups: np.ndarray | None
    weights: np.ndarray | None
    sheet: Sheet  # the same rows


def model_inputs(sheet: Sheet, schema: Schema) -> Table:
    """The sheet comes from `open_sheet(..., schema=schema)`."""
    places = _by_position(sheet, schema) if schema.names is None else _by_name(sheet, schema, schema.names)
    given = {position: sheet.cells(index) for position, index in places.items()}
    numeric = {position: cells for position, cells in given.items() if schema.is_numeric[position]}
    columns = read_as_fitted(numeric, dict(enumerate(schema.columns)))
    for position, column in enumerate(schema.columns):
        if column.kind == "identifier":
            columns[position] = np.full(len(sheet.rows), np.nan)
        elif column.levels:
            columns[position] = levels.matched(with_format(given[position], column.format), column.levels)
        elif column.kind == "number":
            refuse_placeholders(given[position], columns[position], column)
    formats = {position: column.format for position, column in enumerate(schema.columns)}
    return Table(schema.names, tuple(columns[position] for position in range(len(columns))), formats=formats)


def read_labelled(
    path: str, options: FileOptions, roles: Roles, schema: Schema, classes: np.ndarray | None = None
) -> LabelledTable:
    """New rows with their targets, to judge a saved model by. Rows whose targets are all blank are left out.

    Of the roles, the targets, groups, weights and `drop` count. `classes` are the model's, if it is a classifier.
    """
    with open_sheet(path, options, roles.targets, schema) as sheet:
        indices = [sheet.find(name, option("target")) for name in roles.targets]
        y = np.column_stack([_known_target(sheet, index, schema, classes) for index in indices])
        if (is_blank := np.logical_and.reduce(targets.blanks_in(y), axis=1)).all():
            raise ValueError(f"The target {listed(roles.targets)} is blank in every row.")
        targets.note_unlabelled(sheet.cells(indices[0]), is_blank)
        sheet, y = sheet.take(~is_blank), y[~is_blank]
        groups = weights = None
        if roles.groups is not None:
            groups = targets.read_groups(sheet.cells(sheet.find(roles.groups, option("groups"))), False)
        if roles.weights is not None:
            cells = sheet.cells(sheet.find(roles.weights, option("weights")))
            weights = targets.checked_weights(cells, settle_new({0: read_numbers(cells)})[0][0])
        others = [name for name in (*roles.targets, roles.groups, roles.weights) if name and schema.names is None]
        X = model_inputs(sheet.without([*roles.drop, *others]), schema)
        y = y if classes is None else y.astype(classes.dtype)
        return LabelledTable(X, y[:, 0] if len(indices) == 1 else y, groups, weights, sheet)


def _known_target(sheet: Sheet, index: int, schema: Schema, classes: np.ndarray | None) -> np.ndarray:
    written = next((each for name, each in schema.target_formats.items() if index in sheet.matches(name)), None)
    cells = with_format(sheet.cells(index), written or Format())
    if classes is None:
        column = Column("number", format=written or Format(unit=numbers.read(cells).unit))
        values = read_as_fitted({0: cells}, {0: column})[0]
        refuse_placeholders(cells, values)
        return values
    column = Column("category", levels=tuple(str(level_text(label)) for label in classes.tolist()))
    codes = column.encode(levels.matched(cells, column.levels), "")
    if classes.dtype.kind in "biuf":
        codes[cells.among(VALUE_BLANKS)] = np.nan
    if (codes < 0).any():
        raise ValueError(
            f"The model's classes are {listed(column.levels)}, but in column {cells.name!r}, {cells.quote(codes < 0)}."
        )
    return np.array([*classes.tolist(), None], object)[np.nan_to_num(codes, nan=-1).astype(int)]


def _by_name(sheet: Sheet, schema: Schema, names: tuple[str, ...]) -> dict[int, int]:
    needed = schema.needed_names
    places = {name: sheet.find(name, "the model") for name in needed if sheet.matches(name)}
    # Of a model's columns x and X, a file that has only x lacks X.
    owners = {index: name for name, index in sorted(places.items(), key=lambda pair: sheet.names[pair[1]] == pair[0])}
    if missing := [name for name in needed if name not in places or owners[places[name]] != name]:
        raise ValueError(
            f"The model needs the column{'s' * (len(missing) > 1)} {listed(missing)}, "
            f"but the table has only {listed(sheet.names.values(), 20)}."
        )
    return {position: places[name] for position, name in enumerate(names) if name in places}


def _by_position(sheet: Sheet, schema: Schema) -> dict[int, int]:
    situation, count = "The model was fitted without column names, so it takes", len(schema.columns)
    if len(sheet.names) != count:
        raise ValueError(
            f"{situation} exactly {count} columns in their order, but the table has {len(sheet.names)}. "
            f"Name any others in {option('drop')}."
        )
    warn(f"{situation} the table's in their order: {listed(sheet.names.values())}.")
    return dict(enumerate(sheet.names))
