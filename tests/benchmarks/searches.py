"""What each specialised search gains: the time without it, divided by the time with it.

A search stays in the engine only while it gains 1.3 times on some work of a real size.
"""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

import phonotope
from phonotope.numerics.kernels.threads import set_thread_count
from phonotope.numerics.search import full_search, group_bounds, nearest, row_bounds
from tests.benchmarks.material import frames

ROWS = 100_000


def search_every_row(units, slack, losses, start, rows):
    rows[:] = np.arange(start, start + len(rows))
    return len(rows)


SWITCHES = {
    "byte screen": (nearest, "worth_screening", lambda *_: False),
    "16-bit full search": (full_search, "suits", lambda *_: False),
    "group bounds": (group_bounds, "suits", lambda *_: False),
    "single bound": (row_bounds, "_select_uncertain", search_every_row),
}


def processor_seconds(work):
    times = []
    for _ in range(4):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def report(search, title, work):
    with ExitStack() as switched_off:
        switched_off.enter_context(patch.object(*SWITCHES[search]))
        without = processor_seconds(work)
    print(f"{search:20}{title:48}{without / processor_seconds(work):5.1f} times")


def kmeans(X, clusters, iterations=25):
    start = X[np.random.default_rng(0).choice(len(X), clusters, replace=False)]
    return lambda: phonotope.create("kmeans", init=start, max_iter=iterations, tol=0).fit(X)


def batch_map(X, side):
    return lambda: phonotope.create("som", shape=(side, side), epochs=10, subsample=False).fit(X)


def main():
    set_thread_count(1)
    mfcc, _ = frames(ROWS + 8)
    narrow = mfcc[:ROWS]
    wide = np.hstack([mfcc[shift : shift + ROWS] for shift in range(9)])
    report(
        "byte screen",
        "assign to 1,024 prototypes, 351 columns",
        lambda: nearest.nearest(wide, wide[::97][:1024]),
    )
    report("16-bit full search", "k-means, K = 64, 39 columns", kmeans(narrow, 64))
    report("16-bit full search", "batch map, 10×10, 39 columns", batch_map(narrow, 10))
    report("16-bit full search", "batch map, 20×20, 39 columns", batch_map(narrow, 20))
    report("group bounds", "k-means, K = 256, 351 columns", kmeans(wide, 256))
    report("group bounds", "batch map, 20×20, 351 columns", batch_map(wide, 20))
    # The single bound serves rows whose 16-bit copy would not fit, and processors without AVX2.
    with patch.object(*SWITCHES["16-bit full search"]), patch.object(*SWITCHES["group bounds"]):
        report(
            "single bound", "k-means, K = 64, 39 columns, 100 iterations", kmeans(narrow, 64, 100)
        )


if __name__ == "__main__":
    main()
