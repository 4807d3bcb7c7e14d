"""The rules that join a workspace's datasets, runs, settings and tabs."""

import subprocess
import sys

import numpy as np
import pytest

from phonotope.charts.chart_input import Selection
from phonotope.errors import InputError
from phonotope_app.state.opening import open_paths
from phonotope_app.state.tabs import listed_tabs
from phonotope_app.training.main_settings import auto_text
from tests.helpers import small_corpus


def start_endless_run(session):
    session.fill("som", shape="3x3", epochs=1_000_000)
    session.workspace.train()
    run = session.runs.current
    session.until(lambda: run.history)
    return run


def test_a_workspace_needs_no_qt():
    script = "import sys; from tests.app.session import Session; print('PySide6' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_folder_opens_while_two_jobs_run_and_leaves_a_chosen_tab_in_front(session, tmp_path):
    session.open("example:vowels")
    session.workspace.queue.slots = 2
    runs = [start_endless_run(session) for _ in range(2)]
    open_paths(session.workspace, [str(small_corpus(tmp_path / "speech", 1, 1))])
    assert session.data.job.state == "running"
    session.layout.show_tab("Compare")
    session.until(lambda: session.data.corpus)
    assert all(session.runs.job_of(run).state == "running" for run in runs)
    assert session.layout.tab == "Compare"


def test_the_one_stop_ends_the_current_run_and_then_other_jobs(session):
    session.open("example:vowels")
    first, second = start_endless_run(session), start_endless_run(session)
    stop = session.workspace.actions["run.stop"]
    stop.trigger()
    session.until(lambda: second.model)
    assert first.model is None
    stop.trigger()
    session.until(lambda: first.model)
    assert not stop.state.enabled
    titles = [action.state.title for action in session.workspace.actions]
    assert [title for title in titles if title.startswith("Stop")] == ["Stop"]


def test_a_deleted_run_takes_its_settings_with_it(session):
    session.open("example:vowels")
    session.train("kmeans", n_clusters=2)
    session.train("som", shape="2x3")
    session.command("Delete the run")
    spec = session.workspace.spec()
    assert (spec.method, spec.params) == ("kmeans", {"n_clusters": 2})
    session.command("Delete the run")
    assert session.workspace.spec().params == {}
    session.command("Undo delete run")
    session.command("Undo delete run")
    assert session.workspace.spec().params == {"shape": (2, 3)}


def test_only_tabs_with_something_to_show_are_listed(session, tmp_path):
    session.open("example:vowels")
    assert session.layout.tab == "Columns"
    assert {"Scores", "Label"}.isdisjoint(listed_tabs(session.workspace))
    session.train("kmeans")
    assert session.layout.tab == "Codebook" and "Map" not in listed_tabs(session.workspace)
    session.train("som", shape="3x3")
    assert session.layout.tab == "Map"
    session.open(small_corpus(tmp_path / "speech", 1, 1))
    assert "Columns" not in listed_tabs(session.workspace)
    assert "Label" in listed_tabs(session.workspace)


def test_a_tab_is_named_after_what_it_shows(session):
    session.open("example:vowels")
    assert session.chart("Codebook", "Cells").tab_title == "Data"
    session.train("pca")
    assert session.chart("Codebook").tab_title == "Components"
    session.train("kmeans")
    assert session.chart("Codebook", "Cells").tab_title == "Codebook"
    assert session.chart("Codebook", "Vowel chart").tab_title == "Vowel chart"


def test_another_size_gives_up_a_demonstration_s_given_start(session):
    session.command("Old Faithful: k-means")
    session.settings.set_params({**session.settings.params, "n_clusters": 5})
    session.layout.show_tab("Compare")
    session.command("Train")
    assert len(session.runs.current.model.prototypes) == 5
    assert (session.runs.current.name, session.layout.tab) == ("k-means · 5 clusters", "Codebook")


def test_lvq_is_stepped_one_sample_at_a_time(session):
    session.open("example:gaussians")
    session.fill("lvq", rule="lvq2.1", warm_up=0)
    timeline = session.runs.timeline
    for _ in range(4):
        shown = timeline.snapshot
        session.workspace.actions["run.step"].trigger()
        session.until(lambda shown=shown: timeline.snapshots and timeline.snapshot is not shown)
    assert 1 <= timeline.snapshot.step <= 4 and session.runs.job.command.paused


def test_paused_runs_hold_up_no_other_and_the_oldest_is_stopped(session):
    session.open("example:vowels")
    session.fill("kmeans", n_clusters=2)
    for _ in range(4):
        session.workspace.train(paused=True)
        session.settle()
    session.until(lambda: len(session.workspace.queue.jobs) == 3)
    assert "At most 3 runs stay paused" in session.confirmations[-1].text
    assert session.train("kmeans", n_clusters=2).model
    assert [job.command.paused for job in session.workspace.queue.jobs] == [True] * 3


