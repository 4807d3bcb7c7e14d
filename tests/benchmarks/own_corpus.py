"""A whole job on a user's own corpus, through Python, the command line and the window.

    xvfb-run python -m tests.benchmarks.own_corpus

The corpus is TIMIT sentences with text files. Each interface starts with no features cached, but
with its kernels compiled. It aligns the corpus, measures the vowels, trains 100 units, and exports
them with their front end.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import soundfile
from PySide6.QtWidgets import QApplication

import phonotope
from phonotope.audio.files import read_audio
from phonotope.data.sources import open_corpus
from tests.benchmarks.material import RATE
from tests.benchmarks.window import opened_window

TIMIT = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit")
STEPS = ("Align", "Measure the vowels", "Train 100 units", "Export to ONNX")


def write_corpus(folder, seconds):
    for number, recording in enumerate(cycle(open_corpus([TIMIT], {}).recordings)):
        path = folder / recording.speaker / f"take{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        # A gain of its own keeps each copy from being recognised as one.
        soundfile.write(path, read_audio(recording.path, RATE) * (1 - number / 4000), RATE)
        path.with_suffix(".txt").write_text(recording.transcript)
        seconds -= recording.seconds
        if seconds <= 0:
            return


def python(corpus, work):
    """Yields after each step, as the other two interfaces do."""
    phonotope.align(corpus, output=work / "aligned")
    yield
    vowels = {"broad_class": ["vowel"]}
    phonotope.extract(corpus, features="formants", per="segment", label="phones", where=vowels)
    yield
    model = phonotope.train("kmeans", corpus, n_clusters=100, label="phones")
    yield
    phonotope.export(model, work / "units.onnx", input="audio")
    yield


def command_line(corpus, work):
    vowels = "--features formants --per segment --where broad_class=vowel"
    for words in (
        f"align {corpus.name} -o aligned",
        f"features {corpus.name} --label phones {vowels} -o vowels.csv",
        f"train kmeans {corpus.name} --label phones --set n_clusters=100 -o units.npz",
        "export units.npz --input audio -o units.onnx",
    ):
        command = [Path(sys.executable).with_name("phonotope"), *words.split()]
        subprocess.run(command, cwd=work, check=True, capture_output=True)
        yield


def window(corpus, work):
    """The first step includes opening the window and the corpus."""
    user = opened_window()
    user.open(corpus)
    for button in ("Align the transcripts", "Measure the vowels"):
        user.press(button)
        user.settle()
        yield
    user.command("Start page")
    user.open(corpus)
    user.fill("kmeans", n_clusters=100)
    user.set(user.window.side.settings.features, "mfcc")
    user.press("Train")
    user.settle()
    yield
    user.answer(work / "units.onnx")
    user.command("Export the model…")
    user.settle()
    yield
    user.window.shut()


def seconds_of_steps(interface, minutes):
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        os.environ["PHONOTOPE_HOME"] = str(work / "home")
        write_corpus(work / "corpus", 60 * minutes)
        seconds, began = [], time.perf_counter()
        for _ in interface(work / "corpus", work):
            seconds.append(time.perf_counter() - began)
            began = time.perf_counter()
        assert (work / "units.onnx").exists()
    return seconds


if __name__ == "__main__":
    application = QApplication([])
    seconds_of_steps(python, 1)  # Compiles the kernels, and loads the libraries.
    print(f"{'':28}", *(f"{step:>20}" for step in STEPS))
    for minutes in (1, 60):
        for interface in (python, command_line, window):
            cells = (f"{seconds:20.2f}" for seconds in seconds_of_steps(interface, minutes))
            print(f"{minutes:3} minutes, {interface.__name__:15}", *cells, flush=True)
