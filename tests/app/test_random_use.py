"""No click or key, in any order, may end in a fault of the program."""

import os
import random
import tempfile
from contextlib import suppress
from pathlib import Path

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
    QFileDialog,
    QGraphicsView,
    QLineEdit,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from phonotope.errors import InputError
from phonotope_app.main_window.tabs import PAGES
from phonotope_app.strip.views.speech_canvas import SpeechCanvas
from tests.app.driver import LEFT, unwatched_wrappers, wait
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
    SpeechCanvas,
)
# These leave the window, would fetch weights, or take long and outlast the test.
AVOIDED = ("Quit", "Manual", "Download", "Dark theme")
KEYS = [
    getattr(Qt.Key, f"Key_{name}")
    for name in ("Up", "Down", "Left", "Right", "Tab", "Return", "Return", "Delete", "1", "2", "A")
]
SEED = int(os.environ.get("PHONOTOPE_TEST_SEED", "0"))
"""Another seed gives another walk through the window."""
TURNS = 200 if "PHONOTOPE_TEST_SEED" in os.environ else 40
"""From each of ten starts. The walk is long where a seed is given, and short in the suite."""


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


@pytest.fixture
def dialogs_worked(user, tmp_path):
    """Works each dialog a little, and then accepts or cancels it. Files go to a new folder."""
    rng = random.Random(SEED)

    def work():
        if popup := QApplication.activePopupWidget():
            items = [a for a in popup.actions() if a.isEnabled() and a.text() not in AVOIDED]
            if items and rng.random() < 0.7:
                QTimer.singleShot(0, popup, rng.choice(items).trigger)
            popup.close()
        shown = [each for each in user.window.findChildren(QDialog) if each.isVisible()]
        dialog = QApplication.activeModalWidget() or next(iter(shown), None)
        if isinstance(dialog, QFileDialog):
            answer_file_dialog(dialog, tmp_path)
        elif dialog and rng.random() < 0.8 and (found := controls(dialog)):
            control = rng.choice(found)
            QTimer.singleShot(0, control, lambda: work_something(user, rng, control))
        elif dialog:
            dialog.close()

    timer = QTimer(interval=20, timeout=work)
    timer.start()
    yield
    timer.stop()


def answer_file_dialog(dialog, tmp_path):
    """Whatever is saved goes into a new folder, and no file is opened."""
    saving = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
    if saving or dialog.fileMode() == QFileDialog.FileMode.Directory:
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        dialog.findChild(QLineEdit, "fileNameEdit").setText(
            str(folder / "out" if saving else folder)
        )
        dialog.accept()
    else:
        dialog.close()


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
            if rng.random() < 0.5:
                QTest.keyClick(control, rng.choice(KEYS))
    elif isinstance(control, QAbstractButton):
        if control.text() not in AVOIDED:
            control.click()
    else:
        QTest.mousePress(widget, LEFT, pos=first)
        if rng.random() < 0.3:
            QTest.mouseMove(widget, second)
        QTest.mouseRelease(widget, LEFT, pos=second if rng.random() < 0.3 else first)
        if rng.random() < 0.5 and isValid(control):
            QTest.keyClick(control, rng.choice(KEYS))


def controls(within):
    found = within.findChildren(QWidget)
    return [
        each
        for each in found
        if isinstance(each, CONTROLS) and each.isVisible() and each.isEnabled()
    ]


def test_every_control_with_no_data(user, faults, dialogs_dismissed):
    for title in PAGES:
        user.workspace.layout.show_tab(title)
        wait(30)
        for button in (each for each in controls(user.window) if isinstance(each, QAbstractButton)):
            if isValid(button):  # A message's buttons go with it.
                work_something(user, random.Random(0), button)
    for action in user.window.actions():
        if action.text() not in AVOIDED and not action.action.name.startswith("example."):
            action.trigger()
    user.settle()
    assert faults == []


def begin(user, rng, source, command):
    """Train on a source, and give a command that opens one of the views."""
    workspace = user.workspace

    def idle():
        return not workspace.queue.jobs and user.window.labels.labelling.idle

    for job in workspace.queue.jobs:
        job.stop()
    user.window.files.open([str(source)])
    user.until(lambda: not workspace.data.job)
    workspace.settings.show({"method": rng.choice(["som", "lvq", "gmm", "kmeans"])})
    user.window.labels.labelling.choose_front_end("mfcc")
    for name in ("edit.defaults", "run.train", command):
        with suppress(InputError):
            workspace.actions[name].trigger()
        user.until(idle)


def test_random_clicks_and_keys(user, faults, dialogs_worked, tmp_path):
    rng, speech = random.Random(SEED), small_corpus(tmp_path / "speech", each=2)
    # The examples, methods and lessons are many, and would crowd out the other commands.
    rare = "example.", "method.", "lesson."
    actions = [
        each
        for each in user.window.actions()
        if each.text() not in AVOIDED and not each.action.name.startswith(rare)
    ]
    views = "view.map", "view.rows", "view.compare", "view.scores", "view.live"
    starts = [(speech, each) for each in (*views, "data.vowels", "label.ask", "label.check")]
    starts += [("example:vowels", "view.codebook"), ("example:gaussians", "view.rows")]
    rng.shuffle(starts)
    trained, worked = set(), set()
    for turn in range(TURNS * len(starts)):
        if fresh := turn % TURNS == 0:
            begin(user, rng, *starts.pop())
        user.until(lambda: not QApplication.activeModalWidget())
        with suppress(InputError):  # The app shows these as messages.
            if not fresh and rng.random() < 0.12:
                rng.choice(actions).trigger()
            else:
                # The side panels have most of the controls, and would crowd out the views.
                part = rng.choice([user.window, user.window, user.tabs, user.window.strip])
                part = user.tabs.front if fresh else part  # So that no view is missed.
                control = rng.choice(controls(part) or controls(user.window))
                worked |= {type(each).__name__ for each in with_parents(control)}
                work_something(user, rng, control)
        wait(8)
        trained |= {run.id for run in user.runs.every if run.model}
        assert not faults, f"Turn {turn}: {faults[0]}"
        if turn % 20 == 19:
            assert not unwatched_wrappers(), f"Turn {turn}"
    assert len(trained) >= 8
    assert worked >= {
        "RowsView",
        "LabelView",
        "CompareView",
        "LiveView",
        "StripCanvas",
        "DataPanel",
    }


def with_parents(widget):
    while widget is not None:
        yield widget
        widget = widget.parentWidget()
