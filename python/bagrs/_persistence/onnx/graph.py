"""An ONNX graph under construction, which refuses to outgrow protobuf."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
MOST_BYTES = 2**31 - 1
# The oldest versions that have `TreeEnsemble`.
_OPSETS = {"": 21, ML_DOMAIN: 5}
_IR_VERSION = 10


def tensor_type(name: str, dtype: Any, *shape: int) -> onnx.ValueInfoProto:
    """The declaration of a tensor with any number of rows, each of `shape`."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *shape])


class Graph:
    """Methods that add a value return its name."""

    def __init__(self) -> None:
        self.model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="bagrs")
        self.model.opset_import.extend(helper.make_opsetid(*pair) for pair in _OPSETS.items())
        self._graph = self.model.graph
        self._bytes = 0

    def claim(self, size: int) -> None:
        """Count bytes that are about to be added."""
        self._bytes += size
        if self._bytes > MOST_BYTES:
            raise ValueError(
                f"the ONNX model would pass protobuf's limit of 2 GB ({MOST_BYTES:,} bytes); "
                "fit fewer or smaller trees, for instance with a larger min_samples_leaf"
            )

    def input(self, name: str, dtype: Any, columns: int) -> str:
        self._graph.input.append(tensor_type(name, dtype, columns))
        return name

    def output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(tensor_type(name, dtype, *shape))

    def constant(self, values: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def integers(self, values: Sequence[int]) -> str:
        return self.constant(np.array(values, np.int64))

    def apply(
        self, operator: str, *inputs: str, domain: str = "", outputs: int = 1, **attributes: Any
    ) -> str:
        """Add a node, and name its first output. An array among the attributes becomes a tensor."""
        name = f"{operator}{len(self._graph.node)}"
        names = [name, *(f"{name}_{unused}" for unused in range(1, outputs))]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        self._graph.node.append(
            helper.make_node(operator, inputs, names, domain=domain, **attributes)
        )
        return name

    def add_integer_lists(self, lists: dict[str, NDArray[Any]]) -> None:
        """Give the newest node long lists, which `make_node` would check item by item."""
        for name, values in lists.items():
            attribute = self._graph.node[-1].attribute.add(name=name, type=onnx.AttributeProto.INTS)
            attribute.ints.extend(values.astype(np.int64).tolist())

    def columns(self, matrix: str, start: int, stop: int) -> str:
        return self.apply("Slice", matrix, *(self.integers([at]) for at in (start, stop, 1)))
