"""What every member of the blend works from."""

from dataclasses import dataclass, replace

import numpy as np

from smoothforest.curves.additive import AdditiveBasis
from smoothforest.curves.splines import apply_curves
from smoothforest.curves.warp import fit_warp
from smoothforest.smoothing.fitting import search_rows
from smoothforest.trees.sample import Sample

_MOST_FITTED_ROWS, _MOST_FITTED_CELLS = 8000, 1_000_000


@dataclass(frozen=True, eq=False)
class Bench:
    sample: Sample  # warped, with numeric targets at unit scale
    raw: np.ndarray  # its X before the warp
    basis: AdditiveBasis
    fitted: np.ndarray  # a bounded number of rows, for the members that solve equations
    terms: np.ndarray  # (fitted rows, additive terms)
    assessed: np.ndarray  # those of the fitted rows that every member gives left-out scores for
    threads: int

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator, threads: int) -> "Bench":
        warp = fit_warp(sample)
        basis = AdditiveBasis.of(sample.X, sample.level_starts, warp)
        warped = replace(sample, X=apply_curves(warp, sample.level_starts, sample.X).warped)
        width = sample.n_columns + len(basis.levels) // 7  # a numeric column has seven terms
        fitted = sample.some_units(min(_MOST_FITTED_ROWS, max(300, _MOST_FITTED_CELLS // width)), rng)
        assessed = search_rows(fitted, sample.n_columns, rng)
        return cls(warped, sample.X, basis, fitted, basis.terms(sample.X[fitted]).T, assessed, threads)

    def with_targets(self, targets: np.ndarray) -> "Bench":
        return replace(self, sample=self.sample.with_targets(targets))

    def of_assessed(self, values: np.ndarray) -> np.ndarray:
        """From values for the fitted rows."""
        return values[np.searchsorted(self.fitted, self.assessed)]
