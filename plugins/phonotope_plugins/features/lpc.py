"""The front ends on linear prediction: `lpc` and `lpcc`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.plugin import Floats, FrameStream, autocorrelation, cepstrum, levinson
from phonotope_plugins.features import LPCCParams, LPCParams
from phonotope_plugins.features.framing import RATE, ShortTime

_FRAMES_AT_ONCE = 128
_SPECTRUM_SIZE = 512


class LPC(LPCParams, ShortTime):
    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"a{k + 1}" for k in range(self.order))

    def stream(self) -> FrameStream:
        return self.framer(len(self.names), self._analyse)

    def spectrum(self, row: Floats) -> tuple[Floats, Floats]:
        hertz = np.fft.rfftfreq(_SPECTRUM_SIZE, 1 / RATE)
        return hertz, 20 / np.log(10) * self._log_gain(row) - self.emphasis_db(hertz)

    def _log_gain(self, row: Floats) -> Floats:
        inverse = np.abs(np.fft.rfft(np.append(1, -row), _SPECTRUM_SIZE))
        return -np.log(np.maximum(inverse, 1e-6))

    def _values(self, predictors: Floats) -> Floats:
        return predictors

    def _analyse(self, samples: Floats, gains: Floats) -> Floats:
        frames = sliding_window_view(np.asarray(samples, np.float32), self.length)[:: self.step]
        window = np.hamming(self.length)
        lags = []
        for start in range(0, len(gains), _FRAMES_AT_ONCE):
            block = frames[start : start + _FRAMES_AT_ONCE].astype(np.float64)
            block -= block.mean(axis=1, keepdims=True)
            block[:, 1:] -= self.preemphasis * block[:, :-1]
            block[:, 0] *= 1 - self.preemphasis
            block *= window
            lags.append(autocorrelation(block, self.order))
        normalised = np.concatenate(lags) * gains[:, None]
        normalised[:, :2] += self.masking_lags()
        return np.ascontiguousarray(self._values(levinson(normalised)[0]), np.float32)


class LPCC(LPCCParams, LPC):
    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"c{n + 1}" for n in range(self.coefficients))

    def _log_gain(self, row: Floats) -> Floats:
        return np.fft.rfft(np.append(0, row), _SPECTRUM_SIZE).real

    def _values(self, predictors: Floats) -> Floats:
        return cepstrum(predictors, self.coefficients)
