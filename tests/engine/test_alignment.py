"""`phonotope align`, on the bundled English speech. Its labels come from another aligner."""

import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile

import phonotope
from phonotope.alignment.segmenter import SILENCE, segment_recordings
from phonotope.data.corpus.recordings import Tier
from phonotope.data.sources import open_corpus
from phonotope.phonetics.phones import arpabet_to_ipa
from phonotope_plugins.readers.textgrid import read_textgrid
from phonotope_plugins.readers.textgrid_export import new_textgrid
from tests.helpers import cli, need_whisper, refusal
from tests.transcribed import RATE, one_recording, sentences, spoken, text_of, transcribed_corpus


def align(corpus, output, *more):
    return cli("align", corpus, "-o", output, "--features", "mfcc", *more)


def tiers_in(path):
    return {name: tier.with_blanks_apart() for name, tier in read_textgrid(path, RATE).items()}


def save(path, tiers, seconds):
    path.write_bytes(new_textgrid(tiers, seconds))


def typical_error(tier, spans, offset=0.0):
    assert list(tier.labels) == [label for _, _, label in spans]
    return np.median(np.abs(tier.starts - offset - [start for start, _, _ in spans]))


def with_boundary_moved(tier, old, new):
    starts, ends = (np.where(times == old, new, times) for times in (tier.starts, tier.ends))
    return replace(tier, starts=starts, ends=ends)


@pytest.mark.parametrize("features", ["mfcc", "whisper-base"])
def test_words_become_model_labelled_tiers_in_the_corpus_layout(tmp_path, features):
    if features != "mfcc":
        need_whisper(features)
    transcribed_corpus(tmp_path / "corpus" / "ann", 4)
    (tmp_path / "corpus/ann/take0.txt").rename(tmp_path / "corpus/ann/take0.lab")
    result = cli("align", tmp_path / "corpus", "-o", tmp_path / "out", "--features", features)
    assert (result["aligned"], result["misfits"]) == (4, [])
    for number, recording in enumerate(sentences()[:4]):
        tiers = tiers_in(tmp_path / "out" / "ann" / f"take{number}.TextGrid")
        assert list(tiers) == ["words", "phones"] and tiers["phones"].origin == "model"
        assert typical_error(tiers["words"], spoken(recording, "words")) < 0.03
        assert set(tiers["words"].starts) <= set(tiers["phones"].starts)
    scores = pl.read_csv(tmp_path / "out" / "scores.csv")
    assert scores["kind"].unique(maintain_order=True).to_list() == ["utterance", "word", "phone"]
    assert scores.filter(kind="phone")["score"].is_sorted()


def test_phones_in_ipa_come_out_as_they_went_in(tmp_path):
    corpus, texts = transcribed_corpus(tmp_path / "corpus", 3), []
    for number, recording in enumerate(sentences()[:3]):
        ipa = " ".join(map(arpabet_to_ipa, text_of(recording, "phones").split()))
        texts.append(unicodedata.normalize("NFD", ipa.replace("i", "í")))
        (corpus / f"take{number}.txt").write_text(texts[-1], encoding="utf-8")
    assert "--transcript phones" in refusal("align", corpus, "-o", tmp_path / "out")
    alignment = phonotope.align(corpus, transcript="phones", features="mfcc")
    for number, recording in enumerate(sentences()[:3]):
        tier = alignment.tiers[f"take{number}"]["phones"]
        assert list(tier.labels) == texts[number].split()
        assert np.median(np.abs(tier.starts - [s[0] for s in spoken(recording, "phones")])) < 0.02
    assert not (tmp_path / "out").exists()


