"""The weighted sum of plain trees as ONNX operators."""

import numpy as np

from smoothforest.interop.exported import Forest, Outline
from smoothforest.interop.onnx_builder import Builder, Value


def plain_sum(onnx: Builder, forest: Forest, outline: Outline, inputs: Value, source: np.ndarray) -> Value:
    """Step every row down every tree, a level at a time. A leaf sends a row to itself.

    `inputs` is (rows, 2 * anything): each with infinity for blanks, and then with minus infinity. `source` is the input
    of each of `outline.splits`. The result is (rows, outputs).

    ONNX's own TreeEnsemble holds one number in a leaf, and takes onnxruntime some 400 bytes a node to load.
    """
    trees = forest.trees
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
