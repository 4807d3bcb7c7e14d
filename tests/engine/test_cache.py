import os

import numpy as np
import pytest
import soundfile

from phonotope.base.folders import cache_folder
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source


@pytest.fixture
def take(tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, 16_000), 16_000)
    return tmp_path / "a.wav"


def rows(path, **settings):
    return np.array(extract(open_source([path], {}), Features("mfcc", settings)).X)


def test_an_edit_is_noticed_even_with_its_size_and_time_kept(take):
    before, status = rows(take), take.stat()
    soundfile.write(take, np.zeros(16_000), 16_000)
    os.utime(take, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.abs(rows(take) - before).max() > 1


@pytest.mark.parametrize("offset", [0, 5000, -3])
def test_a_damaged_entry_is_made_again(take, offset):
    before = rows(take)
    (entry,) = cache_folder("features").iterdir()
    content = bytearray(entry.read_bytes())
    content[offset] ^= 0x40
    entry.write_bytes(content)
    np.testing.assert_equal(rows(take), before)


def test_the_cache_keeps_to_its_limit(take, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_CACHE_GB", "0.00004")
    for bands in range(20, 26):
        rows(take, bands=bands)
    assert 0 < sum(each.stat().st_size for each in cache_folder("features").iterdir()) <= 40_000
