"""Recordings, labels and layouts as people have them."""

import av
import numpy as np
import pytest
import soundfile

from phonotope import InputError
from phonotope.audio.files import open_audio, read_audio
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from phonotope_plugins.readers.textgrid import read_textgrid

TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(48_000) / 48_000)
GRID = '''File type = "ooTextFile"
Object class = "TextGrid"
-0.25 1 <exists> 1
"IntervalTier" "phones" -0.25 1 3
-0.25 -0 "é"
-0 6.25e-05 "two
lines"
6.25e-05 1 "say ""é"""
'''


def tone(path, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, TONE[::3], 16_000, **how)
    return path


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "opus", "mp3", "aiff", "sph", "m4a"])
def test_every_format_in_stereo(tmp_path, suffix):
    path, both = tmp_path / f"à b.{suffix.upper()}", np.column_stack([TONE, 0 * TONE])
    if suffix == "m4a":
        with av.open(path, "w", format="ipod") as file:
            stream = file.add_stream("aac", 48_000)
            frame = av.AudioFrame.from_ndarray(both.T.astype("f4", order="C"), "fltp", "stereo")
            frame.rate = 48_000
            file.mux([*stream.encode(frame), *stream.encode()])
    else:
        how = {"opus": ("OPUS", None, "OGG"), "sph": ("PCM_16", None, "NIST")}.get(suffix, ())
        soundfile.write(path, both, 48_000, *how)
    samples = read_audio(path, 16_000)
    assert len(samples) == pytest.approx(16_000, abs=400)
    assert np.abs(np.fft.rfft(samples, 16_000)).argmax() == 440
    assert samples[2000:-2000].std() == pytest.approx(TONE.std() / 2, rel=0.1)


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_each_timit_utterance_comes_once(tmp_path, case):
    for part, speaker in (("train", "fabc0"), ("test", "mxyz0")):
        folder = tmp_path / case(f"{part}/dr1/{speaker}")
        tone(folder / case("sx1.wav"), format="NIST")
        tone(folder / (case("sx1.wav") + ".wav"))
        tone(folder / case("sx1.sph"), format="NIST")
        (folder / case("._sx1.wav")).write_bytes(b"\0\5\x16\7")
        (folder / case("sx1.phn")).write_text("0 3200 h#\n3200 6400 ix\n6400 8000 q\n")
        (folder / case("sx1.wrd")).write_text("0 6400 one\n3200 8000 two\n")
    corpus = open_source([tmp_path], {})
    assert sorted((each.speaker.lower(), each.test) for each in corpus.recordings) == [
        ("fabc0", False),
        ("mxyz0", True),
    ]
    data = extract(corpus, Features("mfcc"))
    names = np.array([*data.label.names, ""])[data.label.codes[:99]]
    assert (names[10], names[30], *set(names[41:])) == ("sil", "ih", "") and not corpus.problems


def test_an_unreadable_file_is_listed_while_the_rest_load(tmp_path):
    tone(tmp_path / "good.wav")
    (tmp_path / "text.wav").write_text("no sound")
    (tmp_path / "empty.g722").touch()
    header = (
        "NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nsample_rate -i "
        "16000\nend_head\n"
    )
    (tmp_path / "packed.sph").write_bytes(header.encode().ljust(2000))
    corpus = open_source([tmp_path], {})
    causes = {each.path.name: each.cause for each in corpus.problems}
    assert [each.name for each in corpus.recordings] == ["good"] and len(causes) == 3
    assert "sph2pipe" in causes["packed.sph"] and "empty" in causes["empty.g722"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_textgrid_is_read_exactly(tmp_path, encoding, newline):
    (tmp_path / "a.TextGrid").write_text(GRID, encoding, newline=newline)
    tier = read_textgrid(tmp_path / "a.TextGrid", 16_000)["phones"]
    assert tier.labels == ("é", "two\nlines", 'say "é"') and tier.starts.tolist() == [
        -0.25,
        0,
        6.25e-5,
    ]


def test_the_user_corrects_the_guessed_layout(tmp_path):
    for name in ("yes_ann", "no_ann", "yes_bob", "no_bob"):
        tone(tmp_path / f"{name}.wav")
    corpus = open_source(
        [tmp_path], {"speaker_from": "name-2", "class_from": "name-1", "test_speakers": "bob"}
    )
    assert corpus.speakers == ["ann", "bob"] and {
        each.tags[corpus.label] for each in corpus.recordings
    } == {"yes", "no"}
    assert [each.speaker for each in corpus.recordings if each.test] == ["bob", "bob"]


def test_a_recording_past_the_limit_is_refused_unread(tmp_path):
    soundfile.write(path := tmp_path / "long.flac", np.zeros(25 * 3600 * 1000, np.int16), 1000)
    with pytest.raises(InputError, match="limit is 24"):
        open_audio(path)
