"""A tab that shows any of the charts which apply to the current run."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPolygonF, QShowEvent
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from phonotope.arrays import Floats, Ints
from phonotope.charts import palette
from phonotope.charts.chart_input import Choice, Selection, ViewState
from phonotope.charts.run_data import RunContext
from phonotope.charts.scene import INK, Dots, Layer, Lines, Scene
from phonotope_app.scenes import catalogue
from phonotope_app.scenes.catalogue import Drawn
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import clear, column, combo, given, label, offer, row
from phonotope_app.widgets.plot import Plot


class ChartView(QWidget):
    def __init__(self, workspace: Workspace, tab: str) -> None:
        super().__init__()
        self.workspace, self.tab = workspace, tab
        self.title, self.chart_options = "", dict[str, Any]()
        self.drawn = Drawn(Scene())
        self.charts, self.plot = combo("Chart", self._chart_chosen), Plot()
        self.charts.setMinimumContentsLength(16)
        self.controls: dict[str, QComboBox | QSlider] = {}
        self._choices, self._shown_for = row(), ""
        column(row(self.charts, self._choices, None), self.plot, into=self).setStretch(1, 1)
        self.plot.canvas.stroked = self._stroked
        self._subscribe()

    def _subscribe(self) -> None:
        runs = self.workspace.runs
        for event in (runs.timeline.moved, runs.focused, runs.chosen, self.workspace.data.changed):
            event.connect(self.refresh)

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def subject(self) -> tuple[RunContext | None, ViewState]:
        return self.workspace.context(), self.workspace.runs.view_state

    def refresh(self) -> None:
        if not self.isVisible():
            return
        context, view_state = self.subject()
        if context is None:
            self.workspace.viewer.drop(self.tab)
            self._show("", Drawn(Scene(message=self._waiting())))
        else:
            call = catalogue.draw, view_state, self.tab, self.title, dict(self.chart_options)
            self.workspace.viewer.ask(self.tab, context, partial(self._show, context.key), *call)

    def show_trail(self, units: Ints | None) -> None:
        """The winners of the last frames, oldest first."""
        targets, layers = self.scene.targets, list[Layer]()
        if units is not None and len(units) and targets and units.max() < len(targets.points):
            layers = trail(targets.points[units]) if targets.kind == "units" else []
        self.plot.canvas.show_overlay(layers)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _waiting(self) -> str:
        run = self.workspace.runs.current
        if run is not None:
            return run.error or run.missing_plugin() or "Preparing the data…"
        return "Choose a method on the right, and press Train."

    def _chart_chosen(self) -> None:
        self.title = self.charts.currentText()
        self.refresh()

    def _show(self, key: str, drawn: Drawn) -> None:
        scene, old, self.drawn = drawn.scene, self.drawn, drawn
        what = repr((key.partition(" ")[0], drawn.title, scene.x_label, scene.y_label, scene.equal))
        self.plot.show_scene(scene, fresh=what != self._shown_for)
        self._shown_for = what
        offer(self.charts, drawn.offered, drawn.title)
        self.charts.setVisible(len(drawn.offered) > 1)
        if [(c.name, c.options) for c in drawn.choices] != [
            (c.name, c.options) for c in old.choices
        ]:
            clear(self._choices)
            self.controls = {choice.name: self._control(choice) for choice in drawn.choices}

    def _control(self, choice: Choice) -> QComboBox | QSlider:
        def wish(value: Any) -> None:
            self.chart_options[choice.name] = value
            self.refresh()

        name = label(f" {choice.name}")
        control: QComboBox | QSlider
        if isinstance(choice.options, range):
            control = given(
                QSlider(Qt.Orientation.Horizontal), accessibleName=choice.name, minimumWidth=200
            )
            control.setRange(choice.options[0], choice.options[-1])
            control.setValue(int(choice.value))
            control.valueChanged.connect(wish)
            control.valueChanged.connect(lambda value: name.setText(f" {choice.name}: {value}"))
            name.setText(f" {choice.name}: {choice.value}")
            name.setMinimumWidth(name.sizeHint().width() + 2 * name.fontMetrics().height())
        else:
            control = box = combo(choice.name, lambda: wish(box.currentText()))
            offer(box, choice.options, str(choice.value))
        self._choices.addWidget(name)
        self._choices.addWidget(control)
        return control

    def _stroked(self, points: Floats, ended: bool) -> None:
        """A click selects; a stroke from a prototype drags it; any other stroke is a lasso."""
        canvas, targets, runs = self.plot.canvas, self.scene.targets, self.workspace.runs
        if targets is None:
            return
        start = canvas.target_at(points[0])
        dragging = len(points) > 1 and start is not None and targets.moves is not None
        if not ended:
            lasso = Lines(np.vstack([points, points[:1]])[None], palette.MARK, 1.5)
            canvas.show_overlay(trail(points[[0, -1]]) if dragging else [lasso])
            return
        canvas.show_overlay([])
        if dragging and (prototypes := runs.timeline.snapshot.prototypes) is not None:
            if len(prototypes) == len(targets.points):
                moved = prototypes.copy()
                moved[start] += (points[-1] - points[0]) @ targets.moves
                runs.train_from(moved, paused=True)
            return
        chosen = () if start is None else (start,)
        if len(points) > 1:
            outline, rule = (
                QPolygonF([QPointF(*p) for p in points.tolist()]),
                Qt.FillRule.WindingFill,
            )
            places = enumerate(targets.points.tolist())
            chosen = tuple(
                at for at, (x, y) in places if outline.containsPoint(QPointF(x, y), rule)
            )  # type: ignore[assignment]
        runs.select(Selection(**{targets.kind: chosen}))


def trail(points: Floats) -> list[Layer]:
    return [
        Lines(points[None], INK, 4),
        Lines(points[None], palette.MARK, 2),
        Dots(points[-1:], palette.same(palette.MARK, 1), 14, ringed=True),
    ]
