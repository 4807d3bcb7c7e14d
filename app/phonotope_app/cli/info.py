"""`phonotope info`."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from phonotope_app.cli.common import json_option, progress, show
from phonotope_app.cli.options import options_of, reader_options

if TYPE_CHECKING:
    from phonotope.data.corpus.recordings import Corpus
    from phonotope.data.rows.dataset import Column, Dataset
    from phonotope.model.model import Model


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@reader_options
@json_option
def info(paths: tuple[str, ...], label: str | None, as_json: bool, **flags: Any) -> None:
    """Describe a recording, corpus, table, model or project."""
    from phonotope.data.frontend import Features
    from phonotope.data.rows.extraction import extract
    from phonotope.data.sources import kind_of, open_dataset
    from phonotope.model.loading import open_model

    kind = kind_of(paths[0]) if len(paths) == 1 else None
    if kind == "model":
        return show(_of_model(open_model(paths[0])), as_json)
    if kind == "project":
        return show(_of_project(paths[0], as_json), as_json)
    with progress() as report:
        options = options_of(flags["options"], flags["roles"])
        data = open_dataset(paths, options, label=label, report=report)
        if data.corpus is None:
            result = {"kind": "table", **_of_rows(data), "feature_names": data.feature_names}
        else:
            rows = _of_rows(extract(data.corpus, Features("mfcc"), label=label, report=report))
            result = _of_corpus(data.corpus) | {"features": "mfcc"} | rows
    return show(result, as_json)


def _names(column: "Column | None") -> tuple[str, ...]:
    return column.present() if column else ()


def _of_rows(data: "Dataset") -> dict[str, Any]:
    from phonotope.data.sources import source_notes

    return {
        "rows": len(data),
        "columns": data.X.shape[1],
        "label": data.label_name,
        "classes": len(_names(data.label)),
        "class_names": _names(data.label),
        "speakers": len(_names(data.speaker)),
        "speaker_names": _names(data.speaker),
        "named_columns": list(data.columns),
        "notes": source_notes(data),
    }


def _of_corpus(corpus: "Corpus") -> dict[str, Any]:
    from phonotope.data.rows.columns import column_names

    return {
        "kind": "speech",
        "recordings": len(corpus.recordings),
        "test_recordings": sum(recording.test for recording in corpus.recordings),
        "seconds": corpus.seconds,
        "rates": sorted({recording.rate for recording in corpus.recordings}),
        "channels": sorted({recording.channels for recording in corpus.recordings}),
        "label_choices": column_names(corpus),
        "speakers_from": corpus.speaker_source or None,
        "speakers_guessed": corpus.speakers_guessed,
    }


def _of_model(model: "Model") -> dict[str, Any]:
    known = model.provenance
    prototypes = model.prototypes
    lattice = model.lattice
    return {
        "kind": "model",
        "method": known.get("method"),
        "answer": model.answer,
        "features": model.features and model.features.name,
        "per": model.features and model.row_settings.per,
        "columns": len(model.feature_names),
        "classes": len(model.classes),
        "class_names": model.classes,
        "stages": [stage.kind for stage in model.stages],
        "prototypes": None if prototypes is None else len(prototypes),
        "lattice": lattice and lattice.to_json(),
        "data": known.get("spec", {}).get("paths"),
        **{key: known.get(key) for key in ("label", "params", "split", "finished", "version")},
        "scored_on": model.scores and model.scores.description,
        "scores": model.scores.metrics if model.scores else {},
        "notes": known.get("notes", []),
    }


def _of_project(path: str, as_json: bool) -> dict[str, Any]:
    from phonotope.store.links import broken_links, stored_path
    from phonotope.store.project import open_project

    with closing(open_project(path, copy=True)) as project:
        runs = [{"id": run.id, "name": run.name, "method": run.spec.method} for run in project.runs]
        notes = [link.message for link in broken_links(project)]
        notes += [f"{run.name}: {why}" for run in project.runs if (why := run.missing_plugin())]
        return {
            "kind": "project",
            "data": [
                stored_path(project, path) for data in project.datasets for path in data.paths
            ],
            "takes": len(project.takes),
            "runs": runs if as_json else [run["name"] for run in runs],
            "notes": notes,
        }
