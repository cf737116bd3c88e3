"""Measures of a classifier. The values are scikit-learn's, and the standard errors come from each row's influence.

`truth` is (rows, classes) booleans, for the classes that are judged; a measure is its mean over them.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from smoothforest.study.scores import UNDEFINED, Scale, Score, mean_of, standard_error
from smoothforest.trees.sample import Sample

_SUREST = 0.001  # a plain forest's 0 and 1 have no log odds
Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray]]


def _over_classes(measure: Measure, sample: Sample, truth: np.ndarray, given: np.ndarray, scale: Scale) -> Score:
    """`measure` maps one class's truth, answers and weights to a value and the rows' influences."""
    found = [measure(is_it, each, sample.weights) for is_it, each in zip(truth.T, given.T, strict=True) if is_it.any()]
    if not found:
        return UNDEFINED
    values, influences = zip(*found, strict=True)
    return Score(float(np.mean(values)), standard_error(sample, np.mean(influences, axis=0)), scale)


def recall(sample: Sample, truth: np.ndarray, is_right: np.ndarray) -> Score:
    def of_class(is_it: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        value = float(np.average(hits, weights=weights * is_it))
        return value, weights * is_it * (hits - value) / weights[is_it].sum()

    return _over_classes(of_class, sample, truth, np.broadcast_to(is_right[:, None], truth.shape), "percent")


def _total_up_to(probabilities: np.ndarray, amounts: np.ndarray, of_ties: float) -> np.ndarray:
    """For each row, the amounts of the rows with a lower probability, and that share of those with the same."""
    ranks = np.unique(probabilities, return_inverse=True)[1]
    totals = np.bincount(ranks, amounts)
    return (np.cumsum(totals) - totals + of_ties * totals)[ranks]


def roc_area(sample: Sample, truth: np.ndarray, probabilities: np.ndarray) -> Score:
    """With DeLong's standard error."""

    def of_class(is_it: np.ndarray, given: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        area = metrics.roc_auc_score(is_it, given, sample_weight=weights)
        cases, others = (weights * side / weights[side].sum() for side in (is_it, ~is_it))
        others_below, cases_above = _total_up_to(given, others, 0.5), _total_up_to(-given, cases, 0.5)
        return area, cases * (others_below - area) + others * (cases_above - area)

    return UNDEFINED if truth.all(axis=0).any() else _over_classes(of_class, sample, truth, probabilities, "unitless")


def average_precision(sample: Sample, truth: np.ndarray, probabilities: np.ndarray) -> Score:
    def of_class(is_it: np.ndarray, given: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        value = metrics.average_precision_score(is_it, given, sample_weight=weights)
        cases, called = weights * is_it / weights[is_it].sum(), _total_up_to(-given, weights, 1)
        precisions = _total_up_to(-given, weights * is_it, 1) / called
        # A row also moves the precision at every case that is ranked with it or below it.
        on_others = is_it * _total_up_to(given, cases / called, 1) - _total_up_to(given, cases * precisions / called, 1)
        return value, cases * (precisions - value) + weights * on_others

    return _over_classes(of_class, sample, truth, probabilities, "unitless")


def log_loss(sample: Sample, labels: np.ndarray, probabilities: np.ndarray) -> Score:
    of_truth = probabilities[np.arange(len(labels)), labels]
    return mean_of(sample, -np.log(of_truth.clip(np.finfo(float).eps)), "unitless")


def calibration_slope(sample: Sample, truth: np.ndarray, probabilities: np.ndarray) -> Score:
    """Of a logistic regression of the truth on the stated log odds. Under 1 is too sure, and over 1 too timid."""
    came_true, odds = truth.ravel(), logit(probabilities.clip(_SUREST, 1 - _SUREST)).ravel()
    sides = odds[came_true], odds[~came_true]
    if not all(map(len, sides)) or sides[0].min() >= sides[1].max() or sides[1].min() >= sides[0].max():
        return UNDEFINED  # without overlap, no slope is steep enough
    weights = (sample.weights / sample.weights.mean()).repeat(truth.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # all but separated: the standard error shows it
        fitted = LogisticRegression(C=1e8, tol=1e-8).fit(odds[:, None], came_true, weights)
    slope, design = float(fitted.coef_[0, 0]), np.column_stack([odds, np.ones_like(odds)])
    expected = expit(slope * odds + fitted.intercept_[0])
    curvature = (design.T * weights * expected * (1 - expected)) @ design
    influences = weights * (came_true - expected) * (design @ np.linalg.pinv(curvature)[0])
    return Score(slope, standard_error(sample, influences.reshape(truth.shape).sum(axis=1)), "unitless")
