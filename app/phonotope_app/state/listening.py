"""The Live tab's sound on its way through a model, which has a worker to itself."""

import queue
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.audio.capture import Capture, Microphone, PacedFile
from phonotope.jobs.control import Control
from phonotope.jobs.job import Job
from phonotope.jobs.worker import Worker
from phonotope.model.listener import Heard, Listener
from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis
from phonotope.store.takes import TakeWriter
from phonotope_app.state.events import Event
from phonotope_app.state.workspace import Workspace

KEPT_SECONDS = 120
"""How much of the last sound can be kept as a take."""
_FRAMES_KEPT = 1500
_WARM_UP_SAMPLES, _WARM_UP_RATE = 20_000, 16_000

_held: dict[str, Model | Listener] = {}


def _prepare(control: Control, model: Model) -> None:
    """Load and compile before any sound is taken, so that none has to wait."""
    noise = np.random.default_rng(0).normal(0, 0.01, _WARM_UP_SAMPLES).astype(np.float32)
    Listener(model, _WARM_UP_RATE).push(noise)
    _held.clear()
    _held["model"] = model


def _hear(control: Control, samples: Floats, rate: int, quality: int | None) -> Heard:
    model = _held["model"]
    assert isinstance(model, Model)
    listener = _held["listener"] = _held.get("listener") or Listener(model, rate)
    assert isinstance(listener, Listener)
    return listener.push(samples, quality)


