"""What the Help menu opens: the manual, the shortcuts, the log and About."""

import platform
from importlib.resources import files
from pathlib import Path

from PySide6 import __version__ as qt_version
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QFontDatabase, QTextCursor
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QTextBrowser, QWidget

from phonotope import __version__
from phonotope.base import logs
from phonotope.jobs.job import Job
from phonotope_app.state import tasks
from phonotope_app.state.actions import Action, Actions
from phonotope_app.state.workspace import Workspace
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
)
from phonotope_app.widgets.table import SortableTable

_MAX_LOG_LINES = 2000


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


def open_manual(workspace: Workspace) -> None:
    """Show the manual in the web browser, once a worker has built it."""

    def show(page: Path) -> None:
        if QDesktopServices.openUrl(QUrl.fromLocalFile(page)):
            workspace.messages.confirm("The manual opens in your web browser.")
        else:
            workspace.messages.say("manual", f"No web browser started. The manual is at {page}")

    job = Job("Opening the manual", tasks.reporting, "phonotope_app.manual.site:site_in_cache")
    job.urgent = True  # It must not wait for runs that are training.
    workspace.run_job(job, show)


def _lasting_title(action: Action) -> str:
    """Undo and Redo are listed without the change that they would make now."""
    title = action.state.title.removesuffix("…")
    if action.name in ("edit.undo", "edit.redo"):
        return title.split()[0]
    return title


def show_shortcuts(parent: QWidget, actions: Actions) -> QDialog:
    table = SortableTable("Keyboard shortcuts")
    rows = [
        (keys_of(action), _lasting_title(action), action.tooltip)
        for action in actions
        if action.shortcut
    ]
    table.fill(("Keys", "Command", "What it does"), rows)
    return _dialog(parent, "Keyboard shortcuts", table, (900, 620))


def show_log(parent: QWidget) -> QDialog:
    path = logs.log_file()
    text = given(QPlainTextEdit(), accessibleName="Log", readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    if path.exists():
        lines = path.read_text("utf-8", "replace").splitlines()
    else:
        lines = []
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
        label("Icons: Material Design Icons (Apache 2.0).", wrap=True, role="muted"),
    )
    heading = row(picture, boxed(text))
    heading.setSpacing(16)
    heading.setStretch(1, 1)
    credit = given(QTextBrowser(), accessibleName="Credits", openExternalLinks=True)
    credit.setMarkdown(files("phonotope_resources").joinpath("CREDITS.md").read_text("utf-8"))
    body = column(heading, credit)
    body.setStretch(1, 1)
    return _dialog(parent, "About Phonotope", body, (820, 600))
