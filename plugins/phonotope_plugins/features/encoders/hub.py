"""Files of a model on the Hugging Face hub."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonotope.plugin import InputError, Report, unreported

_HUB_NAME = re.compile(r"(\w+(?:[-.]\w+)*/\w+(?:[-.]\w+)*)(?:@(\w+(?:[-./]\w+)*))?", re.ASCII)


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str | None

    @classmethod
    def named(cls, name: str) -> "HubModel | None":
        """From OWNER/MODEL or OWNER/MODEL@REVISION; None for any other text."""
        match = _HUB_NAME.fullmatch(name)
        return cls(match[1], match[2]) if match else None

    def cached(self, file: str) -> Path | None:
        """The file in the hub's local cache. The network is not used."""
        from huggingface_hub import try_to_load_from_cache

        cached_path = try_to_load_from_cache(self.repository, file, revision=self.revision)
        if isinstance(cached_path, str):
            return Path(cached_path)
        return None

    def download(self, file: str, report: Report = unreported) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        text = f"Downloading {self.repository}"
        report(0, text)
        bar = progress_bar_class(report, text)
        try:
            return Path(
                hf_hub_download(self.repository, file, revision=self.revision, tqdm_class=bar)
            )
        except RemoteEntryNotFoundError as error:
            raise InputError(
                f"{self.repository} has no {file}, and pickled weights are never read. Name a "
                f"revision that has one (model={self.repository}@refs/pr/N), or a folder written "
                "by `save_pretrained` in transformers."
            ) from error
        except Exception as error:  # The client raises those of several HTTP libraries.
            cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            raise InputError(
                f"The download failed: {cause}. On a machine that is online, download "
                f"model.safetensors and config.json of {self.repository}; here, run `phonotope "
                "fetch FRONT_END --from FOLDER`, or choose that folder in the window."
            ) from error


def progress_bar_class(report: Report, text: str) -> Any:
    """A silent tqdm class whose bars all feed one `report`, which never moves backwards.

    A Xet download opens two bars, for bytes received and bytes written, and updates them in turn.
    """
    from tqdm import tqdm

    furthest = 0.0

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **settings: Any) -> None:
            super().__init__(disable=True)
            self.total = settings.get("total") or 0
            self.n = settings.get("initial") or 0
            # The client stretches the total of the bar for bytes received; the file's size stays.
            self._size = self.total

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            if self._size:
                furthest = max(furthest, min(1.0, self.n / self._size))
            report(furthest, text)

    return Bar
