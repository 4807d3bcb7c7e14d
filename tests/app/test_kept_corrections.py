"""Corrections to words and phones outlast a new alignment, by the window or the command."""

# ruff: noqa: F811

import re
import shutil

import pytest

from phonotope_app.labelling.label_export import export_labels
from tests.app.test_aligning import (
    export_into,
    interviews,
    parts,  # noqa: F401
)
from tests.helpers import cli
from tests.transcribed import sentences, text_of, transcribed_corpus


def test_corrections_stay_when_the_project_is_aligned_again(session, parts, tmp_path):
    aligning, doubts, tiers = parts
    corpus = transcribed_corpus(tmp_path / "corpus")
    (corpus / "take1.txt").write_text("These words were never spoken by anybody.")
    session.open(corpus)
    assert aligning.is_offered
    aligning.align()
    session.settle()
    assert not aligning.is_offered and "does not fit the sound in take1" in session.messages
    assert session.data.label == "phones" and session.data.corpus.model_labels == {
        "phones",
        "words",
    }

    session.save(tmp_path / "study.phonotope")
    session.open_project(tmp_path / "study.phonotope")
    doubts.find("phones")
    worst, *others = doubts.matches
    assert worst.problem and worst.interval[0] == "take1"
    assert [one.score for one in others] == sorted((one.score for one in others), reverse=True)

    doubts.decide(worst, worst.label)
    aligning.align()
    session.settle()
    assert session.data.corpus.recording("take1").tiers["words"].labels[0] == "these"

    tiers.activate_named("phones")
    phones = session.data.recording.tiers["phones"]
    longest = int((phones.ends - phones.starts)[1:].argmax()) + 1
    placed = round(float(phones.starts[longest]) + 0.04, 2)
    tiers.move_boundary(float(phones.starts[longest]), placed)
    aligning.set_transcript(session.data.corpus.recording("take1"), text_of(sentences()[1]))
    for _ in range(2):
        aligning.align()
        session.settle()
        assert session.data.corpus.recording("take0").tiers["phones"].starts[longest] == placed
    assert "Aligned 6 of 6" in session.confirmations[-1].text
    assert (corpus / "take1.txt").read_text().startswith("These")


def test_a_label_corrected_after_the_command_stays_when_the_window_aligns(session, parts, tmp_path):
    aligning, _, _ = parts
    transcribed_corpus(tmp_path / "corpus" / "ann", 2)
    cli("align", tmp_path / "corpus", "-o", tmp_path / "aligned", "--features", "mfcc")
    path = tmp_path / "aligned" / "ann" / "take0.TextGrid"
    path.write_text(path.read_text().replace('"IY1"', '"ZH"', 1))
    session.open(tmp_path / "corpus" / "ann")
    for _ in range(2):
        aligning.align()
        session.settle()
        assert "Aligned 2 of 2" in session.confirmations[-1].text
        assert "ZH" in session.data.corpus.recording("take0").tiers["phones"].labels


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
@pytest.mark.parametrize("by_command", [False, True])
def test_corrected_labels_stay_after_an_export_into_the_corpus(
    session, parts, tmp_path, suffix, by_command
):
    aligning, _, tiers = parts
    corpus = transcribed_corpus(tmp_path / "corpus", 2)
    if by_command:
        cli("align", corpus, "-o", tmp_path / "aligned", "--features", "mfcc")
    session.open(corpus)
    if not by_command:
        aligning.align()
        session.settle()
    tiers.activate_named("phones")
    tiers.set_label(session.data.recording.tiers["phones"].labels.index("IY1"), "here")
    export_labels(session.workspace, corpus, suffix, lambda question: True)
    session.settle()
    path = corpus / f"take1{suffix}"
    path.write_text(re.sub(r'(?<=[">])[A-Z]{2}1(?=["<])', "there", path.read_text(), count=1))
    session.data.read_again(session.data.current)
    session.settle()
    tiers.set_label(session.data.recording.tiers["phones"].labels.index("here"), "a slip")
    tiers.discard_edits()
    assert "a slip" not in session.data.recording.tiers["phones"].labels
    session.save(tmp_path / "study.phonotope")
    session.open_project(tmp_path / "study.phonotope")
    aligning.align()
    session.settle()
    for name, label in (("take0", "here"), ("take1", "there")):
        phones = session.data.corpus.recording(name).tiers["phones"]
        assert label in phones.labels


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_a_second_alignment_outlasts_an_edit_of_the_exported_file(session, parts, tmp_path, suffix):
    aligning, _, tiers = parts
    session.open(corpus := transcribed_corpus(tmp_path / "corpus", 2))
    questions = []

    def export():
        export_labels(session.workspace, corpus, suffix, lambda q: questions.append(q) or True)
        session.settle()

    aligning.align()
    session.settle()
    export()
    tiers.activate_named("phones")
    tiers.set_label(len(session.data.recording.tiers["phones"]) - 2, "here")
    path = corpus / f"take0{suffix}"
    path.write_text(re.sub(r'(?<=[">])[A-Z]{2}1(?=["<])', "there", path.read_text(), count=1))
    aligning.align()
    session.settle()
    export()
    aligning.align()
    session.settle()
    phones = session.data.recording.tiers["phones"]
    assert {"here", "there"} <= set(phones.labels)
    assert "here" in re.findall(r"\w+", path.read_text())
    assert not any("lost" in question for question in questions)


