"""Finished runs and recorded audio outlive a crash, and are offered at the next start."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from phonotope.errors import InputError
from phonotope.store import manifest
from phonotope.store.project import STATE, attach, write_state
from phonotope.store.workspace import Project, ProjectInUseError
from phonotope.system import container
from phonotope.system.atomic import writing
from phonotope.system.folders import state_folder


@dataclass(frozen=True)
class Abandoned:
    """Unsaved work of a window that ended without closing its project."""

    folder: Path
    when: datetime
    runs: int
    files: int
    project: Path | None

    @property
    def description(self) -> str:
        counts = ((self.runs, "unsaved run"), (self.files, "unsaved recording or drawing"))
        plural = {"unsaved recording or drawing": "unsaved recordings or drawings"}
        said = [
            f"{count} {noun if count == 1 else plural.get(noun, noun + 's')}"
            for count, noun in counts
            if count
        ]
        where = f" in {self.project.name}" if self.project else ""
        return f"{' and '.join(said)}{where}, from {self.when:%d %B %Y, %H:%M}"


def keep(project: Project) -> None:
    """Put the project's present state where `abandoned` would find it. Writes only what is new."""
    with project.saving, writing(project.folder):
        write_state(project, manifest.describe(project))


def abandoned() -> list[Abandoned]:
    """Newest first. A working folder with nothing unsaved in it is deleted."""
    found = []
    for folder in state_folder("work").resolve().iterdir():
        # In use by a living window, or unreadable: either way not ours to delete.
        with suppress(InputError), container.reading(folder):
            project = Project(folder=folder)
            try:
                if work := _unsaved(project):
                    found.append(work)
                else:
                    project.close()
            finally:
                project.release()
    return sorted(found, key=lambda work: work.when, reverse=True)


def recover(work: Abandoned) -> Project:
    """The project as it was last kept. It is still unsaved."""
    project = _claim(work)
    try:
        with container.reading(work.folder):
            state = _state(work.folder)
            project.saved = state.get("saved", {})
            _attach_saved(project, state.get("path"))
            if described := state.get("manifest"):
                whole = [
                    entry
                    for entry in described["runs"]
                    if all(map(project.blobs.has, manifest.parts_of(entry)))
                ]
                if lost := len(described["runs"]) - len(whole):
                    project.notes.append(f"{lost} of the runs are only in the saved project file.")
                manifest.fill(project, described | {"runs": whole}, None)
    except BaseException:
        project.release()
        raise
    if project.takes and not project.paths:
        project.paths = (str(project.takes_folder),)
    return project


def discard(work: Abandoned) -> None:
    _claim(work).close()


def _claim(work: Abandoned) -> Project:
    try:
        return Project(folder=work.folder)
    except ProjectInUseError:
        raise InputError("Another window has already recovered this work.") from None


def _state(folder: Path) -> dict[str, Any]:
    path = folder / STATE
    return json.loads(path.read_text(encoding="ascii")) if path.exists() else {}


def _unsaved(project: Project) -> Abandoned | None:
    state = _state(project.folder)
    now, saved = manifest.brief(project, state.get("manifest", {})), state.get("saved", {})
    runs = sum(mark not in saved.get("runs", ()) for mark in now["runs"])
    files = len(now["files"].items() - saved.get("files", {}).items())
    if not runs and not files:
        return None
    changed = max(path.stat().st_mtime for path in [project.folder, *project.own_files().values()])
    path = Path(state["path"]) if state.get("path") else None
    return Abandoned(project.folder, datetime.fromtimestamp(changed), runs, files, path)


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
