"""A heading that folds its content away."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from phonotope_app.widgets.basic import boxed, column, given, tip
from phonotope_app.widgets.theme import icon


class Disclosure(QWidget):
    def __init__(self, title: str, help: str, *parts: QWidget) -> None:
        super().__init__()
        self.button = given(QToolButton(), text=title, toolTip=tip(help), role="disclosure")
        self.button.setCheckable(True)
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._content = boxed(column(*parts))
        self.setLayout(column(self.button, self._content))
        self.button.toggled.connect(self._show)
        self._show(False)

    def _show(self, unfolded: bool) -> None:
        self.button.setIcon(icon("chevron-down" if unfolded else "chevron-right", "muted"))
        self._content.setVisible(unfolded)
