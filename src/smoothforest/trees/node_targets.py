"""A node's mean target, and what each of its rows adds to the sums of a cut."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, load, store
from smoothforest.trees.cuts import COUNT, PER_SHEET, TARGET, TERMS, WEIGHT, Terms

_TURNS = 4


class Tally(NamedTuple):
    weight: float
    n_lines: int  # TARGET if all the node's targets are equal
    scale: float  # of the terms


class Classes(NamedTuple):
    """Work space, by class."""

    weights: np.ndarray  # (_TURNS, classes): rows take turns, so that an addition need not wait for the one before
    line: np.ndarray
    sheet: np.ndarray
    terms: np.ndarray  # (classes, TERMS): of a row of weight 1, but for the count
    one_row: np.ndarray  # (TERMS,): the count


def new_classes(count: int) -> Classes:
    line, sheet = np.zeros((2, count), np.uint32)
    return Classes(np.zeros((_TURNS, count)), line, sheet, np.zeros((count, TERMS)), np.eye(TERMS)[COUNT])


@inline
def centre_targets(rows: np.ndarray, weight: np.ndarray, targets: np.ndarray, terms: Terms, mean: np.ndarray) -> Tally:
    """For one output. The terms are scaled so that no square overflows."""
    origin, total, shift, reach = targets[rows[0], 0], 0.0, 0.0, 0.0
    for row in range(len(rows)):
        own, offset = weight[rows[row]], targets[rows[row], 0] - origin
        terms.weight[row], terms.packed[row, WEIGHT], terms.packed[row, TARGET] = own, own, offset
        total += own
        shift += offset * own
        reach = max(reach, abs(offset))
    shift /= total
    mean[0] = origin + shift
    if reach == 0:
        return Tally(total, TARGET, 1.0)
    scale = 1 / max(reach, 1e-300)
    for row in range(len(rows)):
        terms.packed[row, TARGET] = (terms.packed[row, TARGET] - shift) * scale * terms.weight[row]
    return Tally(total, TARGET + 1, scale)


@inline
def tally_classes(
    rows: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    terms: Terms,
    centres: np.ndarray,
    classes: Classes,
    mean: np.ndarray,
) -> Tally:
    """For more than two classes. Only those in the node get a line."""
    for row in range(len(rows)):
        terms.weight[row], terms.line[row] = weight[rows[row]], labels[rows[row]]
    total, n_present = _weigh_classes(terms, len(rows), classes.weights, mean)
    _describe_classes(mean, total, n_present, classes, centres)
    if n_present > 1:
        one_row = load(classes.one_row, 0, TERMS)
        for row in range(len(rows)):
            label = terms.line[row]
            store(terms.packed, row * TERMS, load(classes.terms, label * TERMS, TERMS) * terms.weight[row] + one_row)
            terms.line[row], terms.sheet[row] = classes.line[label], classes.sheet[label]
    return Tally(total, TARGET + (n_present if n_present > 2 else n_present - 1), 1.0)


@inline
def _weigh_classes(terms: Terms, n_rows: int, by_turn: np.ndarray, weights: np.ndarray) -> tuple[float, int]:
    """Fill in each class's weight. Returns their sum, and how many are present."""
    n_turns = _TURNS if n_rows > 8 * _TURNS else 1
    following = terms.line[0]
    for row in range(n_rows):
        own, following = following, terms.line[row + 1]  # a row ahead, as in a histogram
        by_turn[np.uint64(row & (n_turns - 1)), own] += terms.weight[row]
    for turn in range(1, n_turns):
        for label in range(len(weights)):
            by_turn[0, label] += by_turn[turn, label]
            by_turn[turn, label] = 0
    total, n_present = 0.0, 0
    for label in range(len(weights)):
        weights[label], by_turn[0, label] = by_turn[0, label], 0
        total += weights[label]
        n_present += weights[label] > 0
    return total, n_present


@inline
def _describe_classes(weights: np.ndarray, total: float, n_present: int, classes: Classes, centres: np.ndarray) -> None:
    """Turn the weights into shares, and give each class that is present its line, sheet and terms.

    Two classes are taken as the one output "is the second of them", which costs less.
    """
    place = 0
    for label in range(len(weights)):
        if weights[label]:
            weights[label] = share = weights[label] / total
            store(classes.terms, label * TERMS, fill(load(classes.one_row, 0, TERMS), 0))
            classes.line[label], classes.sheet[label] = TARGET + place, place // PER_SHEET
            if n_present > 2:
                classes.terms[label, 1 + place % PER_SHEET], centres[TARGET + place] = 1, share
            else:
                centred = 1 - share if place else share - 1
                classes.terms[label, WEIGHT], classes.terms[label, TARGET], centres[TARGET] = 1, centred, 0
            place += 1
