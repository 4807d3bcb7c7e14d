"""What the bundled phone models learn from: sessions, as strangers might give at a microphone.

A session is some seconds in one voice and one room. It holds sentences, held sounds or only noise.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve, lfilter

from phonotope.audio import augmentation
from phonotope.base.arrays import Floats
from phonotope.data.corpus.recordings import Tier
from phonotope_resources.rebuild.english import RATE

SILENCE = "sil"

_SESSION_SECONDS = 12
_SPEEDS = 0.82, 1.22
_CLEAN_FRACTION = 0.3
_VOICED = ("iy", "ih", "eh", "ae", "aa", "ao", "uh", "uw", "ah", "ow", "er", "m", "n", "l")
_VOICELESS = ("s", "sh", "f")
_SHORTEST_TOKEN = 0.08
_FORMANTS = {
    "iy": ((270, 2290, 3010), (370, 2322, 3000)),
    "ih": ((390, 1990, 2550), (427, 2034, 2684)),
    "ey": ((440, 2089, 2691), (476, 2089, 2691)),
    "eh": ((530, 1840, 2480), (580, 1799, 2605)),
    "ae": ((660, 1720, 2410), (730, 1740, 2410)),
    "aa": ((730, 1090, 2440), (790, 1333, 2522)),
    "ao": ((570, 840, 2410), (652, 997, 2538)),
    "ow": ((440, 820, 2459), (497, 910, 2459)),
    "uh": ((440, 1020, 2240), (469, 1122, 2434)),
    "uw": ((300, 870, 2240), (385, 997, 2343)),
    "ah": ((640, 1190, 2390), (623, 1200, 2550)),
    "er": ((490, 1350, 1690), (474, 1379, 1710)),
}
"""The ends of the range of each vowel's F1 to F3, in Hz for a man.

They are close to the means of Peterson and Barney (1952), and of Hillenbrand and others (1995).
The latter's raised [æ] is left out, since other speakers' [ɛ] lies there.
"""
_LAX, _LAX_WEIGHT = ("ih", "uh", "ah"), 0.3
"""These vowels are short by nature, so a held sound near one is more often its tense neighbour."""


class Sound(NamedTuple):
    samples: Floats
    phones: Tier


def sentence_sessions(sentences: list[Sound], rng: np.random.Generator) -> Iterator[Sound]:
    """All of one voice's sentences, once, in a random order and at random speeds."""
    pending: list[Sound] = []
    for index in rng.permutation(len(sentences)):
        pending.append(sentences[index])
        if sum(len(sound.samples) for sound in pending) >= _SESSION_SECONDS * RATE:
            yield _at_speed(_joined(pending, rng), rng.uniform(*_SPEEDS))
            pending = []


def held_session(sentences: list[Sound], rng: np.random.Generator) -> Sound:
    """Sounds that are held for up to two seconds, which is what people try first.

    No sentence has them. Some prolong a phone from the `sentences`, and the others are
    vowels with textbook formants, since running speech seldom reaches the corners of the chart.
    """
    scale = rng.uniform(0.92, 1.3)
    speed = rng.uniform(0.9, 1.12)
    pitch = 120 * scale**3 * rng.uniform(0.75, 1.25)
    sounds = []
    for _ in range(rng.integers(1, 7)):
        count = round(rng.uniform(0.3, 1.8) * RATE)
        if rng.random() < 0.5:
            phone = _held_phone(_VOICED + _VOICELESS, rng)
            middle = augmentation.at_speed(_middle_of_token(sentences, phone, rng), RATE, speed)
            samples = _prolonged(middle, count, phone in _VOICED, rng)
        else:
            phone = _held_phone(tuple(_FORMANTS), rng)
            first, second = np.array(_FORMANTS[phone])
            poles = _formant_filter(first + rng.random() * (second - first), scale, rng)
            samples = lfilter([1], poles, _glottal_source(count, pitch, rng))
        samples *= np.minimum(1, np.bartlett(count) * count / RATE / rng.uniform(0.02, 0.2))
        samples *= rng.uniform(0.03, 0.06) / samples.std() / (3 if phone in _VOICELESS else 1)
        tier = Tier(np.zeros(1), np.array([count / RATE]), (phone,))
        sounds.append(Sound(samples.astype(np.float32), tier))
    return _joined(sounds, rng)


def _held_phone(phones: tuple[str, ...], rng: np.random.Generator) -> str:
    weights = np.where(np.isin(phones, _LAX), _LAX_WEIGHT, 1)
    return str(rng.choice(phones, p=weights / weights.sum()))


def noise_session(rng: np.random.Generator) -> Sound:
    seconds = rng.uniform(1, 4)
    samples = augmentation.not_speech(round(seconds * RATE), RATE, rng)
    return Sound(samples, Tier(np.zeros(1), np.array([seconds]), (SILENCE,)))


