"""Tables out, as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from smoothforest.tables import numbers
from smoothforest.tables.text import name_key, tidy

_BLOCK_CELLS = 200_000
# Any cell that could start a formula, short of the plain negative numbers that fill whole columns.
_SUSPECT = re.compile(r"\n[^\S\n]*(?:[=+@]|-(?![\d.]+(?:\n|$)))|\r")


def distinct_names(names: Sequence[str]) -> list[str]:
    """A repeat gets a number that no other column has: x, x_2."""
    keys, distinct = set(map(name_key, names)), dict[str, None]()
    for name in names:
        free, number = name, 1
        while free in distinct or (number > 1 and name_key(free) in keys):
            number += 1
            free = f"{name}_{number}"
        distinct[free] = None
    return list(distinct)


def _inert(text: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe as text, and does not run it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # the writer would leave a lone \r unquoted
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and text.strip("+- ") and not numbers.split(tidy(text))
    return "'" + text if is_formula else text


def _cells(column: np.ndarray) -> list[Any]:
    cells: list[Any] = column.tolist()
    needs_care = column.dtype.kind not in "biuf" and _SUSPECT.search("\n" + "\n".join(cells))
    return list(map(_inert, cells)) if needs_care else cells


def as_csv(names: Sequence[str], columns: Sequence[np.ndarray], delimiter: str = ",") -> bytes:
    """UTF-8. Each column holds numbers or text."""
    content, step = io.BytesIO(), _BLOCK_CELLS // len(columns) + 1
    with io.TextIOWrapper(content, "utf-8", "backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(distinct_names(list(map(_inert, names))))
        for first in range(0, len(columns[0]), step):
            writer.writerows(zip(*(_cells(column[first : first + step]) for column in columns), strict=True))
        file.flush()
        return content.getvalue()
