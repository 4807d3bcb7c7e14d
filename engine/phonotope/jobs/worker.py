"""The one kind of worker process, which serves jobs, the view server and the Live tab."""

import atexit
import logging
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from phonotope.jobs import process
from phonotope.jobs.control import JobCommand, Status
from phonotope.jobs.job import Job
from phonotope.jobs.process import JobOutcome

logger = logging.getLogger(__name__)

_KILLED = "Its worker process was killed, perhaps by the system for lack of memory."


class Worker:
    """Runs one job at a time in a process that stays warm between jobs. No method blocks.

    Each worker has a process of its own, so that its death fails no other job. What must last from
    job to job lives in a service (`Control.service`). `wake` is called, on any thread, when `poll`
    has a finished job to deliver. A `low_priority` worker leaves the processor to the window first.
    """

    def __init__(
        self, *, low_priority: bool = False, wake: Callable[[], None] = lambda: None
    ) -> None:
        self.job: Job | None = None
        self._low_priority, self._wake = low_priority, wake
        self._connection: _Connection | None = None
        self._unanswered: JobCommand | None = None

    @property
    def alive(self) -> bool:
        """False if the next job will get a new process, whose services are empty."""
        return self._connection is not None and self._connection.alive

    @property
    def processes(self) -> list[int]:
        """The id of its process, if it has one."""
        if self._connection is not None and self.alive:
            return [self._connection.pid]
        return []

    def begin(self, job: Job) -> None:
        """Start a job. The worker must be idle."""
        if self._connection is None or not self.alive:
            self.close()
            self._connection = _Connection(self._low_priority, self._wake)
        self.job = job
        job.state = "running"
        self._unanswered = None
        self._connection.send(job.command, job.call)

    def poll(self, *, ask: bool = True) -> None:
        """Bring the job up to date, and if `ask`, request its next status."""
        job, connection = self.job, self._connection
        if job is None or connection is None:
            return
        ended = connection.ended  # Read first: every reply is queued before it turns true.
        while connection.replies and self.job is job:
            status, outcome = connection.replies.popleft()
            if status.job == job.command.job:
                self._unanswered = None
                job.update(status)
                if outcome is not None and self.job is job:
                    self._end(job, outcome)
        if self.job is not job:
            return
        if job.kill_requested or ended:
            self.close()
            killed = JobOutcome("failed", error=_KILLED)
            self._end(job, JobOutcome("stopped") if job.kill_requested else killed)
        elif ask and self._unanswered != job.command:
            # A status is requested only once the last has come, unless the command has changed.
            self._unanswered = job.command
            connection.send(job.command)

    def close(self) -> None:
        """Kill the process, and drop its job without a call to `on_end`."""
        if self._connection is not None:
            self._connection.close()
        self.job = self._connection = None

    def _end(self, job: Job, outcome: JobOutcome) -> None:
        self.job = None
        job.state, job.result = outcome.state, outcome.result
        job.error, job.trace = outcome.error, outcome.trace
        if outcome.state == "failed":
            logger.warning("%s failed: %s", job.title or "A job", outcome.trace or outcome.error)
        job.on_end()


def _start_resource_tracker() -> None:
    """Start loky's process that removes joblib's shared folders after their owner has ended.

    Workers are always ended by killing, so this removal is usual, and no leak to warn of.
    """
    from joblib.externals.loky.backend import resource_tracker

    sys.warnoptions.append(option := "ignore:resource_tracker:UserWarning")  # It inherits these.
    try:
        resource_tracker.ensure_running()
    finally:
        sys.warnoptions.remove(option)


class _Connection:
    """A worker process and its pipe. One thread pickles and sends, and another receives."""

    def __init__(self, low_priority: bool, wake: Callable[[], None]) -> None:
        # Unlike multiprocessing's processes, loky's do not run the user's main script again.
        from joblib.externals.loky.backend import get_context

        self.replies: deque[tuple[Status, JobOutcome | None]] = deque()
        self.ended = self._closed = False
        self._wake = wake
        self._outbox: queue.SimpleQueue[tuple[JobCommand, Any] | None] = queue.SimpleQueue()
        _start_resource_tracker()
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        with far_end:  # With no copy left here, the process's death reads as the end of the pipe.
            self._process = context.Process(target=process.serve, args=(far_end, low_priority))
            self._process.start()
        self.pid: int = self._process.pid
        logger.debug("Started worker process %d", self.pid)
        atexit.register(self.close)  # Or the interpreter would wait for the process for ever.
        self._sender = threading.Thread(target=self._send_commands, daemon=True)
        self._sender.start()
        threading.Thread(target=self._receive_replies, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self.ended and bool(self._process.is_alive())

    def send(self, command: JobCommand, call: tuple[Any, ...] | None = None) -> None:
        self._outbox.put((command, call))

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closed = True
        if self._process.is_alive():
            with suppress(psutil.Error):
                process.kill_children(running := psutil.Process(self.pid))
                running.kill()

    def _send_commands(self) -> None:
        while (message := self._outbox.get()) is not None:
            command, call = message
            try:
                payload = call and process.pickled(call)
            except Exception as error:
                self._deliver(Status(command.job), JobOutcome.of_error(error))
                continue
            with suppress(OSError):
                self._pipe.send((command, payload))

    def _receive_replies(self) -> None:
        try:
            while True:
                self._deliver(*self._pipe.recv())
        except (EOFError, OSError):
            logger.debug("Worker process %d has ended", self.pid)
        except Exception:
            logger.exception("A reply from worker process %d could not be read", self.pid)
            self.close()
        self.ended = True
        if not self._closed:  # The window that `wake` calls may be gone.
            self._wake()
        self._outbox.put(None)
        self._sender.join()
        self._pipe.close()
        self._process.join()

    def _deliver(self, status: Status, outcome: JobOutcome | None) -> None:
        self.replies.append((status, outcome))
        if outcome is not None:
            self._wake()
