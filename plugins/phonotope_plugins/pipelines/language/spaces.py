"""Learns the space of the codebook and the concept space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from phonotope.plugin import Floats, Ints, WeightedRows, covariances, finished, fisher_directions
from phonotope_plugins.pipelines.language.documents import Concepts, terms_of

_PRINCIPAL = 64
_DISCRIMINANT_WEIGHT = 3.0
_MIN_DOCUMENTS_OF_A_TERM = 3


def _class_covariances(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Between and within the classes, over the points that have a label."""
    rows = np.flatnonzero(labels >= 0)
    no_offsets = np.zeros((1, points.shape[1]), np.float32)
    weights = np.ones(len(rows), np.float32)
    data = WeightedRows(points, labels, int(labels.max()) + 1, rows, weights, no_offsets)
    return finished(covariances(data, points.mean(axis=0)))


def frame_projection(frames: Floats, labels: Ints, discriminant: bool) -> tuple[Floats, Floats]:
    """The (d,) origin and (d, k) directions that standardise the frames, with LDA if asked.

    Voices differ more than languages do, so without LDA a codebook spends its codewords on them.
    """
    origin = frames.mean(axis=0)
    scale = frames.std(axis=0).clip(1e-6)
    directions = np.eye(len(origin))
    if discriminant:
        rows = (frames - origin) / scale
        between, within = _class_covariances(rows, labels)
        _, discriminants = fisher_directions(between, within + 0.01 * directions, int(labels.max()))
        variances, axes = eigh(rows.T @ rows / len(rows))
        principal = axes[:, -_PRINCIPAL:] / np.sqrt(variances[-_PRINCIPAL:].mean())
        directions = np.hstack([_DISCRIMINANT_WEIGHT * discriminants, principal])
    return origin, (directions / scale[:, None]).astype(np.float32)


def _term_matrix(documents: Sequence[Ints], size: int) -> tuple[Concepts, csr_array]:
    """The terms with their log-entropy weights, and a row of unit length for each document."""
    present_terms, counts = map(
        np.concatenate, zip(*(terms_of(d, size) for d in documents), strict=True)
    )
    terms, indices, frequency = np.unique(present_terms, return_inverse=True, return_counts=True)
    fractions = counts / np.bincount(indices, counts)[indices]
    weights = 1 + np.bincount(indices, fractions * np.log(fractions)) / np.log(len(documents))
    kept = frequency >= min(_MIN_DOCUMENTS_OF_A_TERM, frequency.max())
    concepts = Concepts(terms[kept], weights[kept].astype(np.float32), np.empty(0), np.empty(0))
    columns, values = zip(
        *(concepts.weighted(document, size) for document in documents), strict=True
    )
    starts = np.cumsum([0, *map(len, columns)])
    shape = len(documents), len(concepts.terms)
    matrix = csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=shape)
    return concepts, matrix


def concept_space(
    documents: Sequence[Ints], labels: Ints, size: int, count: int, discriminant: bool
) -> Concepts:
    """The principal components of the weighted documents, for a codebook of `size` codewords."""
    concepts, matrix = _term_matrix(documents, size)
    # One more direction than is wanted holds the mean, which is then taken out.
    span = randomized_svd(matrix, min(count + 1, *matrix.shape), n_iter=7, random_state=0)[2].T
    loadings = span @ eigh(np.atleast_2d(np.cov((matrix @ span).T)))[1][:, ::-1][:, :count]
    if discriminant:
        variances, axes = eigh(_class_covariances(matrix @ loadings, labels)[1])
        loadings = loadings @ (axes / np.sqrt(variances + 0.3 * variances.mean() + 1e-6))
    loadings = loadings.astype(np.float16)
    points = matrix @ loadings.astype(np.float64)
    centre = np.mean([points[labels == label].mean(axis=0) for label in np.unique(labels)], axis=0)
    return replace(concepts, loadings=loadings, centre=centre)
