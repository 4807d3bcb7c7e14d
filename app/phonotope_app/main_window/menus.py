"""The menus and shortcuts, which are made from the registered actions."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QMainWindow, QMenu

from phonotope_app.state.actions import Action, Actions
from phonotope_app.state.recent import recent_projects
from phonotope_app.widgets.actions import MenuAction

_TITLES = ("File", "Edit", "Data", "Run", "Sound", "Label", "Lessons", "View", "Help")


class Menus:
    """An action that is registered later, by a view that is built on demand, joins its menu."""

    def __init__(self, window: QMainWindow, actions: Actions) -> None:
        self._window, self._actions = window, actions
        self.items: dict[str, MenuAction] = {}
        self._menus = {title: window.menuBar().addMenu(f"&{title}") for title in _TITLES}
        self._entries: dict[str, dict[str, list[MenuAction | QMenu]]] = {}
        for action in actions:
            self._add(action)
        actions.added.connect(self._add)

    def __getitem__(self, path: str) -> QMenu:
        return self._menus[path]

    def popup(self, names: Sequence[str]) -> QMenu:
        """A further menu of the named actions."""
        menu = QMenu(self._window, toolTipsVisible=True)
        menu.addActions([self.items[name] for name in names])
        return menu

    def recent(self, open: Callable[[Sequence[str]], object]) -> QMenu:
        """The submenu of recent projects, which is also put in the File menu."""
        menu = self._menu("File/Open recent", "open")

        def fill() -> None:
            menu.clear()
            for path in map(str, recent_projects()):
                menu.addAction(path.replace("&", "&&"), partial(open, [path]))
            if menu.isEmpty():
                menu.addAction("No recent projects").setEnabled(False)

        menu.aboutToShow.connect(fill)
        return menu

    def _add(self, action: Action) -> None:
        item = self.items[action.name] = MenuAction(action, self._window)
        self._window.addAction(item)  # So that its key works while the menu bar is hidden.
        if action.menu:
            self._menu(action.menu, action.section)
            self._enter(action.menu, action.section, item)

    def _menu(self, path: str, section: str) -> QMenu:
        if path not in self._menus:
            parent, _, title = path.rpartition("/")
            self._menus[path] = QMenu(title, self._window)
            if parent:
                self._menu(parent, section)
                self._enter(parent, section, self._menus[path])
            else:
                self._window.menuBar().insertMenu(self["Help"].menuAction(), self._menus[path])
        self._menus[path].setToolTipsVisible(True)
        return self._menus[path]

    def _enter(self, path: str, section: str, entry: MenuAction | QMenu) -> None:
        menu = self._menus[path]
        sections = self._entries.setdefault(path, {})
        sections.setdefault(section, []).append(entry)
        menu.clear()
        for entries in sections.values():
            if not menu.isEmpty():
                menu.addSeparator()
            menu.addActions([e.menuAction() if isinstance(e, QMenu) else e for e in entries])
