"""Runs the paper's experiment, which the registry provides, and writes its report."""

from dataclasses import replace
from pathlib import Path

from phonotope.base import registry
from phonotope.base.arrays import Report
from phonotope.base.outputs import REPORT, check_output, writing_output
from phonotope.data.sources import resolve
from phonotope.errors import InputError
from phonotope.experiments.replication import Experiment, ExperimentReport
from phonotope.spec import RunSpec
from phonotope_app.experiment.page import html_page


def write_report(
    spec: RunSpec, features: str | None, path: Path, overwrite: bool, report: Report
) -> ExperimentReport:
    """Repeat the mixture of experts' paper on the spec's data, with that front end."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is written as .html, which {path.name} is not.")
    check_output(path, REPORT, inputs=map(resolve, spec.paths), overwrite=overwrite)
    run = registry.find(Experiment, "moe").load()
    result: ExperimentReport = run(replace(spec, features=features, feature_settings={}), report)
    with writing_output(path, REPORT, overwrite=overwrite) as temporary:
        temporary.write_text(html_page(result), "utf-8")
    return result
