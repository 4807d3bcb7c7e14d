"""The command search, which finds any action, setting or chart."""

from PySide6.QtCore import QModelIndex, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCompleter, QLineEdit

from phonotope_app.state.actions import Action, Actions
from phonotope_app.widgets.actions import keys_of
from phonotope_app.widgets.basic import given, tip
from phonotope_app.widgets.theme import icon

_MAX_FOUND = 12
_POPUP_WIDTH = 380


class CommandSearch(QLineEdit):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._actions = actions
        self.found = list[Action]()
        given(self, accessibleName="Search commands", placeholderText="Search commands")
        self.setToolTip(tip("Find any command, setting, chart or example (Ctrl+K)"))
        self.addAction(icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition).setText(
            "Search"
        )
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(self.placeholderText()) + 60)
        self._model = QStandardItemModel(self)
        self._completer = QCompleter(self._model, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(_MAX_FOUND)
        self._completer.setWidget(self)
        self._completer.activated[QModelIndex].connect(self._run)  # type: ignore[index]
        self.textEdited.connect(self._search)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.clear()

    def _search(self, text: str) -> None:
        if text.strip():
            self.found = self._actions.search(text)[:_MAX_FOUND]
        else:
            self.found = []
        self._model.clear()
        titles = [action.state.title for action in self.found]
        for action, title in zip(self.found, titles, strict=True):
            state = action.state
            keys = keys_of(action)
            if titles.count(title) > 1 and action.menu:  # Such as a method and its lesson.
                title += f" ({' → '.join(action.menu.split('/')[:2])})"
            item = QStandardItem(icon(state.icon or "chevron-right"), f"{title}   {keys}".strip())
            item.setEnabled(state.enabled)
            item.setToolTip(tip(action.tooltip))
            self._model.appendRow(item)
        area = self.rect()
        area.setLeft(area.right() - _POPUP_WIDTH)
        self._completer.complete(area)
        popup = self._completer.popup()
        if popup is not None:
            popup.setCurrentIndex(self._completer.completionModel().index(0, 0))

    def _run(self, index: QModelIndex) -> None:
        self.clearFocus()
        self.clear()
        QTimer.singleShot(0, self, self.found[index.row()].trigger)  # Once the list has closed.
