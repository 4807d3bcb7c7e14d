"""Panels that keep the size that the user gave them."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from phonotope_app.state.layout import Layout, Panel


class Splitter(QSplitter):
    """The part under the key None takes the room that the panels leave."""

    def __init__(
        self, orientation: Qt.Orientation, layout: Layout, parts: Mapping[Panel | None, QWidget]
    ) -> None:
        super().__init__(orientation, childrenCollapsible=False, handleWidth=1)
        self._state, self._parts = layout, parts
        for index, (name, part) in enumerate(parts.items()):
            self.addWidget(part)
            self.setStretchFactor(index, int(name is None))
            part.installEventFilter(self)
        self.splitterMoved.connect(lambda *_: self._remember())
        layout.changed.connect(self._apply)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShowToParent:
            self._apply()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._apply()

    def _apply(self) -> None:
        if self.orientation() == Qt.Orientation.Horizontal:
            room = self.width()
        else:
            room = self.height()
        sizes = [
            0 if name is None or part.isHidden() else self._state.size(name, room)
            for name, part in self._parts.items()
        ]
        handles = self.handleWidth() * sum(map(bool, sizes))
        rest = room - sum(sizes) - handles
        sizes[list(self._parts).index(None)] = max(1, rest)
        self.setSizes(sizes)

    def _remember(self) -> None:
        for name, size in zip(self._parts, self.sizes(), strict=True):
            if name is not None and size:
                self._state.preferences.sizes[name] = size
