"""What the charts draw."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope.base import registry
from phonotope.charts import catalogue, geometry, palette, picking
from phonotope.charts.chart_input import ChartInput, Selection
from phonotope.charts.figure import Style, figure_bytes
from phonotope.charts.scene import Cells, Dots, Lines, Texts
from phonotope.evaluation.evaluate import evaluate
from phonotope.model.loading import open_model
from phonotope.plugin import Method
from phonotope.store.run import run_of_model
from phonotope_app.scenes import inspection
from phonotope_plugins.charts.dimension import ball_fractions
from phonotope_plugins.charts.umatrix import unit_heights
from tests.app.charting import Shown, layers, trained, vowel_map, write_vowels
from tests.helpers import small_corpus

FAITHFUL = "example:faithful-kmeans"
POOR_START = [[-1.5, 1], [1.5, -1]]
RUNS = [
    *((each.name, {}) for each in registry.every(Method) if not each.pipeline),
    *(
        ("som", {"shape": shape, "lattice": kind, "max_clusters": 4})
        for shape, kind in [("7x11", "hex"), ("30", "rect"), ("3x4x5", "rect"), ("1x1", "hex")]
    ),
    ("som", {"shape": "6x4", "toroid": True}),
    ("kmeans", {"n_clusters": None}),
    ("kmeans", {"n_clusters": 1}),
]


def every_scene(shown):
    """At the start, in the middle and at the end. Each has something drawn within its bounds."""
    scenes, last = {}, len(shown.run.history) - 1
    for index in sorted({0, last // 2, last}):
        state = shown.state(index, Selection(units=(0,)))
        for name, (tab, title) in catalogue.by_name(shown.data, state).items():
            drawn = pickle.loads(pickle.dumps(catalogue.draw(shown.data, state, tab, title, {})))
            scene = scenes[name] = drawn.scene
            low, high = np.reshape(scene.bounds, (2, 2))
            assert drawn.title == title and scene.layers and (low < high).all(), name
            for targets in filter(None, (scene.targets, scene.row_targets)):
                assert len(targets.tips) in (0, len(targets.points)), name
            for dots in layers(scene, Dots):
                assert isinstance(dots.colours, str) or len(dots.colours) == len(dots.points), name
        assert inspection.inspect(shown.data, state).title == "Unit 0"
    return scenes


@pytest.mark.parametrize("method, params", RUNS)
def test_every_method_is_drawn_also_from_its_saved_model(method, params):
    shown = trained(method, "example:vowels", params)
    live, saved = every_scene(shown), every_scene(Shown(run_of_model(shown.run.model, "saved")))
    assert {"cells", "vowel-chart"} <= live.keys() & saved.keys()
    if "confusion" in live:
        assert live["confusion"].targets.tips == saved["confusion"].targets.tips


@pytest.mark.parametrize(
    "text",
    [
        "x\n1\n2\n4\n8\n",
        "x,y,class\n1,5,a\n2,5,a\n3,5,a\n4,5,a\n",
        "x,y\n1,2\n",
        "x,y,z\n1,,3\n2,1,\n,,\n4,5,6\n1,1,1\n",
    ],
)
@pytest.mark.parametrize("method, params", [("som", {}), ("pca", {}), ("gmm", {"n_components": 1})])
def test_one_column_a_constant_one_row_and_gaps(tmp_path, text, method, params):
    (tmp_path / "a.csv").write_text(text)
    assert "cells" in every_scene(trained(method, tmp_path / "a.csv", params))


@pytest.mark.parametrize(
    "method, fields, wanted",
    [
        ("lbg", {"preset": "itakura-saito"}, "distortion-by-bits"),
        ("som", {"components": 5}, "component-planes"),
        ("transcriber", {"features": "mfcc"}, "errors-by-stage"),
        ("codec", {"params": {"minutes": 1, "n_stages": 2}}, "cells"),
        ("language-id", {"preset": "lecture", "label": "speaker"}, "bigrams"),
    ],
)
def test_speech_systems_on_screen_and_on_paper(tmp_path, method, fields, wanted):
    shown = trained(method, small_corpus(tmp_path), **fields)
    assert figure_bytes(every_scene(shown)[wanted], Style(dpi=50), ".png").startswith(b"\x89PNG")
    assert inspection.read(shown.data, shown.data.data.corpus.recordings[0]).tiers


def test_an_11_by_7_map_is_not_transposed():
    scene = trained("som", "example:vowels", {"shape": "11x7", "lattice": "rect"}).scene("hits")
    assert scene.targets.points[[6, 70]].tolist() == [[6, 0], [0, -10]]


def test_maps_show_the_model_s_distances_hits_and_labels():
    shown = vowel_map()
    model, X = shown.run.model, shown.data.data.X
    darkness = 1 - palette.lightness(
        layers(shown.scene("u-matrix", Style="cells"), Cells)[0].colours
    )
    assert np.corrcoef(darkness, unit_heights(model.prototypes, model.lattice))[0, 1] > 0.97
    hits = np.bincount(model.predict(X), minlength=48)
    assert [int(tip.split()[-2]) for tip in shown.scene("hits").targets.tips] == hits.tolist()
    style, scene = palette.class_style(model.classes), shown.scene("classes")
    assert layers(scene, Texts)[0].texts == [style.texts[at] for at in model.prototype_labels]
    # With the held-out rows, some unit would have another label.
    assert (ChartInput(shown.data, shown.state(-2)).labels != model.prototype_labels).any()


def test_lines_divide_the_phones_that_share_a_colour():
    run = run_of_model(open_model("example:phone-map"), "map")
    scene, labels = Shown(run).scene("classes"), run.model.prototype_labels
    middles = layers(scene, Lines)[0].points.mean(axis=1)
    sides = np.linalg.norm(middles[:, None] - scene.targets.points, axis=2).argsort()[:, :2]
    assert (labels[sides[:, 0]] != labels[sides[:, 1]]).all()
    assert set(labels[sides.ravel()]) == set(labels)


@given(x=st.floats(-1, 9), y=st.floats(-6, 1))
def test_a_click_anywhere_in_a_cell_finds_it(x, y):
    scene = vowel_map().scene("hits")
    distances = np.hypot(*(scene.targets.points - (x, y)).T)
    hit = picking.hit_at(scene, np.array([x, y]), np.ones(2) / 50)
    if hit is None:
        assert distances.min() > 0.499
    else:
        assert distances[hit.number] <= distances.min() + 0.002


@pytest.mark.parametrize(
    "method, params, assigning",
    [("kmeans", {"n_clusters": 2}, "assign"), ("gmm", {"n_components": 2}, "E")],
)
def test_points_start_grey_and_change_colour_only_when_assigned(method, params, assigning):
    shown = trained(method, FAITHFUL, params | {"init": POOR_START})
    colours = [layers(shown.scene("cells", index), Dots)[0].colours for index in range(6)]
    assert (colours[0] == palette.rgba([palette.GREY])).all()
    for index in range(1, 6):
        changed = (colours[index] != colours[index - 1]).any()
        assert changed == (shown.run.history[index].phase == assigning)


def test_borders_are_drawn_as_bisectors_and_rows_share_their_prototype_s_colour():
    shown = trained("kmeans", FAITHFUL, {"n_clusters": 2})
    scene = shown.scene("cells")
    rows, prototypes = layers(scene, Dots)[:2]
    on_screen = np.array([scene.aspect, 1])
    border = layers(scene, Lines)[0].points[0] * on_screen
    centres = prototypes.points * on_screen
    distances = np.linalg.norm(border[:, None] - centres, axis=2)
    assert scene.equal and distances[:, 0] == pytest.approx(distances[:, 1], rel=1e-3)
    units = shown.run.model.predict(shown.data.data.X)
    assert (rows.colours == prototypes.colours[units]).all()
    assert layers(shown.scene("cells", Labels="numbers"), Texts)[0].texts == ["0", "1"]
    far_corner = np.array(scene.bounds[2:])
    assert picking.hit_at(scene, far_corner, np.array([0.01, 0.1])).number == centres[:, 0].argmax()


def test_borders_that_are_not_the_model_s_are_off():
    assert not layers(trained("kmeans", "example:vowels").scene("cells"), Lines)


@pytest.mark.parametrize("rule", ["lvq2", "lvq2.1"])
def test_a_step_of_lvq_is_drawn_to_scale_in_its_shaded_window(rule):
    params = {"rule": rule, "report_every": 1, "only_updates": True, "n_steps": 300}
    params |= {"n_prototypes": 6, "warm_up": 0, "early_stopping": False}
    shown = trained("lvq", "example:gaussians", params, scaling="none")
    snapshot, scene = shown.run.history[3], shown.scene("cells", 3)
    arrows = [line.points[0] for line in layers(scene, Lines) if line.points.shape == (1, 5, 2)]
    order = np.argsort(-snapshot.arrays["signs"])
    starts, ends = np.array(arrows)[:, 0], np.array(arrows)[:, 1]
    assert starts == pytest.approx(snapshot.arrays["moved_from"][order])
    assert ends == pytest.approx(snapshot.prototypes[snapshot.arrays["moved"][order]])

    def in_window(point):
        window = scene.layers[2]
        low, high = np.reshape(window.bounds, (2, 2))
        column, row = ((point - low) / (high - low) * len(window.pixels)).astype(int)
        return window.pixels[row, column, 3] > 0

    # Just off the old border, towards the wrong prototype and towards the right one.
    right, wrong = starts
    assert in_window(snapshot.arrays["sample"]) and in_window(0.45 * right + 0.55 * wrong)
    assert in_window(0.55 * right + 0.45 * wrong) == (rule == "lvq2.1")
    assert not in_window(wrong)


def test_one_sample_of_a_map_is_shown_on_the_lattice_and_in_the_data():
    params = {"shape": "4x4", "mode": "online", "report_every": 1, "n_steps": 20}
    shown = trained("som", FAITHFUL, params)
    arrays = shown.run.history[3].arrays
    opacity = layers(shown.scene("neighbourhood", 3), Cells)[0].colours[:, 3]
    assert (
        opacity.argmax() == arrays["winner"] and np.corrcoef(opacity, arrays["pulls"])[0, 1] > 0.99
    )
    scene = shown.scene("cells", 3)
    arrows = next(each for each in layers(scene, Lines) if each.colour == palette.MARK).points
    assert {tuple(tip) for tip in arrows[:, 1].round(3)} <= {
        tuple(point) for point in scene.targets.points.round(3)
    }


@pytest.mark.parametrize("criterion", ["schwarz", "davies-bouldin"])
def test_the_choice_of_k_opens_on_the_criterion_used(criterion):
    shown = trained("kmeans", "example:vowels", {"n_clusters": None, "criterion": criterion})
    scene = shown.scene("choice-of-k")
    assert scene.y_label.lower().startswith(criterion[:6])
    assert scene.legend[0][0] == f"lowest at K = {len(shown.run.model.prototypes)}"


def test_words_have_the_colour_of_their_own_language():
    shown = trained("som", "example:words", {"shape": "6x6"}, scaling="none")
    assert catalogue.draw(shown.data, shown.state(), "Map", "", {}).title == "Names"
    words, data = layers(shown.scene("names"), Texts)[0], shown.data.data
    language = dict(zip(data.names.texts(), data.label.codes, strict=True))
    assert (words.colours == palette.series(np.array([language[w] for w in words.texts]))).all()


def test_principal_axes_are_drawn_at_right_angles():
    scene = trained("pca", FAITHFUL, {"n_components": 2}).scene("principal-axes")
    arrows = layers(scene, Lines)[0].points * (scene.aspect, 1)
    first, second = arrows[:, 1] - arrows[:, 0]
    assert abs(first @ second) < 1e-3 * np.linalg.norm(first) * np.linalg.norm(second)


def test_the_dimensionality_charts_give_the_textbook_s_numbers():
    assert ball_fractions(np.array([1.0, 2, 3])) == pytest.approx([1, np.pi / 4, np.pi / 6])
    shown = vowel_map()
    drawn = catalogue.draw(shown.data, shown.state(), "Lessons", "Edge length", {"Dimensions": 10})
    assert "spans 79%" in drawn.scene.caption and "spans 63%" in drawn.scene.caption


def test_a_column_filters_colours_and_splits(tmp_path):
    shown = trained("som", write_vowels(tmp_path / "a.csv"), {"shape": "3x3"}, label="vowel")
    data = shown.data.data
    units, women = shown.run.model.predict(data.X), data.columns["sex"].texts() == "f"
    split = shown.scene("hits", Split_by="sex").targets
    assert split.panels == [("sex", "f"), ("sex", "m")]
    counts = [int(tip.split()[-2]) for tip in split.tips]
    assert counts == [n for own in (women, ~women) for n in np.bincount(units[own], minlength=9)]
    only = shown.scene("cells", Filter="sex", Value="f").row_targets
    assert only.ids.tolist() == np.flatnonzero(women).tolist()
    colours = layers(shown.scene("cells", Colour="sex"), Dots)[0].colours
    assert (colours == palette.series((~women).astype(int))).all()
    unit = int(units[0])
    state = shown.state(selection=Selection(units=(unit,), filters=(("sex", "f"),)))
    rows = inspection.selected_rows(shown.data, state)
    assert sorted(rows) == np.flatnonzero(women & (units == unit)).tolist()


def test_the_vowel_chart(tmp_path):
    shown = trained("kmeans", write_vowels(tmp_path / "a.csv"), {"n_clusters": 2}, label="vowel")
    data = shown.data.data
    scene, vowels = shown.scene("vowel-chart"), data.label.texts()
    symbols = layers(scene, Texts)[-1]
    assert scene.reversed_axes and (scene.x_label, scene.y_label) == ("F2 (Hz)", "F1 (Hz)")
    for text, point in zip(symbols.texts, symbols.points, strict=True):
        assert point[::-1] == pytest.approx(data.X[vowels == text].mean(axis=0), rel=1e-4)
    in_bark = shown.scene("vowel-chart", Scale="Bark").row_targets.points
    assert in_bark[0] == pytest.approx([13.01, 5.75], abs=0.01)
    by_sex = shown.scene("vowel-chart", Scale="normalised", Colour="sex")
    assert sum(len(each.points) for each in layers(by_sex, Lines)[:-1]) == 4
    means = layers(by_sex, Dots)[-1].points
    assert len(means) == 2 * len(layers(by_sex, Texts)[-1].texts) == 4
    assert means[0::2] == pytest.approx(means[1::2], abs=0.05)
    assert len(shown.scene("vowel-chart", Model="codebook").targets.points) == 2


def test_a_lasso_finds_the_rows_that_are_not_drawn(tmp_path):
    X = np.random.default_rng(0).random((20_000, 2))
    np.save(tmp_path / "a.npy", X)
    shown = trained("kmeans", tmp_path / "a.npy", {"n_clusters": 2})
    triangle = np.array([[-1, -1], [2, -1], [-1, 2.0]])
    found = catalogue.lassoed(shown.data, shown.state(), "Codebook", "Cells", {}, triangle)
    assert found.rows.tolist() == np.flatnonzero(X.sum(axis=1) < 1).tolist()


def test_shift_adds_to_a_selection_and_takes_away():
    assert Selection(units=(1,)).toggled(Selection(units=(3,))).units == (1, 3)
    both = Selection.of_rows(np.array([2, 900]))
    assert both.toggled(Selection.of_rows(np.array([900]))) == Selection.of_rows(np.array([2]))
    assert not both.toggled(both)


@given(count=st.integers(2, 60), seed=st.integers(0, 99))
def test_a_voronoi_border_is_nearest_to_the_two_points_it_separates(count, seed):
    points = np.random.default_rng(seed).standard_normal((count, 2))
    lines, pairs = geometry.voronoi(points)
    distances = np.linalg.norm(lines.mean(axis=1)[:, None] - points, axis=2)
    nearest = distances.min(axis=1)[:, None].repeat(2, 1)
    np.testing.assert_allclose(np.take_along_axis(distances, pairs, 1), nearest, 1e-3, 1e-4)


def test_a_phone_keeps_its_notation_and_colour():
    def text_and_colour(classes, index):
        style = palette.class_style(classes)
        return style.texts[index], style.colours[index].tolist()

    assert text_and_colour(("iy", "sh", "h#"), 0) == text_and_colour(("n", "ʃ", "i"), 2)
    assert text_and_colour(("iy", "sh", "h#"), 2) == text_and_colour(("n", "ʃ", "<sil>"), 2)
    assert text_and_colour(("iy", "sh", "h#"), 2)[0] == "sil"
    assert text_and_colour(("aa", "iy", "uw"), 1) == text_and_colour(("i", "ɛ"), 0)


@pytest.fixture(scope="module")
def two_corpora(tmp_path_factory):
    """A classifier of one speaker's phones, and the recordings of another."""
    folder = small_corpus(tmp_path_factory.mktemp("corpus"), speakers=2)
    return trained("lvq", folder / "speaker0", {"metric": "euclidean"}), folder / "speaker1"


