"""The named arrays of a model file, and the checks that every reader of one makes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from smoothforest.limits import require

Arrays = dict[str, np.ndarray]


def checked(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """A finite array of this shape, where None is any length. np.unsignedinteger admits any width, and gives int64."""
    require(name in arrays, f"the array {name!r} is missing")
    array = arrays[name]
    require(np.issubdtype(array.dtype, dtype) and array.dtype != np.uint64, f"{name!r} has the type {array.dtype}")
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"{name!r} has the shape {array.shape}")
    require(np.isfinite(array).all(), f"{name!r} is not finite")
    return array.astype(np.int64 if dtype is np.unsignedinteger else dtype)


def narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def prefixed(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}.{key}": array for key, array in arrays.items()}


def part(name: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`. It is empty if the file has no such part."""
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


def pack_ends(ends: Iterable[float]) -> list[float | None]:
    """JSON has no infinity."""
    return [end if math.isfinite(end) else None for end in ends]


def unpack_ends(ends: Any) -> tuple[float, float]:
    low, high = ends
    low, high = -math.inf if low is None else float(low), math.inf if high is None else float(high)
    require(low < high, "a range's ends are out of order")
    return low, high
