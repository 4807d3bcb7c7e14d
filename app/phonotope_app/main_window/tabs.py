"""The tabs in the middle. A page is built when it is first shown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from phonotope.base.arrays import Ints
from phonotope.store.run import Run
from phonotope_app.charts.views.chart import ChartView
from phonotope_app.charts.views.summary import Summary
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, column, given, row, tip


@dataclass(frozen=True)
class Page:
    target: str
    """"module:class" below `phonotope_app`, which takes the workspace."""
    help: str
    listed: Callable[[Workspace], object] = lambda _: True
    """Whether its tab is there while another is in front."""
    strip: bool = True
    """Whether the speech strip has a use under it."""


_CHART = "charts.views.chart:ChartView"
PAGES = {
    "Map": Page(_CHART, "The run's map"),
    "Codebook": Page(_CHART, "The prototypes among the data"),
    "Scores": Page(_CHART, "How well the run does, and its mistakes"),
    "Rows": Page("rows.views.rows_tab:RowsView", "The rows behind the selection, as a table"),
    "Compare": Page(
        "compare.views.compare_tab:CompareView", "Runs side by side, tests and sweeps", strip=False
    ),
    "Live": Page("live.views.live_tab:LiveView", "A model listens to the microphone", strip=False),
    "Label": Page(
        "labelling.views.label_tab:LabelView", "Label the recordings by ear, or check their labels"
    ),
    "Columns": Page(
        "datasets.views.columns_tab:ColumnsView",
        "The role of each column of the table",
        lambda w: w.data.opened.table,
    ),
    "Paint": Page(
        "datasets.views.paint_tab:Pad",
        "Paint points to learn from",
        lambda w: any("drawings" in path for path in w.data.paths),
        strip=False,
    ),
}
_RUN_TABS = ("Map", "Codebook", "Scores", "Rows")


def best_tab(run: Run) -> str:
    """The tab that shows most of a run."""
    snapshot = run.history[-1]
    drawn = snapshot.prototypes is not None or "components" in snapshot.arrays
    return "Map" if snapshot.lattice else "Codebook" if drawn or run.model is None else "Scores"


class Tabs(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._layout = workspace, workspace.layout
        self.built: dict[str, Any] = {}
        self.subjects: dict[str, object] = {}
        """By title, what a page takes in place of the workspace."""
        self.bar = given(
            QTabBar(), accessibleName="Views", expanding=False, usesScrollButtons=False
        )
        self.bar.currentChanged.connect(
            lambda index: self._layout.show_tab(self.bar.tabText(index))
        )
        self.summary, self._stack, self._options = Summary(workspace), QStackedWidget(), row(None)
        self._option_holders: dict[str, QWidget] = {}
        corner = boxed(self._options)
        corner.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        top = row(self.bar, corner)
        top.setStretch(1, 1)
        top.setContentsMargins(4, 0, 6, 0)
        self.setLayout(layout := column(top, self._stack))
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        self._last_switch: tuple[Run | None, str] = None, ""
        self._new_run: Run | None = None
        add = workspace.actions.section("View/Tabs", "pages")
        for number, title in enumerate(PAGES, 1):
            if PAGES[title].listed is Page.listed:
                add(
                    f"view.{title.lower()}",
                    title,
                    partial(self._layout.show_tab, title),
                    PAGES[title].help,
                    f"Ctrl+{number}",
                )
        self._layout.changed.connect(self._show)
        self._layout.chart_wanted.connect(lambda tab, title: self.page(tab).show_chart(title))
        workspace.data.changed.connect(self._show)
        workspace.runs.added.connect(self._run_added)
        workspace.runs.timeline.moved.connect(self._switch_to_best_tab)
        workspace.document.about_to_save.connect(self._store_view)
        workspace.document.replaced.connect(self._restore_view)

    @property
    def front(self) -> Any:
        return self.page(self._layout.tab)

    def page(self, title: str) -> Any:
        if title not in self.built:
            target = PAGES[title].target
            kind = resolve_name(f"phonotope_app.{target}")
            subject = self.subjects.get(title, self._workspace)
            page = kind(self._workspace, title) if target == _CHART else kind(subject)
            self.built[title] = page
            self._stack.addWidget(page)
            if options := getattr(page, "options", None):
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
        return {title: page for title, page in self.built.items() if PAGES[title].target == _CHART}

    def _show(self) -> None:
        workspace, title = self._workspace, self._layout.tab
        if self._layout.on_start_page:
            return
        if title == "Columns" and not workspace.data.opened.table and not workspace.data.job:
            self._layout.show_tab("Map")
            return
        titles = [each for each, page in PAGES.items() if each == title or page.listed(workspace)]
        with QSignalBlocker(self.bar):
            if titles != [self.bar.tabText(index) for index in range(self.bar.count())]:
                while self.bar.count():
                    self.bar.removeTab(0)
                for each in titles:
                    self.bar.setTabToolTip(self.bar.addTab(each), tip(PAGES[each].help))
            self.bar.setCurrentIndex(titles.index(title))
        page = self.page(title)
        for each in self.built.values():
            # Only the page in front may claim room.
            policy = QSizePolicy.Policy.Preferred if each is page else QSizePolicy.Policy.Ignored
            each.setSizePolicy(policy, policy)
        self._stack.setCurrentWidget(page)
        for name, holder in self._option_holders.items():
            holder.setVisible(name == title)
        if title in self._charts() and not page.isAncestorOf(self.summary):
            page.plot.add_beside(self.summary)
            self.summary.show_for(title)

    def _run_added(self, run: Run) -> None:
        """A new run is always shown, whichever tab was in front."""
        self._new_run = run
        self._layout.show_tab(self._layout.tab if self._layout.tab in _RUN_TABS else "Codebook")
        self._switch_to_best_tab()

    def _switch_to_best_tab(self) -> None:
        """Once for each run, leave a tab that cannot show it for one that can."""
        run, tab = self._workspace.runs.current, self._layout.tab
        if run is None or not run.history or (run, best_tab(run)) == self._last_switch:
            return
        best = best_tab(run)
        self._last_switch = run, best
        stays = tab in ("Scores", "Rows") and run is not self._new_run
        if tab in ("Map", "Codebook", "Columns", "Paint") or (tab in _RUN_TABS and not stays):
            self._layout.show_tab(best)

    def _store_view(self) -> None:
        view = self._workspace.project.view
        charts = {title: [c.title, dict(c.chart_options)] for title, c in self._charts().items()}
        view |= {"tab": self._layout.tab, "charts": view.get("charts", {}) | charts}

    def _restore_chart(self, title: str) -> None:
        if (chart := self._charts().get(title)) is not None:
            kept = self._workspace.project.view.get("charts", {}).get(title, ("", {}))
            chart.title, chart.chart_options = kept[0], dict(kept[1])
            chart.refresh()

    def _restore_view(self) -> None:
        project, run = self._workspace.project, self._workspace.runs.current
        for title in self._charts():
            self._restore_chart(title)
        if not (project.datasets or project.runs):
            self._layout.show_start_page()
        elif project.view.get("tab") in (*_RUN_TABS, "Compare", "Label"):
            self._layout.show_tab(project.view["tab"])
        else:
            self._layout.show_tab(best_tab(run) if run and run.history else "Map")
