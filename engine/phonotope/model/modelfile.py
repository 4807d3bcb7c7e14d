"""The model file: an `.npz` with a JSON header, which `numpy.load(allow_pickle=False)` opens."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import IO, Any, get_args

import numpy as np

from phonotope.arrays import Array
from phonotope.data.frontend import Features
from phonotope.model.model import Model
from phonotope.plugin.params import plain
from phonotope.plugin.stage import Answer, Stage
from phonotope.system import container
from phonotope.system.container import texts, typed
from phonotope.system.outputs import OutputKind, writing_output

VERSION = 1
MAX_BYTES = 4 * 10**9


def save_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    with (
        writing_output(path, MODEL, overwrite=overwrite) as temporary,
        temporary.open("wb") as file,
    ):
        write_model(model, file)


def load_model(path: Path) -> Model:
    return read_model(path, path)


MODEL = OutputKind("a model", verify=load_model)
"""For the overwrite guard: a model that this version reads whole may give way to another."""


def write_model(model: Model, file: IO[bytes]) -> None:
    arrays = arrays_of(model)
    size = sum(np.asarray(array).nbytes for array in arrays.values())
    container.require_size(size, "The model", "model", MAX_BYTES)
    container.write_arrays(file, header_of(model), arrays)


def read_model(source: Path | IO[bytes], name: object = "The model") -> Model:
    with container.reading(name), container.open_zip(source, name, "model", MAX_BYTES) as archive:
        header = container.read_header(archive)
        container.require_format(header, name, "model", VERSION)
        groups: dict[str, dict[str, Array]] = {}
        for key, array in container.read_arrays(archive).items():
            group, _, field = key.partition("/")
            groups.setdefault(group, {})[field] = array
        model = assemble(header, lambda group: groups.get(group, {}))
        _require_fit(model)
        return model


def arrays_of(model: Model) -> dict[str, Array]:
    arrays = {f"seen/{name}": array for name, array in model.training_record.items()}
    for place, stage in enumerate(model.stages):
        arrays |= {f"{place}/{name}": array for name, array in stage.arrays.items()}
    return arrays


def header_of(model: Model) -> dict[str, Any]:
    header: dict[str, Any] = plain(
        {
            "format": "phonotope-model",
            "version": VERSION,
            "answer": model.answer,
            "feature_names": model.feature_names,
            "features": model.features and vars(model.features),
            "classes": model.classes,
            "stages": [{"kind": each.kind, "settings": each.settings} for each in model.stages],
            "provenance": _without_folders(model.provenance),
        }
    )
    return header


def assemble(header: Mapping[str, Any], arrays: Callable[[str], Mapping[str, Array]]) -> Model:
    """`arrays` gives those of a group: a stage's place, or "seen"."""
    if header["answer"] not in get_args(Answer):
        raise ValueError(f"no model answers with {header['answer']!r}")
    features = header["features"]
    model = Model(
        stages=tuple(
            Stage(typed(stage["kind"], str), arrays(str(place)), typed(stage["settings"], dict))
            for place, stage in enumerate(header["stages"])
        ),
        answer=header["answer"],
        feature_names=texts(header["feature_names"]),
        features=features
        and Features(typed(features["name"], str), typed(features["settings"], dict)),
        classes=texts(header["classes"]),
        provenance=typed(header["provenance"], dict),
        training_record=arrays("seen"),
    )
    if not model.stages:
        raise ValueError("it has no stages")
    return model


def _without_folders(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """A model is passed on to others, who need the names of its data but not where it was kept."""
    if not (spec := dict(provenance.get("spec") or {})):
        return dict(provenance)
    paths = [*spec["paths"], *filter(None, [spec.get("start")])]
    # A Windows path splits at both kinds of slash.
    names = {path: PureWindowsPath(path).name or "." for path in paths}
    folders = [str(Path(path).absolute().parent) for path in paths] + [str(Path.home())]
    longest_first = sorted({each for each in folders if Path(each).name}, key=len, reverse=True)
    prefix = re.compile("(?:" + ("|".join(map(re.escape, longest_first)) or "(?!)") + r")[/\\]")
    spec |= {
        "paths": [names[path] for path in spec["paths"]],
        "start": names.get(spec.get("start")),
    }
    notes = [prefix.sub("", note) for note in provenance.get("notes", ())]
    return {**provenance, "spec": spec, "notes": notes}


def _require_fit(model: Model) -> None:
    """The engine's stages must fit together, since kernels do not check their bounds."""
    width: int | None = len(model.feature_names)
    units = None
    for stage in model.stages:
        shapes: dict[str, tuple[int | None, ...]]
        match stage.kind:
            case "scaler":
                shapes = {"mean": (width,), "scale": (width,), "fill": (width,)}
            case "projection":
                shapes = {"mean": (width,), "components": (None, width)}
                width = len(stage.arrays["components"])
            case "codebook":
                units = len(stage.arrays["prototypes"])
                shapes = {"prototypes": (units, width), "labels": (units,)}
            case "calibration":
                shapes = {"labels": (units,)}
            case _:
                width = units = None
                continue
        optional = {"fill", "labels"} if stage.kind != "calibration" else set()
        for name in shapes.keys() - (optional - stage.arrays.keys()):
            if not _fits(stage.arrays[name], shapes[name], name == "labels", len(model.classes)):
                raise ValueError(f"the array {name} of its {stage.kind} does not fit the rest")
    if model.lattice is not None and units not in (None, model.lattice.size):
        raise ValueError("its map and its codebook differ in size")


def _fits(array: Array, shape: tuple[int | None, ...], labels: bool, classes: int) -> bool:
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or not array.size or any(a not in (None, b) for a, b in sizes):
        return False
    if labels:
        return array.dtype.kind == "i" and bool(array.min() >= -1 and array.max() < classes)
    return array.dtype.kind == "f" and bool(np.isfinite(array).all())