def test_transcripts_that_do_not_fit_are_named_and_not_forced(tmp_path):
    corpus = transcribed_corpus(tmp_path / "corpus", 8)
    (corpus / "take1.txt").write_text(text_of(sentences()[2]))
    (corpus / "take2.txt").write_text(text_of(sentences()[1]))
    (corpus / "take3.txt").write_text("far too many words " * 100)
    (corpus / "take4.txt").unlink()
    for name, samples in ("silence", np.zeros(RATE)), ("click", np.ones(20) / 2):
        soundfile.write(corpus / f"{name}.wav", samples, RATE)
        (corpus / f"{name}.txt").write_text("Nothing at all was said here.")
    result = align(corpus, tmp_path / "out")
    assert result["misfits"] == ["click", "silence", "take1", "take2", "take3"]
    assert "take4" in result["notes"][0]
    assert not len(tiers_in(tmp_path / "out" / "take1.TextGrid")["phones"])
    assert align(corpus, tmp_path / "out", "--force")["misfits"] == ["click", "take3"]


def test_corrections_in_the_folder_outlast_every_later_alignment(tmp_path):
    corpus, path = transcribed_corpus(tmp_path / "corpus", 3), tmp_path / "out" / "take0.TextGrid"
    align(corpus, tmp_path / "out")
    tiers = tiers_in(path)
    phones = tiers["phones"]
    longest = int(np.argmax((phones.ends - phones.starts)[1:-1])) + 1
    placed = round(float(phones.starts[longest]) + 0.04, 2)
    moved = with_boundary_moved(phones, phones.starts[longest], placed)
    notes = Tier.of_spans([(0.1, 0.2, "creaky")])
    relabelled = replace(moved, labels=(*moved.labels[:-1], "ZH"))
    save(path, {**tiers, "phones": relabelled, "notes": notes}, sentences()[0].seconds)
    for _ in range(2):
        assert align(corpus, tmp_path / "out")["aligned"] == 3
        again = tiers_in(path)
        assert again["phones"].starts[longest] == placed and again["phones"].labels[-1] == "ZH"
        assert again["notes"].spans() == notes.spans()
    before = path.read_bytes()
    (corpus / "take0.txt").write_text(text_of(sentences()[5]))
    assert "keep their earlier alignment" in align(corpus, tmp_path / "out")["notes"][0]
    assert path.read_bytes() == before


def test_corrections_in_a_renamed_textgrid_are_not_overwritten(tmp_path):
    corpus = transcribed_corpus(tmp_path / "corpus", 2)
    align(corpus, corpus)
    for path in list(corpus.glob("take0.*")):
        path.rename(path.with_stem("story"))
    tiers = tiers_in(path := corpus / "story.TextGrid")
    corrected = replace(tiers["phones"], labels=(*tiers["phones"].labels[:-1], "ZH"))
    save(path, {**tiers, "phones": corrected}, sentences()[0].seconds)
    assert "--overwrite" in refusal("align", corpus, "-o", corpus)
    for more in (["--overwrite"], []):
        align(corpus, corpus, *more)
        again = tiers_in(path)
        assert again["phones"].spans() == corrected.spans()
        assert set(again) == {"words", "phones", "words (model)", "phones (model)"}


def test_a_note_tells_a_textgrid_from_its_namesake_in_a_mirroring_folder(tmp_path):
    transcribed_corpus(tmp_path / "corpus" / "ann", 1)
    for folder, label in ("corpus", "a"), ("aligned", "i"):
        (tmp_path / folder / "ann").mkdir(parents=True, exist_ok=True)
        tiers = {"phones": replace(Tier.of_spans([(0.1, 0.2, label)]), origin="model")}
        save(tmp_path / folder / "ann" / "take0.TextGrid", tiers, sentences()[0].seconds)
    (note,) = (note for note in open_corpus([tmp_path / "corpus"], {}).notes if "differs" in note)
    assert "corpus/ann/take0.TextGrid" in note and "aligned/ann/take0.TextGrid" in note


def test_a_figure_says_that_aligned_tiers_must_be_asked_for(tmp_path):
    corpus, model = transcribed_corpus(tmp_path / "corpus", 2), tmp_path / "model.npz"
    align(corpus, tmp_path / "aligned")
    cli("train", "kmeans", corpus, "--label", "phones", "-o", model)
    notes = cli("figure", model, corpus, "-o", tmp_path / "figure.svg")["notes"]
    assert any("only when asked for by name" in note for note in notes)


