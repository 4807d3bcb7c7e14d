"""The main job, from a recording to a script, through the real widgets and workers."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import soxr
from PySide6.QtWidgets import QMessageBox
from scipy.signal import fftconvolve

from phonotope.audio.capture import Capture, Microphone
from phonotope.charts.scene import Texts
from phonotope.data.rows.excerpts import EXAMPLE_RATE, example_blocks
from phonotope_app.scenes.speech import UNITS
from tests.app.driver import pixels
from tests.helpers import SPEECH
from tests.sound.virtual_mic import speaking, with_virtual_mic


def likeness(heard, rate, excerpts):
    """The median, over the excerpts, of the peak of the normalised cross-correlation."""
    heard, peaks = soxr.resample(heard, rate, EXAMPLE_RATE).astype(float), []
    for sound in list(example_blocks(excerpts))[::2]:
        energies = fftconvolve(heard**2, np.ones(len(sound)), "valid").clip(1e-9)
        products = fftconvolve(heard, sound[::-1], "valid")
        peaks.append((products / np.sqrt(energies * (sound @ sound + 1e-12))).max())
    return np.median(peaks)


@with_virtual_mic
def test_record_train_listen_save_reopen_and_export(windows, tmp_path):
    user = windows()
    user.press("Record")
    user.until(lambda: user.workspace.recorder.capture.seconds)
    with speaking(SPEECH[0]) as voice:
        user.until(lambda: user.window.strip.recorder.meter.fraction > 0.5)
        user.until(lambda: voice.poll() is not None)
    user.press("Stop recording")
    user.until(lambda: user.workspace.data.corpus)
    user.train("som", shape="4x4")
    assert user.tabs.summary.table.heading.text() == "Scores on Takes"

    user.command("Start page")
    user.press("English speech")
    user.settle()
    run, chart, strip = user.train("som"), user.chart("Map"), user.window.strip
    labels = next(each for each in chart.scene.layers if isinstance(each, Texts))
    assert {"s", "i", "ɹ"} < set(labels.texts)

    offsets = chart.scene.targets.points - labels.points[list(labels.texts).index("i")]
    listener, unit = Capture(Microphone()), np.linalg.norm(offsets, axis=1).argmin()
    user.until(lambda: listener.seconds)
    user.stroke(chart.plot.canvas, chart.scene.targets.points[unit])
    user.until(lambda: chart.plot.canvas.overlay and strip.state.marks)
    user.until(lambda: user.workspace.output.playback is None)
    listener.stop()
    listener.wait()
    assert user.runs.selection.units == (unit,)
    heard, excerpts = listener.read(), user.window.side.inspector.excerpts
    for excerpt in excerpts:
        analysis = run.model.analyse(excerpt.recording.path)
        inside = (analysis.times >= excerpt.start) & (analysis.times <= excerpt.end)
        assert unit in analysis.units[inside]
    # The same recordings a moment later are other sound, which must not match.
    later = [replace(each, start=each.start + 0.3, end=each.end + 0.3) for each in excerpts]
    assert (
        likeness(heard, listener.source.rate, excerpts)
        > 0.9
        > likeness(heard, listener.source.rate, later)
    )

    user.command("Clear the selection")
    user.settle()
    picture, recording, units = (
        pixels(chart.plot.canvas),
        strip.state.recording,
        strip.state.answers.units,
    )
    user.answer(QMessageBox.StandardButton.Cancel)
    assert not user.window.close()
    user.answer(tmp_path / "study")
    user.command("Save")
    user.settle()
    assert user.window.close()

    user = windows()
    user.press("study.phonotope")
    user.settle()
    assert [each.name for each in user.runs.every] == ["SOM 4×4 · MFCC", run.name] and len(
        user.workspace.project.takes
    ) == 1
    assert (pixels(user.chart("Map").plot.canvas) != picture).mean() < 0.01
    assert (
        user.window.strip.state.recording.name == recording.name
        and UNITS in user.window.strip.state.answers.tiers
    )

    user.answer(tmp_path / "map.npz")
    user.command("Export the model…")
    user.settle()
    script = (
        "import phonotope, sys\n"
        f"print(phonotope.load('map.npz').apply({str(recording.path)!r}).tolist())\n"
        "assert not {'PySide6', 'sklearn'} & set(sys.modules)"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == units.tolist()


def test_the_window_s_process_loads_no_heavy_library():
    script = (
        "from PySide6.QtWidgets import QApplication; import sys; application = QApplication([])\n"
        "from tests.app.driver import Driver\n"
        "user = Driver(); user.open('example:english'); user.train('som'); user.chart('Codebook')\n"
        "user.chart('Compare'); user.chart('Live'); user.window.shut()\n"
        "print(*{'numba', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_pyqtgraph_takes_pyside_even_where_pyqt_was_asked_for(monkeypatch):
    monkeypatch.setenv("PYQTGRAPH_QT_LIB", "PyQt5")
    script = "from phonotope_app.widgets import canvas; print(canvas.pg.Qt.QT_LIB)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "PySide6"
