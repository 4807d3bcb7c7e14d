"""From the codec's frames to samples: pulses and noise, mixed by voicing, through the envelope."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import Array, Floats
from phonotope_plugins.pipelines.codec.frame import (
    BANDS,
    FFT,
    HERTZ,
    HOP,
    RATE,
    VOICING,
    envelopes,
    pitch_hertz,
)

_WINDOW = np.sin(np.pi * (np.arange(2 * HOP) + 0.5) / (2 * HOP)) ** 2
_GUARD = 8  # Samples of delay, so that the filters' pre-ringing does not wrap around.
_SPAN = -(-FFT // HOP)
_NOISE_FRAMES = 400
_MAX_FRAMES = 256
# The voicing at which each frequency turns from noise to pulses: high ones need more.
_THRESHOLDS = np.interp(HERTZ, [0, 1000, 4000], [0.05, 0.2, 0.6])
_SOFTNESS = 0.3
_PASSBAND = np.interp(HERTZ, [20, 60, 3750, 4000], [0, 1, 1, 0])
# Bands and codewords both blur the formants; this lifter restores their sharpness.
_SHARPENING = np.interp(np.arange(BANDS), [2, 8, 14], [1, 1.3, 1.7])


def _minimum_phase() -> Array:
    """(coefficients, bins): the complex logarithm of the causal filter of each coefficient."""
    cepstra = np.fft.irfft(envelopes(np.eye(BANDS)) * np.log(10) / 20)
    cepstra[:, 1 : FFT // 2] *= 2
    cepstra[:, FFT // 2 + 1 :] = 0
    return np.fft.rfft(cepstra)


_LOG_FILTERS = _minimum_phase()
_DELAY = _PASSBAND * np.exp(-2j * np.pi * HERTZ * _GUARD / RATE)


def _filters(frames: Floats) -> Array:
    """(frames, bins): minimum-phase responses with sharpened formants and unchanged power."""
    shapes = np.clip(frames[:, :BANDS], -120, 60)
    filters: Array = np.exp((shapes * _SHARPENING) @ _LOG_FILTERS)
    power = np.exp(2 * shapes @ _LOG_FILTERS.real).sum(axis=1, keepdims=True)
    filters *= np.sqrt(power / (filters.real**2 + filters.imag**2).sum(axis=1, keepdims=True))
    return filters


@cache
def _noise_spectra() -> Array:
    """A loop of noise whose short spectra are nearly flat, so it adds no envelope of its own."""
    size = _NOISE_FRAMES * HOP
    noise: Array = np.random.default_rng(0).standard_normal(size)
    window = np.hanning(FFT)
    indices = (HOP * np.arange(_NOISE_FRAMES)[:, None] + np.arange(FFT)) % size
    for _ in range(3):
        spectra = np.fft.rfft(noise[indices] * window)
        noise = np.bincount(indices.flat, (np.fft.irfft(spectra / np.abs(spectra)) * window).flat)
    return np.fft.rfft(noise[indices[:, : 2 * HOP]] * _WINDOW / noise.std(), FFT)


class Synthesiser:
    """Gives `HOP` samples for each frame, aligned with those that the frames came from."""

    def __init__(self) -> None:
        self._last: Floats | None = None
        self._phase = 0.0
        self._pulses: Floats = np.zeros(HOP)
        self._tail = np.zeros((_SPAN - 1, HOP))
        self._count = 0
        # The first frame is synthesised twice, so that the start does not fade in.
        self._delay_left = HOP + HOP // 2 + _GUARD

    def push(self, frames: Floats) -> Floats:
        if self._last is None and len(frames):
            self._last = frames[:1]
        starts = range(0, len(frames), _MAX_FRAMES)
        pieces = [self._synthesise(frames[start : start + _MAX_FRAMES]) for start in starts]
        samples = np.concatenate([np.empty(0), *pieces])
        skipped = self._delay_left
        self._delay_left = max(0, self._delay_left - len(samples))
        return np.asarray(np.clip(samples[skipped:], -1, 1).astype(np.float32))

    def hold(self, count: int) -> Floats:
        """`count` more samples, made by repeating the last frame; silence if there was none."""
        if self._last is None:
            return np.zeros(count, dtype=np.float32)
        frames = -(-(count + self._delay_left) // HOP)
        return self.push(np.repeat(self._last, frames, axis=0))[:count]

    def _synthesise(self, frames: Floats) -> Floats:
        """The samples of all frames but the newest, whose pitch glide needs the next frame."""
        assert self._last is not None
        frames, self._last = np.concatenate([self._last, frames]), frames[-1:]
        pulses = np.concatenate([self._pulses, self._pulse_train(pitch_hertz(frames))])
        frames, self._pulses = frames[:-1], pulses[-HOP:]
        voiced = np.fft.rfft(sliding_window_view(pulses, 2 * HOP)[::HOP] * _WINDOW, FFT)
        noise = _noise_spectra()[(self._count + np.arange(len(frames))) % _NOISE_FRAMES]
        self._count += len(frames)
        voiced_fraction = np.clip((frames[:, VOICING, None] - _THRESHOLDS) / _SOFTNESS, 0, 1)
        spectra = (
            np.sqrt(voiced_fraction) * voiced + np.sqrt(1 - voiced_fraction) * noise
        ) * _filters(frames)
        pieces = np.fft.irfft(spectra * _DELAY)
        hops = np.concatenate([self._tail, np.zeros((len(frames), HOP))])
        for index in range(_SPAN):
            part = pieces[:, index * HOP : (index + 1) * HOP]
            hops[index : index + len(frames), : part.shape[1]] += part
        self._tail = hops[len(frames) :]
        return hops[: len(frames)].ravel()

    def _pulse_train(self, hertz: Floats) -> Floats:
        """All harmonics below half the rate, with power 1, from each frame's centre to the next."""
        glide = hertz[:-1, None] + np.diff(hertz)[:, None] * np.arange(HOP) / HOP
        cycles = glide.ravel() / RATE
        phase = (self._phase + np.cumsum(cycles)) % 1
        self._phase = float(phase[-1])
        angle = np.pi * np.clip(phase, 1e-7, 1 - 1e-7)
        # The highest harmonic fades in, or it would click when the pitch moves.
        fading, whole = np.modf(0.5 / cycles - 1)
        harmonics = np.sin((2 * whole + 1) * angle) / (2 * np.sin(angle)) - 0.5
        pulses: Floats = (
            2 * np.sqrt(cycles) * (harmonics + fading * np.cos(2 * (whole + 1) * angle))
        )
        return pulses
