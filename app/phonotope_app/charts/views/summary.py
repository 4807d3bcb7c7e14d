"""What stands beside a run's picture: its learning curves and its scores."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QMenu, QScrollArea, QSizePolicy, QWidget

from phonotope.data.sources import resolve
from phonotope.model.model import Model
from phonotope.results import Scores, first_names, metric
from phonotope_app.charts.abx import lacks_abx, measure_abx
from phonotope_app.charts.scores import closure_note, leading_metrics, listed_metrics
from phonotope_app.charts.views.curves import Curves
from phonotope_app.charts.views.label_mapping import LabelMappingDialog
from phonotope_app.state.opening import score_run
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import boxed, clear, column, label, row, tip
from phonotope_app.widgets.dialogs import ask_open_path, ask_open_paths

_GAP = 5


def _notes(model: Model, scores: Scores) -> list[str]:
    return [note for note in (*scores.notes, closure_note(model, scores)) if note]


class ScoreTable(QWidget):
    """One line for each metric, under a heading that names the dataset."""

    def __init__(self) -> None:
        super().__init__()
        self.heading = label(role="heading", wrap=True)
        self.about = label(wrap=True, role="muted")
        self.values: dict[str, str] = {}
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(0, 1)
        self.setLayout(layout := column(self.heading, self._grid, self.about))
        layout.setSpacing(3)

    def show_scores(
        self, heading: str, model: Model | None, scores: Scores | None, about: str, *, brief: bool
    ) -> None:
        self.values, lines = {}, [about]
        if model is not None and scores is not None:
            if brief:
                names = leading_metrics(model, scores)
            else:
                names = listed_metrics(model, scores)
            self.values = {
                metric(name).title: metric(name).format(scores.metrics[name]) for name in names
            }
            lines.append(f"Of {scores.counted}: {scores.split.description}.")
            notes = _notes(model, scores)
            if brief and notes:
                lines.append("See the notes under Scores.")
            if not brief:
                if scores.split.names:
                    lines.append(f"Held out: {first_names(scores.split.names)}")
                lines += notes
        clear(self._grid)
        for index, (title, value) in enumerate(self.values.items()):
            self._grid.addWidget(label(title, wrap=True), index, 0)
            self._grid.addWidget(label(value, bold=True), index, 1, Qt.AlignmentFlag.AlignRight)
        self.heading.setText(heading)
        self.about.setText(("\n" if brief else "\n\n").join(filter(None, lines)))
        self.setToolTip(tip(scores.description if scores else ""))


class SummaryPanel(QWidget):
    """Beside the Scores tab it has every score and no curves; elsewhere the main scores."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._brief = True
        self._at_end = True
        add = workspace.actions.section("Run", "score")
        add(
            "run.score",
            "Score on…",
            self._offer_datasets,
            "Score this run on any dataset of the project",
            "Ctrl+Shift+T",
            "target",
            enabled=lambda: workspace.model,
        )
        add(
            "run.mapping",
            "Label mapping…",
            self._edit_mapping,
            "See and change which class each label of this dataset counts as",
            icon="swap-horizontal",
            enabled=self._has_mapping,
            menu="",
        )
        add(
            "run.abx",
            "Measure the ABX error",
            partial(measure_abx, workspace),
            "How well the units tell phones apart, within and across speakers",
            icon="ab-testing",
            enabled=lambda: lacks_abx(workspace),
            menu="",
        )
        self.abx = ActionButton(workspace.actions["run.abx"], True)
        self.curves = Curves(workspace, self._room_for_curves)
        self.table = ScoreTable()
        self.score = ActionButton(workspace.actions["run.score"], True)
        self.mapping = ActionButton(workspace.actions["run.mapping"], "Labels…")
        self._buttons = boxed(row(self.score, self.mapping, None))
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.full_table = ScoreTable()
        self._scroller.setWidget(
            inside := boxed(column(self.full_table, row(self.abx, None), None))
        )
        for part in (inside, self._scroller.viewport()):
            part.setAutoFillBackground(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(
            layout := column(self.curves, self.table, self._scroller, self._buttons, None)
        )
        for growing in (self.curves, self._scroller):
            layout.setStretchFactor(growing, 1000)
        layout.setContentsMargins(0, 0, 0, _GAP)
        for signal in (workspace.runs.chosen, workspace.runs.changed, workspace.data.changed):
            signal.connect(self._show)
        workspace.runs.timeline.moved.connect(self._moved)

    def show_for(self, tab: str) -> None:
        self._brief = tab != "Scores"
        self._show()

    def _room_for_curves(self) -> int:
        table = 0
        if self.table.isVisible():
            table = self.table.heightForWidth(self.width())
        buttons = 0
        if self._buttons.isVisible():
            buttons = self._buttons.sizeHint().height() + _GAP
        return self.height() - table - buttons - 2 * _GAP

    def _moved(self) -> None:
        if self._workspace.runs.timeline.at_end != self._at_end:
            self._show()

    def _show(self) -> None:
        workspace = self._workspace
        run = self._workspace.runs.current
        scores = workspace.scores()
        other = workspace.other_dataset
        model = run.model if run else None
        name = scores.dataset if scores else ""
        # Scores name their data after its folder, which the project may list under another name.
        listed = other or (workspace.project.dataset(run.dataset) if run and scores else None)
        if listed:
            name = listed.name
        about = ""
        if model and not model.origin.finished:
            about = "Stopped early."
        if scores is None:
            # A model from a file may bring scores on data of the same name.
            alike = model and model.scores and model.scores.dataset == name
            where = "in this project" if alike else "on this data"
            about = "This model has no scores."
            if other:
                about = f"Not scored {where} yet."
            if model and model.scores and model.scores.metrics:
                main = metric(leading_metrics(model, model.scores)[0])
                value = main.format(model.scores.metrics[main.name])
                about += f"\n\n{main.title} was {value} on {model.scores.description}."
        table = self.table if self._brief else self.full_table
        self._at_end = workspace.runs.timeline.at_end
        heading = "Scores" if self._at_end else "Final scores"
        table.show_scores(
            f"{heading} on {name}" if name else heading, model, scores, about, brief=self._brief
        )
        self.setVisible(run is not None and self.parentWidget() is not None)
        self.curves.setVisible(self._brief)
        self.abx.setVisible(lacks_abx(workspace))
        self.table.setVisible(self._brief and model is not None)
        self._scroller.setVisible(not self._brief and model is not None)
        self._buttons.setVisible(model is not None and (not self._brief or other is not None))

    def _offer_datasets(self) -> None:
        workspace, menu = self._workspace, QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        run = workspace.runs.current
        assert run is not None

        def score(dataset_id: str) -> None:
            dataset = workspace.project.dataset(dataset_id)
            if dataset and workspace.model:
                score_run(workspace, run, dataset)

        def open_and_score(paths: list[str]) -> None:
            if any(paths):
                workspace.data.open(
                    [str(resolve(path)) for path in paths],
                    then=lambda: score_run(workspace, run, workspace.data.current),
                )

        for dataset in workspace.data.every:
            remark = ""
            if dataset.id == run.dataset:
                remark = " (the run's own data)"
            menu.addAction(dataset.name.replace("&", "&&") + remark, partial(score, dataset.id))
        menu.addSeparator()
        menu.addAction("Open a folder…", lambda: open_and_score([ask_open_path(self, True)]))
        menu.addAction("Open files…", lambda: open_and_score(ask_open_paths(self)))
        anchor = self.score if self.score.isVisible() else self.window()
        if anchor is self.score:
            corner = anchor.rect().bottomLeft()
        else:
            corner = anchor.rect().center()
        menu.popup(anchor.mapToGlobal(corner))

    def _has_mapping(self) -> bool:
        run = self._workspace.runs.current
        other = self._workspace.other_dataset
        return bool(run and other and run.classes and self._workspace.data.opened.classes)

    def _edit_mapping(self) -> None:
        LabelMappingDialog(self._workspace, self.window()).open()
