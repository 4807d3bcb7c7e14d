"""Sound in the real window, through the loopback microphone.

    tests/with-virtual-mic xvfb-run -a python -m tests.benchmarks.sound [PART...]

The parts are click, strip, live, alone and teach. `live` lasts for the minutes in
PHONOTOPE_LIVE_MINUTES (default 0.5), with the map that Live prefers and beside a training job.
`alone` is the same without that job, for `taskset -c 0`. `teach` needs the Whisper weights and
PHONOTOPE_REFERENCE_DATA, and takes a minute. The last two run only if they are named.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

import phonotope
from phonotope.audio.capture import Capture, Microphone
from phonotope.charts.chart_input import Selection
from phonotope_resources.rebuild.language_speech import SpeechPackage, joined_clips
from tests.app.driver import Driver, wait
from tests.benchmarks.material import RATE, long_recording, speech

SIZE = 1366, 768


def report(what, seconds):
    median, high = 1000 * np.quantile(seconds, [0.5, 0.95])
    print(f"{what}: median {median:.0f} ms, 95% {high:.0f} ms, of {len(seconds)}")


class FirstSound:
    """A sink that notes when sound first reaches the microphone."""

    at = None

    def append(self, samples):
        if self.at is None and samples.any():
            self.at = time.perf_counter()

    def close(self):
        pass


def click(work):
    """The loopback's and the microphone's own buffers are included, so this is an upper bound."""
    user, sink, delays = Driver(SIZE), FirstSound(), []
    user.open("example:english")
    user.train("som")
    user.chart("Map")
    user.until(lambda: user.window.strip.state.answers)
    units = np.unique(user.window.strip.state.answers.units)
    capture = Capture(Microphone(), lambda rate: sink)
    for unit in np.random.default_rng(0).choice(units, 20, replace=False).tolist():
        user.workspace.output.stop()
        wait(700)
        sink.at, began = None, time.perf_counter()
        user.runs.select(Selection(units=(unit,)))
        user.until(lambda: sink.at)
        delays.append(sink.at - began)
    report("From selecting a cell until the microphone hears it", delays)
    capture.stop()
    user.window.shut()


def strip(work):
    user, delays = Driver(SIZE), []
    user.open(long_recording(work / "hour.wav", 1))
    state, canvas = user.window.strip.state, user.window.strip.canvas
    for start in np.random.default_rng(0).uniform(0, 3500, 30):
        began = time.perf_counter()
        state.show_span(start, start + 10)
        user.until(lambda: state.sound and state.sound.span == state.span)
        canvas.repaint()
        delays.append(time.perf_counter() - began)
    report("Ten seconds of an hour's recording, drawn", delays)
    user.window.strip.tiers.add_tier("mine")
    delays = []
    for offset in range(1, 10):
        began = time.perf_counter()
        state.select(start + offset, start + offset)
        user.window.strip.tiers.add_boundaries()
        canvas.repaint()
        delays.append(time.perf_counter() - began)
    report("A new boundary, drawn", delays)
    user.window.shut()


def live(work, training=True):
    minutes, user = float(os.environ.get("PHONOTOPE_LIVE_MINUTES", 0.5)), Driver(SIZE)
    soundfile.write(work / "talk.wav", speech(60 * minutes + 20), RATE)
    if training:
        user.open("example:english")
        user.fill("som", epochs=1_000_000)
        user.press("Train")
        user.until(lambda: user.runs.job.snapshot)
    user.workspace.layout.show_tab("Live")
    view = user.tabs.page("Live")
    view.choices.choose_run(None)
    print(view.choices.title)
    listening, canvas = view.listening, view.chart.plot.canvas
    user.press("Listen")
    user.until(lambda: listening.analysis)
    voice = subprocess.Popen(["paplay", "--latency-msec=50", work / "talk.wav"])
    wait(3000)
    # The sound's own clock: no sample can have arrived before it was spoken.
    clock, lags, painted = [], [], [listening.analysis.times[-1]]
    user.workspace.ticked.connect(
        lambda: listening.capture and clock.append(time.perf_counter() - listening.capture.seconds)
    )

    class Watcher(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint and clock:
                times = listening.analysis.times
                QTimer.singleShot(0, lambda new=times[times > painted[0]]: note(new))
                painted[0] = times[-1]
            return False

    def note(times):
        """Every frame counts, from its centre to the end of the first paint that shows it."""
        lags.extend(time.perf_counter() - min(clock[-300:]) - times)

    getattr(canvas, "viewport", lambda: canvas)().installEventFilter(watcher := Watcher())
    processes, sizes = [psutil.Process(), psutil.Process(*listening.worker.processes)], []
    for _ in range(10):
        wait(int(6000 * minutes))
        sizes.append(sum(each.memory_info().rss for each in processes) >> 20)
    watcher.deleteLater()
    report("From a frame's centre to its trail", lags)
    report("    in the first tenth", lags[: len(lags) // 10])
    report("    in the last tenth", lags[-len(lags) // 10 :])
    lost, drift = listening.capture.source.lost, min(clock[-300:]) - min(clock[:300])
    print(f"{minutes:g} minutes: {lost} blocks lost, clock drift {drift:.3f} s; MB: {sizes}")
    voice.kill()
    user.window.shut()


def alone(work):
    live(work, training=False)


def teach(work):
    """Danish is taught from a minute of one voice's words, and tried on VoxLingua107's clips."""
    words = joined_clips(SpeechPackage("da", "ktuberling-data", "sounds/da/*", 1), 10)
    soundfile.write(work / "da.wav", np.concatenate([*words]), RATE)
    user = Driver(SIZE)
    view = user.chart("Live")
    user.choose(view.models, "Language identifier (bundled)")
    user.press("Teach a language…")
    dialog = view.teach_dialog
    dialog.name.setText("Danish")
    user.press("Record", dialog)
    voice = subprocess.Popen(["paplay", "--latency-msec=50", work / "da.wav"])
    user.until(lambda: voice.poll() is not None)
    assert dialog.train.isEnabled(), dialog.status.text()
    began, seconds = time.perf_counter(), dialog.teaching.seconds
    user.press("Train", dialog)
    while not dialog.isHidden():
        assert not user.messages, user.messages
        wait(100)
    print(f"Trained on {seconds:.0f} s of takes in {time.perf_counter() - began:.1f} s")
    model = view.choices.run.model
    user.window.shut()
    clips = Path(os.environ["PHONOTOPE_REFERENCE_DATA"], "languages/da").rglob("*.opus")
    print("Other Danish voices are called", [model.analyse(path).verdict for path in sorted(clips)])


if __name__ == "__main__":
    application = QApplication([])
    print("Phonotope", phonotope.__version__)
    for part in sys.argv[1:] or ("click", "strip", "live"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PHONOTOPE_HOME"] = str(Path(folder, "home"))
            globals()[part](Path(folder))
