"""What both exporters need of a model: the model itself, its parts, and the shape of its trees."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from smoothforest.bumps.coordinates import BLANK, Coordinates
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.model import Model
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.trees.arrays import Trees, starts_of

BUMP_REACH = 80.0  # the squared distance past which a bump counts as zero
LARGEST_EXPONENT = 700.0  # of a bend
# Add a name here once both exporters compute it.
ENSEMBLE_PARTS = {"trees", "weights", "intercept", "link", "bandwidths", "curves", "bumps", "repeats", "fade"}


def model_of(source: Any) -> Model:
    if isinstance(source, Model):
        return source
    if not hasattr(source, "get_model"):
        raise TypeError(
            f"Only a fitted smoothforest estimator can be exported, not a {type(source).__name__}. Open a model file "
            "with smoothforest.load, and take the estimator out of a pipeline or search."
        )
    model: Model = source.get_model()
    return model


def check_parts(whole: Any, known: set[str]) -> None:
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
    check_parts(ensemble, ENSEMBLE_PARTS)
    forests = {"trees": Forest(ensemble.trees, ensemble.weights, ensemble.bandwidths)}
    if ensemble.repeats is not None:
        forests["repeats"] = Forest(ensemble.repeats, np.ones(ensemble.repeats.n_trees), None)
    return forests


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
