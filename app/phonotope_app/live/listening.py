"""Sends the Live tab's sound through a model, in a worker process of its own."""

import queue
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from psygnal import Signal

from phonotope.audio.capture import MUTED_ADVICE, Capture, PacedFile
from phonotope.audio.ring_buffer import RingBuffer
from phonotope.base.arrays import Floats
from phonotope.errors import InputError
from phonotope.jobs.control import JobControl
from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope.model.listener import CodecListener, Listener, LiveResult, listener_for
from phonotope.model.model import Model
from phonotope.model.stage import UNSURE, Analysis
from phonotope.store.takes import TakeWriter
from phonotope_app.live.steady_label import SteadyLabel
from phonotope_app.state.sound import KEPT_SECONDS, Input
from phonotope_app.state.workspace import Workspace

REPLAYED_SECONDS = 20

_MAX_ROWS = 3000
_MAX_PATH_POINTS = 30
_MAX_LANGUAGE_SPANS = 20
_WARM_UP_RATE = 16_000
_WARM_UP_PITCH = 125


class LiveService:
    """The model and its listener, in the worker process."""

    model: Model
    listener: Listener | None = None


def _prepare(control: JobControl, model: Model) -> None:
    """Load and compile before any sound is taken, so that none has to wait."""
    sound = np.random.default_rng(0).normal(0, 0.01, _WARM_UP_RATE // 2).astype(np.float32)
    sound[:: _WARM_UP_RATE // _WARM_UP_PITCH] += 0.5  # Only a voiced frame has its formants sought.
    listener = listener_for(model, _WARM_UP_RATE)
    for block in np.split(np.pad(sound, len(sound)), 2):
        listener.push(block)
    service = control.service(LiveService)
    service.model = model
    service.listener = None


def _push_samples(
    control: JobControl, samples: Floats, rate: int, quality: int | None
) -> LiveResult:
    service = control.service(LiveService)
    service.listener = service.listener or listener_for(service.model, rate)
    if isinstance(service.listener, CodecListener) and quality:
        service.listener.transcoder.quality = quality
    return service.listener.push(samples)


def _finish(control: JobControl) -> LiveResult:
    listener = control.service(LiveService).listener
    if listener is None:
        return LiveResult()
    return listener.finish()


def _recode_samples(
    control: JobControl, model: Model, samples: Floats, rate: int, quality: int
) -> LiveResult:
    listener = CodecListener(model, rate)
    listener.transcoder.quality = quality
    return listener.push(np.pad(samples, (0, rate // 4)))


class Listening:
    """`wake` is called, on any thread, when `poll` has an answer to deliver."""

    changed = Signal()
    """It has started or stopped."""
    heard = Signal()

    input: Input | None
    decoded: RingBuffer | None
    """What a codec has made of the sound."""
    last: LiveResult
    analysis: Analysis | None
    """The answers for the latest rows."""
    steady: SteadyLabel
    path: deque[Floats]
    """Of the speaker's point in a language identifier's concept space."""
    languages: deque[tuple[float, float, str]]
    """The start, the end and the verdict of each stretch of sound in one language."""
    _unsent: list[Floats]

    def __init__(self, workspace: Workspace, wake: Callable[[], None]) -> None:
        self._workspace = workspace
        self.worker = Worker(wake=wake)
        self.model: Model | None = None
        self.capture: Capture | None = None
        self.preparing = False
        self.file: Path | None = None
        """What stands in for the microphone, if anything."""
        self.quality: int | None = None
        self._monitor: queue.SimpleQueue[Floats | None] | None = None
        self._recode = False
        self._clear_results()
        workspace.ticked.connect(self.poll)

    @property
    def on(self) -> bool:
        return self.preparing or self.capture is not None

    @property
    def tape(self) -> RingBuffer | None:
        """The sound that came in, which stays after listening has stopped."""
        return self.input.tape if self.input else None

    @property
    def monitoring(self) -> bool:
        return self._monitor is not None

    def start(self, model: Model, file: Path | None) -> None:
        """From the microphone, or from a file that stands in for it."""
        self.reset()
        if self.worker.job is not None:
            self.worker.close()
        messages, job = self._workspace.messages, Job("Listening", _prepare, model)

        def ready() -> None:
            messages.job_failed("sound", job)
            if self.preparing and job.state == "done":
                source = PacedFile(file) if file else self._workspace.recorder.microphone()
                self.capture = Capture(source)
                self.input = Input(self.capture, messages)
            self.preparing = False
            self.changed.emit()

        messages.clear("sound")
        self.model = model
        self.file = file
        self.preparing = True
        job.on_end = ready
        self.worker.begin(job)
        self.changed.emit()

    def stop(self) -> None:
        self.preparing = False
        self.monitor(False)
        capture = self.capture
        if capture is not None:
            capture.stop()
            self.capture = None
            if capture.error:
                self._workspace.messages.fail("sound", capture.error)
            else:
                self._unfinished = True
        self.changed.emit()

    def reset(self) -> None:
        """Stop, and forget what was heard."""
        self.stop()
        if self.worker.job is not None:
            self.worker.job.on_end = lambda: None
        self._clear_results()
        self.changed.emit()

    def close(self) -> None:
        capture = self.capture
        self.stop()
        if capture is not None:
            capture.wait()
        self._workspace.ticked.disconnect(self.poll)
        self._clear_results()
        self.worker.close()

    def monitor(self, wanted: bool) -> None:
        """Play the decoded sound as it comes. Through a loudspeaker it would feed back."""
        if self._monitor is not None:
            self._monitor.put(None)
        self._monitor = queue.SimpleQueue() if wanted and self.on else None
        if self._monitor is not None:
            rate = self._model_rate()
            self._workspace.output.play(_drained(self._monitor, rate), rate)

    def replay(self, tape: RingBuffer | None) -> None:
        self.stop()  # Or the loudspeaker would feed the microphone.
        if tape is not None:
            self._workspace.output.play([tape.since(tape.seconds - REPLAYED_SECONDS)[0]], tape.rate)

    def set_quality(self, quality: int) -> None:
        """After listening has stopped, the last sound is coded again."""
        self.quality, self._recode = quality, not self.on and self.decoded is not None

    def keep(self) -> None:
        """Add the sound on the tape to the project's takes."""
        tape = self.tape
        if tape is not None:
            take = TakeWriter(self._workspace.project, tape.rate, self._workspace.recorder.labels)
            take.append(tape.since(0)[0])
            take.close()
            if not take.has_sound:
                raise InputError(f"The take was not kept. {MUTED_ADVICE}")
            self._workspace.add_take(take.path)

    def poll(self) -> None:
        self.worker.poll(ask=False)
        if self.capture is not None and self.input is not None:
            running = self.capture.running
            if len(samples := self.input.read()):
                self._unsent.append(samples)
            if not running:
                self.stop()
        if self.worker.job is not None or (tape := self.tape) is None:
            return
        if self._unsent:
            samples = np.concatenate(self._unsent)
            self._unsent = []
            self._send(Job("Listening", _push_samples, samples, tape.rate, self.quality))
        elif self._unfinished:
            self._unfinished = False
            self._send(Job("Listening", _finish))
        elif self._recode and self.decoded is not None:
            samples, first = tape.since(tape.seconds - REPLAYED_SECONDS)
            self._recode, self.decoded.count = False, round(first * self.decoded.rate)
            self._send(Job("Coding", _recode_samples, self.model, samples, tape.rate, self.quality))

    def _model_rate(self) -> int:
        assert self.model is not None and self.model.features is not None
        return self.model.features.build().rate

    def _send(self, job: Job) -> None:
        def ended() -> None:
            self._workspace.messages.job_failed("sound", job)
            if job.state == "done":
                self._store_result(job.result)
            else:
                self.stop()
                self._unsent = []
                self._unfinished = False

        job.on_end = ended
        self.worker.begin(job)

    def _store_result(self, heard: LiveResult) -> None:
        if heard.sound is not None:
            self.last = heard
            self.decoded = self.decoded or RingBuffer(self._model_rate(), KEPT_SECONDS)
            self.decoded.add(heard.sound)
            if self._monitor is not None:
                self._monitor.put(heard.sound)
        new = heard.analysis
        if new is not None and new.times is not None and len(new.times):
            self.last = heard
            if new.verdict is None:
                self.analysis = joined(self.analysis, new)
                self.steady.update(self.analysis, speaking=heard.speaking)
            else:
                self.analysis = new
                self._note_verdict(new, speaking=heard.speaking)
        has_ended = not (self.on or self._unsent)
        if has_ended and self.analysis is not None and self.analysis.durations is None:
            self.steady.code = None  # A word stays in view, but a phone only while it is heard.
        self.heard.emit()

    def _note_verdict(self, analysis: Analysis, *, speaking: bool) -> None:
        assert analysis.times is not None and analysis.verdict is not None
        if "document" in analysis.extra:
            self.path.append(analysis.extra["document"])
        if analysis.verdict == UNSURE or not speaking:
            return
        start = float(analysis.times[0])
        end = float(analysis.times[-1])
        # A verdict replaces any earlier one on the same sound.
        while self.languages and self.languages[-1][0] >= start:
            self.languages.pop()
        if self.languages:
            earlier_start, earlier_end, language = self.languages.pop()
            if language == analysis.verdict and earlier_end >= start:
                start = earlier_start
            else:
                self.languages.append((earlier_start, min(earlier_end, start), language))
        self.languages.append((start, end, analysis.verdict))

    def _clear_results(self) -> None:
        self.input = self.decoded = self.analysis = None
        self.last = LiveResult()
        self.steady = SteadyLabel()
        self.path = deque(maxlen=_MAX_PATH_POINTS)
        self._unsent = []
        self._recode = False
        self._unfinished = False
        self.languages = deque(maxlen=_MAX_LANGUAGE_SPANS)


def joined(old: Analysis | None, new: Analysis) -> Analysis:
    """The old rows and the new, which replace those that they overlap."""
    new.tiers = {}
    if old is not None and old.times is not None and new.times is not None:
        kept = int(np.searchsorted(old.times, new.times[0] - new.hop / 2))
        for name in ("times", "durations", "units", "labels"):
            earlier, later = getattr(old, name), getattr(new, name)
            if earlier is not None and later is not None:
                setattr(new, name, np.concatenate([earlier[:kept], later])[-_MAX_ROWS:])
    return new


def _drained(blocks: "queue.SimpleQueue[Floats | None]", rate: int) -> Iterator[Floats]:
    yield np.zeros(rate // 8, np.float32)  # A head start, so that a late block leaves no gap.
    while (block := blocks.get()) is not None:
        yield block
