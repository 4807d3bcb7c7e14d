"""Listens to a few recordings to tell which of two parts of their paths names the speaker.

Pitch and background noise vary more between speakers than between the words of one speaker. Either
cue alone is often wrong on a small corpus, so a verdict needs both.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phonotope.plugin import Floats, InputError, read_audio

_RATE = 8000
_WINDOW = 320
_HOP = 160
_FFT = 512
_LAGS = slice(20, 115)
"""Periods in samples, for 400 down to 70 Hz."""
_BANDS = 16
_SECONDS = 2.0
_MAX_NAMES = 6
_MIN_RECORDINGS = 12
_MAX_SAMPLED = 72
_MIN_RATIO = 2.0


def second_is_speaker(paths: Sequence[Path], firsts: Sequence[str], seconds: Sequence[str]) -> bool:
    """Whether the voice clearly follows the second name of each recording, and not the first."""
    shared = _most_shared(firsts, seconds), _most_shared(seconds, firsts)
    takes: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path, first, second in zip(paths, firsts, seconds, strict=True):
        if first in shared[0] and second in shared[1]:
            takes[first, second].append(path)
    # Only names that occur in every combination can be compared.
    if min(map(len, shared)) < 2 or len(takes) < len(shared[0]) * len(shared[1]):
        return False
    count = min(_MAX_SAMPLED // len(takes), *map(len, takes.values()))
    if count * len(takes) < _MIN_RECORDINGS:
        return False
    try:
        cues = np.array(
            [
                [[_cues(path) for path in takes[first, second][:count]] for second in shared[1]]
                for first in shared[0]
            ]
        )
    except InputError:  # Extraction reports a damaged file.
        return False
    return _varies_with_second(cues[..., :1]) and _varies_with_second(cues[..., 1:])


def _most_shared(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """The names that occur with the most of the other names."""
    partners = defaultdict(set)
    for name, other in zip(names, others, strict=True):
        partners[name].add(other)
    return sorted(partners, key=lambda name: -len(partners[name]))[:_MAX_NAMES]


def _cues(path: Path) -> Floats:
    """(1 + bands,): the log of the median pitch period, and the log power of the background."""
    samples = read_audio(path, _RATE, end=_SECONDS)
    samples = np.pad(samples, (0, max(0, _WINDOW - len(samples))))
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW)[::_HOP]
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW), _FFT))
    bands = np.square(magnitudes[:, 1:]).reshape(len(frames), _BANDS, -1).sum(axis=2)
    loudest = np.argsort(bands.sum(axis=1))[-max(1, len(frames) // 3) :]
    periods = np.fft.irfft(magnitudes[loudest])[:, _LAGS].argmax(axis=1) + _LAGS.start
    background = np.quantile(bands, 0.1, axis=0) + 1e-10
    cues: Floats = np.log(np.append(np.median(periods), background))
    return cues


def _varies_with_second(cues: Floats) -> bool:
    """From (first names, second names, takes, cues)."""
    by_first = cues.mean(axis=(1, 2)).var(axis=0, ddof=1).sum()
    by_second = cues.mean(axis=(0, 2)).var(axis=0, ddof=1).sum()
    within = cues - cues.mean(axis=(0, 2), keepdims=True)
    by_chance = np.square(within).mean(axis=(0, 1, 2)).sum() / (cues.shape[0] * cues.shape[2])
    return bool(by_second > _MIN_RATIO * max(by_first, by_chance, 1e-6))
