"""What looks wrong with a table, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from smoothforest.assessment.record import N_FOLDS
from smoothforest.columns.inference import looks_like_identifier
from smoothforest.columns.repeats import copy_units
from smoothforest.columns.schema import Schema
from smoothforest.explaining.wording import could_be_years
from smoothforest.study import leaks
from smoothforest.study.pipelines import stages_of
from smoothforest.study.refitting import Refitter
from smoothforest.tasks.task import Classification, Regression
from smoothforest.trees.sample import Sample

_MOST_NAMED, _FEWEST_VALUES_OF_A_MEASUREMENT = 8, 10
_NOTABLE_COPIES = 0.05  # as a share of the rows; fewer change nothing


def suspects(estimator: Any, target: str | None = None, *, places: Sequence[str] | None = None) -> list[str]:
    """Notes on the rows that an estimator was fitted on, the gravest first.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One of ours that was fitted in this process, or a Pipeline that ends in one.
    target : str, optional
        The name to call y by. Several targets have their own.
    places : sequence of str, optional
        What to call each row, such as "line 7". By default its position, counting from 0.

    Returns
    -------
    list of str
        Names and labels are quoted as Python does, so a note holds no control characters.
    """
    stages = stages_of(estimator)
    if of_targets := stages.by_target():
        notes = (note for name, each in of_targets.items() for note in suspects(each, name, places=places))
        return list(dict.fromkeys(notes))
    record, schema = stages.estimator.get_record(), stages.named_schema()
    sample, the_target = Refitter(record).sample, "The target" if target is None else f"The target {target!r}"
    copies = copy_units(sample.X, _as_numbers(sample))
    originals = sample.take(np.unique(copies, return_index=True)[1])  # in pasted rows, any column would fix the target
    return [
        *_of_target(_CHECKS[sample.task.name](originals, schema), the_target),
        *_of_wild_rows(getattr(stages.estimator, "wild_rows_", ()), places, the_target),
        *(_of_given_groups(sample, copies) if record.has_groups else _of_hidden_groups(sample, schema, copies)),
        *_of_columns(sample, schema),
    ]


def _as_numbers(sample: Sample) -> np.ndarray:
    return sample.targets[:, 0] if sample.labels is None else sample.labels.astype(np.float64)


class _NumberChecks:
    as_identifier = "its values count up like row numbers"

    def __init__(self, sample: Sample, schema: Schema) -> None:
        self.sample, self.schema, self.y = sample, schema, _as_numbers(sample)
        self.n_distinct = len(np.unique(self.y))

    def is_identifier(self) -> bool:
        return _is_serial(self.y)

    def is_measured(self) -> bool:
        return self.n_distinct >= _FEWEST_VALUES_OF_A_MEASUREMENT

    def further_notes(self) -> Iterator[str]:
        return iter(())


class _ClassChecks(_NumberChecks):
    as_identifier = "nearly all its values differ"

    def is_identifier(self) -> bool:
        return looks_like_identifier(self.n_distinct, len(self.y))

    def is_measured(self) -> bool:
        return False

    def further_notes(self) -> Iterator[str]:
        rare, confined, labels = [], [], self.sample.task.in_user_terms(self.sample.targets)
        for label in np.unique(labels).tolist():
            units = self.sample.units[labels == label]
            if len(units) < N_FOLDS:
                rare.append(f"{label!r} ({len(units)})")
            elif units.min() == units.max():
                confined.append(repr(label))
        if rare:
            yield (
                f"Too few rows to learn or test {_named('the class', 'the classes', rare)}. Check for misspelt labels, "
                "or merge rare classes."
            )
        if confined:
            yield (
                f"A single group has all the rows of {_named('the class', 'each of the classes', confined)}. Leaving "
                "that group out leaves nothing to learn the class from, so the scores count its rows as missed."
            )


_CHECKS = {Regression.name: _NumberChecks, Classification.name: _ClassChecks}


def _of_target(checks: _NumberChecks, the_target: str) -> Iterator[str]:
    if checks.n_distinct == 1:
        yield f"{the_target} has a single value, so there is nothing to learn. Check that it is the right column."
    elif checks.is_identifier():
        yield f"{the_target} looks like an identifier, since {checks.as_identifier}. Check that it is the right column."
    else:
        yield from _of_giveaways(checks.sample, checks.schema, checks.y, checks.is_measured(), the_target)
        yield from checks.further_notes()


def _of_giveaways(sample: Sample, schema: Schema, y: np.ndarray, is_measured: bool, the_target: str) -> Iterator[str]:
    copies, deciders, blanks = [], [], []
    for index, x in enumerate(sample.X.T):
        is_ordered = bool(sample.is_numeric[index])
        if (is_ordered or not is_measured) and leaks.is_copy(x, y, is_measured):
            copies.append(schema.label(index))
        elif not is_measured and leaks.blanks_mark_a_class(x, y):
            blanks.append(schema.label(index))
        elif sample.n_columns > 1 and leaks.all_but_decides(x, y, is_measured, is_ordered):
            deciders.append(schema.label(index))
    caution = (
        "That gives the answer away and makes the score meaningless, unless it is really known before the target is."
    )
    if copies:
        yield f"{the_target} looks like a copy of {_columns(copies)}, perhaps rescaled or relabelled. {caution}"
    if blanks:
        yield f"{the_target} has a class that is marked almost exactly by the blanks in {_columns(blanks)}. {caution}"
    if deciders:
        yield f"{the_target} is all but decided by {_named('column', 'any of the columns', deciders)} alone. {caution}"


def _of_wild_rows(rows: Sequence[int], places: Sequence[str] | None, the_target: str) -> Iterator[str]:
    if len(rows):
        if places is None:
            where = f"{_named('row', 'rows', [str(row) for row in rows])} (counting from 0)"
        else:
            where = _listed([places[row] for row in rows])
        yield (
            f"{the_target} lies far from all its other values in {where}, and nothing explains it. That is left out of "
            "the fit and the scores as a typo. To keep it, give a range that holds it (--target-range on the command "
            "line, target_range= in Python)."
        )


def _of_given_groups(sample: Sample, copies: np.ndarray) -> Iterator[str]:
    n_parted = len(np.unique(copies * sample.n_units + sample.units)) - len(np.unique(copies))
    if n_parted and leaks.cannot_coincide(sample.X, copies):
        yield (
            f"{n_parted:,} {'row is a copy' if n_parted == 1 else 'rows are copies'} of a row in another group, to the "
            "last digit of measurements that hardly coincide by chance. The scores and intervals are too optimistic."
        )


def _of_hidden_groups(sample: Sample, schema: Schema, copies: np.ndarray) -> Iterator[str]:
    advice = "(--groups on the command line, groups= in Python)"
    for index in leaks.subject_columns(sample, schema)[:1]:
        yield (
            f"Column {schema.label(index)} looks like the code of a subject or batch, whose rows resemble each other. "
            f"The scores are too good for new ones, unless that column is given as the groups {advice}."
        )
    n_copies = len(sample) - len(np.unique(copies))
    if n_copies >= _NOTABLE_COPIES * len(sample) and leaks.cannot_coincide(sample.X, copies):
        found = f"{n_copies:,} of {len(sample):,} rows {'is a copy' if n_copies == 1 else 'are copies'} of another row."
        yield f"{found} Copies are always left out together, so they do not flatter the scores."
    one_of_each = np.unique(sample.units, return_index=True)[1]
    if not np.array_equal(sample.X, sample.X[one_of_each[sample.units]], equal_nan=True):
        yield (
            f"The {len(sample):,} rows look like replicates of {sample.n_units:,} specimens, since most have a near "
            "twin. Twins are left out together, so the scores and intervals are for new specimens. If you know each "
            f"row's specimen, give it as the group {advice}."
        )


def _of_columns(sample: Sample, schema: Schema) -> Iterator[str]:
    unused, serial, constant = [], [], []
    for index, (column, x) in enumerate(zip(schema.columns, sample.X.T, strict=True)):
        if column.kind == "identifier":
            unused.append(schema.label(index))
        elif np.isnan(x).all() or (x == x[0]).all():
            constant.append(schema.label(index))
        elif column.kind == "number" and not could_be_years(column) and _is_serial(x):
            serial.append(schema.label(index))
    if serial:
        yield (
            f"The values count up like row numbers in {_columns(serial)}. The model uses them, and so can learn from "
            "the order of the rows. Drop any column that only identifies a row."
        )
    if unused:
        yield f"The model does not use {_columns(unused)}, where nearly every value differs, as identifiers do."
    if constant and len(sample) > 1:
        yield f"Every row is the same in {_columns(constant)}, from which nothing can be learnt."


def _is_serial(values: np.ndarray) -> bool:
    """Whole numbers, all different, that leave few gaps."""
    is_dense = np.ptp(values) < 1.25 * len(values) and (values == values.round()).all()
    return bool(len(values) >= 20 and is_dense and len(np.unique(values)) == len(values))


def _columns(labels: Sequence[str]) -> str:
    return _named("column", "columns", labels)


def _named(one: str, several: str, items: Sequence[str]) -> str:
    return f"{one if len(items) == 1 else several} {_listed(items)}"


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1:,} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
