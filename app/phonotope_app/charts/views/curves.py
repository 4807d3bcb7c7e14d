"""The current run's learning curves, one above the other."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QWidget

from phonotope.charts import palette
from phonotope.charts.curves import run_curves
from phonotope.charts.scene import Lines, Scene, curve
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import ElidedLabel, boxed, column, tip
from phonotope_app.widgets.plot import Plot

MAX_CURVES = 3

_ABOUT = "Measured during training, often on a sample of the training rows."
_REDRAW_SECONDS = 0.2
_MIN_LINES, _MAX_LINES = 8, 14
"""The height of one curve with its title, in lines of text."""


class Curves(QWidget):
    """As many as fit in the height that `room` gives."""

    def __init__(self, workspace: Workspace, room: Callable[[], int]) -> None:
        super().__init__()
        self._runs = workspace.runs
        self._room = room
        self.plots: list[Plot] = []
        self._titles: list[ElidedLabel] = []
        self._boxes: list[QWidget] = []
        self.setLayout(layout := column())
        self._layout = layout
        self._drawn: object = None
        self._drawn_at = 0.0
        workspace.ticked.connect(self._update)

    def scene(self, index: int) -> Scene | None:
        if self._runs.current:
            scenes = run_curves(self._runs.current)
        else:
            scenes = []
        if index < len(scenes):
            return scenes[index]
        return None

    def _update(self) -> None:
        run, timeline = self._runs.current, self._runs.timeline
        if self.isVisible() and time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            progress = (
                run and len(run.curves),
                self._runs.job,
                int(timeline.position),
                timeline.last,
            )
            state = (run, progress, self.font(), self._room())
            if state != self._drawn:
                self._drawn = state
                self._drawn_at = time.monotonic()
                self._draw()

    def _add_plot(self) -> None:
        self.plots.append(plot := Plot(compact=True))
        self._titles.append(title := ElidedLabel(role="heading"))
        self._boxes.append(box := boxed(layout := column(title, plot)))
        layout.setSpacing(0)
        self._layout.addWidget(box, 1)

    def _draw(self) -> None:
        run = self._runs.current
        timeline = self._runs.timeline
        line = self.fontMetrics().height()
        room = max(0, self._room())
        count = min(MAX_CURVES, room // (_MIN_LINES * line))
        scenes = run_curves(run)[:count] if run else []
        while len(self.plots) < len(scenes):
            self._add_plot()
        lines = sum(_MAX_LINES + len(scene.legend) for scene in scenes)
        # Only a limit, so that the curves give way at once when the scores need more room.
        self.setMaximumHeight(min(room, lines * line))
        for index, box in enumerate(self._boxes):
            box.setVisible(index < len(scenes))
        for scene, plot, title in zip(scenes, self.plots, self._titles, strict=False):
            title.setText(scene.y_label or "")
            title.setToolTip(tip(f"{scene.y_label}\n{_ABOUT}"))
            plot.canvas.setAccessibleName(f"Learning curve: {scene.y_label}")
            along = scene.x_label if scene is scenes[-1] else ""  # They share their steps.
            plot.show_scene(replace(scene, x_label=along, y_label=""))
            ends = np.full(2, timeline.snapshot.step), np.array(scene.bounds[1::2])
            plot.canvas.show_overlay([] if timeline.at_end else [Lines(curve(*ends), palette.MARK)])
