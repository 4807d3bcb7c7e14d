"""Mono float32 samples from any recording, at any rate."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import soxr

from phonotope.arrays import Floats
from phonotope.errors import InputError
from phonotope.plugin.readers import reader_for, reading
from phonotope.system.memory import require_memory

MAX_HOURS = 24
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000

_BLOCK_VALUES = 1 << 17
_LOUDEST = 1e10


class AudioFile(ABC):
    """An open recording. Positions count samples of one channel. For one thread at a time."""

    path: Path
    rate: int
    channels: int
    frames: int

    @abstractmethod
    def seek(self, frame: int) -> None:
        """Move to a position, in time that does not grow with the distance."""

    @abstractmethod
    def take(self, count: int) -> Floats:
        """The next (count, channels) float32 samples; fewer only at the end."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        """The mean of the channels from `start` to `stop`, in pieces."""
        start, stop = self._within(start, stop)
        while start < stop:
            self.seek(start)
            block = self.take(min(stop - start, _BLOCK_VALUES // self.channels))
            if not len(block):
                return
            if not (block.min() > -_LOUDEST and block.max() < _LOUDEST):
                raise InputError(f"{self.path.name} has samples that are infinite or not numbers.")
            start += len(block)
            shares = np.full(self.channels, 1 / self.channels, dtype=np.float32)
            yield block[:, 0] if self.channels == 1 else block @ shares

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        """The mean of the channels, as far as the span lies inside the recording."""
        start, stop = self._within(start, stop)
        require_memory(8 * (stop - start), f"Reading {self.path.name} at once")
        return _joined(self.blocks(start, stop))

    def _within(self, start: int, stop: int | None) -> tuple[int, int]:
        return max(0, start), self.frames if stop is None else min(stop, self.frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def open_audio(path: str | Path) -> AudioFile:
    path = Path(path)
    with reading(path):
        audio: AudioFile = reader_for(path, "audio", "recording").load()(path)
    if not LOWEST_RATE <= audio.rate <= HIGHEST_RATE:
        fault = f"has a sample rate of {audio.rate:,} Hz, outside {LOWEST_RATE:,}–{HIGHEST_RATE:,}"
    elif audio.seconds > MAX_HOURS * 3600:
        fault = f"lasts {audio.seconds / 3600:,.1f} hours, and the limit is {MAX_HOURS}"
    else:
        return audio
    audio.close()
    raise InputError(f"{path.name} {fault}.")


class Resampler:
    """Changes the rate of a mono stream. The samples do not depend on the sizes of the blocks."""

    def __init__(self, from_rate: float, to_rate: float) -> None:
        same = from_rate == to_rate
        self._stream = None if same else soxr.ResampleStream(from_rate, to_rate, 1)

    def push(self, samples: Floats) -> Floats:
        samples = np.ascontiguousarray(samples, dtype=np.float32)
        return samples if self._stream is None else self._stream.resample_chunk(samples)

    def finish(self) -> Floats:
        """The samples that waited for later ones."""
        nothing = np.empty(0, dtype=np.float32)
        return nothing if self._stream is None else self._stream.resample_chunk(nothing, last=True)


def audio_blocks(path: str | Path, rate: int) -> Iterator[Floats]:
    """A whole recording at `rate`, in pieces."""
    with open_audio(path) as audio:
        yield from _resampled(audio.blocks(), audio.rate, rate)


def read_audio(path: str | Path, rate: int, start: float = 0.0, end: float | None = None) -> Floats:
    """The part of a recording between two times in seconds, at `rate`."""
    with open_audio(path) as audio:
        end = audio.seconds if end is None else min(end, audio.seconds)
        require_memory(8 * rate * (end - start), f"Reading {audio.path.name} at once")
        blocks = audio.blocks(round(start * audio.rate), round(end * audio.rate))
        return _joined(_resampled(blocks, audio.rate, rate))


def _resampled(blocks: Iterator[Floats], from_rate: int, to_rate: int) -> Iterator[Floats]:
    resampler = Resampler(from_rate, to_rate)
    yield from filter(len, map(resampler.push, blocks))
    if len(rest := resampler.finish()):
        yield rest


def _joined(blocks: Iterator[Floats]) -> Floats:
    return np.concatenate([np.empty(0, dtype=np.float32), *blocks])
