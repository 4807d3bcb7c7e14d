"""Shows messages to the user. They float over the views, so that nothing moves under them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPropertyAnimation, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QGraphicsOpacityEffect, QWidget

from phonotope_app.state.messages import Message, Messages
from phonotope_app.widgets.basic import button, clear, column, given, label, row

_TOAST_MILLISECONDS = 5000
_TOAST_TOP = 40
_MAX_SHOWN = 3
_MAX_CHARACTERS = 600
_MAX_WIDTH = 760
_MARGIN = 8


class Banner(QWidget):
    """The messages that stay until they are dealt with."""

    def __init__(self, messages: Messages, over: QWidget) -> None:
        super().__init__(over)
        self._messages = messages
        self._over = over
        self._layout = column(into=self)
        over.installEventFilter(self)
        messages.changed.connect(self._show)
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._position()
        return False

    def _position(self) -> None:
        width = min(_MAX_WIDTH, self._over.width() - 2 * _MARGIN)
        height = max(self._layout.totalHeightForWidth(width), 0)
        left = (self._over.width() - width) // 2
        top = self._over.height() - height - _MARGIN
        self.setGeometry(left, top, width, height)

    def _show(self) -> None:
        clear(self._layout)
        for topic, message in list(self._messages.shown.items())[-_MAX_SHOWN:]:
            self._layout.addWidget(line := self._line(topic, message))
            line.show()
        self.setVisible(bool(self._messages.shown))
        self._position()
        self.raise_()

    def _line(self, topic: str, message: Message) -> QWidget:
        def act(action: Callable[[], object]) -> None:
            self._messages.clear(topic)
            action()

        buttons = [button(name, partial(act, do), name) for name, do in message.actions.items()]
        if message.report:
            copy = partial(QGuiApplication.clipboard().setText, message.report)
            buttons.append(button("Copy report", copy, "For the people who maintain Phonotope"))
        buttons.append(
            button("Close", partial(self._messages.clear, topic), "Dismiss this message")
        )
        line = given(QFrame(), role="failure" if message.error else "notice")
        layout = row(label(message.text[:_MAX_CHARACTERS], wrap=True), *buttons, into=line)
        layout.setContentsMargins(10, 6, 6, 6)
        layout.setStretch(0, 1)
        return line


class Toast(QFrame):
    """A confirmation that fades by itself."""

    def __init__(self, messages: Messages, over: QWidget) -> None:
        super().__init__(over)
        self.setProperty("role", "notice")
        self._over = over
        self._layout = row(into=self)
        self.text = ""
        self._layout.setContentsMargins(12, 6, 8, 6)
        self.setGraphicsEffect(effect := QGraphicsOpacityEffect(self))
        self._fade = QPropertyAnimation(effect, b"opacity", self)
        self._fade.setDuration(_TOAST_MILLISECONDS)
        self._fade.setKeyValues([(0.0, 1.0), (0.9, 1.0), (1.0, 0.0)])
        self._fade.finished.connect(self.hide)
        messages.confirmed.connect(self._show)
        self.hide()
        over.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._centre()
        return False

    def _centre(self) -> None:
        self.move((self._over.width() - self.width()) // 2, _TOAST_TOP)

    def _show(self, message: Message) -> None:
        # Widgets added to a visible frame are shown only later, and would not count in its size.
        self.hide()
        clear(self._layout)
        self.text, room = message.text, self._over.width() * 2 // 3
        shortened = self.fontMetrics().elidedText(message.text, Qt.TextElideMode.ElideMiddle, room)
        self._layout.addWidget(label(shortened))
        for name, action in message.actions.items():
            action_button = button(name, action, name)
            action_button.clicked.connect(self.hide)
            self._layout.addWidget(action_button)
        self.show()
        self.adjustSize()
        self._centre()
        self.raise_()
        self._fade.stop()
        self._fade.start()
