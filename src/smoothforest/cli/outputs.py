"""Checking where a command will write, before it does any work."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from smoothforest.tables.options import PARQUET_SUFFIXES, STANDARD_INPUT, WORKBOOK_SUFFIXES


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


def delimiter_for(output: str | None) -> str:
    suffix = Path(output or "").suffix.lower()
    if suffix in WORKBOOK_SUFFIXES + PARQUET_SUFFIXES:
        raise ValueError(f"Cannot write {output}: tables are written as text, so end the name in .csv or .tsv.")
    return "\t" if suffix == ".tsv" else ","
