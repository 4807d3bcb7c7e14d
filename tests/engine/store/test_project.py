"""Saving and opening the project file."""

import json
import os
import pickle
import tracemalloc
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from phonotope.errors import InputError
from phonotope.model.stage import Stage
from phonotope.spec import RunSpec
from phonotope.store import blobs as blobs
from phonotope.store import project as project_file
from phonotope.store import recovery
from phonotope.store.links import broken_links
from phonotope.store.project import Project, ProjectInUseError, open_project, save_project
from phonotope.store.run import Run
from phonotope.store.takes import TakeWriter
from tests.engine.store.helpers import (
    assert_same_results,
    assert_same_run,
    python,
    results_of,
    saved,
    small_run,
)

pytestmark = pytest.mark.usefixtures("home")


def rewritten(path, change=lambda manifest: None, **extra):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(manifest := json.loads(members["project.json"]))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (members | {"project.json": json.dumps(manifest)} | extra).items():
            archive.writestr(name, data)


def test_all_comes_back(tmp_path):
    spec = RunSpec(method="som", paths=("example:english",), spans=((0, 4),), fold=(1, 3))
    failed, running = Run(spec=spec, name="a", error="No memory."), Run(spec=spec, name="b")
    fields = results_of(failed) | {"view": {"tab": "ə"}}
    path = saved(tmp_path / "p.phonotope", small_run(), failed, running, **fields)
    with closing(open_project(path)) as project:
        assert_same_results(project, fields)
        assert project.view == {"tab": "ə"}
        assert project.dataset(project.runs[1].dataset).label == "phones"
        assert_same_run(project.runs[0], small_run())
        assert_same_run(pickle.loads(pickle.dumps(project.runs[0])), small_run())
        assert (project.runs[1].spec, project.runs[1].error) == (spec, "No memory.")
        assert "not finished" in project.runs[2].error
    assert [each.name for each in tmp_path.iterdir()] == ["p.phonotope"]
    assert recovery.abandoned() == []


def test_a_save_killed_at_200_points_leaves_the_old_project_or_the_new(path):
    code = "import sys; from tests.engine.store.killed_saves import main; main(sys.argv[1], 200)"
    assert sum(line != "0" for line in python(code, path).split()) == 200
    outcomes, wanted = set(), [small_run("old"), small_run("new")]
    for copy in path.parent.glob("killed-*"):
        with closing(open_project(copy)) as project:
            outcomes.add(len(project.runs))
            for found, run in zip(project.runs, wanted, strict=False):
                assert_same_run(found, run)
    assert outcomes == {1, 2}
    saved(path.with_stem("another"))
    assert not list(path.parent.glob(".*"))


FAILING_SAVE = """
import os, resource, sys
from pathlib import Path
from phonotope import InputError
from phonotope.store import recovery
from phonotope.store.project import open_project, save_project
from tests.engine.store.helpers import assert_same_run, small_run

path = Path(sys.argv[1])
project = open_project(path)
project.runs.append(small_run("new"))
recovery.keep(project)
if sys.argv[2] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, -1))
else:
    path.parent.chmod(0o555)
    if os.getuid() == 0:
        os.setresuid(65534, 65534, 0)
try:
    save_project(project, path)
except InputError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
if os.getuid() == 65534:
    os.setresuid(0, 0, 0)
path.parent.chmod(0o755)
assert list(path.parent.iterdir()) == [path]
save_project(project, path.with_stem("elsewhere"))
for run in project.runs:
    assert_same_run(run, small_run(run.name))
"""


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_failed_save_says_why_and_loses_nothing(path, fault):
    pytest.importorskip("resource")
    before = path.read_bytes()
    assert python(FAILING_SAVE, path, fault).startswith(f"Could not write {path}: ")
    assert path.read_bytes() == before


def test_a_second_window_can_only_open_a_copy(path):
    with closing(open_project(path)) as first:
        with pytest.raises(ProjectInUseError, match="another Phonotope window"):
            open_project(path)
        with closing(open_project(path, copy=True)) as second:
            with pytest.raises(ProjectInUseError):
                save_project(second, path)
            save_project(first, path.with_stem("renamed"))
            save_project(second, path)
            assert_same_run(second.runs[0], small_run("old"))


@pytest.mark.skipif(os.name == "nt", reason="Windows does not replace a file that is open")
def test_a_save_from_another_machine_is_not_overwritten(path, tmp_path):
    with closing(open_project(path)) as project:
        theirs = saved(tmp_path / "theirs.phonotope", small_run("theirs")).read_bytes()
        (tmp_path / "theirs.phonotope").replace(path)
        with pytest.raises(InputError, match="saved from elsewhere"):
            save_project(project, path)
        save_project(project, tmp_path / "mine.phonotope")
        assert_same_run(project.runs[0], small_run("old"))
    assert path.read_bytes() == theirs


def test_a_save_copied_into_the_open_file_is_not_overwritten(path, tmp_path):
    with closing(open_project(path)) as project:
        theirs = saved(tmp_path / "theirs.phonotope", small_run("theirs")).read_bytes()
        path.write_bytes(theirs)
        with pytest.raises(InputError, match="saved from elsewhere"):
            save_project(project, path)
    assert path.read_bytes() == theirs


@pytest.mark.parametrize("mapped_drive", [False, True])
def test_on_windows_the_open_file_is_closed_before_it_is_replaced(path, monkeypatch, mapped_drive):
    if mapped_drive:
        if os.name == "nt":
            pytest.skip("A link stands in for the drive, and only administrators may make one")
        (drive := path.parent / "Z").symlink_to(path.parent)
        path = drive / path.name

    def as_on_windows(source, target, replace=Path.replace):
        if project.blobs.archive.fp is not None:
            raise PermissionError
        return replace(source, target)

    with closing(open_project(path)) as project:
        monkeypatch.setattr(Path, "replace", as_on_windows)
        save_project(project, path)
        assert_same_run(project.runs[0], small_run("old"))


