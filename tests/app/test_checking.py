"""Checking the aligner's tiers, one recording or one speaker at a time."""

# ruff: noqa: F811

import re

import numpy as np
import pytest
import soundfile

from phonotope.data.corpus.editing import with_correction
from phonotope.data.rows.columns import recordings_as_rows
from phonotope.data.rows.segments import missing_tier_notes
from phonotope.data.sources import open_corpus
from phonotope.phonetics.token_correction import TokenCorrection
from phonotope_app.labelling.label_export import export_labels
from phonotope_plugins.readers.model_marks import mark_text, model_tiers
from tests.app.test_aligning import interviews, parts  # noqa: F401
from tests.app.test_realigning import TEXT, study  # noqa: F401
from tests.helpers import cli
from tests.plugins.readers.samples import textgrid, write
from tests.transcribed import one_recording, sentences, text_of, transcribed_corpus


def test_a_recording_with_checked_and_exported_phones_is_left_alone(study):
    study.start()
    study.tiers.activate_named("phones")
    study.tiers.mark_checked()
    study.export()
    study.edit_file("take0.txt", " by ", " to ")
    assert "Aligned 1 of 1" in study.align()
    assert study.text("words") == TEXT
    assert "phones (model)" not in study.session.data.recording.tiers


def test_phones_holds_all_speakers_when_only_one_is_checked(study):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    phones = study.text("phones")
    study.tiers.activate_named("Ann - phones")
    study.tiers.mark_checked()
    study.export()
    assert study.text("phones") == phones and study.tier("phones").origin == "model"
    assert open_corpus([study.corpus], {}).label is None
    assert set(study.session.data.recording.speakers) == {"Ann", "Bob"}
    assert "checked or made are left alone: first." in study.align()


def test_a_recording_that_is_added_later_can_be_checked_too(study):
    study.start(count=1)
    for count in 1, 2:
        transcribed_corpus(study.corpus, count)
        study.read_again()
        study.align()
        study.session.data.show(study.session.data.corpus.recordings[-1])
        study.session.settle()
        study.export()
        assert study.session.data.corpus.label is None
        study.tiers.activate_named("phones")
        study.tiers.mark_checked()
        study.export()
    assert study.session.data.corpus.label == "phones"
    for recording in study.session.data.corpus.recordings:
        assert set(recording.tiers) == {"words", "phones"}
        assert recording.tiers["phones"].origin != "model"


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
@pytest.mark.parametrize("checked", [["phones"], ["words"], ["words", "phones"]])
def test_checked_and_unchecked_recordings_keep_one_name(study, suffix, checked):
    study.start(count=3)
    for name in checked:
        study.tiers.activate_named(name)
        study.tiers.mark_checked()
    study.export(suffix)
    before = study.text("phones")
    assert "take0" in study.align() and study.text("phones") == before
    for corpus in study.session.data.corpus, open_corpus([study.corpus], {}):
        assert all(set(one.tiers) == {"words", "phones"} for one in corpus.recordings)
        assert corpus.model_labels == {"words", "phones"} and corpus.label is None
        assert corpus.recordings[0].tiers[checked[0]].origin != "model"


def test_an_alignment_stays_apart_from_phones_that_people_labelled(study):
    transcribed_corpus(study.corpus, 2)
    write(study.corpus / "take0.phn", "1600 3200 p\n")
    study.session.open(study.corpus)
    for _ in range(2):
        study.align()
        study.export()
        corpus = study.session.data.corpus
        assert corpus.label == "phones" and "phones" not in corpus.model_labels
        assert set(corpus.recording("take1").tiers) == {"words", "phones (model)"}
    table = study.corpus.parent / "vowels.csv"
    notes = cli("features", study.corpus, "--per", "segment", "-o", table)["notes"]
    assert any("no labels in 'phones': take1. A model's are in" in note for note in notes)


def test_a_correction_follows_its_tier_back_to_the_plain_name(study):
    transcribed_corpus(study.corpus, 2)
    (study.corpus / "take0.txt").write_text(TEXT)
    write(study.corpus / "take1.phn", "1600 3200 p\n")
    study.session.open(study.corpus)
    study.align()
    study.export()
    study.relabel("phones (model)", "AY1", "UH1")
    for name in "take1.phn", "take1.TextGrid":
        (study.corpus / name).unlink()
    study.read_again()
    study.align()
    assert set(study.session.data.recording.tiers) == {"words", "phones"}
    assert "UH1" in study.text("phones")


