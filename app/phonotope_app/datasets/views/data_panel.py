"""The project's datasets, and the current one's speakers, recordings, classes and notes."""

from typing import Any

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QMenu, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from phonotope.charts.palette import class_style
from phonotope.data.corpus import corrections
from phonotope.data.corpus.recordings import Recording
from phonotope.results import counted, first_names
from phonotope.store.records import ProjectDataset
from phonotope_app.datasets.views.reader_options import ReaderOptionsDialog
from phonotope_app.datasets.views.speakers import SpeakersDialog
from phonotope_app.datasets.vowels import measure_vowels
from phonotope_app.state.filters import FILTERS, Filter
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import boxed, column, given, label, row, tip
from phonotope_app.widgets.entry_list import EntryList, ListItem

_KIND_AND_NAME = Qt.ItemDataRole.UserRole
_MAX_LISTED = 2000
_MAX_UNFOLDED = 20
_MAX_VISIBLE_DATASETS = 4
_CHECKED = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class ContentsTree(QTreeWidget):
    """Unticking a speaker or a class leaves it out of the next run."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._data = workspace.data
        given(self, headerHidden=True, uniformRowHeights=True, indentation=14, role="flat")
        self.setAccessibleName("Contents of the dataset")
        self.setToolTip(
            tip("Untick a speaker or class to leave it out; right-click to hold it out")
        )
        self._ticks: dict[Filter, dict[str, QTreeWidgetItem]] = {}
        self._items: dict[str, QTreeWidgetItem] = {}
        self._groups: dict[str, list[Recording]] = {}
        self._filled: object = None
        # Ticking a heading changes every name under it, which is to be one change.
        self._ticked = QTimer(self, singleShot=True, interval=0)
        self._ticked.timeout.connect(self._store_ticks)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._menu)
        self.itemExpanded.connect(self._list_recordings)
        self.itemChanged.connect(lambda: self._ticked.start())
        self.currentItemChanged.connect(self._chosen)
        self._data.changed.connect(self._fill)
        self._data.filters.changed.connect(self._show_ticks)
        self._data.recording_changed.connect(self._show_recording)

    def _fill(self) -> None:
        opened, corpus = self._data.opened, self._data.corpus
        if opened is self._filled:
            return
        # An edit to the labels leaves the tree unfolded and scrolled as it was.
        edited = opened.files is not None and opened.files is getattr(self._filled, "files", None)
        unfolded = [name for name, item in self._items.items() if edited and item.isExpanded()]
        position = self.verticalScrollBar().value()
        self._filled = opened
        self._groups = {}
        self._items = {}
        for recording in corpus.recordings if corpus else ():
            self._groups.setdefault(recording.speaker, []).append(recording)
        with QSignalBlocker(self):
            self.clear()
            speakers = self._branch("speakers")
            for name, recordings in self._groups.items():
                item = speakers.get(name) or QTreeWidgetItem(self, [name or "Recordings"])
                item.setData(0, _KIND_AND_NAME, ("speakers", name))
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
                if all(recording.test for recording in recordings):
                    item.setText(0, f"{item.text(0)} (test)")
                self._items[name] = item
            self._ticks = {"speakers": speakers, "classes": self._branch("classes")}
            problems = corpus.problems if corpus else ()
            self._list("Files left out", [f"{p.path.name}: {p.cause}" for p in problems])
            self._list("Notes", list(opened.notes))
        if 0 < len(opened.speakers) <= _MAX_UNFOLDED and (first := self.topLevelItem(0)):
            first.setExpanded(True)
        for name in unfolded:
            self.expandItem(self._items[name].parent() or self._items[name])
            self.expandItem(self._items[name])
        if edited:
            self.doItemsLayout()
            self.verticalScrollBar().setValue(position)
        self._show_ticks()
        self._show_recording()

    def _branch(self, kind: Filter) -> dict[str, QTreeWidgetItem]:
        names = getattr(self._data.opened, kind)
        items = {}
        if 0 < len(names) <= _MAX_LISTED:
            branch = QTreeWidgetItem(self, [f"{kind.capitalize()} ({len(names):,})"])
            branch.setFlags(branch.flags() | Qt.ItemFlag.ItemIsAutoTristate)
            if kind == "classes":
                texts = class_style(tuple(names)).texts
            else:
                texts = names
            for name, text in zip(names, texts, strict=False):
                items[name] = QTreeWidgetItem(branch, [text])
                items[name].setToolTip(
                    0, tip(f"Written {name} in the files" if text != name else "")
                )
        return items

    def _list(self, title: str, lines: list[str]) -> None:
        if lines:
            branch = QTreeWidgetItem(self, [f"{title} ({len(lines):,})"])
            for line in lines[:_MAX_LISTED]:
                QTreeWidgetItem(branch, [line]).setToolTip(0, tip(line))

    def _show_ticks(self) -> None:
        with QSignalBlocker(self):
            for kind, items in self._ticks.items():
                left_out = self._data.filters.left_out(kind)
                for name, item in items.items():
                    item.setCheckState(0, _CHECKED[name not in left_out])

    def _store_ticks(self) -> None:
        for kind in FILTERS if self._data.current else ():
            items = self._ticks[kind].items()
            names = frozenset(name for name, item in items if item.checkState(0) != _CHECKED[True])
            if names != self._data.filters.left_out(kind):
                self._data.filters.leave_out(kind, names)

    def _kind_and_name(self, item: QTreeWidgetItem | None) -> tuple[str, Any]:
        kind, name = (item and item.data(0, _KIND_AND_NAME)) or ("", None)
        return kind, name

    def _list_recordings(self, item: QTreeWidgetItem) -> None:
        """Fills a speaker's item when it is first expanded, since a corpus may be very large."""
        kind, name = self._kind_and_name(item)
        if kind == "speakers" and not item.childCount():
            with QSignalBlocker(self):
                for index, recording in enumerate(self._groups.get(name, ())):
                    child = QTreeWidgetItem(item, [recording.name.rpartition("/")[2]])
                    child.setData(0, _KIND_AND_NAME, ("recording", (name, index)))
                    child.setToolTip(
                        0, tip(f"{recording.name}: {recording.seconds:.1f} s, {recording.rate} Hz")
                    )

    def _recordings(self, item: QTreeWidgetItem | None) -> list[Recording]:
        kind, name = self._kind_and_name(item)
        if kind == "recording":
            return [self._groups[name[0]][name[1]]]
        if kind == "speakers":
            return self._groups.get(name, [])
        return []

    def _chosen(self, item: QTreeWidgetItem | None) -> None:
        if self._kind_and_name(item)[0] == "recording":
            self._data.show(self._recordings(item)[0])

    def _show_recording(self) -> None:
        recording = self._data.recording
        if recording is None or recording not in (
            recordings := self._groups.get(recording.speaker, [])
        ):
            return
        speaker = self._items[recording.speaker]
        if speaker.isExpanded():
            with QSignalBlocker(self):
                item = speaker.child(recordings.index(recording))
                if item:
                    self.setCurrentItem(item)

    def _menu(self, point: QPoint) -> None:
        chosen = self._recordings(self.itemAt(point) or self.currentItem())
        if not chosen or (corpus := self._data.corpus) is None:
            return
        held_out = all(recording.test for recording in chosen)
        menu = QMenu(self)
        marks: corrections.Corrections = {
            recording.name: {"test": not held_out} for recording in chosen
        }
        options = corrections.with_corrections(self._data.options, marks, corpus)
        text = "Use for training" if held_out else "Hold out for the test"
        menu.addAction(text, lambda: self._data.correct("choice of test data", options=options))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.viewport().mapToGlobal(point))


class DataPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        data = self._data = workspace.data
        self.list = EntryList(
            "Datasets",
            "Select a dataset to train on it, or to see the current run on it",
            lambda index: data.choose(data.every[index]),
            self._renamed,
        )
        self.list.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        add = workspace.actions.section("Data", "read", enabled=lambda: data.current)
        add(
            "data.options",
            "Reading options…",
            lambda: ReaderOptionsDialog(data, self).open(),
            "Say what names the speakers and classes, what is held out, or how a table is written",
            icon="tune-variant",
        )
        add(
            "data.speakers",
            "Speakers…",
            lambda: SpeakersDialog(data, self).open(),
            "Give the speakers a sex, an age or any other attribute, by typing or from a table",
            icon="account-multiple-outline",
            enabled=lambda: data.opened.speakers,
        )
        add(
            "data.vowels",
            "Measure the vowels",
            lambda: measure_vowels(workspace),
            "Measure the formants of every labelled vowel, and show the vowel chart",
            icon="chart-scatter-plot",
            enabled=lambda: data.opened.vowel_tier,
        )
        add(
            "data.rename",
            "Rename the dataset",
            self.list.rename,
            "Give it another name in this project",
            icon="pencil-outline",
            menu="",
        )
        self.tree = ContentsTree(workspace)
        self.guess = label(wrap=True, role="muted")
        actions = workspace.actions
        answers = (
            ActionButton(actions["data.confirm_speakers"], "Confirm"),
            ActionButton(actions["data.options"], "Change…"),
        )
        self._guess_box = boxed(column(self.guess, row(*answers, None)))
        buttons = (
            ActionButton(actions[name])
            for name in ("data.speakers", "data.options", "data.read_again", "file.open_folder")
        )
        heading = row(label("Datasets", role="heading"), None, *buttons)
        heading.setSpacing(0)
        self._vowels = ActionButton(actions["data.vowels"], True)
        layout = column(heading, self.list, self._guess_box, self.tree, self._vowels, into=self)
        self._layout = layout
        layout.setContentsMargins(8, 2, 4, 4)
        layout.setSpacing(2)
        data.changed.connect(self._show)
        data.list_changed.connect(self._show)
        self._show()

    def add_next_step(self, step: QWidget) -> None:
        """Put a button under the contents, for what the dataset needs next."""
        self._layout.insertWidget(self._layout.indexOf(self._vowels), step)

    def _entry(self, dataset: ProjectDataset) -> ListItem:
        opened = self._data.opened_of(dataset)
        paths = "\n".join(dataset.paths[:10])
        if opened is not None and (corpus := opened.corpus) is not None:
            seconds = corpus.seconds
            if seconds > 90:
                length = f"{seconds / 60:,.1f} min"
            else:
                length = f"{seconds:.0f} s"
            size = f"{counted(len(corpus.recordings), 'recording')}, {length}"
            return ListItem("waveform", dataset.name, size, paths)
        if opened is not None and opened.table is not None:
            return ListItem("table", dataset.name, counted(opened.table.count, "row"), paths)
        state = "Select it to read it"
        if dataset is self._data.current:
            state = "Reading…" if self._data.job else "It could not be read"
        return ListItem("folder-outline", dataset.name, state, paths)

    def _show(self) -> None:
        data, corpus = self._data, self._data.corpus
        current = None
        if data.current in data.every:
            current = data.every.index(data.current)
        self.list.show_entries([self._entry(dataset) for dataset in data.every], current)
        line = 2 * self.fontMetrics().height() + 10
        self.list.setFixedHeight(line * min(len(data.every), _MAX_VISIBLE_DATASETS) + 4)
        self._guess_box.setVisible(corpus is not None and corpus.speakers_guessed)
        self._vowels.setVisible(data.opened.vowel_tier is not None)
        if corpus is not None:
            names = first_names(corpus.speakers)
            self.guess.setText(f"Speakers are guessed from {corpus.speaker_source}: {names}")

    def _renamed(self, index: int, name: str) -> None:
        if name and name != (dataset := self._data.every[index]).name:
            self._data.edit("rename", dataset, name=name)
        self._show()
