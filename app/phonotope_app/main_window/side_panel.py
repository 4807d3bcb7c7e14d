"""The right-hand panel: settings, the selection and notes."""

from typing import get_args

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QTabWidget

from phonotope_app.charts.views.inspector import Inspector
from phonotope_app.state.layout import SidePage
from phonotope_app.state.workspace import Workspace
from phonotope_app.training.views.notes_panel import NotesPanel
from phonotope_app.training.views.settings_panel import SettingsPanel
from phonotope_app.widgets.basic import tip

_PAGES: tuple[SidePage, ...] = get_args(SidePage)


class SidePanel(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        layout = workspace.layout
        self.settings = SettingsPanel(workspace)
        self.inspector = Inspector(workspace)
        self.notes = NotesPanel(workspace)
        self.tabBar().setAccessibleName("Side panel")
        pages = {
            self.settings: "The settings of the next run",
            self.inspector: "The spectrum, classes and sound of what is selected",
            self.notes: "Your note on the current run, and how it was trained",
        }
        for title, (page, help) in zip(_PAGES, pages.items(), strict=True):
            self.setTabToolTip(self.addTab(page, title), tip(help))
        self.currentChanged.connect(lambda index: layout.show_side_page(_PAGES[index]))
        layout.changed.connect(self._show)
        workspace.runs.selection_changed.connect(self._follow_selection)
        workspace.runs.chosen.connect(self._follow_selection)

    def _show(self) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(_PAGES.index(self._workspace.layout.side_page))

    def _follow_selection(self) -> None:
        layout = self._workspace.layout
        if self._workspace.runs.selection:
            layout.show_side_page("Selection")
        elif layout.side_page == "Selection":
            layout.show_side_page("Settings")
