"""What the commands say: lines, tables, notes and progress."""

import errno
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from smoothforest.text import aligned, printable

_WIDEST_CELL = 40


@contextmanager
def writing_to_pipe() -> Iterator[None]:
    """Windows reports a pipe that its reader has closed as an invalid argument."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


def say(line: str = "", file: TextIO | None = None) -> None:
    with writing_to_pipe():
        print(printable(line), file=file, flush=True)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    for line in aligned(rows, widest=_WIDEST_CELL):
        say(f"  {line}")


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
