"""The tab in which points are painted with the mouse."""

from PySide6.QtWidgets import QWidget

from phonotope.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.scene import Dots, Scene
from phonotope_app.state.painting import CLASSES, Painting
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, column, combo, label, row
from phonotope_app.widgets.plot import Plot

_CAPTION = "Drag to paint points. They become the data; then press Train or Step."


class Pad(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.painting, self.plot = Painting(workspace), Plot(zooms=False)
        self.brush = combo("Class", lambda: None, list(CLASSES), "The class of the next points")
        clear = button("Clear", self.painting.clear, "Begin again")
        self.options = boxed(row(label("Class"), self.brush, clear))
        self.setLayout(column(self.plot))
        self.plot.canvas.stroked = self._stroked
        self.painting.changed.connect(self._draw)
        self._draw()

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def _stroked(self, stroke: Floats, ended: bool) -> None:
        self.painting.dab(stroke[-1], self.brush.currentText())
        if ended:
            self.painting.end_stroke()

    def _draw(self) -> None:
        points = self.painting.points
        dots = Dots(points[:, :2], palette.series(points[:, 2].astype(int)), 6)
        scene = Scene(layers=[dots], equal=True, x_label="x", y_label="y", caption=_CAPTION)
        self.plot.show_scene(scene)
