"""Small widgets, in which any text stays text."""

import html
from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

W = TypeVar("W", bound=QWidget)
Part = QWidget | QLayout | None
"""None is a stretch."""


def given(widget: W, **properties: object) -> W:
    """Sets Qt properties on a widget and returns it.

    PySide's constructors take these as keywords too, but their type stubs omit inherited ones.
    """
    for name, value in properties.items():
        widget.setProperty(name, value)
    return widget


def label(text: str = "", *, wrap: bool = False, bold: bool = False, role: str = "") -> QLabel:
    """`role` is "muted", "heading" or "error", which the theme styles."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    if wrap:
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if bold or role == "heading":
        return emphasised(widget)
    return widget


def emphasised(widget: W, *, points: int = 0) -> W:
    """Bold, or else large. A font set in a style sheet would not follow presenter mode."""
    font = QFont()
    font.setBold(not points)
    if points:
        font.setPointSize(points)
    widget.setFont(font)
    return widget


class ElidedLabel(QLabel):
    """One line that ends in an ellipsis where it lacks room. Its tooltip has the whole text."""

    def __init__(self, text: str = "", *, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        if role == "heading":
            emphasised(self)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setText(text)

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


def tip(text: str) -> str:
    """For a tooltip, which Qt would read as markup."""
    if text:
        return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>"
    return ""


def button(text: str, action: Callable[[], object], help: str = "") -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"))
    widget.setToolTip(tip(help or text))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # After a click, Space still plays sound.
    widget.clicked.connect(lambda: action())
    return widget


class _NoWheel(QObject):
    """Scrolling a panel must not change the settings that pass under the pointer."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False


def combo(
    name: str, action: Callable[[], object], options: Sequence[str] = (), help: str = ""
) -> QComboBox:
    """`action` is called for the user's choices only."""
    widget = given(QComboBox(), accessibleName=name, maxVisibleItems=20, toolTip=tip(help or name))
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setMinimumContentsLength(8)
    widget.installEventFilter(_NoWheel(widget))
    widget.addItems(list(options))
    widget.activated.connect(lambda _: action())
    return widget


def offer(box: QComboBox, options: Sequence[str], chosen: str | None = None) -> None:
    """Keeps the choice, where it is still on offer."""
    chosen = box.currentText() if chosen is None else chosen
    with QSignalBlocker(box):
        if [box.itemText(at) for at in range(box.count())] != list(options):
            box.clear()
            box.addItems(list(options))
        box.setCurrentIndex(options.index(chosen) if chosen in options else 0)


def row(*parts: Part, into: QWidget | None = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, into)


def column(*parts: Part, into: QWidget | None = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, into)


def _filled(layout: QBoxLayout, parts: Sequence[Part], into: QWidget | None) -> QBoxLayout:
    layout.setSpacing(5)
    layout.setContentsMargins(*[4 if into else 0] * 4)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    if into is not None:
        into.setLayout(layout)
    return layout


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def clear(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        widget = item.widget()
        if widget is not None:
            widget.hide()
            widget.deleteLater()
