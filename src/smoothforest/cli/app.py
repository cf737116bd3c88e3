"""The entry point: runs a command, and turns whatever stops it into one line and an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from smoothforest.cli.arguments import UsageError, make_parser
from smoothforest.cli.terminal import say, warnings_as_notes, writing_to_pipe
from smoothforest.columns.messages import called_by

_FAILED, _MISUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a column's name may not exist in the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (UsageError, ValueError, OSError, ImportError, MemoryError) as error:
        say(" ".join(["Error:", _cause(error), *getattr(error, "__notes__", ())]), sys.stderr)
        return _MISUSED if isinstance(error, UsageError) else _FAILED


def _run(argv: Sequence[str] | None) -> int:
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return _MISUSED
    with warnings_as_notes(), called_by("command"):
        import_module(f"smoothforest.cli.{arguments.command}").run(arguments)  # each imports only what it needs
    with writing_to_pipe():
        sys.stdout.flush()
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer rows, columns or trees."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
