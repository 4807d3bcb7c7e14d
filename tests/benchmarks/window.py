"""The real window: `xvfb-run python -m tests.benchmarks.window [PART...]`.

The parts are start, long, cells and project.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import phonotope
from tests.app.driver import Driver, wait
from tests.benchmarks.material import frames, timed

FIRST_PAINT = """
import os, phonotope_app.main_window.window as w
w.MainWindow.paintEvent = lambda *_: os._exit(0)
from phonotope_app.cli import main
main([])
"""
FIRST_MAP = """
import sys, time; from PySide6.QtWidgets import QApplication; application = QApplication([])
from tests.app.driver import Driver, wait
user = Driver(); wait(1000 * int(sys.argv[1]))
user.press("English speech"); user.until(lambda: user.workspace.data.corpus)
began = time.perf_counter(); user.press("Train"); run = user.runs.current
user.until(lambda: run.history and user.tabs.front.scene.targets)
print(f"drawn in {time.perf_counter() - began:.2f} s", end=", ")
user.until(lambda: run.model and user.runs.timeline.at_end and user.workspace.viewer.idle)
print(f"trained and replayed in {time.perf_counter() - began:.2f} s"); user.window.shut()
"""


def opened_window(size=(1366, 768)):
    user = Driver(size)
    gc.freeze()  # As `launch.open_window` does.
    return user


class Frames:
    """Counts a canvas's repaints, and finds the longest wait of a 5 ms timer."""

    def __init__(self, canvas):
        self.canvas, self.paints, self.beats = canvas, canvas.paints, [time.perf_counter()]
        self.timer = QTimer(interval=5, timeout=lambda: self.beats.append(time.perf_counter()))
        self.timer.start()

    def report(self, name):
        self.timer.stop()
        rate = (self.canvas.paints - self.paints) / (self.beats[-1] - self.beats[0])
        print(
            f"{name:58}{rate:5.0f} redraws/s, longest stall "
            f"{1000 * np.diff(self.beats).max():.0f} ms",
            flush=True,
        )


def start(work):
    for _ in range(3):
        with timed("Command to a painted window"):
            subprocess.run([sys.executable, "-c", FIRST_PAINT], check=True)
    for name, pause in (("The very first", 0), ("The very first", 5), ("A later", 5)):
        fresh = {
            "NUMBA_CACHE_DIR": work / f"compiled{pause}",
            "PHONOTOPE_HOME": work / f"home{pause}",
        }
        print(f"{name} map, after {pause} s on the start page", end=": ", flush=True)
        command = [sys.executable, "-c", FIRST_MAP, str(pause)]
        subprocess.run(command, env=os.environ | fresh, check=True)
    user = opened_window()
    wait(5000)
    with timed("Help → Manual, the first time"):
        user.open_manual()
    user.window.shut()


def watch(user, tab, name, method, **params):
    user.fill(method, **params)
    user.press("Train")
    run = user.runs.current
    user.until(lambda: run.history)
    user.workspace.layout.show_tab(tab)
    user.until(lambda: user.tabs.page(tab).scene.targets)
    wait(1500)
    counter = Frames(user.tabs.page(tab).plot.canvas)
    wait(5000)
    counter.report(name)
    with timed("  Stop, until the model so far is there"):
        user.workspace.transport.stop()
        user.until(lambda: run.model)
    user.settle()


def long(work):
    np.save(work / "rows.npy", frames(2_000_000)[0])
    user = opened_window((1440, 960))
    with timed("Open 2M rows"):
        user.open(work / "rows.npy")
    watch(user, "Map", "Batch map of 2M rows", "som", epochs=3000)
    watch(user, "Map", "Online map of 2M rows", "som", mode="online")
    chart = user.chart("Map")
    with timed("Lasso a quarter of the map"):
        user.stroke(chart.plot.canvas, (0, 0), (10, 0), (10, -9), (0, -9))
        user.until(lambda: user.window.side.inspector.shown.spectrum)
    for tab, title in (("Map", "Hits"), ("Map", "Component planes"), ("Codebook", None)):
        with timed(f"Switch to {title or tab}"):
            user.chart(tab, title)
    user.window.shut()


def cells(work):
    np.save(work / "rows.npy", frames(1_000_000)[0])
    user = opened_window((1440, 960))
    user.open(work / "rows.npy")
    watch(user, "Codebook", "1,024 cells over 1M rows, while training", "kmeans", n_clusters=1024)
    user.runs.timeline.pace = user.runs.timeline.last / 4
    user.runs.timeline.play()
    counter = Frames(user.tabs.front.plot.canvas)
    wait(3500)
    counter.report("1,024 cells over 1M rows, replayed")
    user.window.shut()


def project(work):
    user = opened_window()
    user.open("example:english")
    run = user.train("som")
    for number in range(199):
        user.runs.every.append(
            replace(run, id=str(number), model=replace(run.model), history=list(run.history))
        )
    for name in ("Save 200 runs", "Save them again"):
        with timed(name):
            user.workspace.document.save(work / "many.phonotope")
            user.until(lambda: user.workspace.saver.idle)
    with timed(f"Open them ({(work / 'many.phonotope').stat().st_size >> 20} MB)"):
        user.open(work / "many.phonotope")
    with timed("Show them in Compare"):
        user.chart("Compare")
    user.window.shut()


if __name__ == "__main__":
    application = QApplication([])
    print("Phonotope", phonotope.__version__)
    for part in sys.argv[1:] or ("start", "long", "cells", "project"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
            globals()[part](Path(folder))
