"""The speakers' attributes, such as sex or age, as a table that the user types or adds."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QTableWidget, QTableWidgetItem, QWidget

from phonotope.results import counted
from phonotope_app.state.data import Data
from phonotope_app.widgets.basic import button, column, given, label, row, tip
from phonotope_app.widgets.dialogs import ask_open_path

_TYPED = "speaker_attributes"
_TABLE = "speaker_table"


class SpeakersDialog(QDialog):
    """Typed values are kept in the dataset's options, and override those of any file."""

    def __init__(self, data: Data, parent: QWidget) -> None:
        super().__init__(parent)
        self._data = data
        self._speakers = list(data.opened.speakers)
        self._names: list[str] = []
        self._typed = {
            speaker: dict(attributes)
            for speaker, attributes in data.options.get(_TYPED, {}).items()
        }
        self.setWindowTitle("Speakers")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table = given(QTableWidget(), accessibleName="Attributes of the speakers")
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.itemChanged.connect(self._edited)
        self.name = given(
            QLineEdit(), accessibleName="New attribute", placeholderText="New attribute, as in age"
        )
        self.name.setToolTip(tip("The name of a column to add to the table, such as age"))
        self._fault = label(wrap=True, role="error")
        about = label(
            f"The data has {counted(len(self._speakers), 'speaker')}. Any attribute can colour, "
            "split or filter a chart, or be the label. To give several speakers one value, select "
            "their cells and type it. The columns “pitch floor”, “pitch ceiling” and "
            "“formant ceiling” set how a speaker is measured, in Hz.",
            wrap=True,
            role="muted",
        )
        add = button("Add a column", self._add_column, "Add an attribute with the name at the left")
        add.setDefault(True)
        help = "Take attributes from a CSV file or a workbook that has a row for each speaker"
        buttons = row(
            button("Add a table…", self._add_table, help),
            None,
            button("Cancel", self.reject, "Change nothing"),
            given(button("Apply", self._apply, "Keep these attributes"), role="primary"),
        )
        layout = column(about, self.table, row(self.name, add), self._fault, buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.resize(480, 500)
        self._fill()

    def _fill(self) -> None:
        known = self._data.opened.speaker_attributes
        self._names = list(
            dict.fromkeys(name for attributes in known.values() for name in attributes)
        ) or ["sex"]
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(self._speakers))
            self.table.setVerticalHeaderLabels(self._speakers)
            self._show_names()
            for line, speaker in enumerate(self._speakers):
                for position, name in enumerate(self._names):
                    text = known.get(speaker, {}).get(name)
                    if text:
                        self.table.setItem(line, position, QTableWidgetItem(text))

    def _show_names(self) -> None:
        self.table.setColumnCount(len(self._names))
        self.table.setHorizontalHeaderLabels(self._names)

    def _add_column(self) -> None:
        name = self.name.text().strip()
        opened = self._data.opened
        taken = {*self._names, *opened.label_choices, *(opened.table.names if opened.table else ())}
        if not name or name in taken:
            cause = "Type its name first."
            if name:
                cause = f"The data has a column {name!r} already."
            self._fault.setText(cause)
            self.name.setFocus()
            return
        self._names.append(name)
        self._show_names()
        self._fault.clear()
        self.name.clear()
        self.table.setCurrentCell(0, len(self._names) - 1)
        self.table.setFocus()

    def _edited(self, item: QTableWidgetItem) -> None:
        text, position = item.text().strip(), item.column()
        selected = {
            index.row() for index in self.table.selectedIndexes() if index.column() == position
        }
        for line in selected if item.row() in selected else {item.row()}:
            self._typed.setdefault(self._speakers[line], {})[self._names[position]] = text
            if line != item.row():
                with QSignalBlocker(self.table):
                    self.table.setItem(line, position, QTableWidgetItem(text))

    def _add_table(self) -> None:
        path = ask_open_path(self, False)
        if path:
            self._apply(**{_TABLE: path})

    def _apply(self, **options: Any) -> None:
        self.name.setFocus()  # A cell that is still being typed in counts too.
        options = self._data.options | options | ({_TYPED: self._typed} if self._typed else {})
        if options != self._data.options:
            self._data.correct("change of the speakers' attributes", options=options)
        self.accept()
