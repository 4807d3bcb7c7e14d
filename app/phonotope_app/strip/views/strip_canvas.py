"""The speech strip's picture, with the mouse and keys that select sound and edit tiers."""

from typing import Literal

import numpy as np
from psygnal import Signal
from PySide6.QtCore import QEvent, QPointF, QRect, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QWheelEvent

from phonotope.charts import palette
from phonotope.charts.scene import Layer, Lines, Scene, Shapes, boxes, curve
from phonotope.data.corpus import tier_editing
from phonotope_app.scenes.speech import Lanes, TierRow, speech_scene
from phonotope_app.strip.state import StripState
from phonotope_app.strip.tiers import Tiers
from phonotope_app.strip.views.speech_canvas import SpeechCanvas
from phonotope_app.widgets.ipa_palette import IpaField
from phonotope_app.widgets.theme import theme

_Key = Qt.Key
_Modifier = Qt.KeyboardModifier
_REACH_PIXELS = 4
_STEP_PIXELS = 4
_MAX_COLUMNS = 2000

KEYS = (
    "Arrows move the cursor, with Shift the selection, and with Ctrl a boundary. Alt and an arrow "
    "choose an interval or a tier. Enter adds a boundary, Delete removes it, and typing labels."
)


class LabelEditor(IpaField):
    """The text field that opens over an interval to edit its label.

    Enter, or leaving the field, keeps the text. Tab keeps it and moves on, and Escape drops it.
    """

    finished = Signal(bool, int)
    """Whether to keep the text, and the step to the interval to edit next, if any."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            steps = {_Key.Key_Tab: 1, _Key.Key_Backtab: -1, _Key.Key_Return: 0, _Key.Key_Enter: 0}
            key = event.key()
            if key in steps or key == _Key.Key_Escape:
                self.finished.emit(key != _Key.Key_Escape, steps.get(_Key(key), 0))
                return True
        return super().event(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        away = Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason
        if event.reason() not in away and not (
            self.palette_popup and self.palette_popup.isVisible()
        ):
            self.finished.emit(True, 0)


class StripCanvas(SpeechCanvas):
    pointed = Signal(str)
    """A description of what is under the pointer; empty once it has left."""

    def __init__(self, state: StripState, tiers: Tiers) -> None:
        super().__init__("Waveform, spectrogram and tiers")
        self._state, self._tiers = state, tiers
        self.lanes, self.rows = Lanes.fit(1, 0, 2), list[TierRow]()
        self._drag: Literal["selection", "boundary"] | None = None
        self._anchor = 0.0
        self._pressed_at = QPointF()
        self._moved = False
        self._pressed_in_tier = False
        self._edited: tuple[object, int] | None = None
        """While a label is typed: the `_edit_target`, and the index of the interval."""
        self.editor = LabelEditor("Label", self)
        self.editor.hide()
        self.editor.finished.connect(self._finish_label)
        self.setAccessibleDescription(KEYS)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        for signal in (state.changed, tiers.changed, self.reshaped):
            signal.connect(self._draw)
        state.selection_changed.connect(self._draw_overlay)
        self._draw()

    def scene(self, *, dark: bool = False) -> Scene:
        state = self._state
        height = self.area.height()
        take = state.take_sound
        if take is not None:
            return speech_scene(take.span, Lanes.fit(height, 0, 2), take, dark=dark)
        if state.recording is None:
            return Scene(message="Open recordings, or press Record.")
        tracks = state.tracks if state.shows_tracks else None
        return speech_scene(
            state.span,
            self.lanes,
            state.sound,
            self.rows,
            answers=state.answers,
            marks=state.marks,
            tracks=tracks,
            dark=dark,
        )

    def edit_label(self, text: str | None = None) -> None:
        """Open the editor on the selected interval, with its label or else with `text`."""
        row = self._tiers.active
        if row is None or not self._tiers.editable:
            return
        index = self._tiers.selected_interval()
        self._tiers.select_interval(index)
        self._edited = self._edit_target(), index
        self.editor.setText(row.tier.labels[index] if text is None else text)
        if text is None:
            self.editor.selectAll()
        self._place_editor()
        self.editor.show()
        self.editor.setFocus()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom about the pointer. Sideways, or with Shift, scroll."""
        turn = event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & _Modifier.ShiftModifier:
            self._state.scroll(-(turn.x() or turn.y()) / 1200)
        else:
            self._state.zoom(0.8 ** (turn.y() / 120), self.point_at(event.position())[0])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        state = self._state
        if state.recording is None or state.take_sound is not None:
            return
        self._finish_label(True, 0)
        (time, _), row = self.point_at(event.position()), self._row_at(event.position())
        boundary = self._boundary_at(event.position())
        if row is not None:
            self._tiers.activate(row)
        if event.position().x() < self.area.left():
            return
        if boundary is not None:
            state.select(boundary, boundary)
        elif row is not None and event.button() == Qt.MouseButton.RightButton:
            self._tiers.select_interval(tier_editing.interval_at(row.tier, time))
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag = "selection" if boundary is None else "boundary"
            self._anchor = time if boundary is None else boundary
            self._pressed_at = event.position()
            self._moved = False
            self._pressed_in_tier = row is not None
            if boundary is None and event.modifiers() & _Modifier.ShiftModifier:
                self._anchor = max(state.selection, key=lambda edge: abs(edge - time))
                self._moved = True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        self.pointed.emit(self._describe(position))
        if self._drag is None:
            on_boundary = self._boundary_at(position) is not None
            self.setCursor(
                Qt.CursorShape.SplitHCursor if on_boundary else Qt.CursorShape.ArrowCursor
            )
            return
        self._moved |= abs(position.x() - self._pressed_at.x()) > _REACH_PIXELS / 2
        time = self.point_at(position)[0]
        if self._moved and self._drag == "selection":
            self._state.select(self._anchor, time)
        elif self._moved and (row := self._tiers.active) is not None:
            time = tier_editing.reachable_time(row.tier, self._anchor, time)
            self._state.select(time, time)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        # A click belongs to the tier that was pressed, though the pointer may have slipped off it.
        time, _ = self.point_at(event.position())
        row = self._tiers.active if self._pressed_in_tier else None
        if drag == "boundary" and self._moved and self._tiers.editable:
            self._tiers.move_boundary(self._anchor, time)
        elif drag == "selection" and (self._moved or row is None):
            self._state.select(self._anchor, time if self._moved else self._anchor)
        elif drag == "selection" and row is not None:
            self._tiers.select_interval(tier_editing.interval_at(row.tier, time))
            self._state.play()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._row_at(event.position()) is not None and event.position().x() > self.area.left():
            self.edit_label()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit("")

    def event(self, event: QEvent) -> bool:
        """On a boundary, the keys that edit it come before the window's shortcuts."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            arrow = event.key() in (_Key.Key_Left, _Key.Key_Right)
            nudges = arrow and event.modifiers() & _Modifier.ControlModifier
            if (nudges or event.key() == _Key.Key_Delete) and self._tiers.at_boundary:
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        state = self._state
        tiers = self._tiers
        key = event.key()
        if state.recording is None:
            event.ignore()
        elif key in (_Key.Key_Left, _Key.Key_Right):
            self._step(1 if key == _Key.Key_Right else -1, event.modifiers())
        elif key in (_Key.Key_Up, _Key.Key_Down):
            tiers.step_tier(1 if key == _Key.Key_Down else -1)
        elif key in (_Key.Key_PageUp, _Key.Key_PageDown):
            state.scroll(0.8 if key == _Key.Key_PageDown else -0.8)
        elif key in (_Key.Key_Home, _Key.Key_End):
            time = state.recording.seconds if key == _Key.Key_End else 0.0
            state.select(time, time)
            state.bring_into_view(time, time)
        elif key in (_Key.Key_Return, _Key.Key_Enter) and tiers.editable:
            if not tiers.add_boundaries() or state.has_selection:
                self.edit_label()
        elif key in (_Key.Key_Delete, _Key.Key_Backspace) and tiers.at_boundary:
            tiers.remove_boundary()
        elif event.text().strip() and event.text().isprintable() and tiers.editable:
            self.edit_label(event.text())
        else:
            super().keyPressEvent(event)

    def _step(self, direction: int, modifiers: Qt.KeyboardModifier) -> None:
        """An arrow key: move the cursor, extend the selection (Shift) or move a boundary (Ctrl)."""
        state = self._state
        (start, end) = state.selection
        pixel = (state.span[1] - state.span[0]) / self.area.width()
        if modifiers & _Modifier.ControlModifier:
            if self._tiers.at_boundary:
                self._tiers.move_boundary(start, start + direction * pixel)
            return
        time = (end if direction > 0 else start) + direction * _STEP_PIXELS * pixel
        if modifiers & _Modifier.ShiftModifier:
            state.select(min(start, time), max(end, time))
        else:
            state.select(time, time)
        edge = state.selection[direction > 0]
        state.bring_into_view(edge, edge)

    def _row_at(self, position: QPointF) -> TierRow | None:
        index = self.lanes.tier_at(self.point_at(position)[1])
        return None if index is None else self.rows[index]

    def _boundary_at(self, position: QPointF) -> float | None:
        """The time of the editable boundary under the pointer, if there is one.

        A boundary reaches at most a quarter into an interval, so a click can still play a short
        one.
        """
        row = self._row_at(position)
        time = self.point_at(position)[0]
        if row is None or not self._tiers.can_edit(row):
            return None
        index = tier_editing.interval_at(row.tier, time)
        start = float(row.tier.starts[index])
        end = float(row.tier.ends[index])
        reach = self.point_at(position + QPointF(_REACH_PIXELS, 0))[0] - time
        nearest = start if time - start < end - time else end
        if abs(nearest - time) > min(reach, (end - start) / 4):
            return None
        if tier_editing.has_boundary(row.tier, nearest):
            return nearest
        return None

    def _describe(self, position: QPointF) -> str:
        state = self._state
        (time, height) = self.point_at(position)
        row = self._row_at(position)
        (floor, ceiling) = self.lanes.spectrogram
        if state.recording is None or state.take_sound is not None:
            return ""
        if row is not None and row.model_labelled:
            origin = ["model-labelled"]
        else:
            origin = []
        if position.x() < self.area.left():
            if row:
                return " · ".join([row.name, *origin])
            return ""
        parts = [f"{time:.3f} s"]
        if row is not None:
            index = tier_editing.interval_at(row.tier, time)
            label = row.tier.labels[index]
            length = row.tier.ends[index] - row.tier.starts[index]
            parts += [row.text_of(label) or "no label", f"{1000 * length:,.0f} ms", *origin]
        elif state.sound is not None and floor <= height <= ceiling:
            parts.append(f"{state.sound.top_hertz * (height - floor) / (ceiling - floor):,.0f} Hz")
        if row is None and state.shows_tracks and state.tracks and len(state.tracks.times):
            hertz = state.tracks.hertz[np.abs(state.tracks.times - time).argmin()]
            parts += [f"F{number} {value:.0f}" for number, value in enumerate(hertz) if value > 0]
        return " · ".join(parts)

    def _edit_target(self) -> object:
        """Identifies the tier in which a label is typed.

        If this changes meanwhile, the interval's index would mean another one, so the edit is
        dropped.
        """
        recording, row = self._state.recording, self._tiers.active
        if recording is None or row is None or self._state.take_sound is not None:
            return None
        return recording.name, row.title, len(row.tier)

    def _finish_label(self, keep: bool, step: int) -> None:
        """Close the editor, and store its text if `keep`.

        A `step` of 1 or -1 opens it again on the next or the previous interval.
        """
        if self._edited is None:
            return
        (target, index) = self._edited
        self._edited = None
        if self.editor.hasFocus():
            self.setFocus()
        self.editor.hide()
        if keep and target == self._edit_target() and self._tiers.editable:
            self._tiers.set_label(index, self.editor.text().strip())
            if step and self._tiers.step_interval(step):
                self.edit_label()

    def _place_editor(self) -> None:
        if self._tiers.active not in self.rows:
            return
        middle = sum(self.lanes.of_tier(self.rows.index(self._tiers.active))) / 2
        left, right = (self.position_of(time, middle) for time in self._state.selection)
        area = self.area
        height = self.editor.sizeHint().height()
        width = int(np.clip(right.x() - left.x(), 5 * height, area.width()))
        x = np.clip((left.x() + right.x() - width) / 2, area.left(), area.right() + 1 - width)
        self.editor.setGeometry(QRect(int(x), round(left.y() - height / 2), width, height))

    def _draw(self) -> None:
        state = self._state
        area = self.area
        active = self._tiers.active
        state.set_columns(int(np.clip(area.width() * self.devicePixelRatioF(), 200, _MAX_COLUMNS)))
        posteriors = state.answers is not None and state.answers.posteriors is not None
        wanted = len(self._tiers.shown())
        self.lanes = Lanes.fit(area.height(), wanted, self.line_height, posteriors=posteriors)
        self.rows = self._tiers.shown(self.lanes.tier_count)
        self.highlighted_tick = active.title if active else ""
        self.show_scene(self.scene(dark=theme.dark))
        self._draw_overlay()
        if self._edited is not None and self._edited[0] != self._edit_target():
            self._finish_label(False, 0)
        elif self._edited is not None:
            self._place_editor()

    def _draw_overlay(self) -> None:
        state, top, layers = self._state, self.lanes.height, list[Layer]()
        start, end = state.selection

        def line(time: float, colour: str, width: float) -> Lines:
            return Lines(curve(np.full(2, time), np.array([0, top])), colour, width)

        if state.has_selection:
            outline = boxes(np.array([start]), 0, np.array([end]), top)
            layers.append(Shapes(outline, palette.rgba([theme.colours.accent + "30"])))
        if end > 0:
            layers += [line(time, theme.colours.accent, 1) for time in {start, end}]
        if state.playing_at is not None:
            layers.append(line(state.playing_at, palette.MARK, 1.5))
        self.show_overlay(layers if state.take_sound is None else [])
