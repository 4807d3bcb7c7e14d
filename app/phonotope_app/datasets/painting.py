"""Points that the user paints, which are kept as a table inside the project."""

from functools import partial
from pathlib import Path

import numpy as np
from psygnal import Signal

from phonotope.base.arrays import Floats
from phonotope.base.atomic import replacing
from phonotope.base.spreadsheet import write_sheet
from phonotope_app.state.workspace import Workspace

CLASSES = "ABCDE"

DEFAULT_RADIUS = 0.05
"""Of the brush and the eraser, on a pad of one by one."""
_POINTS_PER_DAB = 3


class Painting:
    """`points` has shape (n, 3): x, y and an index into CLASSES. Each stroke can be undone."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._random = np.random.default_rng()
        self.points: Floats = np.empty((0, 3))
        self._before_stroke: Floats = self.points
        workspace.document.replaced.connect(self._forget)

    def dab(self, position: Floats, label: str, radius: float = DEFAULT_RADIUS) -> None:
        """Spray a few points within a radius of a position, as part of a stroke."""
        angles = self._random.uniform(0, 2 * np.pi, _POINTS_PER_DAB)
        lengths = radius * self._random.beta(2, 2, (_POINTS_PER_DAB, 1))
        sprayed = position + lengths * np.column_stack([np.cos(angles), np.sin(angles)])
        codes = np.full(_POINTS_PER_DAB, CLASSES.index(label))
        self.points = np.vstack([self.points, np.column_stack([sprayed, codes])])
        self.changed.emit()

    def erase(self, start: Floats, end: Floats, radius: float) -> None:
        """Remove the points within a radius of the line between two positions."""
        gaps, line = self.points[:, :2] - start, end - start
        along = (gaps @ line / (line @ line or 1)).clip(0, 1)
        self.points = self.points[np.linalg.norm(gaps - np.outer(along, line), axis=1) > radius]
        self.changed.emit()

    def end_stroke(self) -> None:
        if len(self.points) == len(self._before_stroke):
            return  # The eraser met nothing.
        workspace = self._workspace
        path = self._unused_file()
        apply, revert = (
            partial(self._set_points, p, path) for p in (self.points, self._before_stroke)
        )
        workspace.undo.do("stroke", apply, revert)
        if len(self.points) and workspace.data.with_paths([str(path)]) is None:
            workspace.data.open([str(path)], name="Painted points")
        workspace.data.when_open(partial(workspace.runs.choose, None))

    def clear(self) -> None:
        """Begin a new painting. The old one's dataset changes only with the next stroke."""
        apply, revert = (partial(self._set_points, p, None) for p in (self.points[:0], self.points))
        self._workspace.undo.do("clear", apply, revert)

    def _forget(self) -> None:
        self._set_points(self.points[:0], None)

    def _unused_file(self) -> Path:
        """A file that a run has used stays as it is, so that the run can be repeated."""
        project = self._workspace.project
        used = {path for run in project.runs for path in run.spec.paths}
        existing = sorted(project.embedded_path("drawings").glob("points*.csv"))
        unused = (path for path in existing if str(path) not in used)
        return next(unused, None) or project.new_file("drawings/points.csv")

    def _set_points(self, points: Floats, path: Path | None) -> None:
        self.points = self._before_stroke = points
        self.changed.emit()
        if path is not None and len(points):
            rows = ([f"{x:.4f}", f"{y:.4f}", CLASSES[int(code)]] for x, y, code in points.tolist())
            with replacing(path) as temporary:
                write_sheet(temporary, [["x", "y", "class"], *rows])
            dataset = self._workspace.data.with_paths([str(path)])
            if dataset is not None:
                self._workspace.data.read_again(dataset)
