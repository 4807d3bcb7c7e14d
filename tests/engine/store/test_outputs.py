"""No command replaces a file that Phonotope did not write, unless the user says so."""

import logging
import shutil
from pathlib import Path

import numpy as np
import pytest

import phonotope
from phonotope.base import atomic, logs
from phonotope.base.atomic import replacing
from phonotope.base.outputs import ANSWERS, OutputExistsError, check_output, writing_output
from tests.engine.store.helpers import python
from tests.helpers import SPEECH, cli, refusal, small_corpus


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    phonotope.train("kmeans", "example:vowels", scaling="none").save(folder / "table.npz")
    phonotope.train("kmeans", SPEECH[0]).save(folder / "speech.npz")
    cli("encode", "example:codec", SPEECH[0], "-o", folder / "bits")
    return folder


COMMANDS = {
    "train.npz": "train pca example:vowels",
    "features.npz": "features example:vowels",
    "apply.csv": "apply {}/table.npz example:vowels",
    "apply.TextGrid": f"apply {{}}/speech.npz {SPEECH[0]}",
    "export.csv": "export {}/table.npz",
    "export.cod": "export {}/table.npz",
    "export.npz": "export {}/table.npz",
    "encode.bits": f"encode example:codec {SPEECH[0]}",
    "decode.wav": "decode example:codec {}/bits",
    "figure.svg": "figure {}/table.npz example:vowels",
    "sweep.csv": "sweep kmeans example:vowels --grid n_clusters=2 --jobs 1",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_only_its_own_output_unless_told(inputs, tmp_path, name):
    words = [*COMMANDS[name].format(inputs).split(), "-o", path := tmp_path / name]
    path.write_text("My thesis")
    assert "--overwrite" in refusal(*words)
    assert path.read_text() == "My thesis"
    cli(*words, "--overwrite")
    assert path.read_bytes() != b"My thesis"
    cli(*words)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["train.npz", "features.npz", "encode.bits"])
def test_an_output_that_describes_itself_is_known_under_another_home(tmp_path, monkeypatch, name):
    words = [*COMMANDS[name].split(), "-o", path := tmp_path / name]
    cli(*words)
    first = path.stat().st_ino
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "another"))
    cli(*words)
    assert path.stat().st_ino != first


def test_an_output_of_another_kind_stays(inputs, tmp_path):
    cli("apply", inputs / "table.npz", "example:vowels", "-o", tmp_path / "a.csv")
    assert "holds answers" in refusal("export", inputs / "table.npz", "-o", tmp_path / "a.csv")
    model = shutil.copy(inputs / "table.npz", tmp_path)
    assert "holds a model" in refusal("encode", "example:codec", SPEECH[0], "-o", model)
    assert "holds a model" in refusal("features", "example:vowels", "-o", model)


def test_features_that_the_user_saved_again_stay(tmp_path):
    cli(*(words := ("features", "example:vowels", "-o", tmp_path / "a.npz")))
    with np.load(words[-1]) as file:
        arrays = dict(file)
    np.savez(words[-1], **arrays | {"X": arrays["X"] + 1})
    assert "--overwrite" in refusal(*words)


def test_textgrids_beside_the_recordings_are_written_again_until_one_is_corrected(inputs, tmp_path):
    folder = small_corpus(tmp_path / "speech", 1, 2)
    cli("apply", inputs / "speech.npz", folder, "-o", folder, "--each", "TextGrid")
    folder = folder.rename(tmp_path / "moved")
    words = "apply", inputs / "speech.npz", folder, "-o", folder, "--each", "TextGrid"
    cli(*words)
    first, last = sorted(folder.rglob("*.TextGrid"))
    last.write_text(corrected := last.read_text().replace('text = "1"', 'text = "iy"'))
    before = first.stat().st_ino
    assert "edited since" in refusal(*words)
    assert last.read_text() == corrected and first.stat().st_ino == before
    cli(*words, "--overwrite")
    assert last.read_text() != corrected


def test_even_overwrite_spares_the_input(inputs, tmp_path):
    audio = shutil.copy(SPEECH[0], tmp_path / "a.flac")
    labels = shutil.copy(SPEECH[0].with_suffix(".phn"), tmp_path / "a.phn")
    for path in (audio, labels):
        words = "encode", "example:codec", audio, "-o", path, "--overwrite"
        assert "part of the input" in refusal(*words)


def test_a_file_saved_during_a_long_export_stays(tmp_path):
    with pytest.raises(OutputExistsError), writing_output(tmp_path / "a.csv", ANSWERS) as temporary:
        temporary.write_text("Answers")
        (tmp_path / "a.csv").write_text("My thesis")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["My thesis"]


KILLED = """
import os, sys
from pathlib import Path
from phonotope.base.atomic import replacing
with replacing(Path(sys.argv[1])):
    os._exit(0)
"""


def test_the_next_write_clears_what_a_killed_one_left_but_not_a_living_one_s(tmp_path):
    with replacing(tmp_path / "living.csv") as living:
        python(KILLED, tmp_path / "killed.onnx")
        assert len(list(tmp_path.glob(".*"))) == 2
        python(KILLED.replace("os._exit(0)", "pass"), tmp_path / "next.svg")
        assert list(tmp_path.glob(".*")) == [living]


def test_the_log_rotates_and_verbose_prints_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path))
    monkeypatch.setattr(logs, "MAX_BYTES", 500)
    code = "from phonotope_app.cli import main; import sys; sys.stderr = sys.stdout; main()"
    output = python(code, "export", "example:codec", "-o", tmp_path / "a.npz", "--verbose")
    assert "Wrote a model" in output and "Wrote a model" in logs.log_file().read_text("utf-8")
    logs.start()
    for line in range(100):
        logging.getLogger("phonotope.test").info("Line %d", line)
    assert len(list(logs.log_file().parent.iterdir())) == 1 + logs.OLD_FILES
    assert logs.log_file().read_text("utf-8").endswith("Line 99\n")


def _refuse(*args, **options):
    """As Windows does, for a file that another program has open."""
    raise PermissionError(13, "Access is denied")


def test_a_log_that_cannot_be_renamed_loses_no_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path))
    monkeypatch.setattr(logs, "MAX_BYTES", 500)
    logs.start()
    for line in range(40):
        if line == 20:
            monkeypatch.setattr(Path, "replace", _refuse)
        logging.getLogger("phonotope.test").info("Line %d", line)
    written = "".join(path.read_text("utf-8") for path in logs.log_file().parent.iterdir())
    assert all(f"Line {line}\n" in written for line in range(40))


def test_a_file_that_is_open_in_a_spreadsheet_is_refused_before_the_work(tmp_path, monkeypatch):
    (path := tmp_path / "answers.csv").write_text("old")
    monkeypatch.setattr(atomic, "_RETRY_SECONDS", (0,))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", _refuse)
        with pytest.raises(phonotope.InputError, match="open in another program"):
            check_output(path, ANSWERS, overwrite=True)
    assert path.read_text() == "old"


def test_a_rename_waits_for_a_virus_scanner(tmp_path):
    attempts = iter([_refuse, _refuse, Path.replace])
    with replacing(tmp_path / "a.csv", lambda *paths: next(attempts)(*paths)) as temporary:
        temporary.write_text("new")
    assert (tmp_path / "a.csv").read_text() == "new"
