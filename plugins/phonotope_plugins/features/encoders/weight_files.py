"""The files of a checkpoint, as `transformers` saves them. Nothing is unpickled or run as code."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from phonotope.plugin import Floats, InputError
from phonotope_plugins.features.encoders.architecture import Config, Wav2Vec2Config, parse_config

WEIGHTS_FILE = "model.safetensors"
INDEX_FILE = "model.safetensors.index.json"
"""It takes the place of WEIGHTS_FILE if the weights are divided into shards."""
CONFIG_FILE = "config.json"
PREPROCESSOR_FILE = "preprocessor_config.json"


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


class _Preprocessor(msgspec.Struct):
    do_normalize: bool = True


def weights_in(folder: Path) -> Path:
    """The folder's file of weights, or the index of its shards."""
    for name in (WEIGHTS_FILE, INDEX_FILE):
        if (folder / name).is_file():
            return folder / name
    problem = f"{folder} has no {WEIGHTS_FILE}."
    if any(folder.glob("pytorch_model*.bin")):
        problem += (
            " Pickled weights such as pytorch_model.bin are never read, because they can run "
            "code; `save_pretrained` in transformers converts them."
        )
    raise InputError(problem)


def shard_names(index: Path, wanted: re.Pattern[str]) -> list[str]:
    """The files beside the index that hold the tensors whose names match."""
    try:
        files = msgspec.json.decode(index.read_bytes(), type=_Index).weight_map
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{index} cannot be read as an index of weights: {error}.") from error
    return sorted({Path(file).name for name, file in files.items() if wanted.match(name)})


def read_config(weights: Path, family: type[Config], model: str) -> Config:
    """From the files beside the weights, or from within Phonotope's own copy of them."""
    if weights.name not in (WEIGHTS_FILE, INDEX_FILE):
        with _opened(weights) as file:
            return parse_config((file.metadata() or {}).get("config", ""), family, model)
    try:
        config = parse_config(weights.with_name(CONFIG_FILE).read_bytes(), family, model)
    except OSError as error:
        raise InputError(f"{weights.parent} has no readable {CONFIG_FILE}.") from error
    path = weights.with_name(PREPROCESSOR_FILE)
    if not (isinstance(config, Wav2Vec2Config) and path.is_file()):
        return config
    try:
        preprocessor = msgspec.json.decode(path.read_bytes(), type=_Preprocessor)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    return msgspec.structs.replace(config, do_normalize=preprocessor.do_normalize)


def stored_tensors(weights: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, Floats]]:
    """The tensors whose names match, as float32, in the order of their names."""
    with ExitStack() as stack:
        files = [stack.enter_context(_opened(path)) for path in _tensor_files(weights, wanted)]
        holders = {name: file for file in files for name in filter(wanted.match, file.keys())}
        for name in sorted(holders):
            yield name, np.ascontiguousarray(holders[name].get_tensor(name), dtype="<f4")


def tensor_digest(weights: Path, wanted: re.Pattern[str]) -> str:
    """SHA-256 of the matching tensors alone, however they are divided among files."""
    statuses = [path.stat() for path in _tensor_files(weights, wanted) if path.exists()]
    version = tuple((status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses)
    return _tensor_digest(weights, wanted, version)


@lru_cache(maxsize=16)
def _tensor_digest(weights: Path, wanted: re.Pattern[str], version: object) -> str:
    """`version` changes when the files do."""
    digest = hashlib.sha256()
    for _, tensor in stored_tensors(weights, wanted):
        digest.update(tensor.data)
    return digest.hexdigest()


def _tensor_files(weights: Path, wanted: re.Pattern[str]) -> list[Path]:
    if weights.name == INDEX_FILE:
        return [weights.with_name(name) for name in shard_names(weights, wanted)]
    return [weights]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import ml_dtypes  # noqa: F401 (gives NumPy the bfloat16 type)
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            yield file
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path} cannot be read as weights: {error}.") from error
