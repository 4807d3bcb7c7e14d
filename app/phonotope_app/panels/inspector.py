"""The selection's spectrum, classes and sound."""

from PySide6.QtWidgets import QWidget

from phonotope.charts.scene import Scene
from phonotope_app.scenes import inspection
from phonotope_app.scenes.inspection import Inspection
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, label, row
from phonotope_app.widgets.canvas import Canvas

_NOTHING = Inspection("Click a cell, or draw around several, to see and hear what it stands for.")


class Inspector(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.shown = workspace, _NOTHING
        self.text, self.play = label(wrap=True), button("Play", self._play, "Its real examples")
        self.shape, self.shares = Canvas(zooms=False), Canvas(zooms=False)
        layout = column(
            row(label("Selection", bold=True), None, self.play),
            self.text,
            self.shape,
            self.shares,
            None,
            into=self,
        )
        layout.setStretch(2, 60)
        layout.setStretch(3, 40)
        workspace.runs.focused.connect(self._ask)
        workspace.runs.chosen.connect(lambda: self._ask(play=False))
        self._show(_NOTHING)

    def _ask(self, *, play: bool = True) -> None:
        workspace = self._workspace
        context, view_state = workspace.context(), workspace.runs.view_state

        def take(found: Inspection) -> None:
            if view_state.selection == workspace.runs.focus:
                self._show(found)
                if play:
                    self._play()

        if context is None or not view_state.selection:
            self._show(_NOTHING)
        else:
            workspace.output.player.prepare()
            workspace.viewer.ask("inspection", context, take, inspection.inspect, view_state)

    def _show(self, found: Inspection) -> None:
        self.shown = found
        self.text.setText(found.text)
        self.play.setEnabled(bool(found.excerpts))
        for canvas, scene in ((self.shape, found.shape), (self.shares, found.shares)):
            canvas.setVisible(scene is not None)
            canvas.show_scene(scene or Scene(), fresh=True)

    def _play(self) -> None:
        self._workspace.output.play_examples(self.shown.excerpts)
