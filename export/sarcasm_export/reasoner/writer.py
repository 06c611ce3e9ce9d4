"""Write an ONNX graph operator by operator, streaming its weights to a file beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor

from sarcasm_export.neural.graphs import OPSET, move_weights

Signature = Mapping[str, tuple[type, list[str | int]]]  # each input's type and shape


class Writer:
    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._stored: dict[bytes, int] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, and return its result's name. An input that is no name is a constant."""
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        domain, _, name = operator.rpartition("::")
        outputs = [f"n{len(self._nodes)}.{number}" for number in range(count)]
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self._nodes.append(helper.make_node(name, names, outputs, domain=domain, **attributes))
        return outputs

    def constant(self, value: Any) -> str:
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        tensor = numpy_helper.from_array(array, f"c{len(self._constants)}")
        move_weights([tensor], self._weights, self._stored)
        # A copy, since a message keeps the memory of a field that it has cleared.
        self._constants.append(onnx.TensorProto.FromString(tensor.SerializeToString()))
        return str(tensor.name)

    def save(self, path: Path, inputs: Signature, outputs: Mapping[str, str]) -> None:
        """`outputs` maps each output's name to the result that it is."""
        renamed = {result: name for name, result in outputs.items()}
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
                for name, (kind, shape) in inputs.items()
            ],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        self._weights.flush()
        path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
