"""A table's first rows, and the role of each column."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QTableWidget, QTableWidgetItem, QWidget

from phonotope.data.tables.table import ROLES
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, combo, given, label, tip

_MAX_COLUMNS = 80
_MIN_WIDTH = 100
_MAX_WIDTH = 240


class ColumnsView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._data = workspace.data
        self._summary = label(wrap=True)
        self.table = QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        given(self.table, wordWrap=False, tabKeyNavigation=False, accessibleName="Columns")
        self.table.setToolTip(tip("The first rows of the table, under each column's role"))
        self.roles: dict[str, QComboBox] = {}
        column(self._summary, self.table, into=self).setStretch(1, 1)
        self._data.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        preview = self._data.opened.table
        self.table.clear()
        self.roles = {}
        if preview is None:
            return
        names = preview.names[:_MAX_COLUMNS]
        cut = len(names) < len(preview.names)
        more = ""
        if cut:
            more = f" Only the first {len(names)} columns are shown."
        sizes = f"{preview.count:,} rows; {preview.roles.count('feature'):,} columns are features."
        self._summary.setText(" ".join([sizes + more, *preview.notes]))
        self.table.setColumnCount(len(names))
        self.table.setRowCount(len(preview.rows) + 1)
        self.table.setHorizontalHeaderLabels(list(names))
        self.table.setVerticalHeaderLabels(["Role", *map(str, range(1, len(preview.rows) + 1))])
        header = self.table.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        for index, name in enumerate(names):
            options = [role for role in ROLES if role != "feature" or preview.numeric[index]]
            box = self.roles[name] = combo(f"Role of {name}", partial(self._chosen, name), options)
            box.setCurrentText(preview.roles[index])
            self.table.setCellWidget(0, index, box)
            for line, cells in enumerate(preview.rows, 1):
                self.table.setItem(line, index, QTableWidgetItem(cells[index]))
            texts = name, *(cells[index] for cells in preview.rows)
            width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.table.setColumnWidth(index, min(max(width + 16, _MIN_WIDTH), _MAX_WIDTH))

    def _chosen(self, name: str) -> None:
        role = self.roles[name].currentText()
        roles = dict(self._data.options.get("roles", {}))
        if role in ("label", "speaker"):
            roles = {other: "ignored" if old == role else old for other, old in roles.items()}
        options = self._data.options | {"roles": roles | {name: role}}
        self._data.correct("change of role", options=options)
