"""What is being played, and what is being recorded."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from psygnal import Signal

from phonotope.audio.capture import MUTED_ADVICE, AudioSource, Capture, Microphone
from phonotope.audio.device import microphones
from phonotope.audio.playback import Playback, Player
from phonotope.audio.ring_buffer import RingBuffer
from phonotope.base.arrays import Floats
from phonotope.data.corpus.take_labels import TakeLabels
from phonotope.data.rows import excerpts
from phonotope.data.rows.excerpts import Excerpt
from phonotope.errors import InputError
from phonotope.store.project import Project
from phonotope.store.takes import TakeWriter
from phonotope_app.state.messages import Messages

KEPT_SECONDS = 120
"""How much of the latest input stays in memory."""
_LEVEL_DECAY = 0.9
"""For each tick, so that the meter falls smoothly from a peak."""


class AudioOutput:
    moved = Signal()
    """The playback has started, moved on or ended."""
    revealed = Signal(Excerpt)

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self.player = Player()
        self.playback: Playback | None = None
        self._excerpts: Sequence[Excerpt] = ()
        self._starts: list[float] = []

    @property
    def position(self) -> tuple[Excerpt, float] | None:
        """The excerpt that is being heard, and the time in its recording."""
        if self.playback is None or not self._excerpts:
            return None
        seconds = self.playback.seconds
        index = min(bisect.bisect_right(self._starts, seconds), len(self._excerpts)) - 1
        heard = self._excerpts[index]
        return heard, min(heard.end, heard.start + seconds - self._starts[index])

    def reveal(self, excerpt: Excerpt) -> None:
        """Show and select a span in the speech strip, without playing it."""
        self.revealed.emit(excerpt)

    def play_span(self, excerpt: Excerpt, *, reveal: bool = True) -> None:
        if reveal:
            self.reveal(excerpt)
        self.play(excerpts.excerpt_blocks(excerpt), excerpt.recording.rate, [excerpt])

    def play_examples(self, chosen: Sequence[Excerpt]) -> None:
        """One after another, with fades and gaps."""
        if chosen:
            self.play(excerpts.example_blocks(chosen), excerpts.EXAMPLE_RATE, chosen)

    def play(self, blocks: Iterable[Floats], rate: int, chosen: Sequence[Excerpt] = ()) -> None:
        lengths = (excerpt.end - excerpt.start + excerpts.GAP_SECONDS for excerpt in chosen)
        self._excerpts = chosen
        self._starts = [0.0, *itertools.accumulate(lengths)]
        self.playback = self.player.play(blocks, rate)

    def stop(self) -> None:
        self.player.stop()

    def tick(self) -> None:
        playback = self.playback
        if playback is None:
            return
        if not playback.running:
            self.playback = None
            if playback.error:
                self._messages.fail("sound", playback.error)
        self.moved.emit()


class Input:
    """A capture as the window follows it: its latest sound, its level, and a warning if muted."""

    def __init__(self, capture: Capture, messages: Messages) -> None:
        self.capture, self._messages = capture, messages
        self.tape: RingBuffer | None = None
        self.level = 0.0
        """The recent peak amplitude, from 0 to 1."""
        self._warned = False
        messages.clear("muted")

    def read(self) -> Floats:
        """The samples since the last call, which are also added to the tape."""
        samples = self.capture.read()
        self.level = max(_LEVEL_DECAY * self.level, float(np.abs(samples).max(initial=0)))
        if len(samples):
            self.tape = self.tape or RingBuffer(self.capture.source.rate, KEPT_SECONDS)
            self.tape.add(samples)
        # Only before the first sound: a headset's noise gate gives silence in every pause.
        muted = self.capture.muted and not self.capture.has_sound
        if muted != self._warned:
            self._warned = muted
            if muted:
                self._messages.fail("muted", MUTED_ADVICE)
            else:
                self._messages.clear("muted")
        return samples


class Recorder:
    """Records takes into the project. `kept` is called with the path of each."""

    changed = Signal()
    """A take has started, grown or ended."""
    devices_changed = Signal()

    def __init__(self, messages: Messages, kept: Callable[[Path], object]) -> None:
        self._messages = messages
        self._default_kept = self._kept = kept
        self.devices: list[str] = []
        self.device: str | None = None
        """The chosen microphone; None for the system's default."""
        self.labels = TakeLabels()
        """For the next take. Those of a take in progress can change until it ends."""
        self.input: Input | None = None
        self._given_labels: TakeLabels | None = None
        self._takes: list[TakeWriter] = []
        self._pool = ThreadPoolExecutor(1)
        self._scan: Future[list[str]] | None = None

    @property
    def capture(self) -> Capture | None:
        return self.input.capture if self.input else None

    @property
    def is_plain_take(self) -> bool:
        """Whether a take is being recorded that gets `labels`."""
        return self.input is not None and self._given_labels is None

    def microphone(self) -> AudioSource:
        return Microphone(self.device)

    def scan(self) -> None:
        """List the microphones again, in the background."""
        self._scan = self._scan or self._pool.submit(microphones)

    def choose_device(self, name: str | None) -> None:
        self.device = name
        self.devices_changed.emit()

    def start(
        self,
        project: Project,
        labels: TakeLabels | None = None,
        folder: str = "takes",
        kept: Callable[[Path], object] | None = None,
    ) -> None:
        """Begin a take. The other arguments are for one that does not join the project's takes."""
        if self.input is not None:
            return

        def open_take(rate: int) -> TakeWriter:
            self._takes.append(TakeWriter(project, rate, labels or self.labels, folder))
            return self._takes[-1]

        self._messages.clear("sound")
        self._given_labels, self._kept = labels, kept or self._default_kept
        self.input = Input(Capture(self.microphone(), open_take), self._messages)
        self.changed.emit()

    def stop(self) -> None:
        if self.capture is not None:
            self.capture.stop()

    def finish(self) -> None:
        """Stop, and return once the take is kept."""
        capture = self.capture
        if capture is not None:
            capture.stop()
            capture.wait()
            self.tick()

    def close(self) -> None:
        self.finish()
        self._pool.shutdown(cancel_futures=True)

    def tick(self) -> None:
        if self._scan is not None and self._scan.done():
            scan, self._scan = self._scan, None
            if isinstance(scan.exception(), InputError):
                self.devices = []
            else:
                self.devices = scan.result()
            self.devices_changed.emit()
        if self.input is None:
            return
        self.input.read()
        capture = self.input.capture
        if not capture.running:
            self.input = None
            self._end(capture)
        self.changed.emit()

    def _end(self, capture: Capture) -> None:
        takes, self._takes = self._takes, []
        kept = [take for take in takes if take.has_sound]
        if capture.error:
            outcome = " The take so far is kept." if kept else ""
            self._messages.fail("sound", capture.error + outcome)
        elif takes and not kept:
            self._messages.fail("muted", f"The take was not kept. {MUTED_ADVICE}")
        for take in kept:
            take.write_labels(self._given_labels or self.labels)
            self._kept(take.path)
