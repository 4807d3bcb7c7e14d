"""The status bar: what is running, how far it is and how long it will take."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from phonotope.jobs.job import Job
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, given, label

_STEPS = 1000


def described(job: Job, compiling: bool) -> str:
    if job.state == "waiting":
        return (
            f"{job.title}: waiting"
            + ", while a worker compiles for this processor, which is done only once" * compiling
        )
    if job.compiling:
        return f"{job.title}: compiling for this processor, which is done only once"
    if job.command.stop or job.command.paused:
        return f"{job.title}: {'stopping' if job.command.stop else 'paused'}"
    left = job.seconds_left
    time = (
        ""
        if left is None
        else f", {left:.0f} s left"
        if left < 100
        else f", {left / 60:.0f} min left"
    )
    return f"{job.title}: {job.text or 'starting'}{time}"


class JobsBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.text = workspace, label(wrap=True)
        self.text.setWordWrap(False)
        self.bar = given(QProgressBar(), maximum=_STEPS, maximumWidth=180, textVisible=False)
        self.stop = button(
            "Stop", self._stop, "Pressed again, it ends the job at once and keeps nothing"
        )
        self.addWidget(self.text, 1)
        self.addPermanentWidget(self.bar)
        self.addPermanentWidget(self.stop)
        self.setFixedHeight(self.stop.sizeHint().height() + 5)
        workspace.ticked.connect(self._show)

    def _jobs(self) -> list[Job]:
        view = self._workspace.viewer.worker.job
        return [
            *self._workspace.queue.jobs,
            *([view] if view and (view.text or view.compiling) else []),
        ]

    def _show(self) -> None:
        jobs = self._jobs()
        compiling = any(each.job and each.job.compiling for each in self._workspace.queue.workers)
        self.text.setText("   |   ".join(described(job, compiling) for job in jobs[:4]))
        self.bar.setVisible(bool(jobs))
        self.stop.setVisible(bool(jobs))
        if jobs:
            self.bar.setMaximum(0 if compiling or jobs[0].compiling else _STEPS)
            self.bar.setValue(round(_STEPS * jobs[0].fraction))

    def _stop(self) -> None:
        for job in self._jobs()[:1]:
            job.stop()
