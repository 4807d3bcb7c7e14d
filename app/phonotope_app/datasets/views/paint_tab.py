"""The tab in which points are painted with the mouse."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from phonotope.base.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.scene import INK, Dots, Lines, Scene
from phonotope_app.datasets.painting import CLASSES, DEFAULT_RADIUS, Painting
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import boxed, button, column, combo, given, label, row, tip
from phonotope_app.widgets.plot import Plot

ERASER = "Eraser"

_CAPTION = "Drag to paint points. They become the data; then press Train or Step."
_ANGLES = np.linspace(0, 2 * np.pi, 49)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Pad(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.painting = Painting(workspace)
        self.plot = Plot(zooms=False)
        help = "The class of the next points, or the eraser"
        self.brush = combo("Brush", lambda: None, [*CLASSES, ERASER], help)
        self.radius = given(QSlider(Qt.Orientation.Horizontal), minimum=1, maximum=20)
        """In hundredths of the pad."""
        given(self.radius, accessibleName="Brush size", toolTip=tip("The brush's radius"))
        self.radius.setFixedWidth(70)
        self.radius.setValue(round(100 * DEFAULT_RADIUS))
        self.radius.valueChanged.connect(lambda: self._show_brush(np.full(2, 0.5)))
        self.radius.sliderReleased.connect(lambda: self.plot.canvas.show_overlay([]))
        undo, redo = (ActionButton(workspace.actions[f"edit.{verb}"]) for verb in ("undo", "redo"))
        clear = button("Clear", self.painting.clear, "Begin again")
        self.options = boxed(row(self.brush, label("Size"), self.radius, undo, redo, clear))
        self.setLayout(column(self.plot))
        self.plot.canvas.stroked = self._stroked
        self.painting.changed.connect(self._draw)
        self._draw()

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def _stroked(self, stroke: Floats, ended: bool) -> None:
        radius = self.radius.value() / 100
        if self.brush.currentText() == ERASER:
            self.painting.erase(stroke[-2:][0], stroke[-1], radius)
        else:
            self.painting.dab(stroke[-1], self.brush.currentText(), radius)
        self._show_brush(stroke[-1])
        if ended:
            self.plot.canvas.show_overlay([])
            self.painting.end_stroke()

    def _show_brush(self, centre: Floats) -> None:
        outline = centre + self.radius.value() / 100 * _CIRCLE
        self.plot.canvas.show_overlay([Lines(outline[None], INK, dashed=True)])

    def _draw(self) -> None:
        points = self.painting.points
        dots = Dots(points[:, :2], palette.series(points[:, 2].astype(int)), 6)
        scene = Scene(layers=[dots], equal=True, x_label="x", y_label="y", caption=_CAPTION)
        self.plot.show_scene(scene)
