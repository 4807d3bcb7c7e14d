"""Converts between an open project and its manifest, which leaves out parts and embedded files."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from phonotope.base.params import plain
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, AnnotationLayer, Annotations
from phonotope.spec import RunSpec
from phonotope.store import links, schema
from phonotope.store.records import ProjectDataset, SweepRecord
from phonotope.store.run import Run
from phonotope.store.working_copy import Project


def describe(project: Project, datasets: Sequence[ProjectDataset] = ()) -> schema.Manifest:
    """The manifest, once the parts that it names are in the project's blob store.

    The window may go on editing meanwhile, so each of the project's lists is copied first.
    `datasets` stand in for the project's own.
    """
    writer = _Writer(project)
    described = schema.Manifest(
        datasets=[writer.dataset(dataset) for dataset in datasets or list(project.datasets)],
        runs=[writer.run(run) for run in list(project.runs)],
        evaluations=list(project.evaluations),
        comparisons=[
            replace(comparison, trials=list(comparison.trials))
            for comparison in list(project.comparisons)
        ],
        sweeps=[writer.sweep(sweep) for sweep in list(project.sweeps)],
        view=plain(project.view),
        sources={path: project.sources.get(path, {}) for path in links.outside_paths(project)},
        shared=writer.shared,
    )
    project.shared_keys = writer.seen
    return described


def fill(project: Project, manifest: schema.Manifest, folder: Path | None) -> None:
    """The reverse of `describe`. Outside data is looked for from `folder`, if one is given."""
    by_id = {}
    for path, record in manifest.sources.items():
        if folder is None:
            by_id[path] = path
        else:
            by_id[path] = links.locate(path, record, folder)
        project.sources[by_id[path]] = record

    def local_path(path: str) -> str:
        if path.startswith(links.EMBEDDED_PREFIX):
            return str(project.embedded_path(path.removeprefix(links.EMBEDDED_PREFIX)))
        return by_id.get(path, path)

    reader = _Reader(project, manifest.shared, local_path)
    project.datasets = [reader.dataset(dataset) for dataset in manifest.datasets]
    project.runs = [reader.run(run) for run in manifest.runs]
    project.sweeps = [reader.sweep(sweep) for sweep in manifest.sweeps]
    project.evaluations = manifest.evaluations
    project.comparisons = manifest.comparisons
    project.view = manifest.view


def contents(project: Project, manifest: schema.Manifest) -> schema.Contents:
    """The work that the manifest and the project's own files hold, in brief."""
    return schema.Contents(
        stamp=manifest.stamp or None,
        ids=[run.id for run in manifest.runs],
        runs=[(run.model.part, run.name, run.note) for run in manifest.runs if run.model],
        files={name: path.stat().st_size for name, path in project.embedded_files().items()},
        annotations=[
            f"{dataset.id} {key}"
            for dataset in manifest.datasets
            for key in dataset.annotations or ()
        ],
        results=[
            *(evaluation.id for evaluation in manifest.evaluations),
            *(
                f"{comparison.id} {len(comparison.trials)}"
                for comparison in manifest.comparisons
                if comparison.trials
            ),
            *(f"{sweep.id} {len(sweep.results)}" for sweep in manifest.sweeps if sweep.results),
        ],
        choices=[
            f"{dataset.id} {hashlib.sha256(as_json(dataset.options).encode()).hexdigest()[:16]}"
            for dataset in manifest.datasets
            if dataset.options
        ],
    )