def test_every_change_to_the_project_is_undone_and_redone(session):
    workspace, data, runs = session.workspace, session.data, session.runs

    def state():
        session.settle()
        datasets = [(dataset.name, repr(dataset.options)) for dataset in data.every]
        notes = [(run.name, run.note) for run in runs.every]
        return datasets, notes, repr(session.settings.as_fields()), data.filters.spec_fields()

    changes = [
        lambda: session.open("example:vowels"),
        lambda: data.correct("options", options={"decimal": "point"}),
        lambda: data.filters.leave_out("classes", frozenset(data.opened.classes[:1])),
        lambda: session.settings.set_params({"shape": "4x5"}),
        workspace.train,
        lambda: runs.rename(runs.current, "tuned"),
        lambda: runs.set_note(runs.current, "a note"),
        lambda: data.edit("rename", data.current, name="mine"),
        lambda: session.command("Delete the run"),
        lambda: session.command("Remove the dataset"),
    ]
    states = [state()]
    for change in changes:
        change()
        states.append(state())
        assert states[-1] != states[-2]
    for expected in states[-2::-1]:
        workspace.undo.undo()
        assert state() == expected
    for expected in states[1:]:
        workspace.undo.redo()
        assert state() == expected


def test_runs_are_continued_named_and_show_their_own_settings(session):
    session.open("example:vowels")
    first = session.train("lvq", rule="lvq1")
    session.fill("lvq", rule="lvq3")
    session.settings.edit("change of settings", continues=True)
    session.command("Train")
    second = session.runs.current
    np.testing.assert_allclose(second.history[0].prototypes, first.model.prototypes, atol=1e-4)
    assert (first.name, second.name) == ("LVQ1", "LVQ3 · continued")
    session.workspace.select_run(first)
    assert session.workspace.spec().params == {"rule": "lvq1"}


def test_a_bundled_model_passes_on_neither_its_split_nor_its_front_end(session):
    session.command("Speech codec")
    session.workspace.select_run(session.runs.every[0])
    fields = session.settings.run_params(session.data.opened)
    assert "scaling" not in {field.name for field in fields}
    session.fill("lvq")
    spec = session.workspace.spec()
    assert (spec.holdout, spec.chosen_features().name) == (None, "mfcc")


def test_a_speech_system_gives_way_when_a_table_is_opened(session):
    session.open("example:english")
    session.fill("transcriber", classifier="lvq")
    session.open("example:vowels")
    spec = session.workspace.spec()
    assert (spec.method, spec.params) == ("som", {})


def test_auto_names_the_scaling_and_the_split_that_will_be_used(session):
    session.open("example:english")
    session.fill("lbg")
    assert auto_text(session.settings, session.data) == "Auto: standardised; none held out"
    session.settings.choose_preset("itakura-saito")
    assert auto_text(session.settings, session.data).startswith("Auto: scaling left to the method")
    session.fill("lvq")
    assert auto_text(session.settings, session.data).endswith("a fifth held out")


def test_a_bad_setting_is_named_as_the_form_names_it(session):
    session.open("example:vowels")
    session.fill("som", epochs="many")
    with pytest.raises(InputError, match="Epochs must be a whole number"):
        session.workspace.train()
    assert not session.runs.every


def test_a_selection_is_the_same_sound_at_another_frame_rate(session, tmp_path):
    session.open(small_corpus(tmp_path / "speech", each=2))
    session.data.filters.leave_out("speakers", frozenset({"speaker0"}))
    session.settings.edit("change of settings", feature_settings={"hop_ms": 20})
    session.settings.set_params({"shape": "3x3"})
    session.command("Train")
    coarse = session.runs.current
    assert coarse.spec.speakers == ("speaker1", "speaker2")
    session.runs.select(Selection(units=(0, 4)))
    session.settings.edit("change of settings", on_selection=True)
    fine = session.train("kmeans", n_clusters=2)
    recordings = session.data.corpus.recordings
    analyses = {recording.name: coarse.model.analyse(recording.path) for recording in recordings}
    for name, start, end in fine.spec.intervals:
        inside = (analyses[name].times > start) & (analyses[name].times < end)
        assert set(analyses[name].units[inside].tolist()) <= {0, 4} and "speaker0" not in name
    seconds = sum(end - start for _, start, end in fine.spec.intervals)
    assert fine.model.scores.count == pytest.approx(100 * seconds, rel=0.05)
