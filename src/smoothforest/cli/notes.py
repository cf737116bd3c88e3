"""What `fit` keeps in a model file's notes. A file may lack any of it, or hold anything in its place."""

from typing import Any, NamedTuple

from smoothforest.tables.options import DATE_ORDERS, DECIMAL_MARKS
from smoothforest.tables.spelling import Format

_KEY = "command_line"


class FitNotes(NamedTuple):
    target: str | None
    formats: dict[str, Format]
    summary: list[str]  # lines on the score

    def added_to(self, notes: dict[str, Any]) -> dict[str, Any]:
        formats = {name: each._asdict() for name, each in self.formats.items()}
        return notes | {_KEY: self._asdict() | {"formats": formats}}

    @classmethod
    def found_in(cls, notes: dict[str, Any]) -> "FitNotes":
        own = typed(notes.get(_KEY), dict)
        formats = {}
        for name, each in typed(own.get("formats"), dict).items():
            found = Format(*(typed(typed(each, dict).get(field), str) for field in Format._fields))
            formats[name] = found if found.convention in DECIMAL_MARKS + DATE_ORDERS else found._replace(convention="")
        summary = [line for line in typed(own.get("summary"), list) if isinstance(line, str)]
        return cls(typed(own.get("target"), str) or None, formats, summary)


def typed(value: Any, kind: type) -> Any:
    """The value, or an empty one if it is of another type."""
    return value if isinstance(value, kind) else kind()
