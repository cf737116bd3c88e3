"""A schema as part of a model file's header, and back."""

import math
from dataclasses import asdict
from typing import Any

from smoothforest.columns.schema import KINDS, Column, Schema
from smoothforest.limits import MAX_COLUMNS, MAX_LEVELS, require


def schema_header(schema: Schema) -> dict[str, Any]:
    return {"names": schema.names, "columns": [asdict(column) for column in schema.columns]}


def _is_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def schema_from(header: dict[str, Any]) -> Schema:
    """`header` is the whole header, of any released format."""
    names, described = header["names"], header["columns"]
    require(0 < len(described) <= MAX_COLUMNS, "its number of columns is impossible")
    require(
        names is None or (_is_texts(names) and len(set(names)) == len(names) == len(described)), "its names are wrong"
    )
    columns = []
    for each in described:
        kind, levels, low, high = each["kind"], each["levels"], float(each["low"]), float(each["high"])
        require(kind in KINDS and math.isfinite(low) and math.isfinite(high), "a column's kind or range is wrong")
        require(_is_texts(levels) and bool(levels) == (kind in ("category", "ordinal")), "a column's levels are wrong")
        columns.append(Column(kind, bool(each["has_blanks"]), low, high, tuple(levels)))
    schema = Schema(None if names is None else tuple(names), tuple(columns))
    require(sum(len(column.levels) for column in columns) <= MAX_LEVELS, "it has too many levels")
    return schema