def test_an_edit_keeps_the_corrections_whose_times_elan_has_rounded(session, parts, tmp_path):
    aligning, _, tiers = parts
    session.open(corpus := transcribed_corpus(tmp_path / "corpus", 2))
    aligning.align()
    session.settle()
    tiers.activate_named("phones")
    for phone, label in (("IH0", "first"), ("Y", "second")):
        tiers.set_label(tiers.active.tier.labels.index(phone), label)
        aligning.align()
        session.settle()
        export_labels(session.workspace, corpus, ".eaf", lambda question: True)
        session.settle()
    assert {"first", "second"} <= set(session.data.recording.tiers["phones"].labels)


def test_the_command_says_that_it_leaves_out_corrections_in_other_files(tmp_path):
    corpus = transcribed_corpus(tmp_path / "corpus", 1)
    for folder, says in (("aligned", False), ("aligned", False), ("new", True)):
        notes = cli("align", corpus, "-o", tmp_path / folder, "--features", "mfcc")["notes"]
        assert any("Corrections made there are not in" in note for note in notes) == says


@pytest.mark.parametrize(("checked", "corrected"), [("words", "phones"), ("phones", "words")])
def test_corrections_stay_when_the_other_tier_is_checked_and_exported(
    session, parts, tmp_path, checked, corrected
):
    aligning, _, tiers = parts
    session.open(corpus := transcribed_corpus(tmp_path / "corpus", 2))
    aligning.align()
    session.settle()
    tiers.activate_named(checked)
    tiers.mark_checked()
    tiers.activate_named(corrected)
    tiers.set_label(3, "ZH")
    export_labels(session.workspace, corpus, ".TextGrid", lambda question: True)
    session.settle()
    for _ in range(2):
        aligning.align()
        session.settle()
        assert "ZH" in session.data.recording.tiers[corrected].labels


def test_a_note_names_the_commands_corrections_that_are_not_used(session, tmp_path):
    corpus = interviews(tmp_path / "corpus", ["Ann", "Bob"])
    cli("align", corpus, "-o", tmp_path / "aligned", "--features", "mfcc")
    session.open(corpus)
    export_labels(session.workspace, corpus, ".TextGrid", lambda question: True)
    session.settle()
    assert "differs" not in " ".join(session.data.corpus.notes)
    path = tmp_path / "aligned" / "first.TextGrid"
    path.write_text(path.read_text().replace('"IY1"', '"ZH"', 1))
    session.data.read_again(session.data.current)
    session.settle()
    assert "corpus/first.TextGrid is used" in " ".join(session.data.corpus.notes)


@pytest.mark.parametrize("names", [["words"], ["phones"], ["words", "phones"]])
def test_a_blanked_word_stays_blank_until_the_transcript_agrees(session, parts, tmp_path, names):
    aligning, _, tiers = parts
    corpus = transcribed_corpus(tmp_path / "corpus", 2)
    session.open(corpus)
    aligning.align()
    session.settle()
    start = next(
        span[0] for span in session.data.recording.tiers["words"].spans() if span[2] == "a"
    )
    for name in names:
        tiers.activate_named(name)
        tiers.set_label(int(abs(tiers.active.tier.starts - start).argmin()), "")
        session.settle()
    blanked = session.data.recording.tiers[name].spans()
    aligning.align()
    session.settle()
    assert session.data.recording.tiers[name].spans() == blanked
    assert "keep their earlier alignment" in session.messages
    text = corpus / "take0.txt"
    text.write_text(text.read_text().replace(" a ", " ", 1))
    session.data.read_again(session.data.current)
    session.settle()
    aligning.align()
    session.settle()
    assert "keep their earlier alignment" not in session.messages


