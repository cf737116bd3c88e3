"""Text for people. Users' text stays text: nothing here reads markup or passes an escape code on."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST_CELL = 40


def printable(text: str) -> str:
    """With control characters spelt out, except for tabs and line ends."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(line: str = "", file: TextIO | None = None) -> None:
    print(printable(line).replace("\n", "\\n"), file=file, flush=True)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(_WIDEST_CELL, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say(f"  {'  '.join(padded)}".rstrip())


def note(message: str) -> None:
    say(f"Note: {message}", sys.stderr)


@contextmanager
def warnings_as_notes(prefix: str = "") -> Iterator[list[str]]:
    """Show each warning once, as a line of plain text. Yields the list that collects them."""
    shown: list[str] = []

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := prefix + " ".join(str(message).split())) not in shown:
            shown.append(text)
            note(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield shown


@contextmanager
def progress(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of the steps done and their total. A terminal gets a bar, and a log one line."""
    if not sys.stderr.isatty():
        say(f"{activity}...", sys.stderr)
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    with Progress(activity, BarColumn(), TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
