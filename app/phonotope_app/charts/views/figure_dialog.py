"""The dialog that exports a view as a figure or an animation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QImage, QPixmap, QShowEvent
from PySide6.QtWidgets import QDialog, QFrame, QWidget

from phonotope.base.params import declared
from phonotope.charts.figure import (
    ANIMATION,
    FORMATS,
    MILLIMETRES_PER_INCH,
    Style,
    figure_bytes,
    save_figure,
)
from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope_app.charts.views.chart import ChartView
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, column, combo, given, label, offer, row
from phonotope_app.widgets.dialogs import ask_save_path
from phonotope_app.widgets.form import Form

_IN_FRONT = "The view in front"
_CUSTOM = "Custom"
_SIZES = {
    "One column (85 mm)": {"width": 85.0, "font": 8.0},
    "Two columns (170 mm)": {"width": 170.0, "font": 8.0},
    "Slide (250 mm)": {"width": 250.0, "font": 16.0},
}
_PREVIEW_PIXELS = 480, 420
_TYPING_MILLISECONDS = 250


class FigureDialog(QDialog):
    """`front` gives the view in front, and `others` names further scenes."""

    def __init__(
        self,
        workspace: Workspace,
        front: Callable[[], Any],
        others: Mapping[str, Callable[[], Scene | None]],
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.setModal(True)
        self._workspace = workspace
        self._front = front
        self._others = others
        self._previewed = Scene()
        """What is saved or copied, although a run in training goes on changing the view."""
        self._timer = QTimer(self, singleShot=True, interval=_TYPING_MILLISECONDS)
        self._timer.timeout.connect(self._ask_preview)
        self.view = combo("View", self._ask_preview, help="The view to export")
        self.sizes = combo("Size", self._size_chosen, [*_SIZES, _CUSTOM], "Common figure sizes")
        self.form = Form(self._timer.start)
        self.form.fill(declared(Style))
        self.preview, self.measures = label(), label(wrap=True)
        self.preview.setAccessibleName("Preview")
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFrameShape(QFrame.Shape.StyledPanel)
        self.preview.setFixedSize(_PREVIEW_PIXELS[0] + 16, _PREVIEW_PIXELS[1] + 16)
        self.save = button("Save…", self._save, "Save the figure as PDF, SVG or PNG")
        self.copy = button("Copy", self.to_clipboard, "Copy the figure as a picture")
        self.animate = button("Animate…", self._animate, "Save the run's training as a GIF")
        given(self.save, role="primary", default=True)
        settings = boxed(
            column(
                label("View"), self.view, label("Size"), self.sizes, self.form, self.measures, None
            )
        )
        settings.setMinimumWidth(19 * self.fontMetrics().height())
        close = button("Close", self.close, "Close without saving")
        buttons = row(self.animate, None, close, self.copy, self.save)
        layout = column(row(self.preview, settings), buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 12)
        layout.setSpacing(12)

    def showEvent(self, event: QShowEvent) -> None:
        drawn = [name for name in (_IN_FRONT, *self._others) if self._scene_named(name)]
        offer(self.view, drawn or [_IN_FRONT], _IN_FRONT)
        self._ask_preview()

    def to_clipboard(self) -> None:
        if self.isVisible():
            scene = self._previewed
        else:
            scene = self._scene(_IN_FRONT)
        call = figure_bytes, scene, self._style(), ".png"

        def copy(png: bytes) -> None:
            QGuiApplication.clipboard().setImage(QImage.fromData(png))
            self._workspace.messages.confirm("Copied the figure.")

        self._workspace.viewer.ask("figure copy", None, copy, *call)

    def _style(self) -> Style:
        return Style(**self.form.values())

    def _scene_named(self, name: str) -> Scene | None:
        other = self._others.get(name)
        scene: Scene | None = other() if other else getattr(self._front(), "scene", None)
        if scene is not None and scene.layers and not scene.message:
            return scene
        return None

    def _scene(self, name: str | None = None) -> Scene:
        scene = self._scene_named(name or self.view.currentText())
        if scene is None:
            raise InputError("That view has nothing to draw yet.")
        return scene

    def _animated_view(self) -> ChartView | None:
        run = self._workspace.runs.current
        view = self._front()
        trained = run is not None and run.model is not None and len(run.history) > 1
        chosen = self.view.currentText() == _IN_FRONT and isinstance(view, ChartView)
        return view if trained and chosen and view.tab in ("Map", "Codebook") else None

    def _size_chosen(self) -> None:
        size = _SIZES.get(self.sizes.currentText())
        if size:
            self.form.fill(declared(Style), self.form.texts() | size)
            self._ask_preview()

    def _ask_preview(self) -> None:
        try:
            scene, style = self._scene(), self._style()
        except InputError as error:
            self._workspace.viewer.drop("figure preview")
            self.preview.clear()
            self.measures.setText(str(error))
            for control in (self.save, self.copy, self.animate):
                control.setEnabled(False)
            return
        self._previewed = scene
        self.save.setEnabled(True)
        self.copy.setEnabled(True)
        self.animate.setEnabled(self._animated_view() is not None)
        size = {"width": style.width, "font": style.font}
        self.sizes.setCurrentText(
            next((n for n, measures in _SIZES.items() if measures == size), _CUSTOM)
        )
        if self.preview.pixmap().isNull():
            self.preview.setText("Drawing…")
        pixels = 2 * _PREVIEW_PIXELS[0]
        rough = replace(style, dpi=round(pixels * MILLIMETRES_PER_INCH / style.width))
        self._workspace.viewer.ask(
            "figure preview",
            None,
            lambda png: self._show_preview(png, style),
            *(figure_bytes, scene, rough, ".png"),
        )

    def _show_preview(self, png: bytes, style: Style) -> None:
        image = QImage.fromData(png)
        ratio = self.devicePixelRatioF()
        height = style.width * image.height() / image.width()
        across, down = (
            round(mm / MILLIMETRES_PER_INCH * style.dpi) for mm in (style.width, height)
        )
        self.measures.setText(
            f"{style.width:g} × {height:.0f} mm\nAs a PNG, about {across:,} × {down:,} px"
        )
        fitted = image.scaled(
            round(_PREVIEW_PIXELS[0] * ratio),
            round(_PREVIEW_PIXELS[1] * ratio),
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        fitted.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(fitted))

    def _save(self) -> None:
        scene = self._previewed
        style = self._style()
        if path := ask_save_path(
            self, "figure", {suffix: suffix[1:].upper() for suffix in FORMATS}
        ):
            call = tasks.plain, save_figure, scene, style, path, True
            self._write(Job("Saving the figure", *call), path)

    def _animate(self) -> None:
        run = self._workspace.runs.current
        view = self._animated_view()
        style = self._style()
        if view is not None and (path := ask_save_path(self, "training", {ANIMATION: "Animation"})):
            chart = view.tab, view.drawn.title, dict(view.chart_options)
            call = "phonotope_app.scenes.animation:animate", run, chart, style, path, True
            self._write(Job("Saving the animation", tasks.reporting, *call), path)

    def _write(self, job: Job, path: Path) -> None:
        """The user has been asked about replacing the file."""
        workspace = self._workspace
        workspace.run_job(job, lambda _: workspace.messages.confirm(f"Saved {path.name}."))
        self.close()