def test_a_deleted_run_can_be_brought_back_after_a_save(path):
    with closing(open_project(path)) as project:
        deleted = project.runs.pop()
        save_project(project, path)
        assert zipfile.ZipFile(path).namelist() == ["project.json"]
        project.runs.append(deleted)
        save_project(project, path)
    with closing(open_project(path)) as project:
        assert_same_run(project.runs[0], small_run("old"))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


FAULTS = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "not a Phonotope project. ": lambda path: path.write_text("My thesis"),
    "not a Phonotope project": lambda path: rewritten(path, lambda m: m.update(format="other")),
    "newer Phonotope": lambda path: rewritten(path, lambda m: m.update(version=4)),
    "damaged: .*checksum": flip_a_byte,
    "damaged: .*missing required field `runs`": lambda path: rewritten(
        path, lambda m: m.pop("runs")
    ),
    "damaged: .*model.part": lambda path: rewritten(
        path, lambda m: m["runs"][0]["model"].update(part="../../x.npz")
    ),
    "name of a file": lambda path: rewritten(path, **{"files/../../x": "x"}),
    "name of a file in": lambda path: rewritten(path, **{"files/C:\\x": "x"}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_project_is_refused_and_never_overwritten(path, cause):
    FAULTS[cause](path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause.strip()):
        open_project(path)
    with pytest.raises(InputError, match="not overwritten"):
        saved(path)
    assert path.read_bytes() == before
    assert recovery.abandoned() == []


def test_the_unpacked_size_is_checked_first(path, monkeypatch):
    rewritten(path, **{"files/zeros": bytes(2_000_000)})
    monkeypatch.setattr(project_file, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(InputError, match="the limit for a project"):
        open_project(path)


def test_any_manifest_opens_or_is_refused_plainly(path):
    whole = path.read_bytes()

    @given(st.data(), st.sampled_from([None, 7, "x", [], [[]], {}, {"a": 1}]))
    def check(data, junk):
        def spoil(node):
            key = data.draw(st.sampled_from(list(node) if type(node) is dict else [0]))
            if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 4)):
                return spoil(node[key])
            return node.__setitem__(key, junk)

        path.write_bytes(whole)
        rewritten(path, spoil)
        try:
            open_project(path).close()
        except InputError as error:
            assert path.name in str(error)

    check()


def test_a_run_whose_plugin_is_missing_is_kept_intact(tmp_path):
    run = small_run()
    run.spec = replace(run.spec, method="absent", params={"odd": [1, 2]})
    run.model = replace(
        run.model, stages=(*run.preprocessing, Stage("absent", {"w": np.eye(2)}, {"a": 1}))
    )
    path = saved(tmp_path / "p.phonotope", run)
    for _ in range(2):
        with closing(open_project(path)) as project:
            (found,) = project.runs
            assert "No installed method is called 'absent'" in found.missing_plugin()
            assert (found.spec, found.model.stages[1].settings) == (run.spec, {"a": 1})
            np.testing.assert_equal(found.model.stages[1].arrays["w"], np.eye(2))
            save_project(project, path)


def test_200_runs_open_and_save_without_being_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(blobs, "_MAX_LOADED_BYTES", 1 << 20)
    run = small_run(shape=(20, 20), columns=39, steps=2)
    path = saved(tmp_path / "p.phonotope", *(replace(run, id=str(at)) for at in range(200)))
    tracemalloc.start()
    with closing(open_project(path)) as project:
        save_project(project, path)
        assert all(each.history[-1].prototypes.shape == (400, 39) for each in project.runs[::4])
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_takes_and_painted_points_travel_with_the_project(tmp_path, monkeypatch):
    with closing(Project()) as project:
        with closing(TakeWriter(project, 8000, folder="takes/nl/anna")) as take:
            take.append(np.full(80, 0.25))
        (points := project.new_file("painted.csv")).write_text("x,y\n1,2\n")
        assert project.new_file("painted.csv") != points
        project.runs = [small_run(paths=[project.takes_folder]), small_run(paths=[points])]
        save_project(project, tmp_path / "p.phonotope")
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "another machine"))
    with closing(open_project(tmp_path / "p.phonotope")) as project:
        takes, points = (Path(run.spec.paths[0]) for run in project.runs)
        assert soundfile.read(takes / "nl/anna" / take.path.name)[0].tolist() == [0.25] * 80
        assert points.read_text() == "x,y\n1,2\n"
        assert broken_links(project) == []


def test_runs_share_their_annotations_and_inventories_in_the_file(tmp_path):
    edits = results_of(small_run())["datasets"][0].annotations
    inventory = {f"recording {index}": "digest" for index in range(50)}
    spec = RunSpec(method="som", paths=("example:english",), annotations=edits, inventory=inventory)
    runs = [Run(spec=pickle.loads(pickle.dumps(spec)), name=name) for name in "abc"]
    path = saved(tmp_path / "p.phonotope", *runs)
    text = zipfile.ZipFile(path).read("project.json").decode()
    assert text.count("recording 49") == text.count("a/take") == 1
    with closing(open_project(path)) as project:
        assert [run.spec.to_json() for run in project.runs] == [spec.to_json()] * 3


def test_a_project_that_could_not_be_read_back_is_not_saved(path):
    before = path.read_bytes()
    with closing(open_project(path)) as project:
        project.runs[0].name = None
        with pytest.raises(InputError, match=r"runs.0..name"):
            save_project(project, path)
    assert path.read_bytes() == before
