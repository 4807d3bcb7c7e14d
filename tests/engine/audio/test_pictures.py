import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from phonotope.audio.overview import Overview, outline
from phonotope.audio.spectrogram import BANDS, SpectrogramSettings, shades, spectrogram


@given(st.integers(1, 300), st.floats(-50, 300), st.floats(0.5, 400), st.integers(1, 60))
def test_an_outline_is_the_extremes_of_what_each_column_touches(count, first, length, columns):
    values = np.random.default_rng(count).normal(size=count).astype(np.float32)
    edges = np.linspace(first, first + length, columns + 1)
    indices = np.arange(count)
    for column, found in enumerate(outline(values, values, first, first + length, columns).T):
        touched = values[(indices + 1 > edges[column]) & (indices < edges[column + 1])]
        assert tuple(found) == ((touched.min(), touched.max()) if len(touched) else (0, 0))


def test_a_single_click_shows_at_every_zoom(tmp_path):
    samples = np.zeros(1_000_003, np.float32)
    samples[[654_321, -1]] = 0.75, -0.5
    soundfile.write(tmp_path / "click.wav", samples, 8000)
    overview = Overview(
        tmp_path / "click.wav",
        *(getattr(soundfile.info(tmp_path / "click.wav"), n) for n in ("samplerate", "duration")),
    )
    overview.build()
    assert overview.peak == 0.75
    for start, end, columns in [
        (0, soundfile.info(overview.path).duration, 20),
        (0, 125, 900),
        (81, 82, 25),
    ]:
        column = int((654_321 / 8000 - start) / (end - start) * columns)
        highs = overview.outline(start, end, columns)[1]
        assert highs[column] == 0.75
        assert np.count_nonzero(highs) <= 2
    assert overview.outline(0, soundfile.info(overview.path).duration, 20)[0, -1] == -0.5


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("settings", [SpectrogramSettings(), SpectrogramSettings(3000, 55, True)])
def test_a_tone_is_drawn_at_its_time_and_frequency(rate, settings):
    times = np.arange(rate) / rate
    samples = (np.sin(2 * np.pi * 2000 * times) * (times > 0.5)).astype(np.float32)
    picture = shades(spectrogram(samples, rate, 0.005, 0.01, 100, settings), 55)
    assert picture.shape == (BANDS, 100)
    hertz = (picture[:, 75].argmax() + 0.5) / BANDS * settings.top_hertz(rate)
    assert hertz == pytest.approx(2000, abs=60)
    assert picture[:, :47].max() == 0


@pytest.mark.parametrize("count", [0, 5, 1000])
def test_silence_is_blank(count):
    decibels = spectrogram(np.zeros(count, np.float32), 16000, 0, 0.01, 10, SpectrogramSettings())
    assert not shades(decibels, 100).any()
