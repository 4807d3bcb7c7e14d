"""The speech in many languages that the language space and the bundled identifier learn from."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonotope.audio.files import read_audio
from phonotope.base.arrays import Floats
from phonotope_resources.rebuild.debian import speech_files

RATE = 16_000
_KEPT_SILENCE = 1200
"""Samples on either side of a recording's sound."""


class SpeechPackage(NamedTuple):
    language: str
    package: str
    pattern: str
    minutes: float
    """The most that is taken."""


SOURCES = (
    *(
        SpeechPackage(language, f"asterisk-core-sounds-{language}-g722", "*", 4)
        for language in ("en", "es", "fr", "it", "ru")
    ),
    *(SpeechPackage(language, f"fillets-ng-data-{language}", "*", 4) for language in ("cs", "nl")),
    *(
        SpeechPackage(language, "tuxpaint-stamps-default", f"*_desc_{language}.ogg", 2)
        for language in ("be", "bg", "ca", "da", "el", "es", "fr", "lt", "ro", "ru")
    ),
    *(
        SpeechPackage(language, "ktuberling-data", f"sounds/{language}/*", 2)
        for language in ("de", "en", "fi", "ga", "gl", "nn", "pt", "sl", "sr", "sv", "uk")
    ),
)


def game_lines() -> dict[tuple[str, str], list[Path]]:
    """The lines of the two fish in Fish Fillets, by language and speaker."""
    return {
        (language, f"{language}-{fish}-fish"): [
            path for path in speech_files(f"fillets-ng-data-{language}") if mark in path.name
        ]
        for language in ("cs", "nl")
        for fish, mark in (("small", "-m-"), ("big", "-v-"))
    }


def joined_clips(source: SpeechPackage, seconds: float) -> Iterator[Floats]:
    """Clips of one length at RATE, cut from recordings that are shuffled, trimmed and joined."""
    files = [path for path in speech_files(source.package) if path.match(source.pattern)]
    random.Random(0).shuffle(files)
    size = round(seconds * RATE)
    wanted = int(60 * source.minutes / seconds)
    pending = np.empty(0, np.float32)
    for path in files:
        samples = read_audio(path, RATE)
        loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max(initial=0))
        if len(loud):
            samples = samples[max(0, loud[0] - _KEPT_SILENCE) : loud[-1] + _KEPT_SILENCE]
            pending = np.concatenate([pending, samples * (0.05 / samples.std())])
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size:]
            wanted = wanted - 1
            if not wanted:
                return
