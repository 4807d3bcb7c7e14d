"""Channels, polarity and the signature of a sound."""

import shutil

import numpy as np
import pytest
import soundfile

from phonotope import InputError
from phonotope.audio.files import audio_blocks, read_audio
from phonotope.data.sources import open_source
from tests.helpers import SPEECH

RATE = 16_000
CLIP = np.concatenate([read_audio(path, RATE) for path in SPEECH[:4]])


def test_an_inverted_channel_reads_as_one_channel_in_every_part(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[CLIP, -CLIP], RATE, "FLOAT")
    np.testing.assert_array_equal(np.concatenate(list(audio_blocks(path, RATE))), CLIP)
    np.testing.assert_array_equal(read_audio(path, RATE, 1, 1.01), CLIP[RATE : RATE + 160])


def test_different_channels_are_averaged_or_chosen(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[CLIP, CLIP[::-1]], RATE, "FLOAT")
    np.testing.assert_allclose(read_audio(path, RATE), (CLIP + CLIP[::-1]) / 2, atol=1e-7)
    np.testing.assert_array_equal(read_audio(path, RATE, channel=1), CLIP[::-1])
    with pytest.raises(InputError, match="no channel 3"):
        read_audio(path, RATE, channel=2)


@pytest.mark.parametrize("length", [2 * RATE, len(CLIP)])
def test_copies_of_a_sound_share_its_signature_and_stay_in_the_corpus(tmp_path, length):
    clip = CLIP[:length]
    soundfile.write(tmp_path / "a.wav", clip, RATE)
    shutil.copy(tmp_path / "a.wav", tmp_path / "a - Copy.wav")
    soundfile.write(tmp_path / "converted.flac", clip, RATE)
    soundfile.write(tmp_path / "quiet.wav", 0.03 * clip, RATE, "FLOAT")
    soundfile.write(tmp_path / "stereo.wav", np.c_[clip, clip], RATE)
    soundfile.write(tmp_path / "x-other.wav", np.roll(clip, 1), RATE)
    for index in (1, 2):
        soundfile.write(tmp_path / f"x-click{index}.wav", np.eye(1, length, index)[0] / 2, RATE)
    sounds = [each.sound for each in open_source([tmp_path], {}).recordings]
    assert len(sounds) == 8 and len(set(sounds[:5])) == 1 and len(set(sounds)) == 4


@pytest.mark.parametrize("counted", [0, 4096])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_a_recording_that_was_never_closed_is_read_whole(tmp_path, counted, subtype):
    soundfile.write(path := tmp_path / "a.wav", CLIP, RATE, subtype)
    content = bytearray(path.read_bytes())
    field = content.index(b"data") + 4
    content[4:8] = (field - 4 + counted).to_bytes(4, "little")
    content[field : field + 4] = counted.to_bytes(4, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(read_audio(path, RATE), CLIP)
    assert path.read_bytes() == content


def test_a_chunk_after_the_samples_is_not_sound(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", CLIP, RATE)
    path.write_bytes(path.read_bytes() + b"LIST" + (2000).to_bytes(4, "little") + bytes(2000))
    assert len(read_audio(path, RATE)) == len(CLIP)
