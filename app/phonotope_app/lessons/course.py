"""The open lesson: its controls, its run, and the step that is shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from psygnal import Signal

from phonotope.base.arrays import Floats
from phonotope.base.params import plain
from phonotope.charts.lesson import Lesson, Setup
from phonotope.charts.lesson_input import named
from phonotope.data.frontend import Features
from phonotope.data.rows.excerpts import Excerpt
from phonotope.jobs.job import Job
from phonotope.results import metric
from phonotope.store.run import Run
from phonotope_app.lessons import lessons
from phonotope_app.lessons.lessons import LessonFrame, LessonStep
from phonotope_app.scenes import inspection
from phonotope_app.state.runs import given_start
from phonotope_app.state.workspace import Workspace

_MAX_KEPT_RUNS = 32
_PLAY_SECONDS, _MIN_PACE = 12.0, 1.5
"""Play takes about this long, but shows at least so many steps a second."""


def _key(setup: Setup) -> str:
    """Equal for setups that have the same run."""
    return repr((setup.model, setup.run, setup.last_step))


def _has_run(setup: Setup) -> bool:
    return bool(setup.model or setup.run)


@dataclass(frozen=True)
class Place:
    """Where the lecturer was when a lesson was last on the screen."""

    lesson: Lesson
    values: dict[str, str]
    setup: Setup
    step: int


class Course:
    """Lessons live in a `scratch` workspace, so the user's project never sees them.

    A run is trained to its end at once and then stepped through, which makes every step instant
    and reversible. Runs are kept, and the next lesson's is prepared ahead.
    """

    opened = Signal()
    """Another lesson was opened, or the lesson was closed."""
    changed = Signal()
    """A control was set, or the run has arrived."""
    drawn = Signal(LessonFrame)
    listening_wanted = Signal(Run, str)
    """The lesson's run is to be heard in Live, under that title."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.lessons = lessons.in_order()
        self.lesson: Lesson | None = None
        self.values: dict[str, str] = {}
        """The choice of each control, by its title."""
        self.setup = Setup()
        self.ready = False
        """Whether the scratch workspace holds the run of `setup`."""
        self.place: Place | None = None
        self.interrupted = False
        """Whether the lesson was left for Live or for the project, and not closed."""
        self._runs: dict[str, Run] = {}
        self._failures: dict[str, str] = {}
        self._job: Job | None = None
        self._first_step = -1
        self._last_drawn: object = None
        # What the user opens or trains is to be seen.
        for signal in (workspace.data.changed, workspace.document.replaced):
            signal.connect(self.interrupt)
        workspace.runs.added.connect(lambda _: self.interrupt())

    @cached_property
    def scratch(self) -> Workspace:
        scratch = self._workspace.scratch()
        scratch.runs.timeline.moved.connect(self._draw)
        scratch.runs.selection_changed.connect(self._selection_changed)
        return scratch

    @property
    def run(self) -> Run | None:
        return self.scratch.runs.current if self.ready else None

    @property
    def stepwise(self) -> bool:
        """Whether the steps to go through are those of a training."""
        if self.lesson is None or self.lesson.steps is not None or self.run is None:
            return False
        return self.lesson.stepwise and len(self.run.history) > 1

    @property
    def position(self) -> int:
        """The step that is shown, from 0 to `last`."""
        steps = self.lesson.steps if self.lesson else None
        if steps is not None:
            return list(steps.choices).index(self.values[steps.title])
        return int(self.scratch.runs.timeline.position) if self.stepwise else 0

    @property
    def last(self) -> int:
        if self.lesson is not None and self.lesson.steps is not None:
            return len(self.lesson.steps.choices) - 1
        return self.scratch.runs.timeline.last if self.stepwise else 0

    @property
    def step_title(self) -> str:
        steps = self.lesson.steps if self.lesson else None
        if steps is not None:
            return f"{steps.title}: {self.values[steps.title]}"
        if not self.stepwise:
            return ""
        phase = self.scratch.runs.timeline.snapshots[self.position].phase
        return f"Step {self.position} of {self.last}: {phase}"

    @property
    def failure(self) -> str:
        """Why the run could not be made."""
        return self._failures.get(_key(self.setup), "")

    @property
    def missing_front_end(self) -> Features | None:
        """That of the lesson's model, if it needs a download before it can hear speech."""
        features = self.run.model.features if self.run and self.run.model else None
        return features if features and features.missing_weights() else None

    def scores(self) -> str:
        """The finished model's, as a sentence."""
        scores = self.run.model.scores if self.run and self.run.model else None
        if scores is None or self.lesson is None:
            return ""
        names = [name for name in self.lesson.metrics if name in scores.metrics]
        values = [f"{metric(n).title.lower()} {metric(n).format(scores.metrics[n])}" for n in names]
        kind = "held out" if scores.split.held_out else "used in training"
        return f"When trained: {', '.join(values)}, on {scores.counted} {kind}." if names else ""

    def neighbour(self, by: int) -> Lesson | None:
        index = self.lessons.index(self.lesson) + by if self.lesson else -1
        return self.lessons[index] if 0 <= index < len(self.lessons) else None

    def open(self, lesson: Lesson) -> None:
        """At its beginning."""
        self._enter(Place(lesson, lesson.defaults(), lesson.setup_for({}), lesson.first_step))

    def resume(self) -> None:
        """Return to the kept place, or begin the course."""
        if self.lesson is not None:
            return
        if self.place is None:
            self.open(self.lessons[0])
        else:
            self._enter(self.place)

    def interrupt(self) -> None:
        """Show something else, with a way back to the same step."""
        self.close(interrupted=True)

    def close(self, *, interrupted: bool = False) -> None:
        if self.lesson is None:
            return
        timeline = self.scratch.runs.timeline
        step = int(timeline.position) if self.ready else self._first_step
        self.place = Place(self.lesson, self.values, self.setup, step)
        self.lesson, self.ready, self.interrupted = None, False, interrupted
        self.scratch.output.stop()
        timeline.go(0)
        self.opened.emit()
        if self._workspace.layout.on_start_page and not interrupted:
            self._workspace.layout.show_start_page()  # Which ends presenter mode.
        # The two workspaces share the view server, so a request may have been superseded.
        self._workspace.runs.chosen.emit()

    def _enter(self, place: Place) -> None:
        self.scratch.output.stop()
        self._workspace.output.stop()
        self.lesson, self.values, self.setup = place.lesson, dict(place.values), place.setup
        self.ready, self.interrupted, self._failures = False, False, {}
        self.opened.emit()
        self._show(place.setup, place.step)

    def choose(self, title: str, choice: str) -> None:
        """Set a control. A new run is shown at its end if the last was, and else from its start."""
        assert self.lesson is not None
        previous = self.lesson.setup_for(self.values)
        self.values[title] = choice
        setup, timeline = self.lesson.setup_for(self.values), self.scratch.runs.timeline
        if _key(setup) == _key(previous):  # It keeps a dragged start.
            self._show(replace(setup, run=self.setup.run), self._first_step)
        elif not self.ready:
            self._show(setup, self._first_step)
        else:
            self._show(setup, -1 if timeline.at_end else max(0, self.lesson.first_step))

    def start_from(self, prototypes: Floats) -> None:
        """Show the run again from these (units, d) prototypes."""
        if (run := self.run) is not None:
            params = given_start(run.spec, self.scratch.runs.timeline.snapshot, prototypes)
            self._show(self.setup.updated(Setup(run={"params": plain(params)})), 0)

    def move(self, steps: int) -> None:
        self.go(self.position + steps)

    def go(self, step: int) -> None:
        if self.lesson is not None and self.lesson.steps is not None:
            steps = self.lesson.steps
            self.choose(steps.title, list(steps.choices)[max(0, min(step, self.last))])
        elif self.stepwise:
            self.scratch.runs.timeline.go(step)

    def listen(self) -> None:
        """Take the lesson's model to the microphone."""
        lesson, run = self.lesson, self.run
        if lesson is not None and run is not None:
            self.interrupt()
            self.listening_wanted.emit(run, f"{lesson.title or lesson.name} (lesson)")

    def play(self, title: str) -> None:
        """One of the lesson's own sounds."""
        output = self.scratch.output
        output.player.prepare()
        self._ask("lesson sound", lambda got: output.play([got[0]], got[1]), lessons.sound, title)

    def fetch_weights(self) -> None:
        def fetched() -> None:
            self.scratch.runs.redraw_on_other_data()
            self.changed.emit()

        self._workspace.with_weights(self.missing_front_end, fetched)

    def _show(self, setup: Setup, first_step: int) -> None:
        self.ready &= _key(setup) == _key(self.setup)
        self.setup, self._first_step = setup, first_step
        self._advance()
        self.changed.emit()

    def _advance(self) -> None:
        """Take the next step towards showing `setup`: the run, then for speech its recordings."""
        if self.lesson is None:
            return
        setup, data = self.setup, self.scratch.data
        run = self._runs.get(_key(setup))
        if run is None and _has_run(setup):
            self._prepare(setup, self.lesson.title)
            return
        speech = run is not None and run.model is not None and run.model.features is not None
        dataset = data.with_paths(run.spec.paths) if run and speech else None
        if run and speech and dataset is None:
            if data.job is None:
                data.open(run.spec.paths, then=self._on_arrival)
            else:
                data.when_open(self._on_arrival)
            return
        if not self.ready:
            self.scratch.runs.choose(None)
            data.choose(dataset)
            self._adopt(run)
        if data.corpus is not None and setup.recording:
            data.show(named(data.corpus, setup.recording))
        self.ready, self._last_drawn = True, None
        self._draw()
        if (following := self.neighbour(1)) is not None:
            self._prepare(following.setup_for({}), "")

    def _adopt(self, run: Run | None) -> None:
        runs, dataset = self.scratch.runs, self.scratch.data.current
        if run is not None:
            run.dataset = dataset.id if dataset else None
            runs.choose(run)
            runs.timeline.pace = max(_MIN_PACE, runs.timeline.last / _PLAY_SECONDS)
            runs.timeline.go(runs.timeline.last if self._first_step < 0 else self._first_step)

    def _on_arrival(self) -> None:
        if not self.ready:
            self._advance()
            self.changed.emit()

    def _prepare(self, setup: Setup, title: str) -> None:
        """One job at a time, so that a dragged slider costs only the runs at which it rests."""
        key = _key(setup)
        if self._job is not None or not _has_run(setup) or key in self._runs | self._failures:
            return
        job = self._job = Job(title, lessons.prepare, setup)
        job.waits_for_warm = job.urgent = True

        def ended() -> None:
            self._job = None
            if job.state == "done" and not job.command.stop:
                kept = [*self._runs.items()][1 - _MAX_KEPT_RUNS :]
                self._runs = dict(kept) | {key: job.result}
            else:
                self._failures[key] = job.error or "The lesson's training was stopped."
            self._on_arrival()

        job.on_end = ended
        self._workspace.queue.add(job)

    def _step(self) -> LessonStep:
        assert self.lesson is not None
        runs = self.scratch.runs
        index = int(runs.timeline.position)
        return LessonStep.of(self.lesson, self.setup, self.run, index, runs.selection)

    def _ask(self, topic: str, then: Callable[..., object], work: object, *more: object) -> None:
        if self.ready:
            shown_run = lessons.shown_run_of(self.run)
            self._workspace.viewer.ask(
                topic, shown_run, then, work, self._step(), *more, urgent=True
            )

    def _draw(self) -> None:
        runs = self.scratch.runs
        if (
            self.ready
            and (step := (int(runs.timeline.position), runs.selection)) != self._last_drawn
        ):
            self._last_drawn = step
            self._ask("lesson", partial(self._deliver, self.lesson), lessons.draw)

    def _deliver(self, lesson: Lesson | None, frame: LessonFrame) -> None:
        if lesson is self.lesson:
            self.drawn.emit(frame)

    def _selection_changed(self) -> None:
        scratch = self.scratch

        def hear(excerpts: list[Excerpt]) -> None:
            if self.ready:
                scratch.output.play_examples(excerpts)

        if scratch.runs.selection and scratch.data.corpus and not self.missing_front_end:
            scratch.output.player.prepare()
            call = inspection.examples, scratch.runs.view_state
            scratch.viewer.ask("examples", scratch.shown_run(), hear, *call, urgent=True)
        self._draw()
