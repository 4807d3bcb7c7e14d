"""The page that greets an empty window: recent projects, examples and lessons."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QIcon, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QGridLayout, QPushButton, QScrollArea, QWidget

from phonotope_app.lessons.lesson_commands import MENU
from phonotope_app.state.actions import Action, Actions
from phonotope_app.state.recent import recent_projects
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import (
    boxed,
    button,
    clear,
    column,
    emphasised,
    given,
    label,
    row,
    tip,
)
from phonotope_app.widgets.theme import icon, theme

THUMBNAILS = Path(__file__).parents[1] / "thumbnails"
"""The gallery draws them. Each is named after its card's action and a theme."""
THUMBNAIL_SIZE = QSize(84, 84)
LINK_SIZE = QSize(32, 32)
"""The thumbnail of a lesson."""
_EXAMPLES = "File/Examples"
"""Every action of this menu has a card."""

_MAX_RECENT, _MAX_COLUMNS, _MAX_CHAPTERS_ACROSS = 4, 5, 7
_MIN_CARD_WIDTH, _MAX_PAGE_WIDTH = 250, 1480


def thumbnail_path(action: Action, *, dark: bool) -> Path:
    return THUMBNAILS / f"{action.name}-{'dark' if dark else 'light'}.png"


class Card(QPushButton):
    def __init__(self, action: Action) -> None:
        super().__init__()
        self.action, self._picture = action, label()
        given(self, role="card", accessibleName=action.state.title, toolTip=tip(action.tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(True)
        self.clicked.connect(lambda: action.trigger())
        self._picture.setFixedSize(THUMBNAIL_SIZE)
        self._picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        title = label(action.state.title, bold=True, wrap=True)
        summary = label(action.tooltip, wrap=True, role="muted")
        for part in (self._picture, title, summary):
            part.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        text = column(title, summary, None)
        text.setContentsMargins(0, 4, 0, 0)
        text.setSpacing(2)
        layout = row(self._picture, text, into=self)
        layout.setContentsMargins(8, 6, 8, 6)
        layout.setSpacing(10)
        layout.setStretch(1, 1)
        self.setFixedHeight(max(THUMBNAIL_SIZE.height(), 6 * self.fontMetrics().height()) + 14)
        self._show_picture()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:  # The theme has changed.
            self._show_picture()

    def _show_picture(self) -> None:
        if (path := thumbnail_path(self.action, dark=theme.dark)).exists():
            self._picture.setPixmap(QIcon(str(path)).pixmap(THUMBNAIL_SIZE))
        else:
            self._picture.setPixmap(icon(self.action.state.icon, "accent").pixmap(48))


class LessonLink(QPushButton):
    def __init__(self, action: Action) -> None:
        super().__init__(action.state.title.replace("&", "&&"))
        self._action = action
        given(self, role="link", iconSize=LINK_SIZE, toolTip=tip(action.tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(True)
        self.clicked.connect(lambda: action.trigger())
        self._show_picture()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:
            self._show_picture()

    def _show_picture(self) -> None:
        path = thumbnail_path(self._action, dark=theme.dark)
        self.setIcon(QIcon(str(path)) if path.exists() else icon(self._action.state.icon, "accent"))


def _chapters(actions: Actions) -> list[QWidget]:
    """A column of links for each submenu of the lessons."""
    links: dict[str, list[LessonLink]] = {}
    for action in actions:
        if action.menu.startswith(f"{MENU}/"):
            links.setdefault(action.menu.partition("/")[2], []).append(LessonLink(action))
    columns = [
        column(label(title, bold=True), *chapter_links, None)
        for title, chapter_links in links.items()
    ]
    for each in columns:
        each.setSpacing(1)
    return [boxed(each) for each in columns]


class StartPage(QScrollArea):
    def __init__(self, actions: Actions, open: Callable[[Sequence[str]], object]) -> None:
        super().__init__(widgetResizable=True)
        self._open, self._recent = open, row()
        self._columns: list[int] = []
        logo = label()
        logo.setPixmap(QApplication.windowIcon().pixmap(56))
        hint = "Pick an example or a lesson, or drop your own recordings or a table on this window."
        words = column(emphasised(label("Phonotope"), points=20), label(hint, role="muted"))
        words.setSpacing(0)
        folder = ActionButton(actions["file.open_folder"], True, primary=True)
        header = row(logo, words, None, ActionButton(actions["file.open"], True), folder)
        header.setSpacing(12)
        self._recent_box = boxed(column(label("Recent projects", role="heading"), self._recent))
        layout = column(None, header, self._recent_box)
        layout.setSpacing(14)
        cards: list[QWidget] = [Card(each) for each in actions if each.menu == _EXAMPLES]
        self._grids = [(QGridLayout(), cards), (QGridLayout(), _chapters(actions))]
        for title, (grid, _) in zip(("Examples", "Lessons"), self._grids, strict=True):
            grid.setSpacing(8)
            layout.addLayout(column(label(title, role="heading"), grid))
        layout.addStretch(2)
        layout.setContentsMargins(28, 12, 28, 12)
        page = given(boxed(layout), maximumWidth=_MAX_PAGE_WIDTH)
        self._arrange(_MAX_PAGE_WIDTH)
        self.setWidget(page)
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(self.width() - 64)
        super().resizeEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        clear(self._recent)
        paths = [path for path in recent_projects() if path.exists()][:_MAX_RECENT]
        for path in paths:
            self._recent.addWidget(self._link(path))
        self._recent.addStretch(1)
        self._recent_box.setVisible(bool(paths))

    def _link(self, path: Path) -> QWidget:
        name = self.fontMetrics().elidedText(path.stem, Qt.TextElideMode.ElideMiddle, 200)
        link = button(name, partial(self._open, [str(path)]), str(path))
        return given(link, icon=icon("history", "accent"), accessibleName=path.name)

    def _arrange(self, width: int) -> None:
        chapters = [each.sizeHint().width() + 8 for each in self._grids[1][1]]
        fitting = _MAX_CHAPTERS_ACROSS if sum(chapters) <= width else width // max(chapters)
        columns = [min(_MAX_COLUMNS, width // _MIN_CARD_WIDTH), min(_MAX_CHAPTERS_ACROSS, fitting)]
        if columns != self._columns:
            self._columns = columns
            for (grid, parts), across in zip(self._grids, columns, strict=True):
                for index, part in enumerate(parts):
                    grid.addWidget(part, *divmod(index, max(1, across)))
                for index in range(_MAX_CHAPTERS_ACROSS):
                    grid.setColumnStretch(index, int(index < across))
