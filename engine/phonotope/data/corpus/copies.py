"""Finds the recordings that hold the same sound, so that no split puts it on both sides.

Lossless copies share their `Recording.sound`. Resampled, lossily coded and trimmed copies are found
by their landmarks, which are cached for each corpus folder.
"""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from phonotope.audio.files import read_audio
from phonotope.audio.landmarks import RATE, Copy, Landmarks, find_copies, landmarks_of
from phonotope.base.arrays import Array, Floats, Report, unreported
from phonotope.base.atomic import replacing
from phonotope.base.folders import cache_folder
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.errors import InputError

MAX_SECONDS = 300
"""Landmarks are taken from this much at the start of a recording."""

_SEPARATOR = re.compile(r"[\W_]")
_UNREADABLE = np.empty(0, np.uint64), np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Sounds:
    """For each recording of a corpus, the sound that it holds."""

    signatures: tuple[str, ...]
    """The `Recording.sound` of the longest among its copies."""
    starts: Floats
    """Seconds into that sound at which it starts."""
    landmarks: Landmarks


_SOUNDS: WeakKeyDictionary[Corpus, Sounds] = WeakKeyDictionary()


def sounds_of(corpus: Corpus, report: Report = unreported) -> Sounds:
    """The first call for a corpus decodes its recordings, and later ones read the cache."""
    if corpus not in _SOUNDS:
        _SOUNDS[corpus] = _find_sounds(corpus, report)
    return _SOUNDS[corpus]


def _find_sounds(corpus: Corpus, report: Report) -> Sounds:
    recordings = corpus.recordings
    landmarks, copies = _landmarks_and_copies(corpus, report)
    own = [recording.sound or recording.fingerprint for recording in recordings]
    seconds = {sound: recording.seconds for sound, recording in zip(own, recordings, strict=True)}
    links: dict[str, tuple[str, float]] = {}

    def original(sound: str) -> tuple[str, float]:
        start = 0.0
        while sound in links:
            start += links[sound][1]
            sound = links[sound][0]
        return sound, start

    for copy in copies:
        first, first_start = original(own[copy.first])
        second, second_start = original(own[copy.second])
        offset = first_start + copy.offset - second_start
        if first != second and seconds[first] >= seconds[second]:
            links[second] = first, offset
        elif first != second:
            links[first] = second, -offset
    originals = [original(sound) for sound in own]
    starts = np.array([start for _, start in originals])
    return Sounds(tuple(sound for sound, _ in originals), starts, landmarks)


def name_keys(recordings: Sequence[Recording]) -> Array:
    """A key for each recording, which `take.wav`, `mp3/take.mp3` and `take_cut.wav` share."""
    stems = [recording.path.stem.casefold() for recording in recordings]
    known = set(stems)

    def family(stem: str) -> str:
        beginnings = (stem[: separator.start()] for separator in _SEPARATOR.finditer(stem))
        return next(filter(known.__contains__, beginnings), stem)

    return text_keys(map(family, stems))


def text_keys(texts: Iterable[str]) -> Array:
    """A 64-bit hash of each fingerprint, signature or name. Saved models hold these."""
    digests = (hashlib.sha256(os.fsencode(text)).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _landmarks_and_copies(corpus: Corpus, report: Report) -> tuple[Landmarks, list[Copy]]:
    recordings = corpus.recordings
    keys = text_keys(f"{one.fingerprint} {one.name}" for one in recordings).tolist()
    name = hashlib.sha256(os.fsencode(corpus.root)).hexdigest()[:32]
    path = cache_folder("index") / f"{name}-landmarks-1.npz"
    cached_keys, cached, cached_copies = _load(path)
    positions = {key: position for position, key in enumerate(cached_keys)}
    parts = []
    for key, recording in zip(keys, recordings, strict=True):
        if key in positions:
            parts.append(cached[positions[key]])
        else:
            report(len(parts) / len(recordings), "Looking for copies")
            parts.append(_measured(recording))
    landmarks = Landmarks.of_recordings(parts)
    if positions.keys() >= set(keys):
        numbers = {positions[key]: number for number, key in enumerate(keys)}
        return landmarks, [
            Copy(numbers[copy.first], numbers[copy.second], copy.offset)
            for copy in cached_copies
            if copy.first in numbers and copy.second in numbers
        ]
    copies = find_copies(landmarks, name_keys(recordings))
    # A recording may have been unreadable only for the moment, so its result is not kept.
    kept_keys = [0 if part is _UNREADABLE else key for key, part in zip(keys, parts, strict=True)]
    _save(path, kept_keys, landmarks, copies)
    return landmarks, copies


def _measured(recording: Recording) -> tuple[Array, Floats]:
    try:
        recording.require_unchanged()
        return landmarks_of(read_audio(recording.path, RATE, end=MAX_SECONDS))
    except InputError:  # Extraction reports a damaged file.
        return _UNREADABLE


def _load(path: Path) -> tuple[list[int], list[tuple[Array, Floats]], list[Copy]]:
    """The keys, each one's codes and times, and the copies. A damaged cache holds nothing."""
    try:
        with path.open("rb") as stream, np.load(stream) as file:
            keys = file["keys"].tolist()
            copies = file["copies"].tolist()
            landmarks = Landmarks(file["codes"], file["times"], file["recordings"])
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return [], [], []
    copies = [Copy(int(first), int(second), offset) for first, second, offset in copies]
    return keys, landmarks.by_recording(len(keys)), copies


def _save(path: Path, keys: list[int], landmarks: Landmarks, copies: list[Copy]) -> None:
    with suppress(OSError, InputError), replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, keys=np.array(keys, np.uint64), copies=np.array(copies), **vars(landmarks))
