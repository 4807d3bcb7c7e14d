"""The list of methods in the toolbar."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox

from phonotope_app.state.wording import MAIN_GROUPS, methods_by_group
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import given, tip


class MethodBox(QComboBox):
    """Headings say what the methods are for. Speech systems and baselines stand below a line."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._settings = workspace.settings
        self._data = workspace.data
        self._for_speech: list[QStandardItem] = []
        given(self, accessibleName="Method", toolTip=tip("The method that Train uses"))
        model = QStandardItemModel(self)
        self.setModel(model)
        for group, methods in methods_by_group().items():
            if group not in MAIN_GROUPS:
                self.insertSeparator(self.count())
            heading = QStandardItem(group)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            model.appendRow(heading)
            for method in methods:
                item = QStandardItem(f"  {method.title or method.name}")
                item.setData(method.name, Qt.ItemDataRole.UserRole)
                item.setToolTip(tip(method.summary))
                model.appendRow(item)
                if method.pipeline:
                    self._for_speech.append(item)
        self.setMaxVisibleItems(model.rowCount())
        self.activated.connect(lambda _: workspace.choose_method(self.currentData()))
        for signal in (self._settings.changed, self._data.changed):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        self.setCurrentIndex(self.findData(self._settings.method_name))
        for item in self._for_speech:
            item.setEnabled(self._data.opened.table is None)
