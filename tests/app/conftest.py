import sys
import threading

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.app import forked_workers
from tests.app.driver import Driver, UnansweredDialogs, wait
from tests.app.session import Session, ThreadConnection
from tests.helpers import workers_of


def _workers():
    return workers_of(psutil.Process()) | forked_workers.running()


@pytest.fixture
def cold_workers():
    """A test that asks for this gets workers that start as they do in the product."""


@pytest.fixture
def windows(qapp, qtbot, tmp_path, monkeypatch, request):
    """Opens windows. A test fails if one of their workers or threads outlives them."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    if forked_workers.AVAILABLE and "cold_workers" not in request.fixturenames:
        monkeypatch.setattr("joblib.externals.loky.backend.get_context", forked_workers.get_context)
    opened, before = [], {*threading.enumerate(), *_workers()}

    def leaked():
        threads = (each for each in threading.enumerate() if not each.name.startswith("kernel"))
        return {*threads, *_workers()} - before

    unanswered = UnansweredDialogs()
    yield lambda: opened.append(Driver()) or opened[-1]
    unanswered.timer.stop()
    for driver in opened:
        driver.window.shut()
        driver.window.deleteLater()
    for _ in range(1000):
        wait(10)
        if not leaked():
            break
    assert not leaked()
    assert not unanswered.titles


@pytest.fixture
def user(windows):
    return windows()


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
def sessions(tmp_path, monkeypatch):
    """Opens workspaces that have no window."""
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("phonotope.jobs.worker._Connection", ThreadConnection)
    # Both would change the whole process, which later tests share.
    monkeypatch.setattr("phonotope.jobs.control._divide_cores", lambda jobs: None)
    monkeypatch.setattr("phonotope.jobs.control.JobControl.watch_compiler", lambda control: None)
    opened = []

    def open_session():
        opened.append(Session())
        return opened[-1]

    yield open_session
    for session in opened:
        session.close()


@pytest.fixture
def session(sessions):
    return sessions()
