"""Messages, shown in place above the views."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from phonotope_app.state.events import Message, Messages
from phonotope_app.widgets.basic import button, clear, column, given, label, row

_MAX_SHOWN, _LONGEST_TEXT = 3, 600


class Banner(QWidget):
    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self._messages, self._layout = messages, column(into=self)
        messages.changed.connect(self._show)
        self.hide()

    def _show(self) -> None:
        clear(self._layout)
        for topic, message in list(self._messages.shown.items())[-_MAX_SHOWN:]:
            self._layout.addWidget(self._line(topic, message))
        self.setVisible(bool(self._messages.shown))

    def _line(self, topic: str, message: Message) -> QWidget:
        def act(action: Callable[[], object]) -> None:
            self._messages.clear(topic)
            action()

        buttons = [button(name, partial(act, action)) for name, action in message.actions.items()]
        if message.report:
            buttons.append(
                button("Copy report", partial(QGuiApplication.clipboard().setText, message.report))
            )
        buttons.append(button("Close", partial(self._messages.clear, topic)))
        line, tint = (
            given(QFrame(), objectName="line"),
            "213, 94, 0" if message.error else "0, 114, 178",
        )
        line.setStyleSheet(f"#line {{ background: rgba({tint}, 45); border-radius: 4px }}")
        row(label(message.text[:_LONGEST_TEXT], wrap=True), *buttons, into=line).setStretch(0, 1)
        return line
