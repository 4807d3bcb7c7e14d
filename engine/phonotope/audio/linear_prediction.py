"""Linear prediction on many frames at once: x[n] ≈ Σ a[k] · x[n − 1 − k]. All is float64.

The autocorrelation method of Makhoul (1975), "Linear prediction: a tutorial review".
"""

import numpy as np

from phonotope.base.arrays import Floats

_NOISE_FRACTION = 1e-6  # White noise 60 dB down keeps a pure tone's filter stable in float32.
_SILENCE = 1e-12


def autocorrelation(frames: Floats, order: int) -> Floats:
    """Lags 0 to `order` of (n, length) windowed frames, as (n, order + 1)."""
    frames = np.asarray(frames, dtype=np.float64)
    length = frames.shape[1]
    lags = [np.vecdot(frames[:, lag:], frames[:, : length - lag]) for lag in range(order + 1)]
    return np.stack(lags, axis=1)


def levinson(lags: Floats) -> tuple[Floats, Floats]:
    """The Levinson–Durbin recursion on (n, p + 1) lags.

    Returns the (n, p) coefficients of a stable predictor, and its (n,) squared error.
    """
    r = np.ascontiguousarray(lags.T, dtype=np.float64)
    a = np.zeros((len(r) - 1, len(lags)))
    error = r[0] * (1 + _NOISE_FRACTION) + _SILENCE
    for i in range(len(a)):
        a[i] = (r[i + 1] - sum(a[j] * r[i - j] for j in range(i))) / error
        a[:i] -= a[i] * a[:i][::-1]
        error *= 1 - a[i] ** 2
    return a.T, error


def cepstrum(predictors: Floats, count: int) -> Floats:
    """c1 to c`count` of each all-pole filter, from (n, p) coefficients."""
    a = np.ascontiguousarray(predictors.T, dtype=np.float64)
    c = np.zeros((count, len(predictors)))
    c[: len(a)] = a[:count]
    for n in range(1, count):
        for k in range(max(0, n - len(a)), n):
            c[n] += (k + 1) / (n + 1) * c[k] * a[n - 1 - k]
    return c.T
