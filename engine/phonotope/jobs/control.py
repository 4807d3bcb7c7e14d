"""The worker's end of a job. A thread answers the watcher, so that a slow one delays no work."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any

import psutil

from phonotope.plugin.snapshot import Snapshot


class Stopped(BaseException):
    """Raised inside a job that was told to stop. No `except Exception` swallows it."""


@dataclass(frozen=True)
class JobCommand:
    """All that the watcher wants of a job. Each sending also asks for its status."""

    job: int
    threads: int | None = None
    paused: bool = False
    steps: int = 0
    """How often Step was pressed."""
    stop: bool = False


@dataclass
class Status:
    job: int = 0
    share: float = 0.0
    text: str = ""
    snapshot: Snapshot | None = None
    """The latest, unless it was sent before."""
    items: list[Any] = field(default_factory=list)
    """All that the job gave out since the last status."""
    compiling: bool = False


class Control:
    """The first argument of every job's function."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._orders, self._status = JobCommand(0), Status()
        self._steps, self._stepping = 0, False
        self._threads: int | None = None
        self.compiling = 0

    def report(self, share: float, text: str) -> None:
        """A `Report`, which raises Stopped."""
        with self._changed:
            self._status.share, self._status.text = share, text
        if self._orders.stop:
            raise Stopped
        if self._orders.threads != self._threads:
            from phonotope.kernels.threads import set_thread_count

            set_thread_count(threads := self._orders.threads)
            self._threads = threads

    def give(self, item: Any) -> None:
        """Hand the watcher a result that comes before the end."""
        with self._changed:
            self._status.items.append(item)

    def show(self, snapshot: Snapshot, *, new: bool) -> None:
        """Waits here while paused. A step lasts until the next snapshot that is `new`."""
        with self._changed:
            self._status.share, self._status.text = snapshot.progress, snapshot.phase
            if new:
                self._status.snapshot, self._stepping = snapshot, False
            if not self._stepping and snapshot.progress < 1:
                self._changed.wait_for(self._may_go_on)
                self._stepping = self._orders.paused
                self._steps = self._steps + 1 if self._stepping else self._orders.steps
        self.report(snapshot.progress, snapshot.phase)

    def _may_go_on(self) -> bool:
        return not self._orders.paused or self._orders.stop or self._orders.steps > self._steps

    def begin(self, command: JobCommand) -> None:
        with self._changed:
            self._orders = self._orders if self._orders.job == command.job else command
            self._status, self._steps, self._stepping = Status(command.job), 0, False

    def take(self, command: JobCommand | None = None) -> Status:
        with self._changed:
            self._orders = command if command and command.job >= self._orders.job else self._orders
            self._changed.notify_all()
            status, self._status = self._status, replace(self._status, snapshot=None, items=[])
        return replace(status, compiling=self.compiling > 0)


_control = Control()
_sending = threading.Lock()
_pipes: list[Connection] = []


def start(pipe: Connection, *, yielding: bool) -> None:
    """Set a new worker up. A `yielding` one leaves the processor to the window first."""
    from joblib.externals.loky import process_executor

    # loky would take a loaded dataset for a leak, and replace the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if yielding:
        with suppress(psutil.Error):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))
    _pipes.append(pipe)
    threading.Thread(target=_answer, args=[pipe], daemon=True).start()


def run(command: JobCommand, work: Callable[..., Any], *arguments: Any) -> Any:
    _control.begin(command)
    try:
        return work(_control, *arguments)
    finally:
        # Items that nobody has asked for yet arrive before the result.
        with _sending:
            _pipes[0].send((_control.take(), True))


def _answer(pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            command = pipe.recv()
            with _sending:
                pipe.send((_control.take(command), False))
    # The window is gone, however it ended.
    end_children(psutil.Process())
    os._exit(0)


def end_with(parent: int) -> None:
    """For a worker in a shared pool, which has no pipe to tell it that its parent was killed."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def end_children(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


_listeners: list[Any] = []


def watch_compiler() -> None:
    """From now on, a status says when numba is compiling."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            _control.compiling += 1

        def on_end(self, _: Any) -> None:
            _control.compiling -= 1

    if not _listeners:
        _listeners.append(Listener())
        event.register("numba:compile", _listeners[0])
