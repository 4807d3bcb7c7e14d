"""An open project, and the working folder that holds what is not saved yet."""

import hashlib
import os
import shutil
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from phonotope.base.folders import state_folder
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, AnnotationLayer, Annotations
from phonotope.errors import InputError
from phonotope.store.blobs import BlobStore
from phonotope.store.records import (
    Comparison,
    Evaluation,
    ProjectDataset,
    SweepRecord,
    unique_dataset_name,
)
from phonotope.store.run import Run
from phonotope.store.schema import Contents


class ProjectInUseError(InputError):
    """Another window has the project open."""


def take_lock(path: Path) -> BaseFileLock:
    """Lock a project against other windows, or raise ProjectInUseError.

    The lock file lies in our own folder, so that opening a project writes nothing beside it.
    """
    # Folded, since a file system may ignore case.
    key = hashlib.sha256(os.fsencode(os.path.realpath(path).casefold())).hexdigest()[:32]
    lock = FileLock(state_folder("locks") / f"{key}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ProjectInUseError(f"{path.name} is open in another Phonotope window.") from None
    return lock


@dataclass(eq=False, kw_only=True)
class Project:
    datasets: list[ProjectDataset] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    sweeps: list[SweepRecord] = field(default_factory=list)
    view: dict[str, Any] = field(default_factory=dict)
    """JSON, for the window."""
    path: Path | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know after opening."""
    folder: Path = field(default_factory=lambda: state_folder("work").resolve() / uuid.uuid4().hex)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each outside path: its fingerprint, and where it lay relative to the project."""
    saved: Contents = field(default_factory=Contents)
    """What the file at `path` holds, in brief."""

    def __post_init__(self) -> None:
        self.file_lock: BaseFileLock | None = None
        self.saving = threading.RLock()
        self.shared_keys: dict[int, tuple[str, object]] = {}
        """The keys of the last manifest's shared values, by identity, with those values."""
        self.kept_layers: dict[tuple[str, str], tuple[float, AnnotationLayer]] = {}
        """By dataset and tier: the generated layer that was last kept for recovery, and when."""
        self._folder_lock = take_lock(self.folder)
        self.files.mkdir(parents=True, exist_ok=True)

    def dataset(self, id: str | None) -> ProjectDataset | None:
        return next((dataset for dataset in self.datasets if dataset.id == id), None)

    def run(self, id: str | None) -> Run | None:
        return next((run for run in self.runs if run.id == id), None)

    def new_dataset(
        self,
        paths: Sequence[str],
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        annotations: Annotations = NO_ANNOTATIONS,
    ) -> ProjectDataset:
        """A dataset named after its first path, unlike any other. It is not added yet."""
        name = unique_dataset_name(paths, {dataset.name for dataset in self.datasets})
        return ProjectDataset(
            name=name,
            paths=tuple(paths),
            options=dict(options or {}),
            annotations=annotations,
            label=label,
        )

    @cached_property
    def blobs(self) -> BlobStore:
        return BlobStore(self.folder)

    @property
    def files(self) -> Path:
        """The folder of the data that exists only in the project."""
        return self.folder / "files"

    @property
    def takes_folder(self) -> Path:
        return self.files / "takes"

    @property
    def takes(self) -> list[Path]:
        return sorted(self.takes_folder.rglob("*.wav"))

    def embedded_files(self) -> dict[str, Path]:
        """The data that exists only in the project, by its names in the project file."""
        # A hidden file is one that is still being written, or that a killed writer left.
        paths = sorted(path for path in self.files.rglob("[!.]*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path for path in paths}

    def embedded_path(self, name: str) -> Path:
        """The path below `files` for a name with forward slashes, which may not lead out of it."""
        parts = name.split("/")
        # Windows reads these characters, and trailing dots and spaces, as path syntax.
        if any(not part.rstrip(". ") or {*part} & {*"\\:\0"} for part in parts):
            raise InputError(f"{name!r} cannot be the name of a file in a project.")
        return self.files.joinpath(*parts)

    def new_file(self, name: str) -> Path:
        """An unused path like `name`, for data that is to be saved inside the project."""
        path = wanted = self.embedded_path(name)
        wanted.parent.mkdir(parents=True, exist_ok=True)
        count = 1
        while path.exists():
            count += 1
            path = wanted.with_stem(f"{wanted.stem}-{count}")
        return path

    def release(self) -> None:
        """Close and unlock the files, and leave what is unsaved to be recovered."""
        with self.saving:
            self.blobs.close()
            for lock in (self.file_lock, self._folder_lock):
                if lock is not None:
                    lock.release()

    def close(self) -> None:
        """Close and unlock the files, and delete what is unsaved."""
        with self.saving:
            self.blobs.close()
            shutil.rmtree(self.folder, ignore_errors=True)
            self.release()
