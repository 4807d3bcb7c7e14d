"""From a model file, a codebook in another format or a bundled example, to a Model."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from phonotope.base.arrays import Array
from phonotope.base.readers import readers, reading, require_file
from phonotope.data.frontend import Features
from phonotope.data.sources import resolve
from phonotope.model.archive import RECORD_GROUP, read_archive
from phonotope.model.header import parse_header
from phonotope.model.importing import refuse_pickle
from phonotope.model.model import Model
from phonotope.model.stage import Stage


def open_model(path: str | Path) -> Model:
    """By the reader plugin for the file's suffix, or else as Phonotope's own format."""
    file = resolve(path)
    require_file(file)
    refuse_pickle(file)
    reader = readers("model").get(file.suffix.lower())
    with reading(file):
        model: Model = (reader.load() if reader else read_model)(file)
    return model


def read_model(source: Path | IO[bytes], name: object = None) -> Model:
    """`name` is what an error calls the source."""
    header, groups = read_archive(source, name)
    return assemble(header, lambda group: groups.get(group, {}))


def assemble(values: Mapping[str, Any], arrays: Callable[[str], Mapping[str, Array]]) -> Model:
    """From a header's JSON, and a function that gives the arrays of each group."""
    header = parse_header(values)
    features = header.features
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
        training_record=arrays(RECORD_GROUP),
    )