def _recode(control: Control, model: Model, samples: Floats, rate: int, quality: int) -> Heard:
    return Listener(model, rate).push(np.pad(samples, (0, rate // 4)), quality)


class Tape:
    """The last stretch of a stream of samples."""

    def __init__(self, rate: int = 1) -> None:
        self.rate, self.count = rate, 0
        self._ring = np.zeros(rate * KEPT_SECONDS, np.float32)

    @property
    def seconds(self) -> float:
        return self.count / self.rate

    def add(self, samples: Floats) -> None:
        self._ring.put(np.arange(self.count, self.count + len(samples)), samples, mode="wrap")
        self.count += len(samples)

    def since(self, time: float) -> tuple[Floats, float]:
        """The samples from about that time on, and the time of the first."""
        first = int(np.clip(time * self.rate, max(0, self.count - len(self._ring)), self.count))
        return self._ring.take(np.arange(first, self.count), mode="wrap"), first / self.rate


class Listening:
    tape: Tape
    decoded: Tape
    last: Heard
    analysis: Analysis | None
    _unsent: list[Floats]

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.worker = workspace, Worker(wake=workspace.wake)
        self.model: Model | None = None
        self.capture: Capture | None = None
        self.preparing, self.source = False, ""
        self.quality: int | None = None
        self.heard, self.changed = Event(), Event()
        self._monitor: queue.SimpleQueue[Floats | None] | None = None
        self._clear()
        workspace.ticked.connect(self.poll)

    @property
    def on(self) -> bool:
        return self.preparing or self.capture is not None

    def start(self, model: Model, file: Path | None) -> None:
        """From the microphone, or from a file that stands in for it."""
        self.reset()
        self.source = file.name if file else "the microphone"
        if self.worker.job is not None:
            self.worker.close()

        def ready() -> None:
            self._workspace.messages.job_failed("sound", job)
            if self.preparing and job.state == "done":
                source = PacedFile(file) if file else Microphone(self._workspace.recorder.device)
                self.capture = Capture(source)
            self.preparing = False
            self.changed()

        self._workspace.messages.clear("sound")
        self.model, self.preparing, job = model, True, Job("Listening", _prepare, model)
        job.on_end = ready
        self.worker.begin(job)
        self.changed()

    def stop(self) -> None:
        self.preparing = False
        self.monitor(False)
        if (capture := self.capture) is not None:
            capture.stop()
            self.capture, self.lost = None, capture.source.lost
            if capture.error:
                self._workspace.messages.fail("sound", capture.error)
        self.changed()

    def reset(self) -> None:
        """Stop, and forget what was heard."""
        self.stop()
        if self.worker.job is not None:
            self.worker.job.on_end = lambda: None
        self._clear()
        self.changed()

    def close(self) -> None:
        capture = self.capture
        self.stop()
        if capture is not None:
            capture.wait()
        self.worker.close()

    def monitor(self, wanted: bool) -> None:
        """Play the decoded sound as it comes. Through a loudspeaker it would feed back."""
        if self._monitor is not None:
            self._monitor.put(None)
        self._monitor = queue.SimpleQueue() if wanted and self.on else None
        if self._monitor is not None and self.model and self.model.features:
            rate = self.model.features.build().rate
            self._workspace.output.play(_drained(self._monitor, rate), rate)

    @property
    def monitoring(self) -> bool:
        return self._monitor is not None

    def set_quality(self, quality: int) -> None:
        """After the capture, the last sound is coded again."""
        self.quality, self._stale = quality, not self.on and self.decoded.count > 0

    def keep(self) -> None:
        if self.tape.count:
            take = TakeWriter(self._workspace.project, self.tape.rate)
            take.append(self.tape.since(0)[0])
            take.close()
            self._workspace.add_take(take.path)

    def poll(self) -> None:
        self.worker.poll(ask=False)
        if (capture := self.capture) is not None:
            running = capture.running
            if len(samples := capture.read()):
                self.tape = self.tape if self.tape.count else Tape(capture.source.rate)
                self.tape.add(samples)
                self._unsent.append(samples)
            if not running:
                self.stop()
        if self.worker.job is None and self._unsent:
            samples, self._unsent = np.concatenate(self._unsent), []
            self._send(Job("Listening", _hear, samples, self.tape.rate, self.quality))
        elif self.worker.job is None and self._stale:
            samples, first = self.tape.since(self.tape.seconds - 20)
            self._stale, self.decoded.count = False, round(first * self.decoded.rate)
            self._send(Job("Coding", _recode, self.model, samples, self.tape.rate, self.quality))

    def _send(self, job: Job) -> None:
        def ended() -> None:
            self._workspace.messages.job_failed("sound", job)
            if job.state == "done":
                self._take(job.result)
            else:
                self._unsent = []
                self.stop()

        job.on_end = ended
        self.worker.begin(job)

    def _take(self, heard: Heard) -> None:
        self.last = heard if heard.sound is not None else self.last
        if heard.sound is not None and self.model and self.model.features:
            if self.decoded.rate == 1:
                self.decoded = Tape(self.model.features.build().rate)
            self.decoded.add(heard.sound)
            if self._monitor is not None:
                self._monitor.put(heard.sound)
        if (new := heard.analysis) is not None:
            self.analysis = _joined(self.analysis, new)
            if "document" in new.extra:
                self.path.append(new.extra["document"])
        self.heard()

    def _clear(self) -> None:
        self.tape, self.decoded, self.last, self.lost = Tape(), Tape(), Heard(), 0
        self.analysis = None
        self.path: deque[Floats] = deque(maxlen=30)
        """Of the speaker's point in a concept space."""
        self._unsent = []
        self._stale = False


def _joined(old: Analysis | None, new: Analysis) -> Analysis:
    """New frames take the place of those that they overlap."""
    if old is not None and old.times is not None and new.times is not None and not new.verdict:
        kept = slice(0, int(np.searchsorted(old.times, new.times[0] - new.hop / 2)))
        for name in ("times", "units", "labels"):
            parts: list[Ints | None] = [getattr(old, name), getattr(new, name)]
            if parts[0] is not None and parts[1] is not None:
                setattr(new, name, np.concatenate([parts[0][kept], parts[1]])[-_FRAMES_KEPT:])
        new.tiers = {}
    return new


def _drained(blocks: "queue.SimpleQueue[Floats | None]", rate: int) -> Iterator[Floats]:
    yield np.zeros(rate // 8, np.float32)  # A head start, so that a late block leaves no gap.
    while (block := blocks.get()) is not None:
        yield block
