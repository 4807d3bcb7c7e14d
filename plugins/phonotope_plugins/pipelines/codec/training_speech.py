"""Draws the speech that a codec is trained on."""

from collections.abc import Iterator

import numpy as np

from phonotope.plugin import Corpus, Floats, Recording, read_audio
from phonotope_plugins.pipelines.codec.frame import BANDS, ENERGY, PITCH, RATE
from phonotope_plugins.pipelines.codec.vocoder import codec_frames

_MAX_EXCERPT_SECONDS = 6.0


def excerpts(
    corpus: Corpus, seconds: float, perturb: bool, rng: np.random.Generator
) -> Iterator[Floats]:
    """The frames of short excerpts in random order, up to `seconds` in all.

    With `perturb`, each is augmented, and a small corpus is used several times over.
    """
    pieces = [
        (recording, start, min(recording.seconds, start + _MAX_EXCERPT_SECONDS))
        for recording in corpus.recordings
        for start in np.arange(0, recording.seconds, _MAX_EXCERPT_SECONDS).tolist()
    ]
    while True:
        for index in rng.permutation(len(pieces)):
            recording, start, end = pieces[index]
            if perturb:
                yield _perturbed(recording, start, end, rng)
            else:
                yield codec_frames(read_audio(recording.path, RATE, start, end))
            # Each counts for at least 0.25 s, or a corpus of very short files would take hours.
            seconds -= max(end - start, 0.25)
            if seconds <= 0:
                return
        if not (perturb and pieces):
            return


def _perturbed(recording: Recording, start: float, end: float, rng: np.random.Generator) -> Floats:
    """The frames of an excerpt with random speed, noise, level, channel and pitch."""
    # Slower speech has the formants and pitch of a larger speaker.
    stretch = rng.uniform(0.88, 1.25)
    samples = read_audio(recording.path, 100 * round(RATE * stretch / 100), start, end)
    if len(samples) and rng.random() < 0.6:
        samples = samples + _noise(len(samples), rng) * samples.std() / 10 ** rng.uniform(0.9, 2.5)
    if rng.random() < 0.1:
        samples = np.pad(samples, rng.integers(RATE // 4, size=2))
    frames = codec_frames(samples * 10 ** rng.uniform(-1.5, 0.2))
    # A channel adds the same to the envelope of every frame.
    frames[:, ENERGY + 1 : BANDS] += rng.normal(0, 2.5 / np.arange(1, BANDS))
    frames[:, PITCH] += rng.normal(-1, 3)
    return frames


def _noise(count: int, rng: np.random.Generator) -> Floats:
    """Noise of variance 1, with a random spectral slope between white and brown."""
    white = rng.standard_normal(count + 16)
    colour = rng.uniform(0, 0.9) ** np.arange(17)
    return np.convolve(white, colour / np.linalg.norm(colour), "valid")
