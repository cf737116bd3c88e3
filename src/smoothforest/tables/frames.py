"""A table file as a data frame."""

import json
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from smoothforest.columns.frames import SOURCE_KEY
from smoothforest.columns.messages import called_by
from smoothforest.columns.options import DATE_ORDERS, DECIMAL_MARKS
from smoothforest.columns.schema import Schema
from smoothforest.columns.table import Table
from smoothforest.tables.for_predicting import model_inputs
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import TOTALS, FileOptions, Roles
from smoothforest.tables.predictors import Declared, as_table, read_columns

Names = str | Sequence[str]
Blank = str | float


def read_table(
    path: str | os.PathLike[str],
    *,
    backend: str = "pandas",
    model: Any = None,
    keep: Names = (),
    drop: Names = (),
    category: Names = (),
    number: Names = (),
    order: Mapping[str, Sequence[Any]] | None = None,
    blank: Blank | Sequence[Blank] | Mapping[str, Blank | Sequence[Blank]] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_line: int | None = None,
    data_line: int | None = None,
    totals: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    first_year: int | None = None,
) -> Any:
    """Read a CSV, TSV, Excel or Parquet file as the command line does.

    Titles, rows of units, totals and footnotes are skipped with a `DataWarning`. Where a value could mean two things,
    a `ValueError` names its line and the argument that settles it.

    Parameters
    ----------
    path : str or path
        The file. The end of its name tells a workbook or a Parquet file from text.
    backend : {"pandas", "polars"}, default="pandas"
        The kind of frame.
    model : fitted estimator, optional
        Return just this model's columns, in its order, each read as it was at fit time.
    keep, drop : str or list of str, optional
        The only columns to read, and columns to leave out. `*` stands for any text and `?` for any character.
    category : str or list of str, optional
        Columns to read as levels exactly as typed, even numbers and `NA`.
    number : str or list of str, optional
        Columns to read as numbers, even `007`, row numbers and -999.
    order : dict, optional
        For each ordered column, its levels from the lowest.
    blank : str, number, list or dict, optional
        Further texts or numbers that mean a blank: in every column, or as a dict in the columns that it names.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        Of a text file, such as "utf-8" or "cp1252".
    delimiter : str, optional
        The character between the columns of a text file.
    header_line : int, optional
        The line with the names, counted from 1, or 0 if there is none.
    data_line : int, optional
        The first line of data.
    totals : {"skip", "keep"}, optional
        Skip rows that may be totals or means of others, or keep even those that surely are.
    decimal : {"point", "comma"}, optional
        The decimal mark.
    dates : {"day-first", "month-first", "year-first"}, optional
        The order in dates such as 01/02/03.
    first_year : int, optional
        The earliest year that two digits can mean.

    Returns
    -------
    DataFrame
        Columns of float64, dates in UTC, text, and categoricals where `category` or `order` says so. Times and
        durations are seconds. A pandas frame carries the file's formats in `attrs`, for a model to keep.
    """
    _check_choice("backend", backend, ("pandas", "polars"))
    _check_choice("totals", totals, (None, *TOTALS))
    _check_choice("decimal", decimal, (None, *DECIMAL_MARKS))
    _check_choice("dates", dates, (None, *DATE_ORDERS))
    for name, line, least in (
        ("header_line", header_line, 0),
        ("data_line", data_line, 1),
        ("first_year", first_year, 1),
    ):
        if line is not None and not (isinstance(line, int | np.integer) and line >= least):
            raise ValueError(f"{name} must be a whole number of at least {least}, but is {line!r}.")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one character, but is {delimiter!r}.")
    try:
        library = import_module(backend)
    except ImportError as error:
        raise ImportError(f"read_table returns a {backend} frame. Run: pip install {backend}") from error

    by_column = blank.items() if isinstance(blank, Mapping) else [(None, blank)]
    blanks = [text if name is None else f"{name}={text}" for name, each in by_column for text in _texts(each)]
    options = FileOptions(
        sheet,
        encoding,
        delimiter,
        header_line,
        data_line,
        totals,
        decimal,
        dates,
        first_year and int(first_year),
        blanks,
    )
    orders = [(name, _texts(levels)) for name, levels in (order or {}).items()]
    roles = Roles(drop=_texts(drop), keep=_texts(keep), category=_texts(category), number=_texts(number), order=orders)
    if model is not None and (roles.keep or roles.category or roles.number or orders):
        raise ValueError("A model has settled what its columns are, so leave out keep, category, number and order.")
    schema: Schema | None = None if model is None else model.get_model().schema

    with called_by("read_table"), open_sheet(os.fspath(path), options, schema=schema) as found:
        if schema is not None:
            return _as_frame(library, model_inputs(found.without(roles.drop), schema), set())
        for name in blank if isinstance(blank, Mapping) else ():
            found.find_all(name, "blank")
        declared = Declared.of(found, roles)
        used = [index for index in found.names if index not in declared.left_out]
        table = as_table(found, read_columns(found, used, declared, {}), used, declared)
        return _as_frame(library, table, {place for place, index in enumerate(used) if index in declared.categories})


def _check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, but is {value!r}.")


def _texts(given: Any) -> list[str]:
    return [str(each) for each in ([given] if np.isscalar(given) else given)]


def _as_frame(library: Any, table: Table, categories: set[int]) -> Any:
    is_polars, columns = library.__name__ == "polars", {}
    for index, values in enumerate(table.columns):
        order, column = table.orders.get(index), values
        if values.dtype == object and is_polars:
            kind = library.Enum(order) if order else library.Categorical if index in categories else library.String
            column = library.Series(values.tolist(), dtype=kind)
        elif order or index in categories:
            column = library.Categorical(values, order, ordered=bool(order))
        columns[index if table.names is None else table.names[index]] = column
    if is_polars:
        return library.DataFrame({str(name): column for name, column in columns.items()}, nan_to_null=True)
    frame = library.DataFrame(columns, copy=False)
    formats = {name: table.formats[index]._asdict() for index, name in enumerate(table.names or ())}
    # As one text, since pandas copies attrs deeply whenever a column is taken.
    frame.attrs[SOURCE_KEY] = json.dumps({"encoding": table.encoding, "formats": formats})
    return frame
