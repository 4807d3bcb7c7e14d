"""The manual's picture of a front end: one sentence as samples, as mel bands and as MFCCs."""

import numpy as np

import phonotope
from phonotope.plugin import Lines, Picture, Scene, Texts, palette, read_audio
from phonotope_plugins.features.mel_scale import band_edges
from phonotope_resources import EXAMPLES

SENTENCE = EXAMPLES / "english" / "allison" / "all-circuits-busy-now.flac"
RATE = 16_000
BANDS = 26
"""As many as the MFCCs are computed from."""
COEFFICIENTS = 13
CEPSTRUM_BOTTOM, BANDS_BOTTOM, WAVE_MIDDLE, WORDS = 0, 19, 56, 64
"""Heights in the picture, in which each feature takes one unit."""


def _features(samples, front_end, count, **settings):
    """(count, frames)."""
    table = phonotope.extract(samples, RATE, features=front_end, feature_settings=settings)
    return table[:, -count:].to_numpy().T


def _words():
    lines = [line.split() for line in SENTENCE.with_suffix(".wrd").read_text("utf-8").splitlines()]
    middles = [((int(start) + int(end)) / 2 / RATE, WORDS) for start, end, _ in lines]
    return Texts(np.array(middles), [word for _, _, word in lines])


def front_end_steps():
    samples = read_audio(SENTENCE, RATE)
    seconds = len(samples) / RATE
    times = np.arange(len(samples)) / RATE
    wave = np.column_stack([times, WAVE_MIDDLE + 6 * samples / np.abs(samples).max()])

    bands = _features(samples, "logmel", BANDS, bands=BANDS)
    band_pixels, _ = palette.shaded(bands, "", "gray_r")
    centres = band_edges(BANDS, RATE / 2)[1:-1]

    cepstra = _features(samples, "mfcc", COEFFICIENTS, deltas=0)
    z_scores = (cepstra - cepstra.mean(axis=1, keepdims=True)) / cepstra.std(axis=1, keepdims=True)
    cepstrum_pixels, _ = palette.shaded(z_scores, "", "RdBu_r", (-3, 3))

    ticks = [(CEPSTRUM_BOTTOM + n + 0.5, f"c{n}") for n in (0, 4, 8, 12)]
    ticks += [(BANDS_BOTTOM + b + 0.5, f"{round(centres[b], -1):,.0f} Hz") for b in range(0, 26, 5)]
    titles = {
        "The waveform: 16,000 samples a second": WORDS + 4,
        "Log mel spectrum: 26 bands in each frame (dark is strong)": BANDS_BOTTOM + BANDS + 2,
        "MFCCs: 13 coefficients in each frame (red is high, blue is low)": COEFFICIENTS + 2,
    }
    return Scene(
        layers=[
            Lines(wave[None], palette.SERIES[0], 0.6),
            _words(),
            Picture(band_pixels, (0, BANDS_BOTTOM, seconds, BANDS_BOTTOM + BANDS)),
            Picture(cepstrum_pixels, (0, CEPSTRUM_BOTTOM, seconds, COEFFICIENTS)),
            Texts(np.array([(seconds / 2, y) for y in titles.values()]), list(titles), size=1.15),
        ],
        bounds=(0, 0, seconds, WORDS + 7),
        x_label="time (s)",
        y_label="",
        y_ticks=ticks,
    )
