import csv

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter, sosfiltfilt

from phonotope import InputError
from phonotope.audio.channels import clearest_channel
from phonotope.audio.files import open_audio, read_audio
from phonotope.audio.linear_prediction import autocorrelation, levinson
from phonotope.data.frontend import Features
from phonotope_plugins.features.formants import candidates
from tests.helpers import SPEECH, cli
from tests.vowel_synthesis import RATE, VOICES, vowel

CLIP = read_audio(SPEECH[0], RATE)
# The pitch, and F1 to F3 of [i], [æ], [ɑ] and [u] or [ɝ], in round numbers.
VOWELS = {
    "man": (120, [(300, 2300, 3000), (650, 1750, 2450), (740, 1150, 2450), (340, 950, 2300)]),
    "woman": (215, [(400, 2750, 3350), (750, 2200, 2900), (900, 1400, 2800), (520, 1600, 1950)]),
    "child": (260, [(470, 3100, 3700), (800, 2400, 3300), (1020, 1600, 3050), (480, 1300, 3100)]),
}


def measure(samples, **settings):
    return Features("formants", settings).build().frames(np.asarray(samples, np.float32))


@pytest.mark.parametrize("voice", VOICES)
@pytest.mark.parametrize("speaker", VOWELS)
def test_synthetic_vowels_are_measured_without_settings(speaker, voice):
    pitch, vowels = VOWELS[speaker]
    for formants in vowels:
        middle = measure(vowel(pitch, formants, speaker, voice))[15]
        assert middle[0] == pytest.approx(pitch, rel=0.02)
        np.testing.assert_allclose(middle[1:4], formants, rtol=0.12)


def test_telephone_speech_needs_no_settings_either():
    pitch, vowels = VOWELS["man"]
    for formants in vowels:
        narrow = soxr.resample(soxr.resample(vowel(pitch, formants, "man"), RATE, 8000), 8000, RATE)
        np.testing.assert_allclose(measure(narrow)[15, 1:4], formants, rtol=0.1)


def test_a_line_that_removes_the_low_band_does_not_move_a_womans_f2():
    samples = np.concatenate([read_audio(path, RATE) for path in SPEECH[:3]])
    line = butter(6, [300, 3400], "bandpass", fs=RATE, output="sos")
    narrow = soxr.resample(soxr.resample(sosfiltfilt(line, samples), RATE, 8000), 8000, RATE)
    whole, filtered = measure(samples), measure(narrow)
    loud = (whole[:, 4] > 58) & (whole[:, 1] > 400)
    assert np.mean(np.abs(filtered[loud, 2] / whole[loud, 2] - 1) < 0.2) > 0.9
    assert np.mean(np.abs(filtered[loud, 0] / whole[loud, 0] - 1) < 0.05) > 0.9


@pytest.mark.parametrize("pitch", [55, 70, 100, 120, 300, 550, 650, 800, 940])
@pytest.mark.parametrize("voice", ["full", "breathy"])
def test_low_and_high_pitches_are_right(pitch, voice):
    for formants in VOWELS["child"][1]:
        assert measure(vowel(pitch, formants, "child", voice))[15, 0] == pytest.approx(pitch, 0.02)


