"""A file, an array, the microphone and a corpus all take the same path from samples to answers."""

from functools import cache

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import phonotope
from phonotope import InputError
from phonotope.audio.files import read_audio
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.stream import RowStream, Segments, joined_rows, rows_of_frames
from phonotope.evaluation.file_analyses import FileAnalyses
from phonotope.model.inputs import open_for, rows_for, rows_from
from phonotope.model.listener import listener_for
from tests.helpers import SPEECH

RUNS = {
    "map": ("som", {"params": {"shape": (4, 5), "epochs": 2}}),
    "context": ("kmeans", {"params": {"n_clusters": 8}, "features": "mfcc-context"}),
    "lpc": ("kmeans", {"params": {"n_clusters": 8}, "features": "lpcc"}),
    "words": ("kmeans", {"params": {"n_clusters": 2}, "per": "recording"}),
    "normalised": ("kmeans", {"params": {"n_clusters": 8}, "normalise": "speaker"}),
    "segments": ("kmeans", {"params": {"n_clusters": 4}, "per": "segment"}),
}


@cache
def trained(name):
    method, choices = RUNS[name]
    return phonotope.train(method, *SPEECH[:4], **choices)


@st.composite
def sounds(draw):
    """Up to three seconds of speech at some rate and level, perhaps through a telephone's band."""
    rate = draw(st.sampled_from([8000, 16_000, 22_050, 44_100]))
    samples = read_audio(draw(st.sampled_from(SPEECH[4:12])), rate)
    samples = samples[: round(rate * draw(st.floats(0.2, 3)))]
    if draw(st.booleans()):
        spectrum = np.fft.rfft(samples)
        spectrum[np.fft.rfftfreq(len(samples), 1 / rate) > 3400] = 0
        samples = np.fft.irfft(spectrum, len(samples))
    return np.float32(draw(st.sampled_from([1, 0.05])) * samples), rate


def in_corpus(folder, samples, rate):
    """The sound as a file of its own speaker, between two other recordings."""
    for speaker, sound in (("ann", samples[::-1]), ("bob", samples), ("cy", samples[::2])):
        (folder / speaker).mkdir()
        soundfile.write(folder / speaker / "speech.wav", sound, rate, "FLOAT")
    return folder / "bob" / "speech.wav"


def blocks_of(samples, seed):
    """Of any size, including empty ones and single samples."""
    random = np.random.default_rng(seed)
    cuts = random.integers(0, len(samples), random.choice([1, 8, 40]))
    return np.split(samples, np.sort(np.concatenate([cuts, cuts[:2], cuts[:2] + 1])))


@pytest.mark.parametrize("name", ["map", "context", "lpc", "words", "normalised"])
@settings(max_examples=6)
@given(sound=sounds())
def test_a_file_an_array_and_a_corpus_give_the_same_rows_answers_and_notes(
    tmp_path_factory, name, sound
):
    model, (samples, rate), folder = trained(name), sound, tmp_path_factory.mktemp("corpus")
    path = in_corpus(folder, samples, rate)
    expected_rows = joined_rows(list(rows_from(model, path, None, {})))
    expected = model.analyse(path)
    before_caching = FileAnalyses(model, [str(folder)])[str(path)]

    array_rows = joined_rows(list(rows_from(model, samples, rate, {})))
    np.testing.assert_array_equal(array_rows.values, expected_rows.values)
    data = rows_for(model, open_for(model, [str(folder)]))
    own = slice(*data.first_rows[1:3])
    np.testing.assert_allclose(data.X[own], expected_rows.values, atol=1e-5)
    np.testing.assert_array_equal(data.time[own], expected_rows.times)

    from_cache = FileAnalyses(model, [str(folder)])[str(path)]
    for analysis in (model.analyse(samples, rate=rate), before_caching, from_cache):
        np.testing.assert_array_equal(analysis.times, expected.times)
        np.testing.assert_array_equal(analysis.units, expected.units)
        np.testing.assert_array_equal(analysis.distances, expected.distances)
        assert analysis.notes == expected.notes


