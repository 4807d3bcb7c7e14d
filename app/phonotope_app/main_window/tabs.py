"""The tabs in the middle. A page is built when it is first shown."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from phonotope.base.arrays import Ints
from phonotope.charts.catalogue import usual_tab_title
from phonotope_app.charts.views.chart import ChartView
from phonotope_app.charts.views.summary import SummaryPanel
from phonotope_app.state.tabs import CHART_TABS, TabFollower, listed_tabs
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, column, given, row, tip


@dataclass(frozen=True)
class TabPage:
    """Declares one of the window's tabs."""

    help: str
    target: str = ""
    """"module:class" below `phonotope_app`, which takes the workspace. Charts need none."""
    strip: bool = True
    """Whether the speech strip has a use under it."""
    in_menu: bool = True


PAGES = {
    "Map": TabPage("The run's map"),
    "Codebook": TabPage("The data, with the run's prototypes or components"),
    "Scores": TabPage("How well the run does, and its mistakes"),
    "Rows": TabPage(
        "Sort, play or relabel the selected rows, in a table", "rows.views.rows_tab:RowsView"
    ),
    "Compare": TabPage(
        "Runs side by side, cross-validation, parameter sweeps and the replication report",
        "compare.views.compare_tab:CompareView",
        strip=False,
    ),
    "Live": TabPage(
        "Have a model listen to the microphone or to a file, keep a take, or teach a language",
        "live.views.live_tab:LiveView",
        strip=False,
    ),
    "Label": TabPage(
        "Label the recordings by ear, or check their labels", "labelling.views.label_tab:LabelView"
    ),
    "Columns": TabPage(
        "The role of each column of the table",
        "datasets.views.columns_tab:ColumnsView",
        in_menu=False,
    ),
    "Paint": TabPage(
        "Paint points to learn from", "datasets.views.paint_tab:Pad", strip=False, in_menu=False
    ),
}
_RENAMED = "Codebook"
"""This tab shows charts of several kinds, and takes its title from the one that it shows."""
_LONGEST_TITLE = "Components"


class _Bar(QTabBar):
    """Each tab's data is its key in PAGES."""

    def tabSizeHint(self, index: int) -> QSize:
        size = super().tabSizeHint(index)
        if self.tabData(index) == _RENAMED:  # A new title must not move the tabs beside it.
            width_of = self.fontMetrics().horizontalAdvance
            size += QSize(max(0, width_of(_LONGEST_TITLE) - width_of(self.tabText(index))), 0)
        return size


class Tabs(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._layout = workspace.layout
        self._follower = TabFollower(workspace)
        self.built: dict[str, Any] = {}
        self.subjects: dict[str, object] = {}
        """By title, what a page takes in place of the workspace."""
        self.bar = given(_Bar(), accessibleName="Views", expanding=False, usesScrollButtons=False)
        self.bar.currentChanged.connect(
            lambda index: self._layout.show_tab(self.bar.tabData(index))
        )
        self.summary = SummaryPanel(workspace)
        self._stack = QStackedWidget()
        self._options = row(None)
        self._option_holders: dict[str, QWidget] = {}
        corner = boxed(self._options)
        corner.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        top = row(self.bar, corner)
        top.setStretch(1, 1)
        top.setContentsMargins(4, 0, 6, 0)
        self.setLayout(layout := column(top, self._stack))
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        add = workspace.actions.section("View/Tabs", "pages")
        for number, (title, page) in enumerate(PAGES.items(), 1):
            if page.in_menu:
                show = partial(self._layout.show_tab, title)
                add(f"view.{title.lower()}", title, show, page.help, f"Ctrl+{number}")
        self._layout.changed.connect(self._show)
        self._layout.chart_wanted.connect(lambda tab, title: self.page(tab).show_chart(title))
        for signal in (workspace.data.changed, workspace.runs.chosen):
            signal.connect(self._show_bar)
        workspace.document.about_to_save.connect(self._store_charts)
        workspace.document.replaced.connect(self._restore_charts)

    @property
    def front(self) -> Any:
        return self.page(self._layout.tab)

    def page(self, title: str) -> Any:
        if title not in self.built:
            page: Any
            if title in CHART_TABS:
                page = ChartView(self._workspace, title)
                page.chart_changed.connect(self._show_bar)
            else:
                kind = resolve_name(f"phonotope_app.{PAGES[title].target}")
                page = kind(self.subjects.get(title, self._workspace))
            self.built[title] = page
            self._stack.addWidget(page)
            options = getattr(page, "options", None)
            if options:
                # In a holder, since the page shows and hides the widget itself.
                self._options.addWidget(holder := boxed(row(options)))
                self._option_holders[title] = holder
                holder.hide()
            self._restore_chart(title)
        return self.built[title]

    def show_trail(self, units: Ints | None) -> None:
        for chart in self._charts().values():
            chart.show_trail(units if chart.isVisible() else None)

    def _charts(self) -> dict[str, ChartView]:
        return {title: page for title, page in self.built.items() if title in CHART_TABS}

    def _show(self) -> None:
        title = self._layout.tab
        if self._layout.on_start_page:
            return
        front = self.page(title)
        self._show_bar()
        for page in self.built.values():
            # Only the page in front may claim room.
            if page is front:
                policy = QSizePolicy.Policy.Preferred
            else:
                policy = QSizePolicy.Policy.Ignored
            page.setSizePolicy(policy, policy)
        self._stack.setCurrentWidget(front)
        for name, holder in self._option_holders.items():
            holder.setVisible(name == title)
        if title in CHART_TABS and not front.isAncestorOf(self.summary):
            front.plot.add_beside(self.summary)
            self.summary.show_for(title)

    def _show_bar(self) -> None:
        bar = self.bar
        tabs = listed_tabs(self._workspace)
        with QSignalBlocker(bar):
            if tabs != [bar.tabData(index) for index in range(bar.count())]:
                while bar.count():
                    bar.removeTab(0)
                for index, tab in enumerate(tabs):
                    bar.addTab(tab)
                    bar.setTabData(index, tab)
                    bar.setTabToolTip(index, tip(PAGES[tab].help))
            bar.setTabText(tabs.index(_RENAMED), self._title_of_renamed_tab())
            bar.setCurrentIndex(tabs.index(self._layout.tab))

    def _title_of_renamed_tab(self) -> str:
        chart = self._charts().get(_RENAMED)
        run = self._workspace.runs.current
        # Behind another tab, a chart is not drawn again, but one that the user chose will return.
        if chart is not None and (self._layout.tab == _RENAMED or chart.title):
            return chart.drawn.tab_title or _RENAMED
        return usual_tab_title(run.history[-1] if run and run.history else None)

    def _store_charts(self) -> None:
        view = self._workspace.project.view
        charts = {
            title: [chart.title, dict(chart.chart_options)]
            for title, chart in self._charts().items()
        }
        view["charts"] = view.get("charts", {}) | charts

    def _restore_chart(self, title: str) -> None:
        chart = self._charts().get(title)
        if chart is not None:
            kept = self._workspace.project.view.get("charts", {}).get(title, ("", {}))
            chart.title = kept[0]
            chart.chart_options = dict(kept[1])
            chart.refresh()

    def _restore_charts(self) -> None:
        for title in self._charts():
            self._restore_chart(title)
