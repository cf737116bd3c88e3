"""A node's mean target, and what each of its rows adds to the sums of a cut."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.trees.cuts import TARGET, Terms


class Tally(NamedTuple):
    weight: float
    n_lines: int  # TARGET if all the node's targets are equal
    scale: float  # of the terms


@inline
def centre_targets(rows: np.ndarray, weight: np.ndarray, targets: np.ndarray, terms: Terms, mean: np.ndarray) -> Tally:
    """For one output. The terms are scaled so that no square overflows."""
    origin, total, shift, reach = targets[rows[0], 0], 0.0, 0.0, 0.0
    for row in range(len(rows)):
        own, offset = weight[rows[row]], targets[rows[row], 0] - origin
        terms.weight[row], terms.target[row] = own, offset
        total += own
        shift += offset * own
        reach = max(reach, abs(offset))
    shift /= total
    mean[0] = origin + shift
    if reach == 0:
        return Tally(total, TARGET, 1.0)
    scale = 1 / max(reach, 1e-300)
    for row in range(len(rows)):
        terms.target[row] = (terms.target[row] - shift) * scale * terms.weight[row]
    return Tally(total, TARGET + 1, scale)


@inline
def tally_classes(
    rows: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    terms: Terms,
    centres: np.ndarray,
    line_of_class: np.ndarray,
    mean: np.ndarray,
) -> Tally:
    """For more than two classes. Only those in the node get a line."""
    total, n_lines = 0.0, TARGET
    for label in range(len(mean)):
        mean[label] = 0
    for row in range(len(rows)):
        own = weight[rows[row]]
        terms.weight[row] = terms.target[row] = own
        mean[labels[rows[row]]] += own
        total += own
    for label in range(len(mean)):
        if mean[label]:
            mean[label] /= total
            line_of_class[label], centres[n_lines] = n_lines, mean[label]
            n_lines += 1
    for row in range(len(rows)):
        terms.line[row] = line_of_class[labels[rows[row]]]
    return Tally(total, n_lines if n_lines > TARGET + 1 else TARGET, 1.0)
