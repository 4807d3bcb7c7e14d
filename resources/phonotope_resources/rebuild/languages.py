"""Three minutes of each of five languages, as clips joined from telephone prompts."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from phonotope.audio.files import read_audio
from phonotope.base.arrays import Floats
from phonotope_resources import EXAMPLES
from phonotope_resources.rebuild.debian import speech_files

SPEAKERS = {"en": "allison", "es": "allison", "fr": "june", "it": "carlo", "ru": "ivrvoice"}
RATE = 16_000
CLIPS = 15
MIN_CLIP_SECONDS = 10
_OPUS_AT_26_KILOBITS = 0.92


def rebuild() -> None:
    shutil.rmtree(EXAMPLES / "languages", ignore_errors=True)
    for language, speaker in SPEAKERS.items():
        files = speech_files(f"asterisk-core-sounds-{language}-g722")
        write_clips(files, EXAMPLES / "languages" / language / speaker, CLIPS)


def write_clips(files: list[Path], folder: Path, count: int) -> None:
    """Join recordings into `count` Opus clips in `folder`, which is language/speaker."""
    folder.mkdir(parents=True)
    language = folder.parent.name
    for number, clip in zip(range(1, count + 1), _clips(files, language), strict=False):
        soundfile.write(
            folder / f"{language}{number:02}.opus",
            clip,
            RATE,
            format="OGG",
            subtype="OPUS",
            compression_level=_OPUS_AT_26_KILOBITS,
        )


def _clips(files: list[Path], language: str) -> Iterator[Floats]:
    """Of whole sentences, in an order of the language's own."""
    random.Random(language).shuffle(files)
    prompts = (read_audio(path, RATE) for path in files)
    pieces: list[Floats] = []
    for prompt in (prompt for prompt in prompts if 2 <= len(prompt) / RATE <= 8):
        pieces.append(prompt)
        if sum(map(len, pieces)) >= MIN_CLIP_SECONDS * RATE:
            yield np.concatenate(pieces)
            pieces = []
