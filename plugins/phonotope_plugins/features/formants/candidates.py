"""The resonances of each frame under several formant ceilings.

Praat resamples the sound to twice the ceiling and fits ten poles. Selective linear prediction
(Makhoul 1975, "Spectral linear prediction: properties and applications") fits the same model to the
part of the power spectrum below the ceiling, so one Fourier transform serves every ceiling.
"""

import numpy as np

from phonotope.plugin import Array, Floats, Mask, frozen, inlined, kernel, levinson
from phonotope_plugins.features.framing import RATE

FFT = 800
"""Samples in a window. Its Gaussian shape gives an effective length of half that, 25 ms."""
MAX_FORMANTS = 5
_PREEMPHASIS = np.exp(-2 * np.pi * 50 / RATE)  # From 50 Hz, as in Praat.
_MIN_HERTZ = 120.0
"""Poles nearer than this to 0 Hz model the slope of the spectrum, not a formant."""
_EDGE_HERTZ = 50.0
_MAX_ITERATIONS = 30
_TELEPHONE_DROP = 1e-4
_TELEPHONE_LOW_EDGE = 300.0

WINDOW = np.exp(-48 * np.linspace(-0.5, 0.5, FFT) ** 2) - np.exp(-12)
_HERTZ = np.fft.rfftfreq(FFT, 1 / RATE)
_EMPHASIS = np.abs(1 - _PREEMPHASIS * np.exp(-2j * np.pi * _HERTZ / RATE)) ** 2


class Candidates:
    """Analyses with `orders[k]` poles below `ceilings[k]` Hz. A formant takes two poles."""

    def __init__(self, ceilings: Floats, orders: Array) -> None:
        self.ceilings = frozen(ceilings, np.float64)
        self.orders = frozen(orders, np.intp)
        angles = np.pi * _HERTZ[:, None] / self.ceilings
        # The trapezium rule over each band; the bin that holds the ceiling counts in part.
        weights = np.clip((self.ceilings - _HERTZ[:, None]) / _HERTZ[1] + 0.5, 0, 1)
        weights[0] /= 2
        cosines = np.cos(angles[..., None] * np.arange(2 * MAX_FORMANTS + 1))
        self._to_lags = (weights[..., None] * cosines).reshape(len(_HERTZ), -1)

    def resonances(self, spectra: Floats) -> tuple[Floats, Floats]:
        """From n `power_spectra`: frequencies and bandwidths in Hz, each (n, candidates, 5).

        Frequencies rise along the last axis, and resonances that were not found are NaN.
        """
        shape = len(spectra), len(self.orders)
        lags = (spectra @ self._to_lags).reshape(*shape, 2 * MAX_FORMANTS + 1)
        lags /= lags[..., :1] + 1e-30
        predictors = np.zeros((*shape, 2 * MAX_FORMANTS))
        for order in np.unique(self.orders):
            chosen = self.orders == order
            coefficients = levinson(lags[:, chosen, : order + 1].reshape(-1, order + 1))[0]
            predictors[:, chosen, :order] = coefficients.reshape(len(spectra), chosen.sum(), order)
        hertz, bandwidths = np.full((2, *shape, MAX_FORMANTS), np.nan)
        _find_resonances(predictors, self.ceilings, self.orders, hertz, bandwidths)
        return hertz, bandwidths


def power_spectra(frames: Floats) -> Floats:
    """(n, FFT / 2 + 1): the pre-emphasised power spectra of (n, FFT) samples."""
    spectra = np.fft.rfft(frames * WINDOW)
    return np.asarray((spectra.real**2 + spectra.imag**2) * _EMPHASIS)


def in_telephone_band(spectra: Floats) -> Mask:
    """Which `power_spectra` fall so steeply above 4 kHz that a filter must have cut them off."""
    above = _mean_power(spectra, 4400, 6000)
    below = _mean_power(spectra, 2000, 3400)
    return np.asarray(above < _TELEPHONE_DROP * below)


