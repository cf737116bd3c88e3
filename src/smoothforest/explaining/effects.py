"""The mean prediction when one column is set to each of its values in turn.

The other columns stay as they are, as in partial dependence, except those that correlate tightly with it. They are
taken from rows whose own value is near, so the model is never asked about a spectrum with one channel out of line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest.columns.correlation import normal_scores, tight_groups
from smoothforest.columns.frames import as_data
from smoothforest.columns.schema import Column, Schema
from smoothforest.explaining.band import Point, ends_of, point_of, shares_near, training_distribution
from smoothforest.explaining.wording import as_dates, name_of, value_text
from smoothforest.model.column_summary import quantile_levels
from smoothforest.model.model import Model
from smoothforest.numerics.scales import centre_and_spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _CURVE_POINTS, _MOST_VALUES_AS_LEVELS = 200, 30, 4
MADE_UP_ROWS = 1000
_DAY = 86_400
_NEAR_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Effect:
    """How the prediction moves with one column.

    Attributes
    ----------
    name : str
        The column.
    values : array of shape (points,)
        Numbers, dates, or the names of levels in their order.
    mean : array of shape (points,), (points, classes) or (points, targets)
        The mean prediction, or the mean probabilities, at each value.
    low, high : arrays shaped like `mean`
        A band of about 95% for the luck of the training rows, which is wide where they are few. NaN for a regressor
        that has no intervals.
    moves_with : tuple of str
        The columns that correlate so tightly with this one that they were changed along with it.
    classes, targets : array or None
        The labels of the last axis of `mean`.
    """

    name: str
    values: np.ndarray
    mean: np.ndarray
    low: np.ndarray = field(repr=False)
    high: np.ndarray = field(repr=False)
    moves_with: tuple[str, ...]
    classes: np.ndarray | None
    deciles: np.ndarray | None = field(repr=False)  # of the column, for a curve; None for separate levels
    targets: np.ndarray | None = None

    def table(self) -> dict[str, np.ndarray]:
        """Columns for a data frame, with a row for each value and class or target."""
        n_outputs = self.mean.size // len(self.values)
        where = {"column": np.full(self.mean.size, self.name, object), "value": self.values.repeat(n_outputs)}
        for name, labels in ("class", self.classes), ("target", self.targets):
            if labels is not None:
                where[name] = np.tile(labels, len(self.values))
        return where | {"mean": self.mean.ravel(), "low": self.low.ravel(), "high": self.high.ravel()}

    def plot(self) -> "Figure":
        """The curve or the levels with their band, as a matplotlib figure."""
        from smoothforest.explaining.effect_plot import effect_figure  # matplotlib is slow to load

        return effect_figure(self)


def effect_of(models: Sequence[Model], column: str | int, X: Any = None, threads: int = 1) -> Effect:
    """A column's effect on each target, averaged over the rows of `X`, or else over rows made up from a summary."""
    fullest = max(models, key=lambda model: model.summary.n_units if model.summary else 0)  # all share its rows
    schema, summary = fullest.schema, fullest.summary
    index = _index_of(schema, column)
    if X is not None:
        rows = schema.encode(as_data(X))
    elif summary is not None:
        rows = summary.made_up_rows(MADE_UP_ROWS)
    else:
        raise ValueError("This model keeps no summary of its training columns. Give rows like them as X.")
    groups = tight_groups(normal_scores(rows, schema.level_starts)) if summary is None else summary.groups
    effects = [effect_on_rows(model, index, rows, np.ones(len(rows)), groups, threads) for model in models]
    if len(effects) == 1:
        return effects[0]
    mean, low, high = np.stack([[each.mean, each.low, each.high] for each in effects], axis=-1)
    return replace(
        effects[0], mean=mean, low=low, high=high, targets=np.array([each.target for each in models], object)
    )


