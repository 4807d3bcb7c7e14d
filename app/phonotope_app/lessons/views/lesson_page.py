"""The page of a lesson: its pictures with the step buttons and the strip, and its panel."""

from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QFont, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QApplication, QSizePolicy, QSlider, QWidget

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.charts.catalogue import Drawn
from phonotope.charts.chart import Chart
from phonotope.charts.chart_input import Selection
from phonotope.charts.scene import Scene
from phonotope_app.charts.views.chart import ChartView
from phonotope_app.lessons.course import Course
from phonotope_app.lessons.lesson_commands import add_step_actions, substitute_actions
from phonotope_app.lessons.lessons import LessonFrame
from phonotope_app.lessons.views.lesson_panel import LessonPanel
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.views.strip import Strip
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import ElidedLabel, boxed, column, given, label, row, tip

_PRESENTED_LINES = 46
"""In presenter mode the page's height is this many times the font's size."""
_PANEL_LINES = 24
_STRIP_FRACTION = 0.17
_READING_SCALE = 1.12


class LessonPicture(ChartView):
    """The course draws it, together with the numbers. Clicks and drags work as in any chart."""

    def __init__(self, course: Course) -> None:
        super().__init__(course.scratch, "", compact=True)
        self._course = course
        self.options.hide()

    def _subscribe(self) -> None:
        pass

    def refresh(self) -> None:
        pass

    def show_picture(self, name: str, scene: Scene, *, fresh: bool) -> None:
        chart = registry.get(Chart, name)
        # With these, the figure dialog can animate the picture.
        self.tab = chart.tab if chart else ""
        self.drawn = Drawn(scene, chart.title if chart else "")
        self.chart_options = dict(self._course.setup.options)
        self.plot.show_scene(scene, fresh=fresh)

    def _start_from(self, prototypes: Floats) -> None:
        self._course.start_from(prototypes)


