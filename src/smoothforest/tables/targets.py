"""A sheet's columns that are not predictors: targets, groups, weights and times."""

import re
from typing import NamedTuple

import numpy as np

from smoothforest.columns import levels, numbers
from smoothforest.columns.cells import Cells
from smoothforest.columns.formats import Format, Readings
from smoothforest.columns.messages import option, warn
from smoothforest.columns.reading import are_unique, read_numbers, read_values

_MOST_NUMBERED_CLASSES, _FEWEST_ROWS_PER_CLASS = 10, 3
_CLASS_NAME = re.compile(r"(.*[ _.-])?(class|label|type|category|group|code|species|cluster|status|diagnosis|id)", re.I)
_AMOUNT_NAME = re.compile(r"(.*[ _.-])?(n|num|number|count|children|kids|age|years|days|visits|score)([ _.-].*)?", re.I)


class Target(NamedTuple):
    name: str
    values: np.ndarray  # a blank is NaN or None
    task: str
    order: tuple[str, ...] = ()  # of the classes, if it is declared
    format: Format = Format()
    is_doubtful: bool = False  # a few whole numbers, which could be classes or amounts


def target_readings(cells: Cells, task: str | None) -> Readings | None:
    """None for text."""
    remedy = f"use {option('task', 'classification')}"
    if task == "regression":
        return read_numbers(cells, remedy)
    if task == "classification" and not numbers.read(cells).values:
        return None
    found = read_values(cells, remedy)
    if found is not None and found.kind == "date":
        raise ValueError(f"The target {cells.name!r} holds dates. Convert them to numbers, such as days since a start.")
    return found


def numeric_target(cells: Cells, values: np.ndarray, written: Format, task: str | None) -> Target:
    name, is_blank = str(cells.name), np.isnan(values)
    distinct, counts = np.unique(values[~is_blank], return_counts=True)
    is_whole = bool(((distinct == distinct.round()) & (abs(distinct) < 2**53)).all())
    is_few = is_whole and len(distinct) <= min(_MOST_NUMBERED_CLASSES, max(2, counts.sum() // _FEWEST_ROWS_PER_CLASS))
    is_doubtful = task is None and is_few and len(distinct) > 2
    if task is None:
        is_classes = is_few and (len(distinct) <= 2 or (not written.unit and _look_like_codes(name, distinct, counts)))
        task = "classification" if is_classes else "regression"
    if task == "classification" and is_whole and not written.unit:
        whole = np.where(is_blank, 0, values).astype(np.int64)
        values = np.where(is_blank, np.array(None), whole) if is_blank.any() else whole
    elif task == "classification":
        values = np.where(is_blank, np.array(None), levels.merged(cells))
    return Target(name, values, task, format=written, is_doubtful=is_doubtful)


def _look_like_codes(name: str, distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Classes are numbered from 0 or 1, or like 101, 205 and 310. A count starts there too, but thins out."""
    if (is_class := bool(_CLASS_NAME.fullmatch(name))) or _AMOUNT_NAME.fullmatch(name):
        return is_class
    gaps = np.diff(distinct)
    if distinct[0] in (-1, 0, 1) and distinct[-1] <= len(distinct) + 1:
        thins_out = counts[-1] < 0.4 * counts.mean() and counts[-1] <= counts[-2] <= counts[-3]
        return len(distinct) == 3 or not thins_out
    return bool(distinct[0] > 100 and np.gcd.reduce(distinct.astype(np.int64)) == 1 and gaps.max() > 50)


def text_target(cells: Cells, task: str | None, is_declared: bool) -> Target:
    if task is None and are_unique(cells):
        raise ValueError(
            f"The target {cells.name!r} looks like an identifier, since nearly all its values differ. Check "
            f"{option('target')}, or insist with {option('task')}."
        )
    labels = levels.merged(cells, is_declared)
    return Target(str(cells.name), labels, "classification", format=Format(blanks=cells.hints.blanks))


def blanks_in(values: np.ndarray) -> np.ndarray:
    return np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)


def note_unlabelled(cells: Cells, is_blank: np.ndarray) -> None:
    if count := int(is_blank.sum()):
        warn(f"{count:,} of {len(cells):,} rows have no target and are left out (first at {cells.place(is_blank)}).")


def read_groups(cells: Cells, is_declared: bool) -> np.ndarray:
    return complete(cells, levels.merged(cells, is_declared), "a group")


def complete(cells: Cells, values: np.ndarray, what: str) -> np.ndarray:
    if (is_blank := blanks_in(values)).any():
        raise ValueError(f"Column {cells.name!r} must give every row {what}, but {cells.place(is_blank)} is blank.")
    return values


def checked_weights(cells: Cells, weights: np.ndarray) -> np.ndarray:
    if (is_negative := complete(cells, weights, "a weight") < 0).any():
        raise ValueError(
            f"Column {cells.name!r} holds weights, which cannot be negative, but {cells.quote(is_negative)}."
        )
    return weights
