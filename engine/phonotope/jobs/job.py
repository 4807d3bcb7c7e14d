"""One piece of work, as the parent process sees it."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from phonotope.jobs.control import JobCommand, Status
from phonotope.model.snapshot import Snapshot

State = Literal["waiting", "running", "done", "stopped", "failed"]

_numbers = itertools.count(1)
_ESTIMATE_SECONDS = 20.0


class Job:
    """A call of `work(control, *arguments)` in a worker process, with its progress and result.

    The fields change only when the worker is polled, so reading them needs no lock.
    """

    def __init__(self, title: str, work: Callable[..., Any], *arguments: Any) -> None:
        self.title, self.call = title, (work, *arguments)
        self.command = JobCommand(next(_numbers))
        self.state: State = "waiting"
        self.fraction, self.text, self.compiling = 0.0, "", False
        """How much of the current phase is done (0 to 1), and that phase's name."""
        self.snapshot: Snapshot | None = None
        self.partial_results: list[Any] = []
        """What the job has sent with `JobControl.send_partial`."""
        self.result: Any = None
        self.error = ""
        """The cause, in words for the user."""
        self.trace = ""
        """The traceback, if the cause is a bug and not bad input."""
        self.kill_requested = False
        self.waits_for_warm = False
        """Whether to wait for a worker that is warming up, rather than start a cold one."""
        self.urgent = False
        """A short job that someone is waiting for, which starts even if every slot is taken."""
        self.on_partial_result: Callable[[], None] = lambda: None
        """Called when a snapshot or partial results have arrived."""
        self.on_end: Callable[[], None] = lambda: None
        self._progress: deque[tuple[float, float]] = deque()

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def pause(self, paused: bool = True) -> None:
        self.command = replace(self.command, paused=paused)
        self._progress.clear()

    def step(self) -> None:
        """Let a paused job run to its next snapshot."""
        self.command = replace(self.command, paused=True, steps=self.command.steps + 1)

    def stop(self) -> None:
        """Ask the job to end with what it has. A second call kills its worker process."""
        self.kill_requested, self.command = self.command.stop, replace(self.command, stop=True)

    @property
    def seconds_left(self) -> float | None:
        """An estimate for the current phase from its recent progress; None if it is too early."""
        if len(self._progress) < 2 or self.command.paused:
            return None
        (then, fraction_then), now = self._progress[0], time.monotonic()
        if now - then <= 1:
            return None
        return (1 - self.fraction) * (now - then) / (self.fraction - fraction_then)

    def update(self, status: Status) -> None:
        """Take in a status from the worker."""
        now = time.monotonic()
        if status.fraction < self.fraction or status.compiling:
            self._progress.clear()
        if status.fraction != self.fraction:
            self._progress.append((now, status.fraction))
        while len(self._progress) > 2 and now - self._progress[0][0] > _ESTIMATE_SECONDS:
            self._progress.popleft()
        self.fraction, self.text, self.compiling = status.fraction, status.text, status.compiling
        self.snapshot = status.snapshot or self.snapshot
        self.partial_results += status.partial_results
        if status.snapshot or status.partial_results:
            self.on_partial_result()
