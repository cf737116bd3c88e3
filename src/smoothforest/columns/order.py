"""Labels, and the order that their type declares."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from smoothforest.columns.values import is_blank


@dataclass(frozen=True, eq=False)
class OrderedLabels:
    """An ordered categorical that needs no data frame library."""

    labels: np.ndarray
    order: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.labels, dtype, copy=copy)


def declared_order(values: Any) -> list[Any] | None:
    """The labels of an ordered Categorical, an Enum or an ordered dictionary, lowest first. None for any other type.

    They are as `as_labels` gives them, and include those that no row has.
    """
    if isinstance(values, OrderedLabels):
        return list(values.order)
    dtype = getattr(values, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype"):  # pandas around Arrow
        return declared_order(getattr(values, "array", values).__arrow_array__())
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        labels = dtype.categories.to_list()  # type: ignore[union-attr]
    elif getattr(getattr(values, "type", None), "ordered", False):
        labels = (values.combine_chunks() if hasattr(values, "chunks") else values).dictionary.to_pylist()
    else:
        return None
    return [_label(each) for each in labels]


def as_labels(values: Any) -> Any:
    """A categorical as an array of its labels, with bins such as `pd.cut` makes as text. Other types pass."""
    if hasattr(getattr(values, "type", None), "ordered"):  # as an array, Arrow's dictionary would lose its blanks
        cells = values.to_pylist()
    elif hasattr(getattr(values, "dtype", None), "ordered") and np.asarray(values).dtype == object:
        cells = values.tolist()
    else:
        return values
    return np.array([_label(cell) for cell in cells], object)


def _label(cell: Any) -> Any:
    return None if is_blank(cell) else cell if isinstance(cell, str | Real) else str(cell)
