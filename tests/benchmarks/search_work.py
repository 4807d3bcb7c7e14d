"""How much of a full search the group bounds leave to do, in k-means and in large batch maps."""

import numpy as np

import phonotope
from phonotope.data.frontend import Features
from phonotope.data.rows.extraction import extract
from phonotope.data.sources import open_source
from phonotope.numerics.kernels.threads import set_thread_count
from phonotope.numerics.search.group_bounds import GroupBounds
from phonotope.numerics.search.int16 import GROUP

totals = np.zeros(3)
update = GroupBounds.update


def counted_update(self, start, stop):
    update(self, start, stop)
    totals[:] += *self.work[-1], stop - start


def report(title, learner, X):
    totals[:] = 0
    groups = -(-len(learner.fit(X).prototypes_) // GROUP)
    pairs, exact, rows = totals
    print(
        f"{title:44}{pairs / rows / groups:5.0%} of the groups, {exact / rows:6.1%} of rows exactly"
    )


def main():
    GroupBounds.update = counted_update
    set_thread_count(1)
    corpus = open_source(["example:english", "example:languages"], {})
    X = np.array(extract(corpus, Features("whisper")).X[:60_000])
    start = X[np.random.default_rng(1).choice(len(X), 500, replace=False)]
    kmeans = phonotope.create("kmeans", init=start, max_iter=25, tol=0)
    report("k-means, K = 500, unscaled whisper frames", kmeans, X)
    for name, sides in (("mfcc", [50]), ("mfcc-context", [10, 20, 50])):
        X = np.array(extract(corpus, Features(name)).X[np.arange(0, 100_000, 5)])
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        for side in sides:
            radii = {"radius": max(2, side / 5), "final_radius": max(1.2, side / 16)}
            som = phonotope.create("som", shape=(side, side), epochs=10, subsample=False, **radii)
            report(f"batch map, {side}x{side}, {X.shape[1]} columns", som, X)


main()
