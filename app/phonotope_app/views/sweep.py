"""Tries a grid of parameters around the settings on the right."""

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from phonotope.charts.plots import line_plot
from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope.experiments.grid import FEATURES, Rank, Sweep, ranked
from phonotope.jobs.job import Job
from phonotope.plugin import FrontEndKind, Method, registry
from phonotope.plugin.params import as_typed
from phonotope_app.scenes.curves import worded
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, combo, given, label, offer, row
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Table

_AXES = 3


def _plotted(sweep: Sweep, ranks: list[Rank]) -> Scene:
    """Along the first parameter, with a line for each setting of the others."""
    first, *others = sweep.grid
    ticks, lines = (
        [as_typed(value) for value in sweep.grid[first]],
        dict[str, list[tuple[int, float]]](),
    )
    for rank in ranks:
        name = ", ".join(f"{other}={as_typed(rank.values[other])}" for other in others)
        lines.setdefault(name, []).append((ticks.index(as_typed(rank.values[first])), rank.mean))
    series = {name: tuple(np.array(sorted(lines[name])).T) for name in sorted(lines)}
    scene = line_plot(series, first, f"{worded(ranks[0].metric)} on validation data")
    scene.x_ticks = list(enumerate(ticks))
    scene.bounds = -0.3, scene.bounds[1], len(ticks) - 0.7, scene.bounds[3]
    return scene


class SweepView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._ranks = workspace, list[Rank]()
        self._sweep: Sweep | None = None
        self.job: Job | None = None
        self.names = [combo(f"Parameter {at + 1}", self._hint) for at in range(_AXES)]
        self.values = [given(QLineEdit(), accessibleName=f"Values {at + 1}") for at in range(_AXES)]
        self.seeds = given(QSpinBox(), minimum=1, maximum=100, accessibleName="Seeds")
        self.scheduler = given(
            QLineEdit(), placeholderText="Dask scheduler (optional)", accessibleName="Scheduler"
        )
        self.go = button("Sweep", self.start, "The same sweep goes on where it was interrupted")
        self.best = button(
            "Train the best", self._train_best, "Or the selected one; this run is tested"
        )
        self.table, self.plot = Table("Ranking"), Plot(zooms=False)
        self.plot.show_scene(
            Scene(message="Ranks settings on validation data; the test part is not used.")
        )
        for box in self.names:
            box.setMinimumContentsLength(16)
        tools = row(label("Seeds"), self.seeds, self.scheduler, self.go, self.best)
        results = row(self.table, self.plot)
        results.setStretch(0, 1)
        results.setStretch(1, 1)
        axes = (row(*pair) for pair in zip(self.names, self.values, strict=True))
        column(*axes, tools, results, into=self).setStretch(_AXES + 1, 1)
        workspace.settings_edited.connect(self._offer)

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def showEvent(self, event: QShowEvent) -> None:
        self._offer()

    def start(self) -> None:
        spec, pairs = self._workspace.spec(), zip(self.names, self.values, strict=True)
        texts = {box.currentText(): line.text() or line.placeholderText() for box, line in pairs}
        grid = {name: [v.strip() for v in text.split(",")] for name, text in texts.items() if name}
        if not spec.paths or not grid:
            raise InputError("Open some data, and choose a parameter to vary.")
        sweep = Sweep(spec, grid, tuple(range(spec.seed, spec.seed + self.seeds.value())))
        if self.job is not None and self.job.active:
            self.job.on_news = lambda: None
            self.job.stop()
        settings = {"scheduler": self.scheduler.text().strip() or None}
        job = self.job = Job(
            "The sweep", tasks.streaming, "phonotope.experiments.sweep:run_sweep", sweep, settings
        )
        job.on_news = lambda: self._show(sweep, job)
        self._workspace.with_weights(spec, lambda: self._workspace.run_job(job))

    def _offer(self) -> None:
        if not self.isVisible():
            return
        settings = self._workspace.settings
        method = registry.find(Method, settings["method"])
        self._params = {each.name: each for each in method.params if each.kind != "array"}
        if self._workspace.data.corpus is not None:
            front_end = registry.find(FrontEndKind, settings.get("features") or method.features)
            self._params |= {FEATURES + each.name: each for each in front_end.params}
        for box in self.names:
            offer(box, ["", *(name for name in self._params if name != "random_state")])
        self._hint()

    def _hint(self) -> None:
        """An empty field tries every choice, or else the default."""
        for box, line in zip(self.names, self.values, strict=True):
            each = self._params.get(box.currentText())
            every = (
                ("true", "false") if each and each.kind == "bool" else each.choices if each else ()
            )
            usual = as_typed(each.default) if each else "values, with commas between them"
            line.setPlaceholderText(", ".join(every) or usual)

    def _show(self, sweep: Sweep, job: Job) -> None:
        self._sweep, self._ranks = sweep, ranked(sweep, job.items)
        rows = [
            [*map(as_typed, r.values.values()), r.mean, r.deviation, r.seeds] for r in self._ranks
        ]
        rows += [
            [*map(as_typed, each.values.values()), each.error] for each in job.items if each.error
        ]
        metric = worded(self._ranks[0].metric) if self._ranks else "score"
        self.table.fill([*sweep.grid, metric, "deviation", "seeds"], rows)
        if self._ranks:
            self.plot.show_scene(_plotted(sweep, self._ranks), fresh=True)

    def _train_best(self) -> None:
        if self._sweep is None or not self._ranks:
            raise InputError("There is no ranking yet. Press Sweep first.")
        place = next((at for at in self.table.chosen() if at < len(self._ranks)), 0)
        spec = self._sweep.spec_of(self._ranks[place].values, self._sweep.seeds[0])
        self._workspace.set_settings(spec.to_json())
        self._workspace.train(spec)
