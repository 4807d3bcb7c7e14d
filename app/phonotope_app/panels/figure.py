"""Exports a view as a figure or an animation."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.plugin.params import declared
from phonotope_app.scenes.figure import ANIMATION, FORMATS, Style, figure_bytes, save_figure
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.chart import ChartView
from phonotope_app.widgets.basic import ask_save_path, button, column, combo, label, row
from phonotope_app.widgets.form import Form

_IN_FRONT = "The view in front"


class FigurePanel(QWidget):
    """`front` gives the view in front; `others` names further scenes."""

    def __init__(
        self,
        workspace: Workspace,
        front: Callable[[], Any],
        others: Mapping[str, Callable[[], Scene | None]],
    ) -> None:
        super().__init__()
        self._workspace, self._front, self._others = workspace, front, others
        self.view, self.form = combo("View", lambda: None, [_IN_FRONT, *others]), Form()
        self.form.fill(declared(Style))
        self.save, self.copy = button("Save…", self._save), button("Copy", self.to_clipboard)
        self.animate = button("Animate…", self._animate, "The run's training, as a GIF for slides")
        title = row(label("Figure", bold=True), None, button("Close", self.hide))
        column(
            title, self.view, self.form, row(self.save, self.copy, self.animate), None, into=self
        )
        self.hide()

    def to_clipboard(self) -> None:
        job = Job(
            "Copying the figure", tasks.plain, figure_bytes, self._scene(), self._style(), ".png"
        )
        self._workspace.run_job(
            job, lambda png: QGuiApplication.clipboard().setImage(QImage.fromData(png))
        )

    def _style(self) -> Style:
        return Style(**self.form.values())

    def _scene(self) -> Scene:
        other = self._others.get(self.view.currentText())
        scene: Scene | None = other() if other else getattr(self._front(), "scene", None)
        if scene is None or not scene.layers:
            raise InputError("That view has nothing to draw yet.")
        return scene

    def _save(self) -> None:
        scene, style = self._scene(), self._style()
        if path := ask_save_path(self, "figure", {each: each[1:].upper() for each in FORMATS}):
            self._write(
                Job(
                    "Saving the figure", tasks.plain, save_figure, scene, style, path, path.exists()
                ),
                path,
            )

    def _animate(self) -> None:
        run, view, style = self._workspace.runs.current, self._front(), self._style()
        if run is None or run.model is None or not isinstance(view, ChartView):
            raise InputError("Bring a finished run's map or codebook to the front first.")
        if path := ask_save_path(self, "training", {ANIMATION: "Animation"}):
            chart, target = (
                (view.tab, view.drawn.title, view.chart_options),
                "phonotope_app.scenes.animation:animate",
            )
            self._write(
                Job(
                    "Saving the animation",
                    tasks.reporting,
                    target,
                    run,
                    chart,
                    style,
                    path,
                    path.exists(),
                ),
                path,
            )

    def _write(self, job: Job, path: object) -> None:
        self._workspace.run_job(
            job, lambda _: self._workspace.messages.say("job", f"Saved {path}.")
        )
