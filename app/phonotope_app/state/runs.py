"""The project's runs: training them, choosing one, and the selection within it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from psygnal import Signal

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.base.descriptors import Method
from phonotope.charts.chart_input import Selection, ViewState
from phonotope.errors import InputError
from phonotope.jobs import training
from phonotope.jobs.history import History
from phonotope.jobs.job import Job
from phonotope.jobs.queue import Queue
from phonotope.model.snapshot import Snapshot
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope_app.state.messages import Messages
from phonotope_app.state.timeline import REPLAY_SECONDS, Timeline
from phonotope_app.state.undo import UndoStack
from phonotope_app.state.wording import run_name

_MIN_WATCHABLE_SECONDS = 0.5
"""A run that ends sooner is replayed, since it was too quick to watch."""
STOPPED = "It was stopped before it had a model."
"""The `error` of a run in which nothing went wrong."""
MAX_PAUSED_RUNS = 3
"""Each keeps a process and its data in memory."""


def given_start(spec: RunSpec, snapshot: Snapshot, prototypes: Floats) -> dict[str, Any]:
    """The parameters that start a run from these prototypes, which replace the snapshot's."""
    method = registry.find(Method, spec.method)
    takes = {param.name for param in method.params if param.takes_array}
    if "init" not in takes:
        raise InputError(f"{method.title or method.name} cannot start from given prototypes.")
    params: dict[str, Any] = {"init": prototypes}
    if "init_labels" in takes and "prototype_labels" in snapshot.arrays:
        params["init_labels"] = snapshot.arrays["prototype_labels"]
    if snapshot.lattice is not None:
        params["shape"] = snapshot.lattice.shape
    return params


@dataclass(eq=False)
class _Training:
    """What is known of a run only while it trains."""

    job: Job
    speech: bool
    history: History = field(default_factory=History)
    curves: History = field(default_factory=lambda: History(training.MAX_CURVE_POINTS))
    queued_at: float = field(default_factory=time.monotonic)
    watched_since: float = 0.0
    following: bool = True
    """Whether the views keep to the latest snapshot."""
    replay_seconds: float | None = None
    """How long its replay is to last, if not the usual `REPLAY_SECONDS`."""

    @property
    def too_quick(self) -> bool:
        seconds = time.monotonic() - self.watched_since
        watchable = _MIN_WATCHABLE_SECONDS if self.replay_seconds is None else REPLAY_SECONDS
        return not self.job.command.paused and seconds < watchable


