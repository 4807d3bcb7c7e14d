"""A project's run gives the same model again, or a refusal that names what changed."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

import phonotope
from phonotope.experiments.reproduce import as_command, as_python
from phonotope.spec import RunSpec
from phonotope.store.project import Project, save_project
from phonotope.store.run import Run
from phonotope.training.runner import Runner
from phonotope_resources import EXAMPLES
from tests.engine.store.helpers import assert_same_model
from tests.helpers import SPEECH, cli, refusal, small_corpus


def saved_run(folder, data, **fields):
    """The run, and the command that repeats it."""
    runner = Runner(RunSpec(method="kmeans", paths=(str(data),), **fields))
    model = runner.run()
    run = Run(spec=runner.pinned_spec, name="first", model=model)
    with closing(Project(runs=[run])) as project:
        save_project(project, folder / "p.phonotope")
    return run, ("rerun", folder / "p.phonotope", "first", "-o", folder / "again.npz")


def test_a_later_recording_is_left_out_and_an_edited_label_is_named(tmp_path):
    run, rerun = saved_run(tmp_path, folder := small_corpus(tmp_path / "speech", 2, 2))
    shutil.copy(SPEECH[-1], folder / "speaker0")
    cli(*rerun)
    assert_same_model(phonotope.load(rerun[-1]), run.model)
    labels = next(folder.rglob("*.phn"))
    labels.write_text(labels.read_text().replace("sil", "iy"))
    assert labels.stem in refusal(*rerun)


def test_an_edited_table_is_named(tmp_path):
    _, rerun = saved_run(tmp_path, table := shutil.copy(EXAMPLES / "old-faithful.csv", tmp_path))
    with Path(table).open("a") as file:
        file.write("3.0,70\n")
    assert "old-faithful.csv has changed" in refusal(*rerun)


def test_a_replaced_starting_model_is_named(tmp_path):
    phonotope.train("kmeans", "example:vowels").save(start := tmp_path / "start.npz")
    _, rerun = saved_run(tmp_path, "example:vowels", start=str(start))
    phonotope.train("kmeans", "example:vowels", seed=1).save(start)
    assert "start.npz has changed" in refusal(*rerun)


@pytest.mark.parametrize("write", [as_command, as_python])
def test_copied_text_has_the_row_settings_and_not_the_inventory(tmp_path, monkeypatch, write):
    fields = {"per": "segment", "pool": "parts:2", "normalise": "speaker", "max_rows": 50}
    run, _ = saved_run(tmp_path, small_corpus(tmp_path / "speech", 2, 2), **fields)
    text = write(run.spec)
    assert run.spec.inventory and "inventory" not in text and "--settings" not in text
    monkeypatch.chdir(tmp_path)
    if write is as_python:
        exec(text)
    else:
        cli(*text.split()[1:])
    assert_same_model(phonotope.load("model.npz"), run.model)
