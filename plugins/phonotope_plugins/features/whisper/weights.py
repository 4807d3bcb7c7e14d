"""Finds, fetches and reads the encoder's weights."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.arrays import Floats, Report
from phonotope.errors import InputError
from phonotope.system.atomic import replacing
from phonotope.system.folders import cache_folder

_REPOSITORY, _FILE, _PREFIX = "openai/whisper-tiny", "model.safetensors", "model.encoder."
_DIGEST = "11c1b250054ed2214694d2b03b333d415e481c95e1ad132a8e14dc3de9aabd70"
"""Of the encoder's tensors. Other weights would give saved models other features."""
_OFFLINE = (
    f"On a machine that is online, download {_FILE} of {_REPOSITORY}; here, run "
    "`phonotope fetch whisper --from FOLDER`, or choose that folder in the window."
)


class _Weights:
    description = f"{_REPOSITORY} (151 MB, Apache 2.0) from the Hugging Face hub"

    def present(self, settings: Mapping[str, Any]) -> bool:
        return _place() is not None

    def fetch(self, report: Report, folder: Path | None = None) -> None:
        from safetensors.numpy import save_file

        tensors = _read(folder / _FILE if folder else _download(report))
        with replacing(_own()) as temporary:
            save_file({_PREFIX + name: array for name, array in tensors.items()}, temporary)


WEIGHTS = _Weights()


@cache
def encoder_tensors() -> dict[str, Floats]:
    if (place := _place()) is None:
        raise InputError(
            f"The front end whisper needs {WEIGHTS.description}. Run `phonotope fetch whisper`."
        )
    return _read(place)


def _own() -> Path:
    return cache_folder("weights") / "whisper-tiny-encoder.safetensors"


def _place() -> Path | None:
    """Our copy, or one that another program has already downloaded."""
    if _own().is_file():
        return _own()
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(_REPOSITORY, _FILE)
    return Path(found) if isinstance(found, str) else None


def _download(report: Report) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **settings: Any) -> None:
            super().__init__(disable=True)
            self.total, self.n = settings.get("total") or 0, settings.get("initial") or 0

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(self.n / (self.total or np.inf), "Downloading Whisper-tiny")

    report(0, "Downloading Whisper-tiny")
    try:
        return Path(hf_hub_download(_REPOSITORY, _FILE, tqdm_class=Progress))
    except Exception as error:  # The client raises those of several HTTP libraries.
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"The download failed: {cause}. {_OFFLINE}") from error


def _read(path: Path) -> dict[str, Floats]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = sorted(name for name in file.keys() if name.startswith(_PREFIX))  # noqa: SIM118
            tensors = {name.removeprefix(_PREFIX): file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path} cannot be read as weights: {error}.") from error
    digest = hashlib.sha256()
    for array in tensors.values():
        digest.update(np.ascontiguousarray(array, dtype="<f4").data)
    if digest.hexdigest() != _DIGEST:
        raise InputError(f"{path} is damaged, or is not {_REPOSITORY}. Delete it, and fetch again.")
    return tensors
