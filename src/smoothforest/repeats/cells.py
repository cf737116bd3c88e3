"""Cells, the sets of rows with one input, and how far each one's own outcomes can be trusted."""

from typing import NamedTuple

import numpy as np

from smoothforest.columns.repeats import input_cells, is_table_of_counts
from smoothforest.trees.sample import Sample, sums_by

WELL_SUPPORTED = 15  # rows at which a cell's own mean counts half, even if cells seem to differ by chance alone
_MOST_TRUST = 0.98  # in one row's class


class Cells(NamedTuple):
    of_row: np.ndarray
    first_rows: np.ndarray
    counts: np.ndarray  # the observations in each
    means: np.ndarray  # (cells, outputs)
    within: float  # the variance of the targets inside a cell

    @property
    def chance_of_a_repeat(self) -> float:
        """That a new row's input has been seen: the share of the rows that have company."""
        return float(self.counts[self.counts > 1.5].sum() / self.counts.sum())


def cells_of(sample: Sample, of_row: np.ndarray, unit: float) -> Cells:
    """`within` is in multiples of `unit` squared."""
    weights, totals = sample.weights, np.bincount(of_row, sample.weights)
    means = sample.mean + sums_by(of_row, weights[:, None] * (sample.targets - sample.mean)) / totals[:, None]
    if len(totals) < len(sample) and is_table_of_counts(of_row, input_cells(sample.targets), weights):
        counts = totals / _one_observation(weights)
    else:
        counts = totals**2 / np.bincount(of_row, weights**2)
    squares = np.bincount(of_row, weights * (((sample.targets - means[of_row]) / unit) ** 2).sum(axis=1)) / totals
    within = counts @ squares / max(float((counts - 1).sum()), 1e-9)
    return Cells(of_row, np.unique(of_row, return_index=True)[1], counts, means, float(within))


def _one_observation(weights: np.ndarray) -> float:
    """The largest weight of which all are whole multiples. The weights' own scale says nothing."""
    for least_count in range(1, 200):
        counts = weights / weights.min() * least_count
        if np.abs(counts - counts.round()).max() < 1e-6:
            return float(weights.min() / least_count)
    return float(weights.min())


def trust_in(cells: Cells, judged: np.ndarray, surprises: np.ndarray, in_sample: np.ndarray) -> np.ndarray:
    """By cell: how far to move the model's answer towards the cell's mean, from 0 to 1.

    `surprises` are the squared distances from the `judged` cells' means to the answers for them as new inputs, and
    `in_sample` to the model's own answers. What chance does not explain of the surprises is the cells' own, so

        a cell's mean deserves the share   count * between / (count * between + within)

    The model has gone part of that way already, having been fitted to the same rows.
    """
    counts, has_company = cells.counts, cells.counts[judged] > 1.5
    excesses = (surprises - cells.within / counts[judged])[has_company]
    between = 0.0 if len(excesses) < 2 else max(0, excesses.mean() - excesses.std() / np.sqrt(len(excesses)))
    deserved = counts * between / (counts * between + cells.within + 1e-12)
    deserved = np.minimum(deserved, 1 - (1 - _MOST_TRUST) / counts)
    way_left = np.sqrt((in_sample.sum() + 1e-12) / (surprises.sum() + 1e-12))
    return np.maximum(1 - (1 - deserved) / min(way_left, 1), 1 / (1 + (WELL_SUPPORTED / counts) ** 3))
