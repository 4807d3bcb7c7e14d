"""The selection's sound, spectrum and classes."""

from functools import partial

from PySide6.QtWidgets import QWidget

from phonotope.charts.chart_input import Selection
from phonotope.charts.scene import Scene
from phonotope.data.rows.excerpts import Excerpt
from phonotope_app.scenes import inspection
from phonotope_app.scenes.inspection import Inspection
from phonotope_app.state.actions import Action
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import button, column, label, row
from phonotope_app.widgets.canvas import Canvas

_NOTHING = Inspection(
    "Nothing is selected",
    "Click a cell or a point, or draw around several, to see and hear what they stand for. "
    "Hold Shift to add to the selection.",
)
_PLOT_LINES = 11


class Inspector(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.shown = workspace, _NOTHING
        self.excerpts: list[Excerpt] = []
        """Those that were played last."""
        self.title, self.text = label(wrap=True, bold=True), label(wrap=True)
        play = Action(
            "selection.play",
            "Play the selection",
            self._play,
            "Hear real examples of what is selected",
            menu="Sound",
            shortcut="Shift+Space",
            icon="volume-high",
            enabled=lambda: self.shown.audible,
        )
        self.play = ActionButton(workspace.actions.add(play), text="Play")
        self.spectrum, self.classes = Canvas(), Canvas()
        heading = row(self.title, self.play)
        heading.setStretch(0, 1)
        show_rows = partial(workspace.layout.show_tab, "Rows")
        self.rows = button("List the rows", show_rows, "Show the selected rows in a table")
        layout = self._column = column(
            heading, self.text, self.spectrum, self.classes, row(self.rows, None), None, into=self
        )
        for canvas, name in ((self.spectrum, "Spectrum"), (self.classes, "Classes")):
            canvas.setAccessibleName(f"{name} of the selection")
            canvas.setMaximumHeight(_PLOT_LINES * self.fontMetrics().height())
            layout.setStretchFactor(canvas, 100)
        workspace.runs.selection_changed.connect(self._selection_changed)
        workspace.runs.chosen.connect(self._inspect)
        self._show(_NOTHING)

    def add_under_title(self, widget: QWidget) -> None:
        self._column.insertWidget(1, widget)

    def _selection_changed(self) -> None:
        self._play()
        self._inspect()

    def _play(self) -> None:
        """Requests the selection's examples ahead of all drawing, and plays them when they come."""
        workspace = self._workspace
        shown_run, view_state = workspace.shown_run(), workspace.runs.view_state
        if shown_run is not None and view_state.selection:
            if workspace.data.corpus is not None:
                workspace.output.player.prepare()
            take, call = (
                partial(self._hear, view_state.selection),
                (inspection.examples, view_state),
            )
            workspace.viewer.ask("examples", shown_run, take, *call, urgent=True)

    def _hear(self, selection: Selection, excerpts: list[Excerpt]) -> None:
        if selection == self._workspace.runs.selection:
            self.excerpts = excerpts
            self._workspace.output.play_examples(excerpts)

    def _inspect(self) -> None:
        workspace = self._workspace
        shown_run, view_state = workspace.shown_run(), workspace.runs.view_state

        def take(shown: Inspection) -> None:
            if view_state.selection == workspace.runs.selection:
                self._show(shown)

        if shown_run is None or not view_state.selection:
            self._show(_NOTHING)
        else:
            workspace.viewer.ask("inspection", shown_run, take, inspection.inspect, view_state)

    def _show(self, shown: Inspection) -> None:
        self.shown = shown
        self.title.setText(shown.title)
        self.text.setText(shown.text)
        self.play.setVisible(shown.audible)
        self.rows.setVisible(shown is not _NOTHING)
        for canvas, scene in ((self.spectrum, shown.spectrum), (self.classes, shown.classes)):
            canvas.setVisible(scene is not None)
            canvas.show_scene(scene or Scene(), fresh=True)
