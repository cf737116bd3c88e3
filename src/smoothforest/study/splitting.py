"""Which rows each refit is trained and scored on."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from smoothforest.assessment.record import TrainingRecord
from smoothforest.columns.frames import as_data, column_of, names_of
from smoothforest.columns.inference import infer_schema
from smoothforest.columns.schema import Column, Schema
from smoothforest.columns.table import Table
from smoothforest.columns.values import as_column
from smoothforest.explaining.wording import as_dates, could_be_years
from smoothforest.study.refitting import Split
from smoothforest.study.scoresheet import Scheme
from smoothforest.trees.sample import Sample


class Timeline(NamedTuple):
    name: str  # for a sentence
    times: np.ndarray  # encoded
    is_date: bool

    def at(self, rows: np.ndarray) -> np.ndarray:
        return as_dates(self.times[rows]) if self.is_date else self.times[rows]


class Plan(NamedTuple):
    splits: list[Split]
    scheme: Scheme
    timeline: Timeline | None = None


def random_scheme(sample: Sample, n_folds: int) -> Scheme:
    what = "rows" if sample.n_units == len(sample) else "groups of rows"
    return Scheme(
        "unseen rows",
        f"{n_folds}-fold cross-validation",
        f"The {what} were split into {n_folds} parts, and each was predicted by a model built from the others alone.",
    )


def random_plan(sample: Sample, n_folds: int, rng: np.random.Generator) -> Plan:
    n_folds = min(n_folds, sample.n_units)
    fold_of = sample.folds(n_folds, rng)
    splits = [Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]
    return Plan(splits, random_scheme(sample, n_folds))


def single_rows_plan(sample: Sample, n_folds: int, rng: np.random.Generator) -> Plan:
    """Folds that part the rows of a unit."""
    splits, scheme, _ = random_plan(replace(sample, units=np.arange(len(sample))), n_folds, rng)
    return Plan(splits, Scheme("new rows at inputs already seen", f"{scheme.method} of single rows"))


def forward_plan(timeline: Timeline, n_folds: int, tested_share: float = 0.5) -> Plan:
    """The last rows in consecutive stretches, each predicted from all before it. Rows of one time stay together."""
    name, times, _ = timeline
    levels = 1 - tested_share + tested_share * np.arange(n_folds) / n_folds
    second = times[times > times.min()].min()
    starts = np.unique(np.maximum(np.quantile(times, levels, method="higher"), second))
    splits = [
        Split(np.flatnonzero(times < start), np.flatnonzero((start <= times) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
    last = f"the last {np.count_nonzero(times >= starts[0]):,} by {name}"
    explanation = (
        f"Of the rows, {last} were split into {len(splits)} consecutive stretches, and each was predicted by a model "
        "built from earlier rows alone."
    )
    how = "from those before" if len(splits) == 1 else f"in {len(splits)} steps forward"
    return Plan(splits, Scheme("later rows", f"{last}, {how}", explanation), timeline)


def splitter_plan(record: TrainingRecord, sample: Sample, cv: Any, timeline: Timeline | None) -> Plan:
    """The splitter sees all of the caller's rows, so that its indices mean what the caller expects."""
    splitter, n_rows = check_cv(cv), record.n_caller_rows
    # A row that the fit left out is stood in for by its neighbour, and dropped afterwards.
    places = np.searchsorted(record.caller_rows, np.arange(n_rows)).clip(max=len(sample) - 1)
    is_used = np.isin(np.arange(n_rows), record.caller_rows)
    if timeline is not None:
        order = np.argsort(timeline.times[places], kind="stable")
        places, is_used = places[order], is_used[order]
    y = sample.task.in_user_terms(sample.targets)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        given = list(splitter.split(sample.X[places], y[places], sample.units[places]))
    try:
        splits = [Split(*(places[side][is_used[side]] for side in map(np.asarray, pair))) for pair in given]
    except IndexError as error:
        raise ValueError(f"cv must give positions among the {n_rows:,} rows that were fitted: {error}.") from None
    splits = [split for split in splits if len(split.trained_on) and len(split.rows)]
    if not splits or any(np.isin(*split).any() for split in splits):
        raise ValueError("cv must give at least one split, with rows to train on and other rows to test.")
    name = type(cv).__name__ if hasattr(cv, "split") else "the given list"
    method = f"{len(splits)} split{'s' * (len(splits) > 1)} by {name}"
    explanation = f"In {method}, the test rows were predicted by a model built from the training rows alone."
    return Plan(splits, Scheme("unseen rows", method, explanation), timeline)


def given_timeline(record: TrainingRecord, sample: Sample, schema: Schema, time: Any, X: Any = None) -> Timeline:
    """`time` names a column of a pipeline's table `X` or of the model, or else holds a time for each row."""
    if not isinstance(time, str | Integral):
        label = getattr(time, "name", None)
        name, (column, times) = "time" if not label else repr(label), _encoded(record, np.asarray(time))
    elif X is not None:
        data = as_data(X)
        index = _position(time, names_of(data), data.shape[1])
        name, (column, times) = repr(time), _encoded(record, column_of(data, index))
    else:
        index = _position(time, schema.names, sample.n_columns)
        name, column, times = schema.label(index), schema.columns[index], sample.X[:, index]
    if column.kind in ("category", "identifier"):
        raise ValueError(f"The times in {name} are text, which has no order. Give dates or numbers.")
    if n_blanks := int(np.isnan(times).sum()):
        raise ValueError(f"Every row needs a time, but {name} is blank in {n_blanks:,} of them.")
    if times.min() == times.max():
        raise ValueError(f"Every row has the same time in {name}, so none is later than another.")
    return Timeline(name, times, column.kind == "date")


def _encoded(record: TrainingRecord, values: np.ndarray) -> tuple[Column, np.ndarray]:
    if values.shape != (record.n_caller_rows,):
        raise ValueError(
            f"time must name a column, or have a value for each of the {record.n_caller_rows:,} rows that were "
            f"fitted, but has the shape {values.shape}."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about identifiers, which the caller refuses
        schema, times = infer_schema(Table(("time",), (as_column(values),)), rows=record.caller_rows)
    return schema.columns[0], times[:, 0]


def _position(column: Any, names: tuple[str, ...] | None, n_columns: int) -> int:
    if isinstance(column, Integral) and 0 <= int(column) < n_columns:
        return int(column)
    if column in (names or ()):
        return (names or ()).index(column)
    raise ValueError(f"time={column!r} is not one of the columns. Name one, or give a time for each row.")


def apparent_timeline(sample: Sample, schema: Schema) -> Timeline | None:
    """The column that most looks like the time of a row: dates, or years in which the rows are sorted."""
    candidates = []
    for index, column in enumerate(schema.columns):
        if column.has_blanks or not (column.kind == "date" or could_be_years(column)):
            continue
        steps = np.diff(sample.X[:, index])
        # A panel is sorted in runs, one for each place or subject.
        is_sorted = min(np.mean(steps < 0), np.mean(steps > 0)) <= 0.2 * np.mean(steps != 0)
        if steps.any() and (is_sorted or column.kind == "date"):
            candidates.append((is_sorted, column.kind == "date", -index))
    if not candidates:
        return None
    index = -max(candidates)[2]
    return Timeline(schema.label(index), sample.X[:, index], schema.columns[index].kind == "date")
