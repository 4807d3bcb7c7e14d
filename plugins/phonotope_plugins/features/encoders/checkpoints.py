"""Finds, fetches and checks an encoder's weights."""

import hashlib
import logging
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from phonotope.plugin import (
    Floats,
    FrontEndKind,
    InputError,
    Report,
    cache_folder,
    registry,
    replacing,
)
from phonotope_plugins.features.encoders.architecture import (
    Config,
    Wav2Vec2Config,
    WhisperConfig,
    parse_config,
)
from phonotope_plugins.features.encoders.hub import DownloadError, HubModel
from phonotope_plugins.features.encoders.weight_files import (
    CONFIG_FILE,
    INDEX_FILE,
    PREPROCESSOR_FILE,
    WEIGHTS_FILE,
    read_config,
    shard_names,
    stored_tensors,
    tensor_digest,
    weights_in,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Published:
    """A default checkpoint, whose shape and digest are known before it is downloaded."""

    front_end: str
    config: Config
    megabytes: int
    digest: str


_PUBLISHED = {
    "openai/whisper-tiny": _Published(
        "whisper",
        WhisperConfig(),
        151,
        "11c1b250054ed2214694d2b03b333d415e481c95e1ad132a8e14dc3de9aabd70",
    ),
    "openai/whisper-base": _Published(
        "whisper-base",
        WhisperConfig(hidden_size=512, num_hidden_layers=6, num_attention_heads=8),
        290,
        "8b102503cb59a289da2992a8dad50eac9b648f5ce2558aafead2f99747845ce7",
    ),
    "openai/whisper-small": _Published(
        "whisper-small",
        WhisperConfig(hidden_size=768, num_hidden_layers=12, num_attention_heads=12),
        967,
        "27a03bc4fcd373e9b7460cfaa752df62ec96d942c13b728eecc058a296a22971",
    ),
    "facebook/wav2vec2-base-960h": _Published(
        "wav2vec2",
        Wav2Vec2Config(),
        378,
        "4bb6fd89d323e3127033f75cebf87e77b3a301e64b28afbf3198482202cbd6d2",
    ),
}


class Checkpoint:
    """The weights that a front end's `model` and `digest` settings name; a `frontend.Weights`."""

    family: ClassVar[type[Config]]
    encoder_tensor: ClassVar[re.Pattern[str]]
    """Matches the stored names of the encoder's tensors; its group is the name without a prefix."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.model: str = settings["model"]
        self._recorded_digest: str = settings["digest"]
        published = _PUBLISHED.get(self.model)
        self._published = published if published and type(published.config) is self.family else None
        self._folder = Path(self.model).expanduser()
        is_folder = not self._published and bool(self.model) and self._folder.is_dir()
        self._hub = None if is_folder else HubModel.named(self.model)

    @property
    def description(self) -> str:
        if self._hub is None:
            return f"the weights of {self.model!r}, which is neither a folder nor a hub name"
        details = ""
        if self._published:
            details = f" ({self._published.megabytes} MB, Apache 2.0)"
        return f"{self.model}{details} from the Hugging Face hub"

    def present(self) -> bool:
        return self._locate() is not None

    def identity(self) -> dict[str, Any]:
        if self._published:
            return {"digest": self._recorded_digest or self._published.digest}
        if not self.present():
            return {}
        is_folder = self._hub is None and self._folder.is_dir()
        return {
            "model": str(self._folder.resolve()) if is_folder else self.model,
            "digest": self._recorded_digest or self._digest(self.path),
        }

    def fetch_command(self, front_end: str) -> str:
        params = registry.find(FrontEndKind, front_end).params
        is_default = any(param.name == "model" and param.default == self.model for param in params)
        if is_default:
            setting = ""
        else:
            setting = f" --feature-set {shlex.quote(f'model={self.model}')}"
        return f"phonotope fetch {front_end}{setting}{'' if self._hub else ' --from FOLDER'}"

    def fetch(self, report: Report, folder: Path | None = None) -> None:
        """Keep the encoder's tensors, with its configuration, in Phonotope's own cache."""
        from safetensors.numpy import save_file

        if folder is not None:
            path = weights_in(folder)
        elif self._hub is None:
            raise InputError(
                f"{self.model!r} is neither a folder nor a name on the Hugging Face hub, such as "
                "facebook/wav2vec2-base-960h."
            )
        else:
            try:
                path = self._download(self._hub, report)
            except DownloadError as error:
                command = self.fetch_command(self._front_end_name())
                raise InputError(
                    f"The download failed: {error}. On a machine that is online, download the "
                    f".safetensors and .json files of {self._hub.repository}. Here, run "
                    f"`{command} --from FOLDER`, or choose that folder in the window."
                ) from error
        self._verify(path)
        metadata = {"config": msgspec.json.encode(self._config_of(path)).decode()}
        with replacing(self._own_copy()) as temporary:
            save_file(dict(stored_tensors(path, self.encoder_tensor)), temporary, metadata)
        logger.info("Stored the encoder of %s in %s", self.model, self._own_copy())

    def _download(self, hub: HubModel, report: Report) -> Path:
        """The weights or their index in the hub's cache, with the other files beside them."""
        if not self._published:
            # First, so that a model of another kind is refused at once.
            self._download_config(hub)
        path = self._download_weights(hub, report)
        conversion = None if path else hub.safetensors_conversion()
        if conversion is not None:
            self._download_config(conversion)
            path = self._download_weights(conversion, report)
        if path is None:
            raise InputError(
                f"{hub.repository} has no {WEIGHTS_FILE}, and the hub has not converted its "
                "weights. Pickled weights are never read, because they can run code. Convert them "
                "with `save_pretrained` in transformers, and name that folder as the model."
            )
        return path

    def _download_config(self, hub: HubModel) -> None:
        path = hub.download(CONFIG_FILE)
        if path is None:
            raise InputError(
                f"{hub.repository} has no {CONFIG_FILE}, so it is not in the format of the "
                "transformers library."
            )
        if isinstance(parse_config(path.read_bytes(), self.family, self.model), Wav2Vec2Config):
            hub.download(PREPROCESSOR_FILE)

    def _download_weights(self, hub: HubModel, report: Report) -> Path | None:
        path = hub.download(WEIGHTS_FILE, report) or hub.download(INDEX_FILE)
        if path is not None and path.name == INDEX_FILE:
            for name in shard_names(path, self.encoder_tensor):
                hub.download(name, report)
        return path

    @cached_property
    def config(self) -> Config:
        if self._published:
            return self._published.config
        return self._config_of(self.path)

    @cached_property
    def path(self) -> Path:
        """The safetensors file, or the index of its shards."""
        path = self._locate()
        if path is None:
            command = self.fetch_command(self._front_end_name())
            raise InputError(f"The front end needs {self.description}. Run `{command}`.")
        if path.name == WEIGHTS_FILE:
            return weights_in(path.parent)
        return path

    def verified_digest(self) -> str:
        """The weights' SHA-256; an InputError if it is not the one recorded or published."""
        return self._verify(self.path)

    def tensors(self) -> dict[str, Floats]:
        """The encoder's float32 tensors, by their names in `transformers` without the prefix."""
        return {
            self.encoder_tensor.sub(r"\1", name): tensor
            for name, tensor in stored_tensors(self.path, self.encoder_tensor)
        }

    def _front_end_name(self) -> str:
        """The built-in front end that is most natural for these weights."""
        if self._published:
            return self._published.front_end
        return self.family().model_type

    def _locate(self) -> Path | None:
        """The user's folder, our own copy, or one that another program has downloaded."""
        if self._hub is None and self._folder.is_dir():
            return self._folder / WEIGHTS_FILE
        if self._own_copy().is_file():
            return self._own_copy()
        if self._hub is None:
            return None
        complete = self._published or self._hub.cached(CONFIG_FILE)
        if complete:
            return self._hub.cached(WEIGHTS_FILE)
        return None

    def _own_copy(self) -> Path:
        if self._published:
            name = self.model.partition("/")[2]
        else:
            name = hashlib.sha256(f"{self.family.__name__} {self.model}".encode()).hexdigest()[:16]
        return cache_folder("weights") / f"{name}-encoder.safetensors"

    def _config_of(self, path: Path) -> Config:
        if self._published:
            return self._published.config
        return read_config(path, self.family, self.model)

    def _digest(self, path: Path) -> str:
        self._config_of(path)
        return tensor_digest(path, self.encoder_tensor)

    def _verify(self, path: Path) -> str:
        digest = self._digest(path)
        if self._published and digest != self._published.digest:
            raise InputError(
                f"{path} is damaged, or is not {self.model}. Delete it, and fetch again."
            )
        if self._recorded_digest not in ("", digest):
            raise InputError(
                f"The weights of {self.model} are not those that the model was trained with: "
                f"their digest begins {digest[:12]}, not {self._recorded_digest[:12]}. "
                "Restore the original weights, or train again."
            )
        return digest


class WhisperCheckpoint(Checkpoint):
    family = WhisperConfig
    encoder_tensor = re.compile(r"^(?:model\.)?encoder\.(.+)")


class Wav2Vec2Checkpoint(Checkpoint):
    family = Wav2Vec2Config
    encoder_tensor = re.compile(
        r"^(?:\w+\.)?((?:feature_extractor|feature_projection|encoder)\..+)"
    )
