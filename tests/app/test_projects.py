"""Projects that are saved, moved, opened twice or left by a crash."""

import shutil

import numpy as np

from tests.app.session import write_table
from tests.helpers import small_corpus


def test_every_dataset_keeps_what_was_unticked(sessions, tmp_path):
    session = sessions()
    for name, unticked in (("first.csv", "a"), ("second.csv", "b")):
        session.open(write_table(tmp_path / name))
        session.data.filters.leave_out("classes", frozenset(unticked))
    session.save(tmp_path / "study.phonotope")
    session.close()

    session = sessions()
    session.open_project(tmp_path / "study.phonotope")
    assert session.workspace.spec().classes == ("a", "c")
    session.data.choose(session.data.every[0])
    session.settle()
    assert session.workspace.spec().classes == ("b", "c")


def test_kept_scores_follow_what_the_files_hold_and_not_where_they_lie(sessions, tmp_path):
    session = sessions()
    (folder := tmp_path / "study").mkdir()
    session.open(write_table(folder / "first.csv"))
    run = session.train("lvq", rule="lvq1")
    session.open(write_table(folder / "second.csv", rows=60))
    session.runs.choose(run)
    session.workspace.score_on(session.data.every[1])
    session.settle()
    session.save(folder / "study.phonotope")
    session.close()

    folder = shutil.copytree(folder, tmp_path / "moved")
    session = sessions()
    session.open_project(folder / "study.phonotope")
    assert session.data.paths == (str(folder / "second.csv"),)
    assert session.workspace.scores().count == 60
    write_table(folder / "second.csv", "cab", 60)
    session.command("Read again")
    assert session.workspace.other_dataset and session.workspace.scores() is None


def test_unsaved_runs_are_offered_after_a_crash(sessions, monkeypatch):
    crashed = sessions()
    crashed.open("example:vowels")
    run = crashed.train("som", shape="4x4")
    crashed.settle()
    project = crashed.workspace.project
    monkeypatch.setattr(project, "close", project.release)
    crashed.close()

    session = sessions()
    session.workspace.document.look_for_unsaved_work()
    session.until(lambda: "1 unsaved run" in session.messages)
    session.press("Recover")
    np.testing.assert_array_equal(session.runs.current.model.prototypes, run.model.prototypes)
    assert session.layout.tab == "Map" and session.workspace.document.unsaved


def test_a_second_window_is_refused_and_moved_audio_is_relinked(sessions, tmp_path):
    first, second = sessions(), sessions()
    strip, path = second.strip, tmp_path / "a.phonotope"
    first.open(small_corpus(tmp_path / "speech", each=1))
    first.train("som", shape="4x4")
    first.save(path)
    second.open_project(path)
    assert "another Phonotope window" in second.messages
    first.close()
    shutil.move(tmp_path / "speech", tmp_path / "moved")
    second.open_project(path)
    assert "was not found" in second.messages and second.chart("Map").scene.layers
    second.paths_to_choose.append(tmp_path / "moved")
    second.press("Relink…")
    assert strip.answers is not None and "not found" not in second.messages
