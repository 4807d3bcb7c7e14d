"""Rebuilds the paper's tables and figures on the open data."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from phonotope.jobs.job import Job
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row
from phonotope_app.widgets.dialogs import ask_save_path

_ABOUT = (
    "Trains the published mixture of experts and its baselines on the current dataset, each with "
    "five seeds. The report is one HTML page, which says whether the paper's claim holds, with the "
    "paper's tables and figures. It needs labelled speech, and takes a few minutes for five "
    "minutes of it. If it is stopped, it goes on from there the next time."
)


class ExperimentView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.go = button("Write the report…", self._start, "Choose a file, and start the training")
        given(self.go, role="primary")
        title = label("Replicate the published mixture of experts", bold=True)
        layout = column(title, label(_ABOUT, wrap=True), row(self.go, None), None, into=self)
        layout.setContentsMargins(12, 12, 12, 12)
        layout.setSpacing(10)
        workspace.data.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        self.go.setEnabled(bool(self._workspace.data.opened.classes))

    def _start(self) -> None:
        workspace = self._workspace
        path = ask_save_path(self, "experiment", {".html": "Web page"})
        if path:
            target = "phonotope_app.experiment.report:write_report"
            # The experiment has its own front end, whatever the next run's is.
            spec = replace(workspace.spec(), features=None, feature_settings={})
            job = Job("The experiment", tasks.reporting, target, spec, path, path.exists())
            workspace.run_job(job, lambda _: self._done(path))

    def _done(self, path: Path) -> None:
        address = QUrl.fromLocalFile(path)
        text = f"The report is in {path}."
        self._workspace.messages.say("job", text, Open=lambda: QDesktopServices.openUrl(address))
