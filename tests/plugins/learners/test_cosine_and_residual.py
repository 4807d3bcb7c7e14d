"""Cosine distance for k-means and maps, and residual VQ."""

import numpy as np
import onnxruntime
import pytest
from scipy.spatial.distance import cdist

import phonotope
from phonotope.model.model import Model
from phonotope.model.stages import scaler
from phonotope_plugins.exporters import onnx_model
from tests.helpers import blobs

COSINE = [
    ("kmeans", {"n_clusters": 3}),
    ("som", {"shape": (3, 3)}),
    ("som", {"shape": (3, 3), "mode": "online"}),
]


@pytest.mark.parametrize(("method", "settings"), COSINE)
def test_cosine_ignores_the_lengths_of_rows(method, settings):
    X = blobs()[0]
    stretched = X * 2.0 ** np.random.default_rng(0).integers(-6, 6, (len(X), 1))
    learner = phonotope.create(method, metric="cosine", random_state=0, **settings)
    prototypes = learner.fit(X).prototypes_
    last = list(learner.steps(stretched))[-1]
    np.testing.assert_allclose(learner.prototypes_, prototypes, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(prototypes, axis=1), 1, atol=1e-5)
    plain = cdist(X, prototypes, "cosine")
    np.testing.assert_allclose(learner.transform(stretched), plain, atol=1e-5)
    for found in (learner.analyse(stretched), last.stage().assign(stretched)):
        np.testing.assert_equal(found.units, plain.argmin(axis=1))
        np.testing.assert_allclose(found.distances, plain.min(axis=1), atol=1e-5)


def test_a_spherical_centre_is_the_direction_of_its_unit_rows():
    X = blobs()[0]
    kmeans = phonotope.create("kmeans", n_clusters=3, metric="cosine", tol=0, random_state=0).fit(X)
    sums = np.eye(3)[kmeans.labels_].T @ (X / np.linalg.norm(X, axis=1, keepdims=True))
    expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    np.testing.assert_allclose(kmeans.prototypes_, expected, atol=1e-5)


def test_each_residual_stage_codes_what_the_earlier_ones_left():
    X = blobs(1000)[0]
    rvq = phonotope.create("rvq", n_stages=3, n_clusters=16, random_state=0).fit(X)
    codes, left = rvq.encode(X), X.copy()
    for stage, codebook in enumerate(rvq.codebooks_):
        np.testing.assert_equal(codes[:, stage], cdist(left, codebook).argmin(axis=1))
        left -= codebook[codes[:, stage]]
        np.testing.assert_allclose(rvq.decode(codes[:, : stage + 1]), X - left, atol=1e-5)
        assert rvq.distortions_[stage] == pytest.approx(np.square(left).sum(axis=1).mean())
    assert (rvq.distortions_[1:] < 0.7 * rvq.distortions_[:-1]).all()
    with pytest.raises(phonotope.InputError, match="from 0 to 15"):
        rvq.decode([[16]])


@pytest.mark.parametrize(
    ("method", "settings", "offset"),
    [("kmeans", {"metric": "cosine"}, 0), ("rvq", {"n_clusters": 8}, 0), ("kmeans", {}, 1e10)],
)
def test_onnx_gives_the_same_winners_and_distances(tmp_path, method, settings, offset):
    X = blobs()[0]
    X[0] = 0
    learner = phonotope.create(method, random_state=0, **settings).fit(X)
    stages = (scaler(np.full(5, float(offset)), np.ones(5)), *learner.stages())
    onnx_model.write(
        Model(stages=stages, answer="units", feature_names=tuple("abcde")), tmp_path / "m.onnx"
    )
    rows = X.astype(np.float64) + offset if offset else X
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    units, distances = session.run(["units", "distances"], {"X": rows})
    np.testing.assert_equal(units[1:], learner.predict(X)[1:])
    np.testing.assert_allclose(distances, learner.analyse(X).distances, atol=1e-4)