def test_alternating_periods_do_not_halve_the_pitch():
    """Flutter on a tape puts weak components halfway between the harmonics."""
    times = np.arange(RATE // 2) / RATE
    voice = sum(np.sin(2 * np.pi * 140 * number * times) / number for number in range(1, 20))
    frames = measure(0.05 * voice * (1 + 0.4 * np.sin(2 * np.pi * 70 * times)))
    np.testing.assert_allclose(frames[5:-5, 0], 140, rtol=0.02)


def test_creak_has_no_pitch_but_a_glide_through_an_octave_has():
    def voice(pitch, subharmonics):
        phase = 2 * np.pi * np.cumsum(pitch) / RATE
        partials = (
            np.sin(n / 2 * phase) / n * (subharmonics if n % 2 else 1) for n in range(2, 30)
        )
        return measure(0.05 * sum(partials))[:, 0]

    times = np.arange(round(0.6 * RATE)) / RATE
    creaky = voice(np.full(len(times), 140), (times > 0.25) & (times < 0.37))
    assert np.nanmin(creaky) > 130 and np.isfinite(creaky[5:20]).all()
    falling = voice(np.interp(times, [0.25, 0.37], [280, 140]), 0)
    assert np.isfinite(falling[5:-5]).all() and falling[45] == pytest.approx(140, rel=0.02)


def test_the_pitch_stays_in_the_range_that_is_set():
    samples = vowel(220, (700, 1200, 2600), "woman")
    assert measure(samples, pitch_ceiling=150)[15, 0] == pytest.approx(110, rel=0.02)
    with pytest.raises(InputError, match="pitch floor, 300 Hz"):
        measure(samples, pitch_floor=300, pitch_ceiling=200)


@pytest.mark.parametrize("mains", [50, 60, 100, 120])
def test_hum_around_a_vowel_has_neither_pitch_nor_formants(mains):
    times = np.arange(round(1.3 * RATE)) / RATE
    hum = sum(0.006 / n * np.sin(2 * np.pi * mains * n * times) for n in (1, 2, 3, 5))
    frames = measure(hum + np.pad(vowel(144, (740, 1150, 2450), "man"), RATE // 2))
    assert np.isnan(frames[:45, :4]).all() and np.isnan(frames[85:, :4]).all()
    np.testing.assert_allclose(frames[65, :4], [144, 740, 1150, 2450], rtol=0.08)


def test_the_whine_of_a_fan_before_the_speech_has_no_pitch():
    whine = 0.002 * np.sin(2 * np.pi * 890 * np.arange(RATE // 2) / RATE)
    frames = measure(np.append(whine, vowel(144, (740, 1150, 2450), "man")))
    assert np.isnan(frames[:40, :4]).all() and frames[65, 0] == pytest.approx(144, rel=0.02)


def test_a_long_steady_vowel_is_not_taken_for_hum():
    frames = measure(vowel(120, (740, 1150, 2450), "man", "five formants", seconds=7))
    assert np.isfinite(frames[5:-5, :4]).all()


def test_one_channel_is_chosen_only_if_it_hears_all_of_the_speech(tmp_path):
    def chosen(*channels):
        soundfile.write(tmp_path / "a.wav", np.column_stack(channels), RATE)
        with open_audio(tmp_path / "a.wav") as audio:
            return clearest_channel(audio)

    assert chosen(0.7 * CLIP, np.roll(CLIP, 10)) == 1
    assert chosen(CLIP, -CLIP) == 0
    first, second = np.append(CLIP, 0 * CLIP), np.append(0 * CLIP, CLIP)
    assert chosen(first, 0.1 * second) is None
    assert chosen(first + 0.05 * second, second + 0.05 * first) is None
    assert chosen(CLIP) is None and chosen(0 * CLIP, 0 * CLIP) is None


@pytest.mark.parametrize("ceiling", [None, 5500])
def test_real_speech_agrees_with_praat(ceiling):
    samples = np.concatenate([read_audio(path, RATE) for path in SPEECH[:3]])
    ours = measure(samples, ceiling=ceiling, normalise_level=False)
    sound = parselmouth.Sound(samples.astype(float), RATE)
    pitch, formants = sound.to_pitch(), sound.to_formant_burg(maximum_formant=5500)
    intensity = sound.to_intensity(minimum_pitch=128)
    praat = np.array(
        [
            [pitch.get_value_at_time(t), *(formants.get_value_at_time(n, t) for n in (1, 2, 3))]
            + [intensity.get_value(t)]
            for t in Features("formants").build().times(len(ours))
        ]
    )
    # This voice is high, so its F1 depends on the ceiling, and auto need not choose Praat's.
    tolerances = [0.005, 0.02, 0.01, 0.01, 0.002] if ceiling else [0.005, 0.08, 0.03, 0.03, 0.002]
    np.testing.assert_array_less(np.nanmedian(np.abs(ours / praat - 1), axis=0), tolerances)
    assert np.mean(np.isnan(ours[:, 0]) == np.isnan(praat[:, 0])) > 0.9


def test_the_poles_are_those_that_numpy_finds():
    frames = np.lib.stride_tricks.sliding_window_view(CLIP, 400)[::160] * np.hamming(400)
    predictors = levinson(autocorrelation(frames, 10))[0]
    hertz, bandwidths = np.full((2, len(frames), 1, 5), np.nan)
    ceilings, orders = np.array([8000.0]), np.array([10])
    candidates._find_resonances(predictors[:, None].copy(), ceilings, orders, hertz, bandwidths)
    for predictor, found, widths in zip(predictors, hertz[:, 0], bandwidths[:, 0], strict=True):
        poles = np.log(np.roots([1, *-predictor]).astype(complex)) * 8000 / np.pi
        poles = sorted((each for each in poles if 120 < each.imag < 7950), key=np.imag)
        np.testing.assert_allclose(found[~np.isnan(found)], np.imag(poles), atol=0.1)
        np.testing.assert_allclose(widths[~np.isnan(found)], -2 * np.real(poles), atol=0.1)


def test_unvoiced_sound_has_an_intensity_and_nothing_else():
    white = 0.05 * np.random.default_rng(0).standard_normal(2 * RATE)
    hum = 3e-4 * np.sin(2 * np.pi * 100 * np.arange(RATE) / RATE)
    for samples in (
        np.zeros(RATE),
        np.full(RATE, 0.2),
        white,
        lfilter([0.3], [1, -0.95], white),
        hum,
    ):
        found = measure(samples)
        assert np.isnan(found[:, :4]).all() and np.isfinite(found[:, 4]).all()


def test_the_level_changes_only_an_intensity_that_is_not_normalised():
    quiet = np.rint(CLIP * 10 ** (-30 / 20) * 32_768) / 32_768
    loud, found = measure(CLIP), measure(quiet)
    assert np.mean(np.isnan(found[:, 1]) == np.isnan(loud[:, 1])) > 0.95
    assert (np.nanmedian(np.abs(found / loud - 1), axis=0) < 0.02).all()
    drop = measure(CLIP, normalise_level=False) - measure(quiet, normalise_level=False)
    assert np.median(drop[:, 4]) == pytest.approx(30, abs=0.1)


def test_a_table_of_measurements_has_the_intensity_as_recorded_and_blanks(tmp_path):
    sound = np.append(np.zeros(RATE // 2), vowel(120, (740, 1150, 2450), "man"))
    soundfile.write(tmp_path / "a.wav", sound, RATE)
    cli("features", tmp_path / "a.wav", "--features", "formants", "-o", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows[10]["f1"] == "" and float(rows[65]["f1"]) == pytest.approx(740, rel=0.05)
    assert float(rows[65]["intensity"]) == pytest.approx(20 * np.log10(0.05 / 2e-5), abs=1)


@given(length=st.integers(0, 12_000), cuts=st.lists(st.integers(0, 12_000), max_size=8))
def test_blocks_of_any_size_give_the_same_frames_within_the_latency(length, cuts):
    front_end = Features("formants").build()
    stream = front_end.stream()
    parts = list(map(stream.push, np.split(CLIP[:length], sorted(cuts))))
    assert front_end.times(sum(map(len, parts)) + 1)[-1] + front_end.latency > length / RATE - 1e-9
    found = np.concatenate([*parts, stream.finish()])
    assert found.shape == (length // 160, 5) and found.dtype == np.float32
    np.testing.assert_allclose(found, measure(CLIP[:length]), rtol=1e-5)
