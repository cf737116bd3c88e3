"""A table file as the arguments of `fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from smoothforest.columns import levels, numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Format, Readings
from smoothforest.columns.messages import option
from smoothforest.columns.order import OrderedLabels
from smoothforest.columns.reading import read_numbers, read_values
from smoothforest.columns.table import Table
from smoothforest.columns.text import BLANKS
from smoothforest.tables import targets
from smoothforest.tables.opening import open_sheet
from smoothforest.tables.options import FileOptions, Roles
from smoothforest.tables.predictors import Declared, Read, as_table, read_columns
from smoothforest.tables.sheet import Sheet
from smoothforest.tables.targets import Target


@dataclass(frozen=True)
class TrainingTable:
    X: Table
    targets: list[Target]
    groups: np.ndarray | None
    weights: np.ndarray | None
    times: np.ndarray | None  # numbers or dates
    forced: list[str]  # categories that are kept however many levels they have
    unused: dict[str, str]  # the columns that are not in X, and why
    sheet: Sheet  # the same rows

    @property
    def description(self) -> str:
        return self.sheet.grid.description

    @property
    def target(self) -> Target:
        return self.targets[0]

    @property
    def y(self) -> Any:
        """As `fit` takes it: a column for each of several targets, and ordered classes with their order."""
        if len(self.targets) > 1:
            return np.column_stack([target.values for target in self.targets])
        return OrderedLabels(self.target.values, self.target.order) if self.target.order else self.target.values

    @property
    def target_formats(self) -> dict[str, Format]:
        """For the schema of the model that is saved."""
        return {target.name: target.format for target in self.targets}


def read_for_fitting(path: str, options: FileOptions, roles: Roles, keep_unlabelled: bool = False) -> TrainingTable:
    """A row whose targets are all blank is left out, unless `keep_unlabelled`."""
    with open_sheet(path, options, roles.targets) as sheet:
        declared = Declared.of(sheet, roles)
        tasks = _given_tasks(sheet, roles, declared)
        if not keep_unlabelled:  # first, so that nothing in those rows has a say
            sheet = _labelled_rows(sheet, tasks, declared)
        return _training_table(sheet, roles, tasks, declared)


def _given_tasks(sheet: Sheet, roles: Roles, declared: Declared) -> dict[int, str | None]:
    """For each target's column, the task if the user has said or implied it."""
    tasks: dict[int, str | None] = {}
    others = {"groups": roles.groups, "weights": roles.weights, "time": roles.time}
    taken = {sheet.find(name, option(role)): f"the {role}" for role, name in others.items() if name is not None}
    taken |= {index: "dropped" for name in roles.drop for index in sheet.matches(name)}  # a wildcard spares a target
    for name in roles.targets:
        if (index := sheet.find(name, option("target"))) in taken:
            raise ValueError(f"The target {name!r} cannot also be {taken[index]}.")
        taken[index] = "another target"
        is_levels = index in declared.categories or index in declared.orders
        if index in declared.orders and roles.task == "regression":
            raise ValueError(f"The target {name!r} has ordered levels, which are classes. Leave out {option('task')}.")
        if len(roles.targets) > 1:
            _check_one_of_several(sheet.cells(index))
        is_amount = index in declared.numbers or len(roles.targets) > 1
        tasks[index] = roles.task or ("classification" if is_levels else "regression" if is_amount else None)
    return tasks


def _check_one_of_several(cells: Cells) -> None:
    if not numbers.read(cells).values:
        if not numbers.are_meant(cells):
            raise ValueError(f"Several targets must all be numbers, and {cells.name!r} is not. Fit it by itself.")
        read_numbers(cells)  # which names the stray cell, and offers no other task


def _target_readings(sheet: Sheet, index: int, task: str | None, declared: Declared) -> Readings | None:
    return None if index in declared.orders else targets.target_readings(sheet.cells(index), task)


def _labelled_rows(sheet: Sheet, tasks: dict[int, str | None], declared: Declared) -> Sheet:
    is_blank = np.ones(len(sheet.rows), bool)
    for index, task in tasks.items():
        cells = sheet.cells(index)
        if (found := _target_readings(sheet, index, task, declared)) is not None:
            values = next(iter(found.values.values()))
        elif index in declared.orders:
            values = levels.in_order(cells, declared.orders[index])
        elif index in declared.categories:
            values = levels.as_typed(cells, is_declared=True)
        else:
            values = levels.as_typed(cells)
            levels.note_na(cells)
        if targets.blanks_in(values).all():
            raise ValueError(f"The target {cells.name!r} is blank in every row.")
        is_blank &= targets.blanks_in(values)
    targets.note_unlabelled(cells, is_blank)
    return sheet.take(~is_blank)


def _training_table(sheet: Sheet, roles: Roles, tasks: dict[int, str | None], declared: Declared) -> TrainingTable:
    groups, weights, time = (
        None if name is None else sheet.find(name, "") for name in (roles.groups, roles.weights, roles.time)
    )
    unused = declared.left_out | {
        index: why for index, why in ((groups, "groups"), (weights, "weights")) if index is not None
    }
    unused = {index: why for index, why in unused.items() if index not in tasks}
    candidates = [index for index in sheet.names if index not in unused and index not in tasks]
    unused |= {index: "empty" for index in candidates if sheet.cells(index).among(BLANKS).all()}
    candidates = [index for index in candidates if index not in unused]

    others = {index: _target_readings(sheet, index, task, declared) for index, task in tasks.items()}
    if weights is not None:
        others[weights] = read_numbers(sheet.cells(weights))
    if time is not None:
        others[time] = read_values(sheet.cells(time)) or read_numbers(sheet.cells(time))
    found = {index: each for index, each in others.items() if each is not None}
    read = read_columns(sheet, [index for index in candidates if index != time], declared, found)

    # One text in every row is a remark. Requiring it at prediction time would only get in the way.
    texts = [index for index in candidates if read[index][0].dtype == object and index not in declared.categories]
    remarks = [index for index in texts if len(set(read[index][0].tolist())) == 1 and index not in declared.orders]
    if len(remarks) < len(candidates):
        unused |= dict.fromkeys(remarks, "the same text in every row")
    if not (used := [index for index in candidates if index not in unused]):
        name = sheet.names[next(iter(tasks))]
        raise ValueError(f"There is no column besides {name!r} to predict it from, in {sheet.grid.description}.")
    return TrainingTable(
        as_table(sheet, read, used, declared),
        [_target(sheet, index, task, read, declared) for index, task in tasks.items()],
        None if groups is None else targets.read_groups(sheet.cells(groups), groups in declared.categories),
        None if weights is None else targets.checked_weights(sheet.cells(weights), read[weights][0]),
        None if time is None else targets.complete(sheet.cells(time), read[time][0], "a time"),
        [sheet.names[index] for index in used if index in declared.categories],
        {sheet.names[index]: unused[index] for index in sorted(unused)},
        sheet,
    )


def _target(sheet: Sheet, index: int, task: str | None, read: Read, declared: Declared) -> Target:
    cells = sheet.cells(index)
    if order := declared.orders.get(index):
        written = Format(blanks=cells.hints.blanks)
        return Target(sheet.names[index], levels.in_order(cells, order), "classification", order, written)
    if index in read:
        return targets.numeric_target(cells, *read[index], task)
    return targets.text_target(cells, task, index in declared.categories)
