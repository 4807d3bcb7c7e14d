"""Every chart of every method, at the start, in the middle and at the end of a run."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from phonotope.charts import geometry
from phonotope.charts.chart_input import Selection, ViewState
from phonotope.charts.run_data import RunContext, RunData, run_of_model
from phonotope.jobs.control import Control
from phonotope.jobs.training import train
from phonotope.plugin import Method, registry
from phonotope.spec import RunSpec
from phonotope_app.scenes import catalogue, inspection
from phonotope_app.scenes.figure import Style, figure_bytes, save_figure
from tests.helpers import small_corpus

SHAPES = ["11x7", "7x11", "30", "3x4x5", "1x1"]
RUNS = [
    *((each.name, {}) for each in registry.every(Method) if not each.pipeline),
    *(
        ("som", {"shape": shape, "lattice": kind, "max_clusters": 4})
        for shape in SHAPES
        for kind in ("hex", "rect")
    ),
    ("som", {"shape": "6x4", "toroid": True}),
    ("kmeans", {"n_clusters": None}),
    ("kmeans", {"n_clusters": 1}),
]


def scenes_of(run):
    source = RunData(RunContext.of(run))
    for place in {0, len(run.history) // 2, len(run.history) - 1}:
        view_state = ViewState(
            run.history[place], place == len(run.history) - 1, Selection(units=(0,))
        )
        for name, (tab, title) in catalogue.by_name(source, view_state).items():
            scene = pickle.loads(
                pickle.dumps(catalogue.draw(source, view_state, tab, title, {}))
            ).scene
            assert scene.layers and np.isfinite(scene.bounds).all(), name
            yield name, scene
        assert inspection.inspect(source, view_state).text


def trained(method, path, params=None, **fields):
    return train(
        Control(), RunSpec(method=method, paths=(str(path),), params=params or {}, **fields)
    )


@pytest.mark.parametrize("method, params", RUNS)
def test_on_a_table(method, params):
    run = trained(method, "example:vowels", params)
    assert dict(scenes_of(run)) and dict(scenes_of(run_of_model(run.model, "saved")))


@pytest.mark.parametrize(
    "text",
    [
        "x\n1\n2\n4\n8\n",
        "x,y,class\n1,5,a\n2,5,a\n3,5,a\n4,5,a\n",
        "x,y\n1,2\n",
        "x,y,z\n1,,3\n2,1,\n4,5,6\n1,1,1\n",
    ],
)
@pytest.mark.parametrize("method, params", [("som", {}), ("pca", {}), ("gmm", {"n_components": 1})])
def test_on_one_column_a_constant_one_row_and_gaps(tmp_path, text, method, params):
    (tmp_path / "a.csv").write_text(text)
    assert dict(scenes_of(trained(method, tmp_path / "a.csv", params)))


@pytest.mark.parametrize(
    "method, fields, wanted",
    [
        ("moe", {}, "clusters"),
        ("lbg", {"preset": "itakura-saito"}, "distortion-by-bits"),
        ("som", {"components": 5}, "component-planes"),
        ("transcriber", {}, "errors-by-stage"),
        ("codec", {"params": {"minutes": 1, "n_stages": 2}}, "cells"),
        ("language-id", {"preset": "lecture", "label": "speaker"}, "bigrams"),
    ],
)
def test_on_speech_and_on_paper(tmp_path, method, fields, wanted):
    run = trained(method, small_corpus(tmp_path), **fields)
    scenes = dict(scenes_of(run))
    source = RunData(RunContext.of(run))
    assert wanted in scenes and inspection.read(source, source.data.corpus.recordings[0]).tiers
    assert all(figure_bytes(scene, Style(dpi=50), ".png") for scene in scenes.values())


def test_an_11_by_7_map_is_not_transposed():
    scene = dict(scenes_of(trained("som", "example:vowels", {"shape": "11x7", "lattice": "rect"})))[
        "hits"
    ]
    assert scene.targets.points[[6, 70]].tolist() == [[6, 0], [0, -10]]


def test_a_figure_has_its_width_is_vectors_and_can_be_grey(tmp_path):
    scene = dict(scenes_of(trained("som", "example:vowels")))["classes"]
    svg = figure_bytes(scene, Style(width=100), ".svg").decode()
    assert (
        float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(100 / 25.4 * 72)
        and "<image" not in svg
    )
    save_figure(scene, Style(greyscale=True, dpi=60), tmp_path / "a.png")
    assert np.ptp(np.array(Image.open(tmp_path / "a.png"))[..., :3], axis=2).max() == 0


@given(count=st.integers(2, 60), seed=st.integers(0, 99))
def test_a_voronoi_border_is_nearest_to_the_two_points_it_parts(count, seed):
    points = np.random.default_rng(seed).standard_normal((count, 2))
    lines, pairs = geometry.voronoi(points)
    distances = np.linalg.norm(lines.mean(axis=1)[:, None] - points, axis=2)
    np.testing.assert_allclose(
        np.take_along_axis(distances, pairs, 1),
        distances.min(axis=1)[:, None].repeat(2, 1),
        rtol=1e-3,
        atol=1e-4,
    )


def test_a_confusion_s_examples_are_its_held_out_mistakes():
    run = trained("lvq", "example:english")
    counts, source = (
        np.array(run.model.provenance["scores"]["confusion"]),
        RunData(RunContext.of(run)),
    )
    cell = int((counts * (1 - np.eye(len(counts)))).argmax())
    found = inspection.inspect(
        source, ViewState(run.history[-1], True, Selection(confusions=(cell,)))
    )
    assert f": {counts.flat[cell]} rows" in found.text and found.excerpts
