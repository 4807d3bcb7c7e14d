"""Works out a lesson, in the workers: its run, and its pictures and formula at one step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from phonotope.base import registry
from phonotope.base.arrays import Floats
from phonotope.charts.chart_input import NO_SNAPSHOT, Selection, ViewState
from phonotope.charts.lesson import Lesson, Setup
from phonotope.charts.lesson_input import LessonInput
from phonotope.charts.run_context import RunContext, run_of_model
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope.jobs import training
from phonotope.jobs.control import Control
from phonotope.model.loading import open_model
from phonotope.model.snapshot import Snapshot
from phonotope.spec import RunSpec
from phonotope.store.run import Run


@dataclass(frozen=True)
class LessonStep:
    """One moment of a lesson."""

    lesson: str
    setup: Setup
    view_state: ViewState
    previous: Snapshot = NO_SNAPSHOT
    curves: Sequence[Snapshot] = ()

    @classmethod
    def of(
        cls, lesson: Lesson, setup: Setup, run: Run | None, index: int, selection: Selection
    ) -> "LessonStep":
        """At the snapshot of that index, which may count from the end."""
        if run is None:
            return cls(lesson.name, setup, ViewState())
        index %= len(run.history)
        view_state = ViewState(run.history[index], index == len(run.history) - 1, selection)
        previous = run.history[index - 1] if index else NO_SNAPSHOT
        return cls(lesson.name, setup, view_state, previous, run.curves)

    def input(self, run: RunData) -> LessonInput:
        return LessonInput(
            run,
            self.view_state,
            self.setup.options,
            filters=(),
            previous=self.previous,
            curves=self.curves,
            recording_stem=self.setup.recording,
        )


@dataclass(frozen=True)
class LessonFrame:
    picture: Scene
    beside: Scene | None
    formula: str


def in_order() -> list[Lesson]:
    """The installed lessons. Those of one chapter stand together, where its first one stands."""
    lessons = sorted(registry.every(Lesson), key=lambda each: each.position)
    chapters = [*dict.fromkeys(each.chapter for each in lessons)]
    return sorted(lessons, key=lambda each: chapters.index(each.chapter))


def context_of(run: Run | None) -> RunContext:
    return RunContext.of(run) if run else RunContext("nothing", RunSpec(method="", paths=()))


def prepare(control: Control, setup: Setup) -> Run:
    """The job that trains a lesson's run to its end, or loads its model."""
    if setup.model:
        return run_of_model(open_model(setup.model), "", setup.run.get("paths", ()))
    return training.train(control, RunSpec.from_json(setup.run))


def draw(run: RunData, step: LessonStep) -> LessonFrame:
    lesson, given = registry.find(Lesson, step.lesson), step.input(run)

    def scene(name: str) -> Scene:
        drawn: Scene = lesson.resolve(name)(given) if ":" in name else given.chart(name)
        targets = drawn.targets
        if targets is not None and not lesson.draggable:
            targets = replace(targets, moves=None)
        # The lesson's texts stand in for the caption, and a click always means a prototype.
        return replace(drawn, caption="", targets=targets, row_targets=None)

    beside = scene(step.setup.beside) if step.setup.beside else None
    return LessonFrame(scene(step.setup.picture), beside, lesson.load()(given))


def sound(run: RunData, step: LessonStep, title: str) -> tuple[Floats, int]:
    """The samples and the rate of the lesson's sound of that title."""
    lesson = registry.find(Lesson, step.lesson)
    samples, rate = lesson.resolve(lesson.sounds[title])(step.input(run))
    return samples, rate
