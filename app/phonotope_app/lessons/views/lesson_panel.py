"""A lesson's claim, rule, numbers and controls."""

from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QGridLayout, QScrollArea, QSlider, QWidget

from phonotope.charts.lesson import Control
from phonotope_app.lessons.course import Course
from phonotope_app.lessons.lessons import LessonFrame
from phonotope_app.lessons.views.rule_view import RuleView
from phonotope_app.widgets.basic import (
    boxed,
    button,
    clear,
    column,
    combo,
    given,
    label,
    row,
    tip,
)
from phonotope_app.widgets.theme import icon

_TITLE_SCALE = 1.3


class LessonPanel(QScrollArea):
    """The controls stand at the bottom, so that none moves when the rule or the numbers change."""

    def __init__(self, course: Course) -> None:
        super().__init__(widgetResizable=True)
        self._course = course
        self.title, self.claim, self.try_this = (label(wrap=True) for _ in range(3))
        self.rule, self.numbers = RuleView(), label(wrap=True)
        self.scores, self.notice = (label(wrap=True, role="muted") for _ in range(2))
        self.controls: dict[str, QWidget] = {}
        self._grid, self._sounds = QGridLayout(), row()
        self._grid.setColumnStretch(1, 1)
        self._grid.setVerticalSpacing(4)
        self._grid.setHorizontalSpacing(10)
        self._grid.setContentsMargins(0, 3, 0, 0)
        self._download = button("Download…", course.fetch_weights, "Fetch it, only once")
        layout = column(self.title, self.claim, self.rule, self.numbers, self.scores, self.notice)
        layout.addWidget(self._download, alignment=Qt.AlignmentFlag.AlignLeft)
        layout.addStretch(1)
        trying = column(label("Try this", role="heading"), self.try_this, self._grid, self._sounds)
        trying.setSpacing(3)
        layout.addLayout(trying)
        layout.setSpacing(6)
        layout.setContentsMargins(12, 0, 12, 6)
        self.setWidget(boxed(layout))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        course.opened.connect(self._show_lesson)
        course.changed.connect(self._show_state)
        course.drawn.connect(self._show_frame)
        self._show_lesson()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._set_fonts()

    def _set_fonts(self) -> None:
        font = QFont(self.font())
        font.setPointSizeF(_TITLE_SCALE * font.pointSizeF())
        font.setBold(True)
        self.title.setFont(font)
        # Under a style sheet, widgets that are added later do not inherit their parent's font.
        for widget in self.findChildren(QWidget):
            if any(layout.indexOf(widget) >= 0 for layout in (self._grid, self._sounds)):
                widget.setFont(self.font())

    def _show_lesson(self) -> None:
        lesson = self._course.lesson
        if lesson is None:
            return
        self.title.setText(lesson.title or lesson.name)
        self.claim.setText(lesson.claim)
        self.claim.setVisible(bool(lesson.claim))
        self.try_this.setText(lesson.try_this)
        self.numbers.setText("…")
        self.rule.show_rule(None)
        clear(self._grid)
        clear(self._sounds)
        self.controls = {}
        for line, control in enumerate(lesson.controls):
            self._grid.addWidget(label(control.title), line, 0)
            add = self._add_slider if control.slider else self._add_list
            self.controls[control.title] = add(control, line)
        for title in lesson.sounds:
            play = partial(self._course.play, title)
            self._sounds.addWidget(button(f"▶ {title}", play, "Play this sound"))
        if lesson.listens:
            help = "Speak into this lesson's model, in Live. The lesson keeps your place."
            listen = button("Listen", self._course.listen, help)
            self._sounds.addWidget(given(listen, icon=icon("microphone")))
        self._set_fonts()
        self._show_state()

    def _add_list(self, control: Control, line: int) -> QWidget:
        def chosen() -> None:
            self._course.choose(control.title, box.currentText())

        box = combo(control.title, chosen, list(control.choices), control.help)
        box.setCurrentText(self._course.values[control.title])
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._grid.addWidget(box, line, 1, 1, 2)
        return box

    def _add_slider(self, control: Control, line: int) -> QWidget:
        texts = list(control.choices)
        chosen = self._course.values[control.title]
        slider = given(QSlider(Qt.Orientation.Horizontal), maximum=len(texts) - 1, pageStep=1)
        given(slider, accessibleName=control.title, toolTip=tip(control.help))
        slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        slider.setValue(texts.index(chosen))
        value = label(chosen)
        widest = max(map(self.fontMetrics().horizontalAdvance, texts))
        value.setMinimumWidth(round(1.3 * widest))

        def moved(index: int) -> None:
            value.setText(texts[index])
            self._course.choose(control.title, texts[index])

        slider.valueChanged.connect(moved)
        self._grid.addWidget(slider, line, 1)
        self._grid.addWidget(value, line, 2)
        return slider

    def _show_state(self) -> None:
        course = self._course
        features = course.missing_front_end
        weights = features.missing_weights() if features else None
        notice = ""
        if weights:
            notice = f"To hear speech, the model needs {weights.description}."
        self.notice.setText(course.failure or notice)
        self.notice.setVisible(bool(self.notice.text()))
        self._download.setVisible(weights is not None)
        self.scores.setText(course.scores())
        self.scores.setVisible(bool(self.scores.text()))

    def _show_frame(self, frame: LessonFrame) -> None:
        self.rule.show_rule(frame.rule)
        self.numbers.setText(frame.numbers)
