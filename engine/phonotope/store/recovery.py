"""Runs, takes, edited labels and results outlive a crash, and are offered at the next start."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec

from phonotope.base import container
from phonotope.base.atomic import writing
from phonotope.base.folders import state_folder
from phonotope.data.corpus import take_labels
from phonotope.data.corpus.annotations import Annotations
from phonotope.errors import InputError
from phonotope.store import manifest, schema
from phonotope.store.migration import read_manifest
from phonotope.store.project import SHARED, STATE, attach, write_state
from phonotope.store.records import ProjectDataset
from phonotope.store.working_copy import Project, ProjectInUseError

GENERATED_LAYER_SECONDS = 30.0
"""A generated layer is large, changes with every answer, and can be made again from those. It is
therefore kept no more often than this."""


@dataclass(frozen=True)
class Abandoned:
    """Unsaved work of a window that ended without closing its project."""

    folder: Path
    when: datetime
    runs: int
    files: int
    project: Path | None
    annotations: int = 0
    """Edited tiers."""
    results: int = 0
    """Evaluations, comparisons and sweeps."""
    choices: int = 0
    """Datasets with unsaved reader options, such as speakers' attributes or a test part."""

    @property
    def description(self) -> str:
        counts = [
            (self.runs, "unsaved run", "unsaved runs"),
            (self.files, "unsaved recording or drawing", "unsaved recordings or drawings"),
            (self.annotations, "edited tier", "edited tiers"),
            (self.results, "unsaved result", "unsaved results"),
            (self.choices, "corrected dataset", "corrected datasets"),
        ]
        *others, last = (f"{n} {one if n == 1 else many}" for n, one, many in counts if n)
        listed = f"{', '.join(others)} and {last}" if others else last
        where = f" in {self.project.name}" if self.project else ""
        return f"{listed}{where}, from {self.when:%d %B %Y, %H:%M}"


def keep(project: Project) -> bool:
    """Put the project's present state where `abandoned` would find it. Writes only what is new.

    Returns whether that is all; if not, call it again after `GENERATED_LAYER_SECONDS`.
    """
    now, outdated = time.monotonic(), []

    def lagging(dataset: ProjectDataset) -> ProjectDataset:
        layers = list(dataset.annotations.layers)
        for index, layer in enumerate(layers):
            if layer.generated:
                key = dataset.id, layer.tier
                when, kept = project.kept_layers.get(key, (now, layer))
                if now - when >= GENERATED_LAYER_SECONDS:
                    when, kept = now, layer
                project.kept_layers[key] = (when, kept)
                layers[index] = kept
                outdated.append(kept is not layer)
        return replace(dataset, annotations=Annotations(tuple(layers)))

    with project.saving, writing(project.folder):
        datasets = [lagging(dataset) for dataset in list(project.datasets)]
        write_state(project, manifest.describe(project, datasets))
    return not any(outdated)


def abandoned() -> list[Abandoned]:
    """Newest first. A working folder with nothing unsaved in it is deleted."""
    sessions = []
    for folder in state_folder("work").resolve().iterdir():
        # In use by a living window, or unreadable: either way not ours to delete.
        with suppress(InputError), container.reading(folder):
            project = Project(folder=folder)
            try:
                work = _unsaved(project)
                if work:
                    sessions.append(work)
                else:
                    project.close()
            finally:
                project.release()
    return sorted(sessions, key=lambda work: work.when, reverse=True)


def recover(work: Abandoned) -> Project:
    """The project as it was last kept. It is still unsaved."""
    project = _claim(work)
    try:
        with container.reading(work.folder):
            state, described = _read_state(work.folder)
            project.saved = state.saved
            _attach_saved(project, state.path)
            whole = [run for run in described.runs if all(map(project.blobs.has, run.parts))]
            lost = len(described.runs) - len(whole)
            if lost:
                project.notes.append(f"{lost} of the runs are only in the saved project file.")
            described.runs = whole
            manifest.fill(project, described, None)
    except BaseException:
        project.release()
        raise
    # The crash may have come during the first take, before its dataset was added.
    used = [Path(path) for dataset in project.datasets for path in dataset.paths]
    if not all(any(map(take.is_relative_to, used)) for take in project.takes):
        project.datasets.append(project.new_dataset([str(project.takes_folder)]))
    return project


def discard(work: Abandoned) -> None:
    _claim(work).close()


def _claim(work: Abandoned) -> Project:
    try:
        return Project(folder=work.folder)
    except ProjectInUseError:
        raise InputError("Another window has already recovered this work.") from None


def _read_state(folder: Path) -> tuple[schema.WorkingState, schema.Manifest]:
    path = folder / STATE
    if path.exists():
        values = json.loads(path.read_text(encoding="ascii"))
    else:
        values = {}
    state = msgspec.convert(values, schema.WorkingState)
    if state.manifest is None:
        return state, schema.Manifest(datasets=[], runs=[])
    shared = {
        file.name: json.loads(file.read_text(encoding="ascii"))
        for file in folder.glob(f"{SHARED}/[!.]*")
    }
    return state, read_manifest(state.manifest | {"shared": shared}, folder)


def _unsaved(project: Project) -> Abandoned | None:
    state, described = _read_state(project.folder)
    now = manifest.contents(project, described)
    saved = state.saved
    # A take is two files, its sound and its labels.
    files = now.files.items() - saved.files.items()
    counts = {
        "runs": len(set(now.runs) - set(saved.runs)),
        "files": len(
            {name.removesuffix(take_labels.SUFFIX).removesuffix(".wav") for name, _ in files}
        ),
        "annotations": len(set(now.annotations) - set(saved.annotations)),
        "results": len(set(now.results) - set(saved.results)),
        "choices": len(set(now.choices) - set(saved.choices)),
    }
    if not any(counts.values()):
        return None
    changed = max(
        path.stat().st_mtime for path in [project.folder, *project.embedded_files().values()]
    )
    path = Path(state.path) if state.path else None
    return Abandoned(project.folder, datetime.fromtimestamp(changed), project=path, **counts)


def _attach_saved(project: Project, path: str | None) -> None:
    """Runs that were saved before the crash are read from the project file."""
    if path is None:
        if (copy := project.folder / "copy.zip").exists():
            project.blobs.archive = container.open_zip(copy, copy, "project", 1 << 62)
        return
    try:
        try:
            attach(project, Path(path), copy=False)
        except ProjectInUseError as error:
            attach(project, Path(path), copy=True)
            project.notes.append(f"{error} Save this work under another name.")
    except (InputError, OSError) as error:
        project.notes.append(f"The saved project could not be opened: {error}")
