"""Finds recordings that are resampled, lossily coded or trimmed copies of others.

Such a copy has other samples, and so another `sound_signature`. Comparing every pair of waveforms
would take quadratic time, so the names suggest the pairs, and cross-correlation decides.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from phonotope.plugin import InputError, Recording, Report, read_audio
from phonotope_plugins.readers.probe import Probes

MAX_PADDING_SECONDS = 0.15
"""A lossy encoder pads the end, so one recording's formats may differ in length by this much."""

_RATE = 4000
"""Below 2 kHz, lossy codecs keep the waveform."""
_EXCERPT_SECONDS = 4
_MAX_TRIMMED_SECONDS = 600
_MIN_CORRELATION = 0.9
_CANDIDATES_PER_FORMAT = 2
_SEPARATOR = re.compile(r"[\W_]")

Pair = tuple[Recording, Recording]


def with_copies_marked(
    recordings: Sequence[Recording], root: Path, report: Report
) -> list[Recording]:
    """Each copy takes the `sound` of its original, with its `sound_start` within that."""
    pairs = [*_renamed(recordings), *_converted(recordings)]
    pairs = [(first, second) for first, second in pairs if first.sound != second.sound]
    if not pairs:
        return list(recordings)
    links: dict[str, tuple[str, float]] = {}

    def original(sound: str) -> tuple[str, float]:
        start = 0.0
        while sound in links:
            sound, start = links[sound][0], start + links[sound][1]
        return sound, start

    cache = Probes(root)
    try:
        for pair in pairs:
            report(1, "Looking for copies")
            shorter, longer = sorted(pair, key=lambda each: each.seconds)
            (copy, copy_start), (source, source_start) = map(
                original, (shorter.sound, longer.sound)
            )
            if copy == source:
                continue
            key = f"{shorter.fingerprint} in {longer.fingerprint}"
            start = cache.remembered(key, partial(_start_within, shorter, longer))
            if start is not None:
                links[copy] = source, source_start + start - copy_start
    finally:
        cache.save()
    found = (original(each.sound) for each in recordings)
    return [
        replace(each, sound=sound, sound_start=start)
        for each, (sound, start) in zip(recordings, found, strict=True)
    ]


def _by_stem(recordings: Sequence[Recording]) -> dict[str, list[Recording]]:
    groups = defaultdict(list)
    for each in recordings:
        groups[each.path.stem.casefold()].append(each)
    return dict(groups)


def _renamed(recordings: Sequence[Recording]) -> Iterator[Pair]:
    """Pairs such as `take` and `take_trimmed`, of which one is at least half of the other."""
    by_stem = _by_stem(recordings)
    in_folder = {(each.path.parent, stem): each for stem in by_stem for each in by_stem[stem]}
    for stem, group in by_stem.items():
        beginnings = (stem[: found.start()] for found in _SEPARATOR.finditer(stem))
        for beginning in filter(by_stem.__contains__, beginnings):
            only = by_stem[beginning][0] if len(by_stem[beginning]) == 1 else None
            for each in group:
                if other := in_folder.get((each.path.parent, beginning), only):
                    max_difference = min(each.seconds, other.seconds, _MAX_TRIMMED_SECONDS)
                    if abs(each.seconds - other.seconds) <= max_difference:
                        yield each, other


def _converted(recordings: Sequence[Recording]) -> Iterator[Pair]:
    """Pairs with the same name and length, in different formats or at different rates."""
    for group in _by_stem(recordings).values():
        formats = defaultdict(list)
        for each in sorted(group, key=lambda each: each.seconds):
            formats[each.path.suffix.lower(), each.rate].append(each)
        commonest, *rarer = sorted(formats.values(), key=len, reverse=True)
        for each in (each for same_format in rarer for each in same_format):
            middle = bisect_left(commonest, each.seconds, key=lambda other: other.seconds)
            first = max(0, middle - _CANDIDATES_PER_FORMAT)
            for other in commonest[first : middle + _CANDIDATES_PER_FORMAT]:
                if abs(each.seconds - other.seconds) <= MAX_PADDING_SECONDS:
                    yield each, other


def _start_within(shorter: Recording, longer: Recording) -> float | None:
    """The time in `longer` at which `shorter` starts, or None if it is another sound."""
    length = min(_EXCERPT_SECONDS, 0.6 * shorter.seconds)
    start = (shorter.seconds - length) / 2
    first = max(0.0, start - MAX_PADDING_SECONDS)
    last = start + length + longer.seconds - shorter.seconds + MAX_PADDING_SECONDS
    try:
        excerpt = read_audio(shorter.path, _RATE, start, start + length).astype(np.float64)
        searched = read_audio(longer.path, _RATE, first, last).astype(np.float64)
    except InputError:  # Extraction reports a damaged file.
        return None
    if not 1 < len(excerpt) <= len(searched):
        return None
    # Differences weaken hum and an offset, which two takes from one room would share.
    excerpt, searched = np.diff(excerpt), np.diff(searched)
    size, lags = 1 << len(searched).bit_length(), len(searched) - len(excerpt) + 1
    spectrum = np.fft.rfft(searched, size) * np.fft.rfft(excerpt, size).conj()
    # Four values for each lag, since a copy may be trimmed between two samples of this rate.
    products = 4 * np.fft.irfft(spectrum, 4 * size)[: 4 * lags]
    energy = np.append(0, np.cumsum(searched**2))
    energies = np.repeat(energy[len(excerpt) :] - energy[:lags], 4) * (excerpt @ excerpt)
    best = int(np.abs(products).argmax())
    if products[best] ** 2 <= _MIN_CORRELATION**2 * energies[best] or not energies[best]:
        return None
    return first + best / (4 * _RATE) - start
