"""Distils Whisper-base's language detection into a small network on the encoder's frames.

The speech that may be shipped covers two dozen languages in about one voice each. So the student
learns from mixtures of what the teacher's heads read in it, moved toward each of its 99 languages.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve

from phonotope.audio import augmentation
from phonotope.base.arrays import Floats
from phonotope.data.frontend import Features
from phonotope.numerics.attention_pooling import (
    PoolingNetwork,
    pooled_values,
    standardised,
)
from phonotope.numerics.descent import Adam
from phonotope.numerics.network import softmax
from phonotope_resources import MODELS
from phonotope_resources.rebuild.language_speech import RATE, SOURCES, joined_clips
from phonotope_resources.rebuild.language_teacher import HEAD_SIZE, LANGUAGES, Teacher

MODEL = "openai/whisper-base"
BLOCK = 6
_CLIP_SECONDS, _MAX_SAMPLES = 5.5, 89_000
"""A clip fits in one window of the encoder, with its margins."""
_HEADS = 24
_HIDDEN_UNITS = 384
_PROBES = 6000
_EXAMPLES = 20_000
_STEPS = 2000
_BATCH = 256


def rebuild() -> None:
    network = distil(list(_clips()))
    np.savez_compressed(
        MODELS / "language-projection.npz",
        allow_pickle=False,
        languages=np.array(LANGUAGES),
        model=np.array(MODEL),
        block=np.array(BLOCK),
        **network.to_arrays("projection"),
    )


def _clips() -> Iterator[Floats]:
    front_end = Features("whisper-base", {"block": BLOCK, "window": 5.0}).build()
    for seed, source in enumerate(SOURCES):
        rng = np.random.default_rng(seed)
        for samples in joined_clips(source, _CLIP_SECONDS):
            if rng.random() > 0.4:
                samples = augmentation.other_voice(samples, RATE, rng)[:_MAX_SAMPLES]
                samples = augmentation.other_channel(samples, RATE, rng)
            yield standardised(front_end.frames(samples))


def distil(clips: list[Floats]) -> PoolingNetwork:
    """Each clip is (frames, width), standardised."""
    rng = np.random.default_rng(0)
    teacher = Teacher(MODEL, clips[::4])
    whole = pooled_values(clips, teacher.queries, teacher.values)
    mean, deviation = whole.mean(axis=0), whole.std(axis=0)
    real = (whole - mean) / deviation
    # How the readings vary with the choice of frames shows the directions that speech can take.
    thirds = [
        pooled_values([_part(c, rng) for c in clips[at : at + 50]], teacher.queries, teacher.values)
        for _ in range(12)
        for at in range(0, len(clips), 50)
    ]
    variations = (np.concatenate(thirds) - np.tile(whole, (12, 1))) / deviation
    variations /= variations.std()

    probes = rng.choice(real, _PROBES)
    probes += 0.7 * rng.standard_normal(probes.shape, np.float32)
    slopes, bias = _ridge(probes, teacher.logits(probes * deviation + mean))
    rows = _examples(real, variations, slopes, bias, teacher.embeddings, rng)
    targets = teacher.logits(rows * deviation + mean)

    importance = np.square(slopes).reshape(len(teacher.queries), -1).sum(axis=1)
    heads = np.sort(np.argsort(-importance)[:_HEADS])
    columns = (heads[:, None] * HEAD_SIZE + np.arange(HEAD_SIZE)).ravel()
    hidden, hidden_bias, output, linear, output_bias = _train(rows[:, columns], targets, rng)
    origin = (mean / deviation)[columns]
    return PoolingNetwork(
        teacher.queries[heads],
        teacher.values[heads] / deviation[columns].reshape(_HEADS, 1, HEAD_SIZE),
        hidden,
        hidden_bias[:, 0] - origin @ hidden,
        output,
        linear,
        output_bias[:, 0] - origin @ linear,
    )


def _part(clip: Floats, rng: np.random.Generator) -> Floats:
    """A random third of the clip, in runs of five frames."""
    ranks = rng.permutation(len(clip) // 5 + 1)
    return clip[(ranks <= len(ranks) // 3).repeat(5)[: len(clip)]]


def _examples(
    real: Floats,
    variations: Floats,
    slopes: Floats,
    bias: Floats,
    embeddings: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Mixtures of real readings, three quarters of them moved toward a random language."""

    def uniform(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (_EXAMPLES, 1)).astype(np.float32)

    rows = rng.choice(real, _EXAMPLES) * uniform(0.4, 1)
    rows += rng.choice(real, _EXAMPLES) * uniform(-0.5, 0.5)
    for weight in (0.35, 0.35, -0.35):
        rows += weight * rng.choice(variations, _EXAMPLES)
    # The likeliest change of the readings, under their covariance, for a given change of logits.
    spread = sum(
        weight * samples.T @ (samples @ slopes) / len(samples)
        for weight, samples in ((0.7, variations), (0.3, real))
    )
    gram = slopes.T @ spread
    inverse = solve(gram + 0.02 * np.diag(gram).mean() * np.eye(len(gram)), np.transpose(spread))
    centred = embeddings - embeddings.mean(axis=0)
    profiles = centred @ centred.T / np.square(centred).sum(axis=1, keepdims=True)
    # Whisper lists its commonest languages first, and those are drawn more often.
    languages = (rng.random(_EXAMPLES) ** 1.7 * len(profiles)).astype(int)
    change = profiles[languages] * uniform(6, 18) - (rows @ slopes + bias)
    rows += (uniform(0, 1) ** 0.5 * (uniform(0, 1) < 0.75) * change) @ inverse.astype(np.float32)
    rows += 0.15 * rng.standard_normal(rows.shape, np.float32)
    return np.asarray(rows)


def _ridge(rows: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The weights and the bias of a ridge regression."""
    centred = rows - rows.mean(axis=0)
    gram = centred.T @ centred + 0.02 * len(rows) * np.eye(rows.shape[1], dtype=np.float32)
    weights = solve(gram, centred.T @ (targets - targets.mean(axis=0)), assume_a="pos")
    return np.ascontiguousarray(weights), targets.mean(axis=0) - rows.mean(axis=0) @ weights


def _train(rows: Floats, targets: Floats, rng: np.random.Generator) -> list[Floats]:
    """Minimises the squared error of the logits, and their cross-entropy at temperature 2."""
    linear, bias = _ridge(rows, targets)
    hidden = 0.01 * rng.standard_normal((len(linear), _HIDDEN_UNITS), np.float32)
    hidden += 0.05 * linear @ rng.standard_normal((len(bias), _HIDDEN_UNITS), np.float32)
    output = np.zeros((_HIDDEN_UNITS, len(bias)), np.float32)
    hidden_bias = np.zeros((_HIDDEN_UNITS, 1), np.float32)
    output_bias = bias[:, None]
    arrays = [hidden, hidden_bias, output, linear, output_bias]
    adam = Adam(arrays, _STEPS, rate=1e-3, decay=0.1)
    for batch in rng.integers(len(rows), size=(_STEPS, _BATCH)):
        inputs, wanted = rows[batch], targets[batch]
        units = np.maximum(inputs @ hidden + hidden_bias.T, 0)
        logits = units @ output + inputs @ linear + output_bias.T
        errors = 0.3 * (logits - wanted) + 10 * (softmax(logits / 2) - softmax(wanted / 2))
        errors /= _BATCH
        back = errors @ output.T * (units > 0)
        adam.step(
            [inputs.T @ back, back.sum(0), units.T @ errors, inputs.T @ errors, errors.sum(0)]
        )
    return arrays
