"""Logistic regression on the straight additive terms, with its penalty chosen in folds."""

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member
from smoothforest.numerics.losses import softmax
from smoothforest.numerics.ridge import principal_directions

_PENALTIES = np.array([0.1, 1.0, 10.0, 100.0])
_FOLDS, _STEPS, _MOST_DIRECTIONS = 5, 40, 200


def logistic(bench: Bench, rng: np.random.Generator) -> Member:
    """All folds and penalties descend together by Nesterov's method, along the terms' principal directions."""
    own, is_straight = bench.sample.take(bench.fitted), ~bench.basis.is_bend
    evidence, targets, terms = own.evidence, own.targets, bench.terms[:, is_straight]
    centre = evidence @ terms / evidence.sum()
    _, singular, directions = principal_directions((terms - centre) * np.sqrt(evidence)[:, None])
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
    return Member(bench.of_assessed(left_out @ belief), intercept, coefficients)
