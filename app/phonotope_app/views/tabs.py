"""The tabs in the middle, and which of them comes to the front."""

from PySide6.QtWidgets import QTabWidget, QWidget

from phonotope.arrays import Ints
from phonotope.charts.chart_input import ViewState
from phonotope.charts.run_data import RunContext
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.chart import ChartView
from phonotope_app.views.columns import ColumnsView
from phonotope_app.views.compare import CompareView
from phonotope_app.views.live import LiveView
from phonotope_app.views.pad import Pad

_ON_REQUEST = ("Table", "Paint", "Dimensions")


class _WithoutData(ChartView):
    def subject(self) -> tuple[RunContext, ViewState]:
        return RunContext("nothing", RunSpec(method="", paths=())), ViewState()


class Tabs(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.charts = {
            title: ChartView(workspace, title) for title in ("Map", "Codebook", "Scores")
        }
        self.compare, self.live, self.pad = (
            CompareView(workspace),
            LiveView(workspace),
            Pad(workspace),
        )
        self.columns, self.dimensions = (
            ColumnsView(workspace),
            _WithoutData(workspace, "Dimensions"),
        )
        self.pages: dict[str, QWidget] = {**self.charts, "Compare": self.compare, "Live": self.live}
        self.pages |= {"Table": self.columns, "Paint": self.pad, "Dimensions": self.dimensions}
        for title, page in self.pages.items():
            self.setTabVisible(self.addTab(page, title), title not in _ON_REQUEST)
        self._steered_for: tuple[Run | None, str] = None, ""
        self._paths: tuple[str, ...] = ()
        workspace.data.changed.connect(self._data_changed)
        workspace.runs.timeline.moved.connect(self._steer)
        workspace.document.before_save.connect(self._remember)
        workspace.document.replaced.connect(self._restore)

    @property
    def title(self) -> str:
        return self.tabText(self.currentIndex())

    def show_page(self, title: str) -> None:
        self.setTabVisible(self.indexOf(self.pages[title]), True)
        self.setCurrentWidget(self.pages[title])

    def show_trail(self, units: Ints | None) -> None:
        for chart in self.charts.values():
            chart.show_trail(units if chart.isVisible() else None)

    def _data_changed(self) -> None:
        data = self._workspace.data
        self.setTabVisible(self.indexOf(self.columns), data.opened.table is not None)
        new, self._paths = data.paths != self._paths, data.paths
        used = any(run.spec.paths == data.paths for run in self._workspace.runs.every)
        if new and not used and self.title not in ("Paint", "Live"):
            self.show_page("Table" if data.opened.table else "Map")

    def _steer(self) -> None:
        """Once for each run, leave a tab that cannot show it for one that can."""
        run = self._workspace.runs.current
        if run is None or not run.history:
            return
        snapshot = run.history[-1]
        drawn = snapshot.prototypes is not None or "components" in snapshot.arrays
        best = "Map" if snapshot.lattice else "Codebook" if drawn or run.model is None else "Scores"
        if (run, best) != self._steered_for:
            self._steered_for = run, best
            if self.title in ("Map", *_ON_REQUEST) or (
                self.title == "Codebook" and best != "Codebook"
            ):
                self.show_page(best)

    def _remember(self) -> None:
        charts = {
            title: [chart.title, dict(chart.chart_options)] for title, chart in self.charts.items()
        }
        self._workspace.project.view |= {"tab": self.title, "charts": charts}

    def _restore(self) -> None:
        view = self._workspace.project.view
        for title, chart in self.charts.items():
            chart.title, chart.chart_options = view.get("charts", {}).get(title, ("", {}))
            chart.refresh()
        if view.get("tab") in (*self.charts, "Compare"):
            self.show_page(view["tab"])
