"""An ensemble as named arrays, and back. Unpacking checks everything that compiled code will trust."""

from dataclasses import astuple
from typing import Any

import numpy as np

from smoothforest.curves.splines import Curves
from smoothforest.limits import MAX_TREES, require
from smoothforest.model.arrays import Arrays, checked, narrow, pack_ends, part, prefixed, unpack_ends
from smoothforest.model.ensemble import Ensemble, Fade
from smoothforest.model.packing_bumps import pack_bumps, pack_support, unpack_bumps, unpack_support
from smoothforest.smoothing.kernels import KERNELS
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.tasks.links import Bounded, Link
from smoothforest.tasks.ranges import Bend, Range
from smoothforest.tasks.task import Task
from smoothforest.trees.arrays import Trees, from_level_order, level_order, starts_of


def pack_trees(trees: Trees) -> Arrays:
    left = np.arange(len(trees.jump)) + trees.jump
    sizes, order = level_order(trees.starts[:-1], trees.is_leaf, left, left + 1)
    is_leaf = trees.is_leaf[order]
    splits = order[~is_leaf]
    return {
        "sizes": narrow(sizes),
        "is_leaf": np.packbits(is_leaf),
        "feature": narrow(trees.feature[splits]),
        "threshold": trees.threshold[splits],
        "blank_left": np.packbits(trees.blank_left[splits]),
        "value": trees.value[order[is_leaf]],
        "positions": trees.positions,
    }


def pack(ensemble: Ensemble) -> tuple[Arrays, dict[str, Any]]:
    """The arrays, and the header that says which parts there are."""
    bandwidths, curves, bumps, fade = ensemble.bandwidths, ensemble.curves, ensemble.bumps, ensemble.fade
    arrays = pack_trees(ensemble.trees) | {"weights": ensemble.weights, "intercept": ensemble.intercept}
    header: dict[str, Any] = {"link": ensemble.link.name, "kernel": None, "curves": curves is not None}
    if isinstance(link := ensemble.link, Bounded):
        header |= {"bounds": pack_ends(link.bounds), "softness": link.softness, "bend": pack_ends(astuple(link.bend))}
    if bandwidths is not None:
        arrays |= {"bandwidths": bandwidths.sets, "bandwidth_set": narrow(bandwidths.set_of_tree)}
        header["kernel"] = bandwidths.kernel
    if curves is not None:
        arrays["curves.counts"] = narrow(np.diff(curves.knot_starts))
        arrays |= {f"curves.{name}": getattr(curves, name) for name in Curves._fields[1:]}
    if bumps is not None:
        arrays |= prefixed("bumps", pack_bumps(bumps))
    if ensemble.repeats is not None:
        arrays |= prefixed("repeats", pack_trees(ensemble.repeats))
    if fade is not None:
        arrays |= prefixed("fade", pack_support(fade.support) | {"base": fade.base, "rate": np.array([fade.rate])})
    return arrays, header


def unpack(arrays: Arrays, header: dict[str, Any], level_starts: np.ndarray, task: Task) -> Ensemble:
    trees = _unpack_trees(arrays, level_starts, task.n_outputs)
    bumps, repeats, fade = (part(name, arrays) for name in ("bumps", "repeats", "fade"))
    return Ensemble(
        trees,
        weights=checked(arrays, "weights", np.float64, trees.n_trees),
        intercept=checked(arrays, "intercept", np.float64, task.n_outputs),
        link=_unpack_link(header, task),
        bandwidths=None if header["kernel"] is None else _unpack_bandwidths(arrays, header["kernel"], trees),
        curves=_unpack_curves(arrays, trees) if header["curves"] else None,
        bumps=unpack_bumps(bumps, trees.n_columns, task.n_outputs) if bumps else None,
        repeats=_unpack_trees(repeats, level_starts, task.n_outputs) if repeats else None,
        fade=_unpack_fade(fade, trees) if fade else None,
    )


def _unpack_link(header: dict[str, Any], task: Task) -> Link:
    links = {link.name: link for link in task.links}
    require(header["link"] in links, "its link is unknown or does not suit its task")
    if header["link"] != Bounded.name:
        return links[header["link"]]()
    softness = float(header["softness"])
    require(0 <= softness < np.inf, "its link's softness is impossible")
    return Bounded(Range(*unpack_ends(header["bounds"])), softness, Bend(*unpack_ends(header["bend"])))


def _unpack_fade(arrays: Arrays, trees: Trees) -> Fade:
    base, rate = checked(arrays, "base", np.float64, trees.n_outputs), checked(arrays, "rate", np.float64, 1)[0]
    require(rate >= 0, "its rate of fading is negative")
    return Fade(unpack_support(arrays, trees.n_columns), base, float(rate))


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
