"""The microphone chooser and the level meter, which the speech strip and the Live tab share."""

import math

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QWidget

from phonotope_app.state.sound import Recorder
from phonotope_app.widgets.basic import tip
from phonotope_app.widgets.theme import theme

_RANGE_DECIBELS = 60
_CLIPPING = 0.98


class MicrophoneChooser(QComboBox):
    """It looks for microphones again each time it is opened."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self.setAccessibleName("Microphone")
        self.setToolTip(tip("The microphone for takes and for the Live tab"))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(13)
        self.activated.connect(lambda _: recorder.choose_device(self.currentData()))
        recorder.devices_changed.connect(self._show_devices)
        self._show_devices()

    def showPopup(self) -> None:
        self._recorder.scan()
        super().showPopup()

    def _show_devices(self) -> None:
        # A chosen microphone stays on the list while it is unplugged, since it is still the choice.
        names = list(dict.fromkeys([None, *self._recorder.devices, self._recorder.device]))
        with QSignalBlocker(self):
            if names != [self.itemData(index) for index in range(self.count())]:
                self.clear()
                for name in names:
                    self.addItem(name or "Default microphone", name)
            self.setCurrentIndex(names.index(self._recorder.device))


class LevelMeter(QWidget):
    """A bar of the input's peak level, which turns red when the sound clips."""

    def __init__(self) -> None:
        super().__init__()
        self.fraction, self._clipping = 0.0, False
        self.setFixedSize(64, 10)
        self.setAccessibleName("Microphone level")
        self.setToolTip(tip(f"The microphone's level, from -{_RANGE_DECIBELS} dB to full scale"))

    def show_level(self, amplitude: float) -> None:
        decibels = 20 * math.log10(max(amplitude, 1e-9))
        fraction = min(1.0, max(0.0, 1 + decibels / _RANGE_DECIBELS))
        if fraction != self.fraction:
            self.fraction = fraction
            self._clipping = amplitude >= _CLIPPING
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            bar = colours.error if self._clipping else colours.accent
            for fraction, colour in ((1.0, colours.border), (self.fraction, bar)):
                painter.setBrush(QColor(colour))
                painter.drawRoundedRect(QRectF(0, 1, fraction * self.width(), 8), 3, 3)
