"""What `fit` keeps in a model file's notes. A file may lack any of it, or hold anything in its place."""

from typing import Any, NamedTuple

_KEY = "command_line"


class FitNotes(NamedTuple):
    target: str | None
    summary: list[str]  # lines on the score

    def added_to(self, notes: dict[str, Any]) -> dict[str, Any]:
        return notes | {_KEY: self._asdict()}

    @classmethod
    def found_in(cls, notes: dict[str, Any]) -> "FitNotes":
        own = typed(notes.get(_KEY), dict)
        summary = [line for line in typed(own.get("summary"), list) if isinstance(line, str)]
        return cls(typed(own.get("target"), str) or None, summary)


def typed(value: Any, kind: type) -> Any:
    """The value, or an empty one if it is of another type."""
    return value if isinstance(value, kind) else kind()