def as_heard(session: Sound, rng: np.random.Generator) -> Sound:
    """At a random level, and mostly through a random room and microphone."""
    samples = session.samples
    if rng.random() > _CLEAN_FRACTION:
        samples = augmentation.other_channel(samples, RATE, rng)
    if rng.random() < 0.8:
        samples = augmentation.with_noise(samples, RATE, rng.uniform(30, 60), rng)
    peak = 10 ** (rng.uniform(-30, -1) / 20)
    return Sound(samples * np.float32(peak / max(np.abs(samples).max(), 1e-3)), session.phones)


def _at_speed(sound: Sound, speed: float) -> Sound:
    phones = Tier(sound.phones.starts / speed, sound.phones.ends / speed, sound.phones.labels)
    return Sound(augmentation.at_speed(sound.samples, RATE, speed), phones)


def _joined(sounds: list[Sound], rng: np.random.Generator) -> Sound:
    """One after another, with a pause of a random length before each."""
    pieces = []
    starts = []
    labels = []
    offset = 0.0
    for sound in sounds:
        pause = np.zeros(round(rng.exponential(0.25) * RATE), np.float32)
        pieces += [pause, sound.samples]
        starts += [offset, *(offset + len(pause) / RATE + sound.phones.starts)]
        labels += [SILENCE, *sound.phones.labels]
        offset += (len(pause) + len(sound.samples)) / RATE
    pieces.append(np.zeros(RATE // 5, np.float32))
    edges = np.array([*starts, offset, offset + 0.2])
    return Sound(np.concatenate(pieces), Tier(edges[:-1], edges[1:], (*labels, SILENCE)))


def _middle_of_token(sentences: list[Sound], phone: str, rng: np.random.Generator) -> Floats:
    """The middle 60 ms of a random token of that phone which is not too short."""
    while True:
        samples, tier = sentences[rng.integers(len(sentences))]
        is_long = tier.ends - tier.starts >= _SHORTEST_TOKEN
        tokens = np.flatnonzero(is_long & (np.array(tier.labels) == phone))
        if len(tokens):
            token = rng.choice(tokens)
            centre = round(RATE * (tier.starts[token] + tier.ends[token]) / 2)
            return samples[centre - 480 : centre + 480]


def _prolonged(middle: Floats, count: int, voiced: bool, rng: np.random.Generator) -> Floats:
    """`count` samples with the spectrum of `middle`. A voiced sound repeats one pitch period."""
    if not voiced:
        return np.asarray(
            fftconvolve(rng.standard_normal(count), middle * np.hanning(len(middle)), "same")
        )
    lags = np.correlate(middle, middle, "full")[len(middle) - 1 :]
    shortest, longest = RATE // 350, RATE // 70
    period = shortest + int(lags[shortest:longest].argmax())
    pulse = period + int(np.abs(middle[period:-period]).argmax())
    grain = middle[pulse - period : pulse + period] * np.hanning(2 * period)
    source = _glottal_source(count, RATE / period * rng.uniform(0.85, 1.15), rng)
    return np.asarray(fftconvolve(source, grain, "same"))


def _formant_filter(formants: Floats, scale: float, rng: np.random.Generator) -> Floats:
    """The denominator of a cascade of resonators (Klatt 1980), with the glottal pulse's slope."""
    formants = formants * scale * rng.normal(1, (0.05, 0.05, 0.03))
    higher = scale * np.arange(3400, 9000, 1000) * rng.normal(1, 0.03, 6)
    higher = higher[higher < RATE / 2 - 300][: rng.integers(2, 7)]
    denominator = np.array([1, -rng.uniform(0.85, 0.98)])
    for number, hertz in enumerate([*formants, *higher]):
        radius = np.exp(-np.pi * (60 + 40 * number) * rng.uniform(0.7, 1.8) / RATE)
        resonator = [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2]
        denominator = np.convolve(denominator, resonator)
    return denominator


def _glottal_source(count: int, pitch: float, rng: np.random.Generator) -> Floats:
    """Pulses with a flat spectrum, a drifting pitch, jitter and breath."""

    def wander(hertz: float) -> Floats:
        knots = rng.standard_normal(2 + int(hertz * count / RATE))
        return np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)

    unsteadiness = rng.uniform(0, 1)
    contour = np.linspace(1, rng.uniform(0.82, 1.08), count)
    contour += unsteadiness * (0.02 * wander(5) + 0.01 * wander(100))
    phase = np.pi * np.cumsum(pitch * contour) / RATE
    # The closed form of a sum of equal harmonics, up to just below half the sampling rate.
    terms = 2 * int(RATE / 2.2 / pitch) + 1
    pulses = np.sin(terms * phase) / np.sin(phase) - 1
    pulses *= 1 + 0.15 * unsteadiness * wander(8)
    breath = 10 ** rng.uniform(-2.5, -0.7) * pulses.std()
    return np.asarray(pulses + breath * rng.standard_normal(count))
