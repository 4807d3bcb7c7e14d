"""An ONNX file that takes the waveform gives the answers of `apply`."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

import phonotope
from phonotope.audio.endpoints import frame_levels, onnx_word_span, speech_span
from phonotope.audio.files import read_audio
from phonotope.audio.speech_level import LevelTracker
from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind
from phonotope.base.onnx_graph import Graph
from phonotope.base.onnx_proto import model_proto
from phonotope.data.frontend import Features
from phonotope.store.export import export_model
from tests.helpers import SPEECH, cli, need_whisper, refusal, small_corpus

ENCODERS = Path(__file__).with_name("encoders")
SOUND = np.concatenate([read_audio(path, 16_000) for path in SPEECH[12:22]])[:160_000]


def as_function(build):
    """`build(graph, input)` gives the names of a float32 tensor and of any others."""
    graph = Graph()
    outputs = [helper.make_empty_tensor_value_info(name) for name in build(graph, "input")]
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["length"])]
    proto = model_proto(graph, "test", inputs, outputs)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return lambda values: session.run(None, {"input": values})


def exported(model, folder):
    export_model(model, folder / "model.onnx", from_audio=True)
    return onnxruntime.InferenceSession(folder / "model.onnx")


def assert_agreement(model, session, lengths=(1, 1600, 16_001, 160_000)):
    for length in lengths:
        for level in (1, 0.003, 0):
            samples = np.float32(level) * SOUND[-length:]
            (prediction,) = session.run(["prediction"], {"waveform": samples})
            expected = model.apply(samples, rate=16_000)
            assert prediction.shape == expected.shape
            if model.answer == "rows":
                np.testing.assert_allclose(prediction, expected, atol=2e-3)
            else:
                assert (prediction == expected).sum() >= 0.995 * len(expected)


@settings(max_examples=15)
@given(
    name=st.sampled_from(["logmel", "mfcc", "mfcc-context"]),
    choices=st.fixed_dictionaries(
        {},
        optional={
            "frame_ms": st.floats(5, 128),
            "hop_ms": st.floats(2, 128),
            "preemphasis": st.floats(0, 1),
            "normalise_level": st.booleans(),
            "bands": st.integers(13, 128),
            "high_hz": st.floats(1000, 8000),
        },
    ),
    deltas=st.integers(0, 2),
    length=st.integers(0, 3000) | st.integers(0, 100_000),
    level=st.sampled_from([0, 1e-3, 1, 32_768]),
)
def test_mel_front_ends_give_their_own_frames(name, choices, deltas, length, level):
    if name != "logmel":
        choices = choices | {"deltas": deltas}
    front_end, samples = Features(name, choices).build(), np.float32(level) * SOUND[:length]
    frames, count = as_function(front_end.to_onnx)(samples)
    assert len(frames) == max(1, count)
    np.testing.assert_allclose(frames[:count], front_end.frames(samples), atol=0.05)


@given(
    hop=st.sampled_from([0.002, 0.01, 0.128]),
    stretches=st.lists(st.tuples(st.integers(1, 900), st.integers(-15, 2)), min_size=1, max_size=8),
)
def test_the_level_is_followed_through_loud_quiet_and_silent_stretches(hop, stretches):
    random = np.random.default_rng(0)
    powers = [10.0**decade * random.lognormal(size=count) for count, decade in stretches]
    powers = np.concatenate(powers).astype(np.float32)
    np.testing.assert_allclose(onnx_gains(hop)(powers)[0], LevelTracker(hop).gains(powers), 1e-4)


@cache
def onnx_gains(hop):
    return as_function(lambda graph, powers: [LevelTracker(hop).to_onnx(graph, powers)])


@cache
def small_encoder(variant, margin):
    name = "whisper-base" if variant.startswith("whisper") else "wav2vec2"
    choices = {"model": str(ENCODERS / variant), "block": 2, "precision": "float32"}
    # As in a model of version 0.2, whose frames come from NumPy and not from the same nodes.
    choices |= registry.find(FrontEndKind, name).earlier_settings
    front_end = Features(name, choices | {"window": 1.5, "margin": margin}).build()
    return front_end, as_function(front_end.to_onnx)


@given(
    variant=st.sampled_from(["wavlm", "data2vec", "whisper-128-bands"]),
    margin=st.sampled_from([0, 0.1, 1]),
    length=st.integers(0, 1000) | st.integers(0, 100_000),
)
def test_encoders_use_the_same_windows(variant, margin, length):
    front_end, encode = small_encoder(variant, margin)
    frames, count = encode(SOUND[:length])
    np.testing.assert_allclose(frames[:count], front_end.frames(SOUND[:length]), atol=5e-3)


@pytest.mark.parametrize(
    ("method", "choices"),
    [
        ("som", {"params": {"shape": (5, 6), "epochs": 2}, "features": "mfcc-context"}),
        ("lvq", {}),
        ("moe", {}),
        ("gmm", {"features": "logmel", "components": 10}),
        ("rvq", {}),
        ("pca", {"params": {"n_components": 3}}),
        ("kmeans", {"params": {"metric": "cosine"}, "normalise": "speaker"}),
    ],
)
def test_frame_models_agree_with_apply(tmp_path, method, choices):
    model = phonotope.train(method, *SPEECH[:4], **choices)
    assert_agreement(model, exported(model, tmp_path))


@pytest.mark.parametrize(
    ("method", "choices"),
    [
        ("dtw", {"label": "speaker"}),
        ("lvq", {"label": "speaker", "normalise": "speaker"}),
        ("pca", {"pool": "parts:20", "params": {"n_components": 3}}),
        ("pca", {"pool": "summary", "params": {"n_components": 3}}),
        ("pca", {"pool": "points:3", "params": {"n_components": 3}}),
    ],
)
def test_models_of_whole_recordings_agree_with_apply(tmp_path, method, choices):
    corpus = small_corpus(tmp_path / "speech")
    model = phonotope.train(method, corpus, per="recording", holdout=0, **choices)
    lengths = (1, 320, 1600, 4800, *range(9001, 100_000, 13_000))
    assert_agreement(model, exported(model, tmp_path), lengths)


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_the_span_of_a_word_is_found_as_in_a_file(rate):
    find_span = as_function(lambda graph, samples: onnx_word_span(graph, samples, rate))
    random = np.random.default_rng(0)
    for _ in range(30):
        start, length, before, after = random.integers(0, 12_000, 4)
        samples = np.pad(SOUND[start : start + length], (before, after))
        samples += random.normal(0, 10 ** random.uniform(-5, -1), len(samples)).astype("f4")
        first, stop, is_word = find_span(samples)
        expected = speech_span(frame_levels(samples, rate)) or (0, 0)
        assert is_word == (expected[1] - expected[0] > 0.145)
        assert not is_word or (first / rate, stop / rate) == pytest.approx(expected)


def test_a_model_of_words_ignores_the_silence_around_one(tmp_path):
    words = np.split(SOUND[8000:32_000], 3)
    for name, word in zip(("one", "two", "three"), words, strict=True):
        (tmp_path / "words" / name).mkdir(parents=True)
        for take in range(4):
            soundfile.write(tmp_path / "words" / name / f"{take}.wav", word[90 * take :], 16_000)
    model = phonotope.train("dtw", tmp_path / "words", label="class", holdout=0)
    session = exported(model, tmp_path)
    for name, word in zip(("one", "two", "three"), words, strict=True):
        samples = np.pad(word, 20_000)
        (prediction,) = session.run(["prediction"], {"waveform": samples})
        assert prediction.tolist() == model.apply(samples, rate=16_000).tolist() == [name]


@pytest.mark.parametrize(("method", "choices"), [("lvq", {}), ("dtw", {"rejection": 2})])
def test_a_sound_far_longer_than_the_words_is_rejected_as_by_apply(tmp_path, method, choices):
    words = SOUND[8000:24_000].reshape(2, -1)
    for name, word in zip(("one", "two"), words, strict=True):
        (tmp_path / "words" / name).mkdir(parents=True)
        for take in range(4):
            soundfile.write(tmp_path / "words" / name / f"{take}.wav", word[90 * take :], 16_000)
    settings = {"per": "recording", "label": "class", "holdout": 0}
    model = phonotope.train(method, tmp_path / "words", **settings, **choices)
    session = exported(model, tmp_path)
    for samples, answer in (
        (words[0], "one"),
        (np.pad(words[1], 20_000), "two"),
        (SOUND[8000:23_000], "none of these"),
        (np.zeros(32_000, np.float32), "none of these"),
        (SOUND[:10], ""),
    ):
        prediction, labels = session.run(["prediction", "labels"], {"waveform": samples})
        assert prediction.tolist() == model.apply(samples, rate=16_000).tolist() == [answer]
        assert labels.tolist() == model.analyse(samples, rate=16_000).labels.tolist()


def test_words_on_an_encoder_are_rejected_as_by_apply(tmp_path):
    need_whisper("whisper-base")
    *words, other = SOUND[4000:28_000].reshape(3, -1)
    for name, word in zip(("one", "two"), words, strict=True):
        (tmp_path / "words" / name).mkdir(parents=True)
        for take in range(3):
            soundfile.write(tmp_path / "words" / name / f"{take}.wav", word[90 * take :], 16_000)
    settings = {"features": "whisper-base", "label": "class", "holdout": 0}
    model = phonotope.train("dtw", tmp_path / "words", **settings)
    session = exported(model, tmp_path)
    for samples, is_other in ((words[0], False), (other, True)):
        (rejected,) = session.run(["rejected"], {"waveform": samples})
        assert (
            rejected.item() == (model.analyse(samples, rate=16_000).labels < 0).item() == is_other
        )


@pytest.mark.parametrize("name", ["whisper-base", "wav2vec2"])
def test_an_eight_bit_encoder_gives_exactly_its_own_frames(name):
    need_whisper(name)
    front_end = Features(name, {"block": 1, "window": 1}).build()
    frames, _ = as_function(front_end.to_onnx)(SOUND[:30_000])
    np.testing.assert_array_equal(frames, front_end.frames(SOUND[:30_000]))


def test_the_command_writes_the_rate_the_times_and_the_classes(tmp_path):
    cli("export", "example:phone-map", "--input", "audio", "-o", tmp_path / "map.onnx")
    model = phonotope.load("example:phone-map")
    session = onnxruntime.InferenceSession(tmp_path / "map.onnx")
    assert_agreement(model, session)
    metadata = session.get_modelmeta().custom_metadata_map
    times = model.analyse(SOUND, rate=int(metadata["sample_rate"])).times
    first, hop = float(metadata["first_frame_seconds"]), float(metadata["hop_seconds"])
    np.testing.assert_allclose(times, first + hop * np.arange(len(times)))
    assert tuple(json.loads(metadata["classes"])) == model.classes


def test_what_cannot_be_exported_is_refused_with_what_to_do(tmp_path):
    def refused(model, name="model.onnx"):
        if not isinstance(model, str):
            model.save(tmp_path / "model.npz")
            model = tmp_path / "model.npz"
        message = refusal("export", model, "--input", "audio", "-o", tmp_path / name, "--yes")
        assert not (tmp_path / name).exists()
        return message

    assert "trained on a table" in refused(phonotope.train("kmeans", "example:vowels"))
    assert "train it on MFCCs" in refused(phonotope.train("kmeans", *SPEECH[:2], features="lpcc"))
    assert "has no labels" in refused(phonotope.train("kmeans", *SPEECH[:2], per="segment"))
    assert "Export it to .npz" in refused("example:lecture-transcriber")
    assert "needs one of: .onnx" in refused("example:phone-map", "model.mat")
