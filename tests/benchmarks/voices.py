"""Voices that no bundled model was trained on, as clips of a given length.

Settings and thresholds are chosen on DEVELOPMENT alone; TEST is what the docs report.
"""

import os
import random
from pathlib import Path

import numpy as np

from phonotope.audio.files import read_audio
from phonotope_resources.rebuild.debian import speech_files

RATE = 16_000
UNKNOWN = "unknown"


def _stamps(language):
    return language, "tuxpaint-stamps-default", f"*_desc_{language}.ogg"


def _words(language):
    return language, "ktuberling-data", f"sounds/{language}/*"


DEVELOPMENT = [
    *map(_stamps, ("es", "fr", "ru", "bg", "ca", "da", "el", "ro")),
    *map(_words, ("en", "fr", "de", "lt")),
    ("en", "arctic", "*.wav"),
]
TEST = [
    ("en", "timit", "*.WAV"),
    ("es", "asterisk-prompt-es-co", "*"),
    ("fr", "asterisk-prompt-fr-armelle", "*"),
    ("it", "asterisk-prompt-it-menardi-wav", "*"),
    _words("ru"),
    ("cs", "fillets-ng-data-cs", "*-m-*"),
    ("cs", "fillets-ng-data-cs", "*-v-*"),
    ("nl", "fillets-ng-data-nl", "*-m-*"),
    ("nl", "fillets-ng-data-nl", "*-v-*"),
    *map(_words, ("nn", "sl", "wa")),
]


def files(source, pattern):
    if source in ("arctic", "timit"):
        return sorted(Path(os.environ["PHONOTOPE_REFERENCE_DATA"], source).rglob(pattern))
    found = [path for path in speech_files(source) if path.match(pattern)]
    random.Random(0).shuffle(found)
    return found


def clips(source, pattern, seconds, most):
    """Recordings end to end, each without its opening and closing silence, cut into clips."""
    pieces, size = [], int(seconds * RATE)
    for path in files(source, pattern):
        samples = read_audio(path, RATE)
        loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max(initial=0))
        if len(loud):
            pieces.append(samples[max(0, loud[0] - 1200) : loud[-1] + 1200])
        if sum(map(len, pieces)) >= most * size:
            break
    joined = np.concatenate(pieces)
    return joined[: min(most, len(joined) // size) * size].reshape(-1, size)
