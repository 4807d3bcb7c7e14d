"""What a new user reads off the window means what it seems to."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetrics
from PySide6.QtTest import QTest

from phonotope.charts.curves import curve_scenes
from phonotope.charts.scene import Scene
from phonotope.model.snapshot import Snapshot
from phonotope_app.main_window.search import CommandSearch
from phonotope_app.strip.views.speech_canvas import shortened_name
from phonotope_app.widgets.plot import Plot
from tests.app.driver import wait


def test_a_lone_accuracy_curve_says_that_it_is_of_the_training_rows():
    def titles(*names):
        metrics = dict.fromkeys(names, 0.5)
        points = [Snapshot(step=step, progress=0, phase="", metrics=metrics) for step in (0, 9)]
        return [(scene.x_label, scene.y_label) for scene in curve_scenes(points)]

    assert titles("accuracy") == [("step", "Training accuracy (%)")]
    assert titles("accuracy", "validation_accuracy") == [("step", "Accuracy (%)")]


def test_a_replay_has_its_steps_named_and_its_scores_called_final_and_exports_its_preview(
    user, tmp_path
):
    user.open("example:vowels")
    user.train("som", epochs=3)
    summary, dialog = user.tabs.summary, user.window.figure
    user.until(lambda: len(summary.curves.plots) == 2)
    assert [plot.scene.x_label for plot in summary.curves.plots] == ["", "epoch"]
    details = user.window.runs.list.item(0).data(Qt.ItemDataRole.AccessibleDescriptionRole)
    assert details.startswith("Training QE ")

    def saved(name, step):
        user.command("Export a figure…")
        user.runs.go(step)
        user.settle()
        user.answer(tmp_path / name)
        user.press("Save…", dialog)
        user.settle()
        return (tmp_path / name).read_bytes()

    at_end = saved("end.png", user.runs.timeline.last)
    assert summary.table.heading.text() == "Scores on vowels"
    assert saved("moved.png", 0) == at_end
    assert summary.table.heading.text() == "Final scores on vowels"


def test_the_search_tells_a_method_from_its_lesson(user):
    search = user.window.findChild(CommandSearch)
    QTest.keyClicks(search, "k-means")
    found = search._completer.model()
    titles = [found.index(row, 0).data() for row in range(found.rowCount())]
    search._completer.popup().hide()
    assert len(set(titles)) == len(titles) and "k-means (Run → Method)" in titles


def test_a_confirmation_stays_centred_when_a_panel_is_hidden(user):
    user.open("example:vowels")
    user.workspace.messages.confirm("Done.")
    user.command("Datasets and runs")
    wait(20)
    toast = user.window.toast
    assert toast.geometry().center().x() == pytest.approx(toast.parent().width() / 2, abs=2)


def test_an_axis_title_is_centred_after_a_longer_one(qtbot):
    qtbot.addWidget(plot := Plot())
    plot.resize(500, 400)
    plot.show()
    for title in ("first learned direction (14%)", "PC 1"):
        plot.show_scene(Scene(x_label=title, y_label=""))
        wait(20)
    axis = plot.canvas.getPlotItem().getAxis("bottom")
    centre = axis.label.x() + axis.label.boundingRect().width() / 2
    assert centre == pytest.approx(axis.size().width() / 2, abs=2)


def test_a_shortened_tier_still_says_that_a_model_wrote_it(qapp):
    metrics = QFontMetrics(QFont())
    width = metrics.horizontalAdvance("spelling (model)")
    text = shortened_name("quasi-phonemes (model)", metrics, width)
    assert text.startswith("quasi") and text.endswith("… (model)")
    assert metrics.horizontalAdvance(text) <= width


def test_a_run_that_was_stopped_at_once_has_not_failed(user):
    user.open("example:vowels")
    user.fill("som", epochs=1000, shape="40x40")  # It must not finish before it is stopped.
    user.press("Train")
    user.runs.job.stop()
    user.runs.job.stop()  # The second time, it is not waited for.
    user.settle()
    details = user.window.runs.list.item(0).data(Qt.ItemDataRole.AccessibleDescriptionRole)
    assert details == "vowels · stopped"


def test_a_bundled_model_does_not_deny_the_scores_that_it_shows(user):
    user.command("The lecture's transcriber")
    user.settle()
    about = user.tabs.summary.table.about.text()
    assert about.startswith("Not scored in this project yet.") and "of english" in about
