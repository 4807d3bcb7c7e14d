"""Files as format version 1 wrote them, with every kind of stage. They must never be rewritten.

The take in the project is one of the bundled prompts, under its licence.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import phonotope
from phonotope.store.project import open_project, save_project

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
    (take,) = project.own_files().values()
    assert [run.name for run in project.runs] == list(EXPECTED["runs"])
    assert project.view["tab"] == "Map" and project.runs[0].note == 'ə, "quoted"'
    for run, expected in zip(project.runs, EXPECTED["runs"].values(), strict=True):
        assert [each.phase for each in run.history] == expected["phases"]
        assert len(list(run.curves)) == expected["points"]
        assert_answers(run.model, expected["answers"], take)
    project.close()
