"""Label files in every format, as people save them."""

import re

import av
import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call

from phonotope import InputError
from phonotope_plugins.readers.labels import read_text_labels
from phonotope_plugins.readers.textgrid import read_textgrid
from tests.plugins.readers.samples import AIUA, ELAN, LABEL_FILES, opened, spans, textgrid, write


@pytest.mark.parametrize(
    "text",
    [
        '0\t0.25\t"a\n0.25\t1.5\tb, c\n',
        'start;end;label\n0;0,25;"""a"\n0,25;1,5;b, c\n',
        '0,0.25,"""a"\n0.25,1.5,"b, c"\n',
        '"0"\t"0.25"\t"""a"\n"0.25"\t"1.5"\t"b, c"\n',
    ],
)
def test_labels_that_went_through_a_spreadsheet(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    tier = read_text_labels(path, 16_000)["labels"]
    assert (tier.ends.tolist(), tier.labels) == ([0.25, 1.5], ('"a', "b, c"))


@pytest.mark.parametrize("start", ["n/a", "#DIV/0!", "about 0"])
def test_a_spoilt_first_line_is_not_taken_for_a_title(tmp_path, start):
    (path := tmp_path / "a.txt").write_text(f"{start}\t0.25\ta\n0.25\t1.5\tb\n")
    with pytest.raises(InputError, match="Line 1"):
        read_text_labels(path, 16_000)


def test_a_transcript_has_no_labels(tmp_path):
    (path := tmp_path / "a.txt").write_text("1,000,000 people said so\n")
    assert read_text_labels(path, 16_000) == {}


SAVED_AS = {
    "plain": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "decimal commas": lambda text: re.sub(r'(?<!"\d)(?<=\d)\.(?=\d)', ",", text).encode(),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_every_format_gives_the_same_spans_however_it_is_saved(tmp_path, form):
    name, text = LABEL_FILES[form]
    for index, (how, save) in enumerate(SAVED_AS.items()):
        folder = write(tmp_path / f"saved{index}/take.wav").parent
        (folder / (name.upper() if index % 2 else name)).write_bytes(save(text))
        corpus = opened(folder)
        assert not corpus.problems and not corpus.notes, how
        assert spans(corpus.recordings[0].tiers[corpus.label]) == AIUA, how


def test_higher_levels_of_htk_and_elan(tmp_path):
    for form in ("elan", "htk levels"):
        write(tmp_path / f"{form}.wav")
        write(tmp_path / LABEL_FILES[form][0].replace("take", form), LABEL_FILES[form][1])
    elan, htk = opened(tmp_path).recordings
    assert spans(htk.tiers["words"]) == [(0, 1, "A"), (1, 2, "B")]
    assert spans(elan.tiers["gloss"]) == [(0, 0.5, "cat"), (0.5, 1, "PL")]
    assert (elan.speaker, elan.tiers["words"].labels) == ("Zoé", ("one", "two"))


@pytest.mark.parametrize("form", ["binary", "chronological text", "text"])
def test_textgrids_as_praat_saves_them(tmp_path, form):
    marks = {"phones": [(0, 1, r"\sw\:f"), (1, 1.5, "ʃ𝄞"), (1.5, 2, "r\\")], "tone": [(0.3, "H")]}
    path = write(tmp_path / "a.TextGrid", textgrid(marks))
    call(parselmouth.read(str(path)), f"Save as {form} file", str(path))
    tiers = read_textgrid(path, 16_000)
    assert spans(tiers["phones"]) == [(0, 1, "əː"), (1, 1.5, "ʃ𝄞"), (1.5, 2, "r\\")]
    assert spans(tiers["tone"]) == [(0.3, 0.3, "H")] and tiers["tone"].points


def test_a_list_of_labels_goes_to_the_recordings_that_it_names(tmp_path):
    for speaker in ("s1", "s2"):
        write(tmp_path / speaker / "a.wav")
    listed = "".join(f'"/old/{x}/a.lab"\n0 10000000 {x}\\303\\251\n.\n' for x in ("s2", "s1"))
    write(tmp_path / "all.mlf", "#!MLF!#\n" + listed)
    assert [x.tiers["labels"].labels for x in opened(tmp_path).recordings] == [("s1é",), ("s2é",)]


@pytest.mark.parametrize("name", ["take.trs", "take.json", "take_labels.csv", "tkae.TextGrid"])
def test_a_file_that_looks_like_labels_is_named_as_unread(tmp_path, name):
    write(tmp_path / "take.wav")
    for each in (name, "take.png", "README.txt"):
        write(tmp_path / each, "something")
    (note,) = opened(tmp_path).notes
    assert "unread" in note and note.endswith(f": {name}.")


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
def test_timit_labels_beside_resampled_audio_keep_their_times(tmp_path, rate):
    write(tmp_path / "a.wav", rate=rate)
    write(tmp_path / "a.PHN", "0 8000 h#\n8000 24000 iy\n24000 31900 h#\n")
    write(tmp_path / "a.WRD", "8000 24000 e\n")
    corpus = opened(tmp_path)
    assert spans(corpus.recordings[0].tiers["phones"])[1] == (0.5, 1.5, "iy")
    assert spans(corpus.recordings[0].tiers["words"]) == [(0.5, 1.5, "e")]
    assert "differ in length" in corpus.notes[0]


@pytest.mark.parametrize("end", [9_000, 53_000])
def test_labels_that_fit_at_no_rate_are_not_used(tmp_path, end):
    write(tmp_path / "a.wav")
    write(tmp_path / "a.phn", f"0 8000 iy\n8000 {end} h#\n")
    corpus = opened(tmp_path)
    assert corpus.label is None and "differ in length" in corpus.problems[0].cause


def test_htk_s_escaped_quote_is_a_quote(tmp_path):
    write(tmp_path / "take.wav")
    write(tmp_path / "take.lab", "0 10000000 \\'EM\n10000000 20000000 r\\\n")
    (tier,) = opened(tmp_path).recordings[0].tiers.values()
    assert tier.labels == ("'EM", "r\\")


def test_an_elan_file_of_another_name_labels_the_video_that_it_links_to(tmp_path):
    with av.open(str(tmp_path / "MVI 0007.mov"), "w") as video:
        stream = video.add_stream("pcm_s16le", rate=16_000, layout="mono")
        samples = np.random.default_rng(0).integers(-999, 999, (1, 32_000), dtype=np.int16)
        frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
        frame.sample_rate = 16_000
        video.mux([*stream.encode(frame), *stream.encode()])
    link = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/field/MVI 0007.mov" MIME_TYPE="video/*"/>'
    write(tmp_path / "story.eaf", ELAN.replace('seconds"/>', f'seconds">{link}</HEADER>'))
    write(tmp_path / "other.wav")
    corpus = opened(tmp_path)
    assert spans(corpus.recording("MVI 0007").tiers["phones"]) == AIUA
    assert not corpus.recording("other").tiers and not corpus.notes
