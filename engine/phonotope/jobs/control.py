"""What a job's function sees of its worker: progress reports, pausing, and lasting state."""

import os
import threading
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from phonotope.model.snapshot import Snapshot

Service = TypeVar("Service")


class Stopped(BaseException):
    """Raised inside a job that was told to stop. No `except Exception` swallows it."""


@dataclass(frozen=True)
class JobCommand:
    """What the parent process wants of a job. Sending one also asks for the job's status."""

    job: int
    """The job's serial number."""
    running_jobs: int = 1
    """How many jobs divide the cores among them, this one included."""
    paused: bool = False
    steps: int = 0
    """How often Step has been pressed."""
    stop: bool = False


@dataclass
class Status:
    """A job's progress, as it is sent to the parent process."""

    job: int = 0
    fraction: float = 0.0
    """How much of the current phase is done, from 0 to 1."""
    text: str = ""
    snapshot: Snapshot | None = None
    """The latest snapshot, unless an earlier status carried it."""
    partial_results: list[Any] = field(default_factory=list)
    """The partial results given since the last status."""
    compiling: bool = False


class JobControl:
    """The first argument of every job's function. A worker process has one, for all its jobs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._command, self._status = JobCommand(0), Status()
        self._steps_taken, self._stepping = 0, False
        self._running_jobs = 1
        self._services: dict[type, Any] = {}
        self._compilations = 0
        self._watching_compiler = False

    def service(self, kind: type[Service]) -> Service:
        """This process's instance of `kind`, made on first use with no arguments.

        A service holds what must last from one job to the next, such as a loaded dataset.
        """
        if kind not in self._services:
            self._services[kind] = kind()
        found: Service = self._services[kind]
        return found

    def report(self, fraction: float, text: str) -> None:
        """Record progress (a `Report`). Raises Stopped if the job was told to stop."""
        with self._changed:
            self._status.fraction, self._status.text = fraction, text
        if self._command.stop:
            raise Stopped
        if self._command.running_jobs != self._running_jobs:
            self._running_jobs = self._command.running_jobs
            _divide_cores(self._running_jobs)

    def send_partial(self, item: Any) -> None:
        """Send the parent a partial result, which appears in `Job.partial_results`."""
        with self._changed:
            self._status.partial_results.append(item)

    def publish(self, snapshot: Snapshot, *, new: bool) -> None:
        """Offer a snapshot to the parent process, and wait here while the job is paused.

        A snapshot that is not `new` only reports progress, so the Step button runs on past it.
        """
        with self._changed:
            self._status.fraction, self._status.text = snapshot.progress, snapshot.caption
            if new:
                self._status.snapshot, self._stepping = snapshot, False
            if not self._stepping and snapshot.progress < 1:
                self._changed.wait_for(self._may_continue)
                self._stepping = self._command.paused
                self._steps_taken = self._steps_taken + 1 if self._stepping else self._command.steps
        self.report(snapshot.progress, snapshot.caption)

    def watch_compiler(self) -> None:
        """From now on, each status says whether numba is compiling. This imports numba."""
        from numba.core import event

        control = self

        class Listener(event.Listener):  # type: ignore[misc]
            def on_start(self, _: Any) -> None:
                control._compilations += 1

            def on_end(self, _: Any) -> None:
                control._compilations -= 1

        if not self._watching_compiler:
            self._watching_compiler = True
            event.register("numba:compile", Listener())

    def begin(self, command: JobCommand) -> None:
        """Reset the status for a new job. Only the worker process's own loop calls this."""
        with self._changed:
            self._command = command
            self._status, self._steps_taken, self._stepping = Status(command.job), 0, False

    def take_status(self, command: JobCommand | None = None) -> Status:
        """Apply a command, and return the status. Only the worker process's loop calls this."""
        with self._changed:
            self._command = command or self._command
            self._changed.notify_all()
            status, self._status = (
                self._status,
                replace(self._status, snapshot=None, partial_results=[]),
            )
        return replace(status, compiling=self._compilations > 0)

    def _may_continue(self) -> bool:
        command = self._command
        return not command.paused or command.stop or command.steps > self._steps_taken


def _divide_cores(jobs: int) -> None:
    """Give this process its part of the cores, unless the user has set the number of threads."""
    from phonotope.numerics.kernels.threads import set_thread_count, thread_count

    set_thread_count(None)
    if not os.environ.get("PHONOTOPE_THREADS"):
        set_thread_count(max(1, thread_count() // jobs))
