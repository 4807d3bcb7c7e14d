"""The speech strip: one recording with its tiers, to zoom, select and play."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from phonotope.arrays import Floats, Ints
from phonotope.audio.files import open_audio
from phonotope.audio.overview import Overview
from phonotope.audio.spectrogram import LONGEST_WINDOW, top_hertz
from phonotope.charts import palette
from phonotope.charts.scene import Layer, Lines, Scene, Shapes, boxes, curve
from phonotope.data.corpus import Recording, Tier
from phonotope.data.excerpts import Excerpt
from phonotope.errors import InputError
from phonotope_app.panels.recorder import RecorderPanel
from phonotope_app.scenes import inspection, speech
from phonotope_app.scenes.speech import Reading, Sound
from phonotope_app.state.events import Event
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row
from phonotope_app.widgets.canvas import Canvas

Span = tuple[float, float]

_SHORTEST_SPAN, _FIRST_SPAN = 0.02, 10.0
_TRAIL_SECONDS = 0.25
_MAX_COLUMNS = 1400


def _sound(overview: Overview, span: Span, columns: int) -> Sound:
    if span[1] - span[0] > speech.LONGEST_SPECTROGRAM:
        wave = overview.outline(*span, columns) / max(overview.peak, 0.02)
        return Sound(*span, wave, None, top_hertz(overview.rate))
    with open_audio(overview.path) as audio:
        first = max(0, int((span[0] - LONGEST_WINDOW) * audio.rate))
        samples = audio.read(first, int((span[1] + LONGEST_WINDOW) * audio.rate))
    return Sound.of(samples, overview.rate, first / overview.rate, span, columns)


class _Canvas(Canvas):
    def __init__(self, strip: "Strip") -> None:
        super().__init__(zooms=False)
        self._strip = strip

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zooms about the pointer; sideways, or with Shift, it scrolls."""
        turn, (start, end) = event.angleDelta(), self._strip.span
        if turn.x() or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            shift = -(turn.x() or turn.y()) / 1200 * (end - start)
            self._strip.show_span(start + shift, end + shift)
        else:
            self._strip.zoom(0.8 ** (turn.y() / 120), self.point_of(event)[0])


