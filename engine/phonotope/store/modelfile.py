"""The model file: an `.npz` with a JSON header, which `numpy.load(allow_pickle=False)` opens."""

import json
from pathlib import Path
from typing import IO, Any

import numpy as np

from phonotope.data.frontend import Features
from phonotope.model import Model
from phonotope.params import plain
from phonotope.stage import Stage
from phonotope.store.atomic import replacing

FORMAT = "phonotope-model"
VERSION = 1


def write_model(model: Model, file: IO[bytes]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "answer": model.answer,
        "feature_names": model.feature_names,
        "features": model.features and vars(model.features),
        "classes": model.classes,
        "stages": [{"kind": stage.kind, "settings": stage.settings} for stage in model.stages],
        "provenance": model.provenance,
    }
    arrays: dict[str, Any] = {f"seen/{name}": array for name, array in model.seen.items()}
    for place, stage in enumerate(model.stages):
        arrays |= {f"{place}/{name}": array for name, array in stage.arrays.items()}
    np.savez_compressed(file, header=json.dumps(plain(header)), allow_pickle=False, **arrays)


def read_model(file: IO[bytes]) -> Model:
    with np.load(file, allow_pickle=False) as archive:
        header = json.loads(str(archive["header"]))
        groups: dict[str, dict[str, Any]] = {}
        for key in archive.files:
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = archive[key]
    return Model(
        stages=tuple(
            Stage(stage["kind"], groups.get(str(place), {}), stage["settings"])
            for place, stage in enumerate(header["stages"])
        ),
        answer=header["answer"],
        feature_names=tuple(header["feature_names"]),
        features=header["features"] and Features(**header["features"]),
        classes=tuple(header["classes"]),
        provenance=header["provenance"],
        seen=groups.get("seen", {}),
    )


def save_model(model: Model, path: Path) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        write_model(model, file)


def load_model(path: Path) -> Model:
    with path.open("rb") as file:
        return read_model(file)
