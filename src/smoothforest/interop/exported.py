"""What both exporters need of a model: the model itself, its parts, and the shape of its trees."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from smoothforest.bumps.coordinates import BLANK, Coordinates
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.intervals import Intervals
from smoothforest.model.model import Model
from smoothforest.model.predictor import Predictor
from smoothforest.model.sets import Sets
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.trees.arrays import Trees, starts_of

BUMP_REACH = 80.0  # the squared distance past which a bump counts as zero
LARGEST_EXPONENT = 700.0  # of a bend
# Add a name to these once both exporters compute it.
_INTERVAL_PARTS = {"scores", "support", "scale", "bounds", "bend", "shift", "widening"}
_SCALE_PARTS = {"trees", "weights", "intercept", "link"}
_ENSEMBLE_PARTS = {"trees", "weights", "intercept", "link", "bandwidths", "curves", "bumps", "repeats", "fade"}


def models_of(source: Any, with_uncertainty: bool = False) -> list[Model]:
    """One for each target, from an estimator, a model, or the models of one file."""
    given = source if isinstance(source, list) and source else [source]
    if all(isinstance(each, Model) for each in given):
        return given
    if not hasattr(source, "get_model"):
        raise TypeError(
            f"Only a fitted smoothforest estimator can be exported, not a {type(source).__name__}. Open a model file "
            "with smoothforest.load, and take the estimator out of a pipeline or search."
        )
    return [each.complete_model() if with_uncertainty else each.get_model() for each in source.by_target()]


def _check_parts(whole: Any, known: set[str]) -> None:
    """Refuse a dataclass with a part that an export would leave out."""
    for field in fields(whole):
        if field.name not in known and getattr(whole, field.name) is not None:
            raise NotImplementedError(f"This model has a part, {field.name!r}, that cannot be exported.")


class Forest(NamedTuple):
    """A weighted sum of trees, which are plain without `bandwidths`."""

    trees: Trees
    weights: np.ndarray
    bandwidths: Bandwidths | None


def forests_of(ensemble: Ensemble) -> dict[str, Forest]:
    """The trees of `repeats` stay apart, since a row takes one path through each."""
    _check_parts(ensemble, _ENSEMBLE_PARTS)
    forests = {"trees": Forest(ensemble.trees, ensemble.weights, ensemble.bandwidths)}
    if ensemble.repeats is not None:
        forests["repeats"] = Forest(ensemble.repeats, np.ones(ensemble.repeats.n_trees), None)
    return forests


class IntervalRule(NamedTuple):
    """Intervals at one confidence."""

    intervals: Intervals
    reaches: np.ndarray  # from the prediction to the low and high ends, in sizes of the error

    @property
    def unit(self) -> float:
        """About the usual size. Sizes are squared in this unit, so that none overflows."""
        scale = self.intervals.scale
        return float(abs(scale.intercept[0]) + np.abs(scale.weights).sum() * np.abs(scale.trees.value).mean()) or 1.0


class SetRule(NamedTuple):
    """Sets at one confidence."""

    thresholds: np.ndarray  # (classes,) float32: the most that 1 - probability may be
    ranks: np.ndarray | None  # of ordered classes, whose sets have no holes


def rule_of(predictor: Predictor, confidence: float | None, per_class: bool) -> IntervalRule | SetRule | None:
    if confidence is None:
        return None
    uncertainty = predictor.uncertainty
    if isinstance(uncertainty, Sets):
        return SetRule(uncertainty.thresholds(confidence, per_class), uncertainty.task.ranks)
    if not isinstance(uncertainty, Intervals):
        raise ValueError(
            "This model has no honest measure of its errors, so it has no intervals or sets to export. Leave out the "
            "confidence, or call calibrate_intervals(X, y) on rows that it has not seen."
        )
    _check_parts(uncertainty, _INTERVAL_PARTS)
    _check_parts(uncertainty.scale, _SCALE_PARTS)
    shift, quantile = uncertainty.shift, uncertainty.quantile(confidence)
    return IntervalRule(uncertainty, np.array([min(shift - quantile, 0), max(shift + quantile, 0)], np.float64))


def never_empty(coordinates: Coordinates, points: np.ndarray) -> tuple[Coordinates, np.ndarray]:
    """With a coordinate that is always 0 if there is none, as neither C nor onnxruntime copes with empty arrays."""
    if len(coordinates.column):
        return coordinates, points
    return Coordinates(np.array([0]), np.array([BLANK]), np.zeros(1), np.zeros(1)), np.zeros((len(points), 1))


class Outline(NamedTuple):
    """The trees depth first, left before right, with splits and leaves numbered apart and through all trees."""

    splits: np.ndarray  # the nodes that split, in that order
    leaves: np.ndarray
    split_starts: np.ndarray  # (trees + 1,)
    depth: int  # the most splits on a path
    n_splits: np.ndarray  # by node: the splits in its subtree
    first_split: np.ndarray  # by node: the number of its subtree's first split, which for a split is its own
    first_leaf: np.ndarray


def outline_of(trees: Trees) -> Outline:
    roots, is_split = trees.starts[:-1], ~trees.is_leaf
    left = np.arange(len(is_split)) + trees.jump
    levels, nodes = [], roots
    while len(nodes := nodes[is_split[nodes]]):
        levels.append(nodes)
        nodes = np.concatenate([left[nodes], left[nodes] + 1])

    n_splits, first_split, first_leaf = np.zeros((3, len(is_split)), np.int64)
    for nodes in reversed(levels):
        n_splits[nodes] = 1 + n_splits[left[nodes]] + n_splits[left[nodes] + 1]
    split_starts = starts_of(n_splits[roots])
    first_split[roots], first_leaf[roots] = split_starts[:-1], split_starts[:-1] + np.arange(len(roots))
    for nodes in levels:
        child, passed = left[nodes], n_splits[left[nodes]] + 1
        first_split[child], first_split[child + 1] = first_split[nodes] + 1, first_split[nodes] + passed
        first_leaf[child], first_leaf[child + 1] = first_leaf[nodes], first_leaf[nodes] + passed

    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    splits, leaves = splits[np.argsort(first_split[splits])], leaves[np.argsort(first_leaf[leaves])]
    return Outline(splits, leaves, split_starts, len(levels), n_splits, first_split, first_leaf)
