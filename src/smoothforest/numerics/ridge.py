"""Ridge regression: at one penalty, or at many with exact leave-one-unit-out residuals."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

PENALTIES = 10.0 ** np.arange(-4, 1.6, 0.25)  # relative to the kernel's mean eigenvalue
_LIKELIHOOD_SHARE = 0.25


class RidgePath(NamedTuple):
    duals: np.ndarray  # (penalties, rows, outputs): the fit is `gram @ duals`
    residuals: np.ndarray  # (penalties, rows, outputs): of each row, from the fit without its unit
    costs: np.ndarray  # (penalties,): minus the log of how far to believe each


def ridge_path(
    gram: np.ndarray, targets: np.ndarray, roots: np.ndarray, units: np.ndarray, evidence: float
) -> RidgePath:
    """Features and targets were centred, then multiplied by `roots`, the square roots of weights that sum to 1."""
    n_rows, outputs = targets.shape
    eigenvalues, basis = np.linalg.eigh(gram)  # SciPy's holds the GIL
    eigenvalues = eigenvalues.clip(0)
    penalties = PENALTIES[:, None] * (eigenvalues.mean() or 1.0)
    inverse = 1 / (eigenvalues + penalties)
    rotated = basis.T @ targets
    duals = (basis @ (inverse.T[:, :, None] * rotated[:, None]).reshape(n_rows, -1)).reshape(n_rows, -1, outputs)
    duals = duals.swapaxes(0, 1)

    # Left-out residuals solve (I - hat) r = residuals, unit by unit. The intercept's direction is taken out of the
    # basis, since it is not penalised.
    basis = basis - np.outer(roots, roots @ basis)
    residuals, sizes, order = np.empty_like(duals), np.bincount(units)[units], np.argsort(units, kind="stable")
    for size in np.unique(sizes):
        rows = order[sizes[order] == size].reshape(-1, size)
        block = basis[rows]
        if size == 1:
            residuals[:, rows[:, 0]] = duals[:, rows[:, 0]] / (inverse @ (block[:, 0] ** 2).T)[:, :, None]
            continue
        for step, weights in enumerate(inverse):
            residuals[step, rows] = np.linalg.solve((block * weights) @ block.mT, duals[step, rows])

    costs = np.log((residuals**2).sum(axis=(1, 2)) + 1e-30)
    if sizes.max() == 1:  # copies would persuade the marginal likelihood that there is no noise
        likelihood = np.log(inverse @ (rotated**2).sum(axis=1) + 1e-30) - np.log(inverse).mean(axis=1)
        costs += _LIKELIHOOD_SHARE * (likelihood - costs)
    return RidgePath(duals, residuals, evidence / 2 * costs + ((np.log10(PENALTIES) + 1) / 2) ** 2 / 2)


def ridge(design: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The coefficients at one penalty, through the smaller of the two Gram matrices."""
    is_wide = design.shape[1] > design.shape[0]
    gram = design @ design.T if is_wide else design.T @ design
    gram[np.diag_indices_from(gram)] += penalty + 1e-12 * gram.diagonal().max()
    factor = cho_factor(gram, check_finite=False)
    return design.T @ cho_solve(factor, targets) if is_wide else cho_solve(factor, design.T @ targets)
