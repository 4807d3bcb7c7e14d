"""A list whose entries have an icon, a name that can be edited, and a line of detail."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QModelIndex, QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QWidget

from phonotope_app.widgets.basic import given, tip
from phonotope_app.widgets.theme import icon, theme

_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
_ICON = 18
_GAP = 5
_MAX_NAME_LINES = 3
_BETWEEN_PHRASES = " · "


class ListItem(NamedTuple):
    icon: str
    name: str
    detail: str
    tooltip: str = ""


class _TwoLines(QStyledItemDelegate):
    def _name(self, option: Any, index: QModelIndex) -> tuple[str, int]:
        """The name as it is drawn, and its height. A long one loses whole phrases at its end."""
        metrics = option.fontMetrics
        width = option.widget.viewport().width() - _ICON - 3 * _GAP
        phrases = index.data().split(_BETWEEN_PHRASES)
        for count in range(len(phrases), 0, -1):
            text = _BETWEEN_PHRASES.join(phrases[:count]) + ("" if count == len(phrases) else " …")
            needed = metrics.boundingRect(0, 0, width, 0, Qt.TextFlag.TextWordWrap, text)
            lines = round(needed.height() / metrics.lineSpacing())
            if lines <= _MAX_NAME_LINES and needed.width() <= width:
                return text, needed.height()
        text = metrics.elidedText(index.data(), Qt.TextElideMode.ElideMiddle, width)
        return text, metrics.height()

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(0, self._name(option, index)[1] + option.fontMetrics.height() + 2 * _GAP)

    def updateEditorGeometry(self, editor: QWidget, option: Any, index: Any) -> None:
        """The editor covers all the text, which starts further left than Qt's own would."""
        editor.setGeometry(option.rect.adjusted(_ICON + 2 * _GAP - 1, 0, 0, 0))

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        colours = theme.colours
        metrics = option.fontMetrics
        area = option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.selected))
            painter.drawRoundedRect(area.adjusted(0, 1, 0, -1), 4, 4)
        corner = QRect(area.left() + _GAP, area.top() + _GAP, _ICON, _ICON)
        index.data(Qt.ItemDataRole.DecorationRole).paint(painter, corner)
        name = area.adjusted(_ICON + 2 * _GAP, _GAP, -_GAP, 0)
        name_text, name_height = self._name(option, index)
        name.setHeight(name_height)
        painter.setPen(QColor(colours.ink))
        painter.drawText(name, Qt.TextFlag.TextWordWrap, name_text)
        detail = QRect(name.left(), name.bottom() + 1, name.width(), metrics.height())
        text = metrics.elidedText(index.data(_DETAIL), Qt.TextElideMode.ElideRight, detail.width())
        painter.setPen(QColor(colours.muted))
        painter.drawText(detail, Qt.AlignmentFlag.AlignLeft, text)
        painter.restore()


class EntryList(QListWidget):
    """`chosen` and `renamed` get an entry's index, after the user's actions only."""

    def __init__(
        self,
        name: str,
        help: str,
        chosen: Callable[[int], object],
        renamed: Callable[[int, str], object],
    ) -> None:
        super().__init__()
        self._again = False
        given(self, accessibleName=name, toolTip=tip(help), role="flat")
        self.setItemDelegate(_TwoLines(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        # Not the current row, which Qt moves to the first entry when the list gets the focus.
        self.itemSelectionChanged.connect(
            lambda: [chosen(self.row(item)) for item in self.selectedItems()]
        )
        # A click on the selected entry chooses it again, which brings back its data and settings.
        self.itemClicked.connect(lambda item: chosen(self.row(item)) if self._again else None)
        self.itemChanged.connect(lambda item: renamed(self.row(item), item.text().strip()))
        self._entries: Sequence[ListItem] = ()

    def show_entries(self, entries: Sequence[ListItem], current: int | None) -> None:
        with QSignalBlocker(self):
            while self.count() > len(entries):
                self.takeItem(self.count() - 1)
            for index, entry in enumerate(entries):
                if index == self.count():
                    # While a name is being edited, Qt measures a new item as it is added.
                    self.addItem(QListWidgetItem(entry.name))
                item = self.item(index)
                if self._entries[index : index + 1] != [entry] or item.text() != entry.name:
                    item.setText(entry.name)
                    item.setIcon(icon(entry.icon, "accent"))
                    item.setData(_DETAIL, entry.detail)
                    item.setToolTip(tip("\n".join(filter(None, entry[1:]))))
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self._entries = list(entries)
            self.setCurrentRow(-1 if current is None else current)
            if current is None:
                self.clearSelection()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.doItemsLayout()  # Names wrap, and Qt lays a list out again only for a new height.
        for item in self.selectedItems():
            self.scrollToItem(item)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._again = self.itemAt(event.position().toPoint()) in self.selectedItems()
        super().mousePressEvent(event)

    def rename(self) -> None:
        for item in self.selectedItems():
            self.editItem(item)
