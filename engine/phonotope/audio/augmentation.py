"""Makes other voices, channels and rooms out of few, and sounds that are not speech."""

import numpy as np
import scipy  # It loads `fft` on first use, which copies at other speeds never make.
import soxr

from phonotope.base.arrays import Floats, Mask

_SPEECH_RANGE_DECIBELS = 30


def spoken(samples: Floats, rate: int, times: Floats) -> Mask:
    """Whether a clean recording is loud enough to be speech at each time."""
    size = rate // 50
    power = np.square(samples[: len(samples) // size * size]).reshape(-1, size).mean(axis=1)
    if not len(power):
        return np.zeros(len(times), dtype=bool)
    least = max(np.quantile(power, 0.95) / 10 ** (_SPEECH_RANGE_DECIBELS / 10), 1e-9)
    return np.asarray(power[np.minimum(times * 50, len(power) - 1).astype(int)] > least)


def at_speed(samples: Floats, rate: int, speed: float) -> Floats:
    """The sound played faster or slower, and so as from a smaller or a larger speaker.

    At a `speed` of 1.1, it is a tenth shorter, and its pitch and formants are a tenth higher (Ko
    and others 2015, "Audio augmentation for speech recognition").
    """
    return np.asarray(soxr.resample(samples, rate * speed, rate, "MQ"))


def other_voice(samples: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """At a random speed. Most bundled voices are women's, so it is more often slower."""
    return at_speed(samples, rate, 1 / rng.uniform(0.85, 1.3))


def other_channel(samples: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Through a random microphone, and often a room, a telephone's band or noise."""
    if rng.random() < 0.5:
        samples = in_room(samples, rate, rng.uniform(0.15, 0.7), rng.uniform(-3, 12), rng)
    knots = np.geomspace(100, 8000, 8)
    samples = _shaped(samples, rate, knots, rng.normal(0, 4, len(knots)))
    if rng.random() < 0.6:
        samples = with_noise(samples, rate, rng.uniform(8, 35), rng)
    if rng.random() < 0.35:
        edges = np.array([100, rng.uniform(120, 350), 3500, 4000])
        samples = _shaped(samples, rate, edges, np.array([-20, 0, 0, -90]))
    return samples


def in_room(
    samples: Floats, rate: int, seconds: float, direct: float, rng: np.random.Generator
) -> Floats:
    """Reverberation that falls 60 dB in `seconds`, `direct` decibels below the direct sound."""
    size = int(seconds * rate)
    response = rng.standard_normal(size) * 10 ** (-3 * np.arange(size) / size)
    response *= 10 ** (-direct / 20) / np.linalg.norm(response)
    response[0] = 1
    length = scipy.fft.next_fast_len(len(samples) + size, True)
    spectrum = scipy.fft.rfft(samples, length) * scipy.fft.rfft(response.astype(np.float32), length)
    heard = scipy.fft.irfft(spectrum, length)
    return np.asarray(heard[: len(samples)])


def with_noise(samples: Floats, rate: int, ratio: float, rng: np.random.Generator) -> Floats:
    """Coloured noise `ratio` decibels below the sound."""
    noise = _coloured(len(samples), rate, rng)
    return samples + noise * np.float32(samples.std() / 10 ** (ratio / 20))


def not_speech(count: int, rate: int, rng: np.random.Generator) -> Floats:
    """Silence, noise, hum, tones or knocks."""
    times = np.arange(count) / rate
    noise = _coloured(count, rate, rng)
    pitch = np.exp(rng.uniform(np.log(45), np.log(2500)))
    sounds = (
        noise * (rng.random() < 0.7) * 10 ** rng.uniform(-4, 0),
        noise,
        noise * (1.1 + np.sin(rng.uniform(1, 40) * times)),
        sum(np.sin(2 * np.pi * k * pitch * times) / k for k in range(1, rng.integers(2, 6))),
        noise * np.exp(-rng.uniform(15, 150) * (times % rng.uniform(0.1, 1))),
    )
    chosen = sounds[rng.integers(len(sounds))] + noise * 0.03 * (rng.random() < 0.5)
    return other_channel((0.05 * chosen).astype(np.float32), rate, rng)


def _coloured(count: int, rate: int, rng: np.random.Generator) -> Floats:
    knots = np.geomspace(50, 8000, 8)
    slope = -rng.uniform(0, 6.5) * np.arange(len(knots)) + rng.normal(0, 2, len(knots))
    noise = _shaped(rng.standard_normal(count, dtype=np.float32), rate, knots, slope)
    return noise / (noise.std() or 1)


def _shaped(samples: Floats, rate: int, hertz: Floats, decibels: Floats) -> Floats:
    length = scipy.fft.next_fast_len(len(samples) + 256, True)
    gains = 10 ** (np.interp(np.fft.rfftfreq(length, 1 / rate), hertz, decibels) / 20)
    spectrum = scipy.fft.rfft(samples, length) * gains.astype(np.float32)
    return np.asarray(scipy.fft.irfft(spectrum, length)[: len(samples)])
