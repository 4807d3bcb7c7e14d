"""What the Help menu opens: the manual, the shortcuts, the log and About."""

import platform
from pathlib import Path

from PySide6 import __version__ as qt_version
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QFontDatabase, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QListWidget,
    QPlainTextEdit,
    QTextBrowser,
    QWidget,
)

from phonotope import __version__
from phonotope.system import logs
from phonotope_app.state.actions import Actions
from phonotope_app.widgets.actions import keys_of
from phonotope_app.widgets.basic import (
    Part,
    boxed,
    button,
    column,
    emphasised,
    given,
    label,
    row,
    tip,
)
from phonotope_app.widgets.table import Table

_FIRST_PAGES = ("window.md", "tutorials.md")
_MAX_LOG_LINES = 2000


def manual_folder() -> Path:
    """The copy in an installed package, or the docs of a checkout."""
    installed = Path(__file__).with_name("manual")
    return installed if installed.is_dir() else Path(__file__).parents[2] / "docs"


def _dialog(parent: QWidget, title: str, body: Part, size: tuple[int, int]) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    layout = column(
        body, row(None, button("Close", dialog.close, "Close this window")), into=dialog
    )
    layout.setContentsMargins(12, 12, 12, 10)
    dialog.resize(*size)
    dialog.show()
    return dialog


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Pictures are shrunk to the width of the page."""
        found = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or found is None:
            return found
        image = QImage.fromData(found)
        return image.scaledToWidth(
            min(image.width(), 700), Qt.TransformationMode.SmoothTransformation
        )


def show_manual(parent: QWidget) -> QDialog:
    first = [manual_folder() / name for name in _FIRST_PAGES]
    paths = [*first, *(path for path in sorted(manual_folder().glob("*.md")) if path not in first)]
    contents = given(QListWidget(), accessibleName="Contents", toolTip=tip("The manual's pages"))
    contents.setFixedWidth(210)
    contents.setWordWrap(True)
    contents.setSpacing(2)
    for path in paths:
        contents.addItem(path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# "))
    page = given(_Page(), accessibleName="Page", openExternalLinks=True)
    page.document().setDocumentMargin(16)
    contents.currentRowChanged.connect(lambda row: page.setSource(QUrl.fromLocalFile(paths[row])))
    contents.setCurrentRow(0)
    return _dialog(parent, "Phonotope manual", row(contents, page), (1000, 660))


def show_shortcuts(parent: QWidget, actions: Actions) -> QDialog:
    table = Table("Keyboard shortcuts")
    rows = [
        (keys_of(each), each.state.title.removesuffix("…"), each.tooltip)
        for each in actions
        if each.shortcut
    ]
    table.fill(("Keys", "Command", "What it does"), rows)
    return _dialog(parent, "Keyboard shortcuts", table, (900, 620))


def show_log(parent: QWidget) -> QDialog:
    path = logs.log_file()
    text = given(QPlainTextEdit(), accessibleName="Log", readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
    text.setPlainText("\n".join(lines[-_MAX_LOG_LINES:]) or "Nothing has been logged yet.")
    text.moveCursor(QTextCursor.MoveOperation.End)
    return _dialog(
        parent, "Log", column(label(str(path), wrap=True, role="muted"), text), (900, 520)
    )


def system_summary() -> str:
    return (
        f"Phonotope {__version__}, Python {platform.python_version()}, Qt {qt_version}, "
        f"{platform.platform()}"
    )


def show_about(parent: QWidget) -> QDialog:
    picture = label()
    picture.setPixmap(QApplication.windowIcon().pixmap(96))
    text = column(
        emphasised(label("Phonotope"), points=18),
        label(
            "A workbench to watch, hear and compare prototype-based models of speech.", wrap=True
        ),
        label(system_summary(), wrap=True, role="muted"),
        label("MIT licence. Icons: Material Design Icons (Apache 2.0).", wrap=True, role="muted"),
        None,
    )
    body = row(column(picture, None), boxed(text))
    body.setSpacing(16)
    body.setStretch(1, 1)
    return _dialog(parent, "About Phonotope", body, (520, 210))
