"""How a project refers to data, and what happens when that data has moved or changed."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from phonotope.base.file_stamp import file_stamp
from phonotope.base.readers import suffixes
from phonotope.data.corpus.recordings import file_digest
from phonotope.data.sources import EXAMPLE, resolve
from phonotope.errors import InputError
from phonotope.spec import RunSpec
from phonotope.store.records import ProjectDataset, SweepRecord
from phonotope.store.run import Run
from phonotope.store.working_copy import Project

EMBEDDED_PREFIX = "project:"
"""Begins the stored path of a file inside the project."""

_FILE_OPTIONS = ("speaker_table",)
"""The reader options whose values are paths."""


@dataclass(frozen=True)
class BrokenLink:
    path: str
    changed: bool
    """It is there, but not as it was. Otherwise it is missing, and has perhaps been moved."""
    datasets: tuple[str, ...] = ()
    """The ids of the datasets that read it."""

    @property
    def message(self) -> str:
        fault = "was not found"
        if self.changed:
            fault = "has changed since the project was saved"
        return f"{self.path} {fault}."


def broken_links(project: Project) -> list[BrokenLink]:
    return [
        BrokenLink(
            path,
            Path(path).exists(),
            tuple(
                dataset.id
                for dataset in project.datasets
                if path in _stored(project, paths_of(dataset))
            ),
        )
        for path in outside_paths(project)
        if not Path(path).exists() or has_changed(project, path)
    ]


def has_changed(project: Project, path: str) -> bool:
    """Whether an outside path is there, with other content than when the project was saved."""
    return Path(path).exists() and not _matches(path, project.sources.get(path, {}))


def accept_change(project: Project, path: str) -> None:
    """Take changed data as it is now. Datasets keep their choices, and runs their inventories."""
    relink(project, path, path)


def forget_content(project: Project, dataset: ProjectDataset) -> None:
    """Have the next save record a dataset's files as they are then, once they were read again."""
    for path in outside_paths_of(project, dataset):
        if path in project.sources and Path(path).exists():
            project.sources[path] = {}


def relink(project: Project, old: str, new: str | Path) -> bool:
    """Use `new` wherever `old` was used, and return False if its content is known to differ."""
    new_path = str(resolve(new))
    if not (record := _record(new_path))["fingerprint"]:
        raise InputError(f"{new} does not exist or cannot be read.")
    same = project.sources.pop(old, {}).get("fingerprint") in (None, record["fingerprint"])
    project.sources[new_path] = record
    moves = {old: new_path}
    # Files that were moved together need be shown only once.
    for other in outside_paths(project):
        if other != old and Path(other).parent == Path(old).parent and not Path(other).exists():
            beside = str(Path(new_path).with_name(Path(other).name))
            if other in project.sources and _matches(beside, project.sources[other]):
                moves[other], project.sources[beside] = beside, project.sources.pop(other)

    def moved(path: str) -> str:
        return moves.get(path) or moves.get(stored_path(project, path), path)

    for dataset in project.datasets:
        dataset.paths = tuple(map(moved, dataset.paths))
        dataset.options = with_option_paths(dataset.options, moved)
    for owner in _with_specs(project):
        owner.spec = with_paths(owner.spec, moved)
    return same


def with_paths(spec: RunSpec, change: Callable[[str], str]) -> RunSpec:
    """The spec with `change` applied to every path in it."""
    return replace(
        spec,
        paths=tuple(map(change, spec.paths)),
        start=spec.start and change(spec.start),
        options=with_option_paths(spec.options, change),
    )


def with_option_paths(options: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    return {**options, **{key: change(options[key]) for key in _FILE_OPTIONS if options.get(key)}}


def outside_paths(project: Project) -> list[str]:
    """The files and folders that the project uses and does not hold."""
    paths = [path for dataset in list(project.datasets) for path in paths_of(dataset)]
    paths += [path for owner in _with_specs(project) for path in paths_of(owner.spec)]
    return _outside(project, paths)


def outside_paths_of(project: Project, dataset: ProjectDataset) -> list[str]:
    return _outside(project, paths_of(dataset))


def _outside(project: Project, paths: Iterable[str]) -> list[str]:
    return [
        path for path in _stored(project, paths) if not path.startswith((EMBEDDED_PREFIX, EXAMPLE))
    ]


def _with_specs(project: Project) -> list[Run | SweepRecord]:
    return [*project.runs, *project.sweeps]


def _stored(project: Project, paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(stored_path(project, path) for path in dict.fromkeys(paths)))


def paths_of(owner: RunSpec | ProjectDataset) -> list[str]:
    """Every file and folder that a run or a dataset names."""
    start = owner.start if isinstance(owner, RunSpec) else None
    return [*owner.paths, *filter(None, [start, *map(owner.options.get, _FILE_OPTIONS)])]


def stored_path(project: Project, path: str) -> str:
    """As the project file has it: absolute, or relative to the project's own files."""
    # A known source may be absolute only on the system that saved it.
    if path.startswith(EXAMPLE) or path in project.sources:
        return path
    whole = resolve(path)
    if whole.is_relative_to(project.files):
        return EMBEDDED_PREFIX + whole.relative_to(project.files).as_posix()
    return str(whole)


def record_sources(project: Project, folder: Path) -> None:
    """Bring `sources` up to date for a save into `folder`. A missing source keeps its record."""
    for path in outside_paths(project):
        record = project.sources.setdefault(path, {})
        if Path(path).exists():
            if "fingerprint" not in record:
                record |= _record(path)
            with suppress(ValueError):  # No relative path leads to another drive.
                record["relative"] = Path(
                    os.path.relpath(os.path.realpath(path), folder)
                ).as_posix()


def locate(path: str, record: dict[str, str], folder: Path) -> str:
    """Where a source is now: at the same place relative to the project, or else where it was."""
    if "relative" in record:
        beside = os.path.normpath(folder / record["relative"])
    else:
        beside = path
    candidates = [
        candidate for candidate in dict.fromkeys([beside, path]) if Path(candidate).exists()
    ]
    if len(candidates) == 2:
        if Path(beside).samefile(path):
            return path
        candidates.sort(key=lambda candidate: not _matches(candidate, record))
    return candidates[0] if candidates else path


def fingerprint(path: str) -> str:
    """Of a file's content, or of the recordings and labels in a folder; "" if there is none."""
    return _digest(path, lambda file: bytes.fromhex(file_digest(file)))


def _stamp(path: str) -> str:
    """Of sizes and times. While it holds, the content need not be read."""
    return _digest(path, lambda file: repr(file_stamp(file)).encode())


def _record(path: str) -> dict[str, str]:
    return {"stamp": _stamp(path), "fingerprint": fingerprint(path)}


def _matches(path: str, record: dict[str, str]) -> bool:
    """Whether the data at `path` is the data that was recorded."""
    if "fingerprint" not in record:
        return Path(path).exists()
    return record.get("stamp") == _stamp(path) or record["fingerprint"] == fingerprint(path)


def _digest(path: str, describe: Callable[[Path], bytes]) -> str:
    root = Path(path)
    digest = hashlib.sha256()
    speech = suffixes("audio", "labels")
    with suppress(OSError):
        if root.is_file():
            return hashlib.sha256(describe(root)).hexdigest()
        if root.is_dir():
            files = {file.relative_to(root).as_posix(): file for file in root.rglob("*")}
            for name, file in sorted(files.items()):
                if file.suffix.lower() in speech and file.name[0] != "." and file.is_file():
                    digest.update(describe(file) + os.fsencode(name))
            return digest.hexdigest()
    return ""
