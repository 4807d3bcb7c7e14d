"""Corrections and edits outlast files that are renamed, edited, moved or still being read."""

import shutil

import numpy as np
import pytest

import phonotope
from phonotope.data.corpus.corrections import with_corrections
from phonotope.data.corpus.recordings import Tier
from phonotope_app.labelling.labelling import relabel
from phonotope_app.rows import rows
from phonotope_app.rows.row_table import Query
from tests.app.session import with_notes
from tests.helpers import SPEECH, small_corpus


def test_work_outlasts_renamed_edited_and_moved_files(sessions, tmp_path):
    session = sessions()
    data = session.data
    session.open(folder := small_corpus(tmp_path / "speech", 1, 3))
    session.train("kmeans", n_clusters=2)
    first, second, _ = data.corpus.recordings
    for text in ("one", "two"):
        relabel(data, "answer", "by-ear", [(first.name, 0.1, 0.2)], text)
    relabel(data, "answer", "words", [(second.name, 0.1, 0.2)], "mine")
    path = tmp_path / "work.phonotope"
    session.save(path)

    for file in list(first.path.parent.glob(f"{first.path.stem}.*")):
        file.rename(file.with_stem("renamed"))
    second.path.with_suffix(".wrd").write_text(f"0 {int(second.seconds * 16_000)} praat\n")
    session.command("Read again")
    renamed = first.path.with_stem("renamed")
    assert data.find(renamed).tiers["by-ear"].labels == ("two",)
    assert f"{first.name} has gone" in session.view(rows.page, Query(), 0, 1).summary
    assert f"{first.name} has gone" in session.chart("Codebook").scene.caption
    assert "mine" in data.find(second.path).tiers["words"].labels
    session.press("Use the file's")
    assert data.find(second.path).tiers["words"].labels == ("praat",)
    for title in ("choice of label", "answer", "answer"):
        session.command(f"Undo {title}")
    assert data.find(renamed).tiers["by-ear"].labels == ("one",)

    session.save(path)
    session.close()
    session = sessions()
    session.open_project(path)
    assert "has changed" not in session.messages

    folder.rename(moved := tmp_path / "moved")
    session.command("Read again")
    session.paths_to_choose.append(moved)
    session.press("Relink…")
    tiers = session.data.find(moved / renamed.relative_to(folder)).tiers
    assert tiers["by-ear"].labels == ("one",) and "differs" not in session.messages


def test_edits_outlast_a_further_folder_and_takes_and_reopening(sessions, tmp_path):
    session = sessions()
    data = session.data
    session.open(small_corpus(tmp_path / "first", each=2))
    session.command("Confirm the speakers")
    edited, tier = data.recording, Tier(np.array([0.1]), np.array([0.4]), ("mine",))
    data.annotate("add tier", with_notes(data, edited.name, tier))
    held_out = data.options | {"recordings": {edited.name: {"test": True}}}
    data.correct("choices", options=held_out, label="notes")
    session.settle()

    (second := tmp_path / "second").mkdir()
    shutil.copy(SPEECH[-2], second)
    data.add_folder(str(second))
    session.settle()
    assert len(data.corpus.recordings) == 7
    shutil.copy(SPEECH[-1], take := session.workspace.project.new_file("takes/take.flac"))
    data.edit("add takes", data.current, paths=(*data.paths, str(take.parent)))
    session.settle()
    data.annotate("add tier", with_notes(data, data.find(take).name, tier))

    session.save(tmp_path / "study.phonotope")
    session.close()
    session = sessions()
    session.open_project(tmp_path / "study.phonotope")
    data = session.data
    labelled = [
        recording.name for recording in data.corpus.recordings if "notes" in recording.tiers
    ]
    assert labelled == [f"first/{edited.name}", "takes/take"]
    assert data.find(edited.path).test and data.find(edited.path).speaker == edited.speaker


def test_a_renamed_recording_stays_held_out_with_its_corrected_speaker(session, tmp_path):
    data = session.data
    session.open(small_corpus(tmp_path / "speech", each=2))
    first, second = data.corpus.recordings[:2]
    data.correct("choices", options={"recordings": {first.name: {"speaker": "ann"}}})
    session.settle()
    options = with_corrections(data.options, {first.name: {"test": True}}, data.corpus)
    data.correct("choice of test data", options=options)
    session.settle()

    def corrected():
        data.read_again(data.current)
        session.settle()
        return [
            (recording.path, recording.speaker)
            for recording in data.corpus.recordings
            if recording.test
        ]

    renamed = first.path.rename(first.path.with_stem("renamed"))
    second.path.rename(first.path)
    assert corrected() == [(renamed, "ann")]
    away = renamed.rename(tmp_path / renamed.name)
    assert corrected() == []
    assert any("You held out" in note for note in data.corpus.notes)
    away.rename(second.path)
    assert corrected() == [(second.path, "ann")]


def test_what_is_done_during_a_reading_loses_no_correction(session, tmp_path):
    data, undo = session.data, session.workspace.undo
    session.open(small_corpus(tmp_path / "speech", each=1))
    name = data.recording.name
    data.correct("attributes", options={"speaker_attributes": {"speaker0": {"age": "40"}}})
    data.correct("test part", options=data.options | {"test_speakers": "speaker1"})
    relabel(data, "answer", "by-ear", [(name, 0.1, 0.2)], "a")
    undo_first_answer = undo.undo_of_latest()
    relabel(data, "answer", "by-ear", [(name, 0.3, 0.4)], "b")
    with pytest.raises(phonotope.InputError, match="Other changes"):
        undo_first_answer()
    session.settle()
    assert data.opened.speaker_attributes["speaker0"]["age"] == "40"
    assert [recording.test for recording in data.corpus.recordings] == [False, True, False]
    assert data.recording.tiers["by-ear"].labels == ("a", "b")

    data.correct("test part", options=data.options | {"test_speakers": "nobody"})
    session.settle()
    assert "nobody" in session.messages and undo.undo_title == "answer"
    assert data.options["test_speakers"] == "speaker1" and len(data.corpus.recordings) == 3