def test_a_corrected_guess_is_used_and_kept(tmp_path):
    corpus, listed = transcribed_corpus(tmp_path / "corpus", 2), tmp_path / "out/guessed-words.dict"
    first, *others = text_of(sentences()[0]).split()
    (corpus / "take0.txt").write_text(" ".join([f"{first}q", *others]))
    assert align(corpus, tmp_path / "out")["guessed_words"] == [f"{first}q"]
    phones = text_of(sentences()[0], "phones").upper().split()[:2]
    listed.write_text(text := f"{first}q {' '.join(phones)}\n")
    assert align(corpus, tmp_path / "out")["guessed_words"] == []
    assert list(tiers_in(tmp_path / "out/take0.TextGrid")["phones"].labels[:2]) == phones
    assert listed.read_text() == text


def test_an_interview_gets_tiers_for_each_speaker_and_keeps_the_users_own(tmp_path):
    corpus, turns = tmp_path / "corpus", {"Ann": [], "Bob": []}
    times = one_recording(corpus / "talk.wav", 6).round(3)
    for number, recording in enumerate(sentences()[:6]):
        turns[list(turns)[number % 2]].append((*times[number : number + 2], text_of(recording)))
    save(corpus / "talk.TextGrid", {name: Tier.of_spans(turns[name]) for name in turns}, times[-1])
    assert "--overwrite" in refusal("align", corpus, "-o", corpus)
    assert "Ann, Bob" in refusal("align", corpus, "-o", tmp_path, "--tier", "text")
    for _ in range(2):
        assert align(corpus, tmp_path / "aligned")["aligned"] == 6
        beside = open_corpus([corpus], {}).recordings[0].tiers
        assert set(beside["phones"].speakers) == {"Ann", "Bob"} and "phones (model)" not in beside
    for more in (["--overwrite"], []):
        assert align(corpus, corpus, *more)["aligned"] == 6
    tiers = tiers_in(corpus / "talk.TextGrid")
    assert list(tiers)[:4] == ["Ann", "Bob", "Ann - words", "Ann - phones"]
    assert tiers["Bob"].spans() == turns["Bob"] and tiers["Bob"].origin == "file"
    assert " ".join(tiers["Bob - words"].labels) == " ".join(text for *_, text in turns["Bob"])
    (recording,) = open_corpus([corpus], {}).recordings
    assert set(recording.tiers["phones"].speakers) == {"Ann", "Bob"}


def test_a_long_recording_aligns_around_speech_that_its_text_lacks(tmp_path):
    times, transcribed = one_recording(tmp_path / "long.wav", 20), [*range(7), *range(12, 20)]
    (tmp_path / "long.txt").write_text(" ".join(text_of(sentences()[at]) for at in transcribed))
    tier = phonotope.align(tmp_path, features="mfcc").tiers["long"]["words"]
    truth = [
        (times[at] + s[0], s[2]) for at in transcribed for s in spoken(sentences()[at], "words")
    ]
    assert list(tier.labels) == [word for _, word in truth]
    assert np.mean(np.abs(tier.starts - [start for start, _ in truth]) < 0.1) > 0.9


def test_recordings_without_transcripts_are_refused(tmp_path):
    one_recording(tmp_path / "corpus" / "talk.wav", 1)
    assert "No recording has a transcript" in refusal("align", tmp_path / "corpus", "-o", tmp_path)


def test_spans_without_a_transcript_are_phone_sized(tmp_path):
    recording = sentences()[0]
    (spans,) = segment_recordings([recording])
    assert (spans.starts[1:] == spans.ends[:-1]).all()
    speech = np.array(spans.labels) != SILENCE
    assert 0.7 < speech.sum() / len(spoken(recording, "phones")) < 1.5
    output = tmp_path / "units.TextGrid"
    cli("apply", "example:phone-map", recording.path, "--phone-sized", "-o", output)
    assert tiers_in(output)["unit"].starts.tolist() == spans.starts.tolist()
