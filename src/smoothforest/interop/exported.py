"""What both exporters need of a model: the model itself, and the shape of its trees."""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.model.model import Model
from smoothforest.trees.arrays import Trees, starts_of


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
