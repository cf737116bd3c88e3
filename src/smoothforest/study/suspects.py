"""What looks wrong with a table, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from smoothforest.assessment.record import N_FOLDS
from smoothforest.columns.inference import looks_like_identifier
from smoothforest.columns.repeats import copy_units, look_like_replicates
from smoothforest.columns.schema import Schema
from smoothforest.estimators.base import Estimator
from smoothforest.study.validation import remembered
from smoothforest.trees.sample import Sample

_MOST_NAMED = 8
_FEWEST_ROWS_FOR_A_COPY = _FEWEST_VALUES_OF_A_MEASUREMENT = 10


def suspects(estimator: Estimator, target: str | None = None) -> list[str]:
    """Notes on the rows that an estimator was fitted on, the gravest first. `target` is the name to call y by.

    Names and labels are quoted as Python does, so a note holds no control characters.
    """
    sample, schema = remembered(estimator)[1], estimator.get_model().schema
    y = sample.targets[:, 0] if sample.labels is None else sample.labels.astype(np.float64)
    the_target = "The target" if target is None else f"The target {target!r}"
    copies = copy_units(sample.X, y)
    originals = np.unique(copies, return_index=True)[1]  # among pasted rows, any column would seem to fix the target
    of_target = _of_target(sample.take(originals), schema, y[originals], the_target)
    return [*of_target, *_of_rows(sample, copies), *_of_columns(sample, schema)]


def _of_target(sample: Sample, schema: Schema, y: np.ndarray, the_target: str) -> Iterator[str]:
    n_distinct = len(np.unique(y))
    if n_distinct == 1:
        yield f"{the_target} has a single value, so there is nothing to learn. Check that it is the right column."
        return
    if _is_serial(y) if sample.labels is None else looks_like_identifier(n_distinct, len(y)):
        how = "its values count up like row numbers" if sample.labels is None else "nearly all its values differ"
        yield f"{the_target} looks like an identifier, since {how}. Check that it is the right column."
        return
    is_measured = sample.labels is None and n_distinct >= _FEWEST_VALUES_OF_A_MEASUREMENT
    candidates = np.flatnonzero(schema.is_numeric).tolist() if is_measured else range(sample.n_columns)
    if copies := [schema.label(index) for index in candidates if _is_copy(sample.X[:, index], y, is_measured)]:
        yield (
            f"{the_target} looks like a copy of {_columns(copies)}, perhaps rescaled or relabelled. That gives the "
            "answer away and makes the score meaningless, unless it is really known before the target is."
        )
    if sample.labels is not None and sample.task.classes is not None:
        pairs = np.unique(sample.units * len(sample.task.classes) + sample.labels)
        counts = zip(sample.task.classes.tolist(), np.bincount(pairs % len(sample.task.classes)).tolist(), strict=False)
        if rare := [f"{label!r} ({count})" for label, count in counts if 0 < count < N_FOLDS]:
            yield (
                f"Too few independent rows to learn or test {'the class' if len(rare) == 1 else 'the classes'} "
                f"{_listed(rare)}. Check for misspelt labels, or merge rare classes."
            )


def _of_rows(sample: Sample, copies: np.ndarray) -> Iterator[str]:
    n_originals = len(np.unique(copies))
    if n_copies := len(sample) - n_originals:
        found = f"{n_copies:,} of {len(sample):,} rows {'is a copy' if n_copies == 1 else 'are copies'} of another row."
        if len(np.unique(copies * sample.n_units + sample.units)) == n_originals:
            yield f"{found} Copies are always left out together, so they do not flatter the scores."
        else:
            yield f"{found} Some lie in different groups, so the scores and intervals are too optimistic."
    if look_like_replicates(sample.X[:, sample.is_numeric], sample.units):
        yield (
            "The rows look like replicates: most have a near twin, as repeated measurements of one specimen do. If "
            "so, the scores and intervals are too optimistic for new specimens. Give each row's specimen as its group "
            "(--groups on the command line, groups= in Python)."
        )


def _of_columns(sample: Sample, schema: Schema) -> Iterator[str]:
    unused, serial, constant = [], [], []
    for index, (column, x) in enumerate(zip(schema.columns, sample.X.T, strict=True)):
        if column.kind == "identifier":
            unused.append(schema.label(index))
        elif np.isnan(x).all() or (x == x[0]).all():
            constant.append(schema.label(index))
        elif column.kind == "number" and _is_serial(x):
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


def _is_copy(x: np.ndarray, y: np.ndarray, is_measured: bool) -> bool:
    """Whether x puts a measurement y in order, or pairs off one to one with the labels y."""
    is_known = ~np.isnan(x)
    if is_known.sum() < max(_FEWEST_ROWS_FOR_A_COPY, len(x) / 2):
        return False
    x_codes, y_codes = (np.unique(values[is_known], return_inverse=True)[1] for values in (x, y))
    n_x, n_y = x_codes.max() + 1, y_codes.max() + 1
    # Rows in the commonest value say little: any two columns that are nearly all zeros agree on them.
    if min(len(codes) - np.bincount(codes).max() for codes in (x_codes, y_codes)) < _FEWEST_ROWS_FOR_A_COPY / 2:
        return False
    if not is_measured:
        return bool(n_x == n_y <= len(x_codes) / 2 and len(np.unique(x_codes * n_y + y_codes)) == n_y)
    if min(n_x, n_y) < _FEWEST_VALUES_OF_A_MEASUREMENT:
        return False
    # One order, up to ties, is what a change of units, a logarithm and rounding all keep.
    return any((np.diff(codes[np.lexsort((codes, x_codes))]) >= 0).all() for codes in (y_codes, -y_codes))


def _columns(labels: Sequence[str]) -> str:
    return f"{'column' if len(labels) == 1 else 'columns'} {_listed(labels)}"


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1:,} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
