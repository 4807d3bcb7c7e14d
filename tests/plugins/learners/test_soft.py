"""Fuzzy k-means, the Gaussian mixture and PCA, against other implementations."""

import numpy as np
import pytest
import skfuzzy
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import phonotope
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from tests.helpers import blobs


@pytest.mark.parametrize("m", [1.2, 2, 3])
def test_fuzzy_k_means_agrees_with_scikit_fuzzy(m):
    X, _ = blobs(500, 20, spread=1)
    start = X[:4] + 0.1
    memberships = skfuzzy.cmeans_predict(X.T, start, m, 0, 1)[0]
    centres, memberships, *_ = skfuzzy.cmeans(X.T, 4, m, 0, 8, init=memberships)
    ours = phonotope.create("fuzzy-kmeans", init=start, m=m, max_iter=8, tol=0).fit(X)
    np.testing.assert_allclose(ours.prototypes_, centres, atol=2e-4)
    np.testing.assert_allclose(ours.predict_proba(X), memberships.T, atol=2e-4)


def test_the_default_fuzziness_keeps_centres_apart_where_2_merges_them():
    X = extract(open_source(["example:english"], {}), Features("mfcc")).X[::4]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    usual, two = (
        phonotope.create("fuzzy-kmeans", n_clusters=16, m=m, random_state=0).fit(X)
        for m in (None, 2)
    )
    assert np.median(pdist(two.prototypes_)) < 0.1 and pdist(usual.prototypes_).min() > 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
@pytest.mark.parametrize("columns", [2, 19])
def test_em_agrees_with_scikit_learn_from_the_same_start(kind, columns):
    X, _ = blobs(900, columns, spread=0.8)
    ours = phonotope.create("gmm", init=X[:3], covariance_type=kind, max_iter=6, tol=0)
    start = next(ours.steps(X)).arrays
    inverse = np.linalg.inv if kind == "full" else np.reciprocal
    theirs = GaussianMixture(
        3,
        covariance_type=kind,
        max_iter=6,
        tol=0,
        means_init=X[:3],
        weights_init=start["weights"],
        precisions_init=inverse(start["covariances"]),
    ).fit(X.astype(float))
    ours.fit(X)
    for name in ("means_", "covariances_", "weights_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)
    assert ours.bic(X) == pytest.approx(theirs.bic(X), rel=1e-5)


def test_narrow_gaussians_far_apart_keep_their_widths():
    X, y = blobs(2000, 3, 2, spread=5000)
    fitted = phonotope.create("gmm", n_components=2, random_state=0).fit(X)
    np.testing.assert_allclose(fitted.covariances_, [np.eye(3)] * 2, atol=0.15)
    assert len(set(zip(fitted.predict(X), y, strict=True))) == 2


@pytest.mark.parametrize(
    "shape, solver", [((400, 12), "full"), ((30, 90), "full"), ((300, 80), "iterative")]
)
def test_pca_agrees_with_scikit_learn(shape, solver):
    X = blobs(*shape)[0] * np.geomspace(5, 0.1, shape[1], dtype=np.float32)
    ours, theirs = (
        phonotope.create("pca", n_components=4, svd_solver=solver).fit(X),
        PCA(4, svd_solver="full").fit(X),
    )
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=2e-3)
    np.testing.assert_allclose(
        ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-3
    )
