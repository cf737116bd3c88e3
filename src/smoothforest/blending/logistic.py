"""Logistic regression on the straight additive terms, with its penalty chosen in folds."""

import numpy as np

from smoothforest.blending.member import Member
from smoothforest.curves.additive import AdditiveBasis
from smoothforest.numerics.losses import softmax
from smoothforest.trees.sample import Sample

_PENALTIES = np.array([0.1, 1.0, 10.0, 100.0])
_FOLDS, _STEPS, _MOST_DIRECTIONS = 5, 40, 200


def logistic(
    sample: Sample, raw: np.ndarray, basis: AdditiveBasis, rows: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> Member:
    """All folds and penalties descend together by Nesterov's method, along the terms' principal directions."""
    fitted, assessed = rows
    own, is_straight = sample.take(fitted), ~basis.is_bend
    evidence, targets = own.evidence, own.targets
    terms = basis.terms(raw[fitted])[is_straight].T
    centre = evidence @ terms / evidence.sum()
    _, singular, directions = np.linalg.svd((terms - centre) * np.sqrt(evidence)[:, None], full_matrices=False)
    singular, directions = singular[:_MOST_DIRECTIONS], directions[:_MOST_DIRECTIONS]
    design = np.column_stack([np.ones(len(own)), (terms - centre) @ directions.T])

    fold_of, outputs = own.folds(_FOLDS, rng), targets.shape[1]
    counts = evidence[:, None] * (fold_of[:, None] != np.arange(_FOLDS + 1))  # the last fit has all rows
    penalty = np.vstack([np.full(len(_PENALTIES), 0.3), np.tile(_PENALTIES, (len(singular), 1))])[:, None, :, None]
    curvature = np.append(evidence.sum(), singular**2)[:, None, None, None] * (0.25 if outputs == 1 else 0.4)
    solution = np.zeros((design.shape[1], outputs, len(_PENALTIES), _FOLDS + 1))
    ahead = solution
    for step in range(_STEPS):
        scores = design @ ahead.reshape(len(ahead), -1)
        errors = softmax(scores.reshape(len(own), outputs, -1)) - targets[:, :, None]
        errors = errors.reshape(len(own), -1, _FOLDS + 1) * counts[:, None]
        gradient = (design.T @ errors.reshape(len(own), -1)).reshape(ahead.shape) + penalty * ahead
        previous, solution = solution, ahead - gradient / (curvature + penalty)
        ahead = solution + step / (step + 3) * (solution - previous)

    left_out = np.tensordot(design, solution, 1)[np.arange(len(own)), :, :, fold_of]
    errors = evidence @ ((softmax(left_out) - targets[:, :, None]) ** 2).sum(axis=1)
    belief = (errors.min() / errors) ** (evidence.sum() / 2)
    belief /= belief.sum()
    final = solution[:, :, :, -1] @ belief
    coefficients = np.zeros((len(is_straight), outputs))
    coefficients[is_straight] = directions.T @ final[1:]
    intercept = final[0] - centre @ coefficients[is_straight]
    scores = np.empty_like(sample.targets)
    scores[fitted] = left_out @ belief
    if len(others := np.setdiff1d(assessed, fitted)):
        scores[others] = intercept + basis.terms(raw[others]).T @ coefficients
    return Member(scores[assessed], intercept, coefficients)
