"""Sheets of runs: read for `suggest`, and continued in the way that they are written."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smoothforest.columns import levels, numbers
from smoothforest.columns.cells import Cells, Hints, text_of, text_store
from smoothforest.columns.formats import Format
from smoothforest.columns.reading import read_numbers
from smoothforest.columns.table import Table
from smoothforest.columns.text import VALUE_BLANKS, listed, name_key
from smoothforest.columns.values import as_text, level_text
from smoothforest.suggesting.campaign import Columns
from smoothforest.suggesting.records import is_forecast, is_note
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import STANDARD_INPUT, FileOptions, Roles
from smoothforest.tables.predictors import Declared, as_table, read_columns
from smoothforest.tables.sheet import Sheet
from smoothforest.tables.totals import without_totals


class RunSheet(NamedTuple):
    names: list[str]  # of every column, in order
    targets: list[str]
    table: Table  # the columns that may be settings
    results: np.ndarray
    formats: dict[str, Format]
    cells: dict[str, Cells]  # none, if there are no runs

    @classmethod
    def empty(cls, names: Sequence[str], targets: Sequence[str]) -> "RunSheet":
        others = tuple(name for name in names if name not in targets)
        table = Table(others, (np.empty(0),) * len(others))
        return cls(list(dict.fromkeys([*names, *targets])), list(targets), table, np.empty((0, len(targets))), {}, {})

    def column(self, name: str, new: np.ndarray, with_runs: bool) -> Cells:
        """New values in the column's own unit and decimal mark, so that the grown sheet reads as one."""
        mark = "comma" if any(each.convention == "comma" for each in self.formats.values()) else "point"
        unit = self.formats.get(name, Format()).unit
        texts = [_spelt(value, unit, mark) for value in new.tolist()]
        old = self.cells.get(name) if with_runs else None
        above = [""] * len(self.results) * with_runs if old is None else old.texts
        store = text_store(np.array([*above, *texts], object))
        if old is not None and not old.store.unit:  # a workbook's dates and numbers keep their type
            store = store._replace(typed=np.append(old.typed, np.full(len(new), None, old.typed.dtype)))
        return Cells(name, store, np.arange(len(above) + len(texts)), Hints(decimal=mark))


def _spelt(value: object, unit: str, mark: str) -> str:
    if not isinstance(value, float) or np.isnan(value):
        return value if isinstance(value, str) else ""
    if unit == numbers.TRUTH:
        return "TRUE" if value else "FALSE"
    if unit in numbers.CLOCKS:
        has_seconds = unit == numbers.CLOCKS[1]
        clock = text_of(datetime.timedelta(seconds=round(value) if has_seconds else 60 * round(value / 60)))
        return clock if has_seconds else clock.removesuffix(":00")
    digits = f"{100 * value:.12g}" if unit == "%" else str(level_text(value))
    digits = digits.replace(".", ",") if mark == "comma" else digits
    return digits + unit if unit in ("", "%") else f"{digits} {unit}"


@contextmanager
def _open_runs(path: str, options: FileOptions, wanted: Sequence[str]) -> Iterator[Sheet]:
    """A design's centre point is the mean of other runs on purpose, so only plain totals are left out."""
    with open_sheet(path, options._replace(totals="keep"), wanted) as sheet:
        yield without_totals(replace(sheet, options=options), is_for_predicting=True)


def read_runs(path: str, options: FileOptions, roles: Roles, declared_settings: Sequence[str]) -> RunSheet:
    with ExitStack() as stack:
        try:
            sheet = stack.enter_context(_open_runs(path, options, roles.targets))
        except ValueError:
            if header := _lone_header(path, options):
                targets = [name_in(header, name, "--target") for name in roles.targets]
                dropped = {name_in(header, name, "--drop") for name in roles.drop if not set(name) & set("*?")}
                return RunSheet.empty([name for name in header if name not in dropped], targets)._replace(names=header)
            raise
        return _runs_in(sheet, roles, {sheet.find(name, "a range or values") for name in declared_settings})


def _lone_header(path: str, options: FileOptions) -> list[str]:
    """The names, if the file holds nothing else."""
    if path != STANDARD_INPUT:
        with suppress(ValueError), open_sheet(path, options._replace(header_line=0, totals="keep")) as sheet:
            return [name for name in sheet.grid.texts(sheet.rows)[0] if name] if len(sheet.rows) == 1 else []
    return []


def _runs_in(sheet: Sheet, roles: Roles, declared_settings: set[int]) -> RunSheet:
    targets, declared = [sheet.find(name, "--target") for name in roles.targets], Declared.of(sheet, roles)
    if len(set(targets)) < len(targets) or declared_settings & {*targets, *declared.left_out}:
        raise ValueError("A column can be named in only one of --target, --drop, and --range or --values, and once.")

    def may_be_setting(index: int, name: str) -> bool:
        # Predictions that were pasted in without their header have no name.
        is_unnamed = name == f"column {index + 1}" and index > max(targets) and sheet.options.header_line != 0
        return index in declared_settings or not (is_forecast(name) or is_note(name) or is_unnamed)

    others = {index: name for index, name in sheet.names.items() if index not in [*targets, *declared.left_out]}
    used = [index for index, name in others.items() if may_be_setting(index, name)]
    measured = [index for index in targets if not sheet.cells(index).among(VALUE_BLANKS).all()]
    remedy = "give a failed run a poor result"
    read = read_columns(sheet, used, declared, {index: read_numbers(sheet.cells(index), remedy) for index in measured})
    results = [read[index][0] if index in measured else np.full(len(sheet.rows), np.nan) for index in targets]
    return RunSheet(
        list(sheet.names.values()),
        [sheet.names[index] for index in targets],
        as_table(sheet, read, used, declared),
        np.column_stack(results),
        {sheet.names[index]: written for index, (_, written) in read.items()},
        {name: sheet.cells(index) for index, name in sheet.names.items()},
    )


def read_candidates(path: str, options: FileOptions, runs: RunSheet | None) -> Columns:
    """The columns that the runs have, by their names there and spelt as there. With no runs, all of them."""
    options = FileOptions(decimal=options.decimal, blank=options.blank)  # the others describe the sheet of runs
    with _open_runs(path, options, ()) as sheet:
        names = sheet.names.values() if runs is None else runs.table.names or ()
        places = {name: sheet.find(name, "the candidates") for name in names if sheet.matches(name)}
        known = {} if runs is None else dict(zip(names, runs.table.columns, strict=True))
        texts = {name: as_text(known[name]) for name in places if name in known and known[name].dtype == object}
        read = read_columns(
            sheet, [places[name] for name in places if name not in texts], Declared.of(sheet, Roles()), {}
        )
        for name, run in texts.items():
            read[places[name]] = levels.matched(sheet.cells(places[name]), sorted(set(filter(None, run)))), Format()
        return {name: read[index][0] for name, index in places.items()}


def name_in(names: Sequence[str], name: str, flag: str) -> str:
    """Letter case counts only where it tells columns apart."""
    if alike := [each for each in names if each == name] or [
        each for each in names if name_key(each) == name_key(name)
    ]:
        return alike[0]
    raise ValueError(f"There is no column {name!r} for {flag}. The columns are {listed(names, 20)}.")
