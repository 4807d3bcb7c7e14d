"""The main loop of a worker process.

The main thread runs one job after another. A second thread answers the parent's commands, so a
busy parent delays no work, and a busy job still reports its progress.
"""

import os
import queue
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Literal, NoReturn

import psutil

from phonotope.base import garbage, logs
from phonotope.errors import InputError
from phonotope.jobs.control import JobControl, Status, Stopped
from phonotope.numerics.kernels.optional import defer_compiling


@dataclass(frozen=True)
class JobOutcome:
    """How a job ended. The fields are those of `Job`."""

    state: Literal["done", "stopped", "failed"]
    result: Any = None
    error: str = ""
    trace: str = ""

    @classmethod
    def of_error(cls, error: BaseException) -> "JobOutcome":
        if isinstance(error, Stopped):
            return cls("stopped")
        if isinstance(error, MemoryError):
            return cls("failed", error="The computer ran out of memory.")
        if isinstance(error, InputError | OSError):
            return cls("failed", error=str(error))
        trace = "".join(traceback.format_exception(error))
        return cls("failed", error=f"{type(error).__name__}: {error}", trace=trace)


def pickled(value: Any) -> bytes:
    """`value` in loky's pickle format, which also handles lambdas and local functions."""
    from joblib.externals.loky.backend.reduction import dumps

    return bytes(dumps(value))


def serve(pipe: Connection, low_priority: bool) -> NoReturn:
    """Run jobs until the parent closes the pipe or dies.

    The parent sends (JobCommand, call). `call` is a pickled (function, *arguments) that starts a
    job, or None to ask for its status. The replies are (Status, JobOutcome), with None for
    the outcome while the job runs.
    """
    logs.start_in_worker()
    garbage.collect_seldom()
    defer_compiling(True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    if low_priority:
        with suppress(psutil.Error):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))
    _Server(pipe).run()


class _Server:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._control = JobControl()
        self._calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._sending = threading.Lock()
        self._send_error: Exception | None = None

    def run(self) -> NoReturn:
        threading.Thread(target=self._answer_commands, daemon=True).start()
        while True:
            self._run_job(self._calls.get())

    def _run_job(self, call: bytes) -> None:
        from joblib.externals.loky.backend.reduction import loads

        try:
            work, *arguments = loads(call)
            outcome = JobOutcome("done", work(self._control, *arguments))
        except BaseException as error:  # Even a plugin's sys.exit() fails only its own job.
            outcome = JobOutcome.of_error(error)
        with self._sending, suppress(OSError):
            if self._send_error is not None:
                outcome = JobOutcome.of_error(self._send_error)
            self._send(self._control.take_status(), outcome)
            self._send_error = None

    def _send(self, status: Status, outcome: JobOutcome | None) -> None:
        try:
            message = pickled((status, outcome))
        except Exception as error:
            # A job whose partial results cannot be sent fails when it ends.
            self._send_error = error
            message = pickled((Status(status.job), outcome and JobOutcome.of_error(error)))
        self._pipe.send_bytes(message)

    def _answer_commands(self) -> NoReturn:
        with suppress(EOFError, OSError):
            while True:
                command, call = self._pipe.recv()
                with self._sending:
                    if call is None:
                        self._send(self._control.take_status(command), None)
                    else:
                        self._control.begin(command)
                        self._calls.put(call)
        # The parent is gone, however it ended.
        kill_children(psutil.Process())
        os._exit(0)


def kill_children(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def exit_with_parent(parent: int) -> None:
    """End this process when `parent` ends. For joblib's pool, whose workers would not notice."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
