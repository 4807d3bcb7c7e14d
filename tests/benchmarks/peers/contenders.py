"""How each library is set to do the same work.

A contender takes the rows, the start and the case's settings, and returns the call to time. That
call returns what `cases` judges: prototypes, units, a fitted mixture or a count of frames.
"""

import contextlib
import io
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np


def ours(X, start, *, method, y=None, **params):
    import phonotope

    learner = phonotope.create(method, init=start, random_state=0, **params)
    return lambda: learner.fit(X, y).prototypes_


# Batch maps: rectangular, Gaussian, the same radius in every epoch.


def ours_batch(X, start, *, shape, radii, subsample=True):
    schedule = {"epochs": len(radii), "radius": radii[0], "final_radius": radii[-1]}
    return ours(
        X, start, method="som", shape=shape, lattice="rect", subsample=subsample, **schedule
    )


def _fastersom(shape, radii, start):
    import fastersom
    import torch

    class Unlabelled(fastersom.SOM):
        def _bmus(self, *args, **kwargs):
            # Its fit ends by labelling every row, which ours is not asked to do.
            return torch.zeros(1), None

    # Its schedule reaches sigma_final one epoch after the last.
    end = radii[-1] * (radii[1] / radii[0] if len(radii) > 1 else 1)
    return Unlabelled(*shape, len(radii), radii[0], end, init=start, device="cpu")


def fastersom(X, start, *, shape, radii):
    return lambda: _fastersom(shape, radii, start).fit(X).weights_


def fastersom_subsampled(X, start, *, shape, radii):
    from phonotope.base.arrays import sample_evenly
    from phonotope.numerics.lattice import Lattice
    from phonotope_plugins.learners.som.batch import epoch_sizes

    sizes = epoch_sizes(len(X), Lattice(tuple(shape)), np.array(radii))

    def run():
        weights = start
        for radius, size in zip(radii, sizes, strict=True):
            rows = X if size == len(X) else X[sample_evenly(len(X), size)]
            weights = _fastersom(shape, [radius], weights).fit(rows).weights_
        return weights

    return run


def python_som(X, start, *, shape, radii):
    import python_som

    def run():
        som = python_som.SOM(
            *shape, X.shape[1], neighborhood_radius_decay=lambda _, t, __: radii[t], random_seed=0
        )
        som.get_weights()[:] = start.reshape(*shape, -1)
        som.train(X, len(radii), mode="batch")
        return som.get_weights()

    return run


def somoclu(X, start, *, shape, radii):
    import somoclu

    def run():
        som = somoclu.Somoclu(*shape[::-1], initialcodebook=start.copy(), compactsupport=False)
        # Its Gaussian's deviation is half its radius.
        som.train(X, len(radii), 2 * radii[0], 2 * radii[-1], "exponential", 1, 1)
        return som.codebook

    return run


def torchsom(X, start, *, shape, radii):
    import torch
    import torchsom

    def run():
        som = torchsom.SOM(*shape, X.shape[1], len(radii), 4096, radii[0], search_backend="torch")
        som.weights.data = torch.from_numpy(start.reshape(*shape, -1).copy())
        som.sigma_schedule = torch.tensor(radii)
        som.fit(torch.from_numpy(X), verbose=False)
        return som.weights.detach().numpy()

    return run


# Online maps. The peers' schedules are their own; numbasom also takes no start.


def ours_online(X, start, *, shape, steps):
    settings = {"mode": "online", "lattice": "rect", "radius": shape[0] / 5, "final_radius": 1}
    return ours(X, start, method="som", shape=shape, n_steps=steps, **settings)


def minisom(X, start, *, shape, steps):
    from minisom import MiniSom

    def run():
        som = MiniSom(
            *shape,
            X.shape[1],
            shape[0] / 5,
            0.1,
            "linear_decay_to_zero",
            sigma_decay_function="linear_decay_to_one",
            random_seed=0,
        )
        som.get_weights()[:] = start.reshape(*shape, -1)
        som.train(X, steps, random_order=True)
        return som.get_weights()

    return run


def numbasom(X, start, *, shape, steps):
    from numbasom import SOM

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            return SOM(tuple(shape)).train(X, steps)

    return run


def ours_kmeans(X, start, *, iterations):
    return ours(X, start, method="kmeans", n_clusters=len(start), max_iter=iterations, tol=0)


def faiss_kmeans(X, start, *, iterations):
    import faiss

    def run():
        limits = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
        kmeans = faiss.Kmeans(X.shape[1], len(start), niter=iterations, **limits)
        kmeans.train(X, init_centroids=start)
        return kmeans.centroids

    return run


def sklearn_kmeans(X, start, *, iterations, algorithm="lloyd"):
    from sklearn.cluster import KMeans

    kmeans = KMeans(len(start), init=start, max_iter=iterations, tol=0, algorithm=algorithm)
    return lambda: kmeans.fit(X).cluster_centers_


