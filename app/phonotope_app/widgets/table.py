"""A read-only table that sorts numbers as numbers."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem

from phonotope_app.cli.common import worded
from phonotope_app.widgets.basic import tip

_PLACE, _VALUE = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


class _Cell(QTableWidgetItem):
    def __lt__(self, other: QTableWidgetItem) -> bool:
        mine, theirs = self.data(_VALUE), other.data(_VALUE)
        numbers = mine is not None and theirs is not None
        return bool(mine < theirs) if numbers else self.text() < other.text()


class Table(QTableWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)

    def fill(self, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        with QSignalBlocker(self):
            self.setSortingEnabled(False)
            self.clear()
            self.setColumnCount(len(names))
            self.setRowCount(len(rows))
            self.setHorizontalHeaderLabels(list(names))
            for place, values in enumerate(rows):
                for at, value in enumerate(values):
                    cell = _Cell(worded(value))
                    cell.setData(_PLACE, place)
                    cell.setData(_VALUE, float(value) if isinstance(value, int | float) else None)
                    cell.setToolTip(tip(cell.text()) * (len(cell.text()) > 30))
                    self.setItem(place, at, cell)
            self.setSortingEnabled(True)
            self.resizeColumnsToContents()

    def chosen(self) -> list[int]:
        """Places among the rows as they were given."""
        return [index.data(_PLACE) for index in self.selectionModel().selectedRows()]