class Strip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.recording: Recording | None = None
        self.span: Span = (0.0, 1.0)
        self.selection: Span = (0.0, 0.0)
        self.reading: Reading | None = None
        self.marks: Tier | None = None
        self.trail: Ints | None = None
        self.trail_moved = Event()
        self._rows: list[speech.Row] = []
        self._sound: Sound | None = None
        self._overview: Overview | None = None
        self._pool = ThreadPoolExecutor(2)
        self._building: Future[None] | None = None
        self._drawing: Future[Sound] | None = None
        self._stale = False
        self.canvas, self.title = _Canvas(self), label(wrap=True)
        self.canvas.stroked = self._stroked
        self.play = button("Play", self.toggle, "Play the selection, or what is in sight (Space)")
        self.scroller = given(QScrollBar(Qt.Orientation.Horizontal), accessibleName="Time")
        self.scroller.valueChanged.connect(self._scrolled)
        self.recorder = RecorderPanel(workspace)
        zooms = [
            button("All", lambda: self.show_span(0, np.inf)),
            button("In", lambda: self.zoom(0.5)),
            button("Out", lambda: self.zoom(2)),
            button("Selection", lambda: self.show_span(*self.selection)),
        ]
        for each in zooms:
            each.setFixedWidth(each.fontMetrics().horizontalAdvance(each.text()) + 22)
        bar = row(self.play, *zooms, self.title, self.recorder)
        bar.setStretch(5, 1)
        column(bar, self.canvas, self.scroller, into=self).setStretch(1, 1)
        workspace.data.recording_changed.connect(
            lambda: self.show_recording(workspace.data.recording)
        )
        workspace.runs.chosen.connect(self._ask_reading)
        workspace.runs.focused.connect(self._ask_marks)
        workspace.output.moved.connect(self._follow)
        workspace.ticked.connect(self._tick)
        self._draw()

    @property
    def scene(self) -> Scene:
        return replace(self.canvas.shown, x_label="time (s)")

    def shut(self) -> None:
        self.show_recording(None)
        self._pool.shutdown(cancel_futures=True)

    def show_recording(self, recording: Recording | None) -> None:
        if self._overview is not None:
            self._overview.abandoned = True
        self.recording, self.selection = recording, (0, 0)
        self._overview = self._sound = self._drawing = self._building = None
        if recording is not None:
            self._overview = Overview(recording.path, recording.rate, recording.seconds)
            if recording.seconds > speech.LONGEST_SPECTROGRAM:
                self._building = self._pool.submit(self._overview.build)
            self.show_span(0, _FIRST_SPAN)
        self._ask_reading()

    def show_span(self, start: float, end: float) -> None:
        if self.recording is None or end <= start:
            return
        whole = max(self.recording.seconds, _SHORTEST_SPAN)
        length = float(np.clip(end - start, _SHORTEST_SPAN, whole))
        start = float(np.clip(start, 0, whole - length))
        self.span, self._stale = (start, start + length), True
        with QSignalBlocker(self.scroller):
            self.scroller.setRange(0, round(1000 * (whole - length)))
            self.scroller.setPageStep(round(1000 * length))
            self.scroller.setSingleStep(round(100 * length))
            self.scroller.setValue(round(1000 * start))
        self._draw()

    def zoom(self, factor: float, about: float | None = None) -> None:
        start, end = self.span
        about = (start + end) / 2 if about is None else about
        self.show_span(about - (about - start) * factor, about + (end - about) * factor)

    def toggle(self) -> None:
        speaker, (start, end) = self._workspace.output, self.selection
        if speaker.playback is not None:
            speaker.stop()
        elif self.recording is not None:
            from_cursor = start if self.span[0] < start < self.span[1] else self.span[0]
            span = (start, end) if end > start else (from_cursor, self.span[1])
            speaker.play_span(Excerpt(self.recording, *span))

    def _scrolled(self, value: int) -> None:
        self.show_span(value / 1000, value / 1000 + self.span[1] - self.span[0])

    def _stroked(self, points: Floats, ended: bool) -> None:
        """A drag selects; a click on a tier selects and plays its span."""
        if self.recording is None:
            return
        times, height = np.sort(points[[0, -1], 0]).clip(0, self.recording.seconds), points[0, 1]
        self.selection = float(times[0]), float(times[1])
        if len(points) == 1 and 0 <= height < len(self._rows):
            tier = self._rows[-1 - int(height)].tier
            if (at := tier.at(times[:1])[0]) >= 0:
                self.selection = float(tier.starts[at]), float(tier.ends[at])
                self._workspace.output.play_span(Excerpt(self.recording, *self.selection))
        self._follow()

    def _ask_reading(self) -> None:
        context, run = self._workspace.context(), self._workspace.runs.current
        self._workspace.viewer.drop("reading")
        self._take_reading(self.recording, None)
        if context is not None and run and run.model and (recording := self.recording):
            call = inspection.read, recording
            self._workspace.viewer.ask(
                "reading", context, lambda found: self._take_reading(recording, found), *call
            )
        self._ask_marks()

    def _take_reading(self, recording: Recording | None, reading: Reading | None) -> None:
        if recording is self.recording:
            tiers = {**(recording.tiers if recording else {}), **(reading.tiers if reading else {})}
            self.reading, self._rows = reading, speech.rows_for(tiers)
            self._draw()

    def _ask_marks(self) -> None:
        context, view_state, recording = (
            self._workspace.context(),
            self._workspace.runs.view_state,
            self.recording,
        )

        def take(marks: Tier | None) -> None:
            if recording is self.recording and view_state.selection == self._workspace.runs.focus:
                self.marks = marks
                self._draw()

        take(None)
        if context is not None and recording is not None and view_state.selection:
            self._workspace.viewer.ask(
                "marks", context, take, inspection.marks, view_state, recording
            )

    def _tick(self) -> None:
        if self._building is not None:
            self._stale |= self.span[1] - self.span[0] > speech.LONGEST_SPECTROGRAM
            self._building = None if self._building.done() else self._building
        if self._drawing is not None and self._drawing.done():
            drawing, self._drawing = self._drawing, None
            try:
                self._sound = drawing.result()
            except InputError as error:
                self._workspace.messages.fail("sound", str(error))
            self._draw()
        if self._stale and self._drawing is None and self._overview is not None:
            columns = int(np.clip(self.canvas.width(), 200, _MAX_COLUMNS))
            self._stale, self._drawing = (
                False,
                self._pool.submit(_sound, self._overview, self.span, columns),
            )

    def _draw(self) -> None:
        scene = Scene(message="Open recordings, or press Record.")
        if self.recording is not None:
            scene = speech.strip(self.span, self._sound, self._rows, self.reading, self.marks)
        self.canvas.setMinimumHeight(min(330, round(12.5 * scene.bounds[3]) + 24))
        self.canvas.show_scene(scene)
        self._overlay(None)

    def _follow(self) -> None:
        """Keep what is being played in sight, and find the winners that led up to it."""
        heard, now = self._workspace.output.position or (None, None)
        if heard is not None and now is not None:
            if heard.recording.path != getattr(self.recording, "path", None):
                self._workspace.data.show(
                    self._workspace.data.find(heard.recording.path) or heard.recording
                )
            if not self.span[0] <= now <= self.span[1]:
                self.show_span(now - 0.1, now - 0.1 + self.span[1] - self.span[0])
        span = (
            self.selection
            if heard is None or now is None
            else (max(heard.start, now - _TRAIL_SECONDS), now)
        )
        self.trail = None
        if self.reading is not None and self.reading.units is not None:
            first, last = np.searchsorted(self.reading.times, span)
            self.trail = self.reading.units[first:last][-300:]
        self._overlay(now)
        self.trail_moved()

    def _overlay(self, now: float | None) -> None:
        (start, end), top, layers = self.selection, self.canvas.shown.bounds[3], list[Layer]()
        if end > start:
            layers.append(
                Shapes(
                    boxes(np.array([start]), 0, np.array([end]), top), palette.rgba(["#3399ff44"])
                )
            )
        if cursor := now or start:
            layers.append(Lines(curve(np.full(2, cursor), np.array([0, top])), palette.MARK, 1.5))
        self.canvas.show_overlay(layers)
        self.play.setText("Play" if self._workspace.output.playback is None else "Stop")
        chosen = f", {start:.3f} to {end:.3f} s selected" * (end > start)
        notes = " ".join(self.reading.notes) if self.reading else ""
        recording = self.recording
        self.title.setText(
            f" {recording.name}, {recording.seconds:.2f} s{chosen}. {notes}" if recording else ""
        )
