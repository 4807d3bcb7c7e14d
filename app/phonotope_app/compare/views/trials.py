"""Trains the chosen runs again on one split or on folds, beside the baselines."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from phonotope.base import registry
from phonotope.base.descriptors import Method
from phonotope.charts import palette
from phonotope.charts.plots import bar_chart
from phonotope.charts.scene import INK, Lines, Scene
from phonotope.experiments import ranking
from phonotope.experiments.ranking import Difference, Summary
from phonotope.results import metric
from phonotope.store.run import Run
from phonotope_app.compare.views.kept_results import KeptResults
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row, tip
from phonotope_app.widgets.plot import Plot
from phonotope_app.widgets.table import Cell, Number, SortableTable, score_cell

_ABOUT = "Trains the runs again on the same folds, and tests their differences."


def interval_text(summary: Summary) -> str:
    return " to ".join(map(metric(summary.metric).format, summary.interval or ()))


def _title(name: str) -> str:
    """A run's name, with a baseline's method written by its title and not its code name."""
    for method in registry.every(Method):
        if method.baseline and name == ranking.baseline_name(method):
            return f"{method.short_title or method.title} (baseline)"
    return name


def _gap_text(name: str, value: float) -> str:
    if metric(name).unit == "%":
        text = f"{100 * value:+.1f} points"
    else:
        text = f"{value:+.3g}"
    return text.replace("-", "−")


def _p_text(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    return f"p = {p_value:.2g}"


def difference_text(gap: Difference) -> str:
    title = metric(gap.metric).title
    text = f"{title} of {gap.first}, less that of {gap.second}: {_gap_text(gap.metric, gap.mean)}."
    if gap.interval is None or gap.p_value is None:
        return f"{text} A test needs two or more held-out speakers, or cross-validation."
    ends = " to ".join(_gap_text(gap.metric, end) for end in gap.interval)
    return (
        f"{text} 95% interval {ends}; {_p_text(gap.p_value)}, paired over {gap.count} {gap.over}."
    )


def _bars(summaries: list[Summary]) -> Scene:
    """The bars are numbered, since the runs' names are long."""
    first = summaries[0]
    measure = metric(summaries[0].metric)
    alike = [summary for summary in summaries if summary.metric == first.metric]
    factor = 100 if measure.unit == "%" else 1
    unit = f" ({measure.unit})" if measure.unit else ""
    values = factor * np.array([summary.value for summary in alike])
    spans = [
        [(x, factor * y) for y in summary.interval]
        for x, summary in enumerate(alike)
        if summary.interval
    ]
    top = 1.05 * max([*values, *(span[1][1] for span in spans)])
    numbers = [str(x + 1) for x in range(len(alike))]
    colours = palette.series(np.arange(len(alike)))
    scene = bar_chart(numbers, values, colours, measure.title + unit, top)
    scene.layers.append(Lines(np.array(spans).reshape(-1, 2, 2), INK, 2))
    scene.legend = [
        (f"{x + 1}. {_title(summary.name)}", palette.SERIES[x % len(palette.SERIES)])
        for x, summary in enumerate(alike)
    ]
    lines = ""
    if spans:
        lines = f"Lines are 95% intervals over {first.over}. "
    scene.caption = f"{lines}Scored on {first.dataset}: {first.split}."
    scene.caption = " ".join([scene.caption, *ranking.incomparable(summaries)])
    if any(summary.model_labelled for summary in alike):
        scene.mark_model_labelled()
    return scene


class TrialsView(QWidget):
    def __init__(self, workspace: Workspace, chosen: Callable[[], list[Run]]) -> None:
        super().__init__()
        results = self._results = workspace.results
        self._chosen = chosen
        self.folds = given(QSpinBox(), minimum=1, maximum=20, value=4, accessibleName="Folds")
        given(
            self.folds, specialValueText="One split", toolTip=tip("Each fold is the test part once")
        )
        self.baselines = given(QCheckBox("With baselines"), checked=True)
        self.baselines.setToolTip(tip("Add k nearest neighbours and the commonest class"))
        help = "Those selected under Side by side, or else the last ten"
        self.go = given(button("Compare the runs", self.start, help), role="primary")
        self.kept = KeptResults(
            results, lambda: workspace.project.comparisons, lambda: results.comparison
        )
        self.table = SortableTable("Comparison")
        self.plot = Plot(compact=True)
        tools = row(label("Folds"), self.folds, self.baselines, self.go, None, self.kept)
        tools.setStretch(5, 20)
        layout = column(tools, self.table, self.plot, into=self)
        layout.setStretch(1, 2)
        layout.setStretch(2, 3)
        results.changed.connect(self._show)
        workspace.runs.changed.connect(self._enable)
        self._show()
        self._enable()

    @property
    def scene(self) -> Scene:
        return self.plot.scene

    def start(self) -> None:
        folds = self.folds.value() if self.folds.value() > 1 else None
        self._results.compare(self._chosen(), folds=folds, baselines=self.baselines.isChecked())

    def _enable(self) -> None:
        self.go.setEnabled(bool(self._chosen()))

    def _show(self) -> None:
        if self._results.comparison:
            trials = self._results.comparison.trials
        else:
            trials = []
        summaries = ranking.summarise(trials)
        gaps = {difference.second: difference for difference in ranking.against_best(summaries)}
        rows: list[list[Cell]] = []
        for summary in summaries:
            gap = gaps.get(summary.name)
            score = score_cell(summary.metric, summary.value)
            behind = None
            if gap:
                behind = Number(_gap_text(gap.metric, -gap.mean), -gap.mean)
            p = None
            if gap and gap.p_value is not None:
                p = Number(_p_text(gap.p_value).removeprefix("p ").removeprefix("= "), gap.p_value)
            rows.append(
                [
                    _title(summary.name),
                    metric(summary.metric).title,
                    score,
                    interval_text(summary),
                    behind,
                    p,
                    summary.over,
                ]
            )
        rows += [[_title(trial.name), trial.error] for trial in trials if trial.error]
        names = "Run", "Metric", "Mean", "95% interval", "Against the best", "Paired p", "Mean over"
        self.table.fill(names, rows)
        self.plot.show_scene(_bars(summaries) if summaries else Scene(message=_ABOUT), fresh=True)
