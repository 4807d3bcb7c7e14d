import importlib
import os

import numpy as np
import pytest
import soundfile

from phonotope.base.folders import cache_folder
from phonotope.data.features.stamp import code_stamp, source_files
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


def stamped(front_end):
    return {"/".join(path.parts[-2:]) for path in source_files(type(Features(front_end).build()))}


def test_a_change_to_k_means_or_to_another_front_end_keeps_an_encoder_s_frames():
    files = stamped("whisper")
    assert {"encoders/whisper.py", "encoders/layers.py", "audio/files.py"} <= files
    assert not files & {"numerics/lloyd.py", "kmeans/learner.py", "search/nearest.py"}
    assert not files & {"features/mel.py", "features/lpc.py", "audio/pitch.py"}


def test_the_stamp_follows_late_imports_and_those_through_the_plugin_interface():
    assert {"features/filterbank.py", "audio/speech_level.py", "kernels/lanes.py"} <= stamped(
        "mfcc"
    )


def test_a_third_party_s_stamp_changes_with_the_code_that_it_uses_alone(tmp_path, monkeypatch):
    (package := tmp_path / "my_features").mkdir()
    source = "from phonotope.plugin import FrontEnd\nfrom . import (\n    used,\n)\n"
    (package / "__init__.py").write_text(source + "class Mine(FrontEnd): ...\n")
    (package / "used.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    front_end, stamps = importlib.import_module("my_features").Mine, []
    for name in ("notes.txt", "unused.py", "used.py"):
        (package / name).write_text("GAIN = 2")
        code_stamp.cache_clear()
        stamps.append(code_stamp(front_end))
    assert stamps[0] == stamps[1] != stamps[2]
