"""Reads a project's manifest of any format version as one of the present version."""

from typing import Any

import msgspec

from phonotope.base import container, registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import plain
from phonotope.errors import InputError
from phonotope.model.header import NamedSettings, settings_added_since
from phonotope.spec import RunSpec
from phonotope.store import schema
from phonotope.store.records import new_id, unique_dataset_name


class _Run1(msgspec.Struct):
    id: str
    name: str
    note: str
    spec: dict[str, Any]
    classes: tuple[str, ...]
    error: str
    model: schema.ModelEntry | None = None
    before: schema.Count = 0
    history: schema.SnapshotsEntry | None = None
    curves: schema.SnapshotsEntry | None = None


class _Manifest1(msgspec.Struct):
    """Version 1 knew one dataset: the one that was open."""

    paths: list[str]
    options: dict[str, Any]
    view: dict[str, Any]
    sources: dict[str, dict[str, str]]
    runs: list[_Run1]
    stamp: str = ""


def read_manifest(values: Any, name: object) -> schema.Manifest:
    """From parsed JSON. Call it within `container.reading`, which words the schema's errors."""
    container.require_format(values, name, "project", schema.VERSION)
    if values["version"] == 1:
        return _from_version_1(msgspec.convert(values, _Manifest1))
    manifest = msgspec.convert(values, schema.Manifest)
    for run in manifest.runs:
        _keep_earlier_features(run)
    return manifest


def _keep_earlier_features(run: schema.RunEntry) -> None:
    """Add to a run's spec the front-end settings that are newer than its model."""
    if run.model is None:
        return
    features = msgspec.convert(run.model.header["features"], NamedSettings | None)
    added = settings_added_since(features)
    if added:
        run.spec.settings["feature_settings"] = added | run.spec.settings["feature_settings"]


def _from_version_1(old: _Manifest1) -> schema.Manifest:
    """The open data becomes the first dataset, and the data of other runs the next ones."""
    datasets: list[schema.DatasetEntry] = []

    def dataset_id(paths: Any, options: Any, label: Any) -> str | None:
        if not paths:
            return None
        for known in datasets:
            if (known.paths, known.options) == (paths, options):
                return known.id
        name = unique_dataset_name(paths, {each.name for each in datasets})
        values = {"id": new_id(), "name": name, "paths": paths, "options": options, "label": label}
        datasets.append(msgspec.convert(values, schema.DatasetEntry))
        return datasets[-1].id

    dataset_id(old.paths, old.options, old.view.get("label"))
    runs = [
        schema.RunEntry(
            id=run.id,
            name=run.name,
            note=run.note,
            dataset=dataset_id(run.spec["paths"], run.spec["options"], run.spec["label"]),
            spec=schema.SpecEntry(run.spec | _front_end(run) | _params(run)),
            classes=run.classes,
            error=run.error,
            model=run.model,
            preprocessing=run.before,
            history=run.history,
            curves=run.curves,
        )
        for run in old.runs
    ]
    return schema.Manifest(
        stamp=old.stamp, datasets=datasets, runs=runs, view=old.view, sources=old.sources
    )


def _params(run: _Run1) -> dict[str, Any]:
    """The field of its spec that gives the run the parameters that it had."""
    method = registry.get(Method, run.spec["method"])
    if method is None or method.version_1_params is None:
        return {}
    return {"params": {**run.spec["params"], **method.version_1_params(run.spec)}}


def _front_end(run: _Run1) -> dict[str, Any]:
    """The fields of its spec that give the run the features that it had, whatever the defaults."""
    used = run.model.header["features"] if run.model else None
    if not used:
        return {}
    try:
        kind = registry.find(FrontEndKind, used["name"])
        chosen = RunSpec.from_json(run.spec).chosen_features()
    except InputError:  # A plugin is missing, so nothing is known of its defaults.
        return {}
    wanted = plain({**kind.earlier_settings, **used["settings"]})
    if chosen.name != kind.name:
        return {"features": kind.name, "feature_settings": wanted}
    today = plain({**{each.name: each.default for each in kind.params}, **chosen.settings})
    changed = {name: value for name, value in wanted.items() if today.get(name) != value}
    return {"feature_settings": run.spec["feature_settings"] | changed}
