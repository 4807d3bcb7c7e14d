"""Gives the whole lecture in presenter mode, with a picture of each lesson's first steps.

xvfb-run -s '-screen 0 1366x768x24' python -m tests.gallery.lessons FOLDER [LESSON...]

With --update it draws the manual's picture.
"""

import os
import tempfile
from pathlib import Path

import click
import numpy as np
from PySide6.QtWidgets import QApplication

from tests.app.driver import Driver, wait
from tests.gallery.faults import faults
from tests.gallery.thumbnails import save_small

SCREEN = 1366, 768
MANUAL_PICTURE = Path(__file__).parents[2] / "docs" / "pictures" / "lesson.png"


def settle(user):
    """Until the lesson's picture is on the screen."""
    course, viewer = user.window.course, user.workspace.viewer
    for _ in range(2):
        user.until(lambda: course.failure or (course.ready and viewer.idle))
        wait(10)
    assert not course.failure
    assert not {"view", "fault"} & {*user.workspace.messages.shown}, user.messages


def present(user):
    """Enter presenter mode, and then take the size of a projector whatever the screen's is."""
    user.command("Presenter mode")
    assert user.window.isFullScreen()
    wait(50)
    user.window.setGeometry(0, 0, *SCREEN)
    wait(50)


def picture_fraction(user):
    """Of the screen: the area within the axes, or where there are none, that of the drawing."""
    area = 0
    for view in (user.window.lesson_page.picture, user.window.lesson_page.beside):
        canvas, scene = view.plot.canvas, view.scene
        size = np.array([canvas.box.width(), canvas.box.height()])
        if scene.x_label is None:
            size = np.ptp(np.reshape(scene.bounds, (2, 2)), axis=0) / canvas.pixel_size()
        area += size.prod() if view.isVisible() else 0
    return area / np.prod(SCREEN)


def lesson_faults(user):
    panel = user.window.lesson_page.panel
    scrolls = ["the panel must be scrolled"] if panel.verticalScrollBar().maximum() else []
    return faults(user.window) + scrolls


def _views(user, lesson):
    """The opening, the next steps, the end, and the last choice of each control."""
    course, timeline = user.window.course, user.window.course.scratch.runs.timeline
    yield "open"
    for step in range(1, 4) if lesson.first_step >= 0 else ():
        course.move(1)
        yield f"step{step}"
    if not timeline.at_end:
        timeline.go(timeline.last)
        yield "end"
    for number, control in enumerate(lesson.controls, 1):
        course.open(lesson)
        settle(user)
        timeline.go(timeline.last)
        others = [each for each in control.choices if each != course.values[control.title]]
        user.set_control(control.title, others[-1])
        yield f"control{number}"


def _update(user):
    course = user.window.course
    course.open(next(each for each in course.lessons if each.name == "window"))
    settle(user)
    wait(100)
    user.window.grab().save(str(MANUAL_PICTURE))
    save_small(MANUAL_PICTURE, MANUAL_PICTURE)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--update", is_flag=True, help="Replace the manual's picture.")
def main(folder, names, update):
    folder.mkdir(parents=True, exist_ok=True)
    user = Driver()
    try:
        present(user)
        for lesson in user.window.course.lessons:
            if names and lesson.name not in names:
                continue
            user.window.course.open(lesson)
            settle(user)
            for name in _views(user, lesson):
                settle(user)
                wait(60)
                path = folder / f"{lesson.position:g}-{lesson.name}-{name}.png"
                user.window.grab().save(str(path))
                covered = picture_fraction(user)
                click.echo(f"{path.stem}: {covered:.0%} {'; '.join(lesson_faults(user))}")
        if update:
            _update(user)
    finally:
        user.window.shut()


if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        os.environ["PHONOTOPE_HOME"] = home
        main()
