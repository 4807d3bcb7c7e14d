"""The E and M steps of EM. Densities are float32 in the log domain; sums are float64."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.linalg.lapack import dtrtri

from phonotope.plugin import (
    LANES,
    TILE,
    Floats,
    Ints,
    aligned,
    chunks,
    exp2,
    fma,
    frozen,
    in_parallel,
    kernel,
    leading_scores,
    load,
    load_rows,
    log2,
    mask_less,
    maximum,
    minimum,
    single_blas,
    splat,
    splat_at,
    store,
    tiled,
    where_less,
)

_NEGLIGIBLE = 1e-7  # Most responsibilities are smaller, and are left out of the sums.


class Moments(NamedTuple):
    """Weighted by responsibility, and taken around the means that gave them."""

    counts: Floats
    sums: Floats
    squares: Floats
    """(k, d, d), or (k, 1, d) for the diagonal alone."""
    log_likelihood: float


@kernel
def _weighted_gaps(X: Floats, weights: Floats, mean: Floats, gaps: Floats) -> int:
    """Fill `gaps` with √weight × (row - mean) for the rows of any weight, and count them."""
    count = 0
    for row in range(len(X)):
        if weights[row] > _NEGLIGIBLE:
            root = np.sqrt(np.float64(weights[row]))
            for j in range(len(mean)):
                gaps[count, j] = root * (X[row, j] - mean[j])
            count += 1
    return count


@kernel
def _expect(
    X: Floats,
    origin: Floats,
    diagonal: Floats,
    tiles: Floats,
    constants: Floats,
    means: Floats,
    units: Ints,
    likelihoods: Floats,
    responsibilities: Floats,
    counts: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    """The E step. Fills (n,) `units` and `likelihoods`, and the other outputs that are not empty.

    Scores are base-2 logarithms of weight times density, with one row in each SIMD lane.
    """
    (size, d) = means.shape
    tiles_each = len(tiles) // len(means)
    block = aligned(d * LANES)
    norms = aligned(LANES)
    scores = aligned(size * LANES)
    best_and_sum = aligned(2 * LANES)
    starts = np.empty(LANES, np.intp)
    for first in range(0, len(X), LANES):
        count = load_rows(X, first, starts, origin, block, norms)
        best = splat(-np.inf)
        winner = splat(0.0)
        total = splat(0.0)
        for k in range(size):
            squared = splat(0.0)
            for tile in range(tiles_each):
                columns = min(d, (tile + 1) * TILE)  # The whitening matrix is lower triangular.
                a, b, c, e, f, g = leading_scores(block, tiles, k * tiles_each + tile, columns)
                squared = fma(a, a, fma(b, b, fma(c, c, fma(e, e, fma(f, f, fma(g, g, squared))))))
            for j in range(diagonal.shape[1]):
                at = 2 * (k * d + j)
                a = fma(load(block, j * LANES), splat_at(diagonal, at), splat_at(diagonal, at + 1))
                squared = fma(a, a, squared)
            score = splat_at(constants, k) - minimum(squared, splat(1e37))
            store(scores, k * LANES, score)
            winner = where_less(best, score, splat(k), winner)
            best = maximum(score, best)
        for k in range(size):
            store(scores, k * LANES, exp2(load(scores, k * LANES) - best))
            total += load(scores, k * LANES)
        store(best_and_sum, 0, winner)
        store(best_and_sum, LANES, (best + log2(total)) * splat(np.log(2)))
        for lane in range(count):
            units[first + lane], likelihoods[first + lane] = (
                best_and_sum[lane],
                best_and_sum[LANES + lane],
            )
        inverse = splat(1.0) / total
        for k in range(size):
            store(scores, k * LANES, load(scores, k * LANES) * inverse)
            for lane in range(count if len(responsibilities) else 0):
                responsibilities[first + lane, k] = scores[k * LANES + lane]
            mask = mask_less(splat(_NEGLIGIBLE), load(scores, k * LANES))
            while len(counts) and mask:
                lane = int(np.intp(trailing_zeros(mask)))
                mask &= mask - np.uint64(1)
                if lane < count:
                    weight = np.float64(scores[k * LANES + lane])
                    counts[k] += weight
                    for j in range(d):
                        gap = X[first + lane, j] - means[k, j]
                        sums[k, j] += weight * gap
                        squares[k, j] += weight * gap * gap


@dataclass(frozen=True, eq=False)
class Gaussians:
    weights: Floats
    means: Floats
    covariances: Floats
    """(k, d, d), (k, d) or (k,)."""

    @cached_property
    def whitening(self) -> Floats:
        """A factor of each precision: (k, d, d) to multiply a column by, or a (k, d) diagonal."""
        if self.covariances.ndim == 3:
            with single_blas():
                factors = np.linalg.cholesky(self.covariances)
                return np.array([dtrtri(factor, lower=True)[0] for factor in factors])
        return np.broadcast_to(
            self.covariances.reshape(len(self.means), -1) ** -0.5, self.means.shape
        )

    @cached_property
    def constants(self) -> Floats:
        """The logarithm of each weight times its Gaussian's peak."""
        if self.whitening.ndim == 2:
            factors = self.whitening
        else:
            factors = self.whitening.diagonal(0, 1, 2)
        peaks = np.log(factors).sum(axis=1) - self.means.shape[1] / 2 * np.log(2 * np.pi)
        return np.asarray(np.log(self.weights) + peaks)

    @cached_property
    def _packed(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        (count, d) = self.means.shape
        origin = self.means.mean(axis=0).astype(np.float32)
        factors = self.whitening * np.sqrt(0.5 / np.log(2))
        centred = self.means - origin
        diagonal = np.empty((count, 0, 2))
        tiles = np.empty((0, 1 + d, TILE))
        if factors.ndim == 2:
            diagonal = np.stack([factors, -factors * centred], axis=2)
        else:
            rows = np.pad(factors, ((0, 0), (0, -d % TILE), (0, 0)))
            tiles = tiled(rows.reshape(-1, d), -(rows @ centred[:, :, None]).ravel())
        constants = self.constants.reshape(count) / np.log(2)
        return (
            origin,
            frozen(diagonal),
            frozen(tiles),
            frozen(constants),
            frozen(self.means, np.float64),
        )

    @property
    def cost(self) -> int:
        """Multiply-adds for one row."""
        count, d = self.means.shape
        return int(count * (40 + (d * (d + TILE) // 2 if self.covariances.ndim == 3 else 3 * d)))

    def evaluate(self, X: Floats, *, responsibilities: bool = False) -> tuple[Ints, Floats, Floats]:
        """(n,) likeliest Gaussians, (n,) log-likelihoods and, if asked, (n, k) responsibilities."""
        X, packed = frozen(X), self._packed
        units, likelihoods = np.empty(len(X), np.int32), np.empty(len(X), np.float32)
        out = np.empty((len(X) if responsibilities else 0, len(self.means)), np.float32)
        unwanted = np.empty(0), np.empty((0, 0)), np.empty((0, 0))

        def work(a: int, b: int) -> None:
            _expect(X[a:b], *packed, units[a:b], likelihoods[a:b], out[a:b], *unwanted)

        in_parallel(work, chunks(len(X), self.cost))
        return units, likelihoods, out

    def expect(self, X: Floats, *, full: bool) -> Moments:
        """The E step on (n, d) rows; without `full`, only the diagonal second moments."""
        X = frozen(X)
        packed = self._packed
        (count, d) = self.means.shape

        weights = np.empty((len(X) if full else 0, count), np.float32)

        def work(a: int, b: int) -> Moments:
            counts = np.zeros(count)
            sums = np.zeros((count, d))
            squares = np.zeros((count, d))
            units = np.empty(b - a, np.int32)
            likelihoods = np.empty(b - a, np.float32)
            _expect(X[a:b], *packed, units, likelihoods, weights[a:b], counts, sums, squares)
            return Moments(counts, sums, squares[:, None], float(likelihoods.sum(dtype=np.float64)))

        moments = sum_moments(in_parallel(work, chunks(len(X), self.cost, max_chunks=4)))
        if full:
            return moments._replace(squares=self._scatters(X, frozen(weights.T)))
        return moments

    def _scatters(self, X: Floats, responsibilities: Floats) -> Floats:
        """(k, d, d) Σ responsibility × (row - mean)(row - mean)ᵀ, for (k, n) responsibilities."""
        means = self._packed[-1]
        (count, d) = self.means.shape
        scatters = np.empty((count, d, d))

        def work(first: int, stop: int) -> None:
            gaps = np.empty(X.shape)
            for k in range(first, stop):
                kept = gaps[: _weighted_gaps(X, responsibilities[k], means[k], gaps)]
                np.matmul(kept.T, kept, out=scatters[k])

        with single_blas():
            in_parallel(work, chunks(count, X.size * (d + 20) / count, multiple=1))
        return scatters

    def maximise(self, moments: Moments, kind: str, floor: float) -> "Gaussians":
        """The M step, for a `kind` of covariance. `floor` is added to every variance."""
        counts = moments.counts + 1e-10
        d = self.means.shape[1]
        shift = moments.sums / counts[:, None]
        squares = moments.squares / counts[:, None, None]
        raw = squares.diagonal(0, 1, 2) if kind == "full" else squares[:, 0]
        # The relative part outweighs rounding, whatever the data's scale.
        added = max(floor, 1e-20) + 1e-10 * raw
        if kind == "full":
            covariances = squares - shift[:, :, None] * shift[:, None] + added[:, None] * np.eye(d)
        else:
            covariances = raw - shift**2 + added
        if kind == "spherical":
            covariances = covariances.mean(axis=1)
        return Gaussians(counts / counts.sum(), self.means + shift, covariances)


def sum_moments(parts: list[Moments]) -> Moments:
    """The moments of all rows, from those of disjoint parts."""
    return Moments(*(sum(by_piece[1:], by_piece[0]) for by_piece in zip(*parts, strict=True)))
