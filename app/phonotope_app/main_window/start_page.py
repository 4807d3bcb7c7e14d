"""The page that greets an empty window with a few things to do."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QApplication, QBoxLayout, QMenu, QPushButton, QScrollArea

from phonotope.base import registry
from phonotope.base.descriptors import Example
from phonotope_app.state.actions import Action, Actions
from phonotope_app.state.recent import recent_projects
from phonotope_app.widgets.actions import ActionButton, menu_button
from phonotope_app.widgets.basic import boxed, column, emphasised, given, label, row, tip
from phonotope_app.widgets.theme import icon, theme

THUMBNAILS = Path(__file__).parents[1] / "thumbnails"
"""The gallery draws them. Each is named after its card's action and a theme."""
THUMBNAIL_SIZE = QSize(280, 170)

_ICON_PIXELS = 44
_MAX_FEATURED = 3
_MAX_PAGE_WIDTH = 1040


def thumbnail_path(action: Action, *, dark: bool) -> Path:
    return THUMBNAILS / f"{action.name}-{'dark' if dark else 'light'}.png"


class Card(QPushButton):
    """An action with its explanation: under a thumbnail if it is `large`, else beside an icon."""

    def __init__(self, action: Action, *, large: bool = False) -> None:
        super().__init__()
        self.action = action
        self._picture = label()
        given(self, role="card", accessibleName=action.state.title, toolTip=tip(action.tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(True)
        self.clicked.connect(lambda: action.trigger())
        self._picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        title = label(action.state.title, bold=True, wrap=True)
        summary = label(action.tooltip, wrap=True, role="muted")
        for part in (self._picture, title, summary):
            part.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        text = column(title, summary, None)
        text.setSpacing(2)
        height = 4 * self.fontMetrics().height() + 24
        if large:
            self._picture.setFixedHeight(THUMBNAIL_SIZE.height())
            layout = column(self._picture, text, into=self)
            height += THUMBNAIL_SIZE.height() + 10
        else:
            layout = row(self._picture, text, into=self)
        layout.setContentsMargins(14, 12, 14, 8)
        layout.setSpacing(10)
        layout.setStretch(1, 1)
        self.setFixedHeight(height)
        self._show_picture()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:  # The theme has changed.
            self._show_picture()

    def _show_picture(self) -> None:
        path = thumbnail_path(self.action, dark=theme.dark)
        if path.exists():
            self._picture.setPixmap(QIcon(str(path)).pixmap(THUMBNAIL_SIZE))
        else:
            self._picture.setPixmap(icon(self.action.state.icon, "accent").pixmap(_ICON_PIXELS))


def _side_by_side(cards: Sequence[Card]) -> QBoxLayout:
    layout = row()
    layout.setSpacing(12)
    for card in cards:
        layout.addWidget(card, 1)
    return layout


class StartPage(QScrollArea):
    """The other examples, single lessons and recent projects lie one step further in, in menus."""

    def __init__(self, actions: Actions, *, examples: QMenu, lessons: QMenu, recent: QMenu) -> None:
        super().__init__(widgetResizable=True)
        logo = label()
        logo.setPixmap(QApplication.windowIcon().pixmap(56))
        hint = "Drop your own recordings or a table on this window, or begin below."
        words = column(emphasised(label("Phonotope"), points=20), label(hint, role="muted"))
        words.setSpacing(0)
        open_folder = ActionButton(actions["file.open_folder"], True, primary=True)
        header = row(logo, words, None, ActionButton(actions["file.open"], True), open_folder)
        header.setSpacing(12)

        featured = [example for example in registry.every(Example) if example.featured]
        explorations = [
            Card(actions[f"example.{example.name}"], large=True)
            for example in featured[:_MAX_FEATURED]
        ]
        activities = [Card(actions["example.live"]), Card(actions["course.resume"])]
        self._recent = menu_button("Recent projects", "history", "Open a project again", recent)
        further = row(
            menu_button("Examples", "flask-outline", "More data and trained models", examples),
            menu_button("Lessons", "school-outline", "Go straight to one lesson", lessons),
            self._recent,
            None,
        )
        further.setSpacing(16)

        explore = column(label("Explore speech", role="heading"), _side_by_side(explorations))
        layout = column(None, header, explore, _side_by_side(activities), further)
        layout.addStretch(2)
        layout.setSpacing(18)
        layout.setContentsMargins(28, 12, 28, 12)
        self.setWidget(given(boxed(layout), maximumWidth=_MAX_PAGE_WIDTH))
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def showEvent(self, event: QShowEvent) -> None:
        self._recent.setVisible(bool(recent_projects()))
