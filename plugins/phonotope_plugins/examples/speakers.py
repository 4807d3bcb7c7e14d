"""A small vowel study: six women and six men, synthesised on first use.

Each says ten vowels after [h], three times. The sound comes from a cascade of resonators (Klatt
1980), set around the mean formants that Peterson and Barney (1952) give for women and for men. As
in a real study, a few tokens are misread: another vowel was said than the label names.
"""

from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from phonotope.plugin import Floats
from phonotope_plugins.examples.made_once import made_once

MISREAD = {
    ("f1-2", "iy"): "eh",
    ("f2-1", "aa"): "uh",
    ("f3-3", "ih"): "ae",
    ("f4-2", "uw"): "ih",
    ("f6-1", "er"): "ao",
    ("m1-3", "eh"): "ah",
    ("m2-2", "ao"): "er",
    ("m4-1", "ae"): "iy",
    ("m5-3", "uh"): "aa",
    ("m6-2", "ah"): "uw",
}
"""For a recording and a label, the vowel that was said."""

_FORMANTS = {  # F1 to F3 in Hz: of women, and of men.
    "iy": ((310, 2790, 3310), (270, 2290, 3010)),
    "ih": ((430, 2480, 3070), (390, 1990, 2550)),
    "eh": ((610, 2330, 2990), (530, 1840, 2480)),
    "ae": ((860, 2050, 2850), (660, 1720, 2410)),
    "aa": ((850, 1220, 2810), (730, 1090, 2440)),
    "ao": ((590, 920, 2710), (570, 840, 2410)),
    "uh": ((470, 1160, 2680), (440, 1020, 2240)),
    "uw": ((370, 950, 2670), (300, 870, 2240)),
    "ah": ((760, 1400, 2780), (640, 1190, 2390)),
    "er": ((500, 1640, 1960), (490, 1350, 1690)),
}
_SEXES = (("f", 210.0, 1170.0), ("m", 120.0, 1000.0))
"""Kaldi's letter, the mean pitch, and the spacing of the higher formants in Hz."""
_RATE = 16_000
_SPEAKERS_OF_A_SEX = 6
_REPETITIONS = 3
_PAUSE = round(0.1 * _RATE)
_ASPIRATION = round(0.05 * _RATE)


def speakers() -> Path:
    """A folder of WAV files with their phones, and Kaldi's lists of the speakers and their sex."""
    return made_once("speakers", _write)


def _write(folder: Path) -> None:
    rng = np.random.default_rng(0)
    recordings = []
    sexes = []
    for sex, (letter, pitch, _) in enumerate(_SEXES):
        for number in range(1, _SPEAKERS_OF_A_SEX + 1):
            speaker = f"{letter}{number}"
            scale = rng.normal(1, 0.04)
            pitch_factor = rng.normal(1, 0.1)
            sexes.append(f"{speaker} {letter}\n")
            for repetition in range(1, _REPETITIONS + 1):
                name = f"{speaker}-{repetition}"
                recordings.append(f"{name} {speaker}\n")
                _write_recording(folder / f"{name}.wav", sex, scale, pitch * pitch_factor, rng)
    (folder / "utt2spk").write_text("".join(recordings), encoding="utf-8")
    (folder / "spk2gender").write_text("".join(sexes), encoding="utf-8")


def _write_recording(
    path: Path, sex: int, scale: float, pitch: float, rng: np.random.Generator
) -> None:
    """`scale` multiplies every formant, as a shorter or longer vocal tract does."""
    pieces: list[tuple[str, Floats]] = [("sil", np.zeros(_PAUSE))]
    spacing = _SEXES[sex][2] * scale
    for label in _FORMANTS:
        spoken_vowel = MISREAD.get((path.stem, label), label)
        formants = (
            np.array(_FORMANTS[spoken_vowel][sex]) * scale * rng.normal(1, (0.04, 0.035, 0.015))
        )
        sound = _syllable(formants, spacing, pitch * rng.normal(1, 0.04), rng)
        pieces += [("hh", sound[:_ASPIRATION]), (label, sound[_ASPIRATION:]), pieces[0]]
    samples = np.concatenate([sound for _, sound in pieces])
    soundfile.write(path, samples + rng.normal(0, 1e-4, len(samples)), _RATE)
    edges = np.cumsum([0, *(len(sound) for _, sound in pieces)])
    lines = (f"{edges[at]} {edges[at + 1]} {label}\n" for at, (label, _) in enumerate(pieces))
    path.with_suffix(".phn").write_text("".join(lines), encoding="utf-8")


def _syllable(formants: Floats, spacing: float, pitch: float, rng: np.random.Generator) -> Floats:
    """[h] and then a vowel with a falling pitch, through the same resonators."""
    count = round(rng.uniform(0.16, 0.26) * _RATE)
    phase = np.cumsum(pitch * np.linspace(1.08, 0.9, count)) / _RATE
    harmonics = np.arange(1, int(_RATE / 2.2 / pitch))[:, None]
    voice = (np.sin(2 * np.pi * harmonics * phase) / harmonics).sum(axis=0)
    voice *= np.minimum(1, 5 * np.bartlett(count))
    sound = np.concatenate([rng.normal(0, 0.02, _ASPIRATION), voice])
    fourth = max(3.5 * spacing, formants[2] + 0.5 * spacing)
    for number, hertz in enumerate([*formants, *np.arange(fourth, _RATE / 2 - 300, spacing)]):
        radius = np.exp(-np.pi * (60 + 40 * number) * (spacing / 1000) / _RATE)
        poles = np.array([1, -2 * radius * np.cos(2 * np.pi * hertz / _RATE), radius**2])
        sound = lfilter([poles.sum()], poles, sound)
    return np.asarray(sound * rng.uniform(0.04, 0.07) / sound.std())
