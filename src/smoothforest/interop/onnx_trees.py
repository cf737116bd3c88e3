"""The weighted sum of a forest's trees as ONNX operators.

Both functions take `inputs`, (rows, anything) float64, and for each of `outline.splits` the input that it compares.
They return (rows, outputs) float64.
"""

import math

import numpy as np

from smoothforest.interop.exported import Forest, Outline
from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.smoothing.layout import lay_out

CHUNK = 2048  # splits that are smoothed at once, unless one tree has more
_LOW, _HIGH = 0, 1  # the two slots in front of each chunk's splits, numbered as in Layout


def plain_sum(onnx: Builder, forest: Forest, outline: Outline, inputs: Value, source: np.ndarray) -> Value:
    """Step every row down every tree, a level at a time. A leaf sends a row to itself.

    ONNX's own TreeEnsemble holds one number in a leaf, and takes onnxruntime some 400 bytes a node to load.
    """
    trees = forest.trees
    # Each input comes twice: with blanks that pass every threshold on the right, then on the left.
    inputs = onnx.Unsqueeze(inputs, [2])
    inputs = onnx.Flatten(onnx.Where(onnx.IsNaN(inputs), [np.inf, -np.inf], inputs))
    sources, value_of = np.zeros((2, len(trees.jump)), np.int32)
    sources[outline.splits] = 2 * source + trees.blank_left[outline.splits]
    values, value_of[outline.leaves] = np.unique(trees.value[outline.leaves], axis=0, return_inverse=True)
    lefts = (np.arange(len(trees.jump)) + trees.jump).astype(np.int32)
    tables = [onnx.constant(table[None]) for table in (sources, trees.threshold, lefts)]

    shape = onnx.Concat(onnx.Shape(inputs, end=1), [trees.n_trees], axis=0)
    node = onnx.Expand(trees.starts[:-1].astype(np.int32), shape)
    for _ in range(max(1, outline.depth)):
        flat = onnx.Flatten(node, axis=0)  # for GatherElements, which is several times faster than Gather
        column, threshold, left = (onnx.Reshape(onnx.GatherElements(table, flat, axis=1), shape) for table in tables)
        goes_right = onnx.Greater(onnx.GatherElements(inputs, column, axis=1), threshold)
        node = onnx.Add(left, onnx.cast(goes_right, np.int32))
    weighted = onnx.Mul(onnx.Gather(values, onnx.Gather(value_of, node)), forest.weights[:, None])
    return onnx.ReduceSum(weighted, [1], keepdims=0)


def smoothed_sum(onnx: Builder, forest: Forest, outline: Outline, inputs: Value, source: np.ndarray) -> Value:
    """Every split for every row, a chunk of trees at a time. With `last` the rightmost leaf under a node:

        tree = last(root) + sum over splits of the mass that goes left * (last(left child) - last(right child))

    Runtimes lack Erf and Atan in float64, so distances are scaled in float64 and what follows is float32.
    """
    trees, bandwidths, splits = forest.trees, forest.bandwidths, outline.splits
    assert bandwidths is not None
    layout, tree, left = lay_out(trees), trees.owner[splits], splits + trees.jump[splits]
    last = trees.value[outline.leaves][outline.first_leaf + outline.n_splits]
    gaps = forest.weights[tree, None] * (last[left] - last[left + 1])
    scale = np.abs(gaps).max(initial=0) or 1.0
    # A share is a ratio of differences, so erf(z / sqrt 2) and atan(tanh(z / 2)) serve as the distribution functions.
    is_gaussian = bandwidths.kernel == "gaussian"
    sharpness = bandwidths.sharpness[bandwidths.set_of_tree[tree], trees.feature[splits]]
    sharpness = sharpness / (math.sqrt(2) if is_gaussian else 2)

    chunk, slot = _deal_out(outline.split_starts)
    slot_of, parent, is_right = np.zeros((3, len(trees.jump)), np.int32)
    slot_of[splits], parent[:], is_right[left + 1] = slot, _HIGH, 1
    parent[left] = parent[left + 1] = slot

    def chunks(of_splits: np.ndarray, filler: float, dtype: type) -> np.ndarray:
        table = np.full((chunk.max(initial=0) + 1, slot.max(initial=_HIGH) + 1, *of_splits.shape[1:]), filler, dtype)
        table[chunk, slot] = of_splits
        return table

    def slots_of(ends: np.ndarray) -> np.ndarray:
        ends = ends[splits].astype(np.int64)
        return np.where(ends > _HIGH, slot_of[trees.starts[tree] + np.maximum(ends - 2, 0)], ends)

    # The two front slots compare a constant 0 with minus and plus infinity, and the second is the parent of the roots.
    thresholds = chunks(layout.threshold[splits, None], np.inf, np.float64)
    thresholds[:, _LOW] = -np.inf
    by_input = onnx.Transpose(onnx.Pad(inputs, [0, 1, 0, 0]))

    def chunk_sum(*tables: Value) -> Value:
        sources, threshold, sharp, blank_left, below, above, up, goes_right, gap = tables
        x = onnx.Gather(by_input, sources)
        z = onnx.cast(onnx.Mul(onnx.Sub(threshold, x), sharp), np.float32)
        if np.isinf(sharpness).any():  # on the threshold of a hard split, z is 0 times infinity
            z = onnx.Where(onnx.IsNaN(z), np.float32(np.inf), z)
        cdf = onnx.Erf(z) if is_gaussian else onnx.Atan(onnx.Tanh(z))
        low = onnx.Gather(cdf, below)
        width = onnx.Max(onnx.Sub(onnx.Gather(cdf, above), low), np.float32(1e-30))
        share = onnx.Clip(onnx.Div(onnx.Sub(cdf, low), width), np.float32(0), np.float32(1))
        share = onnx.Where(onnx.IsNaN(x), onnx.cast(blank_left, np.float32), share)
        mass = onnx.Abs(onnx.Sub(onnx.Gather(share, up), onnx.cast(goes_right, np.float32)))
        # Each round doubles the stretch of the path whose shares are multiplied.
        for _ in range(max(outline.depth - 2, 0).bit_length()):
            mass, up = onnx.Mul(mass, onnx.Gather(mass, up)), onnx.Gather(up, up)
        return onnx.cast(onnx.Gemm(onnx.Mul(mass, share), gap, transA=1), np.float64)

    sums = onnx.each(
        chunk_sum,
        chunks(source + 1, 0, np.int32),
        thresholds,
        chunks(sharpness[:, None], 1, np.float64),
        chunks(trees.blank_left[splits, None], 0, np.bool_),
        chunks(slots_of(layout.below), _LOW, np.int32),
        chunks(slots_of(layout.above), _HIGH, np.int32),
        chunks(parent[splits], _HIGH, np.int32),
        chunks(is_right[splits, None], 0, np.bool_),
        chunks(gaps / scale, 0, np.float32),
    )
    return onnx.Add(onnx.Mul(onnx.ReduceSum(sums, [0], keepdims=0), scale), forest.weights @ last[trees.starts[:-1]])


def _deal_out(split_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chunk of each split and its slot there. Trees stay whole."""
    room, firsts = max(CHUNK, np.diff(split_starts).max()), [0]
    while firsts[-1] < split_starts[-1]:
        firsts.append(split_starts[np.searchsorted(split_starts, firsts[-1] + room, "right") - 1])
    chunk = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
    return chunk, np.arange(len(chunk)) - np.array(firsts)[chunk] + _HIGH + 1
