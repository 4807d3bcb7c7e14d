"""Works out a lesson, in the workers: its run, and its pictures, rule and numbers at one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.charts.chart import Chart
from phonotope.charts.chart_input import NO_SNAPSHOT, Selection, ViewState
from phonotope.charts.lesson import Lesson, Setup
from phonotope.charts.lesson_input import LessonInput
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope.jobs import training
from phonotope.jobs.control import JobControl
from phonotope.model.loading import open_model
from phonotope.model.snapshot import Snapshot
from phonotope.spec import RunSpec
from phonotope.store.run import Run, run_of_model
from phonotope_app.lessons.typesetting import TypesetRule, typeset


@dataclass(frozen=True)
class LessonStep:
    """One moment of a lesson."""

    lesson: str
    setup: Setup
    view_state: ViewState
    previous: Snapshot = NO_SNAPSHOT
    curves: Sequence[Snapshot] = ()
    index: int = 0
    tracks: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(
        cls, lesson: Lesson, setup: Setup, run: Run | None, index: int, selection: Selection
    ) -> "LessonStep":
        """At the snapshot of that index, which may count from the end."""
        if run is None:
            return cls(lesson.name, setup, ViewState())
        index %= len(run.history)
        trained = index == len(run.history) - 1 and setup.last_step is None
        view_state = ViewState(run.history[index], trained, selection)
        previous = run.history[index - 1] if index else NO_SNAPSHOT
        tracks = {name: _track(run.history, name) for name in lesson.tracks}
        return cls(lesson.name, setup, view_state, previous, run.curves, index, tracks)

    def input(self, run: RunData) -> LessonInput:
        return LessonInput(
            run,
            self.view_state,
            self.setup.options,
            filters=(),
            previous=self.previous,
            curves=self.curves,
            recording_stem=self.setup.recording,
            index=self.index,
            tracks=self.tracks,
        )


def _track(history: Sequence[Snapshot], name: str) -> Floats:
    """(snapshots, ...): a field, a metric or an array of each, or NaN where it has none."""
    values: list[Floats] = []
    for snapshot in history:
        fields = {"step": snapshot.step, "prototypes": snapshot.prototypes}
        value = {**snapshot.arrays, **snapshot.metrics, **fields}.get(name)
        values.append(np.array(value, np.float64))  # None becomes NaN.
    track = np.full((len(values), *max(value.shape for value in values)), np.nan)
    for step, value in enumerate(values):
        # An array may grow during the run, as a codebook does by splitting.
        track[step, ...][tuple(slice(size) for size in value.shape)] = value
    return track


@dataclass(frozen=True)
class LessonFrame:
    picture: Scene
    beside: Scene | None
    rule: TypesetRule | None
    numbers: str


def in_order() -> list[Lesson]:
    """The installed lessons. Those of one chapter stand together, where its first one stands."""
    lessons = sorted(registry.every(Lesson), key=lambda lesson: lesson.position)
    chapters = [*dict.fromkeys(lesson.chapter for lesson in lessons)]
    return sorted(lessons, key=lambda lesson: chapters.index(lesson.chapter))


def shown_run_of(run: Run | None) -> Run:
    """What the view server is sent. A lesson that trains nothing gets an empty run."""
    if run is None:
        return Run(spec=RunSpec(method="", paths=()), name="", id="nothing")
    return run.for_views()


def prepare(control: JobControl, setup: Setup) -> Run:
    """The job that trains a lesson's run to its end, or loads its model."""
    if setup.model:
        return run_of_model(open_model(setup.model), "", setup.run.get("paths", ()))
    run = training.train(control, RunSpec.from_json(setup.run))
    if setup.last_step is not None:
        run.history = run.history[: setup.last_step + 1]
    return run


def draw(run: RunData, step: LessonStep) -> LessonFrame:
    lesson, lesson_input = registry.find(Lesson, step.lesson), step.input(run)

    def scene(name: str) -> Scene:
        if ":" in name:
            drawn = Chart(name=name, target=name).draw(lesson_input)
        else:
            drawn = lesson_input.chart(name)
        targets = drawn.targets
        if targets is not None and not lesson.draggable:
            targets = replace(targets, moves=None)
        # The lesson's texts stand in for the caption, and a click always means a prototype.
        return replace(drawn, caption="", targets=targets, row_targets=None)

    beside = scene(step.setup.beside) if step.setup.beside else None
    rule = typeset(step.setup.rule) if step.setup.rule else None
    return LessonFrame(scene(step.setup.picture), beside, rule, lesson.load()(lesson_input))


def sound(run: RunData, step: LessonStep, title: str) -> tuple[Floats, int]:
    """The samples and the rate of the lesson's sound of that title."""
    lesson = registry.find(Lesson, step.lesson)
    samples, rate = lesson.resolve(lesson.sounds[title])(step.input(run))
    return samples, rate
