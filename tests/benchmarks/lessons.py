"""From a click on the start page to a lesson's picture and formula, in the real window.

    xvfb-run python -m tests.benchmarks.lessons [--no-setup]

The first window has only what the set-up compiled, or with --no-setup nothing, as after `uv tool
install`. The second is a later start. Lessons are opened last to first, so that none has been
prepared ahead.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from tests.app.driver import Driver, wait

TARGET_SECONDS = 1.5


def opening_times():
    user, times, frames = Driver(), {}, []
    course, workers = user.window.course, user.workspace.queue.workers
    course.drawn.connect(frames.append)
    wait(100)
    for lesson in course.lessons[::-1]:
        user.until(lambda: user.workspace.viewer.idle and not any(each.job for each in workers))
        frames.clear()
        began = time.perf_counter()
        user.workspace.actions[f"lesson.{lesson.name}"].trigger()
        user.until(lambda: frames)
        user.window.repaint()
        times[lesson.title] = time.perf_counter() - began
        user.command("Start page")
    user.window.shut()
    return times


if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "compiled"))
        if "--no-setup" not in sys.argv:
            subprocess.run([sys.executable, "-m", "phonotope_app.precompile"], check=True)
        first, later = opening_times(), opening_times()
    print(f"{'Seconds':24}{'first start':>12}{'later start':>12}")
    for title in reversed(later):
        print(f"{title:24}{first[title]:12.2f}{later[title]:12.2f}")
    for name, times in (("first", first), ("later", later)):
        met = sum(each <= TARGET_SECONDS for each in times.values())
        print(f"On a {name} start, {met} of {len(times)} open within {TARGET_SECONDS} s.")
