"""The open data: speakers and their recordings, classes, and files that could not be read."""

from typing import Any

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtWidgets import QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from phonotope.data.corpus import Recording
from phonotope.data.options import CorpusOptions, TableOptions
from phonotope.plugin.params import declared
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, column, given, label, row, tip
from phonotope_app.widgets.form import Form

_MEANING = Qt.ItemDataRole.UserRole
_MAX_LISTED, _MAX_UNFOLDED = 2000, 20
_CHECKED = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class DataPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._data = workspace.data
        self._items: dict[str, QTreeWidgetItem] = {}
        self._groups: dict[str, list[Recording]] = {}
        self.title, self.summary, self.form = label("Data", bold=True), label(wrap=True), Form()
        self.tree = given(
            QTreeWidget(), headerHidden=True, uniformRowHeights=True, accessibleName="Data"
        )
        self.tree.setIndentation(14)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._menu)
        self.tree.itemExpanded.connect(self._expand)
        self.tree.itemChanged.connect(self._checked)
        self.tree.currentItemChanged.connect(self._chosen)
        self._options = boxed(column(self.form, button("Read again", self._correct)))
        self._options.hide()
        self.correct = button(
            "Correct…",
            lambda: self._options.setVisible(self._options.isHidden()),
            "Say what names the speakers and classes, or how the table is written",
        )
        column(
            row(self.title, None, self.correct), self.summary, self._options, self.tree, into=self
        )
        self._data.changed.connect(self._fill)
        self._data.recording_changed.connect(self._follow)
        self._fill()

    def _fill(self) -> None:
        data, opened = self._data, self._data.opened
        self.correct.setEnabled(bool(data.paths))
        self.form.fill(declared(CorpusOptions if opened.corpus else TableOptions), data.options)
        size = f"{opened.table.count:,} rows" if opened.table else "Nothing is open yet."
        self._groups, self._items = {}, {}
        if (corpus := opened.corpus) is not None:
            length = (
                f"{corpus.seconds / 60:.1f} min"
                if corpus.seconds > 90
                else f"{corpus.seconds:.0f} s"
            )
            size = f"{len(corpus.recordings):,} recordings, {length}"
            for each in corpus.recordings:
                self._groups.setdefault(each.speaker, []).append(each)
        self.summary.setText(f"{data.name}: {size}" if data.paths else size)
        with QSignalBlocker(self.tree):
            self.tree.clear()
            speakers = self._branch("Speakers", "speakers")
            for name, own in self._groups.items():
                item = self._items[name] = speakers.get(name) or QTreeWidgetItem(
                    self.tree, ["Recordings"]
                )
                item.setData(0, _MEANING, ("speakers", name))
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
                item.setText(0, item.text(0) + " (test)" * all(each.test for each in own))
            self._branch("Classes", "classes")
            if problems := corpus and corpus.problems:
                branch = QTreeWidgetItem(self.tree, [f"Left out ({len(problems)})"])
                for problem in problems[:_MAX_LISTED]:
                    QTreeWidgetItem(branch, [problem.cause]).setToolTip(
                        0, tip(f"{problem.path}: {problem.cause}")
                    )
        if (
            0 < len(opened.speakers) <= _MAX_UNFOLDED
            and (first := self.tree.topLevelItem(0)) is not None
        ):
            first.setExpanded(True)
        self._follow()

    def _branch(self, title: str, kind: str) -> dict[str, QTreeWidgetItem]:
        """Unticking a name leaves it out of the next run."""
        names, items = getattr(self._data.opened, kind), {}
        if 0 < len(names) <= _MAX_LISTED:
            branch = QTreeWidgetItem(self.tree, [f"{title} ({len(names)})"])
            branch.setFlags(branch.flags() | Qt.ItemFlag.ItemIsAutoTristate)
            for name in names:
                item = items[name] = QTreeWidgetItem(branch, [name])
                item.setData(0, _MEANING, (kind, name))
                item.setCheckState(0, _CHECKED[name not in self._data.left_out[kind]])
        return items

    def _meaning(self, item: QTreeWidgetItem | None) -> tuple[str, Any]:
        kind, name = (item and item.data(0, _MEANING)) or ("", None)
        return kind, name

    def _expand(self, item: QTreeWidgetItem) -> None:
        """Recordings are listed only when they are looked at."""
        kind, name = self._meaning(item)
        if kind == "speakers" and not item.childCount():
            with QSignalBlocker(self.tree):
                for place, each in enumerate(self._groups.get(name, ())):
                    child = QTreeWidgetItem(item, [each.name.rpartition("/")[2]])
                    child.setData(0, _MEANING, ("recording", (name, place)))
                    child.setToolTip(0, tip(f"{each.name}: {each.seconds:.1f} s, {each.rate} Hz"))

    def _checked(self, item: QTreeWidgetItem) -> None:
        kind, name = self._meaning(item)
        if kind in self._data.left_out and item.data(0, Qt.ItemDataRole.CheckStateRole) is not None:
            unwanted = self._data.left_out[kind]
            (unwanted.discard if item.checkState(0) == _CHECKED[True] else unwanted.add)(name)

    def _recordings(self, item: QTreeWidgetItem | None) -> list[Recording]:
        kind, name = self._meaning(item)
        if kind == "recording":
            return [self._groups[name[0]][name[1]]]
        return self._groups.get(name, []) if kind == "speakers" else []

    def _chosen(self, item: QTreeWidgetItem | None) -> None:
        if self._meaning(item)[0] == "recording":
            self._data.show(self._recordings(item)[0])

    def _follow(self) -> None:
        recording = self._data.recording
        own = self._groups.get(recording.speaker, []) if recording else []
        if recording in own and (
            len(self._groups) == 1 or self._items[recording.speaker].isExpanded()
        ):
            self._items[recording.speaker].setExpanded(True)
            with QSignalBlocker(self.tree):
                if item := self._items[recording.speaker].child(own.index(recording)):
                    self.tree.setCurrentItem(item)

    def _menu(self, point: QPoint) -> None:
        if not (chosen := self._recordings(self.tree.itemAt(point))):
            return
        held, menu = all(each.test for each in chosen), QMenu(self)
        known = dict(self._data.options.get("recordings", {}))
        known |= {each.name: {**known.get(each.name, {}), "test": not held} for each in chosen}
        text = "Use for training" if held else "Hold out for the test"
        menu.addAction(text, lambda: self._data.correct(recordings=known))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.tree.viewport().mapToGlobal(point))

    def _correct(self) -> None:
        if self._data.paths:
            kept = {k: v for k, v in self._data.options.items() if k not in self.form.fields}
            self._data.open(self._data.paths, kept | self.form.values())
