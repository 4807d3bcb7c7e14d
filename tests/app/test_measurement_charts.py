"""The charts of formants and pitch: subsets, panels, contours and the overlap of two vowels."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from phonotope.charts import formants
from phonotope.charts.figure import Style, figure_bytes
from phonotope.charts.labels import LabelPlacer
from phonotope.charts.scene import Lines, Texts
from tests.app.charting import layers, trained, write_vowels
from tests.helpers import cli, refusal


def frame_of(scene):
    return pandas.DataFrame(scene.table[1:], columns=scene.table[0])


@cache
def tones():
    return trained(
        "kmeans",
        "example:speakers",
        {"n_clusters": 3},
        features="formants",
        per="segment",
        pool="points:4",
        where={"broad_class": ("vowel",)},
        normalise="speaker",
    )


@settings(max_examples=30)
@given(st.integers(3, 20), st.integers(3, 20), st.integers(0, 999))
def test_pillais_trace_is_the_explained_variance_of_a_regression_on_the_formants(n, m, seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(600, 50, (n, 2)), random.normal(640, 70, (m, 2))
    design, group = np.c_[np.ones(n + m), np.vstack([first, second])], np.arange(n + m) < n
    explained = 1 - np.linalg.lstsq(design, group)[1][0] / (group.var() * (n + m))
    statistic = explained / (1 - explained) * (n + m - 3) / 2
    trace, p_value = formants.pillai_trace(first, second)
    assert trace == pytest.approx(explained, abs=1e-9)
    assert p_value == pytest.approx(stats.f.sf(statistic, 2, n + m - 3), abs=1e-9)


def test_a_wrong_label_does_not_hide_in_a_small_class():
    random, classes = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 300, 7])
    points = np.array([(700, 1700), (400, 2300), (350, 1000)])[classes]
    points = points + random.normal(0, (40, 120), points.shape)
    points[-1] = 700, 1700
    assert formants.distances_from_class(points, classes).argmax() == len(points) - 1


def test_the_vowel_chart_hides_vowels_without_moving_the_others():
    every, two = tones().scene("vowel-chart"), tones().scene("vowel-chart", Vowels="aa,ɔ")
    means = frame_of(every).set_index("vowel")
    pandas.testing.assert_frame_equal(frame_of(two).set_index("vowel"), means.loc[["ɑ", "ɔ"]])
    assert len(two.row_targets.points) == 72 and [name for name, _ in two.legend] == ["ɑ", "ɔ"]


def test_a_figure_has_panels_set_axes_and_arrows_and_is_drawn_in_greyscale():
    options = {"Scale": "Hz", "F1 (Hz)": "1000,200", "Draw": "means"}
    plain = tones().scene("vowel-chart", **options)
    assert plain.bounds[1::2] == (200, 1000) and plain.row_targets is None
    arrows = tones().scene("vowel-chart", Arrows="all vowels", **options)
    assert sum(layer.solid for layer in layers(arrows, Lines)) == 2 * 10, "Shafts and heads"
    split = tones().scene("vowel-chart", Split_by="sex", **options)
    assert frame_of(split).groupby("sex")["count"].sum().to_dict() == {"female": 180, "male": 180}
    assert figure_bytes(split, Style(greyscale=True, dpi=50), ".png").startswith(b"\x89PNG")


def test_contours_are_the_means_of_groups_or_the_prototypes():
    shown = tones()
    means = frame_of(shown.scene("mean-contours", Colour="sex", Scale="Hz")).set_index("sex")
    data, rows = shown.data.measured, shown.data.rows
    women = rows[data.columns["sex"].among(["female"])[rows]]
    expected = np.nanmean(data.X[women, data.feature_names.index("f0_2")])
    assert means.loc["female", "f0_2_hz"] == pytest.approx(expected, rel=1e-5)
    scene = shown.scene("prototype-contours", Scale="semitones")
    assert scene.targets.kind == "units" and frame_of(scene)["count"].sum() == 360


def test_the_labels_of_a_model_are_called_so_in_the_chart_its_figure_and_its_table(tmp_path):
    shown = trained("kmeans", write_vowels(tmp_path / "vowels.csv"), {"n_clusters": 2})
    assert "model-labelled" not in shown.scene("vowel-chart").full_caption
    data, rows = shown.data.data, shown.data.rows
    marked = replace(data, origins=replace(data.origins, model_labelled=True))
    vars(shown.data)["_data_and_rows"] = marked, rows
    for name in ("vowel-chart", "vowel-overlap"):
        scene = shown.scene(name)
        assert "model-labelled" in scene.full_caption
        assert set(frame_of(scene)["label_source"]) == {"model-labelled"}
        assert b"model-labelled" in figure_bytes(scene, Style(caption=False), ".svg")


def test_a_symbol_that_gives_way_does_not_cover_its_own_mean():
    points = np.array([[50.0, 40.0], [50.0, 50.0]])
    white = np.full(4, 255, np.uint8)
    placer = LabelPlacer((100, 100), lambda _: 0.6, (9, 12), 255 - white, white)
    _, second = placer.place(Texts(points, ["o", "ɔ"], lift=0.85, movable=True), points, np.ones(2))
    assert max(abs(second.x - 50), abs(second.y - 50)) > 0.6 * second.size


def test_symbols_of_close_means_each_lie_nearest_to_their_own():
    points = np.array([[50.0, 50.0], [52.0, 44.0]])
    white = np.full(4, 255, np.uint8)
    placer = LabelPlacer((100, 100), lambda _: 0.6, (9, 12), 255 - white, white)
    labels = placer.place(Texts(points, ["e", "ɛ"], lift=0.85, movable=True), points, np.ones(2))
    nearest = [np.linalg.norm(points - (one.x, one.y), axis=1).argmin() for one in labels]
    assert nearest == [0, 1]


def test_the_overlap_of_two_vowels_is_written_as_a_table(tmp_path):
    vowels, model = write_vowels(tmp_path / "vowels.csv"), tmp_path / "model.npz"
    cli("train", "kmeans", vowels, "-o", model)
    view = "figure", model, vowels, "--view", "vowel-overlap"
    cli(*view, "-o", tmp_path / "overlap.csv")
    table = pandas.read_csv(tmp_path / "overlap.csv")
    assert list(table["speaker"]) == ["s0", "s1", "s2", "s3"] and (table["pillai"] > 0.9).all()
    assert "two vowels" in refusal(*view, "--choose", "Vowels=i", "-o", tmp_path / "one.csv")
