"""One line of controls: the choice of a chart, and the controls that the chart asks for."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QFrame, QLabel, QSlider, QWidget

from phonotope.charts.chart_input import Choice
from phonotope_app.widgets.basic import button, combo, given, label, offer, row, tip
from phonotope_app.widgets.chart_controls import AxisLimits, TickBoxes

Control = QComboBox | QSlider | TickBoxes | AxisLimits

_CONTROLS = {"list": QComboBox, "slider": QSlider, "ticks": TickBoxes, "limits": AxisLimits}
_MAX_IN_LINE = 1
_SLIDER_PIXELS = 120


class ChartOptions(QWidget):
    """The first control stands in the line, and the others in a pop-up under Options."""

    def __init__(
        self, chart_chosen: Callable[[], object], changed: Callable[[str, str | int], object]
    ) -> None:
        super().__init__()
        self._changed = changed
        self.charts = combo("Chart", chart_chosen, help="The chart that is shown")
        self.charts.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.controls: dict[str, Control] = {}
        self._labels: dict[str, QLabel] = {}
        self._arrangement: tuple[list[str], list[str]] = [], []
        self.more = button("Options", self._open, "More settings of this chart")
        self.popup = QFrame(self, Qt.WindowType.Popup)
        self.popup.setFrameShape(QFrame.Shape.StyledPanel)
        self._form, self._line = QFormLayout(self.popup), row()
        # The choice of chart is last, so that it stays put as each chart's controls come and go.
        layout = row(None, self._line, self.more, self.charts, into=self)
        layout.setContentsMargins(0, 0, 2, 0)
        self.charts.hide()
        self.more.hide()

    def show_choices(self, offered: Sequence[str], title: str, choices: Sequence[Choice]) -> None:
        """Controls that stay are kept, with the keyboard's focus and any drag in progress."""
        offer(self.charts, offered, title)
        self.charts.setVisible(len(offered) > 1)
        named = {choice.name: choice for choice in choices}
        for name, control in list(self.controls.items()):
            if name not in named or not isinstance(control, _CONTROLS[named[name].kind]):
                self._arrangement = [], []
                for widget in (self.controls.pop(name), self._labels.pop(name)):
                    widget.hide()
                    widget.deleteLater()
        for choice in choices:
            if choice.name not in self.controls:
                self._add(choice)
            self._update(choice)
        in_line = [choice.name for choice in choices if not choice.advanced][:_MAX_IN_LINE]
        arrangement = in_line, [name for name in named if name not in in_line]
        if arrangement != self._arrangement:
            self._arrangement = arrangement
            self._arrange(*arrangement)
        self.more.setVisible(bool(arrangement[1]))

    def _add(self, choice: Choice) -> None:
        name = choice.name
        control: Control
        if isinstance(choice.options, range):
            control = given(QSlider(Qt.Orientation.Horizontal), accessibleName=name)
            control.setFixedWidth(_SLIDER_PIXELS)
            control.setRange(choice.options[0], choice.options[-1])
            control.setValue(int(choice.value))
            control.valueChanged.connect(lambda value: self._changed(name, value))
        elif choice.kind == "ticks":
            control = TickBoxes(name, lambda value: self._changed(name, value))
        elif choice.kind == "limits":
            control = AxisLimits(name, lambda value: self._changed(name, value))
        else:
            control = box = combo(name, lambda: self._changed(name, box.currentText()))
        self.controls[name], self._labels[name] = control, label(name)
        self._labels[name].setBuddy(control)

    def _update(self, choice: Choice) -> None:
        control = self.controls[choice.name]
        text = self._labels[choice.name]
        control.setToolTip(tip(choice.help or choice.name))
        if isinstance(control, TickBoxes | AxisLimits):
            control.show_choice(choice)
            return
        if isinstance(control, QComboBox):
            if not control.view().isVisible():  # During training, a new frame must not close it.
                offer(control, [str(option) for option in choice.options], str(choice.value))
            return
        with QSignalBlocker(control):
            control.setRange(int(choice.options[0]), int(choice.options[-1]))
        text.setText(f"{choice.name}: {choice.value}")
        # As wide as for the largest value, so that the slider stays under the pointer.
        widest = f"{choice.name}: {'0' * len(str(choice.options[-1]))} "
        text.setFixedWidth(text.fontMetrics().horizontalAdvance(widest))

    def _arrange(self, in_line: list[str], in_popup: list[str]) -> None:
        while self._line.takeAt(0) is not None:
            pass
        while self._form.rowCount():
            self._form.takeRow(0)
        for name in in_line:
            self._line.addWidget(self._labels[name])
            self._line.addWidget(self.controls[name])
        for name in in_popup:
            self._form.addRow(self._labels[name], self.controls[name])
        for name, control in self.controls.items():
            if isinstance(control, QComboBox):
                control.setMinimumContentsLength(7 if name in in_line else 14)
            control.show()
            self._labels[name].show()
        chain = [*(self.controls[name] for name in in_line), self.more, self.charts]
        for earlier, later in pairwise(chain):
            self.setTabOrder(earlier, later)
        self.popup.adjustSize()
        if self.popup.isVisible():
            self._place_popup()

    def hideEvent(self, event: QHideEvent) -> None:
        self.popup.close()

    def _open(self) -> None:
        self.popup.adjustSize()
        self._place_popup()
        self.popup.show()
        self.controls[self._arrangement[1][0]].setFocus()

    def _place_popup(self) -> None:
        """Under its button, or as much higher as it must be to stay on the screen."""
        corner = QPoint(self.more.width() - self.popup.width(), self.more.height())
        corner = self.more.mapToGlobal(corner)
        lowest = self.screen().availableGeometry().bottom() - self.popup.height()
        self.popup.move(corner.x(), max(0, min(corner.y(), lowest)))
