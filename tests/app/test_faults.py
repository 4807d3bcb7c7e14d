"""What the window does when things go wrong."""

import random
import shutil
import sys

import psutil
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from phonotope_app.scenes.figure import Style, figure_bytes
from phonotope_app.views.tabs import PAGES
from tests.app.driver import LEFT, wait
from tests.helpers import small_corpus

pytestmark = pytest.mark.qt_no_exception_capture
CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QTabBar,
)
# These leave the window, would fetch weights, or take long and outlast the test.
AVOIDED = ("Quit", "Manual", "Download", "Dark theme")


@pytest.fixture
def faults(user, monkeypatch):
    """Errors go to the window, as in the app; the list gathers those that are not the user's."""
    found = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: user.window.show_error(error))
    shown = user.workspace.messages.shown
    user.workspace.messages.changed.connect(
        lambda: found.extend(m.report for m in shown.values() if m.report)
    )
    return found


@pytest.fixture
def dialogs_dismissed(user):
    def dismiss():
        for each in (QApplication.activeModalWidget(), QApplication.activePopupWidget()):
            if each is not None:
                each.close()
        for each in user.window.findChildren(QDialog):
            each.close()

    timer = QTimer(interval=20, timeout=dismiss)
    timer.start()
    yield
    timer.stop()


def work_something(user, rng, control):
    widget = (
        control.viewport() if isinstance(control, QAbstractItemView | QGraphicsView) else control
    )
    first, second = (
        QPoint(rng.randrange(widget.width() + 1), rng.randrange(widget.height() + 1)) for _ in "ab"
    )
    if isinstance(control, QComboBox):
        index = rng.randrange(control.count() or 1)
        if control.model().flags(control.model().index(index, 0)) & Qt.ItemFlag.ItemIsEnabled:
            user.choose(control, control.itemText(index))
    elif isinstance(control, QLineEdit):
        if control.accessibleName() not in ("Scheduler", "Search commands"):
            control.clear()
            QTest.keyClicks(
                control, rng.choice(["", "", "", "1", "2", "3", "0.5", "-1", "3x2", "<b>"])
            )
    elif isinstance(control, QAbstractButton):
        if control.text() not in AVOIDED:
            control.click()
    else:
        QTest.mousePress(widget, LEFT, pos=first)
        if rng.random() < 0.3:
            QTest.mouseMove(widget, second)
        QTest.mouseRelease(widget, LEFT, pos=second if rng.random() < 0.3 else first)


def controls(user):
    found = user.window.findChildren(QWidget)
    return [
        each
        for each in found
        if isinstance(each, CONTROLS) and each.isVisible() and each.isEnabled()
    ]


def test_every_control_with_no_data(user, faults, dialogs_dismissed):
    for title in PAGES:
        user.workspace.layout.show_tab(title)
        wait(30)
        for button in (each for each in controls(user) if isinstance(each, QAbstractButton)):
            if isValid(button):  # A message's buttons go with it.
                work_something(user, random.Random(0), button)
    for action in user.window.actions():
        if action.text() not in AVOIDED and not action.action.name.startswith("example."):
            action.trigger()
    user.settle()
    assert faults == []


def test_2000_random_clicks_and_keys(user, faults, dialogs_dismissed, tmp_path, seed=0):
    rng, sources = (
        random.Random(seed),
        ["example:vowels", small_corpus(tmp_path / "speech"), "example:gaussians"],
    )
    # The examples and methods are many, and would crowd out the other commands.
    rare = "example.", "method."
    actions = [
        each
        for each in user.window.actions()
        if each.text() not in AVOIDED and not each.action.name.startswith(rare)
    ]
    keys = [Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Tab, Qt.Key.Key_Left, Qt.Key.Key_Right]
    trained = set()
    for turn in range(2000):
        if turn % 200 == 0:
            for job in user.workspace.queue.jobs:
                job.stop()
            user.window.files.open([str(rng.choice(sources))])
            user.until(lambda: not user.workspace.data.job)
            user.workspace.settings.show({"method": rng.choice(["som", "lvq", "gmm", "kmeans"])})
            user.workspace.train()
            user.until(lambda: not user.workspace.data.job and not user.workspace.queue.jobs)
        chance = rng.random()
        if chance < 0.15:
            rng.choice(actions).trigger()
        elif chance < 0.25:
            QTest.keyClick(
                rng.choice([c for c in controls(user) if not isinstance(c, QComboBox)]),
                rng.choice(keys),
            )
        else:
            work_something(user, rng, rng.choice(controls(user)))
        wait(8)
        trained |= {run.id for run in user.runs.every if run.model}
        assert not faults, f"Turn {turn}: {faults[0]}"
    assert len(trained) >= 10


def test_an_unexpected_exception_gives_a_report_and_work_goes_on(user, faults):
    user.open("example:vowels")
    QTimer.singleShot(0, lambda: {}["surprise"])
    user.until(lambda: faults)
    user.press("Copy report")
    assert "KeyError" in QApplication.clipboard().text()
    user.press("Close", user.window.banner)
    assert user.train("som").model


def test_a_view_with_no_prototype_in_sight(user, faults):
    user.open("example:vowels")
    user.train("kmeans")
    canvas = user.chart("Codebook").plot.canvas
    canvas.box.setRange(xRange=(900, 901), yRange=(900, 901))
    before = canvas.paints
    canvas.grab()
    wait(10)
    assert canvas.paints > before and not faults


def test_a_model_without_its_data_cannot_be_copied_as_code(user, faults):
    user.open("example:codec")
    assert user.runs.current.model and not user.workspace.actions["run.python"].state.enabled


def test_a_bad_setting_is_named_in_place(user, faults):
    user.open("example:vowels")
    user.fill("som", epochs="many")
    user.press("Train")
    assert "Epochs must be a whole number" in user.messages and not faults and not user.runs.every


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


def test_unsaved_runs_are_offered_after_a_crash(windows, monkeypatch):
    first = windows()
    first.open("example:vowels")
    first.train("som")
    monkeypatch.setattr(first.workspace.project, "close", first.workspace.project.release)
    first.window.shut()
    second = windows()
    second.until(lambda: "1 unsaved run" in second.messages)
    second.press("Recover")
    assert second.chart("Map").scene.layers and second.workspace.document.unsaved


def test_a_second_window_is_refused_and_moved_audio_is_relinked(windows, tmp_path):
    first, second = windows(), windows()
    first.open(small_corpus(tmp_path / "speech"))
    first.train("som")
    first.workspace.document.save(path := tmp_path / "a.phonotope")
    first.settle()
    second.open(path)
    assert "another Phonotope window" in second.messages
    first.window.shut()
    shutil.move(tmp_path / "speech", tmp_path / "moved")
    second.open(path)
    assert "was not found" in second.messages and second.chart("Map").scene.layers
    second.answer(tmp_path / "moved")
    second.press("Relink…")
    second.settle()
    assert second.window.strip.state.answers is not None and "not found" not in second.messages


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
