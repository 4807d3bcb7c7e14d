"""Alignment in the window, from the offer to checked tiers and a vowel chart."""

import pytest
from PySide6.QtWidgets import QApplication

from phonotope.data.frontend import Features
from phonotope_app.labelling.aligning import Aligning
from phonotope_app.labelling.finding import Doubts
from phonotope_app.labelling.label_export import export_labels
from phonotope_app.labelling.labelling import Labelling
from phonotope_app.strip.tiers import Tiers
from tests.helpers import cli
from tests.plugins.readers.samples import as_praat_reads, textgrid, write
from tests.transcribed import one_recording, sentences, text_of, transcribed_corpus


@pytest.fixture
def parts(session, monkeypatch):
    """The state of the Label menu, on a machine without the encoder."""
    monkeypatch.setattr(Features, "missing_weights", lambda self: self.name != "mfcc" or None)
    tiers = Tiers(session.workspace, session.strip)
    doubts = Doubts(labelling := Labelling(session.workspace, session.strip, tiers))
    yield Aligning(labelling, doubts), doubts, tiers
    labelling.worker.close()


def interviews(folder, speakers):
    """Two recordings, each with a TextGrid in which the speakers take turns."""
    for name, count in (("first", 2), ("second", 3)):
        times = one_recording(folder / f"{name}.wav", count).tolist()
        turns = {speaker: [] for speaker in speakers}
        for at, sentence in enumerate(sentences()[:count]):
            turns[speakers[at % len(speakers)]].append((*times[at : at + 2], text_of(sentence)))
        write(folder / f"{name}.TextGrid", textgrid(turns, times[-1]))
    return folder


def export_into(session, folder):
    """The names of the tiers that each file then has."""
    export_labels(session.workspace, folder, ".TextGrid", lambda question: True)
    session.settle()
    paths = sorted(folder.glob("*.TextGrid"))
    return [[name for name, _ in as_praat_reads(path)] for path in paths]


def test_the_phones_of_all_speakers_follow_edits_after_an_export(session, parts, tmp_path):
    aligning, _, tiers = parts
    session.open(corpus := interviews(tmp_path / "corpus", ["Ann", "Bob"]))
    aligning.align()
    session.settle()
    export_into(session, corpus)
    tiers.activate_named("phones")
    tiers.set_label(0, "corrected")
    shown = session.data.recording.tiers
    assert shown["phones"].labels[0] == shown["Ann - phones"].labels[0] == "corrected"
    assert "phones (model)" not in shown
    export_into(session, corpus)
    cli("align", corpus, "-o", corpus, "--overwrite", "--features", "mfcc")
    session.data.read_again(session.data.current)
    session.settle()
    shown = session.data.recording.tiers
    assert "Ann - phones (model)" in shown and shown["phones"].labels[0] == "corrected"


@pytest.mark.parametrize("speakers", [["Ann", "Bob"], ["utterances"]])
@pytest.mark.parametrize("corrects", [True, False])
def test_recordings_are_checked_and_exported_in_turn(session, parts, tmp_path, speakers, corrects):
    aligning, _, tiers = parts
    session.open(corpus := interviews(tmp_path / "corpus", speakers))
    aligning.align()
    session.settle()
    names = export_into(session, corpus)
    for recording in ("first", "second"):
        session.data.show(session.data.corpus.recording(recording))
        session.settle()
        shown = session.data.recording.tiers
        tiers.activate_named("phones" if "phones" in shown else "phones (model)")
        if corrects:
            tiers.set_label(0, "corrected")
        tiers.mark_checked()
        for _ in range(3):
            assert export_into(session, corpus) == names
    for recording in session.data.corpus.recordings:
        assert (recording.tiers["phones"].labels[0] == "corrected") == corrects
    assert not any("phones" in name for name in session.data.corpus.model_labels)


def test_aligning_says_so_if_every_recording_is_checked(session, parts, tmp_path):
    aligning, _, tiers = parts
    session.open(transcribed_corpus(tmp_path / "corpus", 1))
    aligning.align()
    session.settle()
    tiers.activate_named("phones")
    tiers.mark_checked()
    aligning.align()
    session.settle()
    assert "that you checked or made, so none" in session.messages


def test_typed_phones_need_no_dictionary(session, parts, tmp_path):
    corpus = transcribed_corpus(tmp_path / "corpus", 1)
    (corpus / "take0.txt").unlink()
    session.open(corpus)
    aligning, text = parts[0], text_of(sentences()[0], "phones")
    assert not aligning.is_offered
    aligning.set_transcript(session.data.recording, text)
    assert aligning.is_offered
    aligning.align()
    session.settle()
    assert " ".join(session.data.recording.tiers["phones"].labels) == text
    parts[2].activate_named("phones")
    parts[2].set_label(1, "ZH")
    aligning.align()
    session.settle()
    assert "No recording got a new alignment. Some utterances keep" in session.messages


def test_a_folder_with_text_files_leads_to_vowels_and_to_corrected_words(user, tmp_path):
    corpus = transcribed_corpus(tmp_path / "corpus", 3)
    first, *others = text_of(sentences()[0]).split()
    (corpus / "take0.txt").write_text(" ".join([f"{first}q", *others]))
    user.open(corpus)
    user.press("Align the transcripts")
    user.settle()
    assert user.workspace.data.opened.vowel_tier == "phones"
    assert not user.window.labels.align_button.isVisible()
    user.press("Pronunciations…")
    dialog = QApplication.activeModalWidget()
    assert dialog.table.item(0, 0).text() == f"{first}q"
    phones = text_of(sentences()[0], "phones").upper().split()[:2]
    dialog.table.item(0, 1).setText(" ".join(phones))
    user.press("Align", dialog)
    user.settle()
    assert list(user.workspace.data.recording.tiers["phones"].labels[:2]) == phones


def test_a_runs_units_can_be_phone_sized(session, tmp_path):
    strip = session.strip
    session.open(transcribed_corpus(tmp_path / "corpus", 2))
    session.train("kmeans", n_clusters=40)
    by_frame = strip.answers.tiers["units"]
    strip.toggle_phone_sized()
    session.settle()
    assert 10 < len(strip.answers.tiers["units"]) < 0.7 * len(by_frame)


def test_three_clicks_after_opening_give_a_vowel_chart_and_a_labelled_map(user, tmp_path):
    user.open(transcribed_corpus(tmp_path / "corpus", 6))
    for button in ("Align the transcripts", "Measure the vowels"):
        user.press(button)
        user.settle()
    assert user.tabs.front.scene.x_label == "F2 (Hz)"
    assert len(user.tabs.front.scene.row_targets.points) > 30
    user.press("Train")
    user.settle()
    run = user.runs.current
    assert run.spec.method == "som" and len(run.model.classes) > 5, user.messages
    assert user.tabs.front is user.tabs.page("Map")
