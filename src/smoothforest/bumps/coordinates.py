"""The space in which bumps measure distance. Each coordinate depends on one column."""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.scales import centre_and_spread
from smoothforest.trees.levels import level_indicators

# What a coordinate reads of its column. A number from 0 up reads whether the row has that level.
VALUE, WARPED, BLANK = -1, -2, -3
FURTHEST = 1e4  # every bump is zero long before, and no square overflows
_MOST_LEVELS = 1000
_LEAST_DIFFERENCE = 0.01


class Coordinates(NamedTuple):
    """coordinate = (reading - origin) * scale, and 0 where the reading is a blank number."""

    column: np.ndarray  # (coordinates,) int64
    reading: np.ndarray  # int64
    origin: np.ndarray
    scale: np.ndarray

    def of(self, X: np.ndarray, warped: np.ndarray) -> np.ndarray:
        """(rows, coordinates) for encoded rows and their warped form."""
        points = self._read(X, warped)
        with np.errstate(over="ignore"):
            points -= self.origin
            points *= self.scale
        points[np.isnan(points)] = 0
        return points.clip(-FURTHEST, FURTHEST, out=points)

    def slopes(self, X: np.ndarray, warp_slopes: np.ndarray) -> np.ndarray:
        """(rows, coordinates): the derivative of each in its own column."""
        of_readings = np.where(self.reading == WARPED, warp_slopes[:, self.column], self.reading == VALUE)
        return np.where(np.isnan(X[:, self.column]), 0, of_readings * self.scale)

    def by_column(self, values: np.ndarray, n_columns: int) -> np.ndarray:
        """The sums of values (..., coordinates) over each column's coordinates."""
        sums = np.zeros((*values.shape[:-1], n_columns))
        np.add.at(sums.T, self.column, values.T)
        return sums

    def scaled(self, by_column: np.ndarray) -> "Coordinates":
        """With each column's coordinates stretched by its factor. Those with a factor of zero go."""
        scale = self.scale * by_column[self.column]
        return Coordinates(*(field[scale > 0] for field in self._replace(scale=scale)))

    def centred_on(self, X: np.ndarray, warped: np.ndarray) -> "Coordinates":
        """With these rows' mean at the origin, and numbers at unit variance. Indicators keep their scale."""
        origin, spread = centre_and_spread(self._read(X, warped))
        is_number = (self.reading == VALUE) | (self.reading == WARPED)
        return self._replace(
            origin=origin, scale=np.where(is_number, self.scale / np.maximum(spread, 1e-290), self.scale)
        )

    def _read(self, X: np.ndarray, warped: np.ndarray) -> np.ndarray:
        readings = X.take(self.column, axis=1)
        is_warped, is_blank, is_level = self.reading == WARPED, self.reading == BLANK, self.reading >= 0
        readings[:, is_warped] = warped[:, self.column[is_warped]]
        readings[:, is_blank] = np.isnan(readings[:, is_blank])
        readings[:, is_level] = readings[:, is_level] == self.reading[is_level]
        return readings


def coordinates_for(X: np.ndarray, level_starts: np.ndarray, warped: np.ndarray | None = None) -> Coordinates:
    """Each varying number, also as warped if that is given and differs; each level that occurs; each kind of blank."""
    is_numeric, is_blank = np.diff(level_starts) == 0, np.isnan(X)
    numbers = np.flatnonzero(is_numeric & (np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)))
    twice = numbers[:0] if warped is None else numbers[_differ(X[:, numbers], warped[:, numbers])]
    blanks = np.flatnonzero(is_blank.any(axis=0) & ~is_blank.all(axis=0))
    level_columns, levels = _common_levels(X, level_starts)

    column = np.concatenate([numbers, twice, blanks, level_columns])
    reading = np.concatenate([np.repeat([VALUE, WARPED, BLANK], [len(numbers), len(twice), len(blanks)]), levels])
    is_shared = np.isin(column, twice) & (reading != BLANK)  # two readings of one number share its variance
    coordinates = Coordinates(column, reading, np.zeros(len(column)), np.where(is_shared, np.sqrt(0.5), 1))
    return coordinates.centred_on(X, X if warped is None else warped)


def _differ(X: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """By column: whether the warp is more than a change of units."""
    first, second = ((each - centre) / spread for each in (X, warped) for centre, spread in [centre_and_spread(each)])
    return np.nanmean((first - second) ** 2, axis=0) > _LEAST_DIFFERENCE


def _common_levels(X: np.ndarray, level_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = level_indicators(X, level_starts).sum(axis=0)
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = np.sort(common[(counts[common] > 0) & (counts[common] < len(X))])
    column = np.searchsorted(level_starts, common, side="right") - 1
    return column, common - level_starts[column]
