"""A speech model leaves the window as one ONNX file, with the lines that use it."""

import subprocess
import sys

import soundfile
from PySide6.QtWidgets import QApplication, QDialog

from phonotope.audio.files import read_audio
from tests.helpers import SPEECH


def test_the_lines_that_are_shown_give_the_model_s_answers(user, tmp_path):
    user.open(*SPEECH[:3])
    user.train("kmeans", n_clusters=8)
    user.answer(tmp_path / "Ann's units.onnx")
    user.command("Export the model…")
    user.settle()
    (dialog,) = [one for one in user.window.findChildren(QDialog) if one.isVisible()]
    user.press("Copy", dialog)
    script = QApplication.clipboard().text()
    assert len(script.splitlines()) == 5

    soundfile.write(tmp_path / "speech.wav", read_audio(SPEECH[5], 16_000)[:24_000], 16_000)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    units = user.workspace.model.apply(tmp_path / "speech.wav")
    assert list(map(int, printed.strip("[]\n").split())) == units.tolist()
