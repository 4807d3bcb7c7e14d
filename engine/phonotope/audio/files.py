"""Mono float32 samples from any recording, at any rate."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import soxr

from phonotope.base.arrays import Floats
from phonotope.base.memory import require_memory
from phonotope.base.readers import reader_for, reading
from phonotope.errors import InputError

MAX_HOURS = 24
MIN_RATE = 1_000
MAX_RATE = 768_000

_BLOCK_VALUES = 1 << 17
_MAX_AMPLITUDE = 1e10
_INVERTED_CORRELATION = -0.5
"""A channel that correlates with the main one below this was recorded with opposite polarity."""
_SIGNATURE_PEAKS = 24
_MIN_SIGNATURE_PEAKS = 6


class AudioFile(ABC):
    """An open recording. Positions count samples of one channel. For one thread at a time."""

    path: Path
    rate: int
    channels: int
    frames: int
    channel: int | None = None
    """The one channel that `blocks` and `read` give, counted from 0; None for the mix of all."""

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
        """Mono samples from `start` to `stop`, in pieces: one channel, or the mean of all.

        A channel of opposite polarity is inverted first, so that it does not cancel the others.
        """
        start, stop = self._within(start, stop)
        weights = None
        if self.channel is None and self.channels > 1:
            weights = self.channel_weights()
        while start < stop:
            self.seek(start)
            block = self.take(min(stop - start, _BLOCK_VALUES // self.channels))
            if not len(block):
                return
            if not (block.min() > -_MAX_AMPLITUDE and block.max() < _MAX_AMPLITUDE):
                raise InputError(f"{self.path.name} has samples that are infinite or not numbers.")
            start += len(block)
            yield block[:, self.channel or 0] if weights is None else block @ weights

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        """Mono samples as from `blocks`, as far as the span lies inside the recording."""
        start, stop = self._within(start, stop)
        require_memory(8 * (stop - start), f"Reading {self.path.name} at once")
        return _joined(self.blocks(start, stop))

    def channel_weights(self) -> Floats:
        """The `mixing_weights`. They are fixed, so samples do not depend on which part is read."""
        return _file_mixing_weights(self.path, _version(self.path))

    def _within(self, start: int, stop: int | None) -> tuple[int, int]:
        return max(0, start), self.frames if stop is None else min(stop, self.frames)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def open_audio(path: str | Path, channel: int | None = None) -> AudioFile:
    """Open a recording, to read one channel (counted from 0) or by default the mix of all."""
    path = Path(path)
    with reading(path):
        audio: AudioFile = reader_for(path, "audio", "recording").load()(path)
    if not MIN_RATE <= audio.rate <= MAX_RATE:
        fault = f"has a sample rate of {audio.rate:,} Hz, outside {MIN_RATE:,}–{MAX_RATE:,}"
    elif audio.seconds > MAX_HOURS * 3600:
        fault = f"lasts {audio.seconds / 3600:,.1f} hours, and the limit is {MAX_HOURS}"
    elif channel is not None and not 0 <= channel < audio.channels:
        fault = f"has no channel {channel + 1}, only {audio.channels}"
    else:
        audio.channel = channel
        return audio
    audio.close()
    raise InputError(f"{path.name} {fault}.")


def sound_signature(audio: AudioFile) -> str:
    """A text that is equal for copies of a sound, whatever their file format or name.

    It is a hash of the length and of the exact positions of the waveform's peaks in a few seconds
    of sound. Those are unchanged by lossless conversion and duplicated channels, and by a change
    of gain unless rounding reorders two peaks. Resampling and lossy coding change them.
    """
    if audio.seconds <= 4:
        spans = [(0, audio.frames)]
    else:
        spans = spread_spans(audio, 4, 0.5)
    magnitudes = np.abs(_joined(block for span in spans for block in audio.blocks(*span)))
    length = len(magnitudes) // _SIGNATURE_PEAKS
    digest = hashlib.sha256(f"{audio.rate} {audio.frames}".encode())
    if length:
        parts = magnitudes[: length * _SIGNATURE_PEAKS].reshape(_SIGNATURE_PEAKS, length)
        # In quiet parts, rounding to 16 bits decides which sample is the largest.
        loud = parts.max(axis=1) > 0.1 * parts.max()
        if loud.sum() >= _MIN_SIGNATURE_PEAKS:
            digest.update(np.where(loud, parts.argmax(axis=1), -1).astype("<i8").tobytes())
            return digest.hexdigest()[:32]
    for block in audio.blocks():  # Too few peaks to tell sounds apart, so every sample counts.
        digest.update(block.astype("<f4").tobytes())
    return digest.hexdigest()[:32]


def spread_spans(audio: AudioFile, count: int, seconds: float) -> list[tuple[int, int]]:
    """`count` evenly spread (start, stop) positions of that length, or the whole recording."""
    length = round(seconds * audio.rate)
    if count * length >= audio.frames:
        return [(0, audio.frames)]
    starts = ((2 * index + 1) * audio.frames // (2 * count) - length // 2 for index in range(count))
    return [(start, start + length) for start in starts]


def _version(path: Path) -> tuple[int, ...]:
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _file_mixing_weights(path: Path, version: tuple[int, ...]) -> Floats:
    with open_audio(path) as audio:
        return measure_mixing_weights(audio)


def measure_mixing_weights(audio: AudioFile) -> Floats:
    """The `mixing_weights`, from a few seconds of the sound, or from all if those are silent."""
    covariance = np.zeros((audio.channels, audio.channels))
    for spans in (spread_spans(audio, 12, 0.5), [(0, audio.frames)]):
        for start, stop in spans:
            for first in range(start, stop, audio.rate):
                audio.seek(first)
                block = np.nan_to_num(audio.take(min(audio.rate, stop - first))).astype(float)
                if len(block):
                    block -= block.mean(axis=0)
                    covariance += block.T @ block
        if covariance.any():
            break
    return mixing_weights(covariance)


def mixing_weights(covariance: Floats) -> Floats:
    """Each channel's weight in a mono mix: 1 / channels, negated for an inverted channel."""
    energies = covariance.diagonal()
    main = int((energies >= energies.max() / 4).argmax())
    inverted = covariance[main] < _INVERTED_CORRELATION * np.sqrt(energies[main] * energies)
    return (np.where(inverted, -1, 1) / len(energies)).astype(np.float32)


class Resampler:
    """Changes the rate of a mono stream. The samples do not depend on the sizes of the blocks."""

    def __init__(self, from_rate: float, to_rate: float) -> None:
        same = from_rate == to_rate
        if same:
            self._stream = None
        else:
            self._stream = soxr.ResampleStream(from_rate, to_rate, 1)

    def push(self, samples: Floats) -> Floats:
        samples = np.ascontiguousarray(samples, dtype=np.float32)
        return samples if self._stream is None else self._stream.resample_chunk(samples)

    def finish(self) -> Floats:
        """The samples that waited for later ones."""
        nothing = np.empty(0, dtype=np.float32)
        return nothing if self._stream is None else self._stream.resample_chunk(nothing, last=True)


def audio_blocks(path: str | Path, rate: int, channel: int | None = None) -> Iterator[Floats]:
    """A whole recording as mono samples at `rate` Hz, in pieces."""
    with open_audio(path, channel) as audio:
        yield from _resampled(audio.blocks(), audio.rate, rate)


def read_audio(
    path: str | Path,
    rate: int,
    start: float = 0.0,
    end: float | None = None,
    channel: int | None = None,
) -> Floats:
    """The mono samples between two times in seconds, at `rate` Hz."""
    with open_audio(path, channel) as audio:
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
