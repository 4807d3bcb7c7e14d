"""`project.json`: all of a project but its heavy parts and its own files."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from phonotope.model import modelfile
from phonotope.plugin.params import plain
from phonotope.spec import RunSpec
from phonotope.store import links
from phonotope.store.run import Run
from phonotope.store.workspace import Project
from phonotope.system.container import texts, typed

VERSION = 1


def describe(project: Project) -> dict[str, Any]:
    """The manifest, once the parts that it names are on the project's shelf."""
    return {
        "format": "phonotope-project",
        "version": VERSION,
        "paths": [links.stored_path(project, path) for path in project.paths],
        "options": plain(project.options),
        "view": plain(project.view),
        "sources": {path: project.sources.get(path, {}) for path in links.outside_paths(project)},
        "runs": [_describe_run(project, run) for run in list(project.runs)],
    }


def _describe_run(project: Project, run: Run) -> dict[str, Any]:
    spec = links.with_paths(run.spec, lambda path: links.stored_path(project, path))
    entry: dict[str, Any] = {
        "id": run.id,
        "name": run.name,
        "note": run.note,
        "spec": spec.to_json(),
    }
    entry |= {"classes": list(run.classes), "error": run.error}
    if (model := run.model) is not None:
        run.history = history = project.blobs.put_snapshots(run.history)
        entry["history"] = {"part": history.part.name, "count": len(history)}
        entry["before"] = len(run.preprocessing)
        part = project.blobs.put_model(model)
        entry["model"] = {"part": part, "header": modelfile.header_of(model)}
    if model is not None or run.error:
        run.curves = curves = project.blobs.put_snapshots(run.curves)
        entry["curves"] = {"part": curves.part.name, "count": len(curves)}
    return entry


def parts_of(entry: Mapping[str, Any]) -> list[str]:
    """The parts that one run's entry names."""
    names = [entry[key]["part"] for key in ("model", "history", "curves") if key in entry]
    for name in names:
        if not re.fullmatch(r"parts/\w+\.npz", name):
            raise ValueError(f"{name!r} cannot be the name of a part")
    return names


def fill(project: Project, manifest: Mapping[str, Any], folder: Path | None) -> None:
    """The reverse of `describe`. Outside data is looked for from `folder`, if one is given."""
    places = {}
    for path, record in typed(manifest["sources"], dict).items():
        record = {key: typed(value, str) for key, value in record.items()}
        places[path] = path if folder is None else links.locate(path, record, folder)
        project.sources[places[path]] = record

    def place(path: str) -> str:
        if path.startswith(links.OWN):
            return str(project.own_path(path.removeprefix(links.OWN)))
        return str(places.get(path, path))

    project.paths = tuple(map(place, texts(manifest["paths"])))
    project.options = typed(manifest["options"], dict)
    project.view = typed(manifest["view"], dict)
    project.runs = [_run(project, entry, place) for entry in typed(manifest["runs"], list)]


def _run(project: Project, entry: Mapping[str, Any], place: Callable[[str], str]) -> Run:
    for name in parts_of(entry):
        if not project.blobs.has(name):
            raise KeyError(name)
    run = Run(
        spec=links.with_paths(RunSpec.from_json(entry["spec"]), place),
        classes=texts(entry["classes"]),
        **{key: typed(entry[key], str) for key in ("id", "name", "note", "error")},  # type: ignore[arg-type]
    )
    for key in ("history", "curves"):
        if stored := entry.get(key):
            setattr(run, key, project.blobs.snapshots(stored["part"], typed(stored["count"], int)))
    if stored := entry.get("model"):
        run.model = project.blobs.model(stored["part"], stored["header"])
        run.preprocessing = run.model.stages[: entry["before"]]
    else:
        run.error = run.error or "The run had not finished when the project was saved."
    return run


def brief(project: Project, manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Enough to tell later which runs and files are not in the saved project."""
    entries = manifest.get("runs", ())
    return {
        "ids": [entry["id"] for entry in entries],
        "runs": [[e["model"]["part"], e["name"], e["note"]] for e in entries if "model" in e],
        "files": {name: path.stat().st_size for name, path in project.own_files().items()},
    }
