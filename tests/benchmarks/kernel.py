"""The search's rate, as a share of the processor's peak float32 multiply-add rate."""

import time

import numpy as np

from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.kernels.lanes import LANES, fma, splat, total
from phonotope.numerics.kernels.threads import in_parallel, thread_count
from phonotope.numerics.search import nearest as search


@kernel
def spin(count, one):
    """Six chains of multiply-adds that touch no memory."""
    x = splat(one)
    a, b, c, d, e, f = splat(1.0), splat(2.0), splat(3.0), splat(4.0), splat(5.0), splat(6.0)
    for _ in range(count):
        a, b, c = fma(a, x, x), fma(b, x, x), fma(c, x, x)
        d, e, f = fma(d, x, x), fma(e, x, x), fma(f, x, x)
    return total(a + b + c + d + e + f)


def seconds(work):
    work()
    times = []
    for _ in range(9):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return np.median(times)


def main():
    count, pieces = 10_000_000, [range(1)] * thread_count()
    spent = seconds(lambda: in_parallel(lambda *_: spin(count, 0.5), pieces))
    peak = 2 * 6 * LANES * count * len(pieces) / spent
    print(f"peak on {len(pieces)} threads: {peak / 1e9:.0f} GFLOP/s")
    worth_screening = search.worth_screening
    for d in (39, 351):
        X = np.random.default_rng(0).standard_normal((100_000, d), dtype=np.float32)
        for k in (64, 400, 1024):
            usage = []
            for search.worth_screening in (lambda *_: False, worth_screening):
                spent = seconds(lambda X=X, k=k: search.nearest(X, X[:k] / 2))
                usage.append(2 * X.size * k / spent / peak)
            print(
                f"{d:4} columns, {k:5} prototypes: float32 {usage[0]:.0%}, as used {usage[1]:.0%}"
            )


if __name__ == "__main__":
    main()
