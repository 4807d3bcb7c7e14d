"""The moment of the current run's training that the views show."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from psygnal import Signal

from phonotope.charts.chart_input import NO_SNAPSHOT
from phonotope.model.snapshot import Snapshot

REPLAY_SECONDS = 2.0


class Timeline:
    moved = Signal()

    def __init__(self) -> None:
        self.snapshots: Sequence[Snapshot] = []
        self.position = 0.0
        self.playing = False
        self.pace: float | None = None
        """Snapshots a second, for slow motion; None plays all in a moment."""
        self._clock = 0.0
        self._seconds = REPLAY_SECONDS

    @property
    def last(self) -> int:
        return max(0, len(self.snapshots) - 1)

    @property
    def at_end(self) -> bool:
        return self.position >= self.last

    @property
    def snapshot(self) -> Snapshot:
        """The one at `position`. Between two, the prototypes are interpolated."""
        if not self.snapshots:
            return NO_SNAPSHOT
        index, fraction = divmod(self.position, 1)
        here, there = (self.snapshots[min(self.last, int(index) + at)] for at in (0, 1))
        a, b = here.prototypes, there.prototypes
        if not fraction or a is None or b is None or a.shape != b.shape or "moved" in here.arrays:
            return here
        return replace(here, prototypes=a + np.float32(fraction) * (b - a))

    def show(self, snapshots: Sequence[Snapshot], position: float = np.inf) -> None:
        self.snapshots = snapshots
        self.go(position)

    def go(self, position: float) -> None:
        self.position = max(0, min(position, self.last))
        self.playing = False
        self.moved.emit()

    def play(self, seconds: float = REPLAY_SECONDS) -> None:
        self._seconds = seconds
        self.position = 0 if self.at_end else self.position
        self.playing = True
        self._clock = time.monotonic()
        self.moved.emit()

    def hold(self) -> None:
        """Leave the time since the last tick out of a replay."""
        self._clock = time.monotonic()

    def tick(self) -> None:
        if self.playing:
            previous_tick = self._clock
            self._clock = time.monotonic()
            pace = self.pace or max(self.last / self._seconds, 4)
            self.position = min(self.last, self.position + pace * (self._clock - previous_tick))
            self.playing = not self.at_end
            self.moved.emit()
