"""A sheet's columns as numbers, dates and levels, by the shared rules and by what the user says of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from smoothforest.columns import levels
from smoothforest.columns.formats import Format, Readings
from smoothforest.columns.messages import option
from smoothforest.columns.reading import are_unique, read_feature, read_numbers, refuse_placeholders, settle_new
from smoothforest.columns.table import Table
from smoothforest.tables.options import Roles
from smoothforest.tables.sheet import Sheet

Read = dict[int, tuple[np.ndarray, Format]]  # by column of the sheet


@dataclass(frozen=True)
class Declared:
    """What the user or the file says that columns are, by column of the sheet."""

    categories: set[int]
    numbers: set[int]
    orders: dict[int, tuple[str, ...]]
    left_out: dict[int, str]  # and why

    @classmethod
    def of(cls, sheet: Sheet, roles: Roles) -> "Declared":
        categories = {sheet.find(name, option("category")) for name in roles.category}
        numbers = {sheet.find(name, option("number")) for name in roles.number}
        orders = {sheet.find(name, option("order")): tuple(order) for name, order in roles.order}
        for index in numbers & (categories | orders.keys()) | categories & orders.keys():
            raise ValueError(
                f"Column {sheet.names[index]!r} can be named in only one of "
                f"{option('category')}, {option('number')} and {option('order')}."
            )
        stores = sheet.grid.stores
        orders = {
            index: stores[index].order for index in sheet.names.keys() - categories - numbers if stores[index].order
        } | orders
        kept = sheet.find_patterns(roles.keep, option("keep")) if roles.keep else sheet.names.keys()
        left_out = dict.fromkeys(sheet.names.keys() - kept, "not kept")
        return cls(
            categories,
            numbers,
            orders,
            left_out | dict.fromkeys(sheet.find_patterns(roles.drop, option("drop")), "dropped"),
        )


def read_columns(sheet: Sheet, indices: Collection[int], declared: Declared, others: dict[int, Readings]) -> Read:
    """`others` are settled along with these columns, since a file has one decimal mark and one order of dates."""
    readings, texts = dict(others), {}
    for index in indices:
        cells = sheet.cells(sheet.find(sheet.names[index], "a feature"))
        if index in declared.orders:
            texts[index] = levels.in_order(cells, declared.orders[index])
        elif index in declared.categories:
            texts[index] = levels.as_typed(cells, is_declared=True)
        elif (found := read_numbers(cells) if index in declared.numbers else read_feature(cells)) is not None:
            readings[index] = found
        else:
            texts[index] = levels.as_typed(cells) if are_unique(cells) else levels.merged(cells)
    settled = settle_new(readings)
    for index, (values, _) in settled.items():
        if readings[index].kind == "number" and index not in declared.numbers:
            refuse_placeholders(sheet.cells(index), values)
    return settled | {index: (each, Format(blanks=sheet.cells(index).hints.blanks)) for index, each in texts.items()}


def as_table(sheet: Sheet, read: Read, indices: Sequence[int], declared: Declared) -> Table:
    places = list(enumerate(indices))
    return Table(
        tuple(sheet.names[index] for index in indices),
        tuple(read[index][0] for index in indices),
        frozenset(place for place, index in places if read[index][0].dtype == object),
        {place: declared.orders[index] for place, index in places if index in declared.orders},
        {place: read[index][1] for place, index in places},
        sheet.grid.encoding,
    )
