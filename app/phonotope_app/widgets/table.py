"""A read-only table that sorts numbers as numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem

from phonotope.results import metric
from phonotope_app.widgets.basic import given, tip

_INDEX = Qt.ItemDataRole.UserRole
_VALUE = Qt.ItemDataRole.UserRole + 1
_MAX_COLUMN_WIDTH = 420
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Number(NamedTuple):
    """A cell that shows its text, and is sorted by its value."""

    text: str
    value: float


Cell = str | Number | None


def score_cell(name: str, value: float | None) -> Cell:
    """A value of the named metric, in that metric's format."""
    if value is None:
        return None
    return Number(metric(name).format(value), value)


class _Item(QTableWidgetItem):
    def __lt__(self, other: QTableWidgetItem) -> bool:
        value, other_value = self.data(_VALUE), other.data(_VALUE)
        numbers = value is not None and other_value is not None
        if numbers:
            return bool(value < other_value)
        return self.text() < other.text()


class SortableTable(QTableWidget):
    def __init__(self, name: str, help: str = "Click a heading to sort by it") -> None:
        super().__init__()
        given(self, accessibleName=name, toolTip=tip(help), wordWrap=False, tabKeyNavigation=False)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = given(self.horizontalHeader(), stretchLastSection=True, highlightSections=False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)

    def fill(
        self, names: Sequence[str], rows: Sequence[Sequence[Cell]], chosen: Sequence[int] = ()
    ) -> None:
        """`chosen` are the indices of the rows to select."""
        with QSignalBlocker(self):
            self.setSortingEnabled(False)
            self.clear()
            self.setColumnCount(len(names))
            self.setRowCount(len(rows))
            self.setHorizontalHeaderLabels(list(names))
            for index, cells in enumerate(rows):
                for position, cell in enumerate(cells):
                    self.setItem(index, position, item := _item(cell, index))
                    item.setSelected(index in chosen)
            numeric = {
                at for row in rows for at, cell in enumerate(row) if isinstance(cell, Number)
            }
            for position in numeric:
                heading = self.horizontalHeaderItem(position)
                if heading:
                    heading.setTextAlignment(_RIGHT)
            # A stretched column of numbers would carry them far from the rest of their row.
            self.horizontalHeader().setStretchLastSection(len(names) - 1 not in numeric)
            self.setSortingEnabled(True)
            self.resizeColumnsToContents()
            for position in range(len(names) - 1):
                self.setColumnWidth(position, min(self.columnWidth(position), _MAX_COLUMN_WIDTH))

    def values(self) -> list[list[str | float]]:
        """The headings and then the rows as they are sorted, with numbers unrounded."""
        model, columns = self.model(), range(self.columnCount())
        headings = [model.headerData(column, Qt.Orientation.Horizontal) for column in columns]
        lines: list[list[str | float]] = [[heading.replace("\n", " ") for heading in headings]]
        for line in range(self.rowCount()):
            cells = [model.index(line, column) for column in columns]
            lines.append([_value_of(cell) for cell in cells])
        return lines

    def chosen(self) -> list[int]:
        """Indices among the rows as they were given."""
        return sorted(index.data(_INDEX) for index in self.selectionModel().selectedRows())


def _value_of(cell: QModelIndex) -> str | float:
    number: float | None = cell.data(_VALUE)
    if number is not None:
        return number
    return str(cell.data() or "")


def _item(cell: Cell, index: int) -> _Item:
    item = _Item(cell.text if isinstance(cell, Number) else cell or "")
    item.setData(_INDEX, index)
    if isinstance(cell, Number):
        item.setData(_VALUE, float(cell.value))
        item.setTextAlignment(_RIGHT)
    elif len(item.text()) > 30:
        item.setToolTip(tip(item.text()))
    return item
