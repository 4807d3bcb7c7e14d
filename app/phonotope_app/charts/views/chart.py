"""A tab that shows any of the charts which apply to the current run."""

from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from phonotope.base.arrays import Floats, Ints
from phonotope.charts import catalogue, palette
from phonotope.charts.catalogue import Drawn
from phonotope.charts.chart_input import Selection, ViewState
from phonotope.charts.picking import MAX_LARGE_TARGETS, Hit, inside
from phonotope.charts.scene import Dots, Layer, Lines, Scene, Targets
from phonotope.store.run import Run, RunKey
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column
from phonotope_app.widgets.chart_options import ChartOptions
from phonotope_app.widgets.plot import Plot

_DRAG_PIXELS = 11
_ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class ChartView(QWidget):
    """Asks the view server for a chart's scene, shows it, and turns strokes into selections.

    `options` holds the chart's controls, which stand above the plot unless they are moved.
    """

    chart_changed = Signal()
    """Another chart is shown, or the same chart of another run."""

    def __init__(self, workspace: Workspace, tab: str, *, compact: bool = False) -> None:
        super().__init__()
        self.workspace, self.tab = workspace, tab
        self.title, self.chart_options = "", dict[str, Any]()
        """The chart and options that the user chose. `drawn` has those that could be shown."""
        self.drawn, self._shown_picture = Drawn(Scene()), ""
        self._shown_key: RunKey | None = None
        self._trail: Ints | None = None
        self.options = ChartOptions(self._chart_chosen, self._option_set)
        self.plot = Plot(compact=compact)
        self.charts, self.controls = self.options.charts, self.options.controls
        layout = column(self.options, self.plot, into=self)
        layout.setStretch(1, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self.plot.canvas.stroked = self._stroked
        self._subscribe()

    def _subscribe(self) -> None:
        runs, data = self.workspace.runs, self.workspace.data
        for signal in (runs.timeline.moved, runs.selection_changed, runs.chosen, data.changed):
            signal.connect(self.refresh)

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def run_and_view_state(self) -> tuple[Run | None, ViewState]:
        """The run and the moment that are drawn."""
        return self.workspace.shown_run(), self.workspace.runs.view_state

    def refresh(self) -> None:
        if not self.isVisible():
            return
        shown_run, view_state = self.run_and_view_state()
        if shown_run is None:
            self.workspace.viewer.drop(self.tab)
            self._show(None, Drawn(Scene(message=self._waiting_message())))
        else:
            call = catalogue.draw, view_state, self.tab, self.title, dict(self.chart_options)
            self.workspace.viewer.ask(
                self.tab, shown_run, partial(self._show, shown_run.key), *call
            )

    def show_chart(self, title: str) -> None:
        self.title = title
        self.refresh()

    def show_trail(self, units: Ints | None) -> None:
        """Draw a path through the (n,) winning units of the latest frames, oldest first."""
        self._trail, targets, layers = units, self.scene.targets, list[Layer]()
        mapped = targets is not None and targets.kind == "units" and not targets.panels
        if mapped and targets and units is not None:
            known = units[(units >= 0) & (units < len(targets.points))]
            layers = trail(targets.points[known]) if len(known) else []
        self.plot.canvas.show_overlay(layers)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _waiting_message(self) -> str:
        run = self.workspace.runs.current
        if run is not None:
            return run.error or run.missing_plugin() or "Preparing the data…"
        return "Choose a method, and press Train."

    def _chart_chosen(self) -> None:
        self.show_chart(self.charts.currentText())

    def _option_set(self, name: str, value: str | int) -> None:
        self.chart_options[name] = value
        self.refresh()

    def _show(self, key: RunKey | None, drawn: Drawn) -> None:
        """Show a scene. The zoom stays if it is only a later state of the same picture."""
        scene, self.drawn, self._shown_key = drawn.scene, drawn, key
        panels = len(scene.targets.panels) if scene.targets else 0
        titles = drawn.title, drawn.tab_title, scene.x_label, scene.y_label
        picture = repr((key and key.id, titles, panels))
        self.plot.show_scene(scene, fresh=picture != self._shown_picture)
        self.plot.canvas.setAccessibleName(drawn.title or "Plot")
        if picture != self._shown_picture and self._trail is not None:
            self.show_trail(self._trail)  # The units lie elsewhere in another picture.
        if picture != self._shown_picture:
            self._shown_picture = picture
            self.chart_changed.emit()
        self.options.show_choices(drawn.offered, drawn.title, drawn.choices)

    def _stroked(self, points: Floats, ended: bool) -> None:
        """A click selects, a stroke from a prototype drags it, and any other stroke is a lasso."""
        canvas, scene = self.plot.canvas, self.scene
        if not (scene.row_targets or (scene.targets and scene.targets.kind)):
            canvas.drag_view(points, ended)
            return
        hit = canvas.hit_at(points[0])
        dragged = hit if len(points) > 1 and self._is_draggable(hit, points[0]) else None
        if not ended:
            lasso = Lines(np.vstack([points, points[:1]])[None], palette.MARK, 1.5)
            canvas.show_overlay(trail(points[[0, -1]]) if dragged else [lasso])
            return
        canvas.show_overlay([])
        shown_run, view_state = self.run_and_view_state()
        if shown_run is not None and self._shown_key not in (None, shown_run.key):
            return  # The picture is still of another run, whose units and cells mean nothing here.
        adding = bool(QApplication.keyboardModifiers() & _ADDING)
        if dragged is not None:
            self._move_prototype(dragged, points[-1] - points[0])
        elif len(points) == 1:
            self._select(adding, self._picked(hit.targets, [hit.number]) if hit else Selection())
        elif scene.row_targets is not None and len(scene.row_targets.points):
            chart = self.tab, self.drawn.title, dict(self.chart_options)
            call = catalogue.lassoed, view_state, *chart, points
            take = partial(self._select, adding)
            self.workspace.viewer.ask("lasso", shown_run, take, *call, urgent=True)
        elif scene.targets is not None:
            numbers = np.flatnonzero(inside(scene.targets.points, points)).tolist()
            self._select(adding, self._picked(scene.targets, numbers))

    def _is_draggable(self, hit: Hit | None, point: Floats) -> bool:
        """Whether a stroke from `point` drags a prototype.

        Among many prototypes only a selected one can be dragged, or most lassos would start on one.
        """
        if hit is None or hit.targets.moves is None:
            return False
        crowded = len(hit.targets.points) > MAX_LARGE_TARGETS
        if crowded and self.workspace.runs.selection.units != (hit.number,):
            return False
        return bool(np.hypot(*(hit.point - point) / self.plot.canvas.pixel_size()) <= _DRAG_PIXELS)

    def _move_prototype(self, hit: Hit, shift: Floats) -> None:
        runs = self.workspace.runs
        prototypes = runs.timeline.snapshot.prototypes
        assert hit.targets.moves is not None
        if prototypes is not None and len(prototypes) == len(hit.targets.points):
            moved = prototypes.copy()
            moved[hit.number] += shift @ hit.targets.moves
            self._start_from(moved)

    def _start_from(self, prototypes: Floats) -> None:
        self.workspace.runs.train_from(prototypes, paused=True)

    def _picked(self, targets: Targets, numbers: list[int]) -> Selection:
        """The units, rows or confusions for which the targets with these numbers stand."""
        indices = np.array(numbers, int)
        ids = np.unique(indices if targets.ids is None else targets.ids[indices])
        if not len(ids) or targets.kind is None:
            return Selection()
        if targets.kind == "rows":
            return Selection.of_rows(ids)
        if targets.kind == "confusions":
            return Selection(confusions=tuple(ids.tolist()))
        filters = self.drawn.filters
        panels = np.unique(indices * len(targets.panels) // len(targets.points))
        if targets.panels and len(panels) == 1:
            filters += (targets.panels[panels[0]],)
        return Selection(units=tuple(ids.tolist()), filters=filters)

    def _select(self, adding: bool, selection: Selection) -> None:
        runs = self.workspace.runs
        runs.select(runs.selection.toggled(selection) if adding else selection)


def trail(points: Floats) -> list[Layer]:
    """A thin path through (n, 2) points that fades with age, and a dot on the last."""
    opacities = np.linspace(0, 255, len(points))[1:]
    steps = [
        Lines(points[None, index : index + 2], f"{palette.MARK}{round(opacity):02x}", 1.5)
        for index, opacity in enumerate(opacities)
    ]
    return [*steps, Dots(points[-1:], palette.MARK, 14, ringed=True)]