class LessonPage(QWidget):
    def __init__(self, workspace: Workspace, course: Course) -> None:
        super().__init__()
        self._workspace = workspace
        self._course = course
        scratch = course.scratch
        self._timeline = scratch.runs.timeline
        self._shown_for: object = None
        add_step_actions(course)
        self._add_substitute_actions()
        self.picture = LessonPicture(course)
        self.beside = LessonPicture(course)
        self.panel, self.strip = LessonPanel(course), self._strip()
        self.caption = label(wrap=True)
        self.caption.setContentsMargins(10, 4, 10, 5)
        self.slider = given(QSlider(Qt.Orientation.Horizontal), accessibleName="Step")
        self.slider.setToolTip(tip("Drag to any step (Home, End)"))
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(course.go)
        self.phase = ElidedLabel(role="muted")
        self.number = ElidedLabel(role="muted")
        self.phase.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.step = ActionButton(scratch.actions["run.step"], True, primary=True)
        back, self._play = (ActionButton(scratch.actions[f"run.{n}"]) for n in ("back", "play"))
        steps = row(back, self._play, self.step, self.slider, self.phase)
        steps.setStretch(3, 1)
        steps.setContentsMargins(6, 2, 6, 2)
        steps.setSpacing(8)
        self._steps = boxed(steps)
        self._lay_out()
        self._add_keys()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        course.opened.connect(self._opened)
        course.changed.connect(self._show_parts)
        course.drawn.connect(self._show_frame)
        self._timeline.moved.connect(self._show_step)
        workspace.layout.changed.connect(self._scale)
        workspace.layout.changed.connect(self._show_parts)
        self._opened()

    @cached_property
    def figure(self) -> Any:
        kind = resolve_name("phonotope_app.charts.views.figure_dialog:FigureDialog")
        others = {"The second picture": lambda: self.beside.scene}
        return kind(self._course.scratch, lambda: self.picture, others, self.window())

    def shut(self) -> None:
        self.strip.shut()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._scale()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ApplicationFontChange:
            self._scale()

    def _strip(self) -> Strip:
        strip = Strip(self._course.scratch)
        strip.setFont(QFont(QApplication.font().family(), QApplication.font().pointSize()))
        strip.state.trail_moved.connect(lambda: self.picture.show_trail(strip.state.trail))
        # Takes and label edits would be lost with the scratch workspace.
        for action in self._course.scratch.actions:
            if action.name.startswith(("sound.record", "tier.add", "tier.copy")):
                action.enabled = lambda: False
        return strip

    def _lay_out(self) -> None:
        actions = self._workspace.actions
        names = "course.previous", "course.next", "course.copy", "view.present", "course.close"
        previous, following, *others = (ActionButton(actions[name]) for name in names)
        header = row(previous, following, self.number, *others)
        header.setStretch(2, 1)
        header.setContentsMargins(6, 2, 6, 0)
        self._side = boxed(column(header, self.panel))
        self._pictures = row(self.picture, self.beside)
        left = column(self._steps, self._pictures, self.caption, self.strip)
        left.setStretch(1, 1)
        layout = row(left, self._side, into=self)
        layout.setContentsMargins(0, 0, 0, 0)
        for box in (layout, left, self._pictures):
            box.setSpacing(0)

    def _add_substitute_actions(self) -> None:
        runs, add = self._course.scratch.runs, self._course.scratch.actions.section("", "")
        add(
            "edit.deselect",
            "Clear the selection",
            lambda: runs.select(Selection()),
            "",
            enabled=lambda: runs.selection,
        )
        add("export.figure", "Export a figure…", lambda: self.figure.show(), "")
        add("export.copy", "Copy the figure", lambda: self.figure.to_clipboard(), "")

    def _add_keys(self) -> None:
        actions = self._course.scratch.actions
        keys: dict[str, Callable[[], object]] = {
            "Left": actions["run.back"].trigger,
            "Right": actions["run.step"].trigger,
            "Home": lambda: self._course.go(0),
            "End": lambda: self._course.go(self._course.last),
        }
        for key, run in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(run)

    def _scale(self) -> None:
        points = _READING_SCALE * QApplication.font().pointSizeF()
        if self._workspace.layout.presenting:
            pixels = min(self.height(), self.width() * 9 / 16) / _PRESENTED_LINES
            points = max(points, pixels * 72 / self.logicalDpiY())
        if abs(self.font().pointSizeF() - points) > 0.01:
            (font := QFont(QApplication.font())).setPointSizeF(points)
            self.setFont(font)
        metrics = self.fontMetrics()
        self._side.setFixedWidth(min(_PANEL_LINES * metrics.height(), self.width() // 2))
        self.step.setFixedWidth(metrics.horizontalAdvance("Step: recentre") + 90)
        self.phase.setFixedWidth(metrics.horizontalAdvance("Step 000 of 000: recentre 000"))
        self.strip.setFixedHeight(max(130, round(_STRIP_FRACTION * self.height())))

    def _opened(self) -> None:
        workspace, course = self._workspace, self._course
        substitute_actions(workspace, course)
        lesson = course.lesson
        if lesson is not None:
            index = course.lessons.index(lesson) + 1
            self.number.setText(f"{index} of {len(course.lessons)} · {lesson.chapter}")
            self._shown_for = None
            self.picture.show_picture("", Scene(message="Preparing the lesson…"), fresh=True)
            self.beside.hide()
            self.caption.clear()
            self._show_parts()
            self.setFocus()

    def _show_parts(self) -> None:
        course = self._course
        if course.failure:
            self.picture.show_picture("", Scene(message=course.failure), fresh=True)
        if course.ready or self._shown_for is None:
            speech = course.ready and course.scratch.data.corpus is not None
            speech &= course.lesson is not None and not course.lesson.sounds
            self.strip.setVisible(speech and self._workspace.layout.shows("strip"))
            self._steps.setVisible(course.last > 0)
            self._play.setVisible(course.stepwise)
        self._show_step()

    def _show_frame(self, frame: LessonFrame) -> None:
        setup, scene = self._course.setup, frame.picture
        what = setup.picture, setup.run.get("paths"), scene.x_label, scene.y_label
        fresh = what != self._shown_for
        self._shown_for = what
        self.picture.show_picture(setup.picture, scene, fresh=fresh)
        self.beside.show_picture(setup.beside, frame.beside or Scene(), fresh=fresh)
        self.beside.setVisible(frame.beside is not None)
        beside_percent = round(100 * setup.beside_width) or 40
        self._pictures.setStretch(0, 100 - beside_percent)
        self._pictures.setStretch(1, beside_percent)
        if self._course.lesson is not None:
            self.caption.setText(setup.see or self._course.lesson.see)

    def _show_step(self) -> None:
        course = self._course
        if course.step_title:  # While another run is trained, the bar stays as it was.
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, course.last)
                self.slider.setValue(course.position)
            self.phase.setText(course.step_title)
