"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from phonotope.charts.chart_input import Selection
from phonotope.experiments import reproduce
from phonotope_app.state.actions import Action
from phonotope_app.state.recent import recent_projects
from phonotope_app.widgets.actions import MenuAction

if TYPE_CHECKING:
    from phonotope_app.window import Window

_Key = QKeySequence.StandardKey
Entry = tuple[str, Callable[[], object], str | _Key] | None
"""Text, action and shortcut; None is a line."""


def build_menus(window: "Window") -> None:
    files, workspace, training, strip = (
        window.files,
        window.workspace,
        window.training,
        window.strip,
    )
    runs = workspace.runs
    of_run: list[Entry] = [
        ("Rename", window.runs.rename, "F2"),
        ("Clone with changes", lambda: workspace.clone(files.current()), "Ctrl+D"),
        ("Delete", lambda: runs.delete(files.current()), _Key.Delete),
        None,
        ("Copy as Python", partial(files.copy, reproduce.as_python), ""),
        ("Copy as command", partial(files.copy, reproduce.as_command), ""),
    ]
    menus: dict[str, list[Entry]] = {
        "&File": [
            ("New project", files.new, _Key.New),
            ("Open…", files.open_files, _Key.Open),
            ("Open a folder…", files.open_folder, "Ctrl+Shift+O"),
            None,
            ("Save", files.save, _Key.Save),
            ("Save as…", partial(files.save, elsewhere=True), "Ctrl+Shift+S"),
            None,
            ("Export the model…", files.export_model, "Ctrl+E"),
            ("Export units and labels…", files.export_answers, ""),
            ("Export a figure…", window.figure.show, "Ctrl+Shift+E"),
            None,
            ("Quit", window.close, "Ctrl+Q"),
        ],
        "&Edit": [
            ("Undo the last delete", runs.undo, _Key.Undo),
            ("Copy the figure", window.figure.to_clipboard, "Ctrl+Shift+C"),
            ("Clear the selection", lambda: runs.select(Selection()), "Esc"),
        ],
        "&Run": [
            ("Train", window.method.start_training, "Ctrl+Return"),
            ("Pause, go on or replay", training.toggle, "Ctrl+P"),
            ("Step", training.step_on, "Ctrl+Right"),
            ("Step back", training.step_back, "Ctrl+Left"),
            ("Stop", training.halt, "Ctrl+."),
            None,
            *of_run,
        ],
        "&Sound": [
            ("Play or stop", strip.toggle, "Space"),
            ("Record or stop", strip.recorder.toggle, "Ctrl+R"),
            None,
            ("Zoom in", partial(strip.zoom, 0.5), _Key.ZoomIn),
            ("Zoom out", partial(strip.zoom, 2), _Key.ZoomOut),
        ],
        "&View": [
            ("Start page", window.show_start, "Ctrl+Home"),
            ("Paint points", partial(window.show_tab, "Paint"), ""),
            ("Lecture mode", window.toggle_lecture_mode, "F5"),
        ],
    }
    made = {title: _menu(window, title, entries) for title, entries in menus.items()}
    window.runs.offer(made["&Run"].actions()[-len(of_run) :])
    recent = QMenu("Open a recent project", window)
    made["&File"].insertMenu(made["&File"].actions()[3], recent)

    def list_recent() -> None:
        recent.clear()
        for path in map(str, recent_projects()):
            recent.addAction(path.replace("&", "&&"), partial(files.open, [path]))

    recent.aboutToShow.connect(list_recent)

    def register(action: Action) -> None:
        window.addAction(item := MenuAction(action, window))
        if action.menu:
            made.get("&" + action.menu.partition("/")[0], made["&View"]).addAction(item)

    for action in workspace.actions:
        register(action)
    workspace.actions.added.connect(register)


def _menu(window: "Window", title: str, entries: list[Entry]) -> QMenu:
    menu = window.menuBar().addMenu(title)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
            continue
        action = QAction(entry[0], window)
        action.setShortcut(QKeySequence(entry[2]))
        action.triggered.connect(lambda _=False, act=entry[1]: act())
        menu.addAction(action)
        window.addAction(action)  # So that its key works while the menu bar is hidden.
    return menu
