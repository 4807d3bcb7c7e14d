"""The list of runs, each with its dataset and main score."""

from PySide6.QtWidgets import QWidget

from phonotope.results import Metric, Scores, metric
from phonotope.store.run import Run
from phonotope_app.charts.scores import leading_metrics
from phonotope_app.state.runs import STOPPED
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import column, label
from phonotope_app.widgets.entry_list import EntryList, ListItem

_SHORT_TITLES = {
    "accuracy": "acc.",  # Without it, "Training 38.6%" reads as a run's progress.
    "quantization_error": "QE",
    "phone_error_rate": "PER",
    "spectral_distortion": "SD",
}
_STATES = {"": ("timer-sand", "training"), STOPPED: ("stop-circle-outline", "stopped")}
"""The icon and the word for a run without a model, by its error."""


def _score_text(scores: Scores, main: Metric) -> str:
    """Such as "Test acc. 61.2%" or "Training QE 4.44", so that neither is taken for the other."""
    title = _SHORT_TITLES.get(main.name, main.title)
    value = main.format(scores.metrics[main.name])
    return " ".join(filter(None, [scores.split.part, title, value]))


class RunsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._runs = workspace.runs
        self.list = EntryList(
            "Runs",
            "Select a run to see its settings, data and results",
            lambda index: workspace.select_run(self._runs.every[index]),
            self._renamed,
        )
        self._empty = label("Press Train, and the run appears here.", wrap=True, role="muted")
        layout = column(label("Runs", role="heading"), self._empty, self.list, into=self)
        layout.setContentsMargins(8, 6, 4, 4)
        layout.setStretch(2, 1)
        for signal in (self._runs.changed, self._runs.chosen, workspace.data.list_changed):
            signal.connect(self._show)

    def _entry(self, run: Run) -> ListItem:
        dataset = self._workspace.project.dataset(run.dataset)
        model = run.model
        if model is None:
            icon, state = _STATES.get(run.error, ("alert-circle-outline", "failed"))
            return ListItem(
                icon, run.name, f"{dataset.name} · {state}" if dataset else state, run.error
            )
        icon = "chart-scatter-plot"
        if model.lattice:
            icon = "hexagon-multiple-outline"
        scores = model.scores
        if scores is None or not scores.metrics:
            return ListItem(icon, run.name, dataset.name if dataset else "", run.note)
        main = metric(leading_metrics(model, scores)[0])
        score = _score_text(scores, main)
        detail = " · ".join(filter(None, [score, dataset.name if dataset else scores.dataset]))
        return ListItem(
            icon, run.name, detail, f"{main.title} on {scores.description}\n{run.note}".strip()
        )

    def _show(self) -> None:
        every, current = self._runs.every, self._runs.current
        index = every.index(current) if current in every else None
        self.list.show_entries([self._entry(run) for run in every], index)
        self._empty.setVisible(not every)

    def _renamed(self, index: int, name: str) -> None:
        self._runs.rename(self._runs.every[index], name)
        self._show()
