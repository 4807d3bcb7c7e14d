"""What the speech strip shows: a span of one recording, a selection, and a model's answers."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from psygnal import Signal

from phonotope.audio.overview import Overview
from phonotope.audio.spectrogram import SpectrogramSettings
from phonotope.base.arrays import Ints
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.excerpts import Excerpt
from phonotope.errors import InputError
from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope_app.scenes import inspection
from phonotope_app.scenes.speech import (
    MAX_SPECTROGRAM_SECONDS,
    ModelAnswers,
    SoundPicture,
    Span,
    Tracks,
)
from phonotope_app.scenes.token_tracks import measure_tracks
from phonotope_app.state import tasks
from phonotope_app.state.workspace import Workspace

FORMANTS = "formants"
"""The front end that measures the tracks."""

_MIN_SPAN_SECONDS, _FIRST_SPAN_SECONDS, _RECORDING_SPAN_SECONDS = 0.02, 10.0, 6.0
_TRAIL_SECONDS, _MAX_TRAIL_UNITS = 0.25, 300
_TOKEN_CONTEXT_SECONDS = 0.5
"""Shown on each side of a token that is too short to be inspected in the span in view."""
_FORMANT_RANGE_HERTZ = 5000.0
_SCROLL_SECONDS = 0.04
"""Between two pictures of a take in progress."""


class StripState:
    """Sound is read and analysed on threads and in a worker, and arrives on later ticks."""

    changed = Signal()
    """The picture must be drawn again."""
    content_changed = Signal()
    """Another recording is shown, or the model's answers for it have changed."""
    selection_changed = Signal()
    """The selection or the playing position has moved."""
    trail_moved = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.recording: Recording | None = None
        self.span: Span = (0.0, 1.0)
        self.selection: Span = (0.0, 0.0)
        """With no length, it is the cursor."""
        self.shows_tracks = self._measured = False
        self.phone_sized = False
        """Whether the run's tier of units has one for each phone-sized span."""
        self.columns = 800
        """The picture's width in pixels."""
        self.sound: SoundPicture | None = None
        self.take_sound: SoundPicture | None = None
        """The end of the take that is being recorded."""
        self.tracks: Tracks | None = None
        self._tracks_version = self._tracks_drawn = ""
        """All that the tracks depend on, as it is now and as it was when they were measured."""
        self.answers: ModelAnswers | None = None
        self.marks: Tier | None = None
        """Where the rows that are selected in a chart lie in this recording."""
        self.playing_at: float | None = None
        self.trail: Ints | None = None
        """The winning units of the selection, or of the sound that was just played."""
        self._overview: Overview | None = None
        self._pool, self._worker = ThreadPoolExecutor(2), Worker(wake=workspace.wake)
        self._building: Future[None] | None = None
        self._drawing: Future[SoundPicture] | None = None
        self._stale, self._take_drawn_at, self._range_chosen = False, 0.0, False
        workspace.data.recording_changed.connect(self._follow_dataset)
        workspace.runs.chosen.connect(self._run_chosen)
        workspace.runs.selection_changed.connect(self._ask_marks)
        workspace.output.moved.connect(self._follow_playback)
        workspace.output.revealed.connect(self.reveal)
        workspace.recorder.changed.connect(self._follow_take)
        workspace.ticked.connect(self._tick)

    @property
    def has_selection(self) -> bool:
        return self.selection[1] > self.selection[0]

    def in_dataset(self, recording: Recording | None) -> Recording | None:
        """The current dataset's copy of a recording, which has the latest labels."""
        corpus = self._workspace.data.corpus
        recordings = corpus.recordings if corpus else ()
        return next(
            (candidate for candidate in recordings if _same_sound(candidate, recording)), None
        )

    def close(self) -> None:
        self._show_recording(None)
        self._pool.shutdown(cancel_futures=True)
        self._worker.close()

    def show_span(self, start: float, end: float) -> None:
        """As far as it lies in the recording; a span beyond an end is moved back into it."""
        if self.recording is None or end <= start:
            return
        whole = max(self.recording.seconds, _MIN_SPAN_SECONDS)
        length = float(np.clip(end - start, _MIN_SPAN_SECONDS, whole))
        start = float(np.clip(start, 0, whole - length))
        self.span, self._stale = (start, start + length), True
        self.changed.emit()

    def scroll(self, fraction: float) -> None:
        """By a fraction of the span in view."""
        start, end = self.span
        self.show_span(start + fraction * (end - start), end + fraction * (end - start))

    def zoom(self, factor: float, about: float | None = None) -> None:
        """Multiply the span's length, about a time: by default the selection, if it is in view."""
        (start, end), middle = self.span, sum(self.selection) / 2
        if about is None:
            about = middle if start < middle < end else (start + end) / 2
        factor = max(factor, _MIN_SPAN_SECONDS / (end - start))
        self.show_span(about - (about - start) * factor, about + (end - about) * factor)

    def select(self, one: float, other: float) -> None:
        """Select between two times, in either order."""
        if self.recording is not None:
            start, end = np.sort([one, other]).clip(0, self.recording.seconds).tolist()
            self.selection = start, end
            self._move_trail(self.selection)

    def bring_into_view(self, start: float, end: float) -> None:
        """Scroll to a span, and zoom if it is too long or too short to be seen."""
        length = self.span[1] - self.span[0]
        if length > MAX_SPECTROGRAM_SECONDS and end - start < _FIRST_SPAN_SECONDS:
            length = _FIRST_SPAN_SECONDS
        elif self.span[0] <= start and end <= self.span[1]:
            return
        half = max(length, 1.2 * (end - start)) / 2
        self.show_span((start + end) / 2 - half, (start + end) / 2 + half)

    def reveal(self, excerpt: Excerpt) -> None:
        self._switch_to(excerpt.recording)
        self._inspect(excerpt.start, excerpt.end)
        self.select(excerpt.start, excerpt.end)

    def play(self) -> None:
        """The selection; without one, from the cursor or the left edge to the right edge."""
        if self.recording is not None:
            (start, end), (left, right) = self.selection, self.span
            if not self.has_selection:
                start, end = start if left < start < right else left, right
            self._workspace.output.play_span(Excerpt(self.recording, start, end), reveal=False)

    def set_columns(self, columns: int) -> None:
        self._stale |= columns != self.columns
        self.columns = columns

    @property
    def settings(self) -> SpectrogramSettings:
        """Unless the user has chosen a range, the tracks are drawn on Praat's, up to 5 kHz."""
        chosen = self._workspace.layout.preferences.spectrogram
        usual = chosen.max_hertz == SpectrogramSettings().max_hertz and not self._range_chosen
        return (
            replace(chosen, max_hertz=_FORMANT_RANGE_HERTZ)
            if self.shows_tracks and usual
            else chosen
        )

    def change_settings(self, **fields: Any) -> None:
        preferences = self._workspace.layout.preferences
        preferences.spectrogram = replace(preferences.spectrogram, **fields)
        self._range_chosen |= "max_hertz" in fields
        self._stale = True

    def show_tracks(self, wanted: bool) -> None:
        self.shows_tracks, self._stale = wanted, True
        self.changed.emit()

    def track_features(self) -> Features:
        """The front end of the tracks, with the settings of the rows on show if they have any."""
        shown_run, settings = self._workspace.shown_run(), dict[str, Any]()
        if shown_run is not None and shown_run.spec.features == FORMANTS:
            features = shown_run.model and shown_run.model.features
            settings = dict(features.settings if features else shown_run.spec.feature_settings)
        return Features(FORMANTS, settings | {"columns": "all"})

    def _renew_tracks(self) -> None:
        """Measure them again if a correction, a speaker's settings or the rows' have changed."""
        recording, corpus = self.in_dataset(self.recording), self._workspace.data.corpus
        tokens, attributes = [], []
        if recording is not None and corpus is not None:
            attributes = [corpus.speaker_attributes.get(name) for name in recording.speakers]
            for tier in recording.tiers.values():
                for index, correction in tier.corrections.items():
                    tokens.append((tier.starts[index], tier.ends[index], correction))
        self._tracks_version = repr((self.track_features(), attributes, tokens))

    def toggle_phone_sized(self) -> None:
        self.phone_sized = not self.phone_sized
        self._ask_answers()

    def _inspect(self, start: float, end: float) -> None:
        """Show a span at a scale at which its formants and its label can be read."""
        close = start - _TOKEN_CONTEXT_SECONDS, end + _TOKEN_CONTEXT_SECONDS
        if self.span[1] - self.span[0] > 2 * (close[1] - close[0]):
            self.show_span(*close)
        self.bring_into_view(start, end)

    def _follow_dataset(self) -> None:
        self._show_recording(self._workspace.data.recording)

    def _switch_to(self, recording: Recording) -> None:
        if not _same_sound(recording, self.recording):
            self._workspace.data.show(self.in_dataset(recording) or recording)

    def _show_recording(self, recording: Recording | None) -> None:
        same, self.recording = _same_sound(recording, self.recording), recording
        self._renew_tracks()
        if same:  # Only its labels can have changed, so the view stays where it is.
            self.content_changed.emit()
            return
        if self._overview is not None:
            self._overview.abandoned = True
        self._overview = self.sound = self.tracks = self._drawing = self._building = None
        self.selection, self.answers, self.marks = (0.0, 0.0), None, None
        if recording is not None:
            self._overview = Overview(
                recording.path, recording.rate, recording.seconds, recording.channel
            )
            if recording.seconds > MAX_SPECTROGRAM_SECONDS:
                self._building = self._pool.submit(self._overview.build)
            self.show_span(0, _FIRST_SPAN_SECONDS)
            if self._workspace.output.playback is None:
                self._workspace.output.player.prepare()
        self._ask_answers()

    def _run_chosen(self) -> None:
        run = self._workspace.runs.current or self._workspace.shown_run()
        measured = run is not None and run.spec.features == FORMANTS
        if measured != self._measured:  # Only then, so that the user can switch them on and off.
            self.show_tracks(measured)
        self._measured = measured
        self._renew_tracks()
        self._ask_answers()

    def _ask_answers(self) -> None:
        workspace, recording = self._workspace, self.recording

        def take(answers: ModelAnswers | None) -> None:
            if _same_sound(recording, self.recording) or answers is None:
                self.answers = answers
                self._move_trail(self.selection)
                self.content_changed.emit()

        workspace.viewer.drop("answers")
        take(None)
        shown_run, run = workspace.shown_run(), workspace.runs.current
        if shown_run is not None and run and run.model and recording:
            workspace.viewer.ask(
                "answers", shown_run, take, inspection.read, recording, self.phone_sized
            )
        self._ask_marks()

    def _ask_marks(self) -> None:
        workspace, recording = self._workspace, self.recording
        shown_run, view_state = workspace.shown_run(), workspace.runs.view_state

        def take(marks: Tier | None) -> None:
            unchanged = view_state.selection == workspace.runs.selection
            if unchanged and _same_sound(recording, self.recording):
                self.marks = marks
                if marks is not None and len(marks) == len(view_state.selection.rows) == 1:
                    self._inspect(marks.starts[0], marks.ends[0])
                self.changed.emit()

        take(None)
        if shown_run is not None and recording is not None and view_state.selection:
            workspace.viewer.ask("marks", shown_run, take, inspection.marks, view_state, recording)

    def _follow_playback(self) -> None:
        """Keep what is being played in view, and find the winners that led up to it."""
        if (position := self._workspace.output.position) is None:
            self.playing_at = None
            self._move_trail(self.selection)
            return
        heard, now = position
        self._switch_to(heard.recording)
        self.playing_at, (start, end) = now, self.span
        if not start <= now <= end:
            self.scroll((now - start) / (end - start) - 0.1)
        self._move_trail((max(heard.start, now - _TRAIL_SECONDS), now))

    def _move_trail(self, span: Span) -> None:
        self.trail = None
        if self.answers is not None and self.answers.units is not None:
            first, last = np.searchsorted(self.answers.times, span)
            units = self.answers.units[first:last][-_MAX_TRAIL_UNITS:]
            self.trail = units[units >= 0]
        self.selection_changed.emit()
        self.trail_moved.emit()

    def _follow_take(self) -> None:
        heard, now = self._workspace.recorder.input, time.monotonic()
        if heard is not None and now < self._take_drawn_at + _SCROLL_SECONDS:
            return
        self._take_drawn_at, self.take_sound = now, None
        if heard is not None and (tape := heard.tape) is not None:
            shape = _RECORDING_SPAN_SECONDS, min(self.columns, 600), self.settings
            self.take_sound = SoundPicture.of_ring_buffer(tape, tape.seconds, *shape)
        self.changed.emit()

    def _tick(self) -> None:
        too_long = self.span[1] - self.span[0] > MAX_SPECTROGRAM_SECONDS
        if self._building is not None:
            self._stale |= too_long
            self._building = None if self._building.done() else self._building
        if self._drawing is not None and self._drawing.done():
            drawing, self._drawing = self._drawing, None
            try:
                self.sound = drawing.result()
            except InputError as error:
                self._workspace.messages.fail("sound", str(error))
            self.changed.emit()
        if self._stale and self._drawing is None and self._overview is not None:
            arguments = self._overview, self.span, self.columns, self.settings
            self._stale, self._drawing = False, self._pool.submit(SoundPicture.of_file, *arguments)
        self._worker.poll(ask=False)
        if self.shows_tracks and not too_long and self._worker.job is None:
            self._ask_tracks()

    def _ask_tracks(self) -> None:
        if (recording := self.recording) is None:
            return
        start, end = self.span
        covered = self.tracks and self.tracks.span[0] <= start and end <= self.tracks.span[1]
        if covered and self._tracks_drawn == self._tracks_version:
            return
        # Well beyond the view: scrolling needs no new job, and the tracker has more of the voice.
        span = max(0.0, start - _FIRST_SPAN_SECONDS), end + _FIRST_SPAN_SECONDS
        corpus = self._workspace.data.corpus
        attributes = corpus.speaker_attributes if corpus else {}
        measuring = self.in_dataset(recording) or recording, self.track_features(), attributes
        job = Job("Measuring formants and pitch", tasks.plain, measure_tracks, *measuring, span)
        version = self._tracks_version

        def ended() -> None:
            self._workspace.messages.job_failed("sound", job)
            self.shows_tracks &= job.state == "done"
            if _same_sound(recording, self.recording):
                self.tracks, self._tracks_drawn = job.result, version
            self.changed.emit()

        job.on_end = ended
        self._worker.begin(job)


def _same_sound(one: Recording | None, other: Recording | None) -> bool:
    if one is None or other is None:
        return False
    same_content = one.fingerprint == other.fingerprint
    return same_content and (one.path, one.channel) == (other.path, other.channel)
