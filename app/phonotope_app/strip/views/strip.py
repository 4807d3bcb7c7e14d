"""The speech strip: one recording with its tiers, to zoom, select, play and label."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QFormLayout,
    QInputDialog,
    QMenu,
    QScrollBar,
    QSpinBox,
    QWidget,
    QWidgetAction,
)

from phonotope.charts.scene import Scene
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.correction import Corrector, selected_token
from phonotope_app.strip.state import StripState
from phonotope_app.strip.tiers import Tiers
from phonotope_app.strip.views.correction_dialog import CorrectionDialog
from phonotope_app.strip.views.recorder import RecorderPanel
from phonotope_app.strip.views.strip_canvas import StripCanvas
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import ElidedLabel, column, given, label, row, tip

_BAR_PIXELS, _SCROLL_BAR_PIXELS, _SCROLL_BAR_OVERLAP = 24, 8, 4
_EDITS = ("edit_label", "add_boundary", "remove_boundary", "add", "copy", "check", "discard")


class Strip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        state = self.state = StripState(workspace)
        self.tiers = Tiers(workspace, state)
        self.canvas = StripCanvas(state, self.tiers)
        self.title, self.readout = ElidedLabel(), label(role="muted")
        self.recorder = RecorderPanel(workspace)
        self.recorder.hide()
        self.scroller = given(
            QScrollBar(Qt.Orientation.Horizontal),
            accessibleName="Time",
            toolTip=tip("Scroll through the recording"),
            maximumHeight=_SCROLL_BAR_PIXELS,
        )
        policy = self.scroller.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # Or the picture would jump with the first zoom.
        self.scroller.setSizePolicy(policy)
        self._buttons: dict[str, ActionButton] = {}
        self._selected: object = None
        self._add_sound_actions()
        self._add_tier_actions()
        self._lay_out()
        self.scroller.valueChanged.connect(self._scrolled)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.canvas.customContextMenuRequested.connect(
            lambda point: self._show_tier_menu(self.canvas.mapToGlobal(point))
        )
        self.canvas.pointed.connect(self._show_readout)
        state.changed.connect(self._show_view)
        state.selection_changed.connect(self._show_selection)
        self.tiers.changed.connect(self._show_view)
        workspace.data.changed.connect(self._dataset_changed)

    @property
    def scene(self) -> Scene:
        """For a figure, which is on white."""
        return self.canvas.scene()

    @property
    def spectrogram_height(self) -> int:
        floor, ceiling = self.canvas.lanes.spectrogram
        return ceiling - floor

    def shut(self) -> None:
        self.state.close()

    def _lay_out(self) -> None:
        def buttons(*names: str) -> list[ActionButton]:
            for name in names:
                control = self._buttons[name] = ActionButton(
                    self._workspace.actions[f"sound.{name}"]
                )
                control.setIconSize(QSize(16, 16))
                control.setFixedSize(_BAR_PIXELS + 2, _BAR_PIXELS - 2)
            return [self._buttons[name] for name in names]

        bar = row(*buttons("play", "recorder"), self.title, self.recorder, self.readout)
        for group in (
            ("zoom_in", "zoom_out", "zoom_selection", "zoom_all"),
            ("tracks", "correct", "settings", "tiers"),
        ):
            bar.addSpacing(8)
            for control in buttons(*group):
                bar.addWidget(control)
        bar.setStretch(2, 1)
        bar.setSpacing(1)
        bar.setContentsMargins(4, 0, 4, 0)
        self.title.setIndent(5)
        self.recorder.setMaximumHeight(max(_BAR_PIXELS - 2, self.fontMetrics().height() + 4))
        layout = column(bar, self.canvas, self.scroller, into=self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        # The scroll bar shares the blank pixels under the time ruler's numbers.
        layout.insertSpacing(2, -_SCROLL_BAR_OVERLAP)

    def _add_sound_actions(self) -> None:
        state, output = self.state, self._workspace.output

        def has_recording() -> bool:
            return self.isVisible() and state.recording is not None and state.take_sound is None

        add = self._workspace.actions.section("Sound", "view", enabled=has_recording)
        add(
            "sound.play",
            lambda: "Stop playing" if output.playback else "Play",
            lambda: output.stop() if output.playback else state.play(),
            "Play the selection, or else what is in view",
            section="play",
            shortcut="Space",
            icon=lambda: "stop" if output.playback else "play",
            enabled=lambda: output.playback or has_recording(),
        )
        add(
            "sound.recorder",
            "Recording controls",
            self._toggle_recorder,
            "Choose the microphone, and the class and speaker of your takes",
            section="play",
            icon="microphone",
            enabled=self.isVisible,
            checked=lambda: not self.recorder.isHidden(),
            menu="",
        )
        add(
            "sound.zoom_in",
            "Zoom in",
            partial(state.zoom, 0.5),
            "Show half as much of the recording",
            shortcut="Ctrl++; Ctrl+=",
            icon="magnify-plus-outline",
            menu="Sound/Zoom",
        )
        add(
            "sound.zoom_out",
            "Zoom out",
            partial(state.zoom, 2),
            "Show twice as much of the recording",
            shortcut="Ctrl+-",
            icon="magnify-minus-outline",
            menu="Sound/Zoom",
        )
        add(
            "sound.zoom_selection",
            "Zoom to the selection",
            lambda: state.show_span(*state.selection),
            "Fill the strip with the selected sound",
            shortcut="Ctrl+9",
            icon="magnify-scan",
            enabled=lambda: has_recording() and state.has_selection,
            menu="Sound/Zoom",
        )
        add(
            "sound.zoom_all",
            "Show the whole recording",
            partial(state.show_span, 0, np.inf),
            "Zoom all the way out",
            shortcut="Ctrl+0",
            icon="arrow-expand-horizontal",
            menu="Sound/Zoom",
        )
        add(
            "sound.tracks",
            "Formants and pitch",
            lambda: state.show_tracks(not state.shows_tracks),
            "Draw F1 to F3 in red, and the pitch in blue on a scale from 50 to 500 Hz",
            section="settings",
            icon="chart-bell-curve",
            checked=lambda: state.shows_tracks,
        )
        add(
            "sound.correct",
            "Correct the token…",
            lambda: CorrectionDialog(Corrector(self._workspace, state), self).open(),
            "Choose another formant track for the selected interval, type a value, or reject it",
            section="settings",
            shortcut="Ctrl+T",
            icon="vector-polyline-edit",
            enabled=lambda: has_recording() and selected_token(self._workspace, state),
        )
        add(
            "sound.settings",
            "Spectrogram settings…",
            self._show_settings,
            "The frequency range, the dynamic range and the analysis window",
            section="settings",
            icon="tune-variant",
        )
        add(
            "sound.tiers",
            "Show and edit tiers…",
            lambda: self._show_tier_menu(self._below("tiers")),
            "Choose the tiers to show, add a tier, or edit the active one",
            section="settings",
            icon="label-multiple-outline",
            menu="",
        )

    def _add_tier_actions(self) -> None:
        tiers = self.tiers
        add = self._workspace.actions.section("Sound/Tiers", "edit")
        for name, title, run, key in (
            ("next_interval", "Next interval", partial(tiers.step_interval, 1), "Right"),
            ("previous_interval", "Previous interval", partial(tiers.step_interval, -1), "Left"),
            ("below", "Tier below", partial(tiers.step_tier, 1), "Down"),
            ("above", "Tier above", partial(tiers.step_tier, -1), "Up"),
        ):
            add(
                f"tier.{name}",
                title,
                partial(self._with_focus, run),
                "Move through the tiers of the speech strip",
                section="move",
                shortcut=f"Alt+{key}",
                enabled=lambda: self.isVisible() and tiers.rows,
            )
        add(
            "tier.edit_label",
            "Edit the label",
            self.canvas.edit_label,
            "Double-click an interval, or just type. Tab moves on, and Down opens the IPA palette.",
            enabled=lambda: tiers.editable,
        )
        add(
            "tier.add_boundary",
            "Add a boundary",
            tiers.add_boundaries,
            "In the active tier, at the cursor or around the selection (Enter)",
            enabled=lambda: tiers.editable,
        )
        add(
            "tier.remove_boundary",
            "Delete the boundary",
            tiers.remove_boundary,
            "At the cursor or the start of the selection, merging two intervals (Delete)",
            enabled=lambda: tiers.at_boundary,
        )
        add(
            "tier.add",
            "Add a tier…",
            partial(self._ask_name, tiers.add_tier),
            "An empty tier for your own labels. It is kept in the project, not in your files.",
            section="tier",
            enabled=lambda: tiers.can_add,
        )
        add(
            "tier.phone_sized",
            "Phone-sized units",
            self.state.toggle_phone_sized,
            "Give the run's tier one unit for each span of about a phone, and not for each frame",
            section="tier",
            checked=lambda: self.state.phone_sized,
        )
        add(
            "tier.copy",
            "Copy the run's tier to correct it…",
            partial(self._ask_name, tiers.copy_answers),
            "The copy stays marked as model-labelled until you mark it as checked",
            section="tier",
            enabled=lambda: tiers.can_add and tiers.active and tiers.active.of_run,
        )
        add(
            "tier.check",
            "Mark the tier as checked",
            tiers.mark_checked,
            "In this recording, its labels then count as yours, and no longer as model-labelled",
            section="tier",
            enabled=lambda: tiers.editable and tiers.active and tiers.active.model_labelled,
        )
        add(
            "tier.discard",
            "Discard all edits to the tier",
            tiers.discard_edits,
            "In the whole dataset. A tier that is not in your files is removed.",
            section="tier",
            enabled=lambda: tiers.has_edits,
        )

    def _dataset_changed(self) -> None:
        """The recording controls stay only while the user is working on the takes."""
        workspace = self._workspace
        if workspace.data.paths != (str(workspace.project.takes_folder),):
            self.recorder.setVisible(workspace.recorder.is_plain_take)

    def _toggle_recorder(self) -> None:
        self.recorder.setVisible(self.recorder.isHidden())
        self._show_readout("")

    def _ask_name(self, then: Callable[[str], object]) -> None:
        name, accepted = QInputDialog.getText(self, "Add a tier", "Name of the new tier:")
        if accepted:
            self._with_focus(partial(then, name))

    def _with_focus(self, run: Callable[[], object]) -> None:
        """So that what is typed next goes to the tier."""
        self.canvas.setFocus()
        run()

    def _below(self, button: str) -> QPoint:
        return self._buttons[button].mapToGlobal(self._buttons[button].rect().bottomLeft())

    def _new_menu(self) -> QMenu:
        menu = QMenu(self, toolTipsVisible=True)
        menu.aboutToHide.connect(menu.deleteLater)
        return menu

    def _show_tier_menu(self, point: QPoint) -> None:
        menu = self._new_menu()
        for tier_row in self.tiers.rows:
            shown = tier_row.title not in self.tiers.hidden
            lacks_room = shown and tier_row not in self.canvas.rows
            text = f"{tier_row.title}\tneeds a taller strip" if lacks_room else tier_row.title
            item = menu.addAction(text.replace("&", "&&"))
            item.setCheckable(True)
            item.setChecked(shown)
            item.toggled.connect(
                lambda checked, tier_row=tier_row: self.tiers.set_hidden(tier_row, not checked)
            )
        part = ""
        for action in (self._workspace.actions[f"tier.{name}"] for name in _EDITS):
            if action.section != part:
                part = action.section
                menu.addSeparator()
            item = menu.addAction(action.state.title)
            item.setToolTip(tip(action.tooltip))
            item.setEnabled(action.state.enabled)
            # Queued, so that the menu has closed and given the focus back.
            item.triggered.connect(lambda _, run=action.trigger: QTimer.singleShot(0, self, run))
        menu.popup(point)

    def _show_settings(self) -> None:
        state, menu, form = self.state, self._new_menu(), QWidget()
        layout = QFormLayout(form)
        for field, title, unit, low, high, step in (
            ("max_hertz", "Highest frequency", "Hz", 500, 24_000, 500),
            ("range_decibels", "Dynamic range", "dB", 20, 100, 5),
        ):
            box = QSpinBox(minimum=low, maximum=high, singleStep=step, suffix=f" {unit}")
            given(box, accessibleName=title, toolTip=tip(title), keyboardTracking=False)
            box.setValue(round(getattr(state.settings, field)))
            box.valueChanged.connect(
                lambda value, field=field: state.change_settings(**{field: value})
            )
            layout.addRow(title, box)
        narrow = given(QCheckBox("Narrow band"), checked=state.settings.narrow_band)
        narrow.setToolTip(tip("A long window, which shows harmonics in place of formants"))
        narrow.toggled.connect(lambda checked: state.change_settings(narrow_band=checked))
        layout.addRow(narrow)
        (item := QWidgetAction(menu)).setDefaultWidget(form)
        menu.addAction(item)
        menu.popup(self._below("settings"))
        form.findChildren(QSpinBox)[0].setFocus()

    def _scrolled(self, milliseconds: int) -> None:
        start, end = self.state.span
        self.state.show_span(milliseconds / 1000, milliseconds / 1000 + end - start)

    def _show_view(self) -> None:
        (start, end), recording = self.state.span, self.state.recording
        with QSignalBlocker(self.scroller):
            beyond = recording.seconds - (end - start) if recording else 0
            self.scroller.setRange(0, max(0, round(1000 * beyond)))
            self.scroller.setPageStep(round(1000 * (end - start)))
            self.scroller.setSingleStep(round(100 * (end - start)))
            self.scroller.setValue(round(1000 * start))
        self.scroller.setVisible(self.scroller.maximum() > 0 and self.state.take_sound is None)
        if (microphone := self._workspace.recorder.input) is not None:
            self.recorder.setVisible(self._workspace.recorder.is_plain_take)
            silent = " · silent" if microphone.capture.muted else ""
            self.title.setText(f"● Recording · {microphone.capture.seconds:.0f} s{silent}")
        elif recording is not None:
            notes = self.state.answers.notes if self.state.answers else ()
            known = [*recording.tags.values(), recording.speaker]
            extra = [text for text in known if text not in re.split(r"[/_]", recording.name)]
            parts = [*extra, recording.name, f"{recording.seconds:.2f} s", *notes]
            self.title.setText(" · ".join(filter(None, parts)))
        else:
            self.title.setText("")
        self._show_selection()

    def _show_selection(self) -> None:
        """What is under a resting pointer gives way to a new selection, as from the keyboard."""
        old, self._selected = self._selected, (self.state.recording, self.state.selection)
        if old != self._selected or not self.canvas.underMouse() or QApplication.mouseButtons():
            self._show_readout("")

    def _show_readout(self, pointed: str) -> None:
        """What is under the pointer, or else the selection."""
        start, end = self.state.selection
        if not pointed and self.state.has_selection:
            pointed = f"{start:.3f} to {end:.3f} s · {1000 * (end - start):,.0f} ms selected"
        elif not pointed and start > 0:
            pointed = f"Cursor at {start:.3f} s"
        if not self.recorder.isHidden():  # The bar has no room for both.
            pointed = ""
        self.readout.setText(pointed)
