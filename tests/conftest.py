import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_home():
    """Keeps the tests out of the user's cache, recent projects and unsaved work."""
    with (
        tempfile.TemporaryDirectory(prefix="phonotope-", ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("PHONOTOPE_HOME", home)
        yield Path(home)


@pytest.fixture(scope="session")
def reference():
    """The folder of reference data, which cannot be shipped."""
    folder = os.environ.get("PHONOTOPE_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PHONOTOPE_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder).resolve()
