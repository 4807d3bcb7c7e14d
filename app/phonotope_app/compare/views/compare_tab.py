"""The Compare tab: finished runs side by side, and the jobs that test methods and settings."""

from contextlib import suppress
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from phonotope.charts import catalogue
from phonotope.charts.chart_input import ViewState
from phonotope.charts.curves import metric_title, overlaid, series_of
from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope.experiments import ranking
from phonotope.results import METRICS, Scores, metric
from phonotope.store.run import Run
from phonotope_app.compare.views.experiment import ExperimentView
from phonotope_app.compare.views.sweep import SweepView
from phonotope_app.compare.views.trials import TrialsView, difference_text, interval_text
from phonotope_app.state.wording import settings_of
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, combo, label, offer, row, tip
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Cell, Number, SortableTable, score_cell

_MAX_SIDE_BY_SIDE = 3
_MAX_OVERLAID = 10


def _summary(run: Run) -> ranking.Summary | None:
    with suppress(InputError):
        if run.model:
            return ranking.summary_of(run.name, run.model)
        return None
    return None


def differing_settings(runs: list[Run]) -> dict[str, list[str | None]]:
    """Each setting on which two of the runs differ, with every run's value."""
    by_run = [settings_of(run) for run in runs]
    titles = dict.fromkeys(title for settings in by_run for title in settings)
    columns = {title: [settings.get(title) for settings in by_run] for title in titles}
    return {title: values for title, values in columns.items() if len(set(values) - {None}) > 1}


