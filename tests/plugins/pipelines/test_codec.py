from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pystoi import stoi

import phonotope
from phonotope.audio.files import read_audio
from tests.helpers import SPEECH, cli, refusal, small_corpus

CODEC = phonotope.load("example:codec")
CLIP = read_audio(SPEECH[0], 8000)


def test_a_file_goes_through_within_its_bit_rate_and_is_understood(tmp_path):
    cli("encode", "example:codec", SPEECH[0], "-o", bits := tmp_path / "a.bits")
    cli("decode", "example:codec", bits, "-o", tmp_path / "a.wav")
    decoded, rate = soundfile.read(tmp_path / "a.wav")
    assert 8 * (bits.stat().st_size - 32) / (len(CLIP) / rate) <= 1300
    assert stoi(CLIP, decoded, rate) > 0.85


def test_a_stream_of_version_1_decodes_as_it_did_and_is_written_again():
    """Version 0.1.0 encoded the first second of CLIP with `example:codec`, and decoded that."""
    stream = Path(__file__).with_name("codec-version-1.bits")
    wanted, _ = soundfile.read(stream.with_suffix(".flac"))
    samples, rate = CODEC.hook("decode")(CODEC, stream.read_bytes())
    assert rate == 8000 and wanted.std() > 0.01
    np.testing.assert_allclose(samples, wanted, atol=1e-3)
    assert CODEC.hook("encode")(CODEC, CLIP[:8000]) == stream.read_bytes()


def test_the_level_of_speech_comes_back():
    for level in (1, 0.1):
        samples, _ = CODEC.hook("decode")(CODEC, CODEC.hook("encode")(CODEC, level * CLIP))
        assert samples.std() == pytest.approx(level * CLIP.std(), rel=0.3)
    assert not CODEC.features.build().normalise_level


def test_more_bits_give_less_distortion():
    found = [
        CODEC.hook("measure")(CODEC, CLIP, CODEC.hook("encode")(CODEC, CLIP, q)) for q in (1, 5, 12)
    ]
    assert (np.diff([each["bit_rate"] for each in found]) > 0).all()
    assert (np.diff([each["spectral_distortion"] for each in found]) < 0).all()


@given(length=st.integers(0, 2000), level=st.sampled_from([0, 1e-4, 1]))
def test_any_length_comes_back(length, level):
    samples, _ = CODEC.hook("decode")(
        CODEC, CODEC.hook("encode")(CODEC, level * CLIP[4000:][:length])
    )
    assert len(samples) == length and np.isfinite(samples).all()


@given(index=st.integers(0, 60), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused(index, bit):
    data = bytearray(CODEC.hook("encode")(CODEC, CLIP[:4000]))
    data[index] ^= 1 << bit
    with pytest.raises(phonotope.InputError, match="stream"):
        CODEC.hook("decode")(CODEC, bytes(data))


def test_the_lecture_s_codec_and_the_wrong_codebook(tmp_path):
    own = tmp_path / "own.npz"
    scores = cli(
        "train",
        "codec",
        small_corpus(tmp_path / "speech"),
        "--preset",
        "lecture",
        "--set",
        "minutes=1",
        "-o",
        own,
    )
    assert len(phonotope.load(own).prototypes) == 1024 and scores["bit_rate"] == pytest.approx(
        2400, abs=5
    )
    cli("encode", own, SPEECH[0], "-o", tmp_path / "a.bits")
    assert "another codebook" in refusal(
        "decode", "example:codec", tmp_path / "a.bits", "-o", tmp_path / "a.wav"
    )
