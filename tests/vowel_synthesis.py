"""Vowels with known pitch and formants, from a cascade of resonators (Klatt 1980)."""

import numpy as np
import soxr
from scipy.signal import lfilter

RATE = 16_000
SPACING = {"man": 1000, "woman": 1170, "child": 1300}
"""Hertz between the higher formants, which follows from the length of the vocal tract."""
VOICES = ("full", "five formants", "breathy", "four formants")
"""Ways to synthesise, so that a tracker is not judged on one synthesiser's habits."""


def vowel(f0, formants, speaker, voice="full", seconds=0.3, seed=0):
    """Samples at RATE. `formants` is F1 to F3 in Hz, or rows of them spread evenly over time.

    The pitch falls by a tenth, and passes through `f0` in the middle.
    """
    random, rate = np.random.default_rng(seed), 32_000 if voice == "breathy" else RATE
    count, spacing = round(seconds * rate), SPACING[speaker]
    phase = np.cumsum(f0 * np.linspace(1.05, 0.95, count)) / rate
    if voice == "breathy":  # Rosenberg's glottal pulse, differentiated, with aspiration.
        cycle = phase % 1
        opening, closing = np.sin(cycle / 0.9 * np.pi) ** 2, np.cos((cycle - 0.45) / 0.34 * np.pi)
        flow = np.where(cycle < 0.45, opening, closing * (cycle < 0.62))
        sound = np.diff(flow, prepend=0)
        sound += 0.03 * sound.std() * random.standard_normal(count)
    elif voice == "full":  # Harmonics that fall by 6 dB an octave.
        harmonics = np.arange(1, int(rate / 2.1 / f0))[:, None]
        sound = (np.sin(2 * np.pi * harmonics * phase) / harmonics).sum(axis=0)
    else:
        sound = lfilter([1], [1, -0.95], np.diff(np.floor(phase), prepend=-1))
        sound -= sound.mean()
    tracks = np.atleast_2d(formants)
    fourth = max(3.5 * spacing, tracks[:, 2].max() + 0.5 * spacing)
    higher = np.arange(fourth, rate / 2 - 300, spacing)
    higher = higher[: {"five formants": 2, "four formants": 1}.get(voice)]
    block = rate // 400
    for number, track in enumerate([*tracks.T, *higher[:, None]]):
        hertz = np.interp(np.arange(0, count, block), np.linspace(0, count, len(track)), track)
        radius = np.exp(-np.pi * (60 + 40 * number) * (spacing / 1000) / rate)
        outputs = np.zeros(2)
        for start, angle in zip(range(0, count, block), 2 * np.pi * hertz / rate, strict=True):
            poles = np.array([1, -2 * radius * np.cos(angle), radius**2])
            state = [-poles[1] * outputs[-1] - poles[2] * outputs[-2], -poles[2] * outputs[-1]]
            piece = slice(start, start + block)
            outputs = sound[piece] = lfilter([poles.sum()], poles, sound[piece], zi=state)[0]
    sound = soxr.resample(sound, rate, RATE)
    sound *= 0.05 / sound.std() * np.minimum(1, np.bartlett(len(sound)) * seconds / 0.03)
    noise = {"breathy": 1e-3, "five formants": 1e-4}.get(voice, 1e-5)
    return (sound + noise * random.standard_normal(len(sound))).astype(np.float32)
