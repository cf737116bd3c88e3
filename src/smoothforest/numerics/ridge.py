"""Ridge regression: at one penalty, or at many with exact leave-one-unit-out residuals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

PENALTIES = 10.0 ** np.arange(-4, 1.6, 0.25)  # relative to the kernel's mean eigenvalue
_LIKELIHOOD_SHARE = 0.25
_SMALLEST_HALF = 32
_ROUNDS_OF_RETURN = 8


class RidgePath(NamedTuple):
    duals: np.ndarray  # (penalties, rows, outputs): the fit is `gram @ duals`
    residuals: np.ndarray  # (penalties, rows, outputs): of each row, from the fit without its unit
    costs: np.ndarray  # (penalties, outputs): about the logarithm of each one's left-out squared error


def ridge_path(gram: np.ndarray, targets: np.ndarray, roots: np.ndarray, units: np.ndarray) -> RidgePath:
    """Features and targets were centred, then multiplied by `roots`, the square roots of weights that sum to 1."""
    n_rows, outputs = targets.shape
    eigenvalues, basis = np.linalg.eigh(gram)  # SciPy's holds the GIL
    eigenvalues = eigenvalues.clip(0)
    inverse = 1 / (eigenvalues + PENALTIES[:, None] * (eigenvalues.mean() or 1.0))
    rotated = basis.T @ targets
    duals = (basis @ (inverse.T[:, :, None] * rotated[:, None]).reshape(n_rows, -1)).reshape(n_rows, -1, outputs)
    duals = duals.swapaxes(0, 1)

    # Left-out residuals solve (I - hat) r = residuals, unit by unit. The intercept's direction is taken out of the
    # basis, since it is not penalised.
    basis = basis - np.outer(roots, roots @ basis)
    residuals = np.empty_like(duals)
    for rows in units_by_size(units):
        block = basis[rows]
        if rows.shape[1] == 1:
            residuals[:, rows[:, 0]] = duals[:, rows[:, 0]] / (inverse @ (block[:, 0] ** 2).T)[:, :, None]
            continue
        for step, weights in enumerate(inverse):
            residuals[step, rows] = np.linalg.solve((block * weights) @ block.mT, duals[step, rows])

    costs = np.log((residuals**2).sum(axis=1) + 1e-30)
    if units.max() + 1 == n_rows:  # copies would persuade the marginal likelihood that there is no noise
        likelihood = np.log(inverse @ rotated**2 + 1e-30) - np.log(inverse).mean(axis=1, keepdims=True)
        costs += _LIKELIHOOD_SHARE * (likelihood - costs)
    return RidgePath(duals, residuals, costs)


def units_by_size(units: np.ndarray) -> Iterator[np.ndarray]:
    """For each size that units have, their rows as (units, size)."""
    sizes, order = np.bincount(units)[units], np.argsort(units, kind="stable")
    for size in np.unique(sizes):
        yield order[sizes[order] == size].reshape(-1, size)


def left_out_residuals(hat_root: np.ndarray, residuals: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each row's residual from the fit without its unit, for a fit whose hat matrix is `hat_root @ hat_root.T`."""
    left_out = np.empty_like(residuals)
    for rows in units_by_size(units):
        block, own = hat_root[rows], residuals[rows]
        if rows.shape[1] <= hat_root.shape[1]:
            left_out[rows] = np.linalg.solve(np.eye(rows.shape[1]) * (1 + 1e-12) - block @ block.mT, own)
        else:  # the same, through the smaller matrix
            inner = np.eye(hat_root.shape[1]) * (1 + 1e-12) - block.mT @ block
            left_out[rows] = own + block @ np.linalg.solve(inner, block.mT @ own)
    return left_out


def beliefs_from(costs: np.ndarray) -> np.ndarray:
    """Shares that sum to 1, from minus their logarithms."""
    beliefs = np.exp(costs.min() - costs)
    return beliefs / beliefs.sum()


def ridge(design: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The coefficients at one penalty, through the smaller of the two Gram matrices."""
    is_wide = design.shape[1] > design.shape[0]
    gram = design @ design.T if is_wide else design.T @ design
    gram[np.diag_indices_from(gram)] += penalty + 1e-12 * gram.diagonal().max()
    factor = cho_factor(gram, check_finite=False)
    return design.T @ cho_solve(factor, targets) if is_wide else cho_solve(factor, design.T @ targets)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The triangular R with R.T @ R the inverse of a positive definite matrix, which is used up.

    By halves, so that nearly all the work is in products of matrices, which are quick and release the GIL.
    """
    half = len(matrix) // 2
    if half < _SMALLEST_HALF:
        factor, _ = lapack.dpotrf(matrix, lower=True)
        matrix[:] = lapack.dtrtri(factor, lower=True)[0]
        return matrix
    first = inverse_root(matrix[:half, :half])
    coupling = matrix[half:, :half] @ first.T
    matrix[half:, half:] -= coupling @ coupling.T
    second = inverse_root(matrix[half:, half:])
    matrix[half:, :half], matrix[:half, half:] = -second @ (coupling @ first), 0
    return matrix


def principal_directions(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The singular value decomposition, widest first and without null directions, by the smaller Gram matrix."""
    if design.shape[1] > design.shape[0]:
        directions, singular, basis = principal_directions(design.T)
        return basis.T, singular, directions.T
    squares, directions = np.linalg.eigh(design.T @ design)
    kept = np.flatnonzero(squares > 1e-12 * squares.max(initial=0) + 1e-20)[::-1]
    singular, directions = np.sqrt(squares[kept]), directions[:, kept]
    return design @ (directions / singular), singular, directions.T


def forward_selection(gram: np.ndarray, along: np.ndarray, count: int, costs: np.ndarray) -> np.ndarray:
    """Features, one at a time, that lower the squared error most for their cost.

    `gram` has their products with each other, and `along` those with the targets, (features, outputs).
    """
    floor = 1e-6 * gram.diagonal() + 1e-12
    left, factors, chosen = gram.diagonal() + floor, np.zeros((0, len(gram))), list[int]()
    for _ in range(min(count, len(gram))):
        gains = (along**2).sum(axis=1) / np.maximum(left, floor) / costs
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        length = np.sqrt(max(left[best], floor[best]))
        factor = (gram[best] - factors[:, best] @ factors) / length
        factors = np.vstack([factors, factor])
        left, along = left - factor**2, along - np.outer(factor, along[best] / length)
    return np.array(chosen)


def signed_ridge(design: np.ndarray, targets: np.ndarray, signs: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge coefficients for one target, each with its sign or zero; a sign of 0 leaves it free.

    Those with the wrong sign are set aside, and those that would help come back. The last rounds only set aside, so
    the signs always hold.
    """
    gram, along = design.T @ design, design.T @ targets[:, 0]
    gram[np.diag_indices_from(gram)] += penalty + 1e-12 * gram.diagonal().max()
    is_used, rounds = np.ones(len(signs), bool), 0
    while True:
        solution, rounds = np.zeros(len(signs)), rounds + 1
        solution[is_used] = cho_solve(cho_factor(gram[np.ix_(is_used, is_used)], check_finite=False), along[is_used])
        would_help = ~is_used & ((along - gram @ solution) * signs > 0) & (rounds < _ROUNDS_OF_RETURN)
        is_wrong = solution * signs < 0
        if not (is_wrong.any() or would_help.any()):
            return solution[:, None]
        is_used = (is_used & ~is_wrong) | would_help
