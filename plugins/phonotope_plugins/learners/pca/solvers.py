"""Eigenvectors of the covariance matrix, without a centred copy of the data."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from phonotope.plugin import Floats, chunks, in_parallel, single_blas, slabs

_BLOCK_VALUES = 1 << 19
_MAX_FLOAT64_WORK = 1e9  # Multiply-adds; beyond, products are float32 and only their sums float64.
_EXTRA_VECTORS = 8
_MAX_BLOCKS = 6


class Axes(NamedTuple):
    scatters: Floats
    """Sums of squares along each component, largest first."""
    components: Floats
    """(k, d)."""
    total: float
    """The sum of squares of all columns."""
    progress: float


def full(X: Floats, mean: Floats, count: int) -> Iterator[Axes]:
    """Decompose the scatter matrix, or the Gram matrix of wide data.

    A long pass first yields an estimate from its opening rows.
    """
    rows, columns = X.shape
    if rows < columns:
        yield _from_gram(X, mean, count)
        return
    scatter = np.zeros((columns, columns))
    axes = None
    for slab in slabs(rows, columns**2 / 4):
        scatter += _sum_over_blocks(X[slab], mean, columns, lambda block: block.T @ block, X.size)
        if axes is None or slab.stop == rows:
            scaled = scatter * (rows / slab.stop)
            values, vectors = _top_eigenpairs(scaled, count)
            axes = Axes(values, vectors.T, float(scaled.trace()), 0)
        yield axes._replace(progress=slab.stop / rows)


def iterative(
    X: Floats, mean: Floats, count: int, max_iter: int, tol: float, rng: np.random.Generator
) -> Iterator[Axes]:
    """Block Lanczos with restarts: each pass adds the residuals to the space searched.

    See Golub and Underwood, "The block Lanczos method for computing eigenvalues" (1977). It takes
    fewer passes than SciPy's solvers (tests/benchmarks/pca.py), and can stop after any of them.
    """
    columns = X.shape[1]
    width = min(columns, count + _EXTRA_VECTORS)
    total = float(_sum_over_blocks(X, mean, 1, lambda block: np.square(block).sum(axis=0), 0).sum())
    basis = images = np.empty((columns, 0))
    residuals = rng.standard_normal((columns, width))
    for iteration in range(1, max_iter + 1):
        with single_blas():
            new = _orthonormal_complement(residuals, basis)
            basis = np.hstack([basis, new])
            images = np.hstack([images, _scatter_times(X, mean, new)])
            values, rotation = _top_eigenpairs(basis.T @ images, 2 * width)
            vectors, products = basis @ rotation, images @ rotation
        residuals = (products - vectors * values)[:, :width]
        if basis.shape[1] >= _MAX_BLOCKS * width:
            basis, images = vectors, products
        # Products in float32 leave an error in proportion to the largest value.
        allowed = tol * values[:count] + 1e-6 * values[0]
        done = (np.linalg.norm(residuals[:, :count], axis=0) <= allowed).all() or not new.size
        progress = 1 if done else max(iteration / max_iter, iteration / (iteration + 4))
        yield Axes(values[:count], vectors[:, :count].T, total, progress)
        if done:
            return


def _scatter_times(X: Floats, mean: Floats, vectors: Floats) -> Floats:
    """The scatter matrix times `vectors`."""

    def product(block: Floats) -> Floats:
        return block.T @ (block @ vectors.astype(block.dtype, copy=False))

    return _sum_over_blocks(X, mean, vectors.shape[1], product, X.size)


def _sum_over_blocks(
    X: Floats, mean: Floats, width: int, term: Callable[[Floats], Floats], values: int
) -> Floats:
    """The sum of `term` over centred blocks; it costs `width` products for each of `values`."""
    if values * width > _MAX_FLOAT64_WORK:
        centre = mean.astype(np.float32)
    else:
        centre = mean
    size = max(width, 256, _BLOCK_VALUES // X.shape[1])

    def add(start: int, stop: int) -> Floats:
        terms = (term(X[at : min(stop, at + size)] - centre) for at in range(start, stop, size))
        return sum(terms, next(terms).astype(np.float64))

    with single_blas():
        first, *others = in_parallel(add, chunks(len(X), X.shape[1] * (width + 20), max_chunks=4))
    return sum(others, first)


def _from_gram(X: Floats, mean: Floats, count: int) -> Axes:
    size = max(256, _BLOCK_VALUES // len(X))
    parts = [slice(at, at + size) for at in range(0, X.shape[1], size)]
    gram = np.zeros((len(X), len(X)))
    with single_blas():
        for part in parts:
            block = X[:, part] - mean[part]
            gram += block @ block.T
        values, vectors = _top_eigenpairs(gram, count)
        spanned = np.vstack([(X[:, part] - mean[part]).T @ vectors for part in parts])
        # Dividing by the lengths would not do: a component without variance has none.
        return Axes(values, np.linalg.qr(spanned)[0].T, float(gram.trace()), 1)


def _top_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    with single_blas():
        values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:count].clip(0), vectors[:, ::-1][:, :count]


def _orthonormal_complement(vectors: Floats, basis: Floats) -> Floats:
    """Orthonormal columns that span what `vectors` add to `basis`."""
    vectors = vectors / np.linalg.norm(vectors, axis=0).clip(1e-300)
    # The second round removes what rounding left of the basis.
    for _ in range(2):
        vectors = vectors - basis @ (basis.T @ vectors)
        values, rotation = np.linalg.eigh(vectors.T @ vectors)
        kept = values > 1e-12
        vectors = vectors @ (rotation[:, kept] / np.sqrt(values[kept]))
    return np.asarray(vectors)
