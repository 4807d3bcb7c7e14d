"""Charts and rows in the real window: `xvfb-run python -m tests.benchmarks.charts [PART...]`.

The parts are click, which needs tests/with-virtual-mic, redraw and rows.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.app.driver import wait
from tests.benchmarks.material import timed
from tests.benchmarks.window import Frames, opened_window

ROWS = int(os.environ.get("PHONOTOPE_ROWS", 2_000_000))


def speech_map():
    user = opened_window()
    user.open("example:english")
    user.train("som")
    return user


def click(work):
    """Until the sound process reports that it has played the first samples."""
    user, delays = speech_map(), []
    chart, output = user.chart("Map"), user.workspace.output
    for unit in np.random.default_rng(0).permutation(400)[:21]:
        before, began = output.playback, time.perf_counter()
        user.stroke(chart.plot.canvas, chart.scene.targets.points[unit])
        while time.perf_counter() < began + 5:
            if output.playback not in (None, before) and output.playback.seconds > 0:
                delays.append(time.perf_counter() - began - output.playback.seconds)
                break
            wait(1)
        wait(300)
    first, *later = 1000 * np.array(delays)
    print(
        f"Click to sound: the first {first:.0f} ms; of {len(later)} more, the median "
        f"{np.median(later):.0f} ms and the longest {max(later):.0f} ms"
    )
    user.window.shut()


def redraw(work):
    user = speech_map()
    timeline = user.runs.timeline
    for tab, title in [
        ("Map", each) for each in ("U-matrix", "Classes", "Hits", "Class shares")
    ] + [
        ("Map", "Component planes"),
        ("Codebook", None),
    ]:
        chart = user.chart(tab, title)
        timeline.play(4)
        wait(500)
        counter, scenes, shown = Frames(chart.plot.canvas), 0, chart.scene
        for _ in range(1500):
            wait(1)
            scenes, shown = scenes + (chart.scene is not shown), chart.scene
            if counter.beats[-1] - counter.beats[0] > 3:
                break
        rate = scenes / (counter.beats[-1] - counter.beats[0])
        counter.report(f"Replay of {title or tab}: {rate:.0f} new scenes/s")
    user.window.shut()


def rows(work):
    np.save(work / "rows.npy", np.random.default_rng(0).standard_normal((ROWS, 6), np.float32))
    user = opened_window()
    user.open(work / "rows.npy")
    user.train("kmeans", n_clusters=8)
    counter = Frames(user.chart("Codebook").plot.canvas)
    with timed(f"List {ROWS:,} rows"):
        view = user.chart("Rows")
    with timed("Sort them by distance"):
        user.sort_rows("Distance")
        user.settle()
    bar = view.table.verticalScrollBar()
    with timed("Jump to 50 places, and wait for each page"):
        for line in np.random.default_rng(0).integers(bar.maximum(), size=50).tolist():
            bar.setValue(line)
            user.until(lambda line=line: view.model.page_of(line))
    with timed("Filter them"):
        QTest.keyClicks(view.filter, "unit=3")
        user.until(lambda: view.model.rowCount() < ROWS)
    print(f"Longest stall in all that: {1000 * np.diff(counter.beats).max():.0f} ms")
    user.window.shut()


if __name__ == "__main__":
    application = QApplication([])
    for part in sys.argv[1:] or ("click", "redraw", "rows"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
            globals()[part](Path(folder))
