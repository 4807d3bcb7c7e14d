import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.extraction import extract
from phonotope.data.frontend import Features
from phonotope.data.sources import open_source
from tests.helpers import SPEECH

NAMES = {"mfcc": 39, "mfcc-context": 351, "logmel": 40, "lpc": 16, "lpcc": 16}
CLIP = read_audio(SPEECH[0], 16_000)


def frames(name, samples, **settings):
    return Features(name, settings).build().frames(np.asarray(samples, np.float32))


def windows():
    cut = librosa.util.frame(CLIP.astype(float), frame_length=320, hop_length=160, axis=0)
    cut = cut - cut.mean(axis=1, keepdims=True)
    return (cut - 0.97 * np.hstack([cut[:, :1], cut[:, :-1]])) * np.hamming(320)


def test_mfccs_agree_with_librosa():
    filters = librosa.filters.mel(sr=16_000, n_fft=512, n_mels=26, fmin=20, htk=True, norm=None)
    bands = np.log(filters @ np.abs(np.fft.rfft(windows(), 512)).T ** 2 + 1e-9)
    cepstra = librosa.feature.mfcc(S=bands, n_mfcc=13)
    slopes = librosa.feature.delta(cepstra, width=5)
    wanted = np.vstack([cepstra, slopes, librosa.feature.delta(slopes, width=5)]).T
    np.testing.assert_allclose(frames("logmel", CLIP, bands=26), bands.T, atol=2e-3)
    np.testing.assert_allclose(frames("mfcc", CLIP)[4:-4], wanted[4:-4], atol=5e-3)
    np.testing.assert_equal(frames("mfcc-context", CLIP)[50], frames("mfcc", CLIP)[46:55].ravel())


def test_linear_prediction_agrees_with_scipy_and_the_fourier_transform():
    lags = librosa.autocorrelate(windows()[60:90], max_size=17)
    wanted = [solve_toeplitz(each[:-1] * [1 + 1e-6, *[1] * 15], each[1:]) for each in lags]
    np.testing.assert_allclose(frames("lpc", CLIP)[60:90], wanted, atol=1e-3)
    inverse = np.abs(np.fft.rfft(np.hstack([np.ones((30, 1)), -np.array(wanted)]), 16_384))
    np.testing.assert_allclose(
        frames("lpcc", CLIP)[60:90], -2 * np.fft.irfft(np.log(inverse))[:, 1:17], atol=1e-3
    )


@given(name=st.sampled_from([*NAMES, "vocoder"]), cuts=st.lists(st.integers(0, 9000), max_size=8))
def test_blocks_of_any_size_give_the_same_frames(name, cuts):
    stream = Features(name).build().stream()
    parts = [*map(stream.push, np.split(CLIP[:9000], sorted(cuts))), stream.finish()]
    np.testing.assert_allclose(np.concatenate(parts), frames(name, CLIP[:9000]), atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_silence_a_tone_and_a_clip_shorter_than_a_frame(name):
    assert frames(name, np.zeros(100)).shape == (0, NAMES[name])
    for samples in (np.zeros(4000), np.sin(np.arange(4000) * 0.3)):
        assert np.isfinite(found := frames(name, samples)).all() and len(found) == 24
        assert name != "lpc" or all(
            np.abs(np.roots([1, *-row])).max(initial=0) < 1 for row in found
        )


def test_a_loud_ending_leaves_the_early_frames_alone():
    longer = np.append(CLIP, np.random.default_rng(0).uniform(-1, 1, 8000))
    np.testing.assert_equal(frames("mfcc", longer)[:100], frames("mfcc", CLIP)[:100])


def test_three_rates_share_one_feature_space_and_a_missing_band_is_named(tmp_path):
    for rate in (8000, 16_000, 48_000):
        soundfile.write(tmp_path / f"at{rate}.wav", read_audio(SPEECH[0], rate), rate, "FLOAT")
    data = extract(open_source([tmp_path], {}), Features("logmel"))
    low = np.asarray(data.X).reshape(3, -1, 40)[:, :, 2:25]
    assert np.median(np.abs(low - low[0])) < 0.01
    model = phonotope.load("example:phone-map")
    assert "4000 Hz" in model.analyse(tmp_path / "at8000.wav").notes[0]
    assert not model.analyse(tmp_path / "at48000.wav").notes
