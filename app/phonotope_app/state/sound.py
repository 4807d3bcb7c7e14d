"""What is being played, and what is being recorded."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from phonotope.arrays import Floats
from phonotope.audio.capture import Capture, Microphone
from phonotope.audio.device import microphones
from phonotope.audio.playback import Playback, Player
from phonotope.data import excerpts
from phonotope.data.excerpts import Excerpt
from phonotope.errors import InputError
from phonotope.store.project import Project
from phonotope.store.takes import TakeWriter
from phonotope_app.state.events import Event, Messages


class AudioOutput:
    def __init__(self, messages: Messages) -> None:
        self._messages, self.player = messages, Player()
        self.playback: Playback | None = None
        self._excerpts: Sequence[Excerpt] = ()
        self._starts: list[float] = []
        self.moved = Event()

    @property
    def position(self) -> tuple[Excerpt, float] | None:
        """What is being heard, and the time in its recording."""
        if self.playback is None or not self._excerpts:
            return None
        seconds = self.playback.seconds
        place = min(bisect.bisect_right(self._starts, seconds), len(self._excerpts)) - 1
        heard = self._excerpts[place]
        return heard, min(heard.end, heard.start + seconds - self._starts[place])

    def play_span(self, excerpt: Excerpt) -> None:
        self.play(excerpts.excerpt_blocks(excerpt), excerpt.recording.rate, [excerpt])

    def play_examples(self, chosen: Sequence[Excerpt]) -> None:
        if chosen:
            self.play(excerpts.example_blocks(chosen), excerpts.EXAMPLE_RATE, chosen)

    def play(self, blocks: Iterable[Floats], rate: int, chosen: Sequence[Excerpt] = ()) -> None:
        lengths = (each.end - each.start + excerpts.GAP_SECONDS for each in chosen)
        self._excerpts, self._starts = chosen, [0.0, *itertools.accumulate(lengths)]
        self.playback = self.player.play(blocks, rate)

    def stop(self) -> None:
        self.player.stop()

    def tick(self) -> None:
        if (playback := self.playback) is None:
            return
        if not playback.running:
            self.playback = None
            if playback.error:
                self._messages.fail("sound", playback.error)
        self.moved()


class Recorder:
    def __init__(self, messages: Messages, kept: Callable[[Path], object]) -> None:
        self._messages, self._kept = messages, kept
        self.devices: list[str] = []
        self.device: str | None = None
        self.capture: Capture | None = None
        self.level = 0.0
        self._takes: list[TakeWriter] = []
        self._pool = ThreadPoolExecutor(1)
        self._scan: Future[list[str]] | None = None
        self.changed, self.scanned = Event(), Event()

    def scan(self) -> None:
        self._scan = self._scan or self._pool.submit(microphones)

    def start(self, project: Project, folder: str) -> None:
        """`folder` names the take's class, if it has one."""
        project.own_path(f"takes/{folder or 'take'}")

        def open_take(rate: int) -> TakeWriter:
            self._takes.append(TakeWriter(project, rate, folder))
            return self._takes[-1]

        self._messages.clear("sound")
        self.capture = self.capture or Capture(Microphone(self.device), open_take)
        self.changed()

    def stop(self) -> None:
        if self.capture is not None:
            self.capture.stop()

    def finish(self) -> None:
        """Stop, and return once the take is kept."""
        if self.capture is not None:
            self.capture.stop()
            self.capture.wait()
            self.tick()

    def close(self) -> None:
        self.finish()
        self._pool.shutdown(cancel_futures=True)

    def tick(self) -> None:
        if self._scan is not None and self._scan.done():
            scan, self._scan = self._scan, None
            self.devices = [] if isinstance(scan.exception(), InputError) else scan.result()
            self.scanned()
        if (capture := self.capture) is None:
            return
        self.level = max(0.85 * self.level, float(np.abs(capture.read()).max(initial=0)))
        if not capture.running:
            self.capture, self.level = None, 0.0
            takes, self._takes = [each.path for each in self._takes if each.seconds], []
            if capture.error:
                self._messages.fail(
                    "sound", capture.error + " The take so far is kept." * len(takes)
                )
            for path in takes:
                self._kept(path)
        self.changed()
