"""A model's stages as an ONNX graph over unscaled feature rows."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from phonotope.plugin import OPSET, Graph, InputError, Model, Node, __version__

_IR_VERSION = 8
"""The oldest that has the opset, so that older runtimes open the file."""
_MAX_BYTES = 2**31 - 2**20


def write(model: Model, path: Path) -> None:
    graph = Graph()
    for stage in model.stages:
        stage.to_onnx(graph)
    if sum(array.nbytes for array in graph.constants.values()) > _MAX_BYTES:
        raise InputError("An ONNX file holds 2 GB at most. Export this model to .npz.")
    outputs = {"prediction": _prediction(model, graph), **graph.outputs}
    nodes = [
        *graph.nodes,
        *(Node("Identity", [source], [name], {}) for name, source in outputs.items()),
    ]
    body = helper.make_graph(
        [helper.make_node(n.operator, n.inputs, n.outputs, **n.attributes) for n in nodes],
        str(model.provenance.get("method") or "model"),
        [helper.make_tensor_value_info("X", graph.input_type, ["rows", len(model.feature_names)])],
        [_declared(name, model) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
    )
    proto = helper.make_model(
        body,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="phonotope",
        producer_version=__version__,
    )
    helper.set_model_props(proto, {"header": json.dumps(model.header())})
    onnx.checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())


def _prediction(model: Model, graph: Graph) -> str:
    """What `Model.predict` gives."""
    if model.answer == "rows":
        return graph.rows
    if model.answer == "units":
        return graph.outputs["units"]
    if model.answer == "labels":
        names = np.array([*model.classes, ""], dtype=object)
        return graph.op("Gather", names, graph.outputs["labels"])
    raise InputError("ONNX takes models that answer row by row. Export this one to .npz.")


def _declared(name: str, model: Model) -> onnx.ValueInfoProto:
    if name == "prediction" and model.answer == "labels":
        return helper.make_tensor_value_info(name, TensorProto.STRING, ["rows"])
    holds = model.answer if name == "prediction" else name
    kind = TensorProto.INT64 if holds in ("units", "labels", "codes") else TensorProto.FLOAT
    one_each = holds in ("units", "labels", "distances")
    return helper.make_tensor_value_info(name, kind, ["rows"] if one_each else ["rows", None])
