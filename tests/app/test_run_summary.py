"""What stands beside a run's picture, and what the Selection panel says of a cell."""

import numpy as np
import pytest
from msgspec.structs import replace

from phonotope.charts import palette
from phonotope.charts.chart_input import Selection
from phonotope.charts.curves import run_curves
from phonotope.charts.scene import Dots, Lines, Picture, Texts
from phonotope_app.charts.scores import closure_note, leading_metrics, listed_metrics
from phonotope_app.scenes import inspection
from phonotope_plugins.charts.umatrix import unit_heights
from tests.helpers import small_corpus


def layer(scene, kind):
    return next(layer for layer in scene.layers if isinstance(layer, kind))


def test_a_map_leads_with_its_own_errors_and_its_curves_end_on_them(session, tmp_path):
    session.open(small_corpus(tmp_path / "speech"))
    run = session.train("som", shape="8x8")
    scores = run.model.scores
    assert leading_metrics(run.model, scores) == ["quantization_error", "topographic_error"]
    assert "accuracy" in listed_metrics(run.model, scores)
    end = layer(run_curves(run)[1], Lines).points[0, -1, 1]
    assert end == pytest.approx(100 * scores.metrics["topographic_error"])

    run = session.train("som", shape="8x8", holdout=0.3)
    scene = run_curves(run)[1]
    test = [dots for dots in scene.layers if isinstance(dots, Dots)][-1].points[0, 1]
    assert test == pytest.approx(100 * run.model.scores.metrics["topographic_error"])
    assert [name for name, _ in scene.legend] == ["Training", "Test"]


def test_a_mixture_has_no_pnmi_and_k_means_has_one_sum_of_squares(session):
    session.open("example:vowels")
    model = session.train("moe", shape="4x4", n_experts=2, fine_tune=1).model
    names = listed_metrics(model, model.scores)
    assert names[0] == "accuracy" and "pnmi" not in names
    (scene,) = run_curves(session.train("kmeans"))
    assert scene.y_label == "Within-cluster sum of squares" and not scene.legend


def test_closures_are_named_only_if_stops_and_silence_are_confused_more(session, tmp_path):
    session.open(small_corpus(tmp_path / "speech", each=2))
    model = session.train("kmeans", n_clusters=64).model
    assert closure_note(model, model.scores) == ""
    confusion = np.array(model.scores.confusion)
    silence, stop = model.classes.index("sil"), model.classes.index("t")
    confusion[silence, stop] += confusion.sum() // 20
    assert "closure" in closure_note(model, replace(model.scores, confusion=confusion.tolist()))


def test_the_smooth_u_matrix_follows_the_distances_and_names_every_class(session):
    session.open("example:vowels")
    model = session.train("som", shape="8x10").model
    scene = session.chart("Map", "U-matrix").scene
    picture, labels = layer(scene, Picture), layer(scene, Texts)
    low, high = np.reshape(picture.bounds, (2, 2))
    fractions = (scene.targets.points - low) / (high - low)
    columns, rows = (fractions * picture.pixels.shape[1::-1]).astype(int).T
    darkness = 1 - palette.lightness(picture.pixels[rows, columns])
    assert np.corrcoef(darkness, unit_heights(model.prototypes, model.lattice))[0, 1] > 0.9
    of_units = layer(session.chart("Map", "Classes").scene, Texts).texts
    assert set(labels.texts) == set(of_units) and len(labels.texts) < len(of_units) / 3


def test_a_cell_of_recordings_names_its_files_and_shows_a_spectrum(session, tmp_path):
    session.open(small_corpus(tmp_path / "speech", each=2))
    session.train("som", shape="1x2", per="recording")
    session.runs.select(Selection(units=(0, 1)))
    shown = session.view(inspection.inspect)
    assert all(recording.name in shown.text for recording in session.data.corpus.recordings)
    assert shown.spectrum.x_label == "frequency (Hz)"


def test_formant_tracks_come_and_go_with_a_run_on_formants(session, tmp_path):
    strip = session.strip
    session.open(small_corpus(tmp_path / "speech", 1, 1))
    plain = session.train("kmeans", n_clusters=2)
    session.settings.choose_front_end("formants")
    session.train("kmeans", n_clusters=2)
    assert strip.shows_tracks
    session.workspace.select_run(plain)
    assert not strip.shows_tracks
