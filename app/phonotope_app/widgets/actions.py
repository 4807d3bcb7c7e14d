"""Qt's side of a registered action: a menu item with its shortcut, and a button."""

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton

from phonotope_app.state.actions import Action, ActionState
from phonotope_app.widgets.basic import emphasised, given, tip
from phonotope_app.widgets.theme import Ink, icon

_MAC_ROLES = {"file.quit": QAction.MenuRole.QuitRole, "help.about": QAction.MenuRole.AboutRole}
"""The actions that macOS moves to the application's menu. Left to itself, Qt guesses from the
title, and takes any that begins with "Settings" for the Preferences item."""


def keys_of(action: Action) -> str:
    """Its first shortcut as this platform writes it, or nothing."""
    first = action.shortcut.partition("; ")[0]
    return QKeySequence(first).toString(QKeySequence.SequenceFormat.NativeText)


class MenuAction(QAction):
    """Make one for each action, since Qt ignores a shortcut that two of them have."""

    def __init__(self, action: Action, parent: QObject) -> None:
        super().__init__(parent)
        self.action = action
        self.setMenuRole(_MAC_ROLES.get(action.name, QAction.MenuRole.NoRole))
        self.setShortcuts(QKeySequence.listFromString(action.shortcut))
        self.setToolTip(tip(action.tooltip))
        self.setCheckable(action.checked is not None)
        self.triggered.connect(lambda: action.trigger())
        action.changed.connect(self._show)
        self._show(action.state)

    def _show(self, state: ActionState) -> None:
        self.setText(state.title.replace("&", "&&"))
        self.setIcon(icon(state.icon) if state.icon and state.checked is None else QIcon())
        self.setEnabled(state.enabled)
        self.setChecked(bool(state.checked))


class ActionButton(QToolButton):
    """Shows the action's icon, and beside it `text`: a caption, or True for the action's title."""

    def __init__(self, action: Action, text: str | bool = False, *, primary: bool = False) -> None:
        super().__init__()
        self.action, self._caption = action, text
        self._ink: Ink = "on_accent" if primary else "ink"
        if primary:
            emphasised(self).setProperty("role", "primary")
        if text:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setIconSize(QSize(18, 18))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCheckable(action.checked is not None)
        self.clicked.connect(lambda: action.trigger())
        action.changed.connect(self._show)
        self._show(action.state)

    def _show(self, state: ActionState) -> None:
        if isinstance(self._caption, str):
            caption = self._caption
        else:
            caption = state.title
        keys = f" ({keys_of(self.action)})" if self.action.shortcut else ""
        self.setText(caption.replace("&", "&&"))
        self.setAccessibleName(state.title)
        self.setToolTip(tip(f"{state.title.removesuffix('…')}{keys}\n{self.action.tooltip}"))
        self.setIcon(icon(state.icon, self._ink) if state.icon else QIcon())
        self.setEnabled(state.enabled)
        self.setChecked(bool(state.checked))


def menu_button(text: str, icon_name: str, help: str, menu: QMenu) -> QToolButton:
    """A button that opens a menu."""
    button = given(QToolButton(), text=f"{text} ▾", accessibleName=text, toolTip=tip(help))
    given(button, icon=icon(icon_name), iconSize=QSize(18, 18))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setMenu(menu)
    return button
