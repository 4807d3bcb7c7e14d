"""The bundled English speech as other voices and rooms might give it. It is made on first use.

That speech is one voice in a silent studio. A model for anyone's microphone needs copies with other
speeds, channels and levels, and with pauses that are full of room noise.
"""

from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from phonotope.plugin import Recording, open_corpus, read_audio
from phonotope_plugins.examples.made_once import made_once

_RATE = 16_000
_STRETCHES = (1.0, 1.1, 1.2)
"""Slower speech has the lower formants of a longer vocal tract."""


def english() -> Path:
    """A folder of WAV files with their phones."""
    return made_once("english-augmented", _write_copies)


def _write_copies(folder: Path) -> None:
    corpus, rng = open_corpus(["example:english"], {}), np.random.default_rng(0)
    for recording in corpus.recordings:
        for number, stretch in enumerate(_STRETCHES):
            _write_copy(recording, stretch, folder / f"{recording.path.stem}-{number}.wav", rng)


def _write_copy(recording: Recording, stretch: float, path: Path, rng: np.random.Generator) -> None:
    speech = read_audio(recording.path, round(_RATE * stretch))
    speech = lfilter([1, rng.uniform(-0.5, 0.5)], [1], speech)
    pause = round(_RATE * rng.uniform(0.1, 0.8))
    noise = lfilter([1], [1, -rng.uniform(0.3, 0.98)], rng.standard_normal(pause + len(speech)))
    noise *= speech.std() / noise.std() * 10 ** (-rng.uniform(15, 45) / 20)
    sound = np.pad(speech, (pause, 0)) + noise
    sound *= 10 ** (rng.uniform(-25, -1) / 20) / np.abs(sound).max()
    soundfile.write(path, sound, _RATE)
    phones = recording.tiers["phones"]
    starts, ends = (pause + np.rint(t * stretch * _RATE) for t in (phones.starts, phones.ends))
    spans = [(0, pause, "sil"), *zip(starts, ends, phones.labels, strict=True)]
    lines = (f"{start:.0f} {end:.0f} {label}\n" for start, end, label in spans)
    path.with_suffix(".phn").write_text("".join(lines), encoding="utf-8")
