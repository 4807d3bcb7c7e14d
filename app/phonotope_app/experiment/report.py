"""Runs the paper's experiment, which the registry provides, and writes its report."""

from dataclasses import replace
from pathlib import Path

from phonotope.base import registry
from phonotope.base.arrays import Report
from phonotope.base.outputs import REPORT, check_output, writing_output
from phonotope.data.sources import resolve
from phonotope.errors import InputError
from phonotope.experiments.grid import DEFAULT_SEED_COUNT
from phonotope.experiments.replication import Experiment, ExperimentReport
from phonotope.experiments.reproduce import experiment_command
from phonotope.spec import RunSpec
from phonotope_app.experiment.page import html_page


def write_report(
    spec: RunSpec,
    path: Path,
    overwrite: bool,
    report: Report,
    *,
    seed_count: int = DEFAULT_SEED_COUNT,
    jobs: int | None = None,
) -> ExperimentReport:
    """Repeat the mixture of experts' paper on the spec's data, with its front end and split."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is written as .html, which {path.name} is not.")
    check_output(path, REPORT, inputs=map(resolve, spec.paths), overwrite=overwrite)
    spec = replace(spec, method="moe", preset=None, params={}, start=None, components=None)
    # The page is for others to read, so it names the data without the user's folders.
    shared = replace(spec, paths=tuple(Path(name).name or name for name in spec.paths))
    command = experiment_command(shared, seed_count, path.name)
    seeds = range(spec.seed, spec.seed + seed_count)
    run = registry.find(Experiment, "moe").load()
    result: ExperimentReport = run(spec, seeds=seeds, jobs=jobs, command=command, report=report)
    with writing_output(path, REPORT, overwrite=overwrite) as temporary:
        temporary.write_text(html_page(result), "utf-8")
    return result
