"""Every method on inputs that its speed was not tuned to, none of them scaled.

    xvfb-run python -m tests.benchmarks.inputs [python commands window] [--methods NAME...]

The inputs are the TIMIT sample's `whisper-base` frames and formants, already cached, and a table
whose columns have very different units. In Python, the time on the same rows as z-scores follows
in brackets. A dash means that the method refuses the input.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

import phonotope
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from tests.benchmarks.material import frames
from tests.benchmarks.window import opened_window

TIMIT = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "timit")
FRONT_ENDS = ("whisper-base", "formants")
TABLE_ROWS = 50_000
LEARNERS = {
    "som": {},
    "supervised-som": {},
    "kmeans": {"n_clusters": 100, "max_iter": 25},
    "fuzzy-kmeans": {"max_iter": 25},
    "gmm": {"max_iter": 10},
    "lbg": {"n_clusters": 256},
    "rvq": {},
    "pca": {},
    "lvq": {},
    "moe": {},
    "mlp": {},
    "mlp-mixture": {},
    "knn": {},
}
ON_SPEECH_ONLY = {"dtw": {}, "spread": {}, "transcriber": {}}


def table():
    """Rows of 20 columns, whose spreads run from 0.01 to 1,000, and their classes."""
    X, y = frames(TABLE_ROWS)
    return ((X[:, :20] + 3) * np.geomspace(1000, 0.01, 20)).astype(np.float32), y


def speech_rows(front_end):
    data = extract(open_source([TIMIT], {}), Features(front_end))
    X, y = np.array(data.X), np.array(data.label.codes)
    kept = (y >= 0) & np.isfinite(X).all(axis=1)
    return X[kept], y[kept]


def sources(work):
    """Each input's path and front end."""
    X, y = table()
    header = ",".join([*(f"x{j}" for j in range(X.shape[1])), "label"])
    lines = (",".join([*map(str, row), f"c{label}"]) for row, label in zip(X, y, strict=True))
    (work / "table.csv").write_text("\n".join([header, *lines]))
    for front_end in FRONT_ENDS:
        speech_rows(front_end)
    return [*((TIMIT, front_end) for front_end in FRONT_ENDS), (work / "table.csv", None)]


def report(title, methods, inputs, measure):
    print(f"{title:34}", *(f"{name:>28}" for name in (*FRONT_ENDS, "table")))
    for method, params in methods.items():
        cells = (measure(method, params, *each) for each in inputs)
        print(f"{method:34}", *(f"{cell:>28}" for cell in cells), flush=True)


def python(methods, work):
    def seconds(method, params, X, y):
        learner = phonotope.create(method, **params)
        if "random_state" in learner.get_params():
            learner.set_params(random_state=0)
        began = time.perf_counter()
        learner.fit(X, y)
        fitted = time.perf_counter()
        learner.analyse(X)
        return f"{fitted - began:.2f}+{time.perf_counter() - fitted:.3f}"

    def measure(method, params, X, y):
        seconds(method, params, X[::6], y[::6])  # Loads the compiled code.
        standard = (X - X.mean(axis=0)) / X.std(axis=0)
        return f"{seconds(method, params, X, y)} ({seconds(method, params, standard, y)})"

    inputs = [*map(speech_rows, FRONT_ENDS), table()]
    print("Rows and columns:", *(X.shape for X, _ in inputs))
    learners = {name: methods[name] for name in methods if name in LEARNERS}
    report("Python: fit + answers, s", learners, inputs, measure)


def commands(methods, work):
    def measure(method, params, path, front_end):
        words = ["train", method, path, "-o", work / "model.npz"]
        words += [] if method == "transcriber" else ["--scaling", "none"]
        words += ["--features", front_end] if front_end else []
        words += [f"--set={name}={value}" for name, value in params.items()]
        began = time.perf_counter()
        done = subprocess.run(
            [Path(sys.executable).with_name("phonotope"), *words], capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return "-" if done.returncode else f"{time.perf_counter() - began:.1f}"

    report("Command line: train, s", methods, sources(work), measure)


def window(methods, work):
    application = QApplication([])
    users = {}

    def measure(method, params, path, front_end):
        if path not in users:
            users[path] = opened_window()
            users[path].open(path)
        user = users[path]
        if method in ON_SPEECH_ONLY and not front_end:
            return "-"
        user.fill(method, **params, **({} if method == "transcriber" else {"scaling": "none"}))
        if front_end:
            user.set(user.window.side.settings.features, front_end)
        began = time.perf_counter()
        user.press("Train")
        run = user.runs.current
        user.until(lambda: run.history or run.model or not user.workspace.queue.jobs)
        first = time.perf_counter() - began
        user.until(lambda: run.model or not user.workspace.queue.jobs)
        cell = f"{first:.1f}, {time.perf_counter() - began:.1f}" if run.model else "-"
        user.settle()
        return cell

    report("Window: first step, model, s", methods, sources(work), measure)
    for user in users.values():
        user.window.shut()
    application.quit()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["python", "commands", "window"])
    parser.add_argument("--methods", nargs="+", default=[*LEARNERS, *ON_SPEECH_ONLY])
    options = parser.parse_args()
    chosen = {name: (LEARNERS | ON_SPEECH_ONLY)[name] for name in options.methods}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
        for part in options.parts:
            globals()[part](chosen, Path(folder))
