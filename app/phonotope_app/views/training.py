"""The scrubber, the buttons that drive a run, and its curves."""

import time
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QWidget

from phonotope.charts import palette
from phonotope.charts.scene import Lines, Scene, curve
from phonotope.plugin import Method, registry
from phonotope_app.scenes.curves import curve_scenes
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, column, combo, given, label, row
from phonotope_app.widgets.plot import Plot

_PACES = {"Quick": None, "Slow motion": 3.0, "Very slow": 0.8}
_CURVE_SECONDS = 0.2
_STEPWISE = "report_every"
"""A method with this parameter can show single samples."""


class TrainingView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._runs, self._timeline = (
            workspace,
            workspace.runs,
            workspace.runs.timeline,
        )
        self.play = button("Replay", self.toggle, "Pause or go on; replay a finished run")
        self.back = button("◂ Back", self.step_back, "One step back")
        self.step = button(
            "Step ▸", self.step_on, "One half-step; at the end, a new run that waits"
        )
        self.stop = button("Stop", self.halt, "Stop and keep the model so far; skip a replay")
        self.pace = combo("Speed", self._pace_chosen, list(_PACES))
        self.scrubber = given(QSlider(Qt.Orientation.Horizontal), accessibleName="Training step")
        self.scrubber.valueChanged.connect(self._runs.go)
        self.phase, self.plots = label(), [Plot(zooms=False) for _ in range(3)]
        self.phase.setMinimumWidth(130)
        self._curves = boxed(row(*self.plots))
        controls = row(
            self.play, self.back, self.step, self.stop, self.scrubber, self.phase, self.pace
        )
        controls.setStretch(4, 1)
        column(controls, self._curves, into=self)
        self._drawn: object = None
        self._drawn_at, self._scenes = 0.0, list[Scene]()
        self._timeline.moved.connect(self._moved)
        workspace.ticked.connect(self._update)

    def scene(self, place: int) -> Scene | None:
        return self._scenes[place] if place < len(self._scenes) else None

    def toggle(self) -> None:
        job, timeline = self._runs.job, self._timeline
        if job is not None:
            job.pause(not job.command.paused)
            self._runs.go(timeline.last)
        elif timeline.playing:
            timeline.go(int(timeline.position))
        else:
            timeline.play()

    def step_back(self) -> None:
        if self._runs.job is not None:
            self._runs.job.pause()
        self._runs.go(round(self._timeline.position) - 1)

    def step_on(self) -> None:
        self._runs.step(self._start_paused)

    def halt(self) -> None:
        if self._runs.job is not None:
            self._runs.job.stop()
        self._runs.go(self._timeline.last)

    def _start_paused(self) -> None:
        spec = self._workspace.spec()
        if any(each.name == _STEPWISE for each in registry.find(Method, spec.method).params):
            spec = replace(spec, params={_STEPWISE: 1, **spec.params})
        self._workspace.train(spec, paused=True)

    def _pace_chosen(self) -> None:
        self._timeline.pace = _PACES[self.pace.currentText()]

    def _moved(self) -> None:
        snapshot = self._timeline.snapshot
        with QSignalBlocker(self.scrubber):
            self.scrubber.setRange(0, self._timeline.last)
            self.scrubber.setValue(int(self._timeline.position))
        self.phase.setText(snapshot.phase and f"{snapshot.phase}, step {snapshot.step:,}")

    def _update(self) -> None:
        job, timeline, run = self._runs.job, self._timeline, self._runs.current
        going = not job.command.paused if job else timeline.playing
        ended = job is None and timeline.at_end
        self.play.setText("Pause" if going else "Replay" if ended else "Go on")
        self.play.setEnabled(job is not None or timeline.last > 0)
        following = "" if going or ended or not timeline.snapshots else timeline.snapshot.next_phase
        self.step.setText(f"Step: {following} ▸".replace("&", "&&") if following else "Step ▸")
        self.step.setEnabled(bool(self._workspace.data.paths) or not ended)
        self.back.setEnabled(timeline.position > 0)
        self.stop.setEnabled(job is not None or timeline.playing)
        points = run.curves if run else ()
        state = run, len(points), job, int(timeline.position), timeline.last, self.font()
        if state != self._drawn and time.monotonic() - self._drawn_at > _CURVE_SECONDS:
            self._drawn, self._drawn_at = state, time.monotonic()
            self._draw_curves()

    def _draw_curves(self) -> None:
        run, step = self._runs.current, self._timeline.snapshot.step
        scenes = self._scenes = curve_scenes(list(run.curves)) if run else []
        self._curves.setFixedHeight(round(6.6 * self.fontMetrics().height()))
        self._curves.setVisible(bool(scenes))
        for place, plot in enumerate(self.plots):
            plot.setVisible(place < len(scenes))
            if place < len(scenes):
                scene = scenes[place]
                # There is no height for a label beside the axis, so the key names the curve.
                named = [(scene.y_label or "", palette.SERIES[0])] * (len(scene.legend) < 2)
                plot.show_scene(replace(scene, x_label="", y_label="", legend=named + scene.legend))
                cursor = Lines(curve([step, step], scene.bounds[1::2]), palette.MARK)  # type: ignore[arg-type]
                plot.canvas.show_overlay([] if self._timeline.at_end else [cursor])
