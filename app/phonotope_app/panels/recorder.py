"""The Record button, with its device chooser and level meter."""

import math

from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from phonotope.charts.palette import MARK
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, combo, given, offer, row, tip

_DEFAULT, _RESCAN = "Default microphone", "Look for microphones"
_METER_DECIBELS = 60


class RecorderPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._recorder = workspace, workspace.recorder
        self.devices = combo("Microphone", self._chosen, [_DEFAULT, _RESCAN])
        self.devices.setMinimumContentsLength(16)
        self.folder = given(
            QLineEdit(),
            placeholderText="class",
            accessibleName="Class of the take",
            maximumWidth=80,
        )
        self.folder.setToolTip(tip("A label for the whole take, such as its language"))
        self.meter = given(
            QProgressBar(), maximum=_METER_DECIBELS, value=0, textVisible=False, maximumWidth=80
        )
        self.meter.setAccessibleName("Level")
        self.record = button("Record", self.toggle, "Record a take into the project (Ctrl+R)")
        row(self.devices, self.folder, self.meter, self.record, into=self).setContentsMargins(
            0, 0, 0, 0
        )
        self._recorder.changed.connect(self._show)
        self._recorder.scanned.connect(
            lambda: offer(
                self.devices,
                [_DEFAULT, *self._recorder.devices, _RESCAN],
                self._recorder.device or _DEFAULT,
            )
        )

    def toggle(self) -> None:
        if self._recorder.capture is None:
            self._workspace.output.stop()
            self._recorder.start(self._workspace.project, self.folder.text().strip())
        else:
            self._recorder.stop()

    def _chosen(self) -> None:
        name = self.devices.currentText()
        if name == _RESCAN:
            self._workspace.output.player.release()
            self._recorder.scan()
        else:
            self._recorder.device = None if name == _DEFAULT else name

    def _show(self) -> None:
        capture, level = self._recorder.capture, max(self._recorder.level, 1e-3)
        self.meter.setValue(round(min(1, 1 + math.log10(level) / 3) * _METER_DECIBELS))
        self.record.setText(f"● Stop, {capture.seconds:.0f} s" if capture else "Record")
        if bool(self.record.styleSheet()) != bool(capture):
            self.record.setStyleSheet(f"color: {MARK}; font-weight: bold" * bool(capture))