def as_json(value: Any) -> str:
    """In ASCII. Unlike msgspec's encoder, this keeps NaN, and names that are not valid Unicode."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=plain))


class _Writer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.shared: dict[str, Any] = {}
        self.seen: dict[int, tuple[str, object]] = {}
        """By identity, so that an object that many runs have in common is encoded once."""

    def dataset(self, dataset: ProjectDataset) -> schema.DatasetEntry:
        return schema.DatasetEntry(
            id=dataset.id,
            name=dataset.name,
            paths=[self._path(path) for path in dataset.paths],
            options=plain(links.with_option_paths(dataset.options, self._path)),
            annotations=self._layer_keys(dataset.annotations),
            exported=self._layer_keys(dataset.exported),
            label=dataset.label,
        )

    def run(self, run: Run) -> schema.RunEntry:
        blobs = self._project.blobs
        entry = schema.RunEntry(
            id=run.id,
            name=run.name,
            note=run.note,
            dataset=run.dataset,
            spec=self._spec(run.spec),
            classes=run.classes,
            error=run.error,
        )
        model = run.model
        if model is not None:
            run.history = history = blobs.put_snapshots(run.history)
            entry.history = schema.SnapshotsEntry(history.part.name, len(history))
            entry.preprocessing = len(run.preprocessing)
            entry.model = schema.ModelEntry(blobs.put_model(model), model.header())
        if model is not None or run.error:
            run.curves = curves = blobs.put_snapshots(run.curves)
            entry.curves = schema.SnapshotsEntry(curves.part.name, len(curves))
        return entry

    def sweep(self, sweep: SweepRecord) -> schema.SweepEntry:
        copied: dict[str, Any] = {"spec": self._spec(sweep.spec), "results": list(sweep.results)}
        return schema.SweepEntry(**vars(sweep) | copied)

    def _spec(self, spec: RunSpec) -> schema.SpecEntry:
        spec = links.with_paths(spec, self._path)
        if spec.inventory is None:
            inventory = None
        else:
            inventory = self._share(spec.inventory)
        light = replace(spec, annotations=NO_ANNOTATIONS, inventory=None)
        return schema.SpecEntry(light.to_json(), inventory, self._layer_keys(spec.annotations))

    def _layer_keys(self, annotations: Annotations) -> list[str] | None:
        return [self._share(layer) for layer in annotations.layers] or None

    def _share(self, value: Mapping[str, str] | AnnotationLayer) -> str:
        """Put a value in `Manifest.shared`, and return its key there."""
        if id(value) not in self.seen:
            key, _ = self._project.shared_keys.get(id(value), ("", None))
            stored: AnnotationLayer | dict[str, str]
            if isinstance(value, AnnotationLayer):
                stored = value
            else:
                stored = dict(value)
            key = key or hashlib.sha256(as_json(stored).encode()).hexdigest()[:32]
            self.seen[id(value)] = key, value
            self.shared[key] = stored
        return self.seen[id(value)][0]

    def _path(self, path: str) -> str:
        return links.stored_path(self._project, path)


class _Reader:
    def __init__(
        self, project: Project, shared: Mapping[str, Any], local_path: Callable[[str], str]
    ) -> None:
        self._blobs = project.blobs
        self._shared = shared
        self._local_path = local_path
        self._layers: dict[str, AnnotationLayer] = {}

    def dataset(self, entry: schema.DatasetEntry) -> ProjectDataset:
        return ProjectDataset(
            id=entry.id,
            name=entry.name,
            paths=tuple(map(self._local_path, entry.paths)),
            options=links.with_option_paths(entry.options, self._local_path),
            annotations=self._annotations(entry.annotations),
            exported=self._annotations(entry.exported),
            label=entry.label,
        )

    def run(self, entry: schema.RunEntry) -> Run:
        for name in entry.parts:
            if not self._blobs.has(name):
                raise KeyError(name)
        run = Run(
            id=entry.id,
            name=entry.name,
            note=entry.note,
            dataset=entry.dataset,
            spec=self._spec(entry.spec),
            classes=entry.classes,
            error=entry.error,
        )
        if entry.history:
            run.history = self._blobs.snapshots(entry.history.part, entry.history.count)
        if entry.curves:
            run.curves = self._blobs.snapshots(entry.curves.part, entry.curves.count)
        if entry.model:
            run.model = self._blobs.model(entry.model.part, entry.model.header)
            run.preprocessing = run.model.stages[: entry.preprocessing]
        else:
            run.error = run.error or "The run had not finished when the project was saved."
        return run

    def sweep(self, entry: schema.SweepEntry) -> SweepRecord:
        fields: dict[str, Any] = msgspec.structs.asdict(entry) | {"spec": self._spec(entry.spec)}
        return SweepRecord(**fields)

    def _spec(self, entry: schema.SpecEntry) -> RunSpec:
        spec = links.with_paths(RunSpec.from_json(entry.settings), self._local_path)
        return replace(
            spec,
            annotations=self._annotations(entry.annotations),
            inventory=None if entry.inventory is None else self._shared[entry.inventory],
        )

    def _annotations(self, keys: list[str] | None) -> Annotations:
        """A layer that many runs have in common is decoded once."""
        for key in keys or ():
            if key not in self._layers:
                self._layers[key] = msgspec.convert(self._shared[key], AnnotationLayer)
        return Annotations(tuple(self._layers[key] for key in keys or ()))
