"""Turns a `Graph` into the messages of the `onnx` package, to be written or run."""

from collections.abc import Callable, Sequence

import onnx
from onnx import TensorProto, helper, numpy_helper

from phonotope.base.arrays import Array
from phonotope.base.onnx_graph import OPSET, Graph, LoopBody, Node

_IR_VERSION = 8
"""The oldest that has the opset, so that older runtimes open the file."""


def model_proto(
    graph: Graph,
    name: str,
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    tensor_proto: Callable[[Array, str], TensorProto] = numpy_helper.from_array,
) -> onnx.ModelProto:
    """The graph as a model. `tensor_proto` stores each of its constants under a name."""
    body = helper.make_graph(
        [_node_proto(node) for node in graph.nodes],
        name,
        inputs,
        outputs,
        [tensor_proto(array, constant) for constant, array in graph.constants.items()],
    )
    domains = {_domain(node) for part in with_loop_bodies(graph) for node in part.nodes}
    opsets = [helper.make_opsetid("", OPSET)]
    opsets += [helper.make_opsetid(domain, 1) for domain in sorted(domains - {""})]
    return helper.make_model(body, opset_imports=opsets, ir_version=_IR_VERSION)


def with_loop_bodies(graph: Graph) -> list[Graph]:
    """The graph, and every graph within it."""
    graphs = [graph]
    for node in graph.nodes:
        if node.operator == "Loop":
            graphs += with_loop_bodies(node.attributes["body"].graph)
    return graphs


def _domain(node: Node) -> str:
    """Such as "com.microsoft" for the operator "com.microsoft.Gelu"; empty for ONNX's own."""
    return node.operator.rpartition(".")[0]


def _node_proto(node: Node) -> onnx.NodeProto:
    attributes = node.attributes
    if node.operator == "Loop":
        attributes = {"body": _body_proto(attributes["body"])}
    operator = node.operator.rpartition(".")[2]
    return helper.make_node(operator, node.inputs, node.outputs, domain=_domain(node), **attributes)


def _body_proto(body: LoopBody) -> onnx.GraphProto:
    """The types of the outputs are left to the runtime, which infers them."""
    scope = body.graph.scope
    sources = [body.condition, *body.outputs]
    copies = [
        helper.make_node("Identity", [source], [f"{scope}output_{index}"])
        for index, source in enumerate(sources)
    ]
    return helper.make_graph(
        [*map(_node_proto, body.graph.nodes), *copies],
        scope,
        [
            helper.make_tensor_value_info(body.counter, TensorProto.INT64, []),
            helper.make_tensor_value_info(body.condition, TensorProto.BOOL, []),
        ],
        [helper.make_empty_tensor_value_info(copy.output[0]) for copy in copies],
        [numpy_helper.from_array(array, name) for name, array in body.graph.constants.items()],
    )
