"""Recordings of several speakers: whose each segment is, and what counts as a transcript."""

import polars
import pytest

from tests.helpers import cli
from tests.plugins.readers.samples import AIUA, opened, textgrid, write

QUESTIONS = [(0.0, 0.6, "where did you grow up"), (1.4, 2.0, "and what was that like")]
ANSWERS = [(0.5, 1.2, "on a farm up north"), (1.6, 1.7, "mhm")]


def corpus_with(folder, tiers, seconds=2.0):
    write(folder / "take.wav", seconds=seconds)
    write(folder / "take.TextGrid", textgrid(tiers, seconds))
    return opened(folder)


def test_a_segment_has_its_own_speaker_s_name_word_and_neighbours(tmp_path):
    tiers = {
        "Ann - words": [(0.1, 0.9, "mat")],
        "Ann - phones": [(0.1, 0.3, "M"), (0.3, 0.7, "AE1"), (0.7, 0.9, "T")],
        "Bo - words": [(0.4, 0.6, "oh"), (4.0, 4.2, "hm")],
        "Bo - phones": [(0.4, 0.6, "OW1"), (4.0, 4.2, "M")],
    }
    corpus_with(tmp_path, tiers, seconds=4.3)
    cli("features", tmp_path, "--per", "segment", "-o", output := tmp_path / "out.csv")
    table = polars.read_csv(output)
    columns = ["speaker", "label", "words", "previous", "next", "overlap"]
    assert list(zip(*(table[name] for name in columns), strict=True)) == [
        ("Ann", "M", "mat", "sil", "AE1", "no"),
        ("Ann", "AE1", "mat", "M", "T", "yes"),
        ("Bo", "OW1", "oh", "sil", "sil", "yes"),
        ("Ann", "T", "mat", "AE1", "sil", "no"),
        ("Bo", "M", "hm", "sil", "sil", "no"),
    ]


def test_speakers_who_mostly_talk_at_once_are_still_two(tmp_path):
    tiers = {"Ann - phones": [(0.1, 0.4, "a"), (0.5, 0.8, "a")], "Bo - phones": [(0.5, 0.8, "i")]}
    corpus = corpus_with(tmp_path, tiers)
    assert (corpus.speakers, corpus.label) == (["Ann", "Bo"], "phones")


@pytest.mark.parametrize("pattern", ["{}", "{} - utt", "{}_orth", "transcript-{}"])
@pytest.mark.parametrize("answers", [ANSWERS, [(0.7, 0.9, "yes"), (1.0, 1.2, "yes")]])
def test_tiers_of_utterances_are_guessed_speakers_and_no_classes(tmp_path, pattern, answers):
    tiers = {pattern.format("Wanjiru"): QUESTIONS, pattern.format("Bob"): answers}
    corpus = corpus_with(tmp_path, tiers | {"remarks": [(0, 2, "a door slams in the hall")]})
    assert corpus.speakers == ["Bob", "Wanjiru"] and corpus.speakers_guessed
    assert corpus.label is None and "transcript" in " ".join(corpus.notes)


@pytest.mark.parametrize(
    "tiers",
    [
        {"Vowels": AIUA[::2], "Consonants": [(0.5, 1, "t"), (1.5, 2, "k")]},
        {"Text": QUESTIONS, "Translation": QUESTIONS, "Tone": AIUA},
        {"tone": [(start, end, "high tone") for start, end, _ in AIUA]},
    ],
)
def test_other_tiers_are_classes_and_no_speakers(tmp_path, tiers):
    corpus = corpus_with(tmp_path, tiers)
    assert not corpus.speakers and corpus.label in ("Vowels", "Tone", "tone")


def test_sentences_without_spaces_are_a_transcript(tmp_path):
    tiers = {"text": [(0, 1, "你是在哪里长大的呢"), (1, 2, "我在北方的农场长大")]}
    assert corpus_with(tmp_path, tiers).label is None
