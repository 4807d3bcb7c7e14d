import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest

from phonotope.charts.scene import Lines
from phonotope.plugin import Example, registry
from tests.app.driver import LEFT, pixels, wait
from tests.helpers import small_corpus


def test_a_thousand_redraws_change_the_pixels(user):
    user.open("example:vowels")
    user.train("som", shape="16x16", init="random")
    chart, seen = user.chart("Map"), set()
    canvas, scrubber = chart.plot.canvas, user.window.training.scrubber
    for turn in range(1000):
        shown = chart.scene
        scrubber.setValue(turn % scrubber.maximum())
        while chart.scene is shown:
            wait(1)
        seen.add(hash(pixels(canvas).tobytes()))
    assert len(seen) == scrubber.maximum() and canvas.paints >= 1000


def test_every_demonstration_is_one_click_away(user):
    for example in (each for each in registry.every(Example) if each.demo):
        user.command("Start page")
        user.press(example.title)
        user.settle()
        assert (
            user.runs.current.spec.paths == (f"example:{example.name}",) and user.runs.current.model
        )
        assert user.tabs.currentWidget().scene.layers
    user.command("Start page")
    user.press("The curse of dimensionality")
    user.settle()
    user.tabs.dimensions.controls["Dimensions"].setValue(150)
    user.command("Lecture mode")
    user.settle()
    assert (
        "150 dimensions" in user.tabs.dimensions.scene.caption
        and not user.window.method.isVisible()
    )


def test_painted_points_are_taught_step_by_step_and_a_prototype_is_dragged(user):
    user.press("Paint your own points")
    user.settle()
    for y in (0.2, 0.8):
        user.stroke(user.tabs.pad.plot.canvas, *((x, y) for x in np.linspace(0.2, 0.8, 8)))
    user.settle()
    user.fill("kmeans", n_clusters=2)
    step = user.window.training.step
    for following in ("assign", "recentre", "assign"):
        step.click()
        user.until(lambda following=following: following in step.text())
    user.window.training.back.click()
    user.until(lambda: "recentre" in step.text())
    chart = user.chart("Codebook")
    user.stroke(chart.plot.canvas, chart.scene.targets.points[0], (0.4, 0.4), (0.5, 0.5))
    user.settle()
    assert len(user.runs.every) == 2 and chart.scene.targets.points[0] == pytest.approx(
        [0.5, 0.5], abs=0.01
    )


def test_a_sample_s_arrows_and_window_are_drawn(user):
    user.open("example:gaussians")
    user.fill("lvq", rule="lvq2.1", warm_up=0)
    for _ in range(4):
        shown = user.runs.timeline.snapshot
        user.window.training.step.click()
        user.until(
            lambda shown=shown: (
                user.runs.timeline.snapshot is not shown and user.runs.timeline.snapshots
            )
        )
    scene = user.chart("Codebook").scene
    assert {"attract", "repel", "Bayes border"} < {name for name, _ in scene.legend}
    assert any(isinstance(each, Lines) and each.dashed for each in scene.layers)


def test_a_dropped_folder_is_mapped_lassoed_and_trained_on_in_part(user, tmp_path):
    (folder := small_corpus(tmp_path / "speech")).joinpath("broken.wav").write_text("no sound")
    (dragged := QMimeData()).setUrls([QUrl.fromLocalFile(folder)])
    user.window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, dragged, LEFT, Qt.KeyboardModifier.NoModifier
        )
    )
    user.settle()
    assert "broken.wav" in user.messages
    user.window.data.tree.topLevelItem(0).child(0).setCheckState(0, Qt.CheckState.Unchecked)
    whole, chart = user.train("som", shape="6x8", lattice="rect"), user.chart("Map")
    assert whole.spec.speakers == ("speaker1", "speaker2")
    user.stroke(chart.plot.canvas, (-0.4, 0.4), (2.5, 0.4), (2.5, -1.5), (-0.4, -1.5))
    user.settle()
    assert user.runs.focus.units == (0, 1, 2, 8, 9, 10) and user.window.inspector.shown.excerpts
    count = user.window.inspector.shown.text.split()[2]
    user.choose(user.window.method.rows, "the selection's rows")
    assert f"{user.train('kmeans').model.provenance['scores']['rows']:,}" == count


def test_the_strip_zooms_and_selects(user):
    user.open("example:english")
    strip = user.window.strip
    user.stroke(strip.canvas, (0.5, 5), (0.8, 5), (1.0, 5))
    user.press("Selection", strip)
    assert strip.span == pytest.approx((0.5, 1), abs=0.01)
    user.stroke(strip.canvas, (0.75, 0.5))
    words = strip.recording.tiers["words"]
    assert strip.selection[0] == words.starts[words.at(np.array([0.75]))[0]]


def test_runs_are_continued_renamed_cloned_deleted_and_compared(user):
    user.open("example:vowels")
    first = user.train("lvq", rule="lvq1")
    user.choose(user.window.method.start, "the current run")
    second = user.train("lvq", rule="lvq3")
    np.testing.assert_allclose(second.history[0].prototypes, first.model.prototypes, atol=1e-4)
    user.window.runs.list.item(1).setText("tuned")
    QTest.keyClicks(user.window.runs.note, "from the first")
    user.command("Delete")
    assert user.runs.every == [first]
    user.press("Undo")
    assert (user.runs.current.name, user.runs.current.note) == ("tuned", "from the first")
    user.window.runs.list.setCurrentRow(0)
    user.command("Clone with changes")
    user.settle()
    assert user.workspace.spec().params == {"rule": "lvq1"}

    compare = user.chart("Compare")
    assert compare.runs.table.rowCount() == 2 and "accuracy" in compare.runs.test.text()
    compare.runs.table.selectRow(0)
    compare.setCurrentWidget(compare.trials)
    user.press("Compare the runs")
    user.settle()
    assert compare.trials.table.rowCount() == 3
    compare.setCurrentWidget(compare.sweep)
    user.choose(compare.sweep.names[0], "rule")
    user.press("Sweep", compare.sweep)
    user.settle()
    user.press("Train the best")
    user.settle()
    assert compare.sweep.table.rowCount() == 6
    assert user.runs.current.spec.params["rule"] == compare.sweep.table.item(0, 0).text()


def test_a_column_s_role_is_changed_and_a_figure_saved_and_copied(user, tmp_path):
    user.open("example:vowels")
    user.choose(user.tabs.columns.roles["f3"], "ignored")
    assert user.train("som").model.feature_names == ("f1", "f2")
    user.command("Export a figure…")
    for name, button in (("map.pdf", "Save…"), ("map.gif", "Animate…")):
        user.answer(tmp_path / name)
        user.press(button)
        user.settle()
    user.press("Copy")
    user.settle()
    assert (tmp_path / "map.pdf").read_bytes()[:4] == b"%PDF" and (
        tmp_path / "map.gif"
    ).read_bytes()[:3] == b"GIF"
    assert QGuiApplication.clipboard().image().width() == pytest.approx(85 / 25.4 * 300, abs=1)
