"""A warm process with an executor of its own, so that its death fails no other job."""

import threading
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from phonotope.errors import InputError
from phonotope.jobs import control
from phonotope.jobs.control import JobCommand, Status, Stopped
from phonotope.jobs.job import Job

_KILLED = "Its worker process was killed, perhaps by the system for lack of memory."


class Worker:
    """Runs one job at a time. No method waits for the process.

    `wake` is called, on any thread, when `poll` has a finished job to deliver.
    """

    def __init__(self, *, yielding: bool = False, wake: Callable[[], None] = lambda: None) -> None:
        self.job: Job | None = None
        self._yielding, self._wake = yielding, wake
        self._executor: Any = None
        self._asked: JobCommand | None = None

    def begin(self, job: Job) -> None:
        self.job, job.state, self._ended, self._asked = job, "running", False, None
        for _ in range(2):
            if self._executor is None:
                self._launch()
            try:
                self._future: Future[Any] = self._executor.submit(
                    control.run, job.command, *job.call
                )
            except BrokenExecutor:  # It died while idle.
                self.close()
            else:
                # loky keeps the worker's ends of its pipes open here too, so a death in the
                # middle of a message would leave its threads waiting for ever.
                self._executor._call_queue._reader.close()
                self._executor._result_queue._writer.close()
                self._future.add_done_callback(lambda _: self._wake())
                return

    def poll(self, *, ask: bool = True) -> None:
        """Bring the job up to date, and if `ask`, request its next status."""
        if (job := self.job) is None:
            return
        while self._inbox and self.job is job:
            status, last = self._inbox.popleft()
            self._asked = self._asked if last else None
            if status.job == job.command.job:
                self._ended |= last
                job.update(status)
        if self.job is not job:
            return
        if job.kill_requested:
            self.close()
            self._end(job, Stopped())
        elif self._future.done() and (self._ended or self._future.exception()):
            self._end(job, self._future.exception())
        elif ask and self._asked != job.command:
            # One question at a time; only new orders go out before it is answered.
            self._asked = job.command
            with suppress(OSError):
                self._pipe.send(job.command)

    @property
    def processes(self) -> list[int]:
        return list(getattr(self._executor, "_processes", None) or ())

    @property
    def alive(self) -> bool:
        """If not, the next job gets a new process, which remembers nothing."""
        return self._executor is not None and self._executor._flags.broken is None

    def close(self) -> None:
        if self._executor is None:
            return
        for number in self.processes:
            with suppress(psutil.Error):
                control.end_children(process := psutil.Process(number))
                process.kill()
        self._executor.shutdown(wait=False, kill_workers=True)
        self._executor = None
        self._far_end.close()

    def _launch(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor
        from joblib.externals.loky.backend import get_context

        self._pipe, self._far_end = get_context().Pipe()
        self._inbox: deque[tuple[Status, bool]] = deque()
        start = partial(control.start, yielding=self._yielding)
        self._executor = ProcessPoolExecutor(1, initializer=start, initargs=(self._far_end,))
        threading.Thread(target=self._listen, args=[self._pipe, self._inbox], daemon=True).start()

    def _listen(self, pipe: Any, inbox: deque[tuple[Status, bool]]) -> None:
        with suppress(EOFError, OSError), pipe:
            while True:
                inbox.append(message := pipe.recv())
                if message[1]:
                    self._wake()

    def _end(self, job: Job, error: BaseException | None) -> None:
        self.job = None
        job.state = "done" if error is None else "stopped" if type(error) is Stopped else "failed"
        if error is None:
            job.result = self._future.result()
        elif isinstance(error, BrokenExecutor):
            job.error = _KILLED
            self.close()
        elif isinstance(error, MemoryError):
            job.error = "The computer ran out of memory."
        elif isinstance(error, InputError | OSError):
            job.error = str(error)
        elif job.state == "failed":
            job.error = f"{type(error).__name__}: {error}"
            job.trace = "".join(traceback.format_exception(error))
        job.on_end()
