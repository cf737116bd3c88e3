"""Numbers and text as C spells them."""

import textwrap
from collections.abc import Iterable

import numpy as np

_LONGEST_LITERAL = 4095  # in bytes: what C99 promises


def number(value: float) -> str:
    return (
        f"({'-' if value < 0 else ''}HUGE_VAL)"
        if np.isinf(value)
        else f"({float(value)!r})"
        if value < 0
        else repr(float(value))
    )


def table(values: np.ndarray) -> tuple[str, str]:
    """The narrowest C type that holds the values exactly, and their initialiser."""
    flat = values.ravel() if values.size else np.zeros(1, values.dtype)  # C has no empty arrays
    if flat.dtype == np.float32:
        kind, cells = "float", [f"{value!s}f" for value in flat]
    elif flat.dtype == np.float64:
        kind, cells = "double", list(map(repr, flat.tolist()))
    else:
        whole = flat.astype(np.int64)
        extreme = min(whole.min(), -1 - whole.max()) if whole.min() < 0 else whole.max()
        kind, cells = f"{np.min_scalar_type(int(extreme))}_t", list(map(str, whole.tolist()))
    per_line = 116 // (max(map(len, cells)) + 2)
    lines = (", ".join(cells[first : first + per_line]) for first in range(0, len(cells), per_line))
    return kind, textwrap.indent(",\n".join(lines), "    ")


def strings(texts: Iterable[str]) -> str:
    """An initialiser in ASCII for UTF-8 strings. Users' text goes nowhere else in the file."""
    return ",\n".join(f"    {_string(text)}" for text in texts)


def _string(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"A C string cannot hold the NUL character in {text!r}. Rename it and fit again.")
    # "?" could start a trigraph, and "*" could end a comment that a user puts round the table.
    spelled = [chr(byte) if 32 <= byte < 127 and byte not in b"\"'\\?*" else f"\\{byte:03o}" for byte in text.encode()]
    if len(spelled) <= _LONGEST_LITERAL:
        return '"' + "".join(spelled) + '"'
    return "(const char[]){" + "".join(f"'{each}', " for each in spelled) + "0}"
