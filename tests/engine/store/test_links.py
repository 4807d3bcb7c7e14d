"""A project finds its data again after it has moved or changed."""

import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from phonotope.store import blobs as blobs
from phonotope.store.links import accept_change, broken_links, relink
from phonotope.store.project import open_project, save_project
from phonotope.store.records import ProjectDataset
from tests.engine.store.helpers import (
    assert_same_run,
    saved,
    small_run,
)

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study" / "audio").mkdir(parents=True)
    soundfile.write(tmp_path / "study/audio/a.wav", np.zeros(800), 8000)
    audio = str(tmp_path / "study" / "audio")
    datasets = [ProjectDataset(name="audio", paths=(audio,), label="words")]
    saved(tmp_path / "study/p.phonotope", small_run(paths=[audio]), datasets=datasets)
    return tmp_path / "study"


@pytest.mark.parametrize("moved", ["with its audio", "alone"])
def test_a_moved_project_finds_its_audio(study, tmp_path, moved):
    if moved == "alone":
        path, audio = shutil.move(study / "p.phonotope", tmp_path), study / "audio"
    else:
        study = study.rename(tmp_path / "other")
        path, audio = study / "p.phonotope", study / "audio"
    with closing(open_project(path)) as project:
        assert project.datasets[0].paths == project.runs[0].spec.paths == (str(audio),)
        assert broken_links(project) == []


def test_moved_or_changed_audio_is_noticed_and_relinked(study, tmp_path):
    new = (study / "audio").rename(tmp_path / "elsewhere")
    with closing(open_project(study / "p.phonotope")) as project:
        save_project(project, project.path)
        (link,) = broken_links(project)
        assert not link.changed
        assert_same_run(project.runs[0], small_run())
        assert relink(project, link.path, new)
        assert project.datasets[0].paths == project.runs[0].spec.paths == (str(new),)
        save_project(project, project.path)
    soundfile.write(new / "a.wav", np.full(800, 0.5), 8000)
    with closing(open_project(study / "p.phonotope")) as project:
        (link,) = broken_links(project)
        assert link.changed and link.datasets == (project.datasets[0].id,)
        accept_change(project, link.path)
        assert project.datasets[0].label == "words"
        assert broken_links(project) == []


def test_a_speaker_table_moves_with_the_project(study, tmp_path):
    (study / "speakers.csv").write_text("speaker,sex\nanna,f\n")
    with closing(open_project(study / "p.phonotope")) as project:
        options = project.datasets[0].options = {"speaker_table": str(study / "speakers.csv")}
        project.runs[0].spec = replace(project.runs[0].spec, options=options)
        save_project(project, project.path)
    study = study.rename(tmp_path / "other")
    with closing(open_project(study / "p.phonotope")) as project:
        wanted = {"speaker_table": str(study / "speakers.csv")}
        assert project.datasets[0].options == project.runs[0].spec.options == wanted
