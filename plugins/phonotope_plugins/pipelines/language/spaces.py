"""Learns the space of the codebook and the concept space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from phonotope.arrays import Floats, Ints
from phonotope_plugins.pipelines.language.documents import Concepts, terms_of

_PRINCIPAL, _STRETCH = 64, 3.0
_MIN_DOCUMENTS_OF_A_TERM = 3


def _scatters(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """The covariance between the classes' means, and that within the classes."""
    present, places = np.unique(labels, return_inverse=True)
    means = np.array([points[labels == label].mean(axis=0) for label in present])
    gaps = points - means[places]
    return np.atleast_2d(np.cov(means.T)), (gaps.T @ gaps / len(gaps)).astype(np.float64)


def frame_view(frames: Floats, labels: Ints, discriminant: bool) -> tuple[Floats, Floats]:
    """An origin and directions that standardise; if asked, they also stretch what parts languages.

    Voices differ more than languages do, so a plain codebook spends its codewords on them.
    """
    origin, scale = frames.mean(axis=0), frames.std(axis=0).clip(1e-6)
    directions = np.eye(len(origin))
    if discriminant:
        rows = (frames - origin) / scale
        between, within = _scatters(rows[labels >= 0], labels[labels >= 0])
        parting = eigh(between, within + 0.01 * directions)[1][:, -int(labels.max()) :]
        variances, axes = eigh(rows.T @ rows / len(rows))
        widest = axes[:, -_PRINCIPAL:] / np.sqrt(variances[-_PRINCIPAL:].mean())
        directions = np.hstack([_STRETCH * parting, widest])
    return origin, (directions / scale[:, None]).astype(np.float32)


def concept_space(
    documents: Sequence[Ints], labels: Ints, size: int, count: int, discriminant: bool
) -> Concepts:
    """Log-entropy weights, unit length, then the principal components."""
    found, counts = map(np.concatenate, zip(*(terms_of(d, size) for d in documents), strict=True))
    terms, places, spread = np.unique(found, return_inverse=True, return_counts=True)
    shares = counts / np.bincount(places, counts)[places]
    weights = 1 + np.bincount(places, shares * np.log(shares)) / np.log(len(documents))
    kept = spread >= min(_MIN_DOCUMENTS_OF_A_TERM, spread.max())
    concepts = Concepts(terms[kept], weights[kept].astype(np.float32), np.empty(0), np.empty(0))
    columns, values = zip(*(concepts.weighted(each, size) for each in documents), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    shape = len(documents), len(concepts.terms)
    matrix = csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=shape)
    # One more direction than is wanted holds the mean, which is then taken out.
    span = randomized_svd(matrix, min(count + 1, *shape), n_iter=7, random_state=0)[2].T
    loadings = span @ eigh(np.atleast_2d(np.cov((matrix @ span).T)))[1][:, ::-1][:, :count]
    if discriminant:
        variances, axes = eigh(_scatters(matrix @ loadings, labels)[1])
        loadings = loadings @ (axes / np.sqrt(variances + 0.3 * variances.mean() + 1e-6))
    loadings = loadings.astype(np.float16)
    points = matrix @ loadings.astype(np.float64)
    centre = np.mean([points[labels == label].mean(axis=0) for label in np.unique(labels)], axis=0)
    return replace(concepts, loadings=loadings, centre=centre)
