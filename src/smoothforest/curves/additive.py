"""A basis for the additive term: a few curves per numeric column, and indicators of levels and blanks."""

from dataclasses import dataclass

import numpy as np

from smoothforest.curves.splines import Curves, apply_curves
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.trees.levels import level_indicators

_BUMP_CENTRES, _BUMP_WIDTH = (-1.3, -0.45, 0.45, 1.3), 0.7  # in the warped coordinate
_INDICATOR_HEIGHT = 2.0  # about unit variance for a level of half the rows
_STRAIGHT_CURVES = 2


@dataclass(frozen=True)
class AdditiveBasis:
    base: Curves  # the warp, and any additive term that is there already
    level_starts: np.ndarray
    values: np.ndarray  # (knots, curves): the column itself, its warp, then bends
    slopes: np.ndarray
    levels: np.ndarray  # those that occur twice or more
    blank_columns: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, level_starts: np.ndarray, warp: Curves) -> "AdditiveBasis":
        counts = np.diff(warp.knot_starts)
        centre, spread = (np.repeat(each, counts) for each in centre_and_spread(X))
        u, du = warp.values[:, :1], warp.slopes[:, :1]
        hinge, away = np.sqrt(1 + u * u), (u - np.array(_BUMP_CENTRES)) / _BUMP_WIDTH
        bumps, can_bend = np.exp(-(away**2) / 2), np.repeat(counts > 2, counts)[:, None]
        values = [(warp.knots - centre) / spread, u, can_bend * (hinge - 1.3) / 2, can_bend * (bumps - 0.4)]
        slopes = [1 / spread, du, can_bend * du * u / hinge / 2, can_bend * du * bumps * -away / _BUMP_WIDTH]
        levels = np.flatnonzero(level_indicators(X, level_starts).sum(axis=0) > 1)
        blank_columns = np.flatnonzero(np.isnan(X).any(axis=0))
        return cls(warp, level_starts, np.column_stack(values), np.column_stack(slopes), levels, blank_columns)

    @property
    def _curved(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.base.knot_starts))

    @property
    def column_of_term(self) -> np.ndarray:
        of_levels = np.searchsorted(self.level_starts, self.levels, side="right") - 1
        return np.concatenate([np.tile(self._curved, self.values.shape[1]), of_levels, self.blank_columns])

    @property
    def is_bend(self) -> np.ndarray:
        of_curves = np.repeat(np.arange(self.values.shape[1]) >= _STRAIGHT_CURVES, len(self._curved))
        return np.append(of_curves, np.zeros(len(self.levels) + len(self.blank_columns), bool))

    @property
    def is_curve(self) -> np.ndarray:
        return np.arange(len(self.is_bend)) < self.values.shape[1] * len(self._curved)

    @property
    def is_linear(self) -> np.ndarray:
        """The columns themselves, and the indicators."""
        of_curves = np.repeat(np.arange(self.values.shape[1]) == 0, len(self._curved))
        return np.append(of_curves, np.ones(len(self.levels) + len(self.blank_columns), bool))

    def terms(self, X: np.ndarray) -> np.ndarray:
        """(terms, rows), exactly as `curves` will add them up."""
        parts = []
        for values, slopes in zip(self.values.T, self.slopes.T, strict=True):
            curve = self.base._replace(values=values[:, None].copy(), slopes=slopes[:, None].copy())
            parts.append(np.nan_to_num(apply_curves(curve, self.level_starts, X).warped.T[self._curved]))
        indicators = level_indicators(X, self.level_starts)[:, self.levels].T.toarray()
        return np.vstack(
            [*parts, _INDICATOR_HEIGHT * indicators, _INDICATOR_HEIGHT * np.isnan(X.T[self.blank_columns])]
        )

    def curves(self, coefficients: np.ndarray) -> Curves:
        """The base, with these (terms, outputs) coefficients added in."""
        base, outputs, n_curves = self.base, coefficients.shape[1], self.values.shape[1]
        of_curves, of_levels, of_blanks = np.split(
            coefficients, np.cumsum([n_curves * len(self._curved), len(self.levels)])
        )
        at_knots = np.repeat(of_curves.reshape(n_curves, -1, outputs), np.diff(base.knot_starts)[self._curved], axis=1)
        values, slopes = base.values.copy(), base.slopes.copy()
        values[:, 1:] += np.einsum("kc,cko->ko", self.values, at_knots)
        slopes[:, 1:] += np.einsum("kc,cko->ko", self.slopes, at_knots)
        level_effects, blank_effects = base.level_effects.copy(), base.blank_effects.copy()
        level_effects[self.levels] += _INDICATOR_HEIGHT * of_levels
        blank_effects[self.blank_columns] += _INDICATOR_HEIGHT * of_blanks
        return base._replace(values=values, slopes=slopes, level_effects=level_effects, blank_effects=blank_effects)
