"""Reads a project's manifest of any format version as one of the present version."""

from typing import Any, Literal

import msgspec

from phonotope.base import container, registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import plain
from phonotope.data.corpus.anchors import FILE_PREFIX
from phonotope.data.corpus.annotations import AnnotationLayer, TierRecord
from phonotope.data.corpus.recordings import Span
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


class _Layer2(msgspec.Struct):
    """Version 2 kept every edited tier whole."""

    tier: str
    origin: Literal["edit", "model", "generated"]
    recordings: dict[str, tuple[Span, ...]]
    anchors: dict[str, tuple[str, str]] = {}
    """By the recording's name, digests of its file and of this tier in its label files."""


def read_manifest(values: Any, name: object) -> schema.Manifest:
    """From parsed JSON. Call it within `container.reading`, which words the schema's errors."""
    container.require_format(values, name, "project", schema.VERSION)
    if values["version"] == 1:
        return _from_version_1(msgspec.convert(values, _Manifest1))
    manifest = msgspec.convert(values, schema.Manifest)
    if manifest.version == 2:
        _convert_layers(manifest)
    for run in manifest.runs:
        _keep_earlier_features(run)
    return manifest


def _convert_layers(manifest: schema.Manifest) -> None:
    """Convert the annotations of version 2, in place.

    The edited tiers stay whole here, so a run keeps exactly the labels that it had. Those of a
    dataset become changes when its label files are read; see `settling.settled`.
    """
    specs = [entry.spec for entry in manifest.runs] + [entry.spec for entry in manifest.sweeps]
    owners: list[schema.DatasetEntry | schema.SpecEntry] = [*manifest.datasets, *specs]
    converted: dict[str, Any] = {}
    for key in {key for owner in owners for key in owner.annotations or ()}:
        old = msgspec.convert(manifest.shared[key], _Layer2)
        records = {}
        for name, spans in old.recordings.items():
            file_digest, tier_digest = old.anchors.get(name, ("", None))
            records[name] = TierRecord(
                sound=file_digest and FILE_PREFIX + file_digest,
                spans=spans,
                by_model=old.origin != "edit",
                corrected=old.origin == "model",
                replaces=None if old.origin == "generated" else tier_digest,
            )
        converted[key] = AnnotationLayer(old.tier, records, generated=old.origin == "generated")
    for owner in owners:
        # A tier had one layer for the user's recordings, and another for the model's.
        keys_by_tier: dict[tuple[str, bool], list[str]] = {}
        for key in owner.annotations or ():
            keys_by_tier.setdefault((converted[key].tier, converted[key].generated), []).append(key)
        for (tier, generated), keys in keys_by_tier.items():
            records = {name: r for key in keys for name, r in converted[key].recordings.items()}
            converted["+".join(keys)] = AnnotationLayer(tier, records, generated)
        owner.annotations = ["+".join(keys) for keys in keys_by_tier.values()]
    manifest.shared |= converted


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
        name = unique_dataset_name(paths, {dataset.name for dataset in datasets})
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
    today = plain({**{param.name: param.default for param in kind.params}, **chosen.settings})
    changed = {name: value for name, value in wanted.items() if today.get(name) != value}
    return {"feature_settings": run.spec["feature_settings"] | changed}
