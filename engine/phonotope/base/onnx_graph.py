"""What a stage's `onnx` hook builds on: a list of ONNX nodes, as plain values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Array, Floats

OPSET = 18
FLOAT, DOUBLE = 1, 11
"""ONNX's numbers for element types, as `Cast` takes them."""


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass
class Graph:
    """Tensors are named by text. A hook reads `rows`, and sets it or some of `outputs`."""

    rows: str = "X"
    input_type: int = FLOAT
    """The element type of `X`. A first stage that needs more digits sets DOUBLE."""
    outputs: dict[str, str] = field(default_factory=dict)
    """As in an Analysis: units, labels and codes are int64, and all others float32."""
    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def op(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add a node. Inputs that are not names become float32 or int64 constants."""
        return self.ops(operator, 1, *inputs, **attributes)[0]

    def ops(
        self, operator: str, count: int, *inputs: str | ArrayLike, **attributes: Any
    ) -> list[str]:
        """Add a node with `count` outputs."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{operator}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(Node(operator, names, outputs, attributes))
        return outputs

    def constant(self, values: ArrayLike, dtype: type[np.generic] | None = None) -> str:
        """Add a constant and return its name. By default it is float32 or int64."""
        array = np.asarray(values)
        usual = {"f": np.float32, "i": np.int64, "u": np.int64}.get(array.dtype.kind, array.dtype)
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array.astype(dtype or usual)
        return name

    def nearest(self, prototypes: Floats) -> str:
        """Set the units and distances of a codebook; returns `squared_distances`."""
        distances = self.squared_distances(prototypes)
        self.outputs["units"] = self.op("ArgMin", distances, axis=1, keepdims=0)
        self.outputs["distances"] = self.op(
            "Sqrt", self.op("ReduceMin", distances, [1], keepdims=0)
        )
        return distances

    def squared_distances(self, prototypes: Floats) -> str:
        """From `rows` to each prototype, over the values that are present; float32 (n, units)."""

        def double(values: Floats) -> str:
            return self.constant(values, np.float64)

        # Centred and in double precision, since the expanded square cancels.
        centre = prototypes.mean(axis=0, dtype=np.float64)
        centred, missing = prototypes - centre, self.op("IsNaN", self.rows)
        filled = self.op("Cast", self.op("Where", missing, 0.0, self.rows), to=DOUBLE)
        present = self.op("Cast", self.op("Not", missing), to=DOUBLE)
        rows = self.op("Mul", self.op("Sub", filled, double(centre)), present)
        columns = double(centred.T)
        lengths = self.op("MatMul", present, self.op("Mul", columns, columns))
        products = self.op("MatMul", self.op("Add", rows, rows), columns)
        row_norms = self.op("ReduceSum", self.op("Mul", rows, rows), [1])
        squared = self.op("Add", self.op("Sub", lengths, products), row_norms)
        return self.op("Relu", self.op("Cast", squared, to=FLOAT))
