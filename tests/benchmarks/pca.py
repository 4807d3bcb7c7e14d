"""Passes over the data that each iterative PCA solver needs for the same residual."""

import warnings

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg
from sklearn.utils.extmath import randomized_svd

import phonotope
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source

COMPONENTS, TOLERANCE = 50, 1e-4


def main():
    frames = extract(open_source(["example:english"], {}), Features("mfcc-context")).X
    X = np.array(frames[:12_000]).reshape(3000, -1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    scatter, passes = X.T.astype(float) @ X, []
    values = np.linalg.eigvalsh(scatter)[::-1][:COMPONENTS]

    def residual(vectors):
        found = np.einsum("ij,ij->j", vectors, scatter @ vectors)
        return (np.linalg.norm(scatter @ vectors - vectors * found, axis=0) / found).max()

    def product(vectors):
        passes.append(1)
        return scatter @ vectors

    def show(name, count, vectors):
        print(f"{name:28}{count:5} passes, largest relative residual {residual(vectors):.1e}")
        passes.clear()

    print(f"{COMPONENTS} components of {X.shape[0]:,} rows and {X.shape[1]:,} columns")
    ours = phonotope.create("pca", n_components=COMPONENTS, svd_solver="iterative").fit(X)
    show("phonotope", ours.n_iter_, ours.components_.T.astype(float))
    operator = LinearOperator(scatter.shape, matvec=product, matmat=product, dtype=float)
    start = np.random.default_rng(0).standard_normal((X.shape[1], COMPONENTS))
    with warnings.catch_warnings(action="ignore"):
        vectors = lobpcg(operator, start, tol=TOLERANCE * values[-1], maxiter=200)[1]
    show("scipy lobpcg", len(passes), vectors)
    vectors = eigsh(operator, COMPONENTS, tol=TOLERANCE, v0=start[:, 0])[1]
    show("scipy eigsh", len(passes), vectors)
    for iterations in range(1, 100):
        vectors = randomized_svd(X, COMPONENTS, n_iter=iterations, random_state=0)[2].T
        if residual(vectors.astype(float)) < TOLERANCE:
            break
    show("scikit-learn randomized_svd", iterations + 1, vectors.astype(float))


main()
