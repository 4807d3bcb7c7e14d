"""Unsaved work survives a crash."""

from contextlib import closing

import numpy as np
import pytest
import soundfile

from phonotope.store import blobs as blobs
from phonotope.store import recovery
from phonotope.store.project import Project, open_project, save_project
from tests.engine.store.helpers import (
    assert_same_results,
    assert_same_run,
    python,
    results_of,
    small_run,
)

pytestmark = pytest.mark.usefixtures("home")

CRASH = """
import os, sys
import numpy as np
from phonotope.store import recovery
from phonotope.store.project import Project, open_project
from phonotope.store.takes import TakeWriter
from tests.engine.store.helpers import small_run

project = open_project(sys.argv[1]) if sys.argv[1] else Project()
project.runs.append(small_run("new"))
recovery.keep(project)
take = TakeWriter(project, 16000)
for block in range(5):
    take.append(np.full(160, block / 8))
os._exit(0)
"""


@pytest.mark.parametrize("ever_saved", [False, True])
def test_runs_and_a_take_in_progress_survive_a_crash(path, ever_saved):
    python(CRASH, path if ever_saved else "")
    (work,) = recovery.abandoned()
    assert work.description.startswith("1 unsaved run and 1 unsaved recording")
    with closing(recovery.recover(work)) as project:
        assert recovery.abandoned() == []
        assert project.path == (path if ever_saved else None)
        assert [run.name for run in project.runs] == (["old", "new"] if ever_saved else ["new"])
        save_project(project, path)
    with closing(open_project(path)) as project:
        assert_same_run(project.runs[-1], small_run("new"))
        sound = soundfile.read(project.takes[0])[0]
        np.testing.assert_equal(sound, np.repeat(np.arange(5) / 8, 160))
    assert recovery.abandoned() == []


def test_recovery_outlives_the_loss_of_the_saved_project(path):
    project = open_project(path)
    project.runs.append(small_run("new"))
    recovery.keep(project)
    project.release()
    path.unlink()
    with closing(recovery.recover(*recovery.abandoned())) as project:
        assert_same_run(*project.runs, small_run("new"))
        assert project.path is None
        assert "only in the saved project" in project.notes[-1]


def test_saved_or_discarded_work_is_not_offered(path):
    open_project(path).release()
    assert recovery.abandoned() == []
    recovery.keep(project := Project(runs=[small_run()]))
    project.release()
    recovery.discard(*recovery.abandoned())
    assert recovery.abandoned() == []
    assert not project.folder.exists()


def test_attributes_typed_for_speakers_alone_survive_a_crash(path):
    project, options = open_project(path), {"speaker_attributes": {"s1": {"age": "40"}}}
    project.datasets.append(project.new_dataset(["example:english"], options))
    recovery.keep(project)
    project.release()
    (found,) = recovery.abandoned()
    assert found.description.startswith("1 corrected dataset")
    project = recovery.recover(found)
    assert project.datasets[-1].options == options
    save_project(project, path)
    project.release()
    assert not recovery.abandoned()


@pytest.mark.parametrize("kind", ["datasets", "evaluations", "comparisons", "sweeps"])
def test_an_edited_tier_or_a_result_alone_survives_a_crash(path, kind):
    project = open_project(path)
    work = {kind: results_of(project.runs[0])[kind]}
    vars(project).update(work)
    recovery.keep(project)
    project.release()
    (found,) = recovery.abandoned()
    assert found.description.startswith("1 edited tier" if kind == "datasets" else "1 unsaved res")
    project = recovery.recover(found)
    assert_same_results(project, work)
    save_project(project, path)
    project.release()
    assert recovery.abandoned() == []
