"""The dialogs that ask for a path or a decision, or show code to copy."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLabel,
    QMessageBox,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from phonotope.base.readers import suffixes

Button = QMessageBox.StandardButton


def ask(parent: QWidget, question: str, buttons: Button, default: Button) -> Button:
    box = QMessageBox(QMessageBox.Icon.Question, "Phonotope", question, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(default)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return Button(box.exec())


def show_code(parent: QWidget, text: str, code: str) -> None:
    """Show a few lines of code under `text`. The window stays usable meanwhile."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Phonotope")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    view = QPlainTextEdit(
        code.rstrip(), readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap
    )
    view.setAccessibleName("Code")
    view.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    letter = view.fontMetrics().size(0, "m")
    view.setMinimumSize(84 * letter.width(), (code.count("\n") + 3) * letter.height())
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.addButton("Copy", QDialogButtonBox.ButtonRole.AcceptRole)
    buttons.accepted.connect(lambda: QGuiApplication.clipboard().setText(code))
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    for widget in (label, view, buttons):
        layout.addWidget(widget)
    dialog.resize(dialog.minimumSizeHint())
    dialog.show()


def may_write(parent: QWidget, path: Path) -> bool:
    """Whether the path is free, or the user agrees to replace what is there."""
    question = f"{path.name} already exists in {path.parent}. Replace it?"
    return (
        not path.exists() or ask(parent, question, Button.Yes | Button.No, Button.No) == Button.Yes
    )


def ask_open_path(parent: QWidget, folder: bool) -> str:
    """An existing folder or file; empty if cancelled."""
    if folder:
        return QFileDialog.getExistingDirectory(parent, "Choose a folder")
    return QFileDialog.getOpenFileName(parent, "Choose a file")[0]


def ask_open_paths(parent: QWidget, *other_suffixes: str) -> list[str]:
    """Existing recordings or tables, or files with the other suffixes; empty if cancelled."""
    known = [*other_suffixes, *suffixes("audio", "corpus", "table")]
    patterns = " ".join(f"*{form}" for suffix in known for form in (suffix, suffix.upper()))
    what = "Recordings and tables"
    if other_suffixes:
        what = "Recordings, tables, models and projects"
    kinds = f"{what} ({patterns});;All files (*)"
    hidden = QFileDialog.Option.HideNameFilterDetails
    return QFileDialog.getOpenFileNames(parent, "Open", "", kinds, options=hidden)[0]


def ask_save_path(parent: QWidget, name: str, kinds: Mapping[str, str]) -> Path | None:
    """As `ask_path_and_kind`, where `kinds` gives the title of each suffix."""
    answer = ask_path_and_kind(parent, name, {title: suffix for suffix, title in kinds.items()})
    return None if answer is None else answer[0]


def ask_path_and_kind(
    parent: QWidget, name: str, kinds: Mapping[str, str]
) -> tuple[Path, str] | None:
    """The path to write and the title of its kind; None if cancelled.

    `kinds` gives the suffix of each title. A typed name that ends in none of them gets the chosen
    one, and the user is asked before that final name is replaced. Qt's own question would be about
    "exp.v2", while "exp.v2.phonotope" is written.
    """
    titles = {f"{title} (*{suffix})": title for title, suffix in kinds.items()}
    dialog = QFileDialog(parent, "Save", name, ";;".join(titles))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            chosen = titles.get(dialog.selectedNameFilter(), next(iter(kinds)))
            fitting = [
                title
                for title in (chosen, *kinds)
                if path.name.lower().endswith(kinds[title].lower())
            ]
            if fitting:
                chosen = fitting[0]
            else:
                path = path.with_name(path.name + kinds[chosen])
            if may_write(parent, path):
                return path, chosen
        return None
    finally:
        dialog.deleteLater()
