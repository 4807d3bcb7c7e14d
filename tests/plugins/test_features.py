import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from tests.helpers import SPEECH

NAMES = {"mfcc": 39, "mfcc-context": 351, "logmel": 40, "lpc": 16, "lpcc": 16}
CLIP = read_audio(SPEECH[0], 16_000)


def frames(name, samples, **settings):
    return Features(name, settings).build().frames(np.asarray(samples, np.float32))


def raw(name, **settings):
    return frames(name, CLIP, normalise_level=False, **settings)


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
    np.testing.assert_allclose(raw("logmel", bands=26), bands.T, atol=2e-3)
    np.testing.assert_allclose(raw("mfcc")[4:-4], wanted[4:-4], atol=5e-3)
    np.testing.assert_equal(frames("mfcc-context", CLIP)[50], frames("mfcc", CLIP)[46:55].ravel())


def test_linear_prediction_agrees_with_scipy_and_the_fourier_transform():
    lags = librosa.autocorrelate(windows()[60:90], max_size=17)
    wanted = [solve_toeplitz(each[:-1] * [1 + 1e-6, *[1] * 15], each[1:]) for each in lags]
    np.testing.assert_allclose(raw("lpc")[60:90], wanted, atol=1e-3)
    inverse = np.abs(np.fft.rfft(np.hstack([np.ones((30, 1)), -np.array(wanted)]), 16_384))
    np.testing.assert_allclose(
        raw("lpcc")[60:90], -2 * np.fft.irfft(np.log(inverse))[:, 1:17], atol=1e-3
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


def test_stacked_frames_are_those_of_the_unstacked_front_end():
    stacked = Features("mfcc-context", {"context": 2, "deltas": 1}).build()
    narrow, context = stacked.unstacked()
    rows = np.pad(narrow.build().frames(CLIP), ((context, context), (0, 0)), "edge")
    wanted = np.hstack([rows[offset : len(rows) - 4 + offset] for offset in range(5)])
    np.testing.assert_array_equal(stacked.frames(CLIP), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_a_frame_depends_on_the_sound_within_its_reach(name):
    front_end = Features(name, {"normalise_level": False}).build()
    noise = 0.1 * np.random.default_rng(0).standard_normal(front_end.rate, dtype=np.float32)
    clicked = noise.copy()
    clicked[front_end.rate // 2 + 7] = 1
    changed = np.abs(front_end.frames(clicked) - front_end.frames(noise)).max(axis=1) > 0
    furthest = np.abs(front_end.times(len(changed))[changed] - 0.5).max()
    assert front_end.reach - front_end.hop < furthest <= front_end.reach + 0.001


@pytest.mark.parametrize("name", [*NAMES, "vocoder"])
def test_quiet_sixteen_bit_speech_gives_nearly_the_same_frames(name):
    clip = read_audio(SPEECH[0], Features(name).build().rate)
    quiet = np.rint(clip * 10 ** (-30 / 20) * 32_768) / 32_768

    def change(**settings):
        loud = frames(name, clip, **settings)
        return np.mean(np.abs(frames(name, quiet, **settings) - loud)[:, 0] / loud[:, 0].std())

    assert change() < 0.15 and change() < change(normalise_level=False) / 2


@pytest.mark.parametrize("noise_db", [-90, -75, -60])
def test_a_pause_is_not_amplified_into_speech(noise_db):
    zeros, pause = np.zeros(8000), np.zeros(20 * 16_000)
    sound = np.concatenate([pause, 0.1 * CLIP, pause])
    sound += 10 ** (noise_db / 20) * np.random.default_rng(0).standard_normal(len(sound))
    bands = frames("logmel", np.append(zeros, sound), preemphasis=0)
    decibels = 10 * np.log10(np.exp(bands).sum(axis=1))
    assert max(decibels[:2000].max(), decibels[-1900:].max()) < decibels.max() - 22


def test_a_sound_that_starts_at_once_is_not_taken_for_background():
    tone = 0.2 * np.sin(np.arange(16_000) * 0.3)
    np.testing.assert_allclose(frames("logmel", tone), frames("logmel", 4 * tone), atol=1e-2)
    assert np.ptp(frames("logmel", tone)[50]) > np.log(1e4)


@pytest.mark.parametrize("decibels", [0, -20, -40])
def test_the_bundled_map_reads_speech_and_room_noise_at_any_level(decibels):
    model = phonotope.load("example:phone-map")

    def phones(samples):
        found = model.analyse(samples, rate=16_000)
        return np.array(model.classes)[found.labels]

    gain = 10 ** (decibels / 20)
    wanted, found = phones(CLIP), phones(np.rint(CLIP * gain * 32_768) / 32_768)
    assert np.mean(found == wanted) > 0.85 and len(set(found)) > 12
    room = lfilter([1e-3], [1, -0.9], np.random.default_rng(0).standard_normal(48_000))
    assert np.mean(phones(room * gain) == "sil") > 0.9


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
    assert "4,000 Hz" in " ".join(model.analyse(tmp_path / "at8000.wav").notes)
    assert "Hz" not in " ".join(model.analyse(tmp_path / "at48000.wav").notes)
