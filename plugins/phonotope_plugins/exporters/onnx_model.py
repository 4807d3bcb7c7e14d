"""A model's stages as an ONNX graph over unscaled feature rows."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from phonotope import __version__
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.model.modelfile import header_of
from phonotope.plugin import StageKind, registry
from phonotope.plugin.onnx_graph import OPSET, Graph, Node
from phonotope.plugin.stage import Stage

Hook = Callable[[Stage, Graph], None]

_IR_VERSION = 8
"""The oldest that has the opset, so that older runtimes open the file."""
_MAX_BYTES = 2**31 - 2**20


def write(model: Model, path: Path) -> None:
    graph = Graph()
    for stage in model.stages:
        _hook(stage)(stage, graph)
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
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, ["rows", len(model.feature_names)])],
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
    helper.set_model_props(proto, {"header": json.dumps(header_of(model))})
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
    kind = TensorProto.INT64 if holds in ("units", "labels") else TensorProto.FLOAT
    one_each = holds in ("units", "labels", "distances")
    return helper.make_tensor_value_info(name, kind, ["rows"] if one_each else ["rows", None])


def _hook(stage: Stage) -> Hook:
    if stage.kind in _ENGINE_HOOKS:
        return _ENGINE_HOOKS[stage.kind]
    kind = registry.find(StageKind, stage.kind)
    if "onnx" not in kind.hooks:
        raise InputError(f"The stage {stage.kind} has no form in ONNX. Export this model to .npz.")
    hook: Hook = kind.resolve(kind.hooks["onnx"])
    return hook


def _scaler(stage: Stage, graph: Graph) -> None:
    rows = graph.rows
    if "fill" in stage.arrays:
        rows = graph.op("Where", graph.op("IsNaN", rows), stage.arrays["fill"], rows)
    graph.rows = graph.op("Div", graph.op("Sub", rows, stage.arrays["mean"]), stage.arrays["scale"])


def _projection(stage: Stage, graph: Graph) -> None:
    centred = graph.op("Sub", graph.rows, stage.arrays["mean"])
    graph.rows = graph.op("MatMul", centred, stage.arrays["components"].T)


def _codebook(stage: Stage, graph: Graph) -> None:
    graph.nearest(stage.arrays["prototypes"])
    if "labels" in stage.arrays:
        _calibration(stage, graph)


def _calibration(stage: Stage, graph: Graph) -> None:
    graph.outputs["labels"] = graph.op("Gather", stage.arrays["labels"], graph.outputs["units"])


_ENGINE_HOOKS: dict[str, Hook] = {
    "scaler": _scaler,
    "projection": _projection,
    "codebook": _codebook,
    "calibration": _calibration,
}
