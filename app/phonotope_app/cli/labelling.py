"""`phonotope suggest`, `check-labels` and `export-labels`."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import (
    feature_options,
    inputs_of,
    options_of,
    prepare,
    reader_options,
)

if TYPE_CHECKING:
    from phonotope.base.arrays import Report
    from phonotope.labelling.session import LabellingSession

_SUFFIXES = {"textgrid": ".TextGrid", "elan": ".eaf"}
_output = click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="OUT.csv",
    help="The table to write.",
)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@_output
@click.option("-n", "count", type=click.IntRange(1, 20_000), default=100, help="How many spans.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the choice.")
@feature_options
@reader_options
@common.overwrite_option
@common.yes_option
@common.json_option
def suggest(paths: tuple[str, ...], output: Path, count: int, as_json: bool, **flags: Any) -> None:
    """List the spans most worth naming, for `train spread` to learn from.

    Spans that already have a label are not listed, and what they teach guides the choice. In a
    corpus that is mostly labelled, the labels are disregarded unless --label names them.
    """
    _check(output, paths, flags)
    with common.progress() as report:
        session = _session(paths, flags, report)
        labels = session.data.label
        if labels is not None and (flags["label"] or (labels.codes >= 0).mean() < 0.5):
            session.learn(labels)
        spans = session.suggest(count)
    if not spans:
        raise InputError("Every frame already has a label.")
    _write(output, [("recording", "start", "end"), *spans], flags)
    common.show({"output": str(output), "spans": len(spans)}, as_json)


@click.command("check-labels")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@_output
@feature_options
@reader_options
@common.overwrite_option
@common.yes_option
@common.json_option
def check_labels(paths: tuple[str, ...], output: Path, as_json: bool, **flags: Any) -> None:
    """Rank labelled spans by how firmly a model that never saw them disagrees."""
    from phonotope.labelling.review import suspects

    _check(output, paths, flags)
    with common.progress() as report:
        session = _session(paths, flags, report)
        if session.data.label is None or session.data.label_name is None:
            raise InputError("The recordings have no labels to check.")
        doubtful = suspects(session.data, session.space, session.data.label_name, report)
    header = "recording", "start", "end", "label", "proposal", "disagreement"
    rows = [
        (*suspect.interval, suspect.label, suspect.proposal, suspect.disagreement)
        for suspect in doubtful
    ]
    _write(output, [header, *rows], flags)
    doubted = sum(suspect.disagreement > 0 for suspect in doubtful)
    common.show({"output": str(output), "spans": len(doubtful), "doubted": doubted}, as_json)


@click.command("export-labels")
@click.argument("project", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="FOLDER",
    help="Where to write the files.",
)
@click.option("--dataset", "name", metavar="NAME", help="Which, if the project has several.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_SUFFIXES), case_sensitive=False),
    default="textgrid",
    help="Praat's TextGrids, or ELAN's .eaf files.",
)
@click.option(
    "--keep",
    type=click.Choice(["mine", "files"]),
    help="Which to keep where an interval has changed both in the project and in its label file.",
)
@common.overwrite_option
@common.json_option
def export_labels(
    project: Path,
    output: Path,
    name: str | None,
    kind: str,
    keep: Literal["mine", "files"] | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a label file for each recording of a project's dataset.

    Each is your own label file with your edits, and with the tiers that a model made, which are
    marked as model-labelled. With --overwrite and the corpus as FOLDER, the edits are made in the
    corpus's own label files, and all else in them stays as it is.
    """
    from phonotope.data.corpus import exported_work, settling
    from phonotope.data.corpus.overlay import annotated
    from phonotope.data.sources import are_tables, open_corpus
    from phonotope.store.project import open_project
    from phonotope.store.tier_export import plan_export, write_export

    with closing(open_project(project, copy=True)) as opened, common.progress() as report:
        chosen = [dataset for dataset in opened.datasets if name in (None, dataset.name)]
        if len(chosen) != 1:
            names = ", ".join(dataset.name for dataset in opened.datasets) or "none"
            raise InputError(f"Name one dataset with --dataset. The project's datasets: {names}.")
        (dataset,) = chosen
        if are_tables(dataset.paths):
            raise InputError(f"{dataset.name} is a table, and only recordings have tiers.")
        files = open_corpus(dataset.paths, dataset.options, report=report)
        dataset.settle(files)
        annotations, lost = dataset.annotations, dataset.lost_work(files)
        if lost and keep is None:
            raise InputError(
                f"{exported_work.lost_note(lost)} Nothing was written. Add --keep mine to restore "
                "that work, or --keep files."
            )
        if keep == "mine":
            annotations = exported_work.restored(dataset.exported, annotations, files, lost)
        conflicts = settling.conflicts_in(annotated(files, annotations))
        if conflicts and keep is None:
            raise InputError(
                f"{settling.conflict_note(conflicts)} Nothing was written. Open the project to "
                "choose for each, or add --keep mine or --keep files."
            )
        if keep is not None:
            annotations = settling.resolved(annotations, files, conflicts, keep)
        corpus = annotated(files, annotations)
        plan = plan_export(corpus, output, _SUFFIXES[kind], report)
        write_export(plan, overwrite=overwrite, report=report)
    notes = [f"{problem.path.name} was left out: {problem.cause}" for problem in corpus.problems]
    notes += filter(None, [plan.note, settling.withheld_note(annotations, files)])
    shown = {
        "output": str(output),
        "files": len(plan.to_write) + len(plan.unchanged),
        "changed": len(plan.to_write),
        "model_labelled": sorted(corpus.model_labels),
        "notes": notes,
    }
    common.show(shown, as_json)


def _check(output: Path, paths: Sequence[str], flags: dict[str, Any]) -> None:
    from phonotope.base.outputs import SPANS, check_output

    if output.suffix.lower() != ".csv":
        raise InputError(f"The spans are written as .csv, which {output.name} is not.")
    check_output(output, SPANS, inputs=inputs_of(*paths), overwrite=flags["overwrite"])


def _session(paths: tuple[str, ...], flags: dict[str, Any], report: "Report") -> "LabellingSession":
    from phonotope.labelling.session import LabellingSession
    from phonotope.spec import RunSpec
    from phonotope.training.partition import open_selected

    spec = RunSpec(
        method="",
        paths=paths,
        options=options_of(flags["options"], flags["roles"]),
        label=flags["label"],
        features=flags["features"],
        feature_settings=common.pairs(flags["feature_settings"]),
    )
    prepare(spec, flags["yes"])
    return LabellingSession(open_selected(spec, report)[0], flags.get("seed", 0))


def _write(output: Path, rows: Sequence[Sequence[Any]], flags: dict[str, Any]) -> None:
    from phonotope.base.outputs import SPANS, writing_output
    from phonotope.base.spreadsheet import write_sheet

    with writing_output(output, SPANS, overwrite=flags["overwrite"]) as temporary:
        write_sheet(temporary, rows)
