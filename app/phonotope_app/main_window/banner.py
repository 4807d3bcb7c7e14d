"""Messages that stay until they are dealt with. They float, so that nothing moves under them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from phonotope_app.state.messages import Message, Messages
from phonotope_app.widgets.basic import button, clear, column, given, label, row

_MAX_SHOWN, _MAX_CHARACTERS = 3, 600
_MAX_WIDTH, _MARGIN = 760, 8


class Banner(QWidget):
    def __init__(self, messages: Messages, over: QWidget) -> None:
        super().__init__(over)
        self._messages, self._over, self._layout = messages, over, column(into=self)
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
        left, top = (self._over.width() - width) // 2, self._over.height() - height - _MARGIN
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
