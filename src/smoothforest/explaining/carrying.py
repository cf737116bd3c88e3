"""Carrying the Shapley values of scores through the fade and the link, so that they add up to the answers.

A row's scores differ from a reference row's by the difference of their Shapley values. Times the link's mean slope on
the straight way between the two, that splits the difference of their answers. The mean over some rows of the
background splits the answer less the mean answer. Where the link is straight, this changes nothing.
"""

import numpy as np

from smoothforest.explaining.shapley import Parts
from smoothforest.model.ensemble import Ensemble
from smoothforest.tasks.links import Link

N_REFERENCES = 32
_PATH = np.polynomial.legendre.leggauss(16)
_SHORTEST_PATH = 1e-6  # beside the values that make it up; over a shorter one, a link's rise is lost in rounding
_INWARDS = 0.999  # references are drawn towards their mean, so that none sits on a bound, where the slope is undefined
_MOST_CELLS = 2**20  # of the slopes of the rows that are carried at once


def parts_of_answers(
    ensemble: Ensemble, X: np.ndarray, of_scores: Parts, references: np.ndarray, answers: np.ndarray
) -> Parts:
    """Parts that add up to `answers`, which are `ensemble.predict(X)`, with an output for each class.

    `references` are the values of some rows of the background, (references, columns, outputs).
    """
    (values, base), kept = of_scores, np.ones((len(X), 1))
    if ensemble.fade is not None:  # it shrinks all of a row's values alike, and moves its base
        kept, base = ensemble.fade.kept(X), ensemble.fade.scores(X, base)
    values, step = values * kept[:, None], max(1, _MOST_CELLS // base.shape[1] ** 2)
    blocks = (slice(first, first + step) for first in range(0, len(X), step))
    parts = [
        _through_link(ensemble.link, values[rows], base[rows], kept[rows], _INWARDS * references) for rows in blocks
    ]
    carried, mean_answers = map(np.concatenate, zip(*parts, strict=True))

    # The references' luck, the integral and rounding leave a little over, which the columns share by their sizes.
    left_over = answers.reshape(len(X), -1) - mean_answers - carried.sum(axis=1)
    sizes = np.abs(values).sum(axis=2, keepdims=True)
    totals = sizes.sum(axis=1, keepdims=True)
    shared = left_over[:, None] * (sizes / np.where(totals, totals, 1))
    return Parts(carried + shared, mean_answers + left_over * (totals[:, 0] == 0))


def _through_link(link: Link, values: np.ndarray, base: np.ndarray, kept: np.ndarray, references: np.ndarray) -> Parts:
    def answers_at(scores: np.ndarray) -> np.ndarray:
        return link(scores).reshape(len(scores), -1)

    # Over the whole background the values have a mean of zero, so what they have over these few rows is luck.
    luck, ends = references.mean(axis=0), base + values.sum(axis=1)
    at_base = answers_at(base)
    carried, rise = np.zeros((*values.shape[:2], at_base.shape[1])), np.zeros_like(at_base)
    at_luck = answers_at(base + kept * luck.sum(axis=0))
    for reference in references:
        starts, differences = base + kept * reference.sum(axis=0), values - kept[:, None] * (reference - luck)
        slopes = _mean_slopes(link, starts, ends, np.abs(differences).sum(axis=1))
        carried += np.einsum("rco,roa->rca", differences, slopes)
        rise += answers_at(starts) - at_luck
    return Parts(carried / len(references), at_base + rise / len(references))


def _mean_slopes(link: Link, starts: np.ndarray, ends: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(rows, outputs, answers). With one score that is the rise over the length, even past a corner."""
    (n_rows, n_outputs), lengths = starts.shape, ends - starts
    each_way = np.broadcast_to(np.eye(n_outputs), (n_rows, n_outputs, n_outputs))
    if n_outputs > 1:
        slopes = np.zeros(each_way.shape)
        for point, weight in zip(*_PATH, strict=True):
            slopes += weight / 2 * link.gradient(starts + (point + 1) / 2 * lengths, each_way)
        return slopes
    rises, at_start = (
        each.reshape(n_rows, -1) for each in (link(ends) - link(starts), link.gradient(starts, each_way))
    )
    is_long = np.abs(lengths) > _SHORTEST_PATH * sizes
    return np.where(is_long, rises / np.where(is_long, lengths, 1), at_start)[:, None]
