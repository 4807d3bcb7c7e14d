"""The list of runs, with the current one's scores and note."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from phonotope.store.run import Run
from phonotope_app.scenes.curves import worded
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, given, label, tip

_SHARES = ("accuracy", "coverage", "purity", "topographic_error", "phone_error_rate")


def _scored(run: Run | None) -> str:
    if run is None or run.model is None:
        return ""
    known = run.model.provenance
    scores = known.get("scores", {})

    def shown(name: str) -> str:
        return f"{scores[name]:.1%}" if name.endswith(_SHARES) else f"{scores[name]:.4g}"

    names = [name for name, value in scores.items() if isinstance(value, float)]
    parts = [
        f"{worded(name)} {shown(name)}"
        + (f" (constant answer {shown('constant_' + name)})" if f"constant_{name}" in names else "")
        for name in names
        if not name.startswith("constant_")
    ]
    stopped = ["Stopped early."] * (known.get("finished") is False)
    split = [f"Split: {scores['split']}."] if "split" in scores else []
    return "\n".join([*stopped, ", ".join(parts), *split]).strip()


class RunsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._runs = workspace.runs
        self.list, self.scores = (
            given(QListWidget(), accessibleName="Runs", minimumHeight=50),
            label(wrap=True),
        )
        self.note = given(QLineEdit(), placeholderText="A note on this run", accessibleName="Note")
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.currentRowChanged.connect(
            lambda at: self._runs.choose(self._runs.every[at] if at >= 0 else None)
        )
        self.list.itemChanged.connect(self._renamed)
        self.note.textEdited.connect(self._noted)
        column(label("Runs", bold=True), self.list, self.scores, self.note, into=self).setStretch(
            1, 1
        )
        self._runs.changed.connect(self._fill)
        self._runs.chosen.connect(self._show)
        self._show()

    def offer(self, actions: list[QAction]) -> None:
        self.list.addActions(actions)

    def rename(self) -> None:
        if (item := self.list.currentItem()) is not None:
            self.list.editItem(item)

    def _fill(self) -> None:
        with QSignalBlocker(self.list):
            while self.list.count() > len(self._runs.every):
                self.list.takeItem(self.list.count() - 1)
            for place, run in enumerate(self._runs.every):
                item = self.list.item(place) or QListWidgetItem(self.list)
                item.setText(run.name)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setToolTip(tip(run.error or run.note))
                font = item.font()
                font.setItalic(run.model is None)
                font.setStrikeOut(bool(run.error))
                item.setFont(font)
        self._show()

    def _show(self) -> None:
        run, every = self._runs.current, self._runs.every
        with QSignalBlocker(self.list):
            self.list.setCurrentRow(every.index(run) if run in every else -1)
        notes = run.model.provenance.get("notes", ()) if run and run.model else ()
        self.scores.setText("\n".join([_scored(run), *notes[:2]]).strip()[:600])
        self.note.setEnabled(run is not None)
        if self.note.text() != (note := run.note if run else ""):
            self.note.setText(note)

    def _renamed(self, item: QListWidgetItem) -> None:
        run = self._runs.every[self.list.row(item)]
        self._runs.edit(run, name=item.text().strip() or run.name)

    def _noted(self, note: str) -> None:
        if self._runs.current is not None:
            self._runs.edit(self._runs.current, note=note)
