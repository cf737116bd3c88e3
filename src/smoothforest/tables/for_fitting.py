"""A table file as the arguments of `fit`: deciding what each column is."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smoothforest.columns.inference import looks_like_identifier
from smoothforest.columns.schema import DataWarning
from smoothforest.columns.table import Table
from smoothforest.columns.values import is_mostly_numbers
from smoothforest.tables import dates, levels, numbers
from smoothforest.tables.cells import Cells, Sheet
from smoothforest.tables.layout import open_sheet
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.spelling import Format, Readings, settle
from smoothforest.tables.text import BLANKS, VALUE_BLANKS

_MOST_NUMBERED_CLASSES, _FEWEST_ROWS_PER_CLASS = 10, 3
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|index|row([ _.]?(no|number))?|no\.?|#|column 1|unnamed: 0|__index_level_0__)"
    r"|.*[a-z](ID|Id)"
)
_NONE = frozenset({"none", "None", "NONE"})


class Target(NamedTuple):
    name: str
    values: np.ndarray
    task: str


@dataclass(frozen=True)
class TrainingTable:
    X: Table
    target: Target
    groups: np.ndarray | None
    forced: list[str]  # categories that are kept however many levels they have
    formats: dict[str, Format]
    unused: dict[str, str]  # the columns that are not in X, and why
    description: str


def read_for_fitting(path: str, options: FileOptions, roles: Roles) -> TrainingTable:
    with open_sheet(path, options, [roles.target]) as sheet:
        return _training_table(sheet, options, roles)


def _training_table(sheet: Sheet, options: FileOptions, roles: Roles) -> TrainingTable:
    target = sheet.find(roles.target, "--target")
    groups = None if roles.groups is None else sheet.find(roles.groups, "--groups")
    categories = {sheet.find(name, "--category") for name in roles.category}
    numeric = {sheet.find(name, "--number") for name in roles.number}
    kept = sheet.without(roles.drop).names
    task = _given_task(roles.task, target in categories, target in numeric)
    if target == groups or target not in kept:
        raise ValueError(f"The target {roles.target!r} cannot also be {'the groups' if target in kept else 'dropped'}.")
    for index in categories & numeric:
        raise ValueError(f"Column {sheet.names[index]!r} cannot be both a --category and a --number.")

    sheet = _with_targets(sheet, target, options, task)
    unused = {name: "dropped" for index, name in sheet.names.items() if index not in kept}
    readings, columns = {}, {}
    for index, name in kept.items():
        cells = sheet.cells(sheet.find(name, "a feature"))
        if index == groups:
            continue
        if index == target:
            found = _target_readings(cells, options, task)
        elif all(text in BLANKS for text in cells.spellings.texts):
            unused[name] = "empty"
            continue
        elif index in categories:
            columns[index] = levels.as_typed(cells)
            continue
        else:
            found = _feature_readings(cells, options, index in numeric)
        if found is not None:
            readings[index] = found
        elif index != target:
            columns[index] = levels.as_typed(cells) if _are_unique(cells) else levels.merged(cells)

    # One text in every row is a remark. Requiring it at prediction time would only get in the way.
    remarks = [index for index in columns.keys() - categories if len(set(columns[index].tolist())) == 1]
    for index in remarks if len(remarks) < len(columns) + len(readings.keys() - {target}) else ():
        unused[kept[index]] = "the same text in every row"
        del columns[index]
    declared, formats = set(columns), {}
    for index, (values, spelling) in settle(readings, {}).items():
        columns[index], formats[kept[index]] = values, spelling
    y = _target(sheet.cells(target), columns.pop(target, None), formats.get(kept[target]), task, target in categories)
    if not columns:
        raise ValueError(f"There is no column besides {y.name!r} to predict it from, in {sheet.grid.description}.")
    order = sorted(columns)
    X = Table(
        tuple(kept[index] for index in order),
        tuple(columns[index] for index in order),
        frozenset(position for position, index in enumerate(order) if index in declared),
    )
    if groups is not None:
        unused[sheet.names[groups]] = "groups"
    forced = [kept[index] for index in order if index in categories]
    group_names = None if groups is None else _groups(sheet.cells(groups), groups in categories)
    return TrainingTable(X, y, group_names, forced, formats, unused, sheet.grid.description)


def _given_task(task: str | None, is_category: bool, is_number: bool) -> str | None:
    return task or ("classification" if is_category else "regression" if is_number else None)


def _with_targets(sheet: Sheet, target: int, options: FileOptions, task: str | None) -> Sheet:
    """Without the rows whose target is blank, so that nothing in them has a say."""
    cells = sheet.cells(target)
    is_blank = cells.among(VALUE_BLANKS)
    if (is_blank != cells.among(BLANKS)).any() and _target_readings(cells, options, task) is None:
        is_blank = cells.among(BLANKS)
    if is_blank.all():
        raise ValueError(f"The target {cells.name!r} is blank in every row.")
    if count := int(is_blank.sum()):
        message = (
            f"{count:,} of {len(cells):,} rows have no target and are left out (first at {cells.place(is_blank)})."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return replace(sheet, rows=sheet.rows[~is_blank])


def _are_unique(cells: Cells) -> bool:
    n_distinct = sum(text not in BLANKS for text in cells.distinct.texts)
    return looks_like_identifier(n_distinct, len(cells) - int(cells.among(BLANKS).sum()))


def _are_levels(cells: Cells, values: np.ndarray) -> bool:
    """Whether texts that could be read as numbers are levels all the same: 007, or None beside 1 and 2."""
    if np.isnan(values).all() or numbers.are_codes(cells):
        return True
    if _NONE.isdisjoint(cells.spellings.texts):
        return False
    known = values[~np.isnan(values)]
    return not is_mostly_numbers(len(known), len(np.unique(known)), len(known) + int(cells.among(_NONE).sum()))


def _readings(cells: Cells, options: FileOptions, is_number: bool, remedy: str) -> Readings | None:
    """None for text."""
    found = numbers.read(cells, options.decimal)
    for values in found.values.values():
        numbers.refuse_infinity(cells, values)
        return found if is_number or not _are_levels(cells, values) else None
    if not is_number:
        if (found := dates.read(cells, options.dates)).values:
            return found
        if dates.are_meant(cells):
            raise ValueError(f"{dates.fault(cells, options.dates)} Correct or blank that cell{remedy}.")
    if is_number or (not numbers.are_codes(cells) and numbers.are_meant(cells)):
        raise ValueError(f"{numbers.fault(cells, options.decimal)} Correct or blank that cell{remedy}.")
    return None


def _feature_readings(cells: Cells, options: FileOptions, is_number: bool) -> Readings | None:
    found = _readings(cells, options, is_number, ", or name the column in --category or --drop")
    if found is None or is_number or found.kind == "date" or not _IDENTIFIER_NAME.fullmatch(cells.name):
        return found
    # Row numbers would let the model learn from the order of the rows.
    return None if all(text.isdigit() or not text for text in cells.distinct.texts) and _are_unique(cells) else found


def _target_readings(cells: Cells, options: FileOptions, task: str | None) -> Readings | None:
    if task == "classification" and not numbers.read(cells, options.decimal).values:
        return None
    found = _readings(cells, options, task == "regression", ", or use --task classification")
    if found is not None and found.kind == "date":
        raise ValueError(f"The target {cells.name!r} holds dates. Convert them to numbers, such as days since a start.")
    return found


def _target(
    cells: Cells, values: np.ndarray | None, spelling: Format | None, task: str | None, as_typed: bool
) -> Target:
    if values is None or spelling is None:
        if task is None and _are_unique(cells):
            raise ValueError(
                f"The target {cells.name!r} looks like an identifier, since nearly all its values differ. Check "
                "--target, or insist with --task."
            )
    else:
        n_distinct, is_whole = len(np.unique(values)), bool(((values == values.round()) & (abs(values) < 2**53)).all())
        is_few = n_distinct <= min(_MOST_NUMBERED_CLASSES, max(2, len(values) // _FEWEST_ROWS_PER_CLASS))
        if task == "regression" or (task is None and not (is_whole and is_few)):
            return Target(cells.name, values, "regression")
        if is_whole and not spelling.unit:
            return Target(cells.name, values.astype(np.int64), "classification")
    return Target(cells.name, levels.as_typed(cells) if as_typed else levels.merged(cells), "classification")


def _groups(cells: Cells, as_typed: bool) -> np.ndarray:
    if (is_blank := cells.among(BLANKS)).any():
        raise ValueError(f"Column {cells.name!r} must give every row a group, but {cells.place(is_blank)} is blank.")
    return levels.as_typed(cells) if as_typed else levels.merged(cells)
