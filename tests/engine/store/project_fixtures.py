"""Saved projects and a private home folder, for the tests of projects."""

from contextlib import closing

import pytest

from phonotope.store import blobs as blobs
from phonotope.store.project import Project, save_project
from tests.engine.store.helpers import (
    small_run,
)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path_factory.mktemp("home")))


def saved(path, *runs, **fields):
    with closing(Project(runs=list(runs), **fields)) as project:
        save_project(project, path)
    return path


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path / "my é.phonotope", small_run("old"))
