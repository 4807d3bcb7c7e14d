"""The Rows tab: the rows behind the selection, to sort, filter, hear, relabel and export."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    QTimer,
)
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QLineEdit, QTableView, QWidget

from phonotope.charts.chart_input import Selection, ViewState
from phonotope.data.rows.excerpts import Excerpt
from phonotope.data.rows.keys import Interval
from phonotope.jobs.job import Job
from phonotope.results import counted
from phonotope.store.run import Run
from phonotope_app.labelling.labelling import relabel
from phonotope_app.rows import rows
from phonotope_app.rows.row_table import Edits, Query
from phonotope_app.rows.rows import RowPage
from phonotope_app.rows.views.relabel_dialog import RelabelDialog
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import ElidedLabel, button, column, given, row, tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_PAGE_LINES, _MAX_PAGES = 200, 50
_TYPING_MILLISECONDS = 200
_MAX_COLUMN_LETTERS = 24
_SHORTEST_SOUND = 0.15
"""Seconds. A shorter span is played with its neighbours, since one frame alone is a click."""
_FILTER_HELP = (
    "Keep the rows that have a value, such as s, or that meet a condition, such as speaker=f1, "
    "speaker!=f1 or distance>2. Put commas between several."
)
_TABLE_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End)


class _Pages(QAbstractTableModel):
    """Holds only the pages that have been looked at, and calls `fetch` for a missing one."""

    def __init__(self, fetch: Callable[[int], object]) -> None:
        super().__init__()
        self._fetch, self.first = fetch, RowPage()
        self._pages: dict[int, RowPage] = {}

    def reset(self, first: RowPage) -> None:
        self.beginResetModel()
        self.first, self._pages = first, {0: first}
        self.endResetModel()

    def add(self, page: RowPage) -> None:
        self._pages[page.start] = page
        if len(self._pages) > _MAX_PAGES:
            del self._pages[next(iter(self._pages))]

    def page_of(self, line: int) -> RowPage | None:
        start = line - line % _PAGE_LINES
        if start not in self._pages:
            self._fetch(start)
        return self._pages.get(start)

    def rowCount(self, parent: Index | None = None) -> int:
        return self.first.count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.first.titles)

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        flags = Qt.AlignmentFlag
        return (
            flags.AlignRight if self.first.numeric[column] else flags.AlignLeft
        ) | flags.AlignVCenter

    def headerData(self, section: int, way: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if way == Qt.Orientation.Horizontal and section < len(self.first.titles):
            if role == Role.DisplayRole:
                title = self.first.titles[section]
                return f"{title}  " if self.first.numeric[section] else title
            if role == Role.TextAlignmentRole:
                return self._alignment(section)
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            page = self.page_of(index.row())
            text = "" if page is None else page.lines[index.row() - page.start][index.column()]
            return f"{text}  " if self.first.numeric[index.column()] else text
        return self._alignment(index.column()) if role == Role.TextAlignmentRole else None


class _RowsView(QTableView):
    def event(self, event: QEvent) -> bool:
        # While the table has the focus, its keys come before the window's shortcuts.
        override = event.type() == QEvent.Type.ShortcutOverride
        if override and isinstance(event, QKeyEvent) and event.key() in _TABLE_KEYS:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text().lower() == "s" and self.currentIndex().isValid():
            self.horizontalHeader().sectionClicked.emit(self.currentIndex().column())
        else:
            super().keyPressEvent(event)


class RowsView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.query = workspace, Query()
        self._shown_request: tuple[Run, ViewState, Query] | None = None
        """What the table shows."""
        self._requested_key: object = None
        self._fetching: int | None = None
        self._unplayed: int | None = None
        """A line that was chosen before its page had arrived."""
        self.model, self.summary = _Pages(self._fetch), ElidedLabel()
        self.filter = given(
            QLineEdit(), accessibleName="Filter", placeholderText="Filter, as in distance>2"
        )
        given(self.filter, toolTip=tip(_FILTER_HELP), clearButtonEnabled=True)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MILLISECONDS)
        self._typing.timeout.connect(lambda: self._set_query(filter=self.filter.text()))
        self.filter.textChanged.connect(lambda _: self._typing.start())
        self.show_all = button("Show all", self._clear_selection, "Clear the selection")
        self.export = ActionButton(workspace.actions["export.table"], "Export…")
        self.table = self._make_table()
        workspace.actions.section("Label", "rows")(
            "label.rows",
            "Relabel the selected rows…",
            self._ask_label,
            "Give the selected lines of speech one label. Shift, Ctrl and Ctrl+A select several.",
            "F4",
            "tag-edit-outline",
            enabled=lambda: self.isVisible() and workspace.data.corpus and self._ranges(),
        )
        self.relabel = ActionButton(workspace.actions["label.rows"], "Relabel…")
        tools = row(self.filter, self.show_all, self.relabel, self.export)
        tools.setStretch(0, 1)
        column(tools, self.table, self.summary, into=self).setStretch(1, 1)
        runs = workspace.runs
        for signal in (runs.timeline.moved, runs.selection_changed, runs.chosen):
            signal.connect(self.refresh)
        workspace.data.changed.connect(self._data_changed)
        workspace.data.annotations_changed.connect(self._data_changed)

    def _make_table(self) -> QTableView:
        table = given(_RowsView(), accessibleName="Rows", showGrid=False, wordWrap=False)
        given(table, alternatingRowColors=True, tabKeyNavigation=False)
        table.setAccessibleDescription(
            "Click a row, or move to it with the arrow keys, to hear it. "
            "Click a heading, or press S in a column, to sort by it."
        )
        table.setModel(self.model)
        table.setTextElideMode(Qt.TextElideMode.ElideLeft)  # Recordings differ at their ends.
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        lines, header = table.verticalHeader(), table.horizontalHeader()
        lines.hide()
        # Lines of one fixed height are what keeps millions of them quick.
        lines.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        lines.setDefaultSectionSize(self.fontMetrics().height() + 6)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._header_clicked)
        table.selectionModel().currentRowChanged.connect(self._line_chosen)
        table.clicked.connect(self._line_clicked)
        table.activated.connect(self._line_clicked)
        return table

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        workspace = self._workspace
        if not self.isVisible() or workspace.runs.timeline.playing:
            return
        shown_run, state = workspace.shown_run(), workspace.runs.view_state
        self.show_all.setEnabled(bool(state.selection))
        if shown_run is None:
            workspace.viewer.drop("rows")
            self._requested_key = None
            self._show(
                None, RowPage(summary="Train a run, or make each row a segment or a recording.")
            )
            return
        edits = Edits.since(shown_run.spec.annotations, workspace.data.annotations)
        self.query = replace(self.query, edits=edits)
        wanted = shown_run.key, state.selection, state.final, id(state.snapshot), self.query
        if wanted != self._requested_key:
            self._requested_key, request = wanted, (shown_run, state, self.query)
            call = rows.page, state, self.query, 0, _PAGE_LINES
            workspace.viewer.ask("rows", shown_run, partial(self._show, request), *call)

    def _data_changed(self) -> None:
        self._requested_key = None
        self.refresh()

    def _show(self, request: tuple[Run, ViewState, Query] | None, first: RowPage) -> None:
        new_columns = first.titles != self.model.first.titles
        old, scroller = self._shown_request, self.table.verticalScrollBar()
        relabelled = old and request and replace(old[2], edits=request[2].edits) == request[2]
        stays = relabelled and old and request and old[1].selection == request[1].selection
        position = scroller.value() if stays else 0
        self._shown_request, self._fetching, self._unplayed = request, None, None
        self.model.reset(first)
        self.table.doItemsLayout()
        scroller.setValue(position)
        self.summary.setText(first.summary)
        self._fit_columns(first, afresh=new_columns)
        sorted_by = first.titles.index(self.query.sort) if self.query.sort in first.titles else -1
        way = Qt.SortOrder.DescendingOrder if self.query.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(sorted_by, way)

    def _fit_columns(self, page: RowPage, *, afresh: bool = False) -> None:
        """Columns of numbers widen with each page that needs it, since no digit may be lost."""
        metrics = self.fontMetrics()
        max_width = max(_MAX_COLUMN_LETTERS * metrics.averageCharWidth(), self.width() // 5)
        for index, title in enumerate(page.titles):
            longest = sorted({line[index] for line in page.lines}, key=len)[-5:]
            width = (
                max(map(metrics.horizontalAdvance, longest), default=0) + 3 * metrics.height() // 2
            )
            if afresh:
                heading = metrics.horizontalAdvance(title) + 3 * metrics.height() // 2
                self.table.setColumnWidth(index, max(min(width, max_width), heading))
            elif page.numeric[index] and width > self.table.columnWidth(index):
                self.table.setColumnWidth(index, width)

    def _fetch(self, start: int) -> None:
        if (request := self._shown_request) is None or start == self._fetching:
            return
        self._fetching = start
        call = rows.page, *request[1:], start, _PAGE_LINES
        self._workspace.viewer.ask("row page", request[0], partial(self._fetched, request), *call)

    def _fetched(self, request: object, page: RowPage) -> None:
        if request is self._shown_request:
            self.model.add(page)
            self._fit_columns(page)
            self._fetching = None
            self.table.viewport().update()
            if self._unplayed is not None:
                self._play(self._unplayed)

    def _set_query(self, **changes: Any) -> None:
        self.query = replace(self.query, **changes)
        self.refresh()

    def _header_clicked(self, index: int) -> None:
        """Sort one way, then the other, and then return to the order of the data."""
        title = self.model.first.titles[index]
        first_downwards = title.startswith("Distance")  # The farthest rows are those of interest.
        if title != self.query.sort:
            self._set_query(sort=title, descending=first_downwards)
        elif self.query.descending == first_downwards:
            self._set_query(descending=not first_downwards)
        else:
            self._set_query(sort="", descending=False)

    def _clear_selection(self) -> None:
        self._workspace.runs.select(Selection())

    def _line_chosen(self, current: QModelIndex, previous: QModelIndex) -> None:
        """By the keyboard. A click plays when the button is released, also on the same line."""
        if current.isValid() and not QApplication.mouseButtons():
            self._play(current.row())

    def _line_clicked(self, index: QModelIndex) -> None:
        self._play(index.row())

    def _play(self, line: int) -> None:
        page = self.model.page_of(line)
        self._unplayed = line if page is None else None
        excerpt: Excerpt | None = None if page is None else page.excerpts[line - page.start]
        if excerpt is not None:
            margin = max(0.0, _SHORTEST_SOUND - (excerpt.end - excerpt.start)) / 2
            self._workspace.output.reveal(excerpt)
            self._workspace.output.play_span(excerpt.widened(margin), reveal=False)

    def _ranges(self) -> list[tuple[int, int]]:
        """The first and the last of each run of selected lines."""
        selection = self.table.selectionModel().selection()
        return [(each.top(), each.bottom()) for each in map(selection.at, range(selection.count()))]

    def _ask_label(self) -> None:
        workspace, request, ranges = self._workspace, self._shown_request, self._ranges()
        assert request is not None
        data, dataset = workspace.data, workspace.data.current
        dialog = RelabelDialog(data, sum(last + 1 - first for first, last in ranges), self)

        def apply(tier: str, text: str, found: tuple[Sequence[Interval], float]) -> None:
            if data.current is dataset:
                relabel(data, "relabel rows", tier, found[0], text, found[1])
                done = f"Relabelled {counted(len(found[0]), 'span')} in the tier “{tier}”."
                workspace.messages.confirm(done, Undo=workspace.undo.undo_of_latest())

        def accepted() -> None:
            take = partial(apply, dialog.tier.currentText().strip(), dialog.field.text().strip())
            call = rows.intervals, *request[1:], ranges
            workspace.viewer.ask("relabel", request[0], take, *call, urgent=True)

        dialog.accepted.connect(accepted)
        dialog.open()

    @property
    def has_rows(self) -> bool:
        return self.model.first.count > 0

    def export_to(self, path: Path) -> None:
        """Write the table as it is filtered and sorted."""
        workspace, request = self._workspace, self._shown_request
        assert request is not None
        job = Job("Exporting the rows", tasks.reporting, f"{rows.__name__}:export", *request, path)
        workspace.run_job(job, lambda _: workspace.messages.confirm(f"Saved {path.name}."))
