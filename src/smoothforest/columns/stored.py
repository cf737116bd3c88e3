"""A schema as part of a model file's header, and back."""

import math
from typing import Any

from smoothforest.columns.formats import Format, format_from
from smoothforest.columns.schema import KINDS, Column, Schema
from smoothforest.limits import MAX_COLUMNS, MAX_LEVELS, require


def schema_header(schema: Schema) -> dict[str, Any]:
    return {
        "names": schema.names,
        "columns": [_described(column) for column in schema.columns],
        "encoding": schema.encoding,
        "target_formats": {name: _plain(each) for name, each in schema.target_formats.items()},
    }


def _described(column: Column) -> dict[str, Any]:
    described = {name: getattr(column, name) for name in ("kind", "has_blanks", "low", "high", "levels")}
    return described | ({"format": _plain(column.format)} if any(column.format) else {})


def _plain(written: Format) -> dict[str, Any]:
    return {name: value for name, value in written._asdict().items() if value}


def _formats_in_notes(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept them there, by the name of each column and of the target. Notes may hold anything."""
    found: Any = header
    for key in "notes", "command_line", "formats":
        found = found.get(key) if isinstance(found, dict) else None
    return dict(found) if isinstance(found, dict) else {}


def _is_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def schema_from(header: dict[str, Any]) -> Schema:
    """`header` is the whole header, of any released format."""
    names, described = header["names"], header["columns"]
    require(0 < len(described) <= MAX_COLUMNS, "its number of columns is impossible")
    require(
        names is None or (_is_texts(names) and len(set(names)) == len(names) == len(described)), "its names are wrong"
    )
    columns, encoding, noted = [], header.get("encoding"), _formats_in_notes(header)
    require(encoding is None or isinstance(encoding, str), "its encoding is wrong")
    for name, each in zip(names or [""] * len(described), described, strict=True):
        kind, levels, low, high = each["kind"], each["levels"], float(each["low"]), float(each["high"])
        require(kind in KINDS and math.isfinite(low) and math.isfinite(high), "a column's kind or range is wrong")
        require(_is_texts(levels) and bool(levels) == (kind in ("category", "ordinal")), "a column's levels are wrong")
        written = format_from(each.get("format", noted.pop(name, None)))
        columns.append(Column(kind, bool(each["has_blanks"]), low, high, tuple(levels), written))
    require(sum(len(column.levels) for column in columns) <= MAX_LEVELS, "it has too many levels")
    of_targets = {name: format_from(each) for name, each in header.get("target_formats", noted).items()}
    return Schema(None if names is None else tuple(names), tuple(columns), encoding, of_targets)
