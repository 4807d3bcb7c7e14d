"""Small data and a way to the command line, for tests of every layer."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

from phonotope.data.frontend import Features
from phonotope_app.cli import main
from phonotope_resources import EXAMPLES

ROOT = Path(__file__).parents[1]
SPEECH = sorted((EXAMPLES / "english" / "allison").glob("*.flac"))


def blobs(rows=300, columns=5, classes=3, seed=0, spread=4):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    X = spread * random.standard_normal((classes, columns))[y] + random.standard_normal(
        (rows, columns)
    )
    return X.astype(np.float32), y


def small_corpus(folder, speakers=3, each=4):
    """Bundled recordings with their labels, shared out among made-up speakers."""
    for index, path in enumerate(SPEECH[: speakers * each]):
        (speaker_folder := folder / f"speaker{index % speakers}").mkdir(parents=True, exist_ok=True)
        for suffix in (".flac", ".phn", ".wrd"):
            shutil.copy(path.with_suffix(suffix), speaker_folder)
    return folder


def cli(*words):
    """What a command prints with --json."""
    result = CliRunner().invoke(main, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code != 0 and "Traceback" not in result.output
    return result.stderr


def workers_of(process):
    """The worker processes among a psutil process's descendants."""
    found = set()
    for each in process.children(recursive=True):
        with suppress(psutil.Error, OSError):  # It may be just starting or ending.
            if any("popen_loky" in word for word in each.cmdline()):
                found.add(each)
    return found


def need_whisper(name="whisper"):
    """Skip the test unless the weights of that front end are on this machine."""
    if Features(name).missing_weights():
        pytest.skip(f"The weights are not here; `phonotope fetch {name}` gets them")
