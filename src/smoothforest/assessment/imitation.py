"""Handing a model's intervals or sets on to a smaller model that imitates it."""

from dataclasses import replace

import numpy as np

from smoothforest.model.intervals import Intervals
from smoothforest.model.sets import Sets, set_scores
from smoothforest.model.uncertainty import Uncertainty

_LEVELS = np.linspace(0, 1, 201)


def handed_on(uncertainty: Uncertainty, original: np.ndarray, imitation: np.ndarray) -> Uncertainty:
    """`original` and `imitation` are the two models' answers for the same rows, which neither was fitted to."""
    if isinstance(uncertainty, Intervals):
        straighten, widening = uncertainty.bend.straighten, uncertainty.widening
        always = np.hypot(widening.always, np.abs(straighten(imitation) - straighten(original)).mean())
        return replace(uncertainty, widening=widening._replace(always=float(always)))
    assert isinstance(uncertainty, Sets)
    before, after = set_scores(original), set_scores(imitation)
    of_classes = tuple(
        _moved(scores, before[:, label], after[:, label], original[:, label])
        for label, scores in enumerate(uncertainty.of_classes)
    )
    return replace(uncertainty, scores=_moved(uncertainty.scores, before, after, original), of_classes=of_classes)


def _moved(scores: np.ndarray, before: np.ndarray, after: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The scores that would cover as much under the imitation, if classes occur with the original's chances."""
    weights = chances.ravel() + 1e-12
    old, new = (np.quantile(each.ravel(), _LEVELS, weights=weights, method="inverted_cdf") for each in (before, after))
    return np.interp(scores, np.append(old, 1), np.append(new, 1)).astype(np.float32)
