"""Columns' names and values as people write them."""

from typing import Any

import numpy as np

from smoothforest.columns.schema import Column, Schema

_EARLIEST_YEAR, _LATEST_YEAR = 1500, 2200


def name_of(schema: Schema, index: int) -> str:
    return f"column {index}" if schema.names is None else schema.names[index]


def number_text(value: float, spread: float = np.inf) -> str:
    """Three digits, or as many more as tell apart values that lie within `spread` of each other."""
    digits = 3 + int(np.log10(np.clip(abs(value) / spread, 1, 1e12))) if spread else 15
    if 1000 <= abs(value) < 1e15:
        digits = max(digits, len(str(int(abs(value)))))
    return f"{float(f'{value:.{digits}g}'):z,.15g}"


def signed_text(value: float) -> str:
    return "+" * int(value > 0) + number_text(value)


def as_dates(seconds: Any) -> np.ndarray:
    return (np.asarray(seconds) * 1000).astype("datetime64[ms]")


def could_be_years(column: Column) -> bool:
    return column.kind == "number" and column.low >= _EARLIEST_YEAR and column.high <= _LATEST_YEAR


def value_text(column: Column, value: float) -> str:
    """An encoded value."""
    if np.isnan(value):
        return "(blank)"
    if column.levels:
        return column.levels[int(value)]
    if column.kind == "date":
        return str(np.datetime_as_string(as_dates(value), unit="auto")).replace("T", " ")
    text = number_text(value, column.high - column.low)
    return text.replace(",", "") if could_be_years(column) else text