def test_a_corrected_word_stays_when_its_boundary_is_moved_too(session, parts, tmp_path):
    aligning, _, tiers = parts
    session.open(transcribed_corpus(tmp_path / "corpus", 2))
    aligning.align()
    session.settle()
    tiers.activate_named("words")
    tiers.set_label(3, "other")
    start = float(tiers.active.tier.starts[3])
    tiers.move_boundary(start, start + 0.007)
    aligning.align()
    session.settle()
    assert "other" in session.data.recording.tiers["words"].labels


def test_the_command_keeps_a_blanked_last_phone(tmp_path):
    corpus, output = transcribed_corpus(tmp_path / "corpus", 2), tmp_path / "aligned"
    cli("align", corpus, "-o", output, "--features", "mfcc")
    path = output / "take0.TextGrid"
    before, _, after = path.read_text().rpartition('"D"')
    path.write_text(f'{before}""{after}')
    cli("align", corpus, "-o", output, "--features", "mfcc")
    assert path.read_text().count('"D"') == before.count('"D"')


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_a_word_corrected_in_tier_and_transcript_gets_its_own_phones(
    session, parts, tmp_path, moved
):
    aligning, _, tiers = parts
    corpus = transcribed_corpus(tmp_path / "corpus", 2)
    path = corpus / "take0.txt"
    text = path.read_text()
    path.write_text(text.replace(" by ", " to "))
    session.open(corpus)
    aligning.align()
    session.settle()
    tiers.activate_named("words")
    word = tiers.active.tier.labels.index("to")
    start = float(tiers.active.tier.starts[word])
    tiers.set_label(word, "by")
    tiers.activate_named("phones")
    times = [time for time in tiers.active.tier.starts.tolist() if time > start][:moved]
    for time in times:
        tiers.move_boundary(time, time + 0.011)
    path.write_text(text)
    session.data.read_again(session.data.current)
    session.settle()
    aligning.align()
    session.settle()
    phones = session.data.recording.tiers["phones"]
    assert "B AY1 P" in " ".join(phones.labels)
    assert {time + 0.011 for time in times} <= set(phones.starts.tolist())


def test_a_word_keeps_its_typed_phone_when_its_start_is_moved(session, parts, tmp_path):
    aligning, _, tiers = parts
    session.open(transcribed_corpus(tmp_path / "corpus", 2))
    aligning.align()
    session.settle()
    tiers.activate_named("words")
    start = float(tiers.active.tier.starts[tiers.active.tier.labels.index("enter")])
    tiers.move_boundary(start, start + 0.011)
    tiers.activate_named("phones")
    tiers.set_label(tiers.active.tier.starts.tolist().index(start) + 1, "M")
    for _ in range(2):
        aligning.align()
        session.settle()
        assert "Aligned 2 of 2" in session.confirmations[-1].text
        phones = session.data.recording.tiers["phones"]
        first = phones.starts.tolist().index(start + 0.011)
        assert phones.labels[first : first + 2] == ("EH1", "M")


def test_edited_tiers_are_not_replaced_without_the_project_that_aligned_them(
    session, parts, tmp_path
):
    aligning, _, _ = parts
    session.open(corpus := transcribed_corpus(tmp_path / "corpus", 2))
    aligning.align()
    session.settle()
    export_into(session, corpus)
    copy = shutil.copytree(corpus, tmp_path / "copy")
    path = copy / "take0.TextGrid"
    path.write_text(path.read_text().replace('"IY1"', '"ZH"', 1))
    (copy / "take1.TextGrid").unlink()
    session.open(copy)
    aligning.align()
    session.settle()
    assert "Aligned 1 of 1" in session.messages and "does not know of: take0." in session.messages
    assert "ZH" in session.data.corpus.recording("take0").tiers["phones"].labels
