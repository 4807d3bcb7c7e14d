"""Formants of the vowels in the bundled English speech, measured by linear prediction."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_toeplitz

from phonotope.audio.files import read_audio
from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.sources import open_corpus
from phonotope_resources.rebuild.tables import write_table

# Not `ah`, which the aligner also uses for schwa.
_VOWELS = {"iy", "ih", "ey", "eh", "ae", "aa", "ao", "ow", "uw", "er"}
_RATE, _ORDER = 11_000, 12
"""Five formants below 5,500 Hz, as is usual for a woman's voice, and two poles for the slope."""
_WINDOW = 0.03
_SHORTEST = 0.075
_WIDEST_FORMANT = 500
_HIGHEST_F3 = 3600  # Above it, two formants were taken for one and this is the fourth.


def rebuild() -> None:
    corpus = open_corpus(["example:english"], {})
    write_table("vowels.csv", ["file", "word", "vowel", "f1", "f2", "f3"], _rows(corpus))


def _rows(corpus: Corpus) -> Iterator[list[object]]:
    for recording in corpus.recordings:
        samples = read_audio(recording.path, _RATE)
        phones = recording.tiers["phones"]
        words = recording.tiers["words"]
        middles = (phones.starts + phones.ends) / 2
        for at, word in enumerate(words.at(middles)):
            if phones.labels[at] in _VOWELS and phones.ends[at] - phones.starts[at] >= _SHORTEST:
                measurements = [
                    _formants(samples, middles[at] + shift) for shift in (-0.01, 0, 0.01)
                ]
                if min(map(len, measurements)) < 3:
                    continue
                tracks = np.array([measurement[:3] for measurement in measurements])
                # A formant that jumps between neighbouring windows was mistaken for another.
                steady = (tracks.max(axis=0) < 1.15 * tracks.min(axis=0)).all()
                if steady and tracks.max() < _HIGHEST_F3:
                    hertz = np.median(tracks, axis=0).round().astype(int).tolist()
                    yield [recording.path.stem, words.labels[word], phones.labels[at], *hertz]


def _formants(samples: Floats, time: float) -> Floats:
    start = round((time - _WINDOW / 2) * _RATE)
    size = round(_WINDOW * _RATE)
    piece = samples[start : start + size + 1].astype(np.float64)
    frame = (piece[1:] - 0.97 * piece[:-1]) * np.hamming(size)
    lags = np.correlate(frame, frame, "full")[size - 1 : size + _ORDER]
    poles = np.roots([1, *-solve_toeplitz(lags[:-1], lags[1:])])
    hertz = np.angle(poles) * _RATE / (2 * np.pi)
    widths = -np.log(abs(poles)) * _RATE / np.pi
    return np.sort(hertz[(hertz > 200) & (widths < _WIDEST_FORMANT)])
