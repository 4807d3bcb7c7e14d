"""An acoustic fingerprint that survives resampling, lossy coding, a change of gain and trimming.

A landmark is a moment at which the level rises or falls fastest, with a 64-bit code for the fine
structure of the spectrum around it. As in Haitsma and Kalker (2002), "A highly robust audio
fingerprinting system", each bit says which of two neighbouring bands is the stronger. Two
recordings hold the same sound if many of their landmarks have nearly the same code at one offset
in time. Another take of the same words has its harmonics elsewhere, and so has other codes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints

RATE = 4000
"""Lossy codecs and telephone lines keep the spectrum below 2 kHz."""

_STEP = 8
"""Samples between the values of the level: 2 ms."""
_SMOOTHING_STEPS = 21
_MIN_STEPS_APART = 20
_LEVEL_FLOOR = 1e-3
"""As a fraction of the mean power. Below it lies noise, which a codec replaces."""
_MIN_SLOPE = 0.01
"""Of the natural logarithm of the power, in one step."""
_WINDOW = 512
_FIRST_BIN, _BINS_IN_BAND, _BITS = 32, 3, 64
"""Bands of 23 Hz from 250 to 1,770 Hz."""

_MAX_WRONG_BITS = 12
_ROTATIONS = 16
_NEIGHBOURS = 3
_OFFSET_TOLERANCE = 0.012
_MIN_EVIDENCE, _MIN_EVIDENCE_OF_NAMESAKES = 20, 6
"""A match counts 1, and 1 more for each bit by which it is better than `_MAX_WRONG_BITS`."""
_MIN_MATCHED_FRACTION = 0.3
_MIN_OVERLAP = 0.4
"""As a fraction of the shorter recording's landmarks. A shared jingle does not make a copy."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Those of several recordings, sorted by recording and then by time."""

    codes: Array
    """(landmarks,) of uint64."""
    times: Floats
    """Seconds from the start of the recording."""
    recordings: Ints
    """The number of each one's recording."""

    @classmethod
    def of_recordings(cls, parts: Sequence[tuple[Array, Floats]]) -> "Landmarks":
        """From each recording's codes and times, as `landmarks_of` gives them."""
        return cls(
            np.concatenate([np.empty(0, np.uint64), *(codes for codes, _ in parts)]),
            np.concatenate([np.empty(0, np.float32), *(times for _, times in parts)]),
            np.arange(len(parts), dtype=np.int32).repeat([len(codes) for codes, _ in parts]),
        )

    def by_recording(self, count: int) -> list[tuple[Array, Floats]]:
        """The inverse of `of_recordings`, for that many recordings."""
        edges = np.searchsorted(self.recordings, np.arange(count + 1)).tolist()
        return [(self.codes[a:b], self.times[a:b]) for a, b in pairwise(edges)]


class Copy(NamedTuple):
    """Two recordings of the same sound. The second starts `offset` seconds into the first."""

    first: int
    second: int
    offset: float


