"""The main job, from a recording to a script, through the real widgets and workers."""

import json
import subprocess
import sys

import numpy as np
from PySide6.QtWidgets import QMessageBox

from phonotope.audio.capture import Capture, Microphone
from phonotope_app.scenes.speech import UNITS
from tests.app.driver import pixels
from tests.helpers import SPEECH
from tests.sound.virtual_mic import speaking, with_virtual_mic


@with_virtual_mic
def test_record_train_listen_save_reopen_and_export(windows, tmp_path):
    user = windows()
    user.press("Record")
    user.until(lambda: user.workspace.recorder.capture.seconds)
    with speaking(SPEECH[0]) as voice:
        user.until(lambda: user.window.strip.recorder.meter.value() > 30)
        user.until(lambda: voice.poll() is not None)
    user.window.strip.recorder.record.click()
    user.until(lambda: user.workspace.data.corpus)
    user.train("som", shape="4x4")

    user.command("Start page")
    user.press("English speech")
    user.settle()
    run, chart, strip = user.train("som"), user.chart("Map"), user.window.strip
    assert {"s", "i", "ʃ"} < set(chart.scene.layers[1].texts)

    listener, unit = Capture(Microphone()), np.bincount(strip.reading.units).argmax()
    user.until(lambda: listener.seconds)
    user.stroke(chart.plot.canvas, chart.scene.targets.points[unit])
    user.until(lambda: chart.plot.canvas.overlay and strip.marks)
    user.until(lambda: user.workspace.output.playback is None)
    listener.stop()
    listener.wait()
    assert user.runs.focus.units == (unit,) and np.abs(listener.read()).max() > 0

    user.command("Clear the selection")
    user.settle()
    picture, recording, units = pixels(chart.plot.canvas), strip.recording, strip.reading.units
    user.answer(QMessageBox.StandardButton.Cancel)
    assert not user.window.close()
    user.answer(tmp_path / "study")
    user.command("Save")
    user.settle()
    assert user.window.close()

    user = windows()
    user.press("study.phonotope")
    user.settle()
    assert [each.name for each in user.runs.every] == ["som 1", run.name] and len(
        user.workspace.project.takes
    ) == 1
    assert (pixels(user.chart("Map").plot.canvas) != picture).mean() < 0.01
    assert (
        user.window.strip.recording.name == recording.name
        and UNITS in user.window.strip.reading.tiers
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
