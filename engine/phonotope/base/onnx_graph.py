"""What stages and front ends export themselves to: a list of ONNX nodes, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Array, Floats

OPSET = 18
FLOAT, INT64, DOUBLE = 1, 7, 11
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
    complete: bool = False
    """No value in `rows` can be missing, as when they come from a front end."""
    scope: str = ""
    """Begins the name of each tensor. The body of `in_blocks` needs a scope of its own."""

    def op(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add a node. Inputs that are not names become float32 or int64 constants."""
        return self.ops(operator, 1, *inputs, **attributes)[0]

    def ops(
        self, operator: str, count: int, *inputs: str | ArrayLike, **attributes: Any
    ) -> list[str]:
        """Add a node with `count` outputs."""
        names = [
            operand if isinstance(operand, str) else self.constant(operand) for operand in inputs
        ]
        outputs = [f"{self.scope}{operator}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(Node(operator, names, outputs, attributes))
        return outputs

    def constant(self, values: ArrayLike, dtype: type[np.generic] | None = None) -> str:
        """Add a constant and return its name. By default it is float32 or int64."""
        array = np.asarray(values)
        usual = {"f": np.float32, "i": np.int64, "u": np.int64}.get(array.dtype.kind, array.dtype)
        name = f"{self.scope}constant_{len(self.constants)}"
        self.constants[name] = array.astype(dtype or usual)
        return name

    def length(self, x: str) -> str:
        """The size of the first axis of `x`, as an int64 scalar."""
        return self.op("Gather", self.op("Shape", x), 0)

    def slice(self, x: str, start: str | int, stop: str | int, axis: int = 0) -> str:
        """`x[start:stop]` along an axis. A bound is a number, or the name of an int64 scalar."""

        def as_vector(bound: str | int) -> str:
            if isinstance(bound, str):
                return self.op("Unsqueeze", bound, [0])
            return self.constant([bound])

        return self.op("Slice", x, as_vector(start), as_vector(stop), [axis])

    def padded(self, x: str, length: str | int) -> str:
        """The vector `x`, with zeros added if it is shorter than `length`."""
        shortfall = self.op("Max", self.op("Sub", length, self.length(x)), 0)
        return self.op("Pad", x, self.op("Mul", shortfall, [0, 1]))

    def frame_count(self, samples: str, length: int, step: int) -> str:
        """How many whole frames of `length` samples, `step` apart, the vector `samples` holds."""
        covered = self.op("Add", self.length(samples), step - length)
        return self.op("Div", self.op("Max", covered, 0), step)

    def rows_at(self, x: str, indices: str) -> str:
        """`x[indices]`, where an index beyond either end takes the row at that end."""
        last = self.op("Sub", self.length(x), 1)
        return self.op("Gather", x, self.op("Clip", indices, 0, last))

    def block_size(self, count: str, limit: int) -> str:
        """The size of the fewest equal blocks, of at most `limit` rows, that hold `count` rows."""
        return self._divided_up(count, self._divided_up(count, limit))

    @property
    def first_row(self) -> str:
        """In the body of `in_blocks`: the number of the block's first row, an int64 scalar."""
        return f"{self.scope}first_row"

    def in_blocks(self, body: "Graph", outputs: Sequence[str], count: str, size: str) -> list[str]:
        """Compute `count` rows, at least one, in blocks, so that working memory stays small.

        `body` may read this graph's tensors. Each of its `outputs` must have `size` rows, even in
        the last block, whose surplus is dropped. Returns the outputs with their blocks joined.
        """
        loop = LoopBody(body, f"{body.scope}block", f"{body.scope}continues", outputs)
        body.nodes.insert(0, Node("Mul", [loop.counter, size], [body.first_row], {}))
        joined = []
        for blocks in self.ops("Loop", len(outputs), self._divided_up(count, size), "", body=loop):
            shape = self.op("Concat", [-1], self.op("Shape", blocks, start=2), axis=0)
            joined.append(self.slice(self.op("Reshape", blocks, shape), 0, count))
        return joined

    def _divided_up(self, dividend: str, divisor: str | int) -> str:
        return self.op("Div", self.op("Sub", self.op("Add", dividend, divisor), 1), divisor)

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

        # Centred, since the expanded square cancels.
        centre = prototypes.mean(axis=0, dtype=np.float64)
        centred = prototypes - centre
        if self.complete:
            rows = self.op("Sub", self.rows, centre)
            partial = self.op("Gemm", rows, -2 * centred.T, np.square(centred).sum(axis=1))
            return self.op("Relu", self.op("Add", partial, self.op("ReduceSumSquare", rows, [1])))
        # A table's columns can differ greatly in size, so they need double precision too.
        missing = self.op("IsNaN", self.rows)
        filled = self.op("Cast", self.op("Where", missing, 0.0, self.rows), to=DOUBLE)
        present = self.op("Cast", self.op("Not", missing), to=DOUBLE)
        rows = self.op("Mul", self.op("Sub", filled, double(centre)), present)
        columns = double(centred.T)
        lengths = self.op("MatMul", present, self.op("Mul", columns, columns))
        products = self.op("MatMul", self.op("Add", rows, rows), columns)
        row_norms = self.op("ReduceSum", self.op("Mul", rows, rows), [1])
        squared = self.op("Add", self.op("Sub", lengths, products), row_norms)
        return self.op("Relu", self.op("Cast", squared, to=FLOAT))


@dataclass(frozen=True)
class LoopBody:
    """The attribute `body` of a Loop node, with the names of its two inputs and its outputs."""

    graph: Graph
    counter: str
    condition: str
    outputs: Sequence[str]
