"""The start page's pictures and the command search, without a window."""

import numpy as np
import pytest

from phonotope.charts.curves import run_curves
from phonotope.charts.scene import Lines
from phonotope_app.state.viewer import Viewer


def test_the_codebook_s_borders_lie_where_the_model_s_answer_changes(session):
    session.command("Divide vowels into cells")
    model, drawn = session.runs.current.model, session.chart("Codebook")
    assert drawn.title == "Cells" and session.data.corpus is not None
    (borders,) = (layer.points for layer in drawn.scene.layers if isinstance(layer, Lines))
    assert len(borders) >= len(model.prototypes)
    middles = borders.mean(axis=1)
    across = (borders[:, 1] - borders[:, 0]) @ [[0, 1], [-1, 0]]
    tenth_of_a_hertz = 0.1 * across / np.linalg.norm(across, axis=1, keepdims=True)
    one_side = model.predict(middles + tenth_of_a_hertz)
    assert (one_side != model.predict(middles - tenth_of_a_hertz)).all()


def test_lvq_s_accuracy_rises_in_a_plane_that_never_flips(session):
    session.command("Learn to tell vowels apart")
    run = session.runs.current
    assert session.chart("Codebook").title == "Learned plane"
    assert run_curves(run)[0].y_label == "Accuracy (%)"
    accuracies = [point.metrics["accuracy"] for point in run.curves if "accuracy" in point.metrics]
    assert accuracies[-1] > accuracies[0] + 0.02
    planes = np.array([snapshot.arrays["omega"] for snapshot in run.history])
    assert ((planes[1:] * planes[:-1]).sum(axis=2) > 0).all()


def test_a_replay_waits_until_its_picture_can_be_drawn(session, monkeypatch):
    session.open("example:vowels")
    session.train("som", shape="3x3")
    timeline = session.runs.timeline
    with monkeypatch.context() as patch:
        patch.setattr(Viewer, "loading", True)
        timeline.play()
        session.workspace.tick()
        assert timeline.playing and timeline.position == 0
    session.until(lambda: timeline.position > 0)


@pytest.mark.parametrize(("method", "applies"), [("som", True), ("kmeans", False)])
def test_the_search_shows_a_chart_or_says_that_it_does_not_apply(session, method, applies):
    wanted = []
    session.layout.chart_wanted.connect(lambda tab, title: wanted.append((tab, title)))
    assert not session.workspace.actions.search("chart u-matrix")[0].state.enabled
    session.open("example:vowels")
    session.train(method)
    session.layout.show_tab("Rows")
    session.workspace.actions.search("chart u-matrix")[0].trigger()
    session.settle()
    if applies:
        assert wanted == [("Map", "U-matrix")] and session.layout.tab == "Map"
    else:
        assert not wanted and "does not apply" in session.confirmations[-1].text
