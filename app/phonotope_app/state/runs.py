"""The project's runs: training them, choosing one, and the selection within it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from phonotope.arrays import Floats
from phonotope.charts.chart_input import Selection, ViewState
from phonotope.errors import InputError
from phonotope.jobs import training
from phonotope.jobs.history import History
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.plugin import Method, registry
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.state.events import Event, Messages
from phonotope_app.state.timeline import REPLAY_SECONDS, Timeline

_BLINK_SECONDS = 0.5
"""A run that ends sooner is replayed, since it was too quick to watch."""


@dataclass(eq=False)
class _Training:
    job: Job
    history: History = field(default_factory=History)
    curves: History = field(default_factory=lambda: History(training.MAX_CURVE_POINTS))
    began: float = field(default_factory=time.monotonic)
    since: float = 0.0
    """When the first snapshot came."""
    following: bool = True


class Runs:
    def __init__(self, queue: Queue, messages: Messages) -> None:
        self._queue, self._messages = queue, messages
        self.every: list[Run] = []
        self.current: Run | None = None
        self.timeline, self.focus = Timeline(), Selection()
        self._training: dict[Run, _Training] = {}
        self._deleted: list[tuple[int, Run]] = []
        self.changed = Event()
        """The list, a name or a run's state."""
        self.edited = Event()
        """Something that is worth saving."""
        self.chosen, self.selection_changed = Event(), Event()
        self.focused = self.selection_changed

    @property
    def selection(self) -> Selection:
        return self.focus

    @property
    def job(self) -> Job | None:
        return self.job_of(self.current)

    def job_of(self, run: Run | None) -> Job | None:
        return self._training[run].job if run in self._training else None

    @property
    def view_state(self) -> ViewState:
        final = self.timeline.at_end and self.current is not None and self.current.model is not None
        return ViewState(self.timeline.snapshot, final, self.selection)

    def reset(self, runs: list[Run], current: Run | None) -> None:
        for run in list(self._training):
            self._abandon(run)
        self.every, self._deleted = runs, []
        self.changed()
        self.choose(current)

    def choose(self, run: Run | None) -> None:
        self.current, self.focus = run, Selection()
        self._messages.clear("run")
        if run is not None and (why := run.error or run.missing_plugin()):
            self._messages.fail("run", f"{run.name}: {why}")
        self.timeline.show(run.history if run else [])
        self.chosen()

    def select(self, focus: Selection) -> None:
        self.focus = focus
        self.focused()

    def add(self, run: Run) -> None:
        self.every.append(run)
        self.changed()
        self.choose(run)
        self.edited()

    def edit(self, run: Run, **fields: str) -> None:
        vars(run).update(fields)
        self.changed()
        self.edited()

    def delete(self, run: Run) -> None:
        place = self.every.index(run)
        self._abandon(run)
        self._deleted.append((place, self.every.pop(place)))
        self.changed()
        if run is self.current:
            self.choose(self.every[min(place, len(self.every) - 1)] if self.every else None)
        self._messages.say("deleted", f"{run.name} was deleted.", Undo=self.undo)
        self.edited()

    def undo(self) -> None:
        self._messages.clear("deleted")
        if self._deleted:
            place, run = self._deleted.pop()
            self.every.insert(place, run)
            self.changed()
            self.choose(run)
            self.edited()

    def train(self, spec: RunSpec, *, paused: bool = False) -> Run:
        spec.chosen_params()
        taken = {run.name for run in self.every}
        names = (f"{spec.method} {number}" for number in range(1, len(taken) + 2))
        run = Run(spec=spec, name=next(name for name in names if name not in taken))
        job = Job(run.name, training.train, spec)
        job.waits_for_warm = True
        job.pause(paused)
        job.on_news, job.on_end = lambda: self._heard(run), lambda: self._ended(run)
        self._training[run] = _Training(job)
        self._queue.add(job)
        self.add(run)
        return run

    def train_from(self, prototypes: Floats, *, paused: bool) -> None:
        """Run the current run again, from these prototypes."""
        assert self.current is not None
        spec, snapshot = self.current.spec, self.timeline.snapshot
        takes = {
            each.name for each in registry.find(Method, spec.method).params if each.takes_array
        }
        if "init" not in takes:
            raise InputError(f"{spec.method} cannot start from given prototypes.")
        given = {"init": prototypes}
        if "init_labels" in takes and "prototype_labels" in snapshot.arrays:
            given["init_labels"] = snapshot.arrays["prototype_labels"]
        if snapshot.lattice is not None:
            spec = replace(spec, params={**spec.params, "shape": snapshot.lattice.shape})
        self.train(replace(spec, params={**spec.params, **given}, start=None), paused=paused)

    def step(self, start: Callable[[], object]) -> None:
        """One snapshot on: in the history, in the worker, or by `start` in a new run."""
        if not self.timeline.at_end:
            self.go(int(self.timeline.position) + 1)
        elif self.job is not None:
            self.job.step()
        else:
            start()

    def go(self, position: float) -> None:
        if self.current in self._training:
            self._training[self.current].following = position >= self.timeline.last
        self.timeline.go(position)

    def _abandon(self, run: Run) -> None:
        if state := self._training.pop(run, None):
            state.job.on_news = state.job.on_end = lambda: None
            state.job.stop()
            run.error = "It was deleted before it had finished."

    def _heard(self, run: Run) -> None:
        state = self._training[run]
        job, (items, state.job.items) = state.job, (state.job.items, [])
        for item in items:
            if isinstance(item, training.Setting):
                run.preprocessing, run.classes = item.preprocessing, item.classes
            else:
                state.curves.add(item)
        if job.snapshot is not None and not (run.history and run.history[-1] is job.snapshot):
            state.history.add(job.snapshot)
            state.since = state.since or time.monotonic()
        run.history, run.curves = state.history.snapshots, state.curves.snapshots
        if run is self.current:
            waiting = self._blinked(state) or not state.following
            self.timeline.show(run.history, self.timeline.position if waiting else len(run.history))

    def _blinked(self, state: _Training) -> bool:
        return not state.job.command.paused and time.monotonic() - state.since < _BLINK_SECONDS

    def _ended(self, run: Run) -> None:
        state = self._training.pop(run)
        job = state.job
        if job.state == "done":
            kept = ("model", "history", "curves", "preprocessing", "classes")
            vars(run).update({name: getattr(job.result, name) for name in kept})
        else:
            run.error = job.error or "It was stopped before it had a model."
            self._messages.job_failed("run", job)
        self.changed()
        if run is self.current:
            replay = job.state == "done" and not job.command.stop and self._blinked(state)
            self.timeline.show(run.history)
            if replay or (self.timeline.pace and not job.command.paused):
                # One who has already waited for the run waits less for its replay.
                self.timeline.play(max(0.4, REPLAY_SECONDS - (time.monotonic() - state.began)))
            self.chosen()
        self.edited()