class RunsView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._listed = list[Run]()
        self.table = SortableTable("Finished runs", "Select runs to compare them; a heading sorts")
        self.test = label(wrap=True, role="muted")
        self.measure = combo("Curve", self._show, help="The learning curve that is compared")
        self.measure.setMinimumContentsLength(20)
        self.curves = Plot(compact=True)
        self.maps = [Plot(compact=True) for _ in range(_MAX_SIDE_BY_SIDE)]
        self.table.itemSelectionChanged.connect(self._selected)
        lower = row(column(row(self.measure, None), self.curves), *self.maps)
        for index in range(lower.count()):
            lower.setStretch(index, 2 if index else 3)
        layout = column(self.table, self.test, lower, into=self)
        layout.setStretch(0, 2)
        layout.setStretch(2, 3)
        workspace.runs.changed.connect(self._fill)
        workspace.results.evaluations_changed.connect(self._fill)

    @property
    def scene(self) -> Scene:
        return self.curves.scene

    def chosen(self) -> list[Run]:
        """The selected runs, or else the last few."""
        finished = [run for run in self._workspace.runs.every if run.model is not None]
        selected = [run for run in self._workspace.results.runs_to_compare if run in finished]
        return selected or finished[-_MAX_OVERLAID:]

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def _selected(self) -> None:
        runs = (self._listed[index] for index in self.table.chosen())
        self._workspace.results.runs_to_compare = list(dict.fromkeys(runs))
        self._show()

    def _scored(self, run: Run) -> list[tuple[str, Scores | None, ranking.Summary | None]]:
        """A row for its own split, and one for each other dataset that it was scored on."""
        workspace = self._workspace
        scores = run.model.scores if run.model else None
        trained_on = workspace.project.dataset(run.dataset)
        rows = [
            (
                trained_on.name if trained_on else scores.dataset if scores else "",
                scores,
                _summary(run),
            )
        ]
        for dataset in workspace.data.every:
            other = workspace.results.scores(run, dataset)
            if other is not None:
                rows.append((dataset.name, other, None))
        return rows

    def _fill(self) -> None:
        if not self.isVisible():
            return
        runs = [run for run in self._workspace.runs.every if run.model is not None]
        entries = [(index, *score) for index, run in enumerate(runs) for score in self._scored(run)]
        present = {name for _, _, scores, _ in entries if scores for name in scores.metrics}
        names = [n for n in METRICS if n in present and metric(n).higher_is_better is not None]
        with_interval = {s.metric for *_, s in entries if s and s.interval and s.over == "speakers"}
        settings = differing_settings(runs)
        headings = list[str]()
        rows = list[list[Cell]]()
        for name in names:
            headings.append(metric(name).title)
            if name in with_interval:
                headings.append(f"{metric(name).title}: 95% interval\nof the speakers' mean")
        for index, dataset, scores, summary in entries:
            run, cells = runs[index], list[Cell]()
            for name in names:
                cells.append(score_cell(name, scores.metrics.get(name) if scores else None))
                if name in with_interval:
                    cells.append(
                        interval_text(summary) if summary and summary.metric == name else ""
                    )
            seconds = run.model.origin.seconds if run.model else 0.0
            details = (
                Number(f"{seconds:.1f} s", seconds),
                scores.description if scores else "",
                run.note,
            )
            head = run.name, dataset, scores.split.part if scores else ""
            rows.append(
                [
                    *head,
                    *cells,
                    *(run_settings[index] for run_settings in settings.values()),
                    *details,
                ]
            )
        self._listed = [runs[index] for index, *_ in entries]
        selected = self._workspace.results.runs_to_compare
        last = "Training time", "What was scored", "Note"
        self.table.fill(
            ["Run", "Dataset", "Part", *headings, *settings, *last],
            rows,
            [index for index, run in enumerate(self._listed) if run in selected],
        )
        self._show()

    def _show(self) -> None:
        runs = self.chosen()[:_MAX_OVERLAID]
        curves = {run.name: list(run.curves) for run in runs}
        names = {
            metric_title(name): name for points in curves.values() for name in series_of(points)
        }
        offer(self.measure, list(names))
        self.measure.setEnabled(bool(names))
        scene = Scene(
            message="These runs have no learning curves."
            if runs
            else "Finished runs are compared here."
        )
        if names:
            scene = overlaid(curves, names[self.measure.currentText()])
        self.curves.show_scene(scene, fresh=True)
        self.test.setText(_paired(runs))
        drawable = [run for run in runs if run.history and not run.missing_plugin()]
        mapped = [run for run in drawable if run.model and run.model.lattice][-len(self.maps) :]
        for index, plot in enumerate(self.maps):
            plot.setVisible(index < len(mapped))
            self._workspace.viewer.drop(f"side {index}")
        for index, run in enumerate(mapped):
            call = catalogue.draw, ViewState(run.history[-1], True), "Map", "", dict[str, str]()
            show = partial(self._show_map, self.maps[index], run.name)
            self._workspace.viewer.ask(f"side {index}", run.for_views(), show, *call)

    def _show_map(self, plot: Plot, name: str, drawn: catalogue.Drawn) -> None:
        drawn.scene.caption = name
        drawn.scene.scale = None
        drawn.scene.legend = []
        plot.show_scene(drawn.scene, fresh=True)


def _paired(runs: list[Run]) -> str:
    summaries = [summary for summary in map(_summary, runs) if summary]
    if len(summaries) != 2:
        return "Select two runs for a paired test."
    try:
        return difference_text(ranking.paired(*summaries))
    except InputError as error:
        return str(error)


class CompareView(QTabWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.tabBar().setAccessibleName("Kinds of comparison")
        self.runs = RunsView(workspace)
        self.trials = TrialsView(workspace, self.runs.chosen)
        self.sweep = SweepView(workspace)
        self.experiment = ExperimentView(workspace)
        pages = {
            "Side by side": (self.runs, "The finished runs' scores, settings, curves and maps"),
            "Cross-validation": (self.trials, "Train runs again on the same folds, and test them"),
            "Parameter sweep": (self.sweep, "Try many settings, and rank them"),
            "Replication report": (self.experiment, "The published mixture-of-experts study"),
        }
        for title, (page, help) in pages.items():
            self.setTabToolTip(self.addTab(page, title), tip(help))

    @property
    def scene(self) -> Scene:
        empty = Scene(message="This page has no chart.")
        scene: Scene = getattr(self.currentWidget(), "scene", empty)
        return scene