def test_a_checked_tier_replaces_the_models_in_the_other_format(study):
    study.start()
    study.export(".eaf")
    study.export()
    study.relabel("phones", "AY1", "UH1")
    study.tiers.mark_checked()
    for suffix in (".TextGrid", ".eaf", ".TextGrid"):
        study.export(suffix)
        assert set(study.session.data.recording.tiers) == {"words", "phones"}
        assert "UH1" in study.text("phones") and study.tier("phones").origin != "model"


def test_a_rejected_token_stays_rejected_when_its_tier_is_checked_in_elan(study):
    study.start()
    study.tiers.activate_named("phones")
    study.tiers.mark_checked()
    study.export(".eaf")
    data = study.session.data
    rejection = "take1", "phones", 2, TokenCorrection(rejected=True)
    data.annotate("reject", with_correction(data.annotations, data.opened.files, *rejection))
    for _ in ("words", "phones"):
        study.edit_file("take1.eaf", "Phonotope (model-labelled)", "Ann")
    assert data.corpus.recording("take1").tiers["phones"].corrections[2].rejected


@pytest.mark.parametrize("names", [("Ann", "Robert"), ("Anna", "Robert"), ("Bob", "Ann")])
@pytest.mark.parametrize("checked", [["Ann - words", "Ann - phones"], ["Ann - phones"], ["words"]])
def test_renaming_speakers_changes_nobodys_checked_state(study, names, checked):
    def states(speakers):
        tiers = (f"{speaker} - {kind}" for speaker in speakers for kind in ("words", "phones"))
        return [study.tier(name).origin == "model" for name in tiers]

    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    for name in checked:
        study.tiers.activate_named(name)
        study.tiers.mark_checked()
    before = states(["Ann", "Bob"])
    assert any(before) and not all(before)
    study.export()
    new_names = dict(zip(("Ann", "Bob"), names, strict=True))
    path = study.corpus / "first.TextGrid"
    pattern = r'(?m)(?<=^")(Ann|Bob)'
    path.write_text(re.sub(pattern, lambda match: new_names[match[0]], path.read_text()))
    study.read_again()
    for label in "xy":
        assert states(names) == before
        study.relabel(f"{names[1]} - words", study.tier(f"{names[1]} - words").labels[0], label)
        study.export()


def test_a_word_that_is_given_to_another_speaker_changes_nobodys_checked_state():
    words = [(float(time), time + 1.0, "word") for time in range(12)]
    text = mark_text(["B - words"], {"A - words": words[:6], "B - words": words[6:]})
    for moved in range(6):
        own = [word for word in words[:6] if word != words[moved]]
        tiers = {"A - words": own, "B - words": [words[moved], *words[6:]]}
        assert model_tiers(text, tiers) == {"B - words"}


def check(study, *names):
    for name in names:
        study.tiers.activate_named(name)
        study.tiers.mark_checked()


def with_phones(study):
    recordings = study.session.data.corpus.recordings
    assert not any("(model)" in name for recording in recordings for name in recording.tiers)
    return [recording.name for recording in recordings if len(recording.tiers.get("phones", ()))]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_recordings_are_transcribed_and_checked_in_batches(study, suffix):
    transcribed_corpus(study.corpus, 2)
    (study.corpus / "take1.txt").unlink()
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    study.session.data.show(study.session.data.corpus.recording("take0"))
    study.session.settle()
    check(study, "words", "phones")
    study.export(suffix)
    assert with_phones(study) == ["first", "second", "take0"]
    transcribed_corpus(study.corpus, 2)
    study.read_again()
    study.align()
    study.export(suffix)
    assert with_phones(study) == ["first", "second", "take0", "take1"]


