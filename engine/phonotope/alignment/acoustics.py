"""What the aligner hears: short-time spectra every 5 ms, and optionally an encoder's frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.frontend import Features

RATE = 16_000
HOP = 0.005
"""Seconds. Frame n stands for the time from n to n + 1 hops."""
CEPSTRA = 12
ENCODER_FRAMES = 4
"""How many frames of the spectrum lie in one of the encoder."""

_BANDS = 26
_SPECTRUM = Features(
    "logmel", {"frame_ms": 15.0, "hop_ms": 1000 * HOP, "bands": _BANDS, "normalise_level": False}
)
_FLOOR_DECIBELS = 40
_DELTA_REACH = 4
_SPEECH_THRESHOLD = 0.4
"""Speech is what lies this far up from the quietest frames to the loudest."""
_DECIBELS_PER_NEPER = 10 / np.log(10)


def _cosine_basis() -> Floats:
    angles = np.pi * np.outer(np.arange(_BANDS) + 0.5, np.arange(CEPSTRA)) / _BANDS
    return np.asarray(np.cos(angles) / np.linalg.norm(np.cos(angles), axis=0), np.float32)


_COSINES = _cosine_basis()


@dataclass(frozen=True, eq=False)
class SpeechStretch:
    """The frames of a recording, or of a part of one."""

    spectrum: Floats
    """(frames, bands): the natural logarithm of the power in each mel band."""
    encoded: Floats | None
    """(encoder frames, d): the encoder's frames, projected."""
    first_frame: int = 0
    """Where the spectrum starts in the recording. `encoded` is always the whole recording's."""

    def __len__(self) -> int:
        return len(self.spectrum)

    def part(self, first: int, stop: int) -> "SpeechStretch":
        return SpeechStretch(self.spectrum[first:stop], self.encoded, self.first_frame + first)

    def relative_spectrum(self) -> Floats:
        """The spectrum, with the loudest syllables at a level of zero."""
        loudest = np.percentile(np.exp(self.spectrum).mean(axis=1), 95)
        return self.spectrum - np.float32(np.log(loudest))

    def encoded_frames(self, step: int = 1) -> Floats:
        """The encoder's frames, interpolated to every `step`-th frame of the spectrum."""
        assert self.encoded is not None
        centres = self.first_frame + np.arange(0, len(self), step) + step / 2
        positions = np.clip(centres / ENCODER_FRAMES - 0.5, 0, len(self.encoded) - 1)
        before = positions.astype(np.intp)
        after = np.minimum(before + 1, len(self.encoded) - 1)
        weights = (positions - before).astype(np.float32)[:, None]
        return np.asarray(self.encoded[before] * (1 - weights) + self.encoded[after] * weights)


class SoundAnalyser:
    """Turns samples into a `SpeechStretch`. `project` reduces a block of encoder frames."""

    def __init__(self, encoder: Features | None, project: Callable[[Floats], Floats]) -> None:
        self._spectrum = _SPECTRUM.build()
        self._project = project
        self._encoder = None
        if encoder is not None:
            self._encoder = encoder.build()
            self._encoder.stream()  # A fault of the encoder shows here, and is no recording's.

    def analyse(self, blocks: Iterable[Floats]) -> SpeechStretch:
        """From blocks of mono samples at `RATE`."""
        spectrum_stream = self._spectrum.stream()
        encoder_stream = self._encoder.stream() if self._encoder else None
        spectra, encoded = [], []
        for samples in blocks:
            spectra.append(spectrum_stream.push(samples))
            if encoder_stream:
                encoded.append(self._project(encoder_stream.push(samples)))
        spectra.append(spectrum_stream.finish())
        if encoder_stream:
            encoded.append(self._project(encoder_stream.finish()))
        spectra = [block for block in spectra if len(block)]
        if not spectra or (encoder_stream and not sum(map(len, encoded))):
            return SpeechStretch(np.empty((0, _BANDS), np.float32), None)
        # The first window is centred one hop too late, and the last one hop too early.
        spectrum = np.concatenate([spectra[0][:1], *spectra, spectra[-1][-1:]])
        return SpeechStretch(spectrum, np.concatenate(encoded) if encoded else None)


def cepstra(spectrum: Floats, floor_decibels: float = _FLOOR_DECIBELS) -> Floats:
    """(frames, CEPSTRA) from a relative spectrum. The floor hides differences between noises."""
    floor = np.float32(10 ** (-floor_decibels / 10))
    return np.asarray(np.log(np.exp(spectrum) + floor) @ _COSINES)


def loudness(spectrum: Floats) -> Floats:
    """(frames, CEPSTRA): a smoothed spectrum in which loud bands count most, as for the ear."""
    return np.asarray(np.exp(np.float32(0.25) * spectrum) @ _COSINES)


def decibels(spectrum: Floats) -> Floats:
    """(frames,): the level of a relative spectrum."""
    return np.asarray(_DECIBELS_PER_NEPER * np.log(np.exp(spectrum).mean(axis=1) + 1e-6))


def mfcc(sound: SpeechStretch) -> Floats:
    """(frames, 3 * CEPSTRA): cepstra with their first and second differences in time."""
    static = cepstra(sound.relative_spectrum())
    slopes = _slopes(static)
    return np.hstack([static, slopes, _slopes(slopes)])


def standardise(utterances: Sequence[Floats]) -> None:
    """Give the speech in one speaker's MFCCs zero mean and unit variance, in place."""
    sample = np.concatenate([frames[::ENCODER_FRAMES] for frames in utterances])
    quietest, loudest = np.percentile(sample[:, 0], [5, 95])
    speech = sample[sample[:, 0] >= quietest + _SPEECH_THRESHOLD * (loudest - quietest)]
    mean = speech.mean(axis=0)
    deviation = np.maximum(speech.std(axis=0), 0.1)
    for frames in utterances:
        frames -= mean
        frames /= deviation


def change(frames: Floats, reach: int) -> Floats:
    """At the start of each frame: the mean of the next `reach` frames less that of the last."""
    sums = np.cumsum(_padded(frames, reach + 1), axis=0)
    count = len(frames)
    return np.asarray((sums[2 * reach :][:count] - 2 * sums[reach:][:count] + sums[:count]) / reach)


def _slopes(frames: Floats) -> Floats:
    padded = _padded(frames, _DELTA_REACH)
    slopes = np.zeros_like(frames)
    for offset in range(1, _DELTA_REACH + 1):
        later = padded[_DELTA_REACH + offset :]
        earlier = padded[_DELTA_REACH - offset :]
        slopes += offset * (later[: len(frames)] - earlier[: len(frames)])
    return slopes


def _padded(frames: Floats, count: int) -> Floats:
    return np.concatenate([frames[:1].repeat(count, 0), frames, frames[-1:].repeat(count, 0)])
