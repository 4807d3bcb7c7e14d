"""The toolbar, and the scrubber in it."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QSlider, QToolBar, QWidget

from phonotope.model.snapshot import Snapshot
from phonotope_app.main_window.search import CommandSearch
from phonotope_app.state.workspace import Workspace
from phonotope_app.training.views.method_box import MethodBox
from phonotope_app.widgets.actions import ActionButton, menu_button
from phonotope_app.widgets.basic import ElidedLabel, combo, given, row, tip

_PACES = {"Full speed": None, "Slow": 3.0, "Very slow": 0.8}
"""In snapshots a second."""


def moment(snapshot: Snapshot, following: str) -> str:
    """Such as "Epoch 9 of 20", "LVQ1, step 1,200" or, with a phase to follow, "E; next: M"."""
    text = snapshot.caption
    if following and following != snapshot.phase:
        text += f"; next: {following}"
    elif snapshot.step and text == snapshot.phase:
        text += f", step {snapshot.step:,}"
    return text[:1].upper() + text[1:]


class Scrubber(QWidget):
    """Moves through the current run's training. Its parts never change their size."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._runs = workspace.runs
        self._timeline = workspace.runs.timeline
        self._transport = workspace.transport
        self.slider = given(QSlider(Qt.Orientation.Horizontal), accessibleName="Training step")
        self.slider.setToolTip(tip("Drag to any moment of the training"))
        self.slider.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.slider.valueChanged.connect(workspace.runs.go)
        self.phase = ElidedLabel(role="muted")
        self.pace = combo("Speed", self._pace_chosen, list(_PACES), "How fast a run is replayed")
        self.pace.setSizeAdjustPolicy(self.pace.SizeAdjustPolicy.AdjustToContents)
        layout = row(self.slider, self.phase, self.pace)
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._timeline.moved.connect(self._show)
        workspace.ticked.connect(self._show_phase)
        self._show()

    def _pace_chosen(self) -> None:
        self._timeline.pace = _PACES[self.pace.currentText()]

    def _show(self) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, self._timeline.last)
            self.slider.setValue(int(self._timeline.position))
        self.slider.setEnabled(self._timeline.last > 0)

    def _show_phase(self) -> None:
        timeline, text = self._timeline, ""
        if timeline.snapshots and not self._transport.ended:
            text = moment(timeline.snapshots[int(timeline.position)], self._transport.next_phase)
        elif timeline.snapshots and timeline.last:
            run = self._runs.current
            text = "End of training"
            if run and run.error:
                text = "Ended without a model"
        self.phase.setText(text)


class Toolbar(QToolBar):
    def __init__(self, workspace: Workspace, open_menu: QMenu, export_menu: QMenu) -> None:
        super().__init__("Toolbar", movable=False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setIconSize(QSize(18, 18))
        layout = self.layout()
        if layout is not None:
            layout.setContentsMargins(6, 1, 6, 2)
        actions = workspace.actions
        self.method = MethodBox(workspace)
        self.scrubber = Scrubber(workspace)
        self.search = CommandSearch(actions)
        self.back, self.play, self.step, self.stop = (
            ActionButton(actions[f"run.{name}"]) for name in ("back", "play", "step", "stop")
        )
        self._lesson = self.addWidget(ActionButton(actions["course.return"], True, primary=True))
        self._open = self.addWidget(
            menu_button("Open", "folder-open-outline", "Add data, or open a project", open_menu)
        )
        self.addWidget(ActionButton(actions["sound.record"], "Record"))
        train = ActionButton(actions["run.train"], True, primary=True)
        transport = self.back, self.play, self.step, self.stop, self.scrubber
        self._training = [
            self.addSeparator(),
            *map(self.addWidget, (self.method, train)),
            self.addSeparator(),
            *map(self.addWidget, transport),
            self.addSeparator(),
        ]
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._gap = self.addWidget(gap)
        self._export = self.addWidget(
            menu_button("Export", "export-variant", "A model, a table or a figure", export_menu)
        )
        self.addWidget(self.search)

    def arrange(self, *, training: bool, start_page: bool, lesson_waits: bool) -> None:
        """Show the training controls or not. The start page has its own ways to open things."""
        for part in self._training:
            part.setVisible(training)
        self._lesson.setVisible(lesson_waits)
        self._gap.setVisible(not training)
        self._open.setVisible(not start_page)
        self._export.setVisible(not start_page)
