"""Files as format version 1 wrote them, with every kind of stage. They must never be rewritten.

The take in the project is one of the bundled prompts, under its licence.
"""

import json
import shutil
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import phonotope
from phonotope.base.folders import state_folder
from phonotope.evaluation.evaluate import evaluate
from phonotope.experiments.reproduce import saved_spec
from phonotope.store import recovery
from phonotope.store.project import open_project, save_project
from tests.helpers import SPEECH, cli

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "version-1.json").read_text("utf-8"))


def assert_answers(model, expected, take):
    found = model.apply(take) if model.features else model.predict(EXPECTED["rows"])
    if found.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, atol=1e-4)
    else:
        # Another processor may round a frame across a border.
        assert len(found) == len(expected) and np.mean(found == expected) > 0.98


def test_the_model():
    model = phonotope.load(HERE / "version-1.npz")
    assert_answers(model, EXPECTED["runs"]["som"]["answers"], None)
    assert model.lattice.shape == (3, 4) and len(model.classes) == 10


@pytest.mark.parametrize("saves", [0, 1])
def test_the_project(saves, tmp_path):
    project = open_project(shutil.copy(HERE / "version-1.phonotope", tmp_path))
    if saves:
        save_project(project, tmp_path / "again.phonotope")
        project.close()
        project = open_project(tmp_path / "again.phonotope")
    (take,) = project.embedded_files().values()
    assert [run.name for run in project.runs] == list(EXPECTED["runs"])
    assert project.view["tab"] == "Map" and project.runs[0].note == 'ə, "quoted"'
    assert project.datasets[0].paths == ("example:vowels",)
    for run, expected in zip(project.runs, EXPECTED["runs"].values(), strict=True):
        assert [each.phase for each in run.history] == expected["phases"]
        assert len(list(run.curves)) == expected["points"]
        assert project.dataset(run.dataset).paths == run.spec.paths
        if run.model.features:
            assert run.spec.chosen_features().complete() == run.model.features.complete()
        assert_answers(run.model, expected["answers"], take)
    project.close()


def test_the_working_folder_of_a_crash_is_recovered(tmp_path, monkeypatch):
    """It holds the members of a project file, with the manifest inside `state.json`."""
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path))
    with zipfile.ZipFile(HERE / "version-1.phonotope") as archive:
        archive.extractall(folder := state_folder("work") / "crashed")
    manifest = json.loads((folder / "project.json").read_text())
    del manifest["stamp"]
    (folder / "state.json").write_text(
        json.dumps({"manifest": manifest, "path": None, "saved": {}})
    )
    (work,) = recovery.abandoned()
    assert (work.runs, work.files) == (len(EXPECTED["runs"]), 1)
    with closing(recovery.recover(work)) as project:
        for run, expected in zip(project.runs, EXPECTED["runs"].values(), strict=True):
            assert_answers(run.model, expected["answers"], *project.embedded_files().values())


def test_a_run_is_repeated_only_on_the_data_that_it_had(tmp_path):
    path = shutil.copy(HERE / "version-1.phonotope", tmp_path)
    with closing(open_project(path)) as project:
        (take,) = project.embedded_files().values()
        run = next(run for run in project.runs if run.model.features)
        for name in ("som", run.name):
            with saved_spec(path, name) as spec:
                assert spec.inventory is None
        run.spec = replace(run.spec, paths=(str(take),))
        save_project(project, path)
    with pytest.raises(phonotope.InputError, match="changed"), saved_spec(path, run.name):
        pass


def test_lvq_keeps_the_metric_that_it_had():
    with closing(open_project(HERE / "version-1.phonotope", copy=True)) as project:
        specs = [run.spec for run in project.runs if run.spec.method == "lvq"]
    assert specs and all(spec.params["metric"] == "euclidean" for spec in specs)


def test_a_repeated_run_gives_the_saved_model_and_says_so(tmp_path):
    result = cli("rerun", HERE / "version-1.phonotope", "som", "-o", tmp_path / "som.npz")
    assert "nothing was trained" in result["notes"][-1]
    assert_answers(phonotope.load(tmp_path / "som.npz"), EXPECTED["runs"]["som"]["answers"], None)


def test_other_speech_is_never_called_new():
    """Version 1 remembered files and not sound, so a converted copy would not be recognised."""
    with closing(open_project(HERE / "version-1.phonotope", copy=True)) as project:
        model = next(run.model for run in project.runs if run.model.features)
        assert not evaluate(model, [str(SPEECH[40])]).split.held_out


def test_held_out_copies_of_training_rows_are_not_scored(tmp_path):
    rows = [f"{index % 7},{index % 11},{'ab'[index % 2]}\n" for index in range(40)]
    (path := tmp_path / "a.csv").write_text("".join(["x,y,class\n", *rows, *rows[:10]]))
    model = phonotope.train("knn", path)
    record = {name: model.training_record[name] for name in ("trained", "class_shares")}
    as_version_1 = record | {"scored": np.packbits(np.arange(50) >= 35)}
    scores = evaluate(replace(model, training_record=as_version_1), [str(path)])
    assert scores.count == 5 and "copies of training data: 10 rows" in scores.notes[0]
