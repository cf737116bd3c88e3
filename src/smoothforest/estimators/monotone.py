"""The `monotonic_cst` parameter."""

from dataclasses import replace
from typing import Any

from smoothforest.columns.schema import Schema
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.training import Training


class Constrainable(Estimator):
    """Hands its constraints to its recipe, in the sample."""

    monotonic_cst: Any

    def constraints(self) -> Any:
        """The `monotonic_cst` that the fitted model obeys."""
        return self.monotonic_cst

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any, **known: Any) -> Training:
        training = super()._prepare(X, y, sample_weight, groups, **known)
        directions = directions_for(self.constraints(), training.schema)
        if directions is not None and training.sample.task.n_outputs > 1:
            raise ValueError("A monotonic constraint needs a numeric target or two classes, and there are more.")
        return training._replace(sample=replace(training.sample, monotonic=directions))


def directions_for(constraints: Any, schema: Schema) -> tuple[int, ...] | None:
    """-1, 0 or 1 for each column, or None if none is constrained."""
    if constraints is None:
        return None
    n_columns = len(schema.columns)
    if isinstance(constraints, dict):
        directions = [0] * n_columns
        for column, direction in constraints.items():
            directions[_index_of(column, schema)] = int(direction)
    elif len(directions := [int(direction) for direction in constraints]) != n_columns:
        raise ValueError(f"monotonic_cst has {len(directions)} values, but X has {n_columns} columns.")
    for index, column in enumerate(schema.columns):
        if directions[index] and column.kind in ("category", "identifier"):
            raise ValueError(f"Column {schema.label(index)} has no order, so the answer cannot be monotonic in it.")
    return tuple(directions) if any(directions) else None


def _index_of(column: Any, schema: Schema) -> int:
    if str(column) in (names := schema.names or ()):
        return names.index(str(column))
    if column in range(len(schema.columns)):
        return int(column)
    raise ValueError(f"monotonic_cst names {column!r}, which is not a column of X.")
