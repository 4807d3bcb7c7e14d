"""The encoder and the decoder, which take their input in blocks of any size."""

import numpy as np

from phonotope.plugin import Floats, InputError, Ints
from phonotope_plugins.pipelines.codec.analysis import Analyser
from phonotope_plugins.pipelines.codec.distortion import spectral_distortion
from phonotope_plugins.pipelines.codec.frame import COLUMNS, HOP, RATE
from phonotope_plugins.pipelines.codec.scheme import Quantiser, Scheme
from phonotope_plugins.pipelines.codec.synthesis import Synthesiser
from phonotope_plugins.pipelines.codec.vocoder import Vocoder

_RECENT_FRAMES = 300


class StreamEncoder:
    """`push` and `finish` return the codes of whole packets, and the frames that were coded."""

    def __init__(self, scheme: Scheme) -> None:
        self.samples = 0
        self._scheme = scheme
        self._analyser = Analyser()
        self._quantiser = Quantiser(scheme)
        self._waiting = np.empty((0, COLUMNS), dtype=np.float32)
        self._packets = 0

    def push(self, samples: Floats, quality: int) -> tuple[Ints, Floats]:
        if np.ndim(samples) != 1 or not np.isfinite(samples).all():
            raise InputError("The codec takes one channel of finite samples.")
        self.samples += len(samples)
        frames = np.concatenate([self._waiting, self._analyser.push(samples)])
        count = len(frames) // self._scheme.packet
        frames, self._waiting = np.split(frames, [count * self._scheme.packet])
        self._packets += count
        sent = np.full(count, len(self._scheme.code_bits(quality)))
        return self._quantiser.encode(frames, sent), frames

    def finish(self, quality: int) -> tuple[Ints, Floats]:
        frames = np.concatenate([self._waiting, self._analyser.finish()])
        sent = self._scheme.codes_per_packet(self.samples, quality, self._packets)
        return self._quantiser.encode(frames, sent), frames


class StreamTranscoder:
    """Speech in, and the same speech out as a decoder would give it. `quality` may be changed."""

    def __init__(self, scheme: Scheme, quality: int | None = None) -> None:
        self.quality = scheme.valid_quality(quality)
        self.latency = Vocoder.latency + (scheme.packet + 1) * HOP / RATE
        self._scheme = scheme
        self._encoder = StreamEncoder(scheme)
        self._quantiser = Quantiser(scheme)
        self._synthesiser = Synthesiser()
        self._recent = np.empty((2, 0, COLUMNS), dtype=np.float32)
        self._samples_out = 0

    @property
    def bit_rate(self) -> float:
        return self._scheme.bit_rate(self.quality)

    @property
    def spectral_distortion(self) -> float:
        """In decibels, over the last three seconds; NaN if they were silent."""
        return spectral_distortion(*self._recent)

    def push(self, samples: Floats) -> Floats:
        sound = self._synthesise(
            *self._encoder.push(samples, self._scheme.valid_quality(self.quality))
        )
        self._samples_out += len(sound)
        return sound

    def finish(self) -> Floats:
        sound = self._synthesise(*self._encoder.finish(self._scheme.valid_quality(self.quality)))
        remaining = self._encoder.samples - self._samples_out - len(sound)
        return np.concatenate([sound, self._synthesiser.hold(remaining)])

    def _synthesise(self, codes: Ints, frames: Floats) -> Floats:
        decoded = self._quantiser.decode(codes)[: len(frames)]
        self._recent = np.hstack([self._recent, [frames, decoded]])[:, -_RECENT_FRAMES:]
        return self._synthesiser.push(decoded)
