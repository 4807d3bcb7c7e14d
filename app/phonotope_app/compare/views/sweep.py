"""Tries a grid of parameters around the settings of the next run."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import Param, as_typed
from phonotope.base.titles import titled_choices, value_text
from phonotope.charts.scene import Scene
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.experiments.grid import (
    DEFAULT_SEED_COUNT,
    FEATURES,
    FRONT_END,
    Sweep,
    default_seed_count,
    front_end_param,
)
from phonotope.experiments.sweep_ranking import Rank, metric_choices, ranked, verdict
from phonotope.experiments.sweep_report import ranking_scene, unit_metrics
from phonotope.results import METRICS, metric
from phonotope.store.records import SweepRecord
from phonotope_app.compare.views.kept_results import KeptResults
from phonotope_app.state.wording import field_title
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import button, column, combo, given, label, offer, row, tip
from phonotope_app.widgets.disclosure import Disclosure
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Cell, Number, SortableTable, score_cell

_AXES = 3
_UNUSED = "(nothing)"
_HEADINGS = {
    "purity_chance": "Chance purity",
    "pnmi_chance": "Chance PNMI",
    "bitrate": "Bit rate",
    "abx": "ABX across",
    "abx_within": "ABX within",
}
"""Short, so that the measures of speech units stand in view together."""
_ABOUT = "Ranks settings on validation data. The test part is not used."


def variables(method: Method, front_end: FrontEndKind | None) -> dict[str, Param]:
    """What a sweep can vary, by its key in the grid."""
    by_key = {p.name: p for p in method.params if p.kind != "array" and p.name != "random_state"}
    if front_end is not None:
        by_key[FRONT_END] = front_end_param(front_end.name)
        # An advanced text, such as the digest of the weights, has no range of values to try.
        settings = (p for p in front_end.params if not (p.advanced and p.kind == "text"))
        by_key |= {FEATURES + setting.name: setting for setting in settings}
    return by_key


def _title(key: str, param: Param | None) -> str:
    title = field_title(param) if param else key.removeprefix(FEATURES)
    if key.startswith(FEATURES):
        return f"Front end: {title}"
    return title


def _cell(param: Param | None, value: Any) -> Cell:
    text = value_text(param, value) if param else as_typed(value)
    if type(value) in (int, float):
        return Number(text, value)
    return text


def _place(index: int, ranks: list[Rank]) -> str:
    """The place of the rank at that index, such as "1 (tied)" or "4"."""
    if ranks[index].tied and sum(rank.tied for rank in ranks) > 1:
        return "1 (tied)"
    return str(index + 1)


def _usual_values(param: Param) -> str:
    """What an empty field tries: every choice, or else the default."""
    every = (True, False) if param.kind == "bool" else param.choices or (param.default,)
    return ", ".join(value_text(param, choice) for choice in every)


def _typed_values(param: Param, text: str) -> list[str]:
    """A choice may be given by its title or by its name in code. Spaces also separate numbers."""
    names = {title.casefold(): name for name, title in titled_choices(param).items()}
    numbers = param.kind in ("int", "float")
    values = re.split(r"[,;\s]+" if numbers else "[,;]", text.strip(" ,;"))
    return [names.get(typed.casefold(), typed) for typed in map(str.strip, values)]


class SweepView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        results = workspace.results
        self._results = results
        self._ranks = list[Rank]()
        self._keys: dict[str, tuple[str, Param]] = {}
        self.names = [
            combo(f"Parameter {n + 1}", self._hint, help="What to vary") for n in range(_AXES)
        ]
        self.values = [given(QLineEdit(), accessibleName=f"Values {n + 1}") for n in range(_AXES)]
        for box in self.names:
            box.setMinimumContentsLength(24)
        self.seeds = given(QSpinBox(), maximum=100, specialValueText="Auto", accessibleName="Seeds")
        self.seeds.setToolTip(
            tip(
                f"How many times each setting is trained. Auto: {DEFAULT_SEED_COUNT} times, or "
                "once if the method makes no random choices"
            )
        )
        self.scheduler = given(
            QLineEdit(), placeholderText="Dask scheduler (optional)", accessibleName="Scheduler"
        )
        self.scheduler.setToolTip(tip("The address of a cluster; if empty, this computer is used"))
        help = "The same sweep goes on where it was interrupted"
        self.go = given(button("Sweep", self.start, help), role="primary")
        self.best = button("Train the best", self._train_best, "Or the selected one; it is tested")
        self.rank_by = combo(
            "Rank by", self._metric_chosen, help="The metric that ranks the settings"
        )
        self.rank_by.setMinimumContentsLength(16)
        self.kept = KeptResults(results, lambda: workspace.project.sweeps, lambda: results.sweep)
        self.table = SortableTable("Ranking")
        self.plot = Plot(compact=True)
        axes = (
            row(label("Vary"), box, label("over"), line)
            for box, line in zip(self.names, self.values, strict=True)
        )
        tools = row(label("Seeds"), self.seeds, None, self.go)
        advanced = Disclosure("Advanced", "Run the sweep on a cluster", self.scheduler)
        export = ActionButton(workspace.actions["export.table"], "Export…")
        choices = row(self.kept, label("Rank by"), self.rank_by, self.best, export)
        choices.setStretch(0, 1)
        layout = column(*axes, tools, advanced, choices, self.table, self.plot, into=self)
        layout.insertSpacing(_AXES + 2, 4)
        layout.setStretchFactor(self.table, 2)
        layout.setStretchFactor(self.plot, 3)
        workspace.settings.changed.connect(self._offer)
        workspace.data.changed.connect(self._offer)
        results.changed.connect(self._show)
        self._hint()
        self._show()

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def showEvent(self, event: QShowEvent) -> None:
        self._offer()

    def start(self) -> None:
        workspace = self._workspace
        grid = dict[str, list[str]]()
        titles = list[str]()
        for box, line in zip(self.names, self.values, strict=True):
            if box.currentText() in self._keys:
                key, param = self._keys[box.currentText()]
                grid[key] = _typed_values(param, line.text() or line.placeholderText())
                titles.append(box.currentText())
        if not grid:
            raise InputError("Choose a parameter to vary first.")
        spec = workspace.spec()
        method = workspace.settings.method
        seed_count = self.seeds.value() or default_seed_count(spec)
        sweep = Sweep(spec, grid, tuple(range(spec.seed, spec.seed + seed_count)))
        title = f"{method.short_title or method.title}: {', '.join(titles)}"
        dataset = None
        if workspace.data.current:
            dataset = workspace.data.current.id
        begin = partial(
            self._results.start_sweep, sweep, dataset, title, self.scheduler.text().strip()
        )
        self._with_weights(sweep.front_ends() if workspace.data.corpus else [], begin)

    def _with_weights(self, front_ends: list[Features], then: Callable[[], object]) -> None:
        """Call `then` once each download that they need is agreed to and done."""
        missing = [front_end for front_end in front_ends if front_end.missing_weights()]
        if missing:
            self._workspace.with_weights(missing[0], partial(self._with_weights, missing[1:], then))
        else:
            then()

    def _offer(self) -> None:
        if self.isVisible():
            settings = self._workspace.settings
            data = self._workspace.data
            params = variables(settings.method, settings.front_end[0] if data.corpus else None)
            self._keys = {_title(key, param): (key, param) for key, param in params.items()}
            for box in self.names:
                offer(box, [_UNUSED, *self._keys])
            self.go.setEnabled(data.current is not None)
            self._hint()

    def _hint(self) -> None:
        for box, line in zip(self.names, self.values, strict=True):
            _, param = self._keys.get(box.currentText(), ("", None))
            line.setEnabled(param is not None)
            line.setPlaceholderText(_usual_values(param) if param else "")
            choices = ", ".join(titled_choices(param).values()) if param else ""
            about = "The values to try, with commas between them"
            line.setToolTip(tip(f"{about}: {choices}" if choices else about))

    def _show(self) -> None:
        record = self._results.sweep
        self._ranks = []
        metrics = []
        scene = Scene(message=_ABOUT)
        if record is None:
            self.table.fill([], [])
        else:
            sweep = Sweep.of(record)
            self._ranks = ranked(sweep, record.results)
            metrics = [metric.title for metric in metric_choices(sweep, record.results)]
            self._fill(record)
            if self._ranks:
                scene = ranking_scene(sweep, self._ranks, record.metric)
                scene.caption = f"{verdict(self._ranks, record.results)} {scene.caption}".strip()
        offer(self.rank_by, metrics, metric(self._ranks[0].metric).title if self._ranks else "")
        for control in (self.rank_by, self.best):
            control.setEnabled(bool(self._ranks))
        self.plot.show_scene(scene, fresh=True)

    def _fill(self, record: SweepRecord) -> None:
        front_end = registry.find(FrontEndKind, record.spec.chosen_features().name)
        params = variables(registry.find(Method, record.spec.method), front_end)
        means = self._ranks[0].means if self._ranks else {}
        main = self._ranks[0].metric if self._ranks else "score"
        ordered = dict.fromkeys([*unit_metrics(self._ranks), *METRICS])
        others = [name for name in ordered if name in means and name != main]
        repeated = len(record.seeds) > 1

        def cells(values: dict[str, Any]) -> list[Cell]:
            return [_cell(params.get(k), values[k]) if k in values else None for k in record.grid]

        rows = [
            [
                *cells(rank.values),
                Number(_place(index, self._ranks), index),
                score_cell(main, rank.mean),
                *(
                    [score_cell(main, rank.deviation), Number(str(rank.seeds), rank.seeds)]
                    if repeated
                    else []
                ),
                *(score_cell(name, rank.means.get(name)) for name in others),
            ]
            for index, rank in enumerate(self._ranks)
        ]
        titles = [Sweep.of(record).title_of(key) for key in record.grid]
        first, *rest = (_HEADINGS.get(name, metric(name).title) for name in (main, *others))
        spread = ["Deviation", "Seeds"] if repeated else []
        headings = [*titles, "Place", first, *spread, *rest]
        # A setting that cannot be trained fails alike with every seed.
        failed = {
            (repr(result.values), result.error): (result.values, result.error)
            for result in record.results
            if result.error
        }
        if failed:
            # In a column of scores, a long cause would push the others out of view.
            gap = [None] * len([*spread, *rest])
            rows += [
                [*cells(values), None, "failed", *gap, error] for values, error in failed.values()
            ]
            headings.append("Why it failed")
        self.table.fill(headings, rows, self.table.chosen())

    def _metric_chosen(self) -> None:
        record = self._results.sweep
        if record is not None:
            choices = metric_choices(Sweep.of(record), record.results)
            self._results.rank_by(record, choices[self.rank_by.currentIndex()].name)

    def _train_best(self) -> None:
        record = self._results.sweep
        assert record is not None
        index = next((row for row in self.table.chosen() if row < len(self._ranks)), 0)
        spec = Sweep.of(record).spec_of(self._ranks[index].values, record.seeds[0])
        self._workspace.settings.show(spec.to_json())
        self._workspace.train(spec)