def with_low_band_filled(spectra: Floats) -> Floats:
    """`power_spectra` of telephone speech, with a slope where the line has removed everything.

    The line's edge at 300 Hz would otherwise take a pole, and push F1's pole into F2's place.
    """
    slope = (0.03 + 0.3 * (_HERTZ / _TELEPHONE_LOW_EDGE) ** 2) * (_HERTZ < _TELEPHONE_LOW_EDGE)
    level = _mean_power(spectra, _TELEPHONE_LOW_EDGE, _TELEPHONE_LOW_EDGE + 250)
    return np.asarray(spectra + np.outer(level, slope))


def _mean_power(spectra: Floats, low_hertz: float, high_hertz: float) -> Floats:
    first, stop = np.searchsorted(_HERTZ, [low_hertz, high_hertz])
    return np.asarray(spectra[:, first:stop].mean(axis=1))


@inlined
def _laguerre(polynomial: Floats, degree: int, z: complex) -> complex:
    """A root near `z` of a real polynomial (highest power first), by Laguerre's method."""
    for iteration in range(_MAX_ITERATIONS):
        value = complex(polynomial[0])
        slope = 0j
        half_curvature = 0j
        for k in range(1, degree + 1):
            half_curvature = half_curvature * z + slope
            slope = slope * z + value
            value = value * z + polynomial[k]
        square = (degree - 1) * ((degree - 1) * slope * slope - 2 * degree * value * half_curvature)
        # The complex square root, written out because the library's is several times slower.
        size = np.sqrt(square.real**2 + square.imag**2)
        real = np.sqrt(max(0.0, size + square.real) / 2)
        imaginary = np.copysign(np.sqrt(max(0.0, size - square.real) / 2), square.imag)
        if real * slope.real + imaginary * slope.imag > 0:
            sign = 1.0
        else:
            sign = -1.0
        divisor = slope + sign * complex(real, imaginary)
        scale = degree / (divisor.real**2 + divisor.imag**2 + 1e-200)
        step = value * divisor.conjugate() * scale
        z -= step * (0.5 if iteration % 8 == 7 else 1.0)  # A short step breaks a rare cycle.
        if step.real**2 + step.imag**2 < 1e-8:  # Convergence is cubic, so the error is far less.
            break
    return z


@kernel
def _find_resonances(
    predictors: Floats, ceilings: Floats, orders: Array, hertz: Floats, bandwidths: Floats
) -> None:
    """Find each predictor's poles one by one, dividing each out of its polynomial.

    predictors: (frames, candidates, 10). ceilings, orders: (candidates,).
    hertz, bandwidths: (frames, candidates, 5). They receive the resonances, lowest first.
    """
    polynomial = np.empty(2 * MAX_FORMANTS + 1)
    for frame in range(len(predictors)):
        for candidate in range(len(ceilings)):
            degree, ceiling = orders[candidate], ceilings[candidate]
            polynomial[0] = 1.0
            for k in range(degree):
                polynomial[k + 1] = -predictors[frame, candidate, k]
            pole_hertz = hertz[frame, candidate]
            pole_bandwidths = bandwidths[frame, candidate]
            resonances, start = 0, 0.93 + 0.3j
            while degree >= 2:
                z = _laguerre(polynomial, degree, start)
                if abs(z.imag) < 1e-6:
                    degree -= 1
                    for k in range(1, degree + 1):
                        polynomial[k] += z.real * polynomial[k - 1]
                    continue
                degree = degree - 2
                radius_squared = z.real**2 + z.imag**2
                polynomial[1] += 2 * z.real
                for k in range(2, degree + 1):
                    polynomial[k] += 2 * z.real * polynomial[k - 1]
                    polynomial[k] -= radius_squared * polynomial[k - 2]
                start = complex(z.real, abs(z.imag)) * (0.81 + 0.59j)  # A fifth of the band on.
                frequency = np.arctan2(abs(z.imag), z.real) * ceiling / np.pi
                if _MIN_HERTZ < frequency < ceiling - _EDGE_HERTZ:
                    slot = resonances
                    while slot and pole_hertz[slot - 1] > frequency:
                        pole_hertz[slot] = pole_hertz[slot - 1]
                        pole_bandwidths[slot] = pole_bandwidths[slot - 1]
                        slot -= 1
                    pole_hertz[slot] = frequency
                    pole_bandwidths[slot] = -np.log(radius_squared) * ceiling / np.pi
                    resonances += 1
