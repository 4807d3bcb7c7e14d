"""The model file: an `.npz` with a JSON header, which `numpy.load(allow_pickle=False)` opens."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from phonotope.arrays import Array
from phonotope.data.frontend import Features
from phonotope.model.header import (
    VERSION,
    Header,
    NamedSettings,
    StageEntry,
    parse_header,
    without_folders,
)
from phonotope.model.model import Model
from phonotope.plugin.params import plain
from phonotope.plugin.stage import Stage, check_stages
from phonotope.system import container
from phonotope.system.outputs import OutputKind, writing_output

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
        check_stages(model.stages, len(model.feature_names), len(model.classes))
        return model


def arrays_of(model: Model) -> dict[str, Array]:
    arrays = {f"seen/{name}": array for name, array in model.training_record.items()}
    for index, stage in enumerate(model.stages):
        arrays |= {f"{index}/{name}": array for name, array in stage.arrays.items()}
    return arrays


def header_of(model: Model) -> dict[str, Any]:
    features = model.features
    header = Header(
        answer=model.answer,
        feature_names=model.feature_names,
        features=NamedSettings(features.name, plain(features.settings)) if features else None,
        rows=model.row_settings,
        classes=model.classes,
        stages=[StageEntry(each.kind, plain(each.settings)) for each in model.stages],
        provenance=without_folders(model.origin),
    )
    values: dict[str, Any] = plain(msgspec.to_builtins(header, enc_hook=plain))
    return values


def assemble(values: Mapping[str, Any], arrays: Callable[[str], Mapping[str, Array]]) -> Model:
    """From a header's JSON. `arrays` gives those of a stage by its index, or those under "seen"."""
    header = parse_header(values)
    features = header.features
    if not header.stages:
        raise ValueError("it has no stages")
    return Model(
        stages=tuple(
            Stage(stage.kind, arrays(str(index)), stage.settings)
            for index, stage in enumerate(header.stages)
        ),
        answer=header.answer,
        feature_names=header.feature_names,
        features=Features(features.name, features.settings) if features else None,
        row_settings=header.rows,
        classes=header.classes,
        origin=header.provenance,
        training_record=arrays("seen"),
    )
