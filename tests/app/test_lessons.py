"""Lessons, presenter mode and the paint pad, in the real window."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from phonotope.base import registry
from phonotope.charts.chart_input import Selection
from phonotope.charts.lesson import Lesson
from phonotope_app.datasets.views.paint_tab import ERASER
from tests.app.driver import wait
from tests.gallery.lessons import lesson_faults, picture_fraction, present, settle
from tests.helpers import SPEECH
from tests.sound.virtual_mic import speaking, with_virtual_mic

Key = Qt.Key


def press_key(user, key, modifier=Qt.KeyboardModifier.NoModifier):
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)
    wait(20)  # A tick, which enables the actions.
    QTest.keyClick(user.window.focusWidget() or user.window, key, modifier)


def test_the_whole_lecture_fits_the_screen_and_is_given_by_key(user):
    course, faults = user.window.course, {}
    present(user)
    for lesson in course.lessons:
        settle(user)
        page = user.window.lesson_page
        assert course.lesson is lesson and user.workspace.layout.presenting
        assert [*page.panel.controls] == [control.title for control in lesson.controls]
        if course.position < course.last:
            before = page.panel.numbers.text(), page.caption.text()
            press_key(user, Key.Key_Right)
            settle(user)
            assert (page.panel.numbers.text(), page.caption.text()) != before, lesson.name
        faults[lesson.name] = lesson_faults(user)
        if picture_fraction(user) < 0.3:
            faults[lesson.name].append("the picture is small")
        press_key(user, Key.Key_PageDown)
    assert {name: listed for name, listed in faults.items() if listed} == {}
    press_key(user, Key.Key_PageUp)
    assert course.lesson is course.lessons[-2]
    press_key(user, Key.Key_Escape)
    assert not user.window.isFullScreen() and user.window.menuBar().isVisible()
    assert not user.workspace.unsaved and not user.workspace.project.datasets


def test_the_user_s_work_outlasts_a_lesson_and_can_be_presented(user):
    user.open("example:english")
    run, workspace, course = user.train("som", epochs=2), user.workspace, user.window.course

    def work():
        project, settings = workspace.project, workspace.settings.as_fields()
        return [*project.runs], [*project.datasets], settings, workspace.undo.undo_title

    before = work()
    user.command("T = W + B")
    settle(user)
    press_key(user, Key.Key_End)
    settle(user)
    assert len(course.run.history[-1].prototypes) == 5 and lesson_faults(user) == []
    for key, modifier in (
        (Key.Key_Delete, "No"),
        (Key.Key_Z, "Control"),
        (Key.Key_Return, "Control"),
    ):
        press_key(user, key, Qt.KeyboardModifier[f"{modifier}Modifier"])
    assert work() == before and course.lesson is not None
    user.press("Close the lesson")
    user.settle()
    assert work() == before and user.runs.current is run and workspace.unsaved
    assert user.tabs.front.isVisible() and user.tabs.front.scene.layers

    present(user)
    user.settle()
    window, canvas = user.window, user.tabs.front.plot.canvas
    assert course.lesson is None and not window.side.isVisible()
    assert all(e.isVisible() for e in (window.toolbar.step, window.strip, user.tabs.summary.table))
    assert canvas.width() * canvas.height() >= 0.45 * window.width() * window.height()

    user.command("T = W + B")
    settle(user)
    user.press("Continue in my project")
    user.until(lambda: len(user.runs.every) == 2)
    user.settle()
    assert course.lesson is None and workspace.settings.method_name == "kmeans"
    assert len(user.runs.current.model.prototypes) == 2
    user.press("Back to the lesson")
    assert course.lesson.title == "T = W + B"


@with_virtual_mic
def test_listening_keeps_the_lecturer_s_place_and_esc_leaves_presenter_mode(user):
    course, layout = user.window.course, user.workspace.layout
    user.command("A map of speech")
    settle(user)
    user.set_control("Map size", "6 × 9")
    settle(user)
    course.go(3)
    present(user)
    user.press("Listen")
    live = user.tabs.page("Live")
    user.until(lambda: "Listening to the microphone" in live.status.text())
    assert len(live.listening.model.prototypes) == 54 and layout.presenting
    with speaking(SPEECH[0]):
        user.until(lambda: live.listening.analysis and len(set(live.listening.analysis.units)) > 9)
    press_key(user, Key.Key_B, Qt.KeyboardModifier.ControlModifier)
    settle(user)
    assert (course.lesson.name, course.values["Map size"]) == ("map-speech", "6 × 9")
    assert course.position == 3 and not live.listening.on

    # Elsewhere Esc would stop a sound or clear a selection first.
    course.scratch.runs.select(Selection(units=(3,)))
    press_key(user, Key.Key_Escape)
    assert not layout.presenting and course.lesson is not None
    present(user)
    user.press("Listen")
    press_key(user, Key.Key_Escape)
    assert not layout.presenting and not user.workspace.project.runs


def test_dragging_a_centre_frees_k_means_from_its_local_optimum(user):
    course = user.window.course
    user.window.course.open(registry.find(Lesson, "kmeans"))
    settle(user)
    press_key(user, Key.Key_End)
    user.set_control("Start", "B")
    settle(user)
    stuck = course.run.history[-1]
    crowded = stuck.prototypes[:, 0] > 6
    crowded ^= crowded.sum() < 2
    alone = stuck.prototypes[~crowded][0]
    start = stuck.prototypes[crowded][0]
    canvas = user.window.lesson_page.picture.plot.canvas
    user.stroke(canvas, start.tolist(), (6, 4), (alone + (0, 1)).tolist())
    settle(user)
    assert course.scratch.runs.timeline.position == 0
    assert course.run.history[-1].metrics["within"] < 0.6 * stuck.metrics["within"]


def test_space_plays_the_steps_and_the_step_button_grows_in_any_theme(user):
    user.window.course.open(registry.find(Lesson, "kmeans"))
    settle(user)
    page, timeline = user.window.lesson_page, user.window.course.scratch.runs.timeline
    for playing in (True, False):
        press_key(user, Key.Key_Space)
        assert timeline.playing == playing
    user.command("Dark theme")
    try:
        present(user)
        assert page.step.font().pointSizeF() == page.font().pointSizeF() and page.step.font().bold()
    finally:
        user.command("Light theme")


def test_the_pad_has_a_brush_size_an_eraser_and_undo(user):
    user.press("Paint your own points")
    pad = user.tabs.front

    def paint(radius, *points):
        pad.radius.setValue(radius)
        user.stroke(pad.plot.canvas, *points)
        user.settle()
        return pad.painting.points

    fine = paint(1, *((x, 0.2) for x in np.linspace(0.1, 0.9, 20)))
    both = paint(20, *((x, 0.7) for x in np.linspace(0.1, 0.9, 20)))
    assert np.ptp(fine[:, 1]) < 0.03 and np.ptp(both[len(fine) :, 1]) > 0.1
    user.choose(pad.brush, ERASER)
    left = paint(5, (0, 0.2), (1, 0.2))
    assert len(left) == len(both) - len(fine) and left[:, 1].min() > 0.4
    paint(1, (0.5, 0.2))
    user.press("Undo stroke", user.tabs)
    assert np.array_equal(pad.painting.points, both)
