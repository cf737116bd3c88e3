"""A scale on which results are about symmetric, so that a few disasters do not hide the differences among the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import boxcox1p

# Few are under 1, since those squeeze the best results together.
_POWERS = np.linspace(0.5, 3, 21)
_KNOTS = np.linspace(0, 1, 65)


class Symmetry(NamedTuple):
    """A rising line through knots. It goes on straight past the results, so that every score has a value."""

    values: np.ndarray
    scores: np.ndarray

    def score_of(self, values: np.ndarray) -> np.ndarray:
        return _along(values, self.values, self.scores)

    def value_of(self, scores: np.ndarray) -> np.ndarray:
        return _along(scores, self.scores, self.values)


def symmetry_for(results: np.ndarray) -> Symmetry:
    """Yeo and Johnson's transformation at its likeliest power, with scores of mean 0 and variance 1. Results differ."""
    low, span = results.min(), np.ptp(results)
    shares = (results - low) / span
    standard, knots = ((each - shares.mean()) / shares.std() for each in (shares, _KNOTS))
    scores = _yeo_johnson(standard, _POWERS[:, None])
    stretch = (_POWERS - 1) * np.mean(np.sign(standard) * np.log1p(np.abs(standard)))
    best = np.argmax(stretch - np.log(scores.std(axis=1)))
    return Symmetry(
        low + span * _KNOTS, (_yeo_johnson(knots, _POWERS[best]) - scores[best].mean()) / scores[best].std()
    )


def _yeo_johnson(values: np.ndarray, power: np.ndarray) -> np.ndarray:
    return np.sign(values) * boxcox1p(np.abs(values), np.where(values >= 0, power, 2 - power))


def _along(at: np.ndarray, known: np.ndarray, answers: np.ndarray) -> np.ndarray:
    piece = np.searchsorted(known[1:-1], at)
    slopes = np.diff(answers) / np.maximum(np.diff(known), np.finfo(np.float64).tiny)
    return answers[piece] + slopes[piece] * (at - known[piece])
