"""Points painted with the mouse, which become the data."""

import numpy as np
from PySide6.QtWidgets import QWidget

from phonotope.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.scene import Dots, Scene
from phonotope.system.atomic import replacing
from phonotope.system.spreadsheet import write_sheet
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, combo, label, row
from phonotope_app.widgets.plot import Plot

_CLASSES = "ABCDE"
_SPRAY, _SPREAD = 3, 0.025


class Pad(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._random = workspace, np.random.default_rng()
        self.points = np.empty((0, 3))
        self.brush, self.plot = (
            combo("Class", lambda: None, list(_CLASSES), "The class of the points that you paint"),
            Plot(zooms=False),
        )
        tools = row(label("Class"), self.brush, button("Clear", self._clear, "Begin again"), None)
        column(tools, self.plot, into=self).setStretch(1, 1)
        self.plot.canvas.stroked = self._stroked
        self._draw()

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def _clear(self) -> None:
        self.points = self.points[:0]
        self._draw()

    def _stroked(self, stroke: Floats, ended: bool) -> None:
        sprayed = stroke[-1] + self._random.normal(0, _SPREAD, (_SPRAY, 2))
        new = np.column_stack([sprayed, np.full(_SPRAY, self.brush.currentIndex())])
        self.points = np.vstack([self.points, new])
        self._draw()
        if ended:
            self._save()

    def _save(self) -> None:
        """A file that a run has used stays as it is, so that the run can be repeated."""
        workspace = self._workspace
        used = {path for run in workspace.runs.every for path in run.spec.paths}
        folder = workspace.project.own_path("drawings")
        unused = (path for path in sorted(folder.glob("points*.csv")) if str(path) not in used)
        path = next(unused, None) or workspace.project.new_file("drawings/points.csv")
        rows = ([f"{x:.4f}", f"{y:.4f}", _CLASSES[int(at)]] for x, y, at in self.points.tolist())
        with replacing(path) as temporary:
            write_sheet(temporary, [["x", "y", "class"], *rows])
        workspace.data.open([str(path)], then=lambda: workspace.runs.choose(None))

    def _draw(self) -> None:
        dots = Dots(self.points[:, :2], palette.series(self.points[:, 2].astype(int)), 6)
        caption = "Drag to paint points. They become the data; then press Train or Step."
        self.plot.show_scene(
            Scene(layers=[dots], equal=True, x_label="x", y_label="y", caption=caption)
        )
