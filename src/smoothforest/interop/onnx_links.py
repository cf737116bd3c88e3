"""The links as ONNX operators."""

from functools import singledispatch

from smoothforest.interop.onnx_builder import Builder, Value
from smoothforest.tasks.links import LEAST_SHARE, Identity, Link, Shares, Softmax


@singledispatch
def apply_link(link: Link, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    """(rows, 1) values, or (rows, classes) probabilities."""
    raise NotImplementedError(f"The link {link.name!r} has no ONNX form.")


@apply_link.register
def _identity(link: Identity, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    return scores


@apply_link.register
def _softmax(link: Softmax, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    return onnx.Softmax(onnx.Pad(scores, [0, 1, 0, 0]) if n_outputs == 1 else scores, axis=1)


@apply_link.register
def _shares(link: Shares, onnx: Builder, scores: Value, n_outputs: int) -> Value:
    if n_outputs == 1:
        second = onnx.Clip(scores, 0.0, 1.0)
        return onnx.Concat(onnx.Sub(1.0, second), second, axis=1)
    shares = onnx.Max(scores, LEAST_SHARE)
    return onnx.Div(shares, onnx.ReduceSum(shares, [1]))
