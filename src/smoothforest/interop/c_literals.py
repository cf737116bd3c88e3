"""Numbers and text as C spells them."""

import textwrap
from collections.abc import Iterable

import numpy as np

_LONGEST_LITERAL = 4095  # in bytes: what C99 promises


def number(value: float, is_single: bool) -> str:
    (text,) = _reals(np.array([value], np.float64), is_single)
    return f"({text})" if text.startswith("-") else text


def table(values: np.ndarray, is_single: bool) -> tuple[str, str]:
    """The narrowest C type that holds the values to that precision, and their initialiser."""
    flat = values.ravel() if values.size else np.zeros(1, values.dtype)  # C has no empty arrays
    if flat.dtype.kind != "f":
        whole = flat.astype(np.int64)
        extreme = min(whole.min(), -1 - whole.max()) if whole.min() < 0 else whole.max()  # a signed type needs both
        return f"{np.min_scalar_type(int(extreme))}_t", _lines(list(map(str, whole.tolist())))
    is_single = is_single or flat.dtype == np.float32
    return "float" if is_single else "double", _lines(_reals(flat, is_single))


def bits(values: np.ndarray) -> int:
    """The width of a bit field for these whole numbers."""
    return max(1, int(values.max(initial=0)).bit_length())


def records(fields: dict[str, np.ndarray]) -> str:
    """The initialiser of an array of structs."""
    rows = np.column_stack(list(fields.values())).astype(np.int64).tolist() or [[0] * len(fields)]
    return _lines(["{" + ",".join(map(str, row)) + "}" for row in rows])


def _reals(values: np.ndarray, is_single: bool) -> list[str]:
    if not is_single:
        return [repr(value).replace("inf", "HUGE_VAL") for value in values.tolist()]
    if (largest := np.abs(values[np.isfinite(values)]).max(initial=0)) > np.finfo(np.float32).max:
        raise ValueError(
            f"This model holds the number {largest:g}, which is too large for single precision. Export it in double "
            "precision, or fit it to columns in other units."
        )
    return [f"{value!s}f".replace("inff", "INFINITY") for value in values.astype(np.float32)]


def _lines(cells: list[str]) -> str:
    per_line = 116 // (max(map(len, cells)) + 2)
    lines = (", ".join(cells[first : first + per_line]) for first in range(0, len(cells), per_line))
    return textwrap.indent(",\n".join(lines), "    ")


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
