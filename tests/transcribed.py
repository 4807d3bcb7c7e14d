"""Small corpora of the bundled English speech, with transcripts in place of its labels."""

import shutil
from functools import cache

import numpy as np
import soundfile

from phonotope.audio.files import read_audio
from phonotope.data.sources import open_corpus
from phonotope.phonetics.phones import is_silence

RATE = 16_000


@cache
def sentences():
    """Bundled recordings of at least five words, with their model-labelled tiers."""
    recordings = open_corpus(["example:english"], {}).recordings
    return [one for one in recordings if len(one.tiers["words"]) >= 5 and one.seconds < 5]


def spoken(recording, tier):
    return [span for span in recording.tiers[tier].spans() if not is_silence(span[2])]


def text_of(recording, tier="words"):
    return " ".join(label for _, _, label in spoken(recording, tier))


def transcribed_corpus(folder, count=6, tier="words"):
    """`take0.flac` with `take0.txt`, and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, recording in enumerate(sentences()[:count]):
        shutil.copy(recording.path, folder / f"take{number}.flac")
        (folder / f"take{number}.txt").write_text(text_of(recording, tier), encoding="utf-8")
    return folder


def one_recording(path, count):
    """The first sentences in one file. Returns the time at which each starts, and the end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pieces = [read_audio(recording.path, RATE) for recording in sentences()[:count]]
    soundfile.write(path, np.concatenate(pieces), RATE)
    return np.cumsum([0, *map(len, pieces)]) / RATE
