"""Files of a model on the Hugging Face hub."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonotope.plugin import InputError, Report, unreported

_HUB_NAME = re.compile(r"(\w+(?:[-.]\w+)*/\w+(?:[-.]\w+)*)(?:@(\w+(?:[-./]\w+)*))?", re.ASCII)
_CONVERSION = "SFconvertbot", "Adding `safetensors` variant of this model"
"""The author and the title of a pull request."""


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

    def download(self, file: str, report: Report = unreported) -> Path | None:
        """The file in the hub's local cache; None if the model has no such file."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        text = f"Downloading {self.repository}"
        report(0, text)
        bar = progress_bar_class(report, text)
        try:
            return Path(
                hf_hub_download(self.repository, file, revision=self.revision, tqdm_class=bar)
            )
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # The client raises those of several HTTP libraries.
            raise self._explained(error) from error

    def safetensors_conversion(self) -> "HubModel | None":
        """The revision in which the hub's own program has converted the latest pickled weights.

        Anyone can open a pull request with that title, so only the program's own account counts.
        """
        from huggingface_hub import HfApi

        if self.revision not in (None, "main"):
            return None
        api = HfApi()
        try:
            latest = api.list_repo_commits(self.repository)[0].commit_id
            for request in api.get_repo_discussions(self.repository):
                is_conversion = (request.author, request.title) == _CONVERSION
                if is_conversion and request.status == "open" and request.is_pull_request:
                    commits = api.list_repo_commits(self.repository, revision=request.git_reference)
                    if commits[1].commit_id == latest:
                        return HubModel(self.repository, request.git_reference)
        except Exception as error:  # As in `download`.
            raise self._explained(error) from error
        return None

    def _explained(self, error: Exception) -> InputError:
        from huggingface_hub import errors

        # A gated model's error is a kind of RepositoryNotFoundError, so it comes first.
        if isinstance(error, errors.GatedRepoError):
            return InputError(
                f"{self.repository} is gated. Accept its terms on the Hugging Face hub, and log in "
                "with `hf auth login` or set HF_TOKEN."
            )
        if isinstance(error, errors.RepositoryNotFoundError):
            return InputError(
                f"The Hugging Face hub has no model {self.repository}. Check the spelling. For a "
                "private model, log in with `hf auth login` or set HF_TOKEN."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return InputError(f"{self.repository} has no revision {self.revision}.")
        return DownloadError(str(error).partition("\n")[0].partition(". ")[0].rstrip("."))


class DownloadError(InputError):
    """The hub could not be reached, or gave no usable answer. The message is just the cause."""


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
