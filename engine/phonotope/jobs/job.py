"""One piece of work, as its watcher sees it."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from phonotope.jobs.control import JobCommand, Status
from phonotope.plugin.snapshot import Snapshot

State = Literal["waiting", "running", "done", "stopped", "failed"]

_numbers = itertools.count(1)
_PACE_SECONDS = 20.0


class Job:
    """`work(control, *arguments)` runs in a worker; the fields change only when it is polled."""

    def __init__(self, title: str, work: Callable[..., Any], *arguments: Any) -> None:
        self.title, self.call = title, (work, *arguments)
        self.command = JobCommand(next(_numbers))
        self.state: State = "waiting"
        self.share, self.text, self.compiling = 0.0, "", False
        self.snapshot: Snapshot | None = None
        self.items: list[Any] = []
        self.result: Any = None
        self.error = ""
        """The cause, in words for the user."""
        self.trace = ""
        """Set where the cause is a fault of the program."""
        self.kill_requested = False
        self.waits_for_warm = False
        """A worker that is warming up will be ready for it sooner than a cold one."""
        self.on_news: Callable[[], None] = lambda: None
        self.on_end: Callable[[], None] = lambda: None
        self._pace: deque[tuple[float, float]] = deque()

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def pause(self, paused: bool = True) -> None:
        self.command = replace(self.command, paused=paused)
        self._pace.clear()

    def step(self) -> None:
        self.command = replace(self.command, paused=True, steps=self.command.steps + 1)

    def stop(self) -> None:
        """Asks it to end with what it has. Asked twice, its worker is ended."""
        self.kill_requested, self.command = self.command.stop, replace(self.command, stop=True)

    @property
    def seconds_left(self) -> float | None:
        """Of the present phase, at the pace of its last seconds; None until there is a pace."""
        if len(self._pace) < 2 or self.command.paused:
            return None
        (then, before), now = self._pace[0], time.monotonic()
        return (1 - self.share) * (now - then) / (self.share - before) if now - then > 1 else None

    def update(self, status: Status) -> None:
        now = time.monotonic()
        if status.share < self.share or status.compiling:
            self._pace.clear()
        if status.share != self.share:
            self._pace.append((now, status.share))
        while len(self._pace) > 2 and now - self._pace[0][0] > _PACE_SECONDS:
            self._pace.popleft()
        self.share, self.text, self.compiling = status.share, status.text, status.compiling
        self.snapshot = status.snapshot or self.snapshot
        self.items += status.items
        if status.snapshot or status.items:
            self.on_news()
