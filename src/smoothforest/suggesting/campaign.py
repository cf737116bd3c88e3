"""A table of runs, with what the user allows, as a space and the runs in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from smoothforest.columns.messages import warn
from smoothforest.columns.table import Table
from smoothforest.columns.text import listed
from smoothforest.columns.values import as_text
from smoothforest.suggesting.records import continued, counts_rows, is_forecast, record_kind
from smoothforest.suggesting.settings import Known, encode_setting
from smoothforest.suggesting.space import Space, run_numbers

Columns = dict[str, np.ndarray]  # as a Table's


@dataclass(frozen=True)
class Campaign:
    space: Space
    runs: np.ndarray
    results: np.ndarray  # (runs, targets); NaN where there is none yet
    columns: Columns  # of the table, without earlier predictions
    records: dict[str, str]  # the columns that are not settings, and why
    candidate_labels: Columns  # records that the candidates have too

    def settings_of(self, runs: np.ndarray) -> Columns:
        return {each.name: each.written(column) for each, column in zip(self.space.settings, runs.T, strict=True)}

    def columns_of(self, runs: np.ndarray) -> Columns:
        """New runs, with every column of the table."""
        new = {name: continued(kind, self.columns[name], len(runs)) for name, kind in self.records.items()}
        if self.candidate_labels and self.space.candidates is not None:
            numbers = run_numbers(np.vstack([runs, self.space.candidates]))
            chosen = [np.argmax(numbers[len(runs) :] == number) for number in numbers[: len(runs)]]
            new |= {name: values[chosen] for name, values in self.candidate_labels.items()}
        new |= self.settings_of(runs)
        return {name: new[name] for name in self.columns}


def named_columns(table: Table) -> Columns:
    return dict(zip(table.names or map(str, range(len(table.columns))), table.columns, strict=True))


def whole_by_value(table: Table) -> set[str]:
    numbers = {name: each[~np.isnan(each)] for name, each in named_columns(table).items() if each.dtype.kind == "f"}
    return {name for name, values in numbers.items() if len(values) and not (values % 1).any()}


def read_campaign(
    table: Table, results: np.ndarray, given: Mapping[str, Any], candidates: Columns | None, whole: Collection[str]
) -> Campaign:
    """`given` is the user's `space`, and `whole` names the columns that hold whole numbers."""
    columns = named_columns(table)
    places = {name: place for place, name in enumerate(columns)}
    columns = {name: values for name, values in columns.items() if name in given or not is_forecast(name)}
    if unknown := [name for name in given if name not in columns]:
        raise ValueError(f"The space names {listed(unknown)}, but the runs have only {listed(columns, 20)}.")
    records = _records(columns, given, candidates or {}, int(np.isfinite(results).any(axis=1).sum()))
    names = [name for name in columns if name not in records]
    if not names:
        raise ValueError("There is no setting to choose. Give the range or the allowed values of at least one column.")
    if candidates is not None:
        _check_candidates(candidates, names)

    known = [
        Known(
            name,
            columns[name],
            given.get(name),
            None if candidates is None else candidates[name],
            name in whole,
            places[name] in table.categorical,
            table.orders.get(places[name], ()),
        )
        for name in names
    ]
    settings, run, offered = zip(*map(encode_setting, known), strict=True)
    runs, labels, allowed = np.column_stack(run), {}, None
    if candidates is not None:
        if not (is_allowed := ~np.isnan(np.column_stack(offered)).any(axis=1)).any():
            raise ValueError("No candidate lies within the given ranges and allowed values.")
        allowed = np.column_stack(offered)[is_allowed]
        labels = {name: candidates[name][is_allowed] for name in records if name in candidates}

    is_run = ~(np.isnan(runs).all(axis=1) & np.isnan(results).all(axis=1))  # and not a spare, numbered row
    if incomplete := [name for name, column in zip(names, runs[is_run].T, strict=True) if np.isnan(column).any()]:
        warn(f"Some runs have no value for {listed(incomplete)}. They count as the middle of the range, or no level.")
    return Campaign(Space(settings, allowed), runs[is_run], results[is_run], columns, records, labels)


def _records(columns: Columns, given: Mapping[str, Any], candidates: Columns, n_finished: int) -> dict[str, str]:
    """Candidates know best what a column is, since they are many. A lone column must be the setting."""
    records = {}
    for name, values in columns.items():
        if name in given or len(columns) == 1:
            continue
        judged, n_runs = (candidates[name], len(candidates[name])) if name in candidates else (values, n_finished)
        if kind := record_kind(name, judged, n_runs):
            records[name] = kind
        elif counts_rows(values):
            warn(f"Column {name!r} counts 1, 2, 3 and so on. If it numbers the runs, leave it out or name it 'run'.")
    return records


def _check_candidates(candidates: Columns, names: list[str]) -> None:
    if missing := [name for name in names if name not in candidates]:
        raise ValueError(f"The candidates lack {listed(missing)}. Add it to them, or leave it out of the runs.")
    for name in names:
        values = candidates[name]
        if np.isnan(values).any() if values.dtype.kind == "f" else None in as_text(values):
            raise ValueError(f"Candidate {as_text(values).index(None) + 1} has no value for {name!r}.")
