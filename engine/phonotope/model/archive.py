"""The model file: an `.npz` with a JSON header, which `numpy.load(allow_pickle=False)` opens."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from phonotope.base import container
from phonotope.base.arrays import Array
from phonotope.base.outputs import OutputKind
from phonotope.model.header import VERSION, parse_header
from phonotope.model.stage import Stage, check_stages

MAX_BYTES = 4 * 10**9

RECORD_GROUP = "seen"
"""Holds `Model.training_record`. The arrays of a stage are in the group named by its index."""


def write_archive(file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    size = sum(np.asarray(array).nbytes for array in arrays.values())
    container.require_unpacked_size(size, "The model", "model", MAX_BYTES)
    container.write_arrays(file, header, arrays)


def read_archive(
    source: Path | IO[bytes], name: object = None
) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
    """The header's JSON, and the arrays by group and name, checked to fit one another."""
    name = name or source
    with container.reading(name), container.open_zip(source, name, "model", MAX_BYTES) as archive:
        values = container.read_header(archive)
        container.require_format(values, name, "model", VERSION)
        header = parse_header(values)
        groups = dict[str, dict[str, Array]]()
        for key, array in container.read_arrays(archive).items():
            group, _, field = key.partition("/")
            groups.setdefault(group, {})[field] = array
        stages = (
            Stage(stage.kind, groups.get(str(index), {}), stage.settings)
            for index, stage in enumerate(header.stages)
        )
        check_stages(stages, len(header.feature_names), len(header.classes))
        return values, groups


MODEL = OutputKind("a model", verify=read_archive)
"""For the overwrite guard: a model file that this version can read may be replaced by another."""
