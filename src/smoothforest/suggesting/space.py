"""The runs that are possible. A run is a row of floats: a number as it is, a level as its index, a blank as NaN."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smoothforest.bumps.coordinates import VALUE, Coordinates
from smoothforest.bumps.shape import squared_distances
from smoothforest.columns.text import listed
from smoothforest.columns.values import level_text

_EVEN_SPREAD = math.sqrt(1 / 12)  # of positions that fill 0 to 1


@dataclass(frozen=True)
class Setting:
    """Even a range is a list of allowed values: the round ones, which a person can set."""

    name: str
    allowed: np.ndarray  # rising
    low: float  # of the allowed values and those already run
    high: float
    levels: tuple[str, ...] = ()  # with any that were run but are not allowed
    is_category: bool = False  # levels in no order
    is_range: bool = False
    is_log: bool = False

    def position(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1."""
        scale = np.log if self.is_log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low) or 1.0)

    def value_at(self, positions: np.ndarray) -> np.ndarray:
        if self.is_log:
            return self.low * (self.high / self.low) ** positions
        return self.low + (self.high - self.low) * positions

    @cached_property
    def allowed_positions(self) -> np.ndarray:
        return self.position(self.allowed)

    @cached_property
    def _borders(self) -> np.ndarray:
        return (self.allowed_positions[1:] + self.allowed_positions[:-1]) / 2

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        return self.allowed[np.searchsorted(self._borders, positions)]

    def at_share(self, shares: np.ndarray) -> np.ndarray:
        """Evenly spread shares give evenly spread values."""
        if self.is_range and self.is_log:
            first, last = self.allowed_positions[[0, -1]]
            return self.nearest(first + (last - first) * shares)
        return self.allowed[(shares * len(self.allowed)).astype(np.int64)]

    def written(self, values: np.ndarray) -> np.ndarray:
        """As a Table's column."""
        return np.array(self.levels, object)[values.astype(np.int64)] if self.levels else values

    def describe(self) -> str:
        values = self.written(self.allowed)
        if self.levels:
            return listed(values)
        if len(values) <= 6:
            return ", ".join(str(level_text(value)) for value in values)
        span, step = f"{values[0]:g} to {values[-1]:g}", np.median(np.diff(values))
        if self.is_range:
            return span + (" on a log scale" if self.is_log else f" in steps of {step:g}")
        return f"{len(values):,} values from {span}"


@dataclass(frozen=True)
class Space:
    settings: tuple[Setting, ...]
    candidates: np.ndarray | None = None  # if given, the only runs
    constraint: Callable[[np.ndarray], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.settings)

    @cached_property
    def size(self) -> int:
        return math.prod(len(setting.allowed) for setting in self.settings)

    @cached_property
    def is_category(self) -> np.ndarray:
        return np.array([setting.is_category for setting in self.settings])

    @cached_property
    def n_varied(self) -> int:
        return max(1, sum(setting.high > setting.low for setting in self.settings))

    def every_run(self) -> np.ndarray:
        grids = np.indices([len(setting.allowed) for setting in self.settings if len(setting.allowed) > 1] or [1])
        indices = iter(grids.reshape(len(grids), -1))
        first = np.zeros(self.size, np.int64)
        return np.column_stack([s.allowed[next(indices) if len(s.allowed) > 1 else first] for s in self.settings])

    def _each(self, method: Callable[[Setting, np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        return np.column_stack([method(setting, column) for setting, column in zip(self.settings, rows.T, strict=True)])

    def positions(self, runs: np.ndarray) -> np.ndarray:
        return self._each(Setting.position, runs)

    def runs_at(self, positions: np.ndarray) -> np.ndarray:
        """Not rounded, so not for categories."""
        return self._each(Setting.value_at, positions)

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        return self._each(Setting.nearest, positions)

    def at_shares(self, shares: np.ndarray) -> np.ndarray:
        return self._each(Setting.at_share, shares)

    def feasible(self, runs: np.ndarray) -> np.ndarray:
        """Those that meet the constraint."""
        return runs if self.constraint is None or not len(runs) else runs[self.constraint(runs)]

    @cached_property
    def coordinates(self) -> Coordinates:
        """Of positions. Two random runs lie about as far apart in every setting: by a square of 2 on average."""
        found: list[tuple[int, int, float, float]] = []
        for column, setting in enumerate(self.settings):
            if setting.is_category:
                found += [(column, level, 0.0, 1.0) for level in range(len(setting.levels))]
            else:
                spread = max(float(setting.allowed_positions.std()), _EVEN_SPREAD)
                found.append((column, VALUE, 0.5 * (setting.high > setting.low), 1 / spread))
        return Coordinates(*map(np.array, zip(*found, strict=True)))

    def points(self, runs: np.ndarray) -> np.ndarray:
        """(runs, coordinates). A blank number lies in the middle of its range."""
        readings = np.where(self.is_category, runs, self.positions(runs))
        return self.coordinates.of(readings, readings)

    def distances(self, runs: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From each run to the nearest of the others, in about the share of one setting's range."""
        if not len(others):
            return np.full(len(runs), np.inf)
        squares = squared_distances(self.points(runs), self.points(others))
        return _EVEN_SPREAD * np.sqrt(squares.min(axis=1).clip(0))


def distinct(runs: np.ndarray) -> np.ndarray:
    """In their order."""
    return runs[np.sort(np.unique(_keys(runs), return_index=True)[1])]


def are_among(runs: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = set(_keys(others).tolist())
    return np.array([key in known for key in _keys(runs).tolist()], bool)


def run_numbers(runs: np.ndarray) -> np.ndarray:
    """The same for runs with the same settings."""
    return np.unique(_keys(runs), return_inverse=True)[1]


def _keys(runs: np.ndarray) -> np.ndarray:
    """Without the last bits, in which 0.1 + 0.2 differs from 0.3."""
    fractions, exponents = np.frexp(runs + 0.0)
    rounded = np.ascontiguousarray(np.ldexp(np.round(fractions * 2.0**40), exponents - 40))
    return rounded.view(f"V{8 * runs.shape[1]}").ravel()
