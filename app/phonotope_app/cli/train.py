"""`phonotope train` and `phonotope rerun`."""

import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli.common import (
    OUTPUT,
    json_option,
    overwrite_option,
    progress,
    show,
    yes_option,
)
from phonotope_app.cli.options import inputs_of, prepare, run_options, spec_of

if TYPE_CHECKING:
    from phonotope.model.model import Model
    from phonotope.spec import RunSpec

_INTERRUPTED = 130
_output = click.option(
    "-o", "--output", type=OUTPUT, required=True, metavar="MODEL.npz", help="The model to write."
)


@click.command()
@click.argument("method")
@click.argument("paths", nargs=-1, metavar="PATH...")
@_output
@run_options
@overwrite_option
@yes_option
@json_option
def train(
    method: str,
    paths: tuple[str, ...],
    output: Path,
    overwrite: bool,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Train a model on speech or a table.

    A corpus's TEST part is held out, or else a fifth for a method that learns from labels.
    Ctrl-C stops, and saves the model so far.
    """
    _train(spec_of(method, paths, flags), output, overwrite, yes, as_json)


@click.command()
@click.argument("project")
@click.argument("run")
@_output
@overwrite_option
@yes_option
@json_option
def rerun(project: str, run: str, output: Path, overwrite: bool, yes: bool, as_json: bool) -> None:
    """Train a project's run again, named by its name or id."""
    from phonotope.experiments.reproduce import saved_run, unrepeatable_model

    with saved_run(project, run) as saved:
        _train(saved.spec, output, overwrite, yes, as_json, unrepeatable_model(saved))


def _train(
    spec: "RunSpec",
    output: Path,
    overwrite: bool,
    yes: bool,
    as_json: bool,
    saved_model: "Model | None" = None,
) -> None:
    from phonotope.base.outputs import check_output
    from phonotope.model.archive import MODEL

    if output.suffix.lower() != ".npz":
        raise InputError("A model's name ends in .npz; `phonotope export` writes other formats.")
    check_output(output, MODEL, inputs=inputs_of(*spec.paths, spec.start), overwrite=overwrite)
    model = saved_model
    if model is None:
        prepare(spec, yes)
        with progress() as report:
            model = _until_interrupted(spec, report)
    model.save(output, overwrite=overwrite)
    origin = model.origin
    if origin.scores:
        scores = origin.scores.as_json()
    else:
        scores = {"split": model.provenance["split"]}
    notes = [*origin.notes, *scores.get("notes", ())]
    if saved_model is not None:
        notes.append(
            f"Phonotope {origin.version} trained this run, and this version may not train it "
            "in the same way. Its data is unchanged, so its saved model was written, and "
            "nothing was trained."
        )
    if not origin.finished:
        notes.append("Stopped early; the model so far is saved.")
    result = {"model": str(output), "method": spec.method, **scores}
    show(result | {"finished": origin.finished, "notes": notes}, as_json)
    if not origin.finished:
        raise SystemExit(_INTERRUPTED)


class _Stop(Exception):
    pass


def _until_interrupted(spec: "RunSpec", show_progress: Callable[[float, str], None]) -> "Model":
    """Ctrl-C takes effect between steps, where the learner is whole; a second one, at once."""
    from phonotope.training.runner import Runner

    interrupted = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        if interrupted or runner.last is None:
            raise KeyboardInterrupt
        interrupted = True

    def report(fraction: float, text: str) -> None:
        if interrupted:
            raise _Stop
        show_progress(fraction, text)

    runner = Runner(spec, report)
    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        with suppress(_Stop):
            for snapshot in runner.steps():
                report(snapshot.progress, snapshot.phase)
        runner.report = show_progress
        return runner.model()
    finally:
        signal.signal(signal.SIGINT, previous)