def test_a_checked_recording_may_lose_its_words(study):
    study.start()
    check(study, "words", "phones")
    study.export()
    study.edit_file("take0.TextGrid", 'name = "words"', 'name = "gloss"')
    assert with_phones(study) == ["take0", "take1"]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_the_aligner_fills_tiers_that_the_user_left_empty(study, suffix):
    times = one_recording(study.corpus / "talk.wav", 1).tolist()
    blank = [(*times, "")]
    template = {"text": [(*times, text_of(sentences()[0]))], "words": blank, "phones": blank}
    write(study.corpus / "talk.TextGrid", textgrid(template, times[-1]))
    study.session.open(study.corpus)
    study.export(suffix)
    assert study.aligning.is_offered
    study.align()
    study.relabel("phones", study.tier("phones").labels[2], "UH1")
    study.export(suffix)
    study.align()
    for corpus in study.session.data.corpus, open_corpus([study.corpus], {}):
        tiers = corpus.recordings[0].tiers
        assert set(tiers) == set(template) and "UH1" in tiers["phones"].labels
        assert corpus.model_labels == {"words", "phones"}


def test_a_note_says_that_a_speakers_renamed_phones_are_left_out(study):
    study.session.open(interviews(study.corpus, ["Ann", "Bob"]))
    study.align()
    study.export()
    assert not missing_tier_notes(study.session.data.corpus, "phones")
    study.edit_file("first.TextGrid", '"Bob - phones"', '"Bob - phones_checked"')
    notes = missing_tier_notes(study.session.data.corpus, "phones")
    assert notes == ["Some speakers have no labels in 'phones' in first."]
    assert "left alone: first." in study.align()


def test_every_score_against_unchecked_labels_says_so(study, tmp_path):
    study.start(count=4)
    check(study, "phones")
    study.export()
    data = study.corpus, "--label", "phones"
    ranking, table, model = (tmp_path / name for name in ("ranking.csv", "rows.csv", "knn.npz"))
    swept = cli("sweep", "knn", *data, "--grid", "n_neighbors=1,3", "--jobs", "1", "-o", ranking)
    compared = cli("compare", *data, "-m", "knn", "--jobs", "1")["results"][0]
    cli("features", study.corpus, "-o", table)
    of_table = cli("train", "knn", table, "--label", "phones", "-o", model)
    assert all(one["split"].endswith("; model-labelled") for one in (swept, compared, of_table))
    assert "model-labelled" in ranking.read_text()


def test_a_score_on_checked_recordings_alone_is_not_model_labelled(study):
    study.start()
    check(study, "phones")
    data = recordings_as_rows(study.session.data.corpus, "phones")
    assert [data.is_model_labelled(np.array([row])) for row in (0, 1)] == [False, True]


@pytest.mark.parametrize("aligns_one_channel", [False, True])
def test_one_channel_has_only_the_aligned_phones_of_its_speaker(study, aligns_one_channel):
    path = study.corpus / "talk.wav"
    times = one_recording(path, 2).tolist()
    samples, rate = soundfile.read(path)
    gains = np.where(np.arange(len(samples))[:, None] < times[1] * rate, [1, 0.1], [0.1, 1])
    soundfile.write(path, samples[:, None] * gains, rate)
    ann, bob = ([(*times[at : at + 2], text_of(sentences()[at]))] for at in (0, 1))
    write(study.corpus / "talk.TextGrid", textgrid({"Ann": ann, "Bob": bob}, times[-1]))
    option = ["--option", "channel=2"] if aligns_one_channel else []
    cli("align", study.corpus, "-o", study.corpus.parent / "aligned", *option)
    phones = open_corpus([study.corpus], {"channel": 2}).recordings[0].tiers["phones"]
    assert set(phones.speakers) == {"Bob"} and phones.starts.min() >= times[1] - 0.001


@pytest.mark.parametrize(("corrected", "archived"), [(".TextGrid", ".eaf"), (".eaf", ".TextGrid")])
def test_a_tier_that_was_checked_in_one_format_is_corrected_in_the_other(
    study, corrected, archived
):
    study.start()
    study.export(corrected)
    study.relabel("phones", "AW1", "OY1")
    check(study, "phones")
    study.export(archived)
    study.edit_file(f"take0{corrected}", "AY1", "UH1")
    for suffix in corrected, archived, corrected:
        assert set(study.session.data.recording.tiers) == {"words", "phones"}
        assert {"UH1", "OY1"} <= set(study.tier("phones").labels)
        assert study.tier("phones").origin != "model" and not study.session.messages
        export_labels(study.session.workspace, study.corpus, suffix, lambda question: True)
        study.session.settle()
