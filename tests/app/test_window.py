import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest

from phonotope_app.main_window.notices import Toast
from tests.app.driver import LEFT, pixels, unwatched_wrappers, wait
from tests.helpers import small_corpus


def test_every_step_of_the_training_is_a_new_picture(user):
    user.open("example:vowels")
    user.train("som", shape="16x16", init="random")
    chart, pictures = user.chart("Map"), set()
    canvas, scrubber = chart.plot.canvas, user.window.toolbar.scrubber.slider
    for turn in range(2 * scrubber.maximum()):
        shown = chart.scene
        scrubber.setValue(turn % scrubber.maximum())
        while chart.scene is shown:
            wait(1)
        pictures.add(hash(pixels(canvas).tobytes()))
    assert len(pictures) == scrubber.maximum() and canvas.paints >= 2 * scrubber.maximum()


def test_painted_points_are_taught_step_by_step_and_a_prototype_is_dragged(user):
    user.press("Paint your own points")
    user.settle()
    for y in (0.2, 0.8):
        user.stroke(user.tabs.front.plot.canvas, *((x, y) for x in np.linspace(0.2, 0.8, 8)))
        user.settle()
    rows = user.workspace.data.opened.table.count
    user.command("Undo stroke")
    user.settle()
    assert user.workspace.data.opened.table.count == rows / 2
    user.command("Redo stroke")
    user.settle()
    user.fill("kmeans", n_clusters=2)
    step = user.window.toolbar.step
    user.until(step.isEnabled)
    for following in ("assign", "recentre", "assign"):
        step.click()
        user.until(lambda following=following: following in step.text())
    user.window.toolbar.back.click()
    user.until(lambda: "recentre" in step.text())
    chart = user.chart("Codebook")
    for target in ((0.5, 0.5), (0.3, 0.6)):
        user.stroke(chart.plot.canvas, chart.scene.targets.points[0], (0.4, 0.4), target)
        user.settle()
        assert chart.scene.targets.points[0] == pytest.approx(target, abs=0.01)
    assert [job.command.paused for job in user.workspace.queue.jobs] == [True] * 3


def test_a_dropped_folder_is_mapped_and_lassoed(user, tmp_path):
    (folder := small_corpus(tmp_path / "speech")).joinpath("broken.wav").write_text("no sound")
    (dragged := QMimeData()).setUrls([QUrl.fromLocalFile(folder)])
    copy, unmodified = Qt.DropAction.CopyAction, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), copy, dragged, LEFT, unmodified))
    user.settle()
    assert "broken.wav" in user.messages
    user.train("som", shape="6x8", lattice="rect")
    user.stroke(user.chart("Map").plot.canvas, (-0.4, 0.4), (2.5, 0.4), (2.5, -1.5), (-0.4, -1.5))
    user.settle()
    assert user.runs.selection.units == (0, 1, 2, 8, 9, 10)
    assert user.window.side.inspector.isVisible() and user.window.side.inspector.excerpts


def test_a_confirmation_that_replaces_another_has_room_for_its_text(user):
    toast = user.window.findChild(Toast)
    for text in ("Saved.", "Saved a second file at once."):
        user.workspace.messages.confirm(text)
        assert toast.width() > toast.fontMetrics().horizontalAdvance(text)


def test_a_figure_is_saved_and_copied(user, tmp_path):
    user.open("example:vowels")
    user.train("som", epochs=3)
    for name, button in (("map.pdf", "Save…"), ("map.gif", "Animate…")):
        user.command("Export a figure…")
        user.answer(tmp_path / name)
        user.press(button)
        user.settle()
    user.command("Copy the figure")
    user.settle()
    assert (tmp_path / "map.pdf").read_bytes()[:4] == b"%PDF"
    assert (tmp_path / "map.gif").read_bytes()[:3] == b"GIF"
    assert QGuiApplication.clipboard().image().width() == pytest.approx(85 / 25.4 * 300, abs=1)


def test_the_panels_edit_the_project_and_show_what_a_run_scored(user):
    data, details = user.workspace.data, Qt.ItemDataRole.AccessibleDescriptionRole
    user.open("example:vowels")
    user.choose(user.tabs.page("Columns").roles["f3"], "ignored")
    user.settle()
    classes = user.window.data.tree.findItems("Classes", Qt.MatchFlag.MatchStartsWith)[0]
    classes.child(0).setCheckState(0, Qt.CheckState.Unchecked)
    user.until(data.filters.spec_fields)
    first = user.train("lvq", rule="lvq1")
    assert first.model.feature_names == ("f1", "f2") and len(first.classes) == 9
    user.window.runs.list.item(0).setText("tuned")
    QTest.keyClicks(user.window.side.notes.note, "a note")
    user.window.data.list.item(0).setText("mine")
    assert (first.name, first.note, data.name) == ("tuned", "a note", "mine")

    user.fill("lvq", rule="lvq3")
    user.window.side.settings.continues.click()
    user.press("Train")
    user.settle()
    runs = user.chart("Compare").runs
    assert {"Update rule", "Starting model"} < set(runs.table.values()[0])
    assert "Seed" not in runs.table.values()[0] and runs.test.text().startswith("Accuracy of tuned")

    user.train("som", epochs=2)
    entries = [user.window.runs.list.item(index).data(details) for index in (0, 2)]
    assert entries[0].startswith("Test acc. ") and entries[1].startswith("Training QE ")

    # A wrapper that outlived its item would crash the program when its address was used again.
    for tab in ("Map", "Codebook", "Scores", "Rows", "Compare", "Columns"):
        user.chart(tab)
    assert not unwatched_wrappers()
