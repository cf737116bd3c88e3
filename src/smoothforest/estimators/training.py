"""From the arguments of `fit` to a Sample."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import DataConversionWarning

from smoothforest.columns.frames import Data
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.order import as_labels, declared_order
from smoothforest.columns.reading import as_numbers
from smoothforest.columns.repeats import infer_units
from smoothforest.columns.schema import DataWarning, Schema
from smoothforest.columns.values import as_column, as_text, is_blank
from smoothforest.estimators.typos import find_typos
from smoothforest.limits import MAX_CLASSES, MAX_MODEL_BYTES, MAX_ROWS, check_limit
from smoothforest.tasks.ranges import Range, guess_range
from smoothforest.tasks.task import Classification, Regression, Task
from smoothforest.trees.sample import Sample


class TypoWarning(DataWarning):
    """A row was left out because its target looks like a typo."""


class Training(NamedTuple):
    sample: Sample
    schema: Schema
    is_used: np.ndarray  # of the caller's rows: those with a target and a weight above zero
    typos: tuple[int, ...] = ()  # of the caller's rows: those left out because their targets look like typos


def prepare(
    data: Data,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    is_classifier: bool,
    categorical_features: Any = None,
    schema: Schema | None = None,
    classes: np.ndarray | None = None,
) -> Training:
    """The schema and classes are inferred unless they are given."""
    n_rows = data.shape[0]
    check_limit(n_rows, MAX_ROWS, "rows")
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    order = declared_order(y)
    y, weights = _per_row(as_labels(y), "y", n_rows), _weights(sample_weight, n_rows)
    if not is_classifier:
        y = _numeric_target(y)
    has_target = ~_blanks(y)
    is_used = has_target & (weights > 0)
    if not is_used.any():
        raise ValueError("No row has both a target and a weight above zero: y is blank (NaN) or the weights are zero.")
    if not has_target.all():
        warnings.warn(
            f"{(~has_target).sum()} of {n_rows} rows have no target and are left out.", DataWarning, stacklevel=3
        )

    rows = None if is_used.all() else np.flatnonzero(is_used)
    if schema is None:
        schema, X = infer_schema(data, categorical_features, rows)
    else:
        X = schema.encode(data)[is_used]
    y, weights = y[is_used], weights[is_used]
    task: Task
    if is_classifier:
        classes, labels = _classes_and_labels(y, classes)
        check_limit(8 * len(y) * len(classes), MAX_MODEL_BYTES, "bytes in the table of rows and classes")
        task = Classification(classes, None if order is None else _ranks(classes, order))
        y, targets = labels, task.targets_of(labels)
    else:
        task, targets = Regression(), y[:, None].copy()
    if groups is None:
        units = infer_units(X, y, weights, np.diff(schema.level_starts) == 0)
    else:
        units = _units(_per_row(as_labels(groups), "groups", n_rows)[is_used])
    weights = np.maximum(weights / weights.max(), 1e-100)
    return Training(Sample(X, schema.level_starts, targets, weights, units, task), schema, is_used)


def without_typos(training: Training, threads: int) -> Training:
    sample, typos = training.sample, find_typos(training.sample, threads)
    if not len(typos):
        return training
    callers, is_used = np.flatnonzero(training.is_used)[typos], training.is_used.copy()
    is_used[callers] = False
    named = ", ".join(
        f"{value:.10g} in row {row}" for value, row in zip(sample.targets[typos, 0], callers, strict=True)
    )
    message = (
        f"The target has {named} (counting from 0), far from all its other values, and nothing in the row explains "
        "it. It is left out as a typo. To keep it, give a target_range that holds it."
    )
    warnings.warn(message, TypoWarning, stacklevel=4)
    kept = np.setdiff1d(np.arange(len(sample)), typos)
    return Training(sample.take(kept), training.schema, is_used, tuple(callers.tolist()))


def within_range(training: Training, target_range: Any) -> Training:
    """With the task's bounds set, from "auto", None or a pair in which None is an open end."""
    y = training.sample.targets[:, 0]
    if isinstance(target_range, str):
        bounds = guess_range(y)
    else:
        ends = zip(target_range or (None, None), Range(), strict=True)
        bounds = Range(*(default if end is None else float(end) for end, default in ends))
    for row in np.flatnonzero((y < bounds.low) | (y > bounds.high))[:1]:
        raise ValueError(
            f"The target has {y[row]:.10g} in row {np.flatnonzero(training.is_used)[row]} (counting from 0), which is "
            f"outside the target range, {bounds.low:g} to {bounds.high:g}."
        )
    return training._replace(sample=replace(training.sample, task=Regression(bounds)))


def _ranks(classes: np.ndarray, order: list[Any]) -> np.ndarray:
    return np.argsort(np.argsort([order.index(label) for label in classes.tolist()]))


def _per_row(values: Any, name: str, n_rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple) and any(map(is_blank, values)):
        array = np.array(values, object)  # or NaN would become the text "nan"
    if array.shape[1:] == (1,):
        message = f"A column-vector {name} was passed when a 1d array was expected. Use {name}.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        array = array[:, 0]
    if array.shape != (n_rows,):
        raise ValueError(f"{name} must have one value for each of the {n_rows} rows, but has the shape {array.shape}.")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return array


def _blanks(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biuf":
        return np.isnan(values)
    return np.array([is_blank(value) for value in values.tolist()])


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    given = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = _per_row(given, "sample_weight", n_rows).astype(np.float64)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise ValueError(f"sample_weight must be finite and not negative, but row {row} has {weights[row]}.")
    return weights


def _numeric_target(y: np.ndarray) -> np.ndarray:
    y = as_column(y)
    if y.dtype.kind == "M":
        raise ValueError("The target holds dates. Convert them to numbers, such as days since a start.")
    if y.dtype == object:
        y = as_numbers(y, "y", "use a classifier")
    for row in np.flatnonzero(np.abs(y) > 1e300)[:1]:
        raise ValueError(f"The target y has infinity or a number beyond 1e300 in row {row} (counting from 0).")
    return y


def _classes_and_labels(y: np.ndarray, known: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    if y.dtype.kind in "OST":
        cells = y.astype(str).tolist() if y.dtype.kind == "S" else y.tolist()
        n_texts = sum(isinstance(cell, str) for cell in cells)
        if 0 < n_texts < len(cells):
            raise ValueError("Unknown label type: y mixes text with other values. Make all labels text.")
        y = np.array([str(cell) for cell in cells], object) if n_texts else np.array(cells)
    is_text = y.dtype.kind == "U" or isinstance(y[0], str)
    if y.ndim != 1 or not (is_text or y.dtype.kind in "biuf"):
        raise ValueError("Unknown label type: labels must be text, whole numbers or booleans.")
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == y.round())).all():
        raise ValueError("Unknown label type: y is continuous or has infinity. Use a regressor, or text labels.")
    classes, labels = np.unique(y, return_inverse=True)
    check_limit(len(classes), MAX_CLASSES, "classes")
    if known is None:
        return classes, labels
    index = {label: position for position, label in enumerate(known.tolist())}
    for label in set(classes.tolist()) - set(index):
        raise ValueError(f"y has the class {label!r}, which the fitted model does not know.")
    return known, np.array([index[label] for label in classes.tolist()])[labels]


def _units(groups: np.ndarray) -> np.ndarray:
    if _blanks(groups).any():
        raise ValueError("groups has blanks. Give every row a group.")
    names = groups if groups.dtype.kind in "biu" else np.array(as_text(as_column(groups)))
    _, first, units = np.unique(names, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[units]  # by first appearance, so that the groups' names do not matter
