"""How a project refers to data, and what happens when that data has moved or changed."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from phonotope import registry
from phonotope.errors import InputError
from phonotope.plugin import Reader
from phonotope.spec import RunSpec
from phonotope.store.workspace import Project

OWN = "project:"
EXAMPLE = "example:"


@dataclass(frozen=True)
class BrokenLink:
    path: str
    changed: bool
    """It is there, but not as it was. Otherwise it is missing."""

    @property
    def message(self) -> str:
        fault = "has changed since the project was saved" if self.changed else "was not found"
        return f"{self.path} {fault}."


def broken_links(project: Project) -> list[BrokenLink]:
    return [
        BrokenLink(path, changed=now != "")
        for path in outside_paths(project)
        if (now := fingerprint(path)) == ""
        or now != (project.sources.get(path, {}).get("fingerprint") or now)
    ]


def relink(project: Project, old: str, new: str | Path) -> bool:
    """Use `new` wherever `old` was used, and say whether its content is the same."""
    found = str(Path(new).absolute())
    if not (now := fingerprint(found)):
        raise InputError(f"{new} does not exist or cannot be read.")
    same = project.sources.pop(old, {}).get("fingerprint") == now
    project.sources[found] = {"fingerprint": now}
    moves = {old: found}
    # Files that were moved together need be shown only once.
    for other in outside_paths(project):
        if other != old and Path(other).parent == Path(old).parent and not Path(other).exists():
            beside = str(Path(found).with_name(Path(other).name))
            if fingerprint(beside) == (project.sources.get(other, {}).get("fingerprint") or None):
                moves[other], project.sources[beside] = beside, project.sources.pop(other)
    project.paths = tuple(moves.get(path, path) for path in project.paths)
    for run in project.runs:
        run.spec = with_paths(run.spec, lambda path: moves.get(path, path))
    return same


def with_paths(spec: RunSpec, change: Callable[[str], str]) -> RunSpec:
    return replace(
        spec, paths=tuple(map(change, spec.paths)), start=spec.start and change(spec.start)
    )


def outside_paths(project: Project) -> list[str]:
    paths = [*project.paths, *(path for run in project.runs for path in paths_of(run.spec))]
    stored = (stored_path(project, path) for path in dict.fromkeys(paths))
    return [path for path in stored if not path.startswith((OWN, EXAMPLE))]


def paths_of(spec: RunSpec) -> list[str]:
    return [*spec.paths, *filter(None, [spec.start])]


def stored_path(project: Project, path: str) -> str:
    # A known source may be absolute only on the system that saved it.
    if path.startswith(EXAMPLE) or path in project.sources:
        return path
    whole = Path(path).absolute()
    if whole.is_relative_to(project.files):
        return OWN + whole.relative_to(project.files).as_posix()
    return str(whole)


def record_sources(project: Project, folder: Path) -> None:
    """Bring `sources` up to date for a save into `folder`. A missing source keeps its record."""
    for path in outside_paths(project):
        record = project.sources.setdefault(path, {})
        if Path(path).exists():
            record["fingerprint"] = record.get("fingerprint") or fingerprint(path)
            with suppress(ValueError):  # No relative path leads to another drive.
                record["relative"] = Path(
                    os.path.relpath(os.path.realpath(path), folder)
                ).as_posix()


def locate(path: str, record: dict[str, str], folder: Path) -> str:
    """Where a source is now: at the same place relative to the project, or else where it was."""
    beside = os.path.normpath(folder / record["relative"]) if "relative" in record else path
    places = [place for place in dict.fromkeys([beside, path]) if Path(place).exists()]
    if len(places) == 2:
        if Path(beside).samefile(path):
            return path
        places.sort(key=lambda place: fingerprint(place) != record.get("fingerprint"))
    return places[0] if places else path


def fingerprint(path: str) -> str:
    """Of a file's content, or of the recordings and labels in a folder; "" if there is none."""
    root, digest = Path(path), hashlib.sha256()
    with suppress(OSError, InputError):
        if root.is_file():
            return _file_fingerprint(root)
        if root.is_dir():
            found = {file.relative_to(root).as_posix(): file for file in root.rglob("*")}
            suffixes = speech_suffixes()
            for name, file in sorted(found.items()):
                if file.suffix.lower() in suffixes and file.name[0] != "." and file.is_file():
                    digest.update(_file_fingerprint(file).encode() + os.fsencode(name))
            return digest.hexdigest()
    return ""


def speech_suffixes() -> set[str]:
    readers = [each for each in registry.every(Reader) if each.reads in ("audio", "labels")]
    return {suffix for reader in readers for suffix in reader.suffixes}


def _file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
