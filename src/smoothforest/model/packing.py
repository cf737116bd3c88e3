"""An ensemble as named arrays, and back. Unpacking checks everything that compiled code will trust."""

from typing import Any

import numpy as np

from smoothforest.curves.splines import Curves
from smoothforest.limits import MAX_TREES, require
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.kernels import KERNELS
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.tasks.task import Task
from smoothforest.trees.arrays import Trees, from_level_order, level_order, starts_of

Arrays = dict[str, np.ndarray]


def checked(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """A finite array of this shape, where None is any length. np.unsignedinteger admits any width, and gives int64."""
    require(name in arrays, f"the array {name!r} is missing")
    array = arrays[name]
    require(np.issubdtype(array.dtype, dtype) and array.dtype != np.uint64, f"{name!r} has the type {array.dtype}")
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"{name!r} has the shape {array.shape}")
    require(np.isfinite(array).all(), f"{name!r} is not finite")
    return array.astype(np.int64 if dtype is np.unsignedinteger else dtype)


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def pack(ensemble: Ensemble) -> tuple[Arrays, dict[str, Any]]:
    trees, bandwidths, curves = ensemble.trees, ensemble.bandwidths, ensemble.curves
    left = np.arange(len(trees.jump)) + trees.jump
    sizes, order = level_order(trees.starts[:-1], trees.is_leaf, left, left + 1)
    is_leaf = trees.is_leaf[order]
    splits = order[~is_leaf]
    arrays = {
        "sizes": _narrow(sizes),
        "is_leaf": np.packbits(is_leaf),
        "feature": _narrow(trees.feature[splits]),
        "threshold": trees.threshold[splits],
        "blank_left": np.packbits(trees.blank_left[splits]),
        "value": trees.value[order[is_leaf]],
        "positions": trees.positions,
        "weights": ensemble.weights,
        "intercept": ensemble.intercept,
    }
    if bandwidths is not None:
        arrays |= {"bandwidths": bandwidths.sets, "bandwidth_set": _narrow(bandwidths.set_of_tree)}
    if curves is not None:
        arrays["curves.counts"] = _narrow(np.diff(curves.knot_starts))
        arrays |= {f"curves.{name}": getattr(curves, name) for name in Curves._fields[1:]}
    kernel = None if bandwidths is None else bandwidths.kernel
    return arrays, {"link": ensemble.link.name, "kernel": kernel, "curves": curves is not None}


def unpack(arrays: Arrays, header: dict[str, Any], level_starts: np.ndarray, task: Task) -> Ensemble:
    links, outputs = {link.name: link for link in task.links}, task.n_outputs
    require(header["link"] in links, "its link is unknown or does not suit its task")
    trees = _unpack_trees(arrays, level_starts, outputs)
    weights = checked(arrays, "weights", np.float64, trees.n_trees)
    intercept = checked(arrays, "intercept", np.float64, outputs)
    bandwidths = None if header["kernel"] is None else _unpack_bandwidths(arrays, header["kernel"], trees)
    curves = _unpack_curves(arrays, trees) if header["curves"] else None
    return Ensemble(trees, weights, intercept, links[header["link"]](), bandwidths, curves)


def _bits(arrays: Arrays, name: str, count: int) -> np.ndarray:
    return np.unpackbits(checked(arrays, name, np.uint8, (count + 7) // 8), count=count).astype(bool)


def _unpack_trees(arrays: Arrays, level_starts: np.ndarray, outputs: int) -> Trees:
    sizes = checked(arrays, "sizes", np.unsignedinteger, None)
    require(0 < len(sizes) <= MAX_TREES and sizes.min() > 0 and sizes.sum() < 2**32, "its trees' sizes are impossible")
    n_splits = int(sizes.sum() - len(sizes)) // 2
    feature = checked(arrays, "feature", np.unsignedinteger, n_splits)
    require(feature.max(initial=0) < len(level_starts) - 1, "a split names a column that is not there")
    return from_level_order(
        sizes,
        _bits(arrays, "is_leaf", int(sizes.sum())),
        feature=feature,
        threshold=checked(arrays, "threshold", np.float64, n_splits),
        blank_left=_bits(arrays, "blank_left", n_splits),
        value=checked(arrays, "value", np.float64, n_splits + len(sizes), outputs),
        level_starts=level_starts,
        positions=checked(arrays, "positions", np.float32, len(sizes), level_starts[-1]),
    )


def _unpack_bandwidths(arrays: Arrays, kernel: str, trees: Trees) -> Bandwidths:
    require(kernel in KERNELS, "its kernel is unknown")
    sets = checked(arrays, "bandwidths", np.float64, None, trees.n_columns)
    set_of_tree = checked(arrays, "bandwidth_set", np.unsignedinteger, trees.n_trees)
    require(set_of_tree.max() < len(sets) and (sets >= 0).all(), "its bandwidths are missing or negative")
    return Bandwidths(kernel, sets, set_of_tree)


def _unpack_curves(arrays: Arrays, trees: Trees) -> Curves:
    counts = checked(arrays, "curves.counts", np.unsignedinteger, trees.n_columns)
    n_knots, outputs = int(counts.sum()), trees.n_outputs
    shapes = {
        "knots": (n_knots,),
        "values": (n_knots, 1 + outputs),
        "slopes": (n_knots, 1 + outputs),
        "reach": (trees.n_columns,),
        "level_effects": (trees.level_starts[-1], outputs),
        "blank_effects": (trees.n_columns, outputs),
    }
    fields = {name: checked(arrays, f"curves.{name}", np.float64, *shape) for name, shape in shapes.items()}
    column, knots = np.repeat(np.arange(len(counts)), counts), fields["knots"]
    require((counts != 1).all() and (fields["reach"] > 0).all(), "a curve has no width")
    require(((knots[1:] > knots[:-1]) | (np.diff(column) > 0)).all(), "a curve's knots are out of order")
    return Curves(starts_of(counts), **fields)