def ours_assign(X, start):
    from phonotope.numerics.search.nearest import Search

    search = Search(start, len(X))
    return lambda: search(X).units


def faiss_assign(X, start):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(start)
    return lambda: index.search(X, 1)[1][:, 0]


def ours_gmm(X, start, *, iterations, covariance_type):
    import phonotope

    settings = {"covariance_type": covariance_type, "max_iter": iterations, "tol": 0}
    learner = phonotope.create("gmm", n_components=len(start), init=start, **settings)
    return lambda: learner.fit(X)


def sklearn_gmm(X, start, *, iterations, covariance_type):
    from sklearn.metrics import pairwise_distances_argmin
    from sklearn.mixture import GaussianMixture

    # The start that ours works out for itself is handed to the peer for nothing.
    cells = pairwise_distances_argmin(X, start)
    parts = [X[cells == cell].astype(float) for cell in range(len(start))]
    if covariance_type == "full":
        inverses = [
            np.linalg.inv(np.cov(part.T, bias=True) + 1e-3 * np.eye(X.shape[1])) for part in parts
        ]
        precisions = np.array([(each + each.T) / 2 for each in inverses])
    else:
        precisions = 1 / (np.array([part.var(axis=0) for part in parts]) + 1e-6)
    mixture = GaussianMixture(
        len(start),
        covariance_type=covariance_type,
        max_iter=iterations,
        tol=0,
        means_init=start,
        precisions_init=precisions.astype(X.dtype),
        weights_init=np.bincount(cells) / len(X),
        reg_covar=1e-5,
    )
    return lambda: mixture.fit(X)


def ours_fuzzy(X, start, *, iterations, m):
    settings = {"n_clusters": len(start), "m": m, "max_iter": iterations, "tol": 0}
    return ours(X, start, method="fuzzy-kmeans", **settings)


def skfuzzy(X, start, *, iterations, m):
    from skfuzzy import cmeans, cmeans_predict

    memberships = cmeans_predict(X.T, start, m, 0, 1)[0]
    return lambda: cmeans(X.T, len(start), m, 0, iterations, init=memberships)[0]


def two_classes(X):
    return (X[:, 1] + X[:, 2] > 0).astype(np.int32)


def ours_lvq1(X, start, *, steps):
    settings = {"rule": "lvq1", "n_steps": steps, "learning_rate": 0.03, "early_stopping": False}
    return ours(
        X, start, method="lvq", y=two_classes(X), init_labels=two_classes(start), **settings
    )


def numpy_lvq1(X, start, *, steps):
    y, labels = two_classes(X), two_classes(start)

    def run():
        prototypes = start.copy()
        for step, row in enumerate(np.random.default_rng(0).integers(len(X), size=steps)):
            gaps = X[row] - prototypes
            winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
            sign = 1 if labels[winner] == y[row] else -1
            prototypes[winner] += sign * 0.03 * (1 - step / steps) * gaps[winner]
        return prototypes

    return run


# A folder of 16 kHz WAV files to 13 MFCCs with deltas, from nothing cached.


def ours_mfcc(X, start, *, folder):
    from phonotope.data.frontend import Features
    from phonotope.data.rows.extraction import extract
    from phonotope.data.sources import open_source

    def run():
        os.environ["PHONOTOPE_HOME"] = tempfile.mkdtemp(dir=Path(folder).parent)
        return len(extract(open_source([folder], {}), Features("mfcc")))

    return run


def _each_file(folder, count_frames, threads):
    import soundfile

    def one(path):
        return count_frames(soundfile.read(path, dtype="float32")[0])

    def run():
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(one, Path(folder).rglob("*.wav")))

    return run


def _with_deltas(cepstra):
    from scipy.ndimage import correlate1d

    deltas = correlate1d(cepstra, [-0.2, -0.1, 0, 0.1, 0.2], axis=0, mode="nearest")
    return np.hstack([cepstra, deltas, correlate1d(deltas, [-0.5, 0, 0.5], axis=0, mode="nearest")])


def librosa_mfcc(X, start, *, folder, threads):
    import librosa

    def count(samples):
        shape = {"n_fft": 512, "win_length": 320, "hop_length": 160, "n_mels": 26}
        return len(_with_deltas(librosa.feature.mfcc(y=samples, sr=16000, n_mfcc=13, **shape).T))

    return _each_file(folder, count, threads)


def kaldi_mfcc(X, start, *, folder, threads):
    import kaldi_native_fbank as knf

    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.frame_length_ms = 0, 20

    def count(samples):
        stream = knf.OnlineMfcc(options)
        stream.accept_waveform(16000, samples.tolist())
        stream.input_finished()
        frames = [stream.get_frame(at) for at in range(stream.num_frames_ready)]
        return len(_with_deltas(np.array(frames).reshape(-1, 13)))

    return _each_file(folder, count, threads)