def landmarks_of(samples: Floats) -> tuple[Array, Floats]:
    """The codes and the times in seconds of the landmarks in mono samples at `RATE`."""
    if len(samples) < _WINDOW:
        return np.empty(0, np.uint64), np.empty(0, np.float32)
    samples = np.diff(samples, prepend=samples[0])  # This weakens hum and an offset.
    centres = _STEP * _fastest_changes(samples)
    centres = centres[(centres >= _WINDOW // 4) & (centres <= len(samples) - _WINDOW // 4)]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)
    spectra = np.fft.rfft(windows[centres] * np.hanning(_WINDOW).astype(np.float32))
    spectra = spectra[:, _FIRST_BIN : _FIRST_BIN + _BINS_IN_BAND * (_BITS + 1)]
    bands = (np.abs(spectra) ** 2).reshape(len(centres), _BITS + 1, _BINS_IN_BAND).sum(axis=2)
    codes = np.packbits(bands[:, 1:] > bands[:, :-1], axis=1).view("<u8")[:, 0]
    return codes, (centres / RATE).astype(np.float32)


def find_copies(landmarks: Landmarks, families: Array) -> list[Copy]:
    """The pairs of recordings that share their sound, in time proportional to n log n.

    `families` has a code for each recording, which those with related names share. A short word
    has few landmarks, so such a pair needs less evidence.
    """
    first, second = _similar_pairs(landmarks)
    if not len(first):
        return []
    recordings, times = landmarks.recordings, landmarks.times
    offsets = times[first].astype(np.float64) - times[second]
    order = np.lexsort((offsets, recordings[second], recordings[first]))
    first = first[order]
    second = second[order]
    offsets = offsets[order]
    ones, others = recordings[first], recordings[second]
    # A run holds the matches between two recordings that agree on the offset.
    breaks = (np.diff(ones) != 0) | (np.diff(others) != 0) | (np.diff(offsets) > _OFFSET_TOLERANCE)
    starts = np.append(0, np.flatnonzero(breaks) + 1)
    counts = np.diff(starts, append=len(offsets))
    wrong_bits = np.bitwise_count(landmarks.codes[first] ^ landmarks.codes[second]).astype(int)
    evidence = np.add.reduceat(_MAX_WRONG_BITS + 1 - wrong_bits, starts)
    namesakes = families[ones[starts]] == families[others[starts]]
    runs = np.flatnonzero(
        evidence >= np.where(namesakes, _MIN_EVIDENCE_OF_NAMESAKES, _MIN_EVIDENCE)
    )
    edges = np.searchsorted(recordings, np.arange(len(families) + 1))
    copies: dict[tuple[int, int], Copy] = {}
    for run in runs[np.argsort(-evidence[runs], kind="stable")]:
        middle = starts[run] + counts[run] // 2
        copy = Copy(int(ones[middle]), int(others[middle]), float(offsets[middle]))
        own_times = times[edges[copy.first] : edges[copy.first + 1]]
        other_times = times[edges[copy.second] : edges[copy.second + 1]] + copy.offset
        if _covers_enough(int(counts[run]), own_times, other_times):
            copies.setdefault((copy.first, copy.second), copy)
    return list(copies.values())


def _fastest_changes(samples: Floats) -> Ints:
    """The steps at which the smoothed level changes faster than anywhere near."""
    steps = len(samples) // _STEP
    blocks = samples[: steps * _STEP].reshape(steps, _STEP)
    power = np.convolve(np.einsum("ij,ij->i", blocks, blocks), np.hanning(_SMOOTHING_STEPS), "same")
    level = np.log(power + _LEVEL_FLOOR * power.mean() + 1e-20)
    slope = np.abs(np.convolve(np.gradient(level), np.hanning(11) / 5, "same"))
    is_peak = (slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:]) & (slope[1:-1] > _MIN_SLOPE)
    peaks = np.flatnonzero(is_peak) + 1
    near = np.lib.stride_tricks.sliding_window_view(
        np.pad(slope, _MIN_STEPS_APART // 2), _MIN_STEPS_APART + 1
    )
    highest: Ints = peaks[slope[peaks] >= near[peaks].max(axis=1, initial=0)]
    return highest


def _similar_pairs(landmarks: Landmarks) -> tuple[Ints, Ints]:
    """The indices of landmarks in different recordings whose codes differ in few bits.

    Codes that share their leading bits are neighbours once they are sorted. Sorting under several
    rotations of the bits therefore finds most such pairs (Charikar 2002).
    """
    codes = landmarks.codes
    count = len(landmarks.codes)
    pairs = []
    for shift in range(1, _BITS, _BITS // _ROTATIONS):
        order = np.argsort(codes << np.uint64(shift) | codes >> np.uint64(_BITS - shift))
        ordered = codes[order]
        for distance in range(1, _NEIGHBOURS + 1):
            wrong_bits = np.bitwise_count(ordered[distance:] ^ ordered[:-distance])
            near = np.flatnonzero(wrong_bits <= _MAX_WRONG_BITS)
            one, other = order[near], order[near + distance]
            pairs.append(np.minimum(one, other) * count + np.maximum(one, other))
    first, second = np.divmod(np.unique(np.concatenate(pairs)), max(count, 1))
    apart = landmarks.recordings[first] != landmarks.recordings[second]
    return first[apart], second[apart]


def _covers_enough(matches: int, times: Floats, other_times: Floats) -> bool:
    """Whether that many matches make a copy, given both recordings' landmarks on one time axis."""
    start = max(times[0], other_times[0]) - _OFFSET_TOLERANCE
    end = min(times[-1], other_times[-1]) + _OFFSET_TOLERANCE
    shared = [int(np.diff(np.searchsorted(own, [start, end]))[0]) for own in (times, other_times)]
    overlap = max(shared[0] / len(times), shared[1] / len(other_times))
    return overlap >= _MIN_OVERLAP and matches >= _MIN_MATCHED_FRACTION * min(shared)
