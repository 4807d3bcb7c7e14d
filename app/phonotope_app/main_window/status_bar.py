"""The status bar: what is running and how long it will take, and whether the microphone is on."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QStatusBar

from phonotope_app.state.wording import job_status
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import ElidedLabel, given, label, tip

_STEPS = 1000
_MAX_LISTED = 3


class JobsBar(QStatusBar):
    def __init__(self, workspace: Workspace, microphone_is_on: Callable[[], bool]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self._microphone_is_on = microphone_is_on
        self.text = ElidedLabel(role="muted")
        self.microphone = label(role="muted")
        self.microphone.setToolTip(tip("Sound never leaves this computer"))
        self.bar = given(
            QProgressBar(), maximum=_STEPS, textVisible=False, accessibleName="Progress"
        )
        self.bar.setFixedWidth(160)
        self.stop = ActionButton(workspace.actions["run.stop"], "Stop")
        self.offers_stop = False
        """Whether its Stop is shown, which is only while the toolbar's is hidden."""
        self.stop.setFixedHeight(self.fontMetrics().height() + 3)
        self.setContentsMargins(6, 0, 6, 0)
        self.addWidget(self.stop)
        self.addWidget(self.bar)
        self.addWidget(self.text, 1)
        self.addPermanentWidget(self.microphone)
        self.setFixedHeight(self.fontMetrics().height() + 6)
        workspace.ticked.connect(self._show)
        self._show()

    def _show(self) -> None:
        jobs = self._workspace.jobs()
        compiling = any(
            worker.job and worker.job.compiling for worker in self._workspace.queue.workers
        )
        texts = [job_status(job, compiling=compiling) for job in jobs[:_MAX_LISTED]]
        self.text.setText("   |   ".join(texts))
        self.bar.setVisible(bool(jobs))
        self.stop.setVisible(bool(jobs) and self.offers_stop)
        if jobs:
            # An empty bar looks stuck, so it moves to and fro until there is progress to show.
            starting = not (jobs[0].fraction or jobs[0].command.paused)
            self.bar.setMaximum(0 if starting or compiling or jobs[0].compiling else _STEPS)
            self.bar.setValue(round(_STEPS * jobs[0].fraction))
        role = "error" if self._microphone_is_on() else "muted"
        if role != self.microphone.property("role") or not self.microphone.text():
            self.microphone.setText("● Microphone on" if role == "error" else "Microphone off")
            self.microphone.setProperty("role", role)
            self.microphone.style().polish(self.microphone)
