"""A model as an ONNX file, which takes unscaled feature rows or the waveform itself."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from phonotope.plugin import (
    NONE_OF_THESE,
    Graph,
    InputError,
    Model,
    Node,
    __version__,
    model_proto,
    onnx_is_silent,
    onnx_spoken_word,
    with_loop_bodies,
)
from phonotope_plugins.exporters.onnx_rows import normalised, pooled

_MAX_BYTES = 2**31 - 2**20
_BLOCK_ROWS = 512
"""The stages take this many frames at a time, since they hold a distance to every prototype."""
_INTEGER_OUTPUTS = ("units", "labels", "codes", "rejected")


def write(model: Model, path: Path) -> None:
    """The file's input is `X`, the (rows, features) matrix."""
    _require_answers_by_row(model)
    graph = Graph()
    for stage in model.stages:
        stage.to_onnx(graph)
    rows = helper.make_tensor_value_info("X", graph.input_type, ["rows", len(model.feature_names)])
    _write(model, graph, rows, {}, path)


def write_with_front_end(model: Model, path: Path) -> None:
    """The file's input is `waveform`, the mono samples of one recording at the front end's rate."""
    settings = model.row_settings
    if model.features is None:
        raise InputError(
            "The model was trained on a table, so it takes no audio. Export it with rows as input."
        )
    _require_answers_by_row(model)
    if settings.per == "segment":
        raise InputError(
            f"The model answers the intervals of the tier {settings.tier!r}, and a waveform has no "
            "labels. Export it with rows as input, or train it on frames or whole recordings."
        )
    front_end, graph = model.features.build(), Graph()
    samples = onnx_spoken_word(graph, "waveform", front_end.rate, settings)
    rows, frame_count = front_end.to_onnx(graph, samples)
    # Sound that is shorter than a frame was padded to one. As in `apply`, it gets no real answer.
    is_blank = graph.op("Equal", frame_count, 0)
    metadata = {"sample_rate": str(front_end.rate), "per": settings.per}
    if settings.per == "recording":
        pooling = settings.segments(0.0, front_end).pooling
        if pooling.kind == "summary":
            is_blank = graph.op("Or", is_blank, onnx_is_silent(graph, rows))
        rows = pooled(graph, rows, samples, front_end, pooling)
    else:
        metadata["first_frame_seconds"] = str(front_end.first_centre)
        metadata["hop_seconds"] = str(front_end.hop)
    if model.normaliser is not None:
        rows = normalised(graph, rows, model.normaliser)
    answers = _answers_in_blocks(model, graph, rows)
    for name, values in answers.items():
        if settings.per == "frame":
            answers[name] = graph.slice(values, 0, frame_count)
        else:
            blank = -1 if name in _INTEGER_OUTPUTS else np.nan
            answers[name] = graph.op("Where", is_blank, blank, values)
    if settings.max_word_seconds is not None and "labels" in answers:
        _reject_long_sound(graph, answers, samples, int(settings.max_word_seconds * front_end.rate))
    graph.rows = answers.pop("rows", rows)
    graph.outputs = answers
    waveform = helper.make_tensor_value_info("waveform", TensorProto.FLOAT, ["samples"])
    _write(model, graph, waveform, metadata, path)


def _reject_long_sound(graph: Graph, answers: dict[str, str], samples: str, limit: int) -> None:
    """As in `apply`, a sound of more than `limit` samples is no word, whatever its row is like."""
    too_long = graph.op("Greater", graph.length(samples), limit)
    otherwise = answers.get("rejected", np.zeros(1, np.int64))
    answers["rejected"] = graph.op("Where", too_long, 1, otherwise)
    answers["labels"] = graph.op("Where", too_long, -1, answers["labels"])


def _require_answers_by_row(model: Model) -> None:
    if model.answer in ("segments", "verdict"):
        raise InputError(
            "ONNX takes models that answer row by row, and this one reads a whole sequence. "
            "Export it to .npz, and use it with `phonotope apply` or `phonotope.load`."
        )


def _answers_in_blocks(model: Model, graph: Graph, rows: str) -> dict[str, str]:
    """Add the stages, and return their outputs for all of the `rows`, by name."""
    count = graph.length(rows)
    size = graph.block_size(count, _BLOCK_ROWS)
    body = Graph(scope="stages/", complete=True)
    body.rows = body.rows_at(rows, body.op("Add", body.first_row, graph.op("Range", 0, size, 1)))
    for stage in model.stages:
        stage.to_onnx(body)
    outputs = dict(body.outputs)
    if model.answer == "rows":
        outputs["rows"] = body.rows
    joined = graph.in_blocks(body, list(outputs.values()), count, size)
    return dict(zip(outputs, joined, strict=True))


def _write(
    model: Model, graph: Graph, input: onnx.ValueInfoProto, metadata: Mapping[str, str], path: Path
) -> None:
    constants = [array for part in with_loop_bodies(graph) for array in part.constants.values()]
    if sum(array.nbytes for array in constants) > _MAX_BYTES:
        raise InputError("An ONNX file holds 2 GB at most. Export this model to .npz.")
    outputs = {"prediction": _prediction(model, graph), **graph.outputs}
    graph.nodes += [Node("Identity", [source], [name], {}) for name, source in outputs.items()]
    title = str(model.provenance.get("method") or "model")
    proto = model_proto(graph, title, [input], [_declared(name, model) for name in outputs])
    proto.producer_name = "phonotope"
    proto.producer_version = __version__
    descriptions = {"classes": json.dumps(model.classes), "header": json.dumps(model.header())}
    helper.set_model_props(proto, {**metadata, **descriptions})
    onnx.checker.check_model(proto)
    path.write_bytes(proto.SerializeToString())


def _prediction(model: Model, graph: Graph) -> str:
    """What `Model.predict` gives."""
    if model.answer == "rows":
        return graph.rows
    if model.answer == "units":
        return graph.outputs["units"]
    names = np.array([*model.classes, NONE_OF_THESE, ""], dtype=object)
    labels = graph.outputs["labels"]
    if "rejected" in graph.outputs:
        is_rejected = graph.op("Greater", graph.outputs["rejected"], 0)
        labels = graph.op("Where", is_rejected, len(model.classes), labels)
    return graph.op("Gather", names, labels)


def _declared(name: str, model: Model) -> onnx.ValueInfoProto:
    if name == "prediction" and model.answer == "labels":
        return helper.make_tensor_value_info(name, TensorProto.STRING, ["rows"])
    holds = model.answer if name == "prediction" else name
    if holds in _INTEGER_OUTPUTS:
        kind = TensorProto.INT64
    else:
        kind = TensorProto.FLOAT
    one_each = holds in ("units", "labels", "distances", "rejected")
    return helper.make_tensor_value_info(name, kind, ["rows"] if one_each else ["rows", None])
