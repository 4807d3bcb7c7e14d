"""The mel filter bank of `filterbank` as ONNX nodes.

The Fourier transform is two small matrix products, the two steps of a Cooley–Tukey transform. One
dense matrix would take about six times the arithmetic.
Frames lie along the last axis, so that nothing has to be rearranged between the steps.
"""

import numpy as np

from phonotope.plugin import Floats, Graph

_PHASES = 16
"""Every 16th sample of a frame belongs to one of the short transforms of the first step."""
_BLOCK_SAMPLES = 80_000
"""The frames of a block hold about this many samples, and stay in the processor's cache."""


def band_powers(
    graph: Graph, samples: str, step: int, window: Floats, emphasis: float, filters: Floats
) -> tuple[str, str]:
    """The (frames, bands) powers under the (bands, bins) `filters`, and the (frames,) variances.

    Each frame has its mean removed, and is pre-emphasised, windowed and transformed. Sound that
    is shorter than a frame is padded to one.
    """
    length = len(window)
    count = graph.op("Max", graph.frame_count(samples, length, step), 1)
    size = graph.block_size(count, _BLOCK_SAMPLES // length)
    body = Graph(scope="bands/")
    frames = _frames_as_columns(body, samples, size, length, step)
    frames = body.op("Sub", frames, body.op("ReduceMean", frames, [0]))
    variances = body.op("ReduceMean", body.op("Mul", frames, frames), [0], keepdims=0)
    previous = body.op("Gather", frames, np.arange(-1, length - 1).clip(0))
    emphasised = body.op("Sub", frames, body.op("Mul", previous, emphasis))
    windowed = body.op("Mul", emphasised, window[:, None])
    bands, variances = graph.in_blocks(
        body, [_filtered_spectra(body, windowed, length, filters), variances], count, size
    )
    return bands, variances


def _frames_as_columns(body: Graph, samples: str, size: str, length: int, step: int) -> str:
    """(length, size): the block's frames, each put together from the hops that it covers."""
    hops_in_frame = -(-length // step)
    start = body.op("Mul", body.first_row, step)
    needed = body.op("Mul", body.op("Add", size, hops_in_frame - 1), step)
    block = body.padded(body.slice(samples, start, body.op("Add", start, needed)), needed)
    hops = body.op("Transpose", body.op("Reshape", block, [-1, step]))
    parts = [
        body.slice(hops, offset, body.op("Add", size, offset), axis=1)
        for offset in range(hops_in_frame)
    ]
    frames = body.op("Concat", *parts, axis=0)
    if length % step:
        return body.slice(frames, 0, length)
    return frames


def _filtered_spectra(body: Graph, frames: str, length: int, filters: Floats) -> str:
    """(frames, bands): the power spectra of the (length, frames) columns, summed by `filters`."""
    if length % _PHASES:
        frames = body.op("Pad", frames, [0, 0, -length % _PHASES, 0])
    samples_in_phase = -(-length // _PHASES)
    first_step, second_step, weights = _transform_matrices(samples_in_phase, filters)
    partial = body.op("MatMul", first_step, body.op("Reshape", frames, [samples_in_phase, -1]))
    partial = body.op("Reshape", partial, [len(second_step), 2 * _PHASES, -1])
    spectra = body.op("Reshape", body.op("MatMul", second_step, partial), [len(second_step), 2, -1])
    powers = body.op("ReduceSum", body.op("Mul", spectra, spectra), [1])
    powers = body.op("Reshape", powers, [weights.shape[1], -1])
    return body.op("Transpose", body.op("MatMul", weights, powers))


def _transform_matrices(samples_in_phase: int, filters: Floats) -> tuple[Floats, Floats, Floats]:
    """The matrices of both steps, and the filters' weights for the powers of the resulting bins.

    With a short transform of n points, the first step is (2 · residues, samples_in_phase), where
    the residues are its bins 0 to n / 2. The second is (residues, 32, 32), and gives the bins
    residue + n · j of the whole transform. Real parts come before imaginary ones in both.
    """
    size = 2 * (filters.shape[1] - 1)
    short_size = size // _PHASES
    residues = np.arange(short_size // 2 + 1)
    short = np.exp(-2j * np.pi / short_size * np.outer(residues, np.arange(samples_in_phase)))
    first_step = np.stack([short.real, short.imag], axis=1).reshape(-1, samples_in_phase)

    bins = residues[:, None] + short_size * np.arange(_PHASES)
    long = np.exp(-2j * np.pi / size * bins[:, :, None] * np.arange(_PHASES))
    second_step = np.block([[long.real, -long.imag], [long.imag, long.real]])

    # A bin above half the size mirrors one below. Bins that occur twice share their weight.
    mirrored = np.minimum(bins, size - bins)
    weights = (filters / np.bincount(mirrored.ravel()))[:, mirrored.ravel()]
    return first_step, second_step, weights
