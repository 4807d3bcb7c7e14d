"""Gives the whole lecture in presenter mode, with pictures of each lesson's steps.

xvfb-run -s '-screen 0 1366x768x24' python -m tests.gallery.lessons FOLDER [LESSON...]
"""

import os
import tempfile
from pathlib import Path

import click
import numpy as np
from PySide6.QtWidgets import QApplication

from tests.app.driver import Driver, wait
from tests.gallery.faults import faults

SCREEN = 1366, 768
LEGIBLE_PIXELS = 26
"""The least font size of a formula on that screen."""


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
    listed = faults(user.window)
    if panel.verticalScrollBar().maximum():
        listed.append("the panel must be scrolled")
    if user.workspace.layout.presenting and panel.rule.smallest_formula() < LEGIBLE_PIXELS:
        listed.append("the rule is small")
    return listed


def _views(user, lesson, controls):
    """The first, a middle and the last step, and with `controls` another choice of each."""
    course = user.window.course
    course.go(max(0, lesson.first_step))
    yield "first"
    if course.last:
        for name, step in (("middle", course.last // 2), ("last", course.last)):
            course.go(step)
            yield name
    for number, control in enumerate(lesson.controls if controls else (), 1):
        course.open(lesson)
        settle(user)
        course.go(course.last // 2)
        others = [choice for choice in control.choices if choice != course.values[control.title]]
        user.set_control(control.title, others[-1])
        yield f"control{number}"


def pictures_alone(user):
    """Without any of the lesson's texts, for asking someone what the picture shows."""
    page = user.window.lesson_page
    area = page.picture.geometry()
    if page.beside.isVisible():
        area |= page.beside.geometry()
    return page.grab(area)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--controls", is_flag=True, help="Also try another choice of each control.")
def main(folder, names, controls):
    (folder / "alone").mkdir(parents=True, exist_ok=True)
    user = Driver()
    try:
        present(user)
        for lesson in user.window.course.lessons:
            if names and lesson.name not in names:
                continue
            user.window.course.open(lesson)
            settle(user)
            for name in _views(user, lesson, controls):
                settle(user)
                wait(60)
                path = folder / f"{lesson.position:g}-{lesson.name}-{name}.png"
                user.window.grab().save(str(path))
                pictures_alone(user).save(str(folder / "alone" / path.name))
                covered = picture_fraction(user)
                click.echo(f"{path.stem}: {covered:.0%} {'; '.join(lesson_faults(user))}")
    finally:
        user.window.shut()


if __name__ == "__main__":
    application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        os.environ["PHONOTOPE_HOME"] = home
        main()
