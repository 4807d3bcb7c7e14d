"""Draws the clips that an identifier is trained on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotope.plugin import (
    Floats,
    FrontEnd,
    Mask,
    PoolingNetwork,
    Recording,
    augmentation,
    read_audio,
)
from phonotope_plugins.pipelines.language.context import context_logits

CLIP_SECONDS = 10.0
_MAX_REPEATS = 8
_UNCHANGED_FRACTION = 0.25

Piece = tuple[Recording, float, float]


class Clip(NamedTuple):
    language: int
    """-1 for sound that is not speech."""
    frames: Floats
    spoken: Mask
    logits: Floats | None = None
    """Of its contexts, if the identifier has a context stream."""


def plan(
    recordings: Sequence[Recording], seconds: float, repeat: bool, rng: np.random.Generator
) -> Iterator[list[Piece]]:
    """Pieces in random order, with short ones joined to clips of about CLIP_SECONDS."""
    pieces = [
        (recording, float(start), float(end))
        for recording in recordings
        for edges in [
            np.linspace(0, recording.seconds, 2 + int(recording.seconds / (1.5 * CLIP_SECONDS)))
        ]
        for start, end in pairwise(edges)
    ]
    for _ in range(_MAX_REPEATS if repeat else 1):
        clip: list[Piece] = []
        for turn, index in enumerate(rng.permutation(len(pieces)), 1):
            clip.append(pieces[index])
            length = sum(b - a for _, a, b in clip)
            if length >= CLIP_SECONDS or turn == len(pieces):
                yield clip
                clip, seconds = [], seconds - length
                if seconds <= 0:
                    return


def make(
    language: int,
    pieces: list[Piece],
    front_end: FrontEnd,
    projection: PoolingNetwork | None,
    vary: bool,
    seed: int,
) -> Clip:
    """Reads and joins the pieces, and extracts their frames; `vary` perturbs most clips.

    With no pieces, the clip is a few seconds of sound that is not speech.
    """
    rng = np.random.default_rng(seed)
    rate = front_end.rate
    if not pieces:
        frames = front_end.frames(
            augmentation.not_speech(int(rng.uniform(1, 5.6) * rate), rate, rng)
        )
        return Clip(-1, frames.astype(np.float16), np.zeros(len(frames), dtype=bool))
    noisy = clean = np.concatenate([read_audio(r.path, rate, a, b) for r, a, b in pieces])
    if vary and len(clean) > rate // 10 and rng.random() > _UNCHANGED_FRACTION:
        clean = augmentation.other_voice(clean, rate, rng)
        noisy = augmentation.other_channel(clean, rate, rng)
    frames = front_end.frames(noisy)
    spoken = augmentation.spoken(clean, rate, front_end.times(len(frames)))
    if projection is None:
        logits = None
    else:
        logits = context_logits(projection, frames)
    return Clip(language, frames.astype(np.float16), spoken, logits)
