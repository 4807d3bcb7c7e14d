"""The speech strip: waveform, spectrogram and tiers on one time axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from phonotope.arrays import Array, Floats, Ints
from phonotope.audio import spectrogram as spectra
from phonotope.audio.overview import outline
from phonotope.charts import palette
from phonotope.charts.scene import (
    FAINT,
    INK,
    Layer,
    Lines,
    Picture,
    Scene,
    Shapes,
    Texts,
    boxes,
    curve,
)
from phonotope.data import phones
from phonotope.data.corpus import Tier
from phonotope.plugin.stage import Analysis

LONGEST_SPECTROGRAM = 30.0
UNITS = "units"
_WAVE, _SPECTROGRAM, _POSTERIORS = 2.2, 4.0, 3.0
"""Heights, in tiers."""
_MAX_SPANS = 400


@dataclass(frozen=True, eq=False)
class Reading:
    """What a model says of one recording."""

    times: Floats
    hop: float
    units: Ints | None
    tiers: dict[str, Tier]
    classes: tuple[str, ...] = ()
    posteriors: Array | None = None
    """(frames, classes), from 0 to 255."""
    notes: list[str] = field(default_factory=list)


def reading_of(analysis: Analysis) -> Reading:
    assert analysis.times is not None
    times, hop, tiers = analysis.times, analysis.hop, {}
    if analysis.labels is not None and not analysis.tiers:
        tiers["guess"] = Tier.of_frames(analysis.labels, analysis.classes, times, hop)
    tiers |= {f"→ {name}": tier for name, tier in analysis.tiers.items()}
    if analysis.verdict is not None and len(times):
        tiers["verdict"] = Tier(times[:1], times[-1:], (analysis.verdict,))
    if analysis.units is not None:
        names = [str(unit) for unit in range(analysis.units.max(initial=0) + 1)]
        tiers[UNITS] = Tier.of_frames(analysis.units, names, times, hop)
    shares = None if analysis.posteriors is None else (255 * analysis.posteriors).astype(np.uint8)
    return Reading(times, hop, analysis.units, tiers, analysis.classes, shares, analysis.notes)


@dataclass(frozen=True, eq=False)
class Sound:
    """A stretch of sound, ready to draw."""

    start: float
    end: float
    outline: Floats
    """(2, columns), from -1 to 1."""
    shades: Array | None
    top_hertz: float

    @classmethod
    def of(
        cls, samples: Floats, rate: int, first: float, span: tuple[float, float], columns: int
    ) -> "Sound":
        """`first` is the time of the first sample."""
        (start, end), hop = span, (span[1] - span[0]) / columns
        wave = outline(samples, samples, (start - first) * rate, (end - first) * rate, columns)
        decibels = spectra.spectrogram(samples, rate, start - first + hop / 2, hop, columns)
        wave /= max(float(np.abs(wave).max()), 0.02)
        return cls(start, end, wave, spectra.shades(decibels), spectra.top_hertz(rate))


@dataclass(frozen=True, eq=False)
class Row:
    """A tier with its colours."""

    name: str
    tier: Tier

    @cached_property
    def _look(self) -> tuple[palette.ClassStyle, dict[str, int]]:
        names = tuple(sorted(set(self.tier.labels)))
        return palette.class_style(names), {name: place for place, name in enumerate(names)}

    def layers(self, start: float, end: float, bottom: float) -> list[Layer]:
        tier, (look, places) = self.tier, self._look
        shown = np.flatnonzero((tier.ends > start) & (tier.starts < end))
        if len(shown) > _MAX_SPANS:
            times = np.linspace(start, end, 1200)
            codes = [
                places[tier.labels[at]] for at in (np.searchsorted(tier.starts, times) - 1).clip(0)
            ]
            pixels = palette.faded(look.colours[codes], 0.45)[None]
            return [Picture(pixels, (start, bottom, end, bottom + 1))]
        codes = [places[tier.labels[at]] for at in shown]
        left, right = tier.starts[shown].clip(start), tier.ends[shown].clip(None, end)
        outlines = boxes(left, bottom, right, bottom + 1)
        # A colour would mean nothing on words.
        plain = self.name != UNITS and not phones.are_phones(places)
        tints = palette.same("#c8c8c8", len(codes)) if plain else look.colours[codes]
        middles = np.column_stack([(left + right) / 2, np.full(len(shown), bottom + 0.5)])
        texts = [" ".join(look.texts[at].split()) for at in codes]
        return [
            Shapes(outlines, palette.faded(tints, 0.45)),
            Lines(outlines[:, 1:3], FAINT),
            Texts(middles, texts, room=0.85 * (right - left)),
        ]


def rows_for(tiers: Mapping[str, Tier]) -> list[Row]:
    return [Row(name, tier) for name, tier in tiers.items()]


def strip(
    span: tuple[float, float],
    sound: Sound | None,
    rows: list[Row],
    reading: Reading | None = None,
    marks: Tier | None = None,
) -> Scene:
    """The last row lies between 0 and 1, the one before it between 1 and 2, and so on."""
    (start, end), layers, ticks = span, list[Layer](), []
    for place, row in enumerate(reversed(rows)):
        layers += row.layers(start, end, place)
        ticks.append((place + 0.5, row.name))
    level = float(len(rows))
    if reading is not None and reading.posteriors is not None and len(reading.times):
        layers.append(_posteriorgram(reading, span, level))
        ticks.append((level + _POSTERIORS / 2, "posteriors"))
        level += _POSTERIORS
    top = level + _SPECTROGRAM + _WAVE
    if sound is not None:
        layers += _sound_layers(sound, level)
        ticks.append((level + _SPECTROGRAM / 2, f"0–{sound.top_hertz / 1000:g} kHz"))
    if marks is not None:
        shown = np.flatnonzero((marks.ends > start) & (marks.starts < end))[:2000]
        least = marks.starts[shown] + (end - start) / 1000
        outlines = boxes(marks.starts[shown], 0, np.maximum(marks.ends[shown], least), top)
        layers.append(Shapes(outlines, palette.same(palette.MARK + "55", len(shown))))
    return Scene(layers=layers, bounds=(start, 0, end, top), x_label="", y_label="", y_ticks=ticks)


def _sound_layers(sound: Sound, level: float) -> list[Layer]:
    times = np.linspace(sound.start, sound.end, sound.outline.shape[1]).repeat(2)
    heights = level + _SPECTROGRAM + _WAVE * (0.5 + 0.47 * sound.outline.T.ravel())
    layers: list[Layer] = [Lines(curve(times, heights), INK)]
    if sound.shades is None:
        middle = np.array([[(sound.start + sound.end) / 2, level + _SPECTROGRAM / 2]])
        hint = f"Zoom in to {LONGEST_SPECTROGRAM:g} s or less to see the spectrogram."
        return [*layers, Texts(middle, [hint])]
    pixels = np.full((*sound.shades.shape, 4), 255, np.uint8)
    pixels[..., :3] = 255 - sound.shades[::-1, :, None]
    return [*layers, Picture(pixels, (sound.start, level, sound.end, level + _SPECTROGRAM), True)]


def _posteriorgram(reading: Reading, span: tuple[float, float], level: float) -> Picture:
    assert reading.posteriors is not None
    look = palette.class_style(reading.classes)
    frames = np.searchsorted(reading.times, np.linspace(*span, 1200) - reading.hop / 2)
    shares = reading.posteriors[frames.clip(0, len(reading.times) - 1)][:, look.order[::-1]].T
    tints = (0.55 * look.colours[look.order[::-1], None]).astype(np.uint8).repeat(len(frames), 1)
    pixels = palette.faded(tints, np.sqrt(shares / 255))
    return Picture(pixels, (span[0], level, span[1], level + _POSTERIORS))