def effect_on_rows(
    model: Model, index: int, X: np.ndarray, weights: np.ndarray, groups: np.ndarray, threads: int = 1
) -> Effect:
    """The same for encoded rows. `groups` numbers the columns that correlate tightly."""
    schema, column = model.schema, model.schema.columns[index]
    if column.kind == "identifier" or np.isnan(X[:, index]).all():
        raise ValueError(f"Column {schema.label(index)} has no effect: it is blank, or an identifier that is not used.")
    grid, deciles = _grid(column, X[:, index])
    rows = _typical_rows(model, X, threads)

    def point_at(value: float) -> Point:
        return point_of(model, with_column_at(schema, X, rows, index, value, groups), weights[rows], threads)

    if model.summary is None:  # the given rows have to stand for the training rows
        n_units, distribution = len(X), (X[:, index], weights / weights.sum())
    else:
        n_units, distribution = model.summary.n_units, training_distribution(model.summary, index, deciles is not None)
    points, shares = list(map(point_at, grid)), shares_near(grid, *distribution, deciles is not None)
    mean = np.array([point.mean for point in points])
    band = np.stack(
        [ends_of(model, point, n_units, share) for point, share in zip(points, shares, strict=True)], axis=1
    )
    if deciles is None:
        values = np.array([value_text(column, value) for value in grid], object)
    else:
        values, deciles = (as_dates(grid), as_dates(deciles)) if column.kind == "date" else (grid, deciles)
    names = tuple(name_of(schema, mate) for mate in _mates_of(index, groups))
    return Effect(name_of(schema, index), values, mean, band[0], band[1], names, model.classes, deciles)


def with_column_at(
    schema: Schema, X: np.ndarray, rows: np.ndarray, index: int, value: float, groups: np.ndarray
) -> np.ndarray:
    """Some rows of X with one column set to a value, and the columns that correlate tightly with it to match."""
    changed, mates = X[rows], _mates_of(index, groups)
    changed[:, index] = value
    if len(mates) and not np.isnan(value):
        changed[:, mates] = _mates_at(value, X[:, index], X[:, mates], schema.is_numeric[mates], len(rows))
    return changed


def _mates_of(index: int, groups: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.flatnonzero(groups == groups[index]), [index])


def _typical_rows(model: Model, X: np.ndarray, threads: int) -> np.ndarray:
    """Evenly spaced in their predictions, so that their mean is that of all rows, and in random order."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X))[:MADE_UP_ROWS]
    if len(rows) <= _MOST_ROWS:
        return rows
    order = np.argsort(model.predictor.predict(X[rows], threads).reshape(len(rows), -1)[:, -1], kind="stable")
    return rng.permutation(rows[order[(quantile_levels(_MOST_ROWS) * len(rows)).astype(np.int64)]])


def _index_of(schema: Schema, column: str | int) -> int:
    if isinstance(column, Integral) and 0 <= int(column) < len(schema.columns):
        return int(column)
    if schema.names is not None and str(column) in schema.names:
        return schema.names.index(str(column))
    known = "has no column names" if schema.names is None else f"has {', '.join(map(repr, schema.names[:20]))}"
    raise ValueError(
        f"{column!r} is neither a name nor a position among the {len(schema.columns)} columns: it {known}."
    )


def _grid(column: Column, x: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The values to try, and the column's deciles if they make a curve."""
    known = x[~np.isnan(x)]
    values, blank = np.unique(known), np.full(int(column.has_blanks), np.nan)
    if column.kind == "category":
        return np.append(sorted(range(len(column.levels)), key=lambda code: _natural(column.levels[code])), blank), None
    if column.levels:
        return np.append(np.arange(len(column.levels)), blank), None
    if len(values) == 1:  # the rows missed a rare value
        values = np.unique([values[0], column.low, column.high])
    if len(values) <= _MOST_VALUES_AS_LEVELS:
        return np.append(values, blank), None
    low, high = np.quantile(known, [0.02, 0.98])
    if low == high:
        low, high = values[[0, -1]]
    grid = np.linspace(low, high, _CURVE_POINTS)
    step = _DAY if column.kind == "date" else 1
    has_room = high - low > 2 * _CURVE_POINTS * step
    if has_room or not (values % step).any():  # whole numbers, or whole days
        grid = np.unique((grid / step).round()) * step
    return grid, np.quantile(known, np.arange(1, 10) / 10)


def _natural(level: str) -> list[str | float]:
    """A key that puts "dose 2" before "dose 10"."""
    return [float(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", level))]


def _mates_at(value: float, x: np.ndarray, mates: np.ndarray, is_numeric: np.ndarray, count: int) -> np.ndarray:
    """`count` rows of the mates, from rows whose x is near `value`, slid the rest of the way along their trend."""
    is_known = ~np.isnan(x)
    x, mates = x[is_known], mates[is_known]
    distances = np.abs(x - value)
    near = np.flatnonzero(distances <= np.quantile(distances, _NEAR_SHARE, method="higher"))
    donors = near[np.linspace(0, len(near) - 1, count).round().astype(np.int64)]
    (centre,), (spread,) = centre_and_spread(x[:, None])
    standard = (x - centre) / spread
    slopes = is_numeric * np.mean(standard[:, None] * np.nan_to_num(mates - centre_and_spread(mates)[0]), axis=0)
    return mates[donors] + ((value - x[donors]) / spread)[:, None] * slopes
