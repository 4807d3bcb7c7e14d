"""The pretrained front ends. `encoders/make_reference.py` computed the frames with transformers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.frontend import Features
from phonotope.model.header import parse_header
from phonotope_plugins.features.encoders import products
from phonotope_plugins.features.encoders.layers import EncoderGraph
from phonotope_plugins.features.encoders.windows import WindowStream
from tests.helpers import SPEECH, cli, need_whisper, refusal

MODELS = Path(__file__).with_name("encoders")
REFERENCE = dict(np.load(MODELS / "reference.npz"))
ORDINARY_USE = dict(np.load(MODELS / "ordinary-use.npz"))
ROWS = [0, 37, 98]
CLIP = read_audio(SPEECH[0].with_name("vm-sorry.flac"), 16_000)[:32_000]
VARIANTS = sorted(path.parent.name for path in MODELS.glob("*/config.json"))


def small(variant, **settings):
    name = "whisper-base" if variant.startswith("whisper") else "wav2vec2"
    return Features(name, {"model": str(MODELS / variant), "block": 2} | settings)


def relative_error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize(
    ("name", "block"), [("whisper", 3), ("whisper-base", 4), ("whisper-small", 8), ("wav2vec2", 6)]
)
def test_published_encoders_agree_with_transformers(name, block):
    need_whisper(name)
    settings = {"block": block}
    if name.startswith("whisper"):
        settings["replace_outliers"] = False
    exact = Features(name, settings | {"precision": "float32"}).build().frames(CLIP)
    assert relative_error(exact[ROWS], REFERENCE[name]) < 1e-4

    # On all frames, and not on ROWS alone. The first is almost digital silence, where one bit of
    # dither moves wav2vec2's float32 frame by up to 86%, so its rounding depends on the processor.
    quantised = Features(name, settings | {"precision": "int8"}).build().frames(CLIP)
    # One of Whisper's attention sinks, which the default replaces, would outweigh all other frames.
    norms = np.linalg.norm(exact, axis=1)
    ordinary = norms < 10 * np.median(norms)
    assert ordinary.sum() >= len(exact) - 1
    assert relative_error(quantised[ordinary], exact[ordinary]) < 0.15
    assert relative_error(quantised[ROWS[1:]], REFERENCE[name][1:]) < 0.15


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_architecture_agrees_with_transformers(variant):
    for precision, tolerance in (("float32", 1e-4), ("int8", 0.15)):
        found = small(variant, precision=precision).build().frames(CLIP)
        assert found.shape == (100 if variant.startswith("whisper") else 99, 16)
        assert relative_error(found[ROWS], REFERENCE[variant]) < tolerance


@pytest.mark.parametrize(("name", "block"), [("whisper-base", 4), ("wav2vec2", 6)])
def test_one_setting_matches_the_ordinary_use_of_transformers(name, block):
    need_whisper(name)
    samples = 0.02 * read_audio(SPEECH[0].with_name("vm-sorry.flac"), 16_000)
    width = ORDINARY_USE[name].shape[1]
    imported = phonotope.from_prototypes(np.eye(2, width), name, feature_settings={"block": block})
    frames = imported.features.build().frames(samples)
    assert len(frames) == len(Features(name).build().frames(samples))
    assert relative_error(frames[ROWS], ORDINARY_USE[name]) < 1e-4


def test_a_checkpoint_s_preprocessor_is_obeyed_except_by_earlier_models(tmp_path):
    folder = shutil.copytree(MODELS / "data2vec", tmp_path / "encoder")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"do_stable_layer_norm": True}))
    settings = {"model": str(folder), "block": 1, "precision": "float32"}

    def frames(**more):
        return Features("wav2vec2", settings | more).build().frames(0.02 * CLIP)[ROWS]

    earlier = frames(revision=1)
    (folder / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert relative_error(frames(), ORDINARY_USE["data2vec"]) < 1e-4
    np.testing.assert_array_equal(frames(revision=1), earlier)


@pytest.mark.parametrize("variant", ["wavlm", "whisper-128-bands"])
def test_a_long_recording_is_matched_piece_by_piece(variant):
    front_end = small(variant, match_transformers=True).build()
    piece = 320 * (2000 if variant == "wavlm" else 300)
    samples = np.resize(CLIP, piece + 20_000)
    rest = front_end.frames(samples[piece:])
    np.testing.assert_array_equal(front_end.frames(samples)[piece // 320 :], rest)


@given(
    variant=st.sampled_from(["wavlm", "whisper-128-bands"]),
    length=st.integers(0, 32_000),
    cuts=st.lists(st.integers(0, 32_000), max_size=8),
    margin=st.sampled_from([0, 0.1]),
)
def test_blocks_of_any_size_give_the_same_frames(variant, length, cuts, margin):
    front_end = small(variant, window=0.5, margin=margin).build()
    stream = front_end.stream()
    parts = [*map(stream.push, np.split(CLIP[:length], sorted(cuts))), stream.finish()]
    np.testing.assert_array_equal(np.concatenate(parts), front_end.frames(CLIP[:length]))
    overhang = 80 if variant == "wavlm" else 0
    assert sum(map(len, parts)) == max(0, length - overhang) // 320


@pytest.mark.parametrize("variant", ["hubert", "whisper-128-bands"])
def test_frames_depend_on_neither_the_level_nor_sound_beyond_the_reach(variant):
    front_end = small(variant, window=0.5, margin=0.1, precision="float32").build()
    whole = front_end.frames(CLIP)
    assert relative_error(front_end.frames(CLIP * 0.03), whole) < 1e-4
    clicked = CLIP.copy()
    clicked[16_000] = 1
    changed = (front_end.frames(clicked) != whole).any(axis=1)
    assert 0.3 < np.abs(front_end.times(len(whole))[changed] - 1).max() <= front_end.reach


@pytest.mark.parametrize("name", ["whisper", "whisper-base"])
def test_whisper_s_oversized_frames_are_replaced_and_no_others(name):
    need_whisper(name)
    speech = np.pad(CLIP, 8000) + np.random.default_rng(0).normal(0, 1e-3, 48_000).astype("f4")
    raw = Features(name, {"replace_outliers": False}).build().frames(speech)
    frames = Features(name).build().frames(speech)
    raw_norms, norms = np.linalg.norm(raw, axis=1), np.linalg.norm(frames, axis=1)
    assert raw_norms.max() > 3 * np.median(raw_norms)
    assert norms.max() < 2 * np.median(norms)
    assert (np.linalg.norm(frames - raw, axis=1) > 0.2 * norms).mean() < 0.05


def test_a_model_saved_before_that_setting_keeps_its_oversized_frames():
    features = small("whisper-128-bands")
    model = phonotope.train(
        "kmeans", *SPEECH[:2], features=features.name, feature_settings=features.settings
    )
    values = model.header()
    assert parse_header(values).features.settings["replace_outliers"] is True
    del values["features"]["settings"]["replace_outliers"]
    header = parse_header(values)
    assert header.features.settings["replace_outliers"] is False
    assert header.provenance.spec["feature_settings"]["replace_outliers"] is False


@pytest.mark.parametrize("variant", ["wavlm", "whisper-128-bands"])
@pytest.mark.parametrize("block_size", [160, 1111, 32_000])
def test_the_live_stream_is_at_most_a_fifth_of_a_second_late(variant, block_size):
    front_end = small(variant, window=0.5).build()
    stream, count = front_end.live_stream(), 0
    for start in range(0, len(CLIP), block_size):
        count += len(stream.push(CLIP[start : start + block_size]))
        heard = min(len(CLIP), start + block_size) / 16_000
        assert heard - 0.21 <= count * front_end.hop <= heard


def test_live_frames_resemble_those_of_a_file_at_the_same_times():
    need_whisper("whisper-base")
    front_end = Features("whisper-base").build()
    stream, whole = front_end.live_stream(), front_end.frames(CLIP)
    live = np.concatenate([stream.push(block) for block in np.split(CLIP, 10)])
    errors = [relative_error(live[1:], whole[shift : shift + len(live) - 1]) for shift in (0, 1, 2)]
    assert errors[1] < min(errors[0], errors[2], 0.7)


def test_int8_products_cannot_saturate_sixteen_bits():
    matrix = np.random.default_rng(0).standard_cauchy((64, 32)).astype(np.float32)
    values, scales = products._rounded(matrix)
    assert 2 * 255 * np.abs(values.astype(int)).max() <= np.iinfo(np.int16).max
    assert (np.abs(values * scales - matrix) <= 0.501 * scales).all()


def multiplied(product, rows, weight):
    graph = EncoderGraph({"layer.weight": weight}, product, product)
    return graph.compile("X", ["rows", "columns"], graph.linear("X", "layer"))(rows)


@pytest.mark.parametrize(
    "product", [products.int8_by_window, products.int8_by_frame, products.int8_by_group]
)
def test_the_largest_int8_products_are_summed_rightly_on_this_processor(product):
    signs = np.repeat(np.float32([[1], [-1]]), 16, axis=0) * np.ones(256, np.float32)
    np.testing.assert_allclose(multiplied(product, signs, signs), signs @ signs.T, rtol=0.01)


@given(channels=st.sampled_from([7, 24, 64, 96]), seed=st.integers(0, 9))
def test_int8_by_frame_is_as_exact_for_a_quiet_frame_as_for_a_loud_one(channels, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(9, channels)) * np.logspace(-4, 4, 9)[:, None]
    rows[4] = 0
    weight = rng.normal(size=(40, channels)).astype(np.float32)
    exact = rows @ weight.T
    errors = np.linalg.norm(multiplied(products.int8_by_frame, rows, weight) - exact, axis=1)
    assert (errors <= 0.03 * np.linalg.norm(exact, axis=1)).all()


def test_a_model_refuses_other_weights_and_takes_its_own_from_a_new_folder(tmp_path):
    folder = shutil.copytree(MODELS / "wavlm", tmp_path / "encoder")
    settings = ["--feature-set", f"model={folder}"]
    model = tmp_path / "units.npz"
    front_end = ["--features", "wav2vec2", *settings, "--feature-set", "block=1"]
    cli("train", "kmeans", *SPEECH[:2], *front_end, "--set", "n_clusters=4", "-o", model)
    assert len(phonotope.load(model).features.settings["digest"]) == 64
    units = phonotope.load(model).analyse(SPEECH[3]).units

    tensors = load_file(folder / "model.safetensors")
    tensors["encoder.layer_norm.bias"] += 1
    save_file(tensors, folder / "model.safetensors")
    assert "not those that the model was trained with" in refusal("apply", model, SPEECH[3])

    shutil.rmtree(folder)
    assert "neither a folder nor a hub name" in refusal("apply", model, SPEECH[3])
    cli("fetch", "wav2vec2", *settings, "--from", MODELS / "wavlm")
    np.testing.assert_array_equal(phonotope.load(model).analyse(SPEECH[3]).units, units)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_the_training_speech_is_not_encoded_again_for_its_units(suffix, monkeypatch, tmp_path):
    features = small("hubert")
    model = phonotope.train(
        "kmeans", *SPEECH[:2], features=features.name, feature_settings=features.settings
    )
    model.save(tmp_path / "m.npz")
    command = ["apply", tmp_path / "m.npz", *SPEECH[:2], "-o"]
    with monkeypatch.context() as patch:
        patch.delattr(WindowStream, "push")
        cli(*command, tmp_path / f"cached{suffix}")
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "empty"))
    cli(*command, tmp_path / f"fresh{suffix}")
    assert (tmp_path / f"cached{suffix}").read_bytes() == (tmp_path / f"fresh{suffix}").read_bytes()


def test_unusable_checkpoints_are_refused_with_the_cause(tmp_path):
    def refused(name="wav2vec2", **settings):
        with pytest.raises(phonotope.InputError) as caught:
            Features(name, {"model": str(tmp_path), "block": 1} | settings).build().frames(CLIP)
        return str(caught.value)

    (tmp_path / "pytorch_model.bin").touch()
    assert "Pickled weights" in refused()
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    assert "no readable config.json" in refused()
    config = json.loads((MODELS / "wavlm" / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert "cannot be read as weights" in refused()
    assert "cannot be read as weights" in refusal("fetch", "whisper", "--from", tmp_path)
    shutil.copy(MODELS / "hubert" / "model.safetensors", tmp_path)
    assert "have no tensor" in refused()
    assert "has 2 blocks" in refused(block=3)
    assert "model_type" in refused("whisper-base")
    other_whisper = MODELS / "whisper-128-bands"
    assert "is not openai/whisper-base" in refusal("fetch", "whisper-base", "--from", other_whisper)
