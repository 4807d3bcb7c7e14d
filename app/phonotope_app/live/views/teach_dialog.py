"""The dialog that guides the user through teaching a language."""

from PySide6.QtCore import QLocale
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QProgressBar, QWidget

from phonotope.phonetics.languages import language_name
from phonotope_app.live.teaching import GOOD_SECONDS, Teaching
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row, tip
from phonotope_app.widgets.microphone import LevelMeter, MicrophoneChooser


class TeachDialog(QDialog):
    """It is not modal, so that the window's messages and progress stay within reach."""

    def __init__(self, workspace: Workspace, teaching: Teaching, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self.teaching = workspace, teaching
        self.setWindowTitle("Teach a language")
        self.name = self._field("Language", "Such as German, or a language that it knows")
        self.speaker = self._field("Speaker (optional)", "Change it when someone else speaks")
        self.devices = MicrophoneChooser(workspace.recorder)
        self.meter = LevelMeter()
        self.record = button("Record", teaching.toggle_recording, "Start or end a take")
        self.train = button("Train", teaching.train, "Add the language to a copy of the identifier")
        self.train.setProperty("role", "primary")
        self.progress = given(QProgressBar(), maximum=100, textVisible=False)
        self.progress.setAccessibleName("Progress of recording, and then of learning")
        self.amount = label(role="muted")
        self.status = label(wrap=True, role="muted")
        close = button("Close", self.reject, "The takes stay in the project")
        known = QLocale("en_GB").createSeparatedList(
            [language_name(code) for code in teaching.known]
        )
        layout = column(
            label("1. Name the language", bold=True),
            row(self.name, self.speaker),
            label("2. Record about a minute of it", bold=True),
            label(
                "Read aloud or talk freely, in as many takes as you like. Record several voices if "
                "you can: from one, it may learn the voice as much as the language.",
                wrap=True,
            ),
            row(self.record, self.devices, self.meter, None, self.amount),
            label("3. Train", bold=True),
            label(f"The new identifier will also know {known}.", wrap=True),
            self.progress,
            self.status,
            row(None, close, self.train),
            into=self,
        )
        for index in (5, 2):
            layout.insertSpacing(index, 10)
        layout.setContentsMargins(14, 12, 14, 12)
        for dialog_button in (self.record, self.train, close):
            dialog_button.setAutoDefault(False)
        self.record.setMinimumWidth(3 * self.record.sizeHint().width() // 2)
        self.setMinimumWidth(72 * self.fontMetrics().averageCharWidth())
        workspace.ticked.connect(self._refresh)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._workspace.ticked.disconnect(self._refresh)
            if self.teaching.recording:
                self._workspace.recorder.stop()

    def _field(self, name: str, help: str) -> QLineEdit:
        field = given(QLineEdit(), placeholderText=name, accessibleName=name, toolTip=tip(help))
        field.textChanged.connect(lambda _: self._typed())
        return field

    def _typed(self) -> None:
        self.teaching.name, self.teaching.speaker = self.name.text(), self.speaker.text()
        self._refresh()

    def _refresh(self) -> None:
        teaching = self.teaching
        microphone = self._workspace.recorder.input
        for control in (self.name, self.speaker, self.devices):
            control.setEnabled(not teaching.recording and not teaching.busy)
        self.record.setText("Stop" if teaching.recording else "Record")
        self.record.setEnabled(bool(teaching.language) and not teaching.busy)
        self.train.setEnabled(teaching.can_train)
        self.meter.show_level(microphone.level if microphone else 0.0)
        self.amount.setText(f"{int(teaching.seconds)} of {GOOD_SECONDS} s")
        status, fraction = teaching.progress()
        self.progress.setValue(round(100 * fraction))
        self.status.setText(status)
        # Qt does not make a window taller for text that wraps, as the cause of a failure may.
        self.setMinimumHeight(self.heightForWidth(self.width()))