@pytest.mark.parametrize("name", ["map", "context", "lpc"])
@settings(max_examples=6)
@given(sound=sounds(), seed=st.integers(0, 999))
def test_the_microphone_in_blocks_of_any_size_gives_the_same_as_an_array(name, sound, seed):
    model, (samples, rate) = trained(name), sound
    stream, rows = RowStream(model.features.build(), rate), []
    for block in blocks_of(samples, seed):
        rows.append(stream.push(block))
        stream.preview()
    expected_rows = joined_rows(list(rows_from(model, samples, rate, {})))
    np.testing.assert_array_equal(
        joined_rows([*rows, stream.finish()]).values, expected_rows.values
    )

    listener, units, notes = listener_for(model, rate), {}, []
    for result in [*map(listener.push, blocks_of(samples, seed)), listener.finish()]:
        if result.analysis is not None:
            units |= zip(result.analysis.times, result.analysis.units, strict=True)
            notes = result.analysis.notes
    expected = model.analyse(samples, rate=rate)
    assert list(units) == expected.times.tolist()
    assert list(units.values()) == expected.units.tolist()
    assert notes == expected.notes


def test_a_narrow_recording_in_a_corpus_is_named(tmp_path):
    for name, rate in (("wide", 16_000), ("wider", 22_050), ("telephone", 8000)):
        soundfile.write(tmp_path / f"{name}.wav", read_audio(SPEECH[5], rate), rate)
    analyses = FileAnalyses(trained("map"), [str(tmp_path)])
    assert len(list(analyses.values())) == 3
    (note,) = [note for note in analyses.notes if "reaches only" in note]
    assert note.endswith("This concerns telephone.")


@pytest.mark.parametrize("pool", ["midpoint", "mean", "points:3", "parts:3"])
def test_pooling_block_by_block_equals_pooling_all_frames(pool):
    random, front_end = np.random.default_rng(0), Features("mfcc").build()
    pooling, times = Pooling.parse(pool), front_end.times(200)
    for _ in range(30):
        frames = random.normal(size=(200, 39)).astype(np.float32)
        blocks = np.split(frames, np.sort(random.integers(0, 200, 25)))
        starts = np.sort(random.uniform(0, 2.1, 12))
        tier = Tier(starts, starts + random.choice([0.002, 0.05, 0.9], 12), ("a",) * 12)
        sliding = 0.1, times[10:] - 0.1, times[10:]
        for intervals, *spans in ((tier, tier.starts, tier.ends), sliding):
            rows = list(rows_of_frames(blocks, front_end, Segments(intervals, pooling)))
            np.testing.assert_equal(joined_rows(rows).values, pooling.pool(frames, times, *spans))


@pytest.mark.parametrize("dtype", ["int16", "int32", "float64"])
def test_an_array_of_any_type_and_layout_is_read_as_its_file_is(tmp_path, dtype):
    model, mono = trained("map"), read_audio(SPEECH[5], 16_000)
    soundfile.write(path := tmp_path / "a.wav", np.stack([mono, -mono / 2], axis=1), 16_000)
    samples, rate = soundfile.read(path, dtype=dtype)
    for array in (samples, samples.T):
        for options in ({}, {"channel": 2}):
            analysis = model.analyse(array, rate=rate, **options)
            expected = model.analyse(path, **options)
            np.testing.assert_allclose(analysis.distances, expected.distances, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("map", np.zeros(8000), {}, "need their sample rate"),
        ("map", np.zeros(8000), {"rate": 16}, "whole number of hertz"),
        ("map", np.zeros(8000), {"rate": "16000"}, "whole number of hertz"),
        ("map", np.zeros(0), {"rate": 16_000}, "no samples"),
        ("map", np.full(8000, np.nan), {"rate": 16_000}, "not numbers"),
        ("map", ["a", "b"], {"rate": 16_000}, "must be floats"),
        ("map", np.zeros((300, 200)), {"rate": 16_000}, "channels"),
        ("map", np.zeros(8000), {"rate": 16_000, "channel": 2}, "no channel 2"),
        ("map", SPEECH[0], {"rate": 16_000}, "its own sample rate"),
        ("map", SPEECH[0].parent, {}, "is a folder"),
        ("segments", np.zeros(8000), {"rate": 16_000}, "no labels"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, data, options, message):
    with pytest.raises(InputError, match=message):
        trained(name).apply(data, **options)
