import pytest

from tests.engine.store.helpers import saved, small_run


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """A home of the test's own, in which it finds no unsaved work that another has left."""
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def path(tmp_path):
    """A saved project with one run, called "old"."""
    return saved(tmp_path / "my é.phonotope", small_run("old"))
