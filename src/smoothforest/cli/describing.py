"""A model's columns in words, for `fit` and `info`."""

from contextlib import suppress
from datetime import datetime, timedelta

from smoothforest.columns.formats import Format
from smoothforest.columns.schema import Column, Schema
from smoothforest.columns.text import listed


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 'es' if noun.endswith('s') else noun + 's'}"


def format_words(spelling: Format) -> list[str]:
    """What is not plain about a format."""
    is_shown = spelling.convention not in ("", "point", "comma") and spelling.layout
    words = {
        "decimal comma": spelling.convention == "comma",
        spelling.convention: is_shown,
        f"written in {spelling.unit}": spelling.unit,
        f"{listed(spelling.blanks)} as blank": spelling.blanks,
        f"two-digit years from {spelling.first_year}": spelling.first_year and spelling.layout,
    }
    return [text for text, applies in words.items() if applies]


def column_rows(schema: Schema) -> list[list[str]]:
    """For each column its name, its kind, and what it held."""
    names = schema.names or [f"column {index + 1}" for index in range(len(schema.columns))]
    return [
        [name, column.kind, ", ".join(_contents(column))] for name, column in zip(names, schema.columns, strict=True)
    ]


def _contents(column: Column) -> list[str]:
    if column.kind == "identifier":
        return ["not used"]
    if column.levels:
        held = f"{counted(len(column.levels), 'level')}: {listed(column.levels, 4)}"
    else:
        held = " to ".join(_value_text(end, column.kind) for end in (column.low, column.high))
    return [held, *format_words(column.format), *["some blanks"] * column.has_blanks]


def _value_text(value: float, kind: str) -> str:
    with suppress(OverflowError):
        if kind == "date":
            return (datetime(1970, 1, 1) + timedelta(seconds=value)).date().isoformat()
    return f"{value:.10g}"