def test_the_confusions_are_those_of_the_data_that_is_named_and_they_play(two_corpora):
    own, other = two_corpora
    model = own.run.model
    elsewhere = Shown(own.run, own.run.for_views().on_other_data([str(other)]))
    for shown, scores in ((own, model.scores), (elsewhere, evaluate(model, [str(other)]))):
        scene, counts = shown.scene("confusion"), np.ravel(scores.confusion)
        assert f"{scores.counted} of {scores.dataset}" in scene.x_label
        drawn = [int(tip.split(": ")[-1].split()[0]) for tip in scene.targets.tips]
        assert drawn == counts[scene.targets.ids].tolist() and sum(drawn) == scores.count
        for cell in np.argsort(-counts)[:5].tolist():
            state = shown.state(selection=Selection(confusions=(cell,)))
            assert len(inspection.selected_rows(shown.data, state)) == counts[cell]
            assert inspection.examples(shown.data, state)
    broad = palette.class_style(tuple(name for _, name in scene.x_ticks)).broad_classes
    assert sum(a != b for a, b in pairwise(broad)) == len(set(broad)) - 1


def test_a_selection_is_the_same_sound_under_another_frame_rate(two_corpora):
    shown = two_corpora[0]
    state = shown.state(selection=Selection(units=tuple(range(20))))
    fields = inspection.selected_fields(shown.data, state)
    path = shown.run.spec.paths[0]
    other = trained(
        "kmeans", path, {"n_clusters": 2}, feature_settings={"hop_ms": 5}, **fields
    ).data
    seconds = len(inspection.selected_rows(shown.data, state)) * shown.data.data.hop
    assert len(other.rows) * other.data.hop == pytest.approx(seconds, rel=0.02)
