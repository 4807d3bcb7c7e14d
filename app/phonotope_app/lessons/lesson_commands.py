"""The Lessons menu, and what becomes of the window's other actions while a lesson is in front."""

from dataclasses import replace
from functools import partial

from phonotope.spec import RunSpec
from phonotope_app.lessons.course import Course
from phonotope_app.state.actions import Action
from phonotope_app.state.workspace import Workspace

MENU = "Lessons"
CHOICE_MENU = f"{MENU}/Choose a lesson"

_LEAVING = ("example.", "view.start")
"""Actions that show something else, and so close the lesson first. The tabs do so too."""
_UNAFFECTED = ("file.", "help.", "theme.", "lesson.", "course.", "view.present", "view.strip")


def add_lesson_actions(workspace: Workspace, course: Course) -> None:
    layout = workspace.layout
    workspace.actions.section(MENU, "lessons")(
        "course.resume",
        "Take the course",
        course.resume,
        "Short lessons on maps, clusters, codebooks and LVQ, each with a picture to step through.",
        icon="school-outline",
        enabled=lambda: course.lessons,
    )
    for lesson in course.lessons:
        workspace.actions.section(
            f"{CHOICE_MENU}/{lesson.chapter.replace('/', ' or ')}", "lessons"
        )(
            f"lesson.{lesson.name}",
            lesson.title or lesson.name,
            partial(course.open, lesson),
            lesson.summary or lesson.see,
            icon="school-outline",
        )

    def turn(by: int) -> None:
        lesson = course.neighbour(by)
        if lesson is not None:
            course.open(lesson)

    def copy_to_project() -> None:
        assert course.run is not None
        spec = RunSpec.from_json(course.setup.run)
        workspace.data.open(spec.paths, then=partial(workspace.train, spec))
        workspace.data.when_open(partial(workspace.settings.show, spec.to_json()))

    def present() -> None:
        if layout.on_start_page and course.lesson is None and not layout.presenting:
            course.resume()
        layout.toggle_presenting()
        if layout.presenting and course.lesson is None:
            workspace.messages.confirm("Esc leaves presenter mode.")

    add = workspace.actions.section(MENU, "move", enabled=lambda: course.lesson)
    for name, title, by, key, icon in (
        ("previous", "Previous lesson", -1, "PgUp", "chevron-left"),
        ("next", "Next lesson", 1, "PgDown", "chevron-right"),
    ):
        add(
            f"course.{name}",
            title,
            partial(turn, by),
            "The lessons follow the order of the lecture",
            key,
            icon,
            enabled=partial(course.neighbour, by),
        )
    add(
        "course.copy",
        "Continue in my project",
        copy_to_project,
        "Add this lesson's data and run to the project, where every setting can be changed",
        icon="tray-arrow-down",
        enabled=lambda: course.run and not course.setup.model,
    )
    add(
        "course.close", "Close the lesson", course.close, "Back to your own work", "Ctrl+W", "close"
    )
    workspace.actions.section("", "")(
        "course.return",
        "Back to the lesson",
        course.resume,
        "Return to the step at which you left the lesson",
        "Ctrl+B",
        "school-outline",
        enabled=lambda: course.interrupted,
    )
    layout.changed.connect(lambda: substitute_actions(workspace, course))
    workspace.actions.section("View", "look")(
        "view.present",
        "Presenter mode",
        present,
        "Full screen with large text. From the start page, it opens the course.",
        "F5",
        "presentation",
        enabled=lambda: course.lessons or not layout.on_start_page,
        checked=lambda: layout.presenting,
    )


def add_step_actions(course: Course) -> None:
    """In the scratch workspace, under the names of the actions whose keys they take over."""
    scratch = course.scratch
    timeline, add = scratch.runs.timeline, scratch.actions.section("", "")

    def step_title() -> str:
        phase = scratch.transport.next_phase if course.stepwise else ""
        if phase and len(phase) < 12:
            return f"Step: {phase}"
        return "Step"

    add(
        "run.back",
        "Step back",
        partial(course.move, -1),
        "One step back",
        "Left",
        "skip-previous",
        enabled=lambda: course.position > 0,
    )
    add(
        "run.play",
        lambda: "Pause" if timeline.playing else "Replay" if timeline.at_end else "Play",
        scratch.transport.toggle,
        "Go through the steps",
        "Ctrl+P",
        lambda: "pause" if timeline.playing else "replay" if timeline.at_end else "play",
        enabled=lambda: course.stepwise,
    )
    add(
        "run.step",
        step_title,
        partial(course.move, 1),
        "One step on",
        "Right",
        "skip-next",
        enabled=lambda: course.position < course.last,
    )


def substitute_actions(workspace: Workspace, course: Course) -> None:
    """Give each of the window's actions its meaning for the open lesson and for presenter mode."""
    layout = workspace.layout
    for action in workspace.actions:
        if layout.presenting and action.shortcut == "Esc":
            leave = layout.toggle_presenting
            action.substitute = Action(action.name, "Leave presenter mode", leave, "")
        elif course.lesson is not None:
            action.substitute = _during_lesson(workspace, course, action)
        else:
            action.substitute = None
        action.refresh()


def _during_lesson(workspace: Workspace, course: Course, action: Action) -> Action | None:
    """What one of the window's actions is during a lesson; None if it stays as it is.

    No key may change the project while it is out of sight.
    """

    def leave() -> None:
        if action.name == "view.start":
            course.close()
            workspace.layout.show_start_page()
        else:
            course.interrupt()
            action.run()

    name = action.name
    recording = workspace.recorder.capture is not None
    unaffected = name.startswith(_UNAFFECTED) and name != "help.search"  # That is in the toolbar.
    if unaffected or (name == "sound.record" and recording):
        return None
    if name.startswith(_LEAVING) or action.section == "pages":
        return replace(action, run=leave, checked=action.checked and (lambda: False))
    if name == "sound.play":
        return _play_sound_or_steps(course)
    if name in course.scratch.actions:
        return course.scratch.actions[name]
    return replace(action, enabled=lambda: False)


def _play_sound_or_steps(course: Course) -> Action:
    """Space plays the lesson's first sound, or else the strip's recording, or else the steps."""
    scratch = course.scratch
    play_sound = scratch.actions["sound.play"]
    if course.lesson is not None and course.lesson.sounds:
        first = next(iter(course.lesson.sounds))
        return replace(
            play_sound,
            run=lambda: scratch.output.stop() if scratch.output.playback else course.play(first),
            enabled=lambda: course.ready,
        )

    def chosen() -> Action:
        if scratch.data.corpus is None:
            return scratch.actions["run.play"]
        return play_sound

    return replace(
        play_sound,
        title=lambda: chosen().state.title,
        run=lambda: chosen().run(),
        enabled=lambda: chosen().enabled(),
    )