class Runs:
    changed = Signal()
    """The list of runs has changed, or a run's name, note or state."""
    chosen = Signal()
    """Another run is current, the current one has finished, or it is shown on other data."""
    selection_changed = Signal()
    added = Signal(Run)
    finished = Signal(Run)

    def __init__(self, queue: Queue, messages: Messages, undo: UndoStack) -> None:
        self._queue, self._messages, self._undo = queue, messages, undo
        self.every: list[Run] = []
        self.current: Run | None = None
        self.timeline, self.selection = Timeline(), Selection()
        self._training: dict[Run, _Training] = {}

    @property
    def job(self) -> Job | None:
        """The job that is training the current run, if there is one."""
        return self.job_of(self.current)

    def job_of(self, run: Run | None) -> Job | None:
        return self._training[run].job if run in self._training else None

    @property
    def view_state(self) -> ViewState:
        final = self.timeline.at_end and self.current is not None and self.current.model is not None
        return ViewState(self.timeline.snapshot, final, self.selection)

    def reset(self, runs: list[Run]) -> None:
        for state in self._training.values():
            state.job.on_partial_result = state.job.on_end = lambda: None
            state.job.stop()
        self.every, self._training = runs, {}
        self.choose(None)
        self.changed.emit()

    def choose(self, run: Run | None) -> None:
        self.current, self.selection = run, Selection()
        self._messages.clear("run")
        if run is not None and (why := run.error or run.missing_plugin()):
            self._messages.fail("run", f"{run.name}: {why}")
        self.timeline.show(run.history if run else [])
        self.chosen.emit()

    def redraw_on_other_data(self) -> None:
        """Redraw the views on other data, and clear the selection, which means nothing there."""
        self.selection = Selection()
        self.chosen.emit()

    def select(self, selection: Selection) -> None:
        self.selection = selection
        self.selection_changed.emit()

    def add(self, run: Run) -> None:
        insert = partial(self._insert, run, len(self.every))
        self._undo.do("add run", insert, partial(self._remove, run, self.current))
        self.added.emit(run)

    def rename(self, run: Run, name: str) -> None:
        if name and name != run.name:
            self._undo.assign("rename", run, {"name": name}, self.changed.emit)

    def set_note(self, run: Run, note: str) -> None:
        self._undo.assign("note", run, {"note": note}, self.changed.emit, merge_key=(run, "note"))

    def delete(
        self,
        run: Run,
        deleted: Callable[[], object] = lambda: None,
        restored: Callable[[], object] = lambda: None,
    ) -> None:
        """`deleted` is called after the deletion and each redo, and `restored` after an undo."""
        index = self.every.index(run)
        neighbour = next(iter(self.every[index + 1 :] or self.every[:index][-1:]), None)

        def remove() -> None:
            self._remove(run, neighbour)
            deleted()

        def restore() -> None:
            self._insert(run, index)
            restored()

        self._undo.do("delete run", remove, restore)

    def train(self, spec: RunSpec, dataset: str | None, speech: bool, *, paused: bool) -> Run:
        """Queue a run. `dataset` is the id of the project's dataset that `spec` reads."""
        self._stop_oldest_paused(MAX_PAUSED_RUNS - paused)
        run = Run(spec=spec, name=run_name(spec, speech, self.every), dataset=dataset)
        job = Job(run.name, training.train, spec)
        job.waits_for_warm = True
        job.pause(paused)
        job.on_partial_result, job.on_end = (
            partial(self._progressed, run),
            partial(self._ended, run),
        )
        self._training[run] = _Training(job, speech)
        self._queue.add(job)
        self.add(run)
        return run

    def train_from(self, prototypes: Floats, *, paused: bool) -> None:
        """Train the current run again, from these prototypes."""
        run = self.current
        assert run is not None
        spec = run.spec
        params = {**spec.params, **given_start(spec, self.timeline.snapshot, prototypes)}
        speech = self._training[run].speech if self.job else bool(run.model and run.model.features)
        self.train(replace(spec, params=params, start=None), run.dataset, speech, paused=paused)

    def replay_if_quick(self, seconds: float) -> None:
        """If the current run ends within a usual replay's time, replay it over `seconds`."""
        if self.current in self._training:
            self._training[self.current].replay_seconds = seconds

    def tick(self, *, can_be_drawn: bool) -> None:
        """Advance a replay. Time in which nothing `can_be_drawn` does not count as watched."""
        if can_be_drawn:
            self.timeline.tick()
            return
        self.timeline.hold()
        if self.current in self._training and self._training[self.current].watched_since:
            self._training[self.current].watched_since = time.monotonic()

    def go(self, position: float) -> None:
        """Move the timeline. A run in training is followed only from the timeline's end."""
        if self.current in self._training:
            self._training[self.current].following = position >= self.timeline.last
        self.timeline.go(position)

    def _stop_oldest_paused(self, kept: int) -> None:
        jobs = (state.job for state in self._training.values())
        paused = [job for job in jobs if job.command.paused and not job.command.stop]
        for job in paused[:-kept]:
            job.stop()
            self._messages.confirm(
                f"{job.title} was stopped where it had paused. "
                f"At most {MAX_PAUSED_RUNS} runs stay paused."
            )

    def _insert(self, run: Run, index: int) -> None:
        self.every.insert(index, run)
        self.changed.emit()
        self.choose(run)

    def _remove(self, run: Run, instead: Run | None) -> None:
        # It keeps the model so far, in case it is brought back.
        if (job := self.job_of(run)) is not None and not job.command.stop:
            job.stop()
        self.every.remove(run)
        if run is self.current:
            self.choose(instead if instead in self.every else None)
        self.changed.emit()

    def _progressed(self, run: Run) -> None:
        """Take in the latest snapshot and curve points, and move the timeline if it follows."""
        state = self._training[run]
        job, items = state.job, state.job.partial_results
        job.partial_results = []
        for item in items:
            if isinstance(item, Run):
                run.preprocessing, run.classes = item.preprocessing, item.classes
            else:
                state.curves.add(item)
        if job.snapshot is not None and not (run.history and run.history[-1] is job.snapshot):
            state.history.add(job.snapshot)
            state.watched_since = state.watched_since or time.monotonic()
        run.history, run.curves = state.history.snapshots, state.curves.snapshots
        if run is self.current:
            stays = state.too_quick or not state.following
            self.timeline.show(run.history, self.timeline.position if stays else len(run.history))

    def _ended(self, run: Run) -> None:
        state = self._training.pop(run)
        job = state.job
        if job.state == "done":
            for name in ("spec", "model", "history", "curves", "preprocessing", "classes"):
                setattr(run, name, getattr(job.result, name))
            self._name_size(run, state)
        else:
            run.error = job.error or STOPPED
            self._messages.job_failed("run", job)
        self.changed.emit()
        if run is self.current:
            replay = job.state == "done" and not job.command.stop and state.too_quick
            self.timeline.show(run.history)
            if replay or (self.timeline.pace and not job.command.paused):
                # The longer the wait for the run has been, the shorter is its replay.
                usual = max(0.4, REPLAY_SECONDS - (time.monotonic() - state.queued_at))
                self.timeline.play(state.replay_seconds or usual)
            self.chosen.emit()
        self.finished.emit(run)

    def _name_size(self, run: Run, state: _Training) -> None:
        """Put a map's size in its name once it is known, unless the user has renamed the run."""
        sized = any(
            param.name == "shape" for param in registry.find(Method, run.spec.method).params
        )
        if sized and run.model and run.model.lattice and run.name == state.job.title:
            spec = replace(run.spec, params={**run.spec.params, "shape": run.model.lattice.shape})
            run.name = run_name(spec, state.speech, [r for r in self.every if r is not run])
