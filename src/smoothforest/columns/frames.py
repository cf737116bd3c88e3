"""Arrays and data frames as plain numbers or a Table."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from smoothforest.columns.formats import Format, format_from
from smoothforest.columns.order import declared_order
from smoothforest.columns.table import Coded, Table
from smoothforest.columns.values import DURATION, as_column, as_text, holds_durations
from smoothforest.limits import MAX_COLUMNS, check_limit

Data = np.ndarray | Table
SOURCE_KEY = "smoothforest"  # in the attrs of a pandas frame from `read_table`
_FEW_ROWS = 100  # which are quicker to read cell by cell


def as_data(X: Any) -> Data:
    """A two-dimensional array of numbers, not copied, or else a Table."""
    if isinstance(X, Table):
        return _checked(X)
    if type(X) is not np.ndarray:
        import narwhals.stable.v2 as nw

        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, nw.DataFrame):
            return _from_frame(_checked(frame))
        if hasattr(X, "toarray"):
            raise TypeError("Sparse input is not supported. Convert it with X.toarray().")
        if isinstance(X, np.ma.MaskedArray):
            X = np.where(X.mask, np.nan if X.dtype.kind in "biuf" else None, X.data)  # type: ignore[arg-type]
        array = np.asarray(X)
        X = np.asarray(X, object) if array.dtype.kind in "US" else array  # or numbers beside text would become text
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table with rows and columns, but it has {X.ndim} dimension(s). Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    _checked(X)
    if X.dtype.kind in "biuf":
        return X
    formats = {index: Format(unit=DURATION) for index, column in enumerate(X.T) if holds_durations(column)}
    return Table(None, tuple(map(as_column, X.T)), formats=formats)


def _checked(data: Any) -> Any:
    rows, columns = data.shape
    if not columns:
        raise ValueError(f"X has no columns: 0 feature(s) (shape={data.shape}) while a minimum of 1 is required.")
    if not rows:
        raise ValueError(f"X has no rows: 0 sample(s) (shape={data.shape}) while a minimum of 1 is required.")
    check_limit(columns, MAX_COLUMNS, "columns")
    return data


def _from_frame(frame: Any) -> Table:
    given_names, native = frame.columns, frame.to_native()
    names = tuple(map(_name_text, given_names))
    if len(set(names)) < len(names):
        raise ValueError(f"Two columns of X are both named {max(names, key=names.count)!r}. Rename one of them.")
    columns, categorical, orders, coded = [], set(), {}, {}
    is_pandas = frame.implementation.is_pandas()
    source = json.loads(native.attrs.get(SOURCE_KEY, "{}")) if is_pandas else {}
    written = source.get("formats", {})
    formats = {index: format_from(written[name]) for index, name in enumerate(names) if name in written}
    # Wrapping a column in Narwhals takes longer than predicting a row, so pandas' plain numbers go without.
    for index, series in enumerate((each for _, each in native.items()) if is_pandas else frame.iter_columns()):
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
            columns.append(as_column(series.values))
            continue
        series = frame.get_column(given_names[index]) if is_pandas else series
        values, codes, is_categorical = _read_series(series)
        if values.ndim != 1:
            raise TypeError(f"Column {series.name!r} has several values in each cell.")
        if is_categorical:
            categorical.add(index)
            if order := declared_order(series.to_native()):
                orders[index] = tuple(filter(None, as_text(as_column(np.array(order, object)))))
        if holds_durations(values):
            formats[index] = Format(unit=DURATION)
        values = as_column(values)
        if codes is not None:
            coded[index], values = Coded(values, codes), values[codes]
        columns.append(values)
    is_numbered = given_names == list(range(len(names)))
    table = Table(None if is_numbered else names, tuple(columns), frozenset(categorical), orders, formats)
    return replace(table, encoding=source.get("encoding"), is_numbered=is_numbered, coded=coded)


def _read_series(series: Any) -> tuple[np.ndarray, np.ndarray | None, bool]:
    """The values, or the different ones with each row's code, and whether their type is categorical."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        return series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy(), None, False
    is_categorical = isinstance(dtype, nw.Categorical | nw.Enum)
    if (is_categorical or dtype == nw.String) and len(series) > _FEW_ROWS and (found := _factorised(series)):
        return *found, is_categorical
    if is_categorical:
        return np.fromiter(series.to_list(), object, len(series)), None, True
    return series.to_numpy(), None, False


def _factorised(series: Any) -> Coded | None:
    """By the frame's own library, which makes no Python object for each cell. None unless all cells are text."""
    if series.implementation.is_pandas():
        try:
            codes, distinct = series.to_native().factorize()
        except TypeError:  # a cell holds a list
            return None
        values = distinct.tolist()
    else:
        encoded = series.to_arrow().dictionary_encode()
        codes, values = encoded.indices.cast("int64").fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    if set(map(type, values)) != {str}:  # True and 1 would have been merged
        return None
    return Coded(np.array([*values, None], object), codes)  # a blank's code is -1


def _name_text(name: object) -> str:
    """Wavelengths, years and the levels of a MultiIndex are names too."""
    return " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def take_rows(data: Data, rows: np.ndarray | slice) -> Data:
    return data.take(rows) if isinstance(data, Table) else data[rows]


def names_of(data: Data) -> tuple[str, ...] | None:
    return data.names if isinstance(data, Table) else None


def column_of(data: Data, index: int) -> np.ndarray:
    return data.columns[index] if isinstance(data, Table) else as_column(data[:, index])
