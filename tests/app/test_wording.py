"""What the toolbar, the status bar and the forms say."""

from dataclasses import replace

import numpy as np
import pytest

from phonotope.base import registry
from phonotope.charts.curves import curve_scenes, overlaid
from phonotope.charts.scene import Texts
from phonotope.experiments.grid import Sweep
from phonotope.jobs.job import Job
from phonotope.plugin import Method, Snapshot
from phonotope_app.main_window.toolbar import moment


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("som", {"shape": (3, 3), "epochs": 3}),
        ("mlp", {"max_iter": 3}),
        ("moe", {"shape": (3, 3), "fine_tune": 3}),
    ],
)
def test_epochs_are_counted_out_of_their_total(name, params):
    X = np.random.default_rng(0).normal(size=(120, 3))
    steps = registry.find(Method, name).load()(**params).steps(X, X[:, 0] > 0)
    said = dict.fromkeys(moment(each, "") for each in steps if each.phase == "epoch")
    assert [*said] == ["Epoch 1 of 3", "Epoch 2 of 3", "Epoch 3 of 3"]


def test_the_next_phase_is_named_only_if_it_is_another():
    epoch = Snapshot(step=558, progress=0.5, phase="epoch", epoch=9, epochs=20)
    assert moment(epoch, "epoch") == "Epoch 9 of 20"
    assert moment(replace(epoch, phase="assign"), "recentre") == "Assign; next: recentre"


def test_the_progress_bar_moves_before_there_is_progress(user):
    user.workspace.queue.add(job := Job("Sweep", print))
    user.workspace.ticked.emit()
    assert user.window.statusBar().bar.maximum() == 0
    job.fraction = 0.5
    user.workspace.ticked.emit()
    assert user.window.statusBar().bar.maximum() > 0


def test_a_sweep_takes_a_choice_by_its_title_or_its_name(user):
    user.open("example:vowels")
    user.fill("som", epochs=1)
    compare = user.chart("Compare")
    compare.setCurrentWidget(view := compare.sweep)
    user.choose(view.names[0], "Lattice")
    assert view.values[0].placeholderText() == "Hexagonal, Rectangular"
    view.values[0].setText("hexagonal, rect")
    user.press("Sweep", view)
    user.settle()
    assert Sweep.of(user.workspace.results.sweep).grid == {"lattice": ["hex", "rect"]}
    assert [text for _, text in view.scene.x_ticks] == ["Hexagonal", "Rectangular"]


def test_the_scores_tab_says_once_what_was_scored_and_its_chooser_stays_put(user):
    user.open("example:vowels")
    split = user.train("lvq", rule="lvq1").model.scores.split.description
    view, places = user.chart("Scores"), set()
    for title in view.drawn.offered:
        user.chart("Scores", title)
        shown = view.plot.caption.text() + user.tabs.summary.full_table.about.text()
        assert shown.count(split) == 1 and split in view.scene.full_caption
        places.add(view.charts.mapTo(user.window, view.charts.rect().topLeft()).x())
    assert len(places) == 1 < len(view.drawn.offered)


def test_a_phase_is_named_over_its_own_steps_and_accuracy_is_in_percent():
    phases = {0: "start", 10: "warm-up", 40: "warm-up", 60: "LVQ3", 100: "LVQ3"}
    points = [
        Snapshot(step=step, progress=0, phase=phase, metrics={"accuracy": 0.5 + step / 1000})
        for step, phase in phases.items()
    ]
    (names,) = (each for each in curve_scenes(points)[0].layers if isinstance(each, Texts))
    assert dict(zip(names.texts, names.points[:, 0], strict=True)) == {"warm-up": 20, "LVQ3": 70}
    compared = overlaid({"run": points}, "accuracy")
    assert compared.y_label == "Training accuracy (%)"
    assert compared.targets.points[:, 1].max() == pytest.approx(60)
