"""What the window does when things go wrong."""

import threading
import weakref

import psutil
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QLabel,
)

from phonotope.charts.figure import Style, figure_bytes
from tests.app.driver import wait

pytestmark = pytest.mark.qt_no_exception_capture


def test_only_an_unexpected_exception_gives_a_report_and_work_goes_on(user, faults):
    user.open("example:vowels")
    user.fill("som", epochs="many")
    user.press("Train")
    assert "Epochs must be a whole number" in user.messages and not faults and not user.runs.every
    user.press("Close", user.window.banner)

    QTimer.singleShot(0, lambda: {}["surprise"])
    user.until(lambda: faults)
    user.press("Copy report")
    assert "KeyError" in QApplication.clipboard().text()
    user.press("Close", user.window.banner)
    assert user.train("kmeans").model

    faults.clear()
    canvas = user.chart("Codebook").plot.canvas
    canvas.box.setRange(xRange=(900, 901), yRange=(900, 901))
    before = canvas.paints
    canvas.grab()
    wait(10)
    assert canvas.paints > before and not faults, "A view with no prototype in sight is no fault."

    user.open("example:codec")
    assert not user.workspace.actions["run.python"].state.enabled, "It has no data."


def test_killed_workers_are_replaced(user, cold_workers):
    user.open("example:vowels")
    user.fill("som", epochs=1_000_000)
    user.press("Train")
    user.until(lambda: user.runs.current.history)
    workers = *user.workspace.queue.workers, user.workspace.viewer.worker
    killed = {number for worker in workers for number in worker.processes}
    for number in killed:
        psutil.Process(number).kill()
    user.until(lambda: user.runs.current.error)
    # On a busy machine an idle worker takes a while to die, and could be given the next job.
    user.until(lambda: all(killed.isdisjoint(worker.processes) for worker in workers))
    assert "killed" in user.messages
    user.train("som")
    assert user.chart("Map").scene.layers


def test_labels_stay_text(user, tmp_path):
    rows = (
        f"{at % 7},{at % 5},{name}" for at in range(40) for name in ("<b>x", "=1+1", "$\\frac$")
    )
    (tmp_path / "a.csv").write_text("<i>x,y,class\n" + "\n".join(rows))
    user.open(tmp_path / "a.csv")
    user.train("supervised-som")
    chart = user.chart("Scores")
    user.stroke(chart.plot.canvas, (1, -1))
    user.settle()
    QTest.mouseMove(chart.plot.canvas.viewport(), chart.plot.canvas.rect().center())
    assert "<b>x" in chart.plot.canvas.readout  # It is painted, and so never read as markup.
    marked = [each for each in user.window.findChildren(QLabel) if "<b>x" in each.text()]
    assert marked and all(each.textFormat() == Qt.TextFormat.PlainText for each in marked)
    user.choose((plane := user.chart("Codebook")).controls["y"], "<i>x")
    user.settle()
    assert "<i>x" in plane.plot.canvas.getAxis("left").label.toPlainText()
    assert figure_bytes(chart.scene, Style(caption=True), ".svg").startswith(b"<?xml")


def test_a_click_on_the_last_run_s_picture_selects_nothing_in_this_one(user):
    user.open("example:vowels")
    first = user.train("som", shape="2x2")
    user.train("som", shape="6x6")
    chart = user.chart("Map")
    user.runs.choose(first)
    user.stroke(chart.plot.canvas, chart.scene.targets.points[-1])
    assert not user.runs.selection
    user.settle()
    user.stroke(chart.plot.canvas, chart.scene.targets.points[-1])
    assert user.runs.selection.units == (3,)


def test_discarded_widgets_are_destroyed_on_the_window_s_thread(user):
    threads, widget = [], QLabel()
    widget.cycle = widget
    weakref.finalize(widget, lambda: threads.append(threading.current_thread()))
    del widget
    kept = []
    (other := threading.Thread(target=lambda: kept.extend([] for _ in range(50_000)))).start()
    other.join()
    user.until(lambda: threads)
    assert threads == [threading.main_thread()]
