"""Where a command writes, which is checked before it does any work."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from smoothforest.cli.terminal import writing_to_pipe
from smoothforest.tables.options import STANDARD_INPUT
from smoothforest.tables.writing import Output, as_csv, write_table
from smoothforest.text import printable


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    paths = [Path(output) for output in outputs if output is not None]
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise ValueError(f"Two outputs would both be written to {paths[-1]}. Give each its own name.")
    for path in paths:
        if str(path) == "-":
            raise ValueError("An output must be a file's name, and '-' is not.")
        if path.is_dir():
            raise ValueError(f"Cannot write to {path}, which is a folder.")
        if not path.parent.is_dir():
            raise ValueError(f"Cannot write {path}, since there is no folder {path.parent}.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: permission denied.")
        if any(_is_same_file(path, source) for source in inputs):
            raise ValueError(f"Writing to {path} would overwrite an input. Choose another name.")


def _is_same_file(path: Path, source: str) -> bool:
    with suppress(OSError):  # either may not exist
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else Path(source).stat()
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, path.stat())
    return False


def put_table(output: str | None, names: Sequence[str], columns: Sequence[Output]) -> None:
    """Into the file, or else as CSV on standard output."""
    if output is not None:
        write_table(output, names, columns)
        return
    content = as_csv(names, columns)
    with writing_to_pipe():
        if sys.stdout.isatty():
            sys.stdout.write(printable(content.decode(), keep="\t\n"))
        else:
            sys.stdout.buffer.write(content)
