"""A table's first rows, and the role of each column."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QTableWidget, QTableWidgetItem, QWidget

from phonotope.data.tables.table import ROLES
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, combo, label

_MAX_COLUMNS = 80


class ColumnsView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._data, self._summary, self.table = workspace.data, label(wrap=True), QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setWordWrap(False)
        self.roles: dict[str, QComboBox] = {}
        column(self._summary, self.table, into=self).setStretch(1, 1)
        self._data.changed.connect(self._fill)

    def _fill(self) -> None:
        preview = self._data.opened.table
        self.table.clear()
        self.roles = {}
        if preview is None:
            return
        names = preview.names[:_MAX_COLUMNS]
        more = f" Only the first {len(names)} columns are shown." * (
            len(names) < len(preview.names)
        )
        sizes = f"{preview.count:,} rows; {preview.roles.count('feature'):,} columns are features."
        self._summary.setText(" ".join([sizes + more, *preview.notes]))
        self.table.setColumnCount(len(names))
        self.table.setRowCount(len(preview.rows) + 1)
        self.table.setHorizontalHeaderLabels(list(names))
        self.table.setVerticalHeaderLabels(["role", *map(str, range(1, len(preview.rows) + 1))])
        for at, name in enumerate(names):
            options = [role for role in ROLES if role != "feature" or preview.numeric[at]]
            box = self.roles[name] = combo(f"Role of {name}", partial(self._chosen, name), options)
            box.setCurrentText(preview.roles[at])
            self.table.setCellWidget(0, at, box)
            for place, cells in enumerate(preview.rows, 1):
                self.table.setItem(place, at, QTableWidgetItem(cells[at]))

    def _chosen(self, name: str) -> None:
        role, roles = self.roles[name].currentText(), dict(self._data.options.get("roles", {}))
        if role in ("label", "speaker"):
            roles = {other: "ignored" if old == role else old for other, old in roles.items()}
        self._data.open(self._data.paths, self._data.options | {"roles": roles | {name: role}})
