"""Pausing, stepping, replaying and stopping the current run."""

from collections.abc import Callable

from phonotope_app.state.runs import Runs


class Transport:
    """`start_paused` begins a new run that waits for its first step."""

    def __init__(self, runs: Runs, start_paused: Callable[[], object]) -> None:
        self._runs = runs
        self._timeline = runs.timeline
        self._start_paused = start_paused

    @property
    def moving(self) -> bool:
        job = self._runs.job
        if job:
            return not job.command.paused
        return self._timeline.playing

    @property
    def ended(self) -> bool:
        return self._runs.job is None and self._timeline.at_end

    @property
    def next_phase(self) -> str:
        """What a step would do, such as "assign"; empty unless the run is held midway."""
        held = self._timeline.snapshots and not (self.moving or self.ended)
        if held:
            return self._timeline.snapshot.next_phase
        return ""

    def toggle(self) -> None:
        job, timeline = self._runs.job, self._timeline
        if job is not None:
            job.pause(not job.command.paused)
            self._runs.go(timeline.last)
        elif timeline.playing:
            timeline.go(int(timeline.position))
        else:
            timeline.play()

    def step(self) -> None:
        """One snapshot on: in the history, in the worker, or in a new run."""
        if not self._timeline.at_end:
            self._runs.go(int(self._timeline.position) + 1)
        elif self._runs.job is not None:
            self._runs.job.step()
        else:
            self._start_paused()

    def step_back(self) -> None:
        if self._runs.job is not None:
            self._runs.job.pause()
        self._runs.go(round(self._timeline.position) - 1)

    def stop(self) -> None:
        if self._runs.job is not None:
            self._runs.job.stop()
        self._runs.go(self._timeline.last)
