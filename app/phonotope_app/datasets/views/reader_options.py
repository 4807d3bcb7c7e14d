"""Corrects how a dataset's files are read."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from phonotope.base.params import declared
from phonotope.data.corpus.options import CorpusOptions, TableOptions
from phonotope.errors import InputError
from phonotope_app.state.data import Data
from phonotope_app.widgets.basic import button, column, given, label, row
from phonotope_app.widgets.form import Form


class ReaderOptionsDialog(QDialog):
    def __init__(self, data: Data, parent: QWidget) -> None:
        super().__init__(parent)
        self._data = data
        self.form = Form()
        self._fault = label(wrap=True, role="error")
        self.setWindowTitle("Reading options")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form.fill(declared(TableOptions if data.opened.table else CorpusOptions), data.options)
        read = given(
            button("Read again", self._apply, "Read the files with these options"), role="primary"
        )
        read.setDefault(True)
        about = label(
            f"How “{data.name}” is read. Earlier runs keep the options that they used.",
            wrap=True,
            role="muted",
        )
        buttons = row(None, button("Cancel", self.reject, "Change nothing"), read)
        layout = column(about, self.form, self._fault, None, buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.resize(380, layout.totalHeightForWidth(380))

    def _apply(self) -> None:
        try:
            values = self.form.values()
        except InputError as error:
            self._fault.setText(str(error))
            return
        kept = {name: v for name, v in self._data.options.items() if name not in self.form.fields}
        self._data.correct("reading options", options=kept | values)
        self.accept()
