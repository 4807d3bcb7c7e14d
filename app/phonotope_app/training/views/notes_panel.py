"""The user's note on the current run, and what its training reported."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from phonotope_app.state.wording import settings_of
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, given, label, tip


class NotesPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._runs = workspace.runs
        self.note = given(QPlainTextEdit(), accessibleName="Note", tabChangesFocus=True)
        self.note.setToolTip(tip("Your own words on this run; they are saved in the project"))
        self.note.setPlaceholderText("A note on this run")
        self.note.textChanged.connect(self._edited)
        self.record = given(QPlainTextEdit(), accessibleName="Record of the run", readOnly=True)
        given(self.record, toolTip=tip("How this run was trained"), tabChangesFocus=True)
        titles = label("Your note", role="heading"), label("Record of the run", role="heading")
        layout = column(titles[0], self.note, titles[1], self.record, into=self)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setStretch(1, 1)
        layout.setStretch(3, 3)
        self._runs.changed.connect(self._show)
        self._runs.chosen.connect(self._show)
        self._show()

    def _show(self) -> None:
        run = self._runs.current
        lines = list[str]()
        self.note.setEnabled(run is not None)
        if self.note.toPlainText() != (note := run.note if run else ""):
            with QSignalBlocker(self.note):
                self.note.setPlainText(note)
        if run is not None and run.model is not None:
            known = run.model.origin
            lines = [f"Trained in {known.seconds:.1f} s.", *known.notes, ""]
        if run is not None:
            lines += [f"{title}: {value}" for title, value in settings_of(run).items()]
        self.record.setPlainText("\n".join(lines))

    def _edited(self) -> None:
        if self._runs.current is not None:
            self._runs.set_note(self._runs.current, self.note.toPlainText())
