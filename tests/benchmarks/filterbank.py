"""Our MFCC kernel beside the same sums on scipy's FFT: `python -m tests.benchmarks.filterbank`.

Times are the processor time of one thread, for a minute of sound, at the best of seven runs.
"""

import time

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from phonotope.data.frontend import Features
from phonotope.numerics.kernels.threads import set_thread_count, single_blas
from phonotope_plugins.features.mel_scale import band_edges, dct_rows, triangles

SAMPLES = 0.1 * np.random.default_rng(0).standard_normal(60 * 16_000, dtype=np.float32)
FRAMES = sliding_window_view(SAMPLES, 320)[::160]
BLOCKS = [FRAMES[start : start + 256] for start in range(0, len(FRAMES), 256)]
WINDOW = np.hamming(320).astype(np.float32)
FILTERS = triangles(band_edges(26, 8000), 512).T.astype(np.float32)
DCT = dct_rows(13, 26).T.astype(np.float32)


def on_scipy(frames):
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames[:, 1:] -= 0.97 * frames[:, :-1]
    frames[:, 0] *= 0.03
    spectra = scipy.fft.rfft(frames * WINDOW, 512)
    return np.log((spectra.real**2 + spectra.imag**2) @ FILTERS + 1e-9) @ DCT


def cepstra(normalise_level):
    front_end = Features("mfcc", {"deltas": 0, "normalise_level": normalise_level}).build()
    return front_end.frames(SAMPLES)


def main():
    np.testing.assert_allclose(cepstra(False), np.vstack([*map(on_scipy, BLOCKS)]), atol=5e-3)
    contenders = {
        "Our kernel": lambda: cepstra(False),
        "Our kernel, with level normalisation": lambda: cepstra(True),
        "NumPy and scipy's FFT": lambda: [on_scipy(block) for block in BLOCKS],
        "scipy's FFT alone": lambda: [scipy.fft.rfft(block, 512) for block in BLOCKS],
    }
    for name, work in contenders.items():
        times = []
        for _ in range(7):
            began = time.thread_time()
            work()
            times.append(time.thread_time() - began)
        print(f"{name:40}{1000 * min(times):6.2f} ms")


if __name__ == "__main__":
    set_thread_count(1)
    with single_blas():
        main()
