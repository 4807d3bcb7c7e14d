import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest

from phonotope_app.main_window.toast import Toast
from tests.app.driver import LEFT, pixels, wait
from tests.helpers import small_corpus


def test_a_thousand_redraws_change_the_pixels(user):
    user.open("example:vowels")
    user.train("som", shape="16x16", init="random")
    chart, pictures = user.chart("Map"), set()
    canvas, scrubber = chart.plot.canvas, user.window.toolbar.scrubber.slider
    for turn in range(1000):
        shown = chart.scene
        scrubber.setValue(turn % scrubber.maximum())
        while chart.scene is shown:
            wait(1)
        pictures.add(hash(pixels(canvas).tobytes()))
    assert len(pictures) == scrubber.maximum() and canvas.paints >= 1000


def test_another_size_gives_up_a_demonstration_s_given_start(user):
    user.command("Old Faithful: k-means")
    user.settle()
    user.set(user.window.side.settings.params.fields["n_clusters"], 5)
    user.chart("Compare")
    user.press("Train")
    user.settle()
    assert len(user.runs.current.model.prototypes) == 5
    assert (user.runs.current.name, user.workspace.layout.tab) == (
        "k-means · 5 clusters",
        "Codebook",
    )
    assert user.chart("Compare").runs.table.findItems("Given prototypes", Qt.MatchFlag.MatchExactly)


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
    assert user.train("kmeans", n_clusters=2).model  # It does not wait for the paused runs.
    step.click()
    user.settle()
    assert [job.command.paused for job in user.workspace.queue.jobs] == [True] * 3
    assert "At most 3 runs stay paused" in user.window.toast.text


def test_lvq_is_stepped_one_sample_at_a_time(user):
    user.open("example:gaussians")
    user.fill("lvq", rule="lvq2.1", warm_up=0)
    for _ in range(4):
        shown = user.runs.timeline.snapshot
        user.window.toolbar.step.click()
        user.until(
            lambda shown=shown: (
                user.runs.timeline.snapshot is not shown and user.runs.timeline.snapshots
            )
        )
    scene = user.chart("Codebook").scene
    assert "Bayes border" in {name for name, _ in scene.legend}
    assert 1 <= user.runs.timeline.snapshot.step <= 4 and user.runs.job.command.paused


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


def test_every_change_to_the_project_is_undone_and_redone(user):
    workspace, panel = user.workspace, user.window.side.settings

    def state():
        user.settle()
        datasets = [(each.name, repr(each.options)) for each in workspace.data.every]
        runs = [(run.name, run.note) for run in user.runs.every]
        return datasets, runs, repr(workspace.settings.as_fields()), workspace.data.filters()

    def classes():
        return user.window.data.tree.findItems("Classes", Qt.MatchFlag.MatchStartsWith)[0]

    changes = [
        lambda: user.open("example:vowels"),
        lambda: user.choose(user.tabs.page("Columns").roles["f3"], "ignored"),
        lambda: classes().child(0).setCheckState(0, Qt.CheckState.Unchecked),
        lambda: user.set(panel.params.fields["shape"], "4x5"),
        lambda: user.press("Train"),
        lambda: user.window.runs.list.item(0).setText("tuned"),
        lambda: QTest.keyClicks(user.window.side.notes.note, "a note"),
        lambda: user.window.data.list.item(0).setText("mine"),
        lambda: user.command("Delete the run"),
        lambda: user.command("Remove the dataset"),
    ]
    states = [state()]
    for change in changes:
        change()
        states.append(state())
        assert states[-1] != states[-2]
    for expected in states[-2::-1]:
        workspace.actions["edit.undo"].trigger()
        assert state() == expected
    for expected in states[1:]:
        workspace.actions["edit.redo"].trigger()
        assert state() == expected


def test_runs_are_continued_named_and_show_their_own_settings(user):
    user.open("example:vowels")
    first = user.train("lvq", rule="lvq1")
    user.fill("lvq", rule="lvq3")
    user.window.side.settings.continues.click()
    user.press("Train")
    user.settle()
    second = user.runs.current
    np.testing.assert_allclose(second.history[0].prototypes, first.model.prototypes, atol=1e-4)
    assert (first.name, second.name) == ("LVQ1", "LVQ3 · continued")
    user.select(user.window.runs.list, "LVQ1")
    assert user.workspace.spec().params == {"rule": "lvq1"}
    runs = user.chart("Compare").runs
    headings = {runs.table.horizontalHeaderItem(i).text() for i in range(runs.table.columnCount())}
    assert {"Update rule", "Starting model"} < headings and "Seed" not in headings
    assert runs.test.text().startswith("Accuracy of LVQ1")


def test_a_test_score_does_not_look_like_a_training_score(user):
    auto, details = user.window.side.settings.auto, Qt.ItemDataRole.AccessibleDescriptionRole
    user.open("example:vowels")
    user.train("som", epochs=2)
    assert auto.text().endswith("none held out")
    user.train("lvq", rule="lvq1")
    assert auto.text().endswith("a fifth held out")
    entries = [user.window.runs.list.item(index).data(details) for index in range(2)]
    assert [each.split()[0] for each in entries] == ["Training", "Test"]


def test_a_bundled_model_passes_on_neither_its_split_nor_its_front_end(user):
    user.press("Speech codec")
    user.settle()
    user.select(user.window.runs.list, "Speech codec")
    assert "scaling" not in user.window.side.settings.run.fields
    user.fill("lvq")
    spec = user.workspace.spec()
    assert (spec.holdout, spec.chosen_features().name) == (None, "mfcc")


def test_a_table_s_tab_goes_with_it(user):
    user.open("example:vowels")
    user.choose(user.tabs.front.roles["f3"], "ignored")
    assert user.train("som").model.feature_names == ("f1", "f2")
    width = user.tabs.bar.sizeHint().width()
    user.open("example:english")
    assert "Columns" not in map(user.tabs.bar.tabText, range(user.tabs.bar.count()))
    assert user.tabs.bar.sizeHint().width() < width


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
