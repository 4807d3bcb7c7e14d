"""The controls for recording: the microphone, its level, and the take's class and speaker."""

from PySide6.QtWidgets import QLineEdit, QWidget

from phonotope.data.corpus.take_labels import TakeLabels
from phonotope_app.state.actions import Action
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import given, row, tip
from phonotope_app.widgets.microphone import LevelMeter, MicrophoneChooser


class RecorderPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        recorder = workspace.recorder
        self.devices = MicrophoneChooser(recorder)
        self.meter = LevelMeter()
        self.label = self._field("Class", "A label for the whole take, such as its word")
        self.speaker = self._field("Speaker", "Who speaks in the take")
        layout = row(self.meter, self.devices, self.label, self.speaker, into=self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.record = workspace.actions.add(
            Action(
                "sound.record",
                lambda: "Stop recording" if recorder.input else "Record",
                self.toggle,
                "Record a take, and add it to the project",
                menu="Sound",
                section="play",
                shortcut="Ctrl+R",
                icon=lambda: "stop-circle" if recorder.input else "record-circle-outline",
            )
        )
        recorder.changed.connect(self._show_level)

    def toggle(self) -> None:
        if self._workspace.recorder.input is None:
            self._workspace.output.stop()  # Or the loudspeaker would be in the take.
            self._workspace.recorder.start(self._workspace.project)
        else:
            self._workspace.recorder.stop()

    def _field(self, name: str, help: str) -> QLineEdit:
        field = given(QLineEdit(), placeholderText=name, accessibleName=f"{name} of the take")
        field.setToolTip(tip(f"{help}. You can type it while you record."))
        field.setFixedWidth(12 * field.fontMetrics().averageCharWidth())
        field.textChanged.connect(lambda _: self._labels_typed())
        return field

    def _labels_typed(self) -> None:
        typed = TakeLabels(self.label.text().strip(), self.speaker.text().strip())
        self._workspace.recorder.labels = typed

    def _show_level(self) -> None:
        microphone = self._workspace.recorder.input
        self.meter.show_level(microphone.level if microphone else 0.0)
        self.devices.setEnabled(microphone is None)
