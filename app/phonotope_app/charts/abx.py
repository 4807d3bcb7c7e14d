"""Adds the ABX errors to a run's scores, when asked, since they take longer than the others."""

from dataclasses import replace
from functools import partial

import msgspec

from phonotope.errors import InputError
from phonotope.jobs.control import JobControl
from phonotope.jobs.job import Job
from phonotope.model.model import Model
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.records import ProjectDataset
from phonotope_app.state.workspace import Workspace

_METRICS = ("abx", "abx_within")


def lacks_abx(workspace: Workspace) -> bool:
    """Whether the scores shown are of units of labelled frames, and have no ABX error yet."""
    scores = workspace.scores()
    run = workspace.runs.current
    metrics = scores.metrics.keys() if scores else set[str]()
    has_data = run is not None and bool(workspace.other_dataset or run.dataset)
    return has_data and metrics >= {"bitrate", "pnmi"} and metrics.isdisjoint(_METRICS)


def measure_abx(workspace: Workspace) -> None:
    """On the frames that the shown scores are of."""
    run, other, shown = workspace.runs.current, workspace.other_dataset, workspace.scores()
    assert run is not None and run.model is not None and shown is not None
    model = run.model
    data = other or run.spec
    evaluation = other and workspace.results.evaluation(run, other)

    def keep(scores: Scores) -> None:
        if evaluation is not None:
            notify = workspace.results.evaluations_changed.emit
            workspace.undo.assign("ABX error", evaluation, {"scores": scores}, notify)
        elif run.model is model:  # Unless its units were named meanwhile.
            scored = replace(model, origin=msgspec.structs.replace(model.origin, scores=scores))
            workspace.undo.assign("ABX error", run, {"model": scored}, workspace.runs.changed.emit)

    job = Job("The ABX error", _with_abx, model, data, shown)
    workspace.with_weights(model.features, partial(workspace.run_job, job, keep))


def _with_abx(
    control: JobControl,
    model: Model,
    dataset: ProjectDataset | RunSpec,
    shown: Scores,
) -> Scores:
    from phonotope.evaluation.evaluate import evaluate

    control.watch_compiler()
    measured = evaluate(
        model,
        dataset.paths,
        label=dataset.label,
        options=dataset.options,
        annotations=dataset.annotations,
        abx=True,
        report=control.report,
    )
    if (measured.split.kind, measured.split.names) != (shown.split.kind, shown.split.names) or (
        measured.count != shown.count and not shown.sampled
    ):
        raise InputError(f"{shown.dataset} has changed since it was scored. Train or score again.")
    errors = {name: measured.metrics[name] for name in _METRICS if name in measured.metrics}
    return msgspec.structs.replace(shown, metrics=shown.metrics | errors)
