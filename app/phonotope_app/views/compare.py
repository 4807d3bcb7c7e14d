"""The Compare tab: finished runs side by side, and the jobs that weigh methods and settings."""

from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from phonotope.charts.chart_input import ViewState
from phonotope.charts.run_data import RunContext
from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope.experiments import statistics as table
from phonotope.store.run import Run
from phonotope_app.scenes import catalogue
from phonotope_app.scenes.curves import overlaid, series_of, worded
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.experiment import ExperimentView
from phonotope_app.views.sweep import SweepView
from phonotope_app.views.trials import TrialsView, interval
from phonotope_app.widgets.basic import column, combo, label, offer, row
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Table

_MAX_SIDE_BY_SIDE, _MAX_OVERLAID = 3, 10
_SCORES = (
    *("accuracy", "phone_error_rate", "spectral_distortion", "bit_rate", "coverage", "mse"),
    *("quantization_error", "topographic_error", "purity", "pnmi"),
)


def _scores(run: Run) -> dict[str, Any]:
    return dict(run.model.provenance.get("scores", {})) if run.model else {}


def _summary(run: Run) -> table.Summary | None:
    scored = run.model is not None and any(name in _scores(run) for name in _SCORES)
    return table.summary_of(run.name, run.model) if scored and run.model else None


class RunsView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._runs = workspace, list[Run]()
        self.table, self.test = Table("Finished runs"), label(wrap=True)
        self.measure, self.curves = combo("Curve", self._show), Plot()
        self.measure.setMinimumContentsLength(18)
        self.maps = [Plot(zooms=False) for _ in range(_MAX_SIDE_BY_SIDE)]
        self.table.itemSelectionChanged.connect(self._show)
        lower = row(column(row(self.measure, None), self.curves), *self.maps)
        for place in range(lower.count()):
            lower.setStretch(place, 1)
        layout = column(self.table, self.test, lower, into=self)
        layout.setStretch(0, 2)
        layout.setStretch(2, 3)
        workspace.runs.changed.connect(self._fill)

    @property
    def scene(self) -> Scene:
        return self.curves.scene

    def chosen(self) -> list[Run]:
        """The selected runs, or else the last few."""
        runs = [self._runs[at] for at in sorted(self.table.chosen())]
        return runs or self._runs[-_MAX_OVERLAID:]

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def _fill(self) -> None:
        runs = [run for run in self._workspace.runs.every if run.model is not None]
        if not self.isVisible():
            self._runs = runs
            self.table.fill([], [])
            return
        self._runs, scores = runs, [_scores(run) for run in runs]
        names = [name for name in _SCORES if any(name in each for each in scores)]
        rows = []
        for run, own in zip(runs, scores, strict=True):
            known = run.model.provenance if run.model else {}
            spread = interval(_summary(run)) if len(own.get("by_speaker", ())) > 1 else ""
            settings = {k: v for k, v in run.spec.params.items() if not k.startswith("init")}
            details = known.get("seconds"), settings, own.get("split"), run.note
            rows.append([run.name, *map(own.get, names), spread, *details])
        more = "95% over speakers", "seconds", "settings", "split", "note"
        self.table.fill(["run", *map(worded, names), *more], rows)
        self._show()

    def _show(self) -> None:
        runs = self.chosen()[:_MAX_OVERLAID]
        curves = {run.name: list(run.curves) for run in runs}
        offer(
            self.measure, [*dict.fromkeys(name for c in curves.values() for name in series_of(c))]
        )
        empty = Scene(message="Finished runs are compared here.")
        self.curves.show_scene(
            overlaid(curves, self.measure.currentText()) if runs else empty, fresh=True
        )
        self.test.setText(self._paired(runs))
        drawable = [run for run in runs if run.history and not run.missing_plugin()]
        mapped = [run for run in drawable if run.model and run.model.lattice][-len(self.maps) :]
        for place, plot in enumerate(self.maps):
            plot.setVisible(place < len(mapped))
            self._workspace.viewer.drop(f"side {place}")
        for place, run in enumerate(mapped):
            call = catalogue.draw, ViewState(run.history[-1], True), "Map", "", dict[str, str]()
            show = partial(self._show_map, self.maps[place], run.name)
            self._workspace.viewer.ask(f"side {place}", RunContext.of(run), show, *call)

    def _show_map(self, plot: Plot, name: str, drawn: catalogue.Drawn) -> None:
        drawn.scene.caption, drawn.scene.scale = name, None
        plot.show_scene(drawn.scene, fresh=True)

    def _paired(self, runs: list[Run]) -> str:
        summaries = [each for each in map(_summary, runs) if each]
        if len(summaries) != 2:
            return "Select two runs for a paired test."
        try:
            return str(table.paired(*summaries))
        except InputError as error:
            return str(error)


class CompareView(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(documentMode=True)
        self.runs = RunsView(workspace)
        self.trials = TrialsView(workspace, self.runs.chosen)
        self.sweep, self.experiment = SweepView(workspace), ExperimentView(workspace)
        pages = {"Runs": self.runs, "Same split": self.trials, "Sweep": self.sweep}
        for title, page in (pages | {"The paper": self.experiment}).items():
            self.addTab(page, title)

    @property
    def scene(self) -> Scene:
        scene: Scene = getattr(
            self.currentWidget(), "scene", Scene(message="This page has no chart.")
        )
        return scene
