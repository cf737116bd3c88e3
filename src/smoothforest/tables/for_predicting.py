"""A table file as a fitted model's columns: each is found by name, and read as it was at fit time."""

import re
import warnings

import numpy as np

from smoothforest.columns.schema import Column, DataWarning, Schema
from smoothforest.columns.table import Table
from smoothforest.tables import dates, levels, numbers
from smoothforest.tables.cells import Cells, Sheet
from smoothforest.tables.options import FileOptions
from smoothforest.tables.spelling import Format, Readings, settle
from smoothforest.tables.text import listed, name_key


def needed_names(schema: Schema) -> list[str]:
    return [name for name, each in zip(schema.names or (), schema.columns, strict=False) if each.kind != "identifier"]


def model_inputs(sheet: Sheet, options: FileOptions, schema: Schema, formats: dict[str, Format]) -> Table:
    places = _by_position(sheet, schema) if schema.names is None else _by_name(sheet, schema, schema.names)
    stored = {position: formats[name] for position, name in enumerate(schema.names or ()) if name in formats}
    columns, readings = {}, {}
    for position, column in enumerate(schema.columns):
        if column.kind == "identifier":
            columns[position] = np.full(len(sheet.rows), np.nan)
        elif column.levels:
            columns[position] = levels.matched(sheet.cells(places[position]), column.levels)
        elif column.kind == "date":
            readings[position] = _dates(sheet.cells(places[position]), options)
        else:
            unit = stored.get(position, Format()).unit
            readings[position] = _numbers(sheet.cells(places[position]), options, column, unit)
    columns |= {position: values for position, (values, _) in settle(readings, stored).items()}
    return Table(schema.names, tuple(columns[position] for position in range(len(columns))))


def _by_name(sheet: Sheet, schema: Schema, names: tuple[str, ...]) -> dict[int, int]:
    needed = needed_names(schema)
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
            "Name any others in --drop."
        )
    warnings.warn(f"{situation} the table's in their order: {listed(sheet.names.values())}.", DataWarning, stacklevel=2)
    return dict(enumerate(sheet.names))


def _dates(cells: Cells, options: FileOptions) -> Readings:
    if not (readings := dates.read(cells, options.dates)).values:
        raise ValueError(f"{dates.fault(cells, options.dates)} Write it as 2024-01-31 is written, or blank it.")
    return readings


def _numbers(cells: Cells, options: FileOptions, column: Column, unit: str) -> Readings:
    if not (readings := numbers.read(cells, options.decimal)).values:
        raise ValueError(f"{numbers.fault(cells, options.decimal)} Correct or blank that cell.")
    values = next(iter(readings.values.values()))
    numbers.refuse_infinity(cells, values)
    if not np.isnan(values).all() and not _is_same_scale(readings, column, unit):
        raise ValueError(
            f"Column {cells.name!r} held {f'numbers in {unit}' if unit else 'plain numbers'} at fit time, but "
            f"{cells.quote(~np.isnan(values))}. Write it in the same way."
        )
    return readings


def _is_same_scale(readings: Readings, column: Column, earlier: str) -> bool:
    """A unit may be left off, or added where it is the only one possible. A bare 12 could be 12% or 1200%."""
    unit, cells = readings.unit, readings.cells
    if unit == earlier:
        return True
    if not unit:
        return earlier not in numbers.CLOCKS and (earlier != "%" or bool(cells.is_number.any()))
    if unit == numbers.TRUTH:
        return not earlier and {column.low, column.high} <= {0, 1}
    is_named = name_key(unit) in re.split(r"[\s_()\[\],]+", name_key(cells.name)) and unit != "%"
    return not earlier and (is_named or unit in tuple(numbers.CURRENCIES))
