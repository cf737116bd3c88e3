"""Ridge regression on the columns as they are. Spectra hold their signal in differences that any bend would drown."""

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member
from smoothforest.numerics.ridge import beliefs_from, left_out_residuals, principal_directions
from smoothforest.trees.sample import sums_by

_PENALTIES = 10.0 ** np.arange(-9, 2.1, 0.5)  # relative to the mean eigenvalue


def linear(bench: Bench, rng: np.random.Generator) -> Member:
    sample, is_used = bench.sample.take(bench.fitted), bench.basis.is_linear
    weights = np.maximum(sample.weights, 1e-6 * sample.weights.max())
    weights /= weights.sum()
    roots, centre, mean = np.sqrt(weights)[:, None], weights @ bench.terms[:, is_used], weights @ sample.targets
    design, targets = (bench.terms[:, is_used] - centre) * roots, (sample.targets - mean) * roots
    basis, singular, directions = principal_directions(design)
    rotated = basis.T @ targets

    shrinkage = _shrinkage(basis, singular, rotated, targets, weights, sample.units, sample.evidence.sum())
    coefficients = np.zeros((len(is_used), 1))
    coefficients[is_used] = directions.T @ ((shrinkage / singular)[:, None] * rotated)
    residuals = targets - basis @ (shrinkage[:, None] * rotated)
    residuals = left_out_residuals(np.column_stack([roots, basis * np.sqrt(shrinkage)]), residuals, sample.units)
    return Member(
        bench.of_assessed(sample.targets - residuals / roots), mean - centre @ coefficients[is_used], coefficients
    )


def _shrinkage(
    basis: np.ndarray,
    singular: np.ndarray,
    rotated: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    evidence: float,
) -> np.ndarray:
    """The share of each direction that is kept: the penalties' own, averaged by their left-out errors."""
    squares = singular[:, None] ** 2
    shares = squares / (squares + _PENALTIES * squares.sum() / max(len(squares), 1))
    leverages = weights[:, None] + basis**2 @ shares
    of_units = sums_by(units, leverages)[units]  # exact for copies, and cautious for other units
    errors = (((targets - basis @ (shares * rotated)) / np.maximum(1 - of_units, 1e-12)) ** 2).sum(axis=0)
    return shares @ beliefs_from(evidence / 2 * np.log(errors + 1e-20))
