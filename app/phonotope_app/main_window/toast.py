"""A confirmation that floats over the views and fades."""

from PySide6.QtCore import QEvent, QObject, QPropertyAnimation, Qt
from PySide6.QtWidgets import QFrame, QGraphicsOpacityEffect, QWidget

from phonotope_app.state.messages import Message, Messages
from phonotope_app.widgets.basic import button, clear, label, row

_MILLISECONDS, _MARGIN = 5000, 40


class Toast(QFrame):
    def __init__(self, messages: Messages, over: QWidget) -> None:
        super().__init__(over)
        self.setProperty("role", "notice")
        self._over, self._layout, self.text = over, row(into=self), ""
        self._layout.setContentsMargins(12, 6, 8, 6)
        self.setGraphicsEffect(effect := QGraphicsOpacityEffect(self))
        self._fade = QPropertyAnimation(effect, b"opacity", self)
        self._fade.setDuration(_MILLISECONDS)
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
        self.move((self._over.width() - self.width()) // 2, _MARGIN)

    def _show(self, message: Message) -> None:
        # Widgets added to a visible frame are shown only later, and would not count in its size.
        self.hide()
        clear(self._layout)
        self.text, room = message.text, self._over.width() * 2 // 3
        shortened = self.fontMetrics().elidedText(message.text, Qt.TextElideMode.ElideMiddle, room)
        self._layout.addWidget(label(shortened))
        for name, action in message.actions.items():
            self._layout.addWidget(made := button(name, action, name))
            made.clicked.connect(self.hide)
        self.show()
        self.adjustSize()
        self._centre()
        self.raise_()
        self._fade.stop()
        self._fade.start()
