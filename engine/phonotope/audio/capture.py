"""Sound coming in, from a microphone or from a file that stands in for one."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

import numpy as np

from phonotope.audio import host
from phonotope.audio.device import Device
from phonotope.audio.files import mixing_weights, open_audio
from phonotope.base.arrays import Floats
from phonotope.errors import InputError

_FILE_BLOCK_SECONDS = 0.01
_MAX_BLOCKS_UNREAD = 3000
_MUTED_SECONDS = 1.0

MUTED_ADVICE = (
    "The microphone gives only silence. Check that it is not muted, and that the system's privacy "
    "settings allow Phonotope to use it."
)


class AudioSource(Protocol):
    rate: int
    """Known once the first block has come."""
    lost: int
    """How often the device had to drop samples."""

    def blocks(self) -> Generator[Floats, None, None]:
        """Mono float32, as it comes."""

    def interrupt(self) -> None:
        """End `blocks`, from another thread and without waiting."""


class Sink(Protocol):
    def append(self, samples: Floats) -> None: ...

    def close(self) -> None: ...


class Microphone:
    """An input device by name, or the system's default. An inverted channel is put right."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.rate = 0
        self.lost = 0
        self._device = Device("microphone")

    def blocks(self) -> Generator[Floats, None, None]:
        with closing(self._device) as device:
            opened = device.ask(do="capture", device=self.name)
            self.rate = opened["rate"]
            covariance = np.zeros((opened["channels"],) * 2)
            for kind, content in device.messages():
                self.lost += kind == host.LOST
                if kind == host.SAMPLES:
                    block = np.frombuffer(content, np.float32).reshape(-1, opened["channels"])
                    centred = block - block.mean(axis=0)
                    covariance += centred.T @ centred
                    yield block @ mixing_weights(covariance)

    def interrupt(self) -> None:
        self._device.interrupt()


class PacedFile:
    """A recording that stands in for a microphone: its blocks come in real time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rate = 0
        self.lost = 0
        self._interrupted = threading.Event()

    def blocks(self) -> Generator[Floats, None, None]:
        with open_audio(self.path) as audio:
            self.rate = audio.rate
            size = max(1, round(audio.rate * _FILE_BLOCK_SECONDS))
            due = time.monotonic()
            for file_block in audio.blocks():
                for start in range(0, len(file_block), size):
                    block = file_block[start : start + size]
                    due += len(block) / audio.rate
                    if self._interrupted.wait(due - time.monotonic()):
                        return
                    yield block

    def interrupt(self) -> None:
        self._interrupted.set()


class Capture:
    """Reads a source on a thread until it ends, fails or is stopped. Only `wait` blocks.

    Every sample goes to the sink, which `open_sink` makes from the rate when the first arrives.
    """

    def __init__(self, source: AudioSource, open_sink: Callable[[int], Sink] | None = None) -> None:
        self.source = source
        self.error = ""
        self._samples = self._samples_at_last_sound = 0
        self._unread: deque[Floats] = deque(maxlen=_MAX_BLOCKS_UNREAD)
        self._stopped = False
        self._thread = threading.Thread(target=self._run, args=[open_sink], daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """Once false, the sink is closed and `error` is final."""
        return self._thread.is_alive()

    @property
    def seconds(self) -> float:
        return self._samples and self._samples / self.source.rate

    @property
    def muted(self) -> bool:
        """Whether a microphone's last second was digital silence, which no room is."""
        silent = self._samples - self._samples_at_last_sound
        return isinstance(self.source, Microphone) and silent > _MUTED_SECONDS * self.source.rate

    @property
    def has_sound(self) -> bool:
        """Whether anything but digital silence has come."""
        return self._samples_at_last_sound > 0

    def read(self) -> Floats:
        """The samples since the last call."""
        blocks = [self._unread.popleft() for _ in range(len(self._unread))]
        return np.concatenate([np.empty(0, np.float32), *blocks])

    def stop(self) -> None:
        self._stopped = True
        self.source.interrupt()

    def wait(self) -> None:
        self._thread.join()

    def _run(self, open_sink: Callable[[int], Sink] | None) -> None:
        try:
            with ExitStack() as stack:
                sink = None
                for block in stack.enter_context(closing(self.source.blocks())):
                    if open_sink is not None:
                        sink = sink or stack.enter_context(closing(open_sink(self.source.rate)))
                        sink.append(block)
                    if block.any():
                        self._samples_at_last_sound = self._samples + len(block)
                    self._samples += len(block)
                    self._unread.append(block)
        except InputError as error:
            self.error = "" if self._stopped else str(error)
        except OSError as error:
            self.error = f"The sound could not be stored: {error.strerror or error}."
