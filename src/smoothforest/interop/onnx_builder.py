"""Writing ONNX graphs as ordinary expressions."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from smoothforest.extras import import_extra
from smoothforest.limits import check_limit

Value = str  # the name of a tensor in the graph
_OPSET, _IR_VERSION = 18, 8
_MOST_BYTES = 2**31 - 2**20  # protobuf's limit, less room for the nodes


class Builder:
    """`builder.Add(a, b)` appends that operator and returns its output. Inputs other than Values are constants."""

    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx", "Exporting to ONNX")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._numbers, self._n_bytes = count(), 0

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        def append(*inputs: Any, name: str | None = None, **attributes: Any) -> Value:
            values = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
            output = name or self._new_name()
            self._nodes.append(self.onnx.helper.make_node(operator, values, [output], **attributes))
            return output

        return append

    def constant(self, values: Any) -> Value:
        array, name = np.asarray(values), self._new_name()
        self._n_bytes += array.nbytes
        check_limit(self._n_bytes, _MOST_BYTES, "bytes for an ONNX file")
        self._constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def cast(self, value: Value, dtype: type) -> Value:
        return self.Cast(value, to=self._type(dtype))

    def columns(self, matrix: Value, chosen: np.ndarray) -> Value:
        return self.Gather(matrix, chosen, axis=1)

    def each(self, body: Callable[..., Value], *stacks: Any) -> Value:
        """Stack the results of `body`, float64 matrices, for each slice along the first axis, one slice at a time."""
        outer, self._nodes = self._nodes, []
        slices = [self._new_name() for _ in stacks]
        result = body(*slices)
        types = [stack.dtype if isinstance(stack, np.ndarray) else np.float64 for stack in stacks]
        inputs = list(map(self.describe, slices, types))
        # Before version 1.24, onnxruntime refuses an output whose number of axes it cannot work out.
        outputs = [self.describe(result, np.float64, [None, None])]
        graph = self.onnx.helper.make_graph(self._nodes, body.__name__, inputs, outputs)
        self._nodes = outer
        return self.Scan(*stacks, body=graph, num_scan_inputs=len(stacks))

    def describe(
        self, value: Value, dtype: Any, shape: Sequence[int | str | None] | None = None, text: str = ""
    ) -> Any:
        return self.onnx.helper.make_tensor_value_info(value, self._type(dtype), shape, text)

    def finish(self, inputs: list[Any], outputs: list[Any], **fields: Any) -> Any:
        helper = self.onnx.helper
        graph = helper.make_graph(self._nodes, "smoothforest", inputs, outputs, self._constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION, **fields
        )

    def _new_name(self) -> Value:
        return f"v{next(self._numbers)}"

    def _type(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
