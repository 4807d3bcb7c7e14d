"""Centroids from other programs are applied unchanged, scored, drawn and heard."""

import shlex
import subprocess
import sys

import joblib
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import phonotope
from phonotope import InputError
from phonotope.data.sources import open_corpus
from phonotope_app.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@given(st.integers(1, 40), st.integers(2, 30), st.sampled_from(["euclidean", "cosine"]))
def test_rows_go_to_their_nearest_centroid_without_scaling(units, columns, metric):
    rng = np.random.default_rng(units)
    rows = (rng.normal(size=(units + 50, columns)) * rng.uniform(1, 99, columns)).astype("float32")
    model = phonotope.from_prototypes(rows[:units], metric=metric)
    distances = cdist(rows[units:], rows[:units], metric)
    np.testing.assert_allclose(model.transform(rows[units:]), distances, rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(model.predict(rows[units:]), distances.argmin(axis=1))


def test_centroids_of_speech_are_applied_scored_drawn_and_heard(tmp_path):
    paths = [recording.path for recording in open_corpus(["example:english"], {}).recordings[:6]]
    table = phonotope.extract(paths, features="mfcc")
    X = table[:, -39:].to_numpy()
    kmeans = KMeans(8, random_state=0).fit(X)
    np.save(tmp_path / "centroids.npy", kmeans.cluster_centers_)
    result = run(
        "import", tmp_path / "centroids.npy", "--features", "mfcc", "-o", tmp_path / "m.npz"
    )
    assert result.exit_code == 0, result.output
    model = phonotope.load(tmp_path / "m.npz")
    np.testing.assert_array_equal(model.prototypes, kmeans.cluster_centers_)
    np.testing.assert_array_equal(phonotope.answers(model, paths)["unit"], kmeans.predict(X))
    scores = phonotope.evaluate(model, paths)
    assert scores["pnmi"] > scores["pnmi_chance"] and scores["voices"] == "unknown"
    assert model.plot(data=paths).axes[0].collections
    assert np.abs(model.hear(0, paths).samples).max() > 0


def test_a_map_keeps_its_lattice_and_labels_make_a_classifier():
    weights = np.arange(24.0).reshape(3, 4, 2)
    model = phonotope.from_prototypes(weights, lattice="hex")
    assert model.lattice.shape == (3, 4) and model.predict([weights[2, 1]]).tolist() == [9]
    assert model.plot("u-matrix").axes
    labelled = phonotope.from_prototypes([[0], [10]], labels=["low", "high"])
    assert labelled.predict([[8]]).tolist() == ["high"]


@pytest.mark.parametrize(
    ("array", "settings", "cause"),
    [
        (np.ones((4, 13)), {"features": "mfcc"}, "13 columns, but .* gives 39"),
        ([[1, np.nan]], {}, "missing"),
        (np.ones(4), {}, "shape"),
        (np.eye(3), {"labels": ["a"]}, "3 prototypes"),
        ("centroids.npy", {}, "array of numbers"),
    ],
)
def test_unusable_centroids_are_refused(array, settings, cause):
    with pytest.raises(InputError, match=cause):
        phonotope.from_prototypes(array, **settings)


@pytest.mark.skipif(sys.platform == "win32", reason="the line is quoted for a POSIX shell")
def test_a_pickle_is_refused_with_a_line_that_converts_it(tmp_path):
    kmeans = KMeans(3, random_state=0).fit(np.random.default_rng(0).random((30, 2)))
    joblib.dump(kmeans, tmp_path / "it's km.bin")
    result = run("import", tmp_path / "it's km.bin", "-o", tmp_path / "m.npz")
    assert result.exit_code == 1 and "is a pickle" in result.output
    _, *arguments = shlex.split(result.output.splitlines()[-1])
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    assert run("import", tmp_path / "centroids.npy", "-o", tmp_path / "m.npz").exit_code == 0
    imported = phonotope.load(tmp_path / "m.npz").prototypes
    np.testing.assert_allclose(imported, kmeans.cluster_centers_, rtol=1e-6)


def test_labelled_prototypes_are_scored(tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text("x,y,label\n" + "0,0.5,a\n9,9.5,b\n9,8.5,a\n1,0.5,a\n")
    model = phonotope.from_prototypes(np.array([[0, 0], [9, 9.0]]), labels=["a", "b"])
    assert phonotope.evaluate(model, table)["accuracy"] == 0.75
