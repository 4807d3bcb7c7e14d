"""Trains the chosen runs again on one split or on folds, beside the baselines."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from phonotope.charts import palette
from phonotope.charts.plots import bar_chart
from phonotope.charts.scene import INK, Lines, Scene
from phonotope.errors import InputError
from phonotope.experiments import statistics as table
from phonotope.jobs.job import Job
from phonotope.store.run import Run
from phonotope_app.scenes.curves import worded
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Table


def interval(summary: table.Summary | None) -> str:
    return "{:.3f} to {:.3f}".format(*summary.interval) if summary and summary.interval else ""


def _bars(summaries: list[table.Summary]) -> Scene:
    alike = [each for each in summaries if each.metric == summaries[0].metric]
    values, colours = (
        np.array([each.value for each in alike]),
        palette.series(np.arange(len(alike))),
    )
    ends = [[(at, end) for end in each.interval] for at, each in enumerate(alike) if each.interval]
    top = 1.05 * max([*values, *(pair[1][1] for pair in ends)])
    scene = bar_chart([each.name for each in alike], values, colours, worded(alike[0].metric), top)
    scene.layers.append(Lines(np.array(ends).reshape(-1, 2, 2), INK, 2))
    scene.caption = f"Lines are 95% intervals over {alike[0].over}. Split: {alike[0].split}."
    return scene


class TrialsView(QWidget):
    def __init__(self, workspace: Workspace, chosen: Callable[[], list[Run]]) -> None:
        super().__init__()
        self._workspace, self._chosen = workspace, chosen
        self.job: Job | None = None
        self.folds = given(QSpinBox(), minimum=1, maximum=20, value=4, accessibleName="Folds")
        self.folds.setSpecialValueText("one split")
        self.baselines = given(QCheckBox("With baselines"), checked=True)
        self.go = button(
            "Compare the runs", self.start, "Those selected under Runs, or else the last ten"
        )
        self.table, self.plot = Table("Comparison"), Plot(zooms=False)
        self.plot.show_scene(
            Scene(
                message="Trains the runs again on the same speakers, and tests their differences."
            )
        )
        tools = row(label("Folds"), self.folds, self.baselines, self.go, None)
        layout = column(tools, self.table, self.plot, into=self)
        layout.setStretch(1, 2)
        layout.setStretch(2, 3)

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def start(self) -> None:
        runs = self._chosen()
        if not runs:
            raise InputError("Train a run or two first.")
        if self.job is not None and self.job.active:
            self.job.on_news = lambda: None
            self.job.stop()
        names = [run.name for run in runs]
        specs = {
            run.name + f" ({at + 1})" * (names.count(run.name) > 1): replace(run.spec)
            for at, run in enumerate(runs)
        }
        folds = self.folds.value() if self.folds.value() > 1 else None
        settings = {"folds": folds, "baselines": self.baselines.isChecked()}
        self.job = Job(
            "The comparison",
            tasks.streaming,
            "phonotope.experiments.compare:compare",
            specs,
            settings,
        )
        self.job.on_news = self._show
        self._workspace.run_job(self.job)

    def _show(self) -> None:
        assert self.job is not None
        summaries = table.summarise(self.job.items)
        gaps = {each.second: each for each in table.against_best(summaries)}
        rows: list[list[object]] = []
        for each in summaries:
            gap = gaps.get(each.name)
            tested = [gap.mean, gap.p_value] if gap else [None, None]
            rows.append(
                [each.name, worded(each.metric), each.value, interval(each), *tested, each.over]
            )
        rows += [[trial.name, trial.error] for trial in self.job.items if trial.error]
        names = "run", "measure", "value", "95% interval", "behind the best", "paired p", "over"
        self.table.fill(names, rows)
        if summaries:
            self.plot.show_scene(_bars(summaries), fresh=True)
