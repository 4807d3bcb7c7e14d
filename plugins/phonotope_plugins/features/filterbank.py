"""Samples to log mel bands or cepstra in one kernel, with one frame in each SIMD lane.

Lanes never mix, so a frame's values do not depend on the block or the thread that it fell in.
Working across frames is what makes this FFT faster than a library's, which
`tests.benchmarks.filterbank` measures.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from phonotope.plugin import (
    LANES,
    WIDTH,
    Floats,
    Ints,
    aligned,
    chunks,
    fma,
    frozen,
    in_parallel,
    kernel,
    load,
    log2,
    splat,
    splat_at,
    store,
    transpose_tile,
)
from phonotope_plugins.features.framing import RATE
from phonotope_plugins.features.mel_scale import (
    band_edges,
    band_floors,
    dct_rows,
    transform_size,
    triangles,
)

_FRAME_COST = 20_000  # Multiply-adds, for dividing the work among threads.
_GAIN_PADDING = np.ones(LANES, dtype=np.float32)  # The last vector load may run past the frames.


def _butterflies(first: int, count: int, stride: int) -> Iterator[tuple[int, int, int]]:
    """A radix-2 FFT as (index, index, twiddle index), depth first, which suits the cache."""
    half = count // 2
    if half:
        for j in range(half):
            yield 2 * LANES * (first + j), 2 * LANES * (first + j + half), 2 * j * stride
        yield from _butterflies(first, half, 2 * stride)
        yield from _butterflies(first + half, half, 2 * stride)


@kernel
def _bands(
    samples: Floats,
    start: int,
    stop: int,
    step: int,
    emphasis: float,
    window: Floats,
    twiddles: Floats,
    butterflies: Ints,
    bit_reversed: Ints,
    filters: Floats,
    spans: Ints,
    transform: Floats,
    gains: Floats,
    floors: Floats,
    out: Floats,
) -> None:
    """Fill the rows `start` to `stop` of the (frames, columns) `out`; `filter_bank` makes the
    tables.

    Each frame has its mean removed, and is pre-emphasised, windowed and transformed. Its power
    spectrum is summed by the mel `filters`, and the logarithms are multiplied by `transform`.
    """
    length = len(window)
    half = len(bit_reversed)
    bands = len(filters)
    # Even and odd samples serve as the real and imaginary parts of an FFT of half the size.
    z = aligned(2 * half * LANES)
    power = aligned(half * LANES)
    logs = aligned((bands + 1) * LANES)
    starts = np.empty(LANES, np.intp)
    for first in range(start, stop, LANES):
        count = min(LANES, stop - first)
        for lane in range(LANES):
            starts[lane] = step * (first + min(lane, count - 1))
        for column in range(0, length, WIDTH):
            transpose_tile(samples, starts, min(column, length - WIDTH), z)
        offset, previous = splat(0.0), load(z, 0)
        for j in range(length):
            offset = offset + load(z, j * LANES)
        offset = offset * splat((1 - emphasis) / length)
        for j in range(length):
            x = load(z, j * LANES)
            store(z, j * LANES, (fma(previous, splat(-emphasis), x) - offset) * splat_at(window, j))
            previous = x
        for j in range(length, 2 * half):
            store(z, j * LANES, splat(0.0))

        for butterfly in range(len(butterflies)):
            a = butterflies[butterfly, 0]
            b = butterflies[butterfly, 1]
            at = butterflies[butterfly, 2]
            ar = load(z, a)
            br = load(z, b)
            ai = load(z, a + LANES)
            bi = load(z, b + LANES)
            store(z, a, ar + br)
            store(z, a + LANES, ai + bi)
            re = ar - br
            im = ai - bi
            cos = splat_at(twiddles, at)
            sin = splat_at(twiddles, at + 1)
            store(z, b, fma(re, cos, im * sin))
            store(z, b + LANES, im * cos - re * sin)
        # Twice the real signal's bin k, from the FFT's k and half - k. No filter reaches 0 or half.
        for k in range(1, half // 2 + 1):
            a, b = bit_reversed[k], bit_reversed[half - k]
            ar = load(z, a)
            br = load(z, b)
            ai = load(z, a + LANES)
            bi = load(z, b + LANES)
            cos = splat_at(twiddles, 2 * k)
            sin = splat_at(twiddles, 2 * k + 1)
            even_re = ar + br
            even_im = ai - bi
            re = ai + bi
            im = br - ar
            odd_re = fma(re, cos, im * sin)
            odd_im = im * cos - re * sin
            re, im = even_re + odd_re, even_im + odd_im
            store(power, k * LANES, fma(re, re, im * im))
            re, im = even_re - odd_re, even_im - odd_im
            store(power, (half - k) * LANES, fma(re, re, im * im))

        gain = load(gains, first)
        inverse_gain = splat(1.0) / gain
        for band in range(bands):
            total = splat_at(floors, band) * inverse_gain
            for k in range(spans[band, 0], spans[band, 1]):
                total = fma(load(power, k * LANES), splat(filters[band, k]), total)
            store(logs, band * LANES, log2(total * gain))
        for column in range(len(transform)):
            total = splat(0.0)
            for band in range(bands):
                total = fma(load(logs, band * LANES), splat(transform[column, band]), total)
            store(logs, bands * LANES, total)
            for lane in range(count):
                out[first + lane, column] = logs[bands * LANES + lane]


@cache
def filter_bank(
    *,
    length: int,
    step: int,
    emphasis: float,
    bands: int,
    high: float,
    cepstra: int,
    noise_lags: tuple[float, float],
) -> Callable[[Floats, Floats], Floats]:
    """A function from samples, and a power gain for each frame, to (frames, columns).

    The columns are the natural log of each band's power or, unless `cepstra` is 0, that many
    cepstral coefficients. After the gain, noise with the autocorrelation `noise_lags` is added.
    """
    half = transform_size(length) // 2
    bits = half.bit_length() - 1
    edges = band_edges(bands, high)
    bins = np.ceil(edges * 2 * half / RATE).clip(1, half)
    angles = np.pi * np.arange(half) / half
    transform = dct_rows(cepstra, bands) if cepstra else np.eye(bands)
    filters = triangles(edges, 2 * half)
    floors = frozen(band_floors(filters, noise_lags))
    tables = (
        frozen(np.hamming(length)),
        frozen(np.stack([np.cos(angles), np.sin(angles)], axis=1)),
        frozen(list(_butterflies(0, half, 2)), np.intp),
        frozen([2 * LANES * int(f"{k:0{bits}b}"[::-1], 2) for k in range(half)], np.intp),
        frozen(filters / 4),
        frozen(np.stack([bins[:-2], bins[2:]], axis=1), np.intp),
        frozen(transform * np.log(2)),
    )

    def analyse(samples: Floats, gains: Floats) -> Floats:
        count = len(gains)
        out = np.empty((count, len(transform)), dtype=np.float32)
        padded = np.concatenate([gains, _GAIN_PADDING])
        in_parallel(
            lambda start, stop: _bands(
                samples, start, stop, step, float(emphasis), *tables, padded, floors, out
            ),
            chunks(count, _FRAME_COST, multiple=1024),
        )
        return out

    return analyse


@kernel
def _deltas(rows: Floats, orders: int, out: Floats) -> None:
    d, context = rows.shape[1], 2 * orders
    for t in range(len(out)):
        at = t + context
        for j in range(d):
            out[t, j] = rows[at, j]
            # In float64 these short sums are exact, however the compiler orders them.
            near = np.float64(rows[at + 1, j]) - rows[at - 1, j]
            far = np.float64(rows[at + 2, j]) - rows[at - 2, j]
            out[t, d + j] = (near + 2 * far) * 0.1
        if orders > 1:
            for j in range(d):
                outer = np.float64(rows[at - 4, j]) + rows[at - 3, j] + rows[at + 3, j]
                outer += np.float64(rows[at + 4, j]) - rows[at - 1, j] - rows[at + 1, j]
                inner = np.float64(rows[at - 2, j]) + rows[at + 2, j] - 10.0 * rows[at, j]
                out[t, 2 * d + j] = (4 * outer + inner) * 0.01


def with_deltas(rows: Floats, orders: int) -> Floats:
    """Rows with their Δ (regression over five frames) and, if `orders` is 2, their ΔΔ.

    (n, d) becomes (n − 4 · orders, d · (orders + 1)): the rows at either end are only context.
    """
    out = np.empty((len(rows) - 4 * orders, rows.shape[1] * (orders + 1)), dtype=np.float32)
    _deltas(rows, orders, out)
    return out
