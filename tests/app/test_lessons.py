"""Lessons, presenter mode and the paint pad, in the real window."""

from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from phonotope.data.frontend import Features
from phonotope_app.datasets.views.paint_tab import ERASER
from tests.app.driver import wait
from tests.gallery.lessons import lesson_faults, picture_fraction, present, settle

Key = Qt.Key


def press_key(user, key, modifier=Qt.KeyboardModifier.NoModifier):
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)
    wait(20)  # A tick, which enables the actions.
    QTest.keyClick(user.window.focusWidget() or user.window, key, modifier)


def test_the_whole_lecture_fits_the_screen_and_is_given_by_key(user, monkeypatch):
    weights = SimpleNamespace(description="Whisper-base (290 MB)")
    monkeypatch.setattr(
        Features, "missing_weights", lambda used: weights if "whisper" in used.name else None
    )
    course, found = user.window.course, {}
    assert not user.window.start.verticalScrollBar().maximum()
    present(user)
    for lesson in course.lessons:
        settle(user)
        page = user.window.lesson_page
        assert course.lesson is lesson and user.workspace.layout.presenting
        assert page.strip.isVisible() == bool(course.run and course.run.model.features)
        assert [*page.panel.controls] == [each.title for each in lesson.controls]
        assert (weights.description in page.panel.notice.text()) == (lesson.name == "language-id")
        if lesson.first_step >= 0:
            before = page.panel.formula.text()
            press_key(user, Key.Key_Right)
            settle(user)
            assert page.panel.formula.text() != before, lesson.name
        found[lesson.name] = lesson_faults(user)
        found[lesson.name] += ["small"] if picture_fraction(user) < 0.45 else []
        press_key(user, Key.Key_PageDown)
    assert {name: own for name, own in found.items() if own} == {}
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
    for choice in "2345":
        user.set_control("K", choice)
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
    assert len(user.runs.current.model.prototypes) == 3


def test_dragging_a_centre_frees_k_means_from_its_local_optimum(user):
    course = user.window.course
    user.press("k-means")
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
    user.press("k-means")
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
