"""Which columns of new rows are not distributed as they were in training."""

from collections.abc import Iterator

import numpy as np

from smoothforest.columns.schema import Column, Schema
from smoothforest.explaining.wording import name_of, value_text
from smoothforest.model.column_summary import ColumnSummary, quantile_levels
from smoothforest.study.scoresheet import Shift
from smoothforest.trees.sample import Sample

_SMALLEST_SHIFT, _FALSE_ALARMS = 0.1, 0.01
Difference = tuple[float, float, str]  # a share of the new rows, that of the training rows, and what it is a share of


def shifted_columns(schema: Schema, summary: ColumnSummary | None, sample: Sample) -> tuple[Shift, ...]:
    """The largest first, by Kolmogorov and Smirnov's test. Without a summary, only the training ranges are known."""
    sizes = 1 / sample.evidence.sum() + (0 if summary is None else 1 / summary.n_units)
    by_chance = np.sqrt(np.log(2 * len(schema.columns) / _FALSE_ALARMS) * sizes / 2)
    shares, found = sample.weights / sample.weights.sum(), []
    for index, column in enumerate(schema.columns):
        x = sample.X[:, index]
        differences = [
            *_at_the_ends(column, x, shares),
            *(_inside(column, summary, index, x, shares) if summary else ()),
        ]
        new, old, what = max(differences, key=lambda each: abs(each[0] - each[1]))
        if column.kind != "identifier" and abs(new - old) > max(by_chance, _SMALLEST_SHIFT):
            description = f"{new:.0%} of rows are {what}, against {old:.0%} in training"
            found.append(Shift(name_of(schema, index), abs(new - old), description))
    return tuple(sorted(found, key=lambda shift: -shift.distance))


def _blank(column: Column) -> str:
    return "blank or of a new level" if column.levels else "blank"


def _at_the_ends(column: Column, x: np.ndarray, shares: np.ndarray) -> Iterator[Difference]:
    yield float(shares @ (x < column.low)), 0.0, f"under {value_text(column, column.low)}"
    yield float(shares @ (x > column.high)), 0.0, f"over {value_text(column, column.high)}"
    if not column.has_blanks:
        yield float(shares @ np.isnan(x)), 0.0, _blank(column)


def _inside(
    column: Column, summary: ColumnSummary, index: int, x: np.ndarray, shares: np.ndarray
) -> Iterator[Difference]:
    blank_share = float(summary.blank_shares[index])
    yield float(shares @ np.isnan(x)), blank_share, _blank(column)
    if column.levels:
        is_known = ~np.isnan(x)
        now = np.bincount(x[is_known].astype(np.int64), shares[is_known], len(column.levels))
        before = summary.distribution(index)[1][:-1]
        level = int(np.abs(now - before).argmax())
        yield float(now[level]), float(before[level]), repr(column.levels[level])
        return
    # With ties, a quantile only bounds the shares below and above it, so only an excess over the bound counts.
    quantiles = summary.quantiles[index]
    below = quantile_levels(len(quantiles))
    for word, is_beyond, bounds in (
        ("under", x[:, None] < quantiles, below),
        ("over", x[:, None] > quantiles, 1 - below),
    ):
        now, before = shares @ is_beyond, (1 - blank_share) * bounds
        point = int((now - before).argmax())
        if now[point] > before[point]:
            yield float(now[point]), float(before[point]), f"{word} {value_text(column, quantiles[point])}"
