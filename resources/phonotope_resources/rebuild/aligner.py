"""The aligner's first model: three prototypes for each English phone, in many voices and rooms."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soxr

from phonotope.alignment import acoustics
from phonotope.alignment.aligner import Aligner, Scorer, Utterance, with_pause_edges
from phonotope.alignment.prototypes import (
    ENGLISH_PHONES,
    STATES,
    FirstModel,
    PhoneSet,
    layer_normalised,
)
from phonotope.alignment.transcripts import Word
from phonotope.audio.augmentation import other_channel, with_noise
from phonotope.audio.files import read_audio
from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.data.frontend import Features
from phonotope.numerics.kernels.sums import unit_sums
from phonotope_resources import MODELS

_RECORDINGS_PER_VOICE = {"allison": 150, "john": 90, "ljspeech": 70, "rms": 40, "kal16": 40}
_RECORDINGS_PER_SPEAKER = 10
"""Each such group is changed into a speaker of its own, with one speed and one channel."""
_SPEEDS = (0.8, 1.1)
_SHRINKAGE = 0.4
_ENCODER_DIMENSIONS = 64
_PROTOTYPES = len(ENGLISH_PHONES) * STATES


def rebuild() -> None:
    # Imported late, because the voices need speech synthesisers.
    from phonotope_resources.rebuild.voices import labelled_voices

    np.savez(MODELS / "aligner.npz", **asdict(first_model(labelled_voices())))


def first_model(voices: Path) -> FirstModel:
    rng = np.random.default_rng(0)
    analyser = acoustics.SoundAnalyser(Features("whisper-base"), layer_normalised)
    mfcc_frames = []
    encoder_frames = []
    mfcc_winners = []
    encoder_winners = []
    for voice, count in _RECORDINGS_PER_VOICE.items():
        paths = sorted((voices / voice).glob("*.wav"))
        paths = [paths[index] for index in sample_evenly(len(paths), count)]
        recordings = [_padded_with_noise(path, rng) for path in paths]
        winners = _realigned(paths, recordings)
        for first in range(0, len(paths), _RECORDINGS_PER_SPEAKER):
            group = slice(first, first + _RECORDINGS_PER_SPEAKER)
            for in_other_room in (False, True):
                speed = rng.uniform(*_SPEEDS)
                copies = _copies(recordings[group], speed, in_other_room, rng)
                sounds = [analyser.analyse([samples]) for samples in copies]
                features = [acoustics.mfcc(sound) for sound in sounds]
                acoustics.standardise(features)
                for sound, frames, original in zip(sounds, features, winners[group], strict=True):
                    positions = ((np.arange(len(frames)) + 0.5) * speed).astype(int)
                    stretched = original[np.minimum(positions, len(original) - 1)]
                    mfcc_frames.append(frames)
                    mfcc_winners.append(stretched)
                    encoder_frames.append(
                        sound.encoded_frames()[:: acoustics.ENCODER_FRAMES].copy()
                    )
                    encoder_winners.append(stretched[:: acoustics.ENCODER_FRAMES])
    means, covariance = _gaussians(np.concatenate(mfcc_frames), np.concatenate(mfcc_winners))
    encoder = _discriminant(np.concatenate(encoder_frames), np.concatenate(encoder_winners))
    return FirstModel(*(array.astype(np.float32) for array in (means, covariance, *encoder)))


_PADDING_FRAMES = 30


def _padded_with_noise(path: Path, rng: np.random.Generator) -> Floats:
    """Real recordings have pauses at both ends, and no pause is digital silence."""
    padding = round(_PADDING_FRAMES * acoustics.HOP * acoustics.RATE)
    samples = np.pad(read_audio(path, acoustics.RATE), padding)
    return with_noise(samples, acoustics.RATE, rng.uniform(35, 55), rng)


def _copies(
    recordings: list[Floats], speed: float, in_other_room: bool, rng: np.random.Generator
) -> Iterator[Floats]:
    channel_seed = rng.integers(2**32)
    for samples in recordings:
        copy = soxr.resample(samples, acoustics.RATE * speed, acoustics.RATE)
        if in_other_room:
            copy = other_channel(copy, acoustics.RATE, np.random.default_rng(channel_seed))
        yield copy.astype(np.float32)


def _realigned(paths: list[Path], recordings: list[Floats]) -> list[Ints]:
    """The prototype of each frame of one voice's recordings.

    pocketsphinx's phones, cut into thirds, give a first guess. The aligner then adapts to the
    voice, which sharpens the boundaries and divides the phones where their sound changes.
    """
    analyser = acoustics.SoundAnalyser(None, layer_normalised)
    sounds = [analyser.analyse([samples]) for samples in recordings]
    features = [acoustics.mfcc(sound) for sound in sounds]
    acoustics.standardise(features)
    utterances, thirds = [], []
    for path, sound, frames in zip(paths, sounds, features, strict=True):
        words = []
        winners = np.zeros(len(frames), int)
        for start, end, label in map(str.split, path.with_suffix(".phn").read_text().splitlines()):
            if label != "sil":
                seconds = np.array([int(start), int(end)]) / acoustics.RATE
                span = winners[slice(*(_PADDING_FRAMES + seconds / acoustics.HOP).astype(int))]
                span[:] = STATES * (ENGLISH_PHONES.index(label) + np.arange(len(span)) / len(span))
                words.append(Word(label, ((label,),)))
        utterances.append(Utterance(sound, frames, tuple(words)))
        thirds.append(with_pause_edges(winners))
    means, covariance = _gaussians(np.concatenate(features), np.concatenate(thirds))
    phones = PhoneSet(ENGLISH_PHONES[1:])
    aligner = Aligner(utterances, Scorer(FirstModel(means, covariance, means, covariance), phones))
    aligner.adapt(range(len(utterances)))
    english = np.array(
        [ENGLISH_PHONES.index(phones.labels[number] or "sil") for number in range(phones.any_sound)]
    )
    aligned = [aligner.winners(index, aligner.decode(index)[1]) for index in range(len(paths))]
    return [STATES * english[winners // STATES] + winners % STATES for winners in aligned]


def _gaussians(frames: Floats, winners: Ints) -> tuple[Floats, Floats]:
    """The mean of each prototype's frames, and the covariance that they share."""
    sums, counts = unit_sums(frames, winners, _PROTOTYPES)
    means = sums / np.maximum(counts, 1)
    return means, ((frames.T @ frames) - sums.T @ means) / len(frames)


def _discriminant(frames: Floats, winners: Ints) -> tuple[Floats, Floats]:
    """The means, and the projection that whitens frames and keeps what tells the means apart."""
    means, covariance = _gaussians(frames, winners)
    sphere = np.eye(len(covariance)) * np.trace(covariance) / len(covariance)
    variances, axes = np.linalg.eigh((1 - _SHRINKAGE) * covariance + _SHRINKAGE * sphere)
    whitening = axes / np.sqrt(variances)
    directions = np.linalg.svd((means - means.mean(axis=0)) @ whitening)[2][:_ENCODER_DIMENSIONS]
    projection = whitening @ directions.T
    return means @ projection, projection
