"""The work to be timed, and how its result is judged, always on all rows and in float64."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from phonotope.numerics.lattice import Lattice
from tests.benchmarks.peers import contenders as c

SLOW = ("python-som", "somoclu", "torchsom", "MiniSom", "scikit-learn elkan")
"""Far from the fastest peer; `--quick` leaves them out."""


@dataclass(frozen=True)
class Case:
    name: str
    target: float
    size: tuple[int, int, int]
    """Rows, columns and prototypes."""
    ours: Callable
    peers: dict[str, Callable]
    judge: Callable
    settings: dict = field(default_factory=dict)
    beside: dict[str, Callable] = field(default_factory=dict)
    """Shown, but not counted as the fastest peer."""
    encoder: bool = False
    """The rows are an encoder's unscaled frames, not standardised MFCCs."""

    @property
    def contenders(self):
        return {"phonotope": self.ours, **self.peers, **self.beside}

    def start(self, X):
        import phonotope

        if "shape" in self.settings:
            unmoved = {"shape": self.settings["shape"], "lattice": "rect", "epochs": 0}
            return phonotope.create("som", **unmoved).fit(X).prototypes_
        drawn = {"n_clusters": self.size[2], "max_iter": 1, "random_state": 1}
        if self.ours in (c.ours_kmeans, c.ours_lvq1):
            return X[np.random.default_rng(1).choice(len(X), self.size[2], replace=False)]
        return phonotope.create("kmeans", **drawn | {"max_iter": 10}).fit(X).prototypes_


def two_best(X, prototypes):
    prototypes = np.asarray(prototypes, dtype=float).reshape(-1, X.shape[1])
    found, lengths = [], (prototypes**2).sum(axis=1)
    for block in np.array_split(X, 1 + len(X) // 1000):
        scores, rows = lengths - 2 * block.astype(float) @ prototypes.T, np.arange(len(block))
        first = scores.argmin(axis=1)
        squares = scores[rows, first] + (block.astype(float) ** 2).sum(axis=1)
        scores[rows, first] = np.inf
        found.append((first, scores.argmin(axis=1), squares.clip(0)))
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def map_errors(X, start, result, shape, **_):
    first, second, squares = two_best(X, result)
    folded = 1 - Lattice(tuple(shape)).adjacent(first, second).mean()
    return f"QE {np.sqrt(squares).mean():.4f}, TE {folded:.2%}"


def inertia(X, start, result, **_):
    return f"inertia per row {two_best(X, result)[2].mean():.4f}"


def wrong_units(X, start, result, **_):
    return f"{(two_best(X, start)[0] != result).sum()} rows wrong"


def likelihood(X, start, result, **_):
    return f"log-likelihood {result.score(X):.3f}"


def accuracy(X, start, result, **_):
    predicted = c.two_classes(start)[two_best(X, result)[0]]
    return f"accuracy {(predicted == c.two_classes(X)).mean():.1%}"


def _maps():
    peers = {"fastersom": c.fastersom, "python-som": c.python_som}
    peers |= {"somoclu": c.somoclu, "torchsom": c.torchsom}
    beside = {"fastersom, subsampled": c.fastersom_subsampled}
    all_rows = partial(c.ours_batch, subsample=False)
    sizes = [(100_000, d, side) for d in (39, 351) for side in (10, 20, 50)]
    for rows, d, side in [*sizes, (300, 39, 6)]:
        radii = np.geomspace(max(2, side / 5), max(1.2, side / 16), 10).tolist()
        target = 1 if rows < 1000 else 5 if d == 39 else 3
        settings = {"shape": (side, side), "radii": radii}
        size = (rows, d, side**2)
        yield Case("batch-som", target, size, c.ours_batch, peers, map_errors, settings, beside)
        if rows > 1000:
            target, fastest = 4, {"fastersom": c.fastersom}
            yield Case("all-rows-som", target, size, all_rows, fastest, map_errors, settings)
    peers = {"numbasom": c.numbasom, "MiniSom": c.minisom}
    for rows, side in ((100_000, 10), (100_000, 20), (100_000, 50), (300, 6)):
        settings = {"shape": (side, side), "steps": min(30_000, 10 * rows)}
        target, size = 1 if rows < 1000 else 3, (rows, 39, side**2)
        yield Case("online-som", target, size, c.ours_online, peers, map_errors, settings)


def _codebooks():
    sizes = [(100_000, d, k) for d in (39, 351) for k in (64, 256, 1024)] + [(300, 39, 8)]
    peers = {"faiss": c.faiss_kmeans, "scikit-learn": c.sklearn_kmeans}
    peers |= {"scikit-learn elkan": partial(c.sklearn_kmeans, algorithm="elkan")}
    for size in sizes:
        target = 1 if size[0] < 1000 else 3 if size[1] == 39 else 2
        yield Case("kmeans", target, size, c.ours_kmeans, peers, inertia, {"iterations": 25})
    for size in sizes:
        target = 1 if size[0] < 1000 else 2
        yield Case("assign", target, size, c.ours_assign, {"faiss": c.faiss_assign}, wrong_units)


def _encoder_units():
    size, peers = (60_000, 384, 500), {"faiss": c.faiss_kmeans}
    settings = {"iterations": 25}
    yield Case("encoder-kmeans", 4, size, c.ours_kmeans, peers, inertia, settings, encoder=True)


def _others(folder):
    for kind, k in (("diag", 64), ("full", 16)):
        peers, settings = (
            {"scikit-learn": c.sklearn_gmm},
            {"iterations": 10, "covariance_type": kind},
        )
        yield Case(f"gmm-{kind}", 3, (100_000, 39, k), c.ours_gmm, peers, likelihood, settings)
        yield Case(f"gmm-{kind}", 1, (300, 4, 3), c.ours_gmm, peers, likelihood, settings)
    peers, settings = {"scikit-fuzzy": c.skfuzzy}, {"iterations": 10, "m": 1.2}
    for target, size in ((15, (100_000, 39, 32)), (1, (300, 4, 3))):
        yield Case("fuzzy", target, size, c.ours_fuzzy, peers, inertia, settings)
    for target, size in ((35, (100_000, 20, 200)), (10, (100_000, 39, 2000))):
        peers = {"NumPy loop": c.numpy_lvq1}
        yield Case("lvq1", target, size, c.ours_lvq1, peers, accuracy, {"steps": 50_000})
    peers = {
        f"{name}, {threads} at a time": partial(peer, threads=threads)
        for name, peer in (("librosa", c.librosa_mfcc), ("kaldi-native-fbank", c.kaldi_mfcc))
        for threads in (1, 2)
    }
    frames = lambda X, start, result, **_: f"{result:,} frames"  # noqa: E731
    yield Case("mfcc", 3, (100, 39, 1), c.ours_mfcc, peers, frames, {"folder": str(folder)})


def all_cases(work):
    return [*_maps(), *_codebooks(), *_encoder_units(), *_others(work / "wav")]
