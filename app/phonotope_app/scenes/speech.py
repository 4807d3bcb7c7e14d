"""The picture of speech: waveform, spectrogram and tiers on one time axis.

The scene's x is in seconds, and its y in pixels above the time axis.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import soxr

from phonotope.audio.files import open_audio
from phonotope.audio.overview import Overview, outline
from phonotope.audio.ring_buffer import RingBuffer
from phonotope.audio.spectrogram import MAX_WINDOW_SECONDS, SpectrogramSettings, shades, spectrogram
from phonotope.base.arrays import Array, Floats, Ints
from phonotope.charts import palette
from phonotope.charts.labels import round_ticks
from phonotope.charts.scene import (
    FAINT,
    INK,
    Dots,
    Layer,
    Lines,
    Picture,
    Scene,
    Shapes,
    Texts,
    boxes,
    curve,
)
from phonotope.data.corpus.recordings import Tier
from phonotope.model.stage import Analysis
from phonotope.phonetics.languages import language_names
from phonotope_app.scenes.label_style import LabelStyle

Span = tuple[float, float]
"""A start and an end in seconds."""

MAX_SPECTROGRAM_SECONDS = 30.0
UNITS = "units"
PITCH_HERTZ = 50.0, 500.0
"""The range of the pitch track's own, logarithmic scale."""
FORMANT_COLOUR, PITCH_COLOUR = "#f0342b", "#1e9bff"

_MIN_SPECTROGRAM_PIXELS = 90
_MIN_WAVE_PIXELS = 16
_MIN_TICK_PIXELS = 15
_MAX_INTERVALS = 400
"""With more in view, a tier is drawn as a band of colours."""
_MAX_PLAIN_BOUNDARIES = 120
"""With more in view, they are drawn faintly, or they would hide the colours."""
_RULE_COLOUR = "#80808050"
_BAND_COLUMNS = 1200
_MIN_PEAK = 1e-3


@dataclass(frozen=True, eq=False)
class ModelAnswers:
    """What a model says of one recording."""

    times: Floats
    hop: float
    units: Ints | None
    tiers: dict[str, Tier]
    classes: tuple[str, ...] = ()
    posteriors: Array | None = None
    """(frames, classes), from 0 to 255."""
    notes: list[str] = field(default_factory=list)


def answers_of(analysis: Analysis) -> ModelAnswers:
    assert analysis.times is not None
    times, tiers = analysis.times, {}
    if analysis.labels is not None and not analysis.tiers:
        tiers["answer"] = analysis.as_tier(analysis.labels, analysis.classes)
    tiers |= analysis.tiers
    if analysis.verdict is not None and len(times):
        # By its name, since the code "en" alone would be taken for a phone.
        names = dict(zip(analysis.classes, language_names(analysis.classes), strict=True))
        tier = tiers.pop("language", Tier(times[:1], times[-1:], (analysis.verdict,)))
        verdicts = tuple(names.get(verdict, verdict) for verdict in tier.labels)
        tiers["verdict"] = Tier(tier.starts, tier.ends, verdicts)
    if analysis.units is not None:
        numbers = [str(unit) for unit in range(analysis.units.max(initial=0) + 1)]
        tiers[UNITS] = analysis.as_tier(analysis.units, numbers)
    posteriors = analysis.posteriors
    if posteriors is not None:
        by_frame = analysis.durations is None
        if by_frame:
            posteriors = (255 * np.nan_to_num(posteriors)).astype(np.uint8)
        else:
            posteriors = None
    return ModelAnswers(
        times, analysis.hop, analysis.units, tiers, analysis.classes, posteriors, analysis.notes
    )


@dataclass(frozen=True, eq=False)
class SoundPicture:
    """A span of sound, ready to draw."""

    span: Span
    outline: Floats
    """(2, columns): the least and the greatest sample of each column, scaled to -1 to 1."""
    shades: Array | None
    """(bands, columns) from 0 to 255; None for a span too long for a spectrogram."""
    top_hertz: float

    @classmethod
    def of_samples(
        cls,
        samples: Floats,
        rate: int,
        first: float,
        span: Span,
        columns: int,
        settings: SpectrogramSettings,
    ) -> "SoundPicture":
        """`first` is the time of the first sample."""
        (start, end) = span
        hop = (span[1] - span[0]) / columns
        wave = outline(samples, samples, (start - first) * rate, (end - first) * rate, columns)
        wave /= max(float(np.abs(wave).max()), _MIN_PEAK)
        top = settings.top_hertz(rate)
        if rate > 3 * top:  # The transforms are then several times shorter.
            samples = soxr.resample(samples, rate, round(2.2 * top), "MQ")
            rate = round(2.2 * top)
        decibels = spectrogram(samples, rate, start - first + hop / 2, hop, columns, settings)
        return cls(span, wave, shades(decibels, settings.range_decibels), top)

    @classmethod
    def of_file(
        cls, overview: Overview, span: Span, columns: int, settings: SpectrogramSettings
    ) -> "SoundPicture":
        if span[1] - span[0] > MAX_SPECTROGRAM_SECONDS:
            wave = overview.outline(*span, columns) / max(overview.peak, _MIN_PEAK)
            return cls(span, wave, None, settings.top_hertz(overview.rate))
        with open_audio(overview.path, overview.channel) as audio:
            first = max(0, int((span[0] - MAX_WINDOW_SECONDS) * audio.rate))
            samples = audio.read(first, int((span[1] + MAX_WINDOW_SECONDS) * audio.rate))
        rate = overview.rate
        return cls.of_samples(samples, rate, first / rate, span, columns, settings)

    @classmethod
    def of_ring_buffer(
        cls,
        tape: RingBuffer,
        end: float,
        seconds: float,
        columns: int,
        settings: SpectrogramSettings,
    ) -> "SoundPicture":
        """The `seconds` up to `end`, for a picture that fills and then scrolls."""
        # In whole columns, or the picture would shimmer as it scrolls.
        end = max(seconds, end - end % (seconds / columns))
        samples, first = tape.since(end - seconds - MAX_WINDOW_SECONDS)
        return cls.of_samples(samples, tape.rate, first, (end - seconds, end), columns, settings)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Pitch and formants over a span of a recording."""

    span: Span
    times: Floats
    hertz: Floats
    """(frames, 4): F0, F1, F2 and F3, with NaN where there is none."""


@dataclass(frozen=True, eq=False)
class TierRow:
    """A tier as it is drawn."""

    name: str
    tier: Tier
    labels: Collection[str] = ()
    """The tier's labels in the whole dataset, so that each has one notation and colour."""
    of_run: bool = False
    """It is the current run's answer, and no part of the dataset."""
    beside_consonants: bool = False
    """Another tier in the strip is coloured by broad class, and so the phones of this one are."""

    @property
    def model_labelled(self) -> bool:
        return self.of_run or self.tier.origin == "model"

    @property
    def title(self) -> str:
        if self.model_labelled:
            return f"{self.name} (model)"
        return self.name

    @cached_property
    def style(self) -> LabelStyle:
        labels = (*self.labels, *self.tier.labels)
        numbered = self.name == UNITS
        return LabelStyle(labels, numbered=numbered, beside_consonants=self.beside_consonants)

    def text_of(self, label: str) -> str:
        return self.style.text_of(label)

    def layers(self, span: Span, bottom: float, top: float) -> list[Layer]:
        (start, end) = span
        tier = self.tier
        style = self.style
        shown = np.flatnonzero((tier.ends > start) & (tier.starts < end))
        if len(shown) > _MAX_INTERVALS:
            times = np.linspace(start, end, _BAND_COLUMNS)
            indices = (np.searchsorted(tier.starts, times) - 1).clip(0)
            band = style.tints(tier.labels[index] for index in indices.tolist())
            band[(times < tier.starts[indices]) | (times > tier.ends[indices]), 3] = 0
            return [Picture(band[None], (start, bottom, end, top))]
        labels = [tier.labels[index] for index in shown.tolist()]
        left = tier.starts[shown].clip(start)
        right = tier.ends[shown].clip(None, end)
        outlines = boxes(left, bottom, right, top)
        middles = np.column_stack([(left + right) / 2, np.full(len(shown), (bottom + top) / 2)])
        texts = list(map(self.text_of, labels))
        room = 0.95 * (right - left)
        return [
            Shapes(outlines, style.tints(labels)),
            Lines(outlines[:, 1:3], FAINT if len(shown) < _MAX_PLAIN_BOUNDARIES else _RULE_COLOUR),
            Texts(middles, texts, room=room, height=min(0.86 * (top - bottom), 24), elided=True),
        ]


@dataclass(frozen=True)
class Lanes:
    """How the picture's height is divided, in pixels. From the top: wave, spectrogram, the rest."""

    height: int
    wave: int
    posteriors: int
    tier: int
    """The height of each tier."""
    tier_count: int

    @classmethod
    def fit(cls, height: int, tiers: int, line: int, *, posteriors: bool = False) -> "Lanes":
        """With as many `tiers` as leave the spectrogram its room. `line` is the text's height."""
        min_tier = line - 1
        free_pixels = height - _MIN_SPECTROGRAM_PIXELS - _MIN_WAVE_PIXELS
        count = min(tiers, max(1, free_pixels // min_tier))
        free_pixels = max(0, free_pixels - count * min_tier)
        growth = min(line // 2, free_pixels // (2 * count + 1))
        free_pixels -= growth * count
        lane = free_pixels // 2 if posteriors and free_pixels >= 70 else 0
        wave = _MIN_WAVE_PIXELS + min((free_pixels - lane) // 2, height // 6)
        return cls(height, wave, lane, min_tier + growth, count)

    @property
    def spectrogram(self) -> tuple[int, int]:
        """Its bottom and top."""
        return self.tier * self.tier_count + self.posteriors, self.height - self.wave

    def of_tier(self, index: int) -> tuple[int, int]:
        """The bottom and top of a tier, counted from the highest."""
        top = self.tier * (self.tier_count - index)
        return top - self.tier, top

    def tier_at(self, y: float) -> int | None:
        index = self.tier_count - 1 - int(y // self.tier)
        if 0 <= index < self.tier_count:
            return index
        return None


def speech_scene(
    span: Span,
    lanes: Lanes,
    sound: SoundPicture | None,
    rows: Sequence[TierRow] = (),
    *,
    answers: ModelAnswers | None = None,
    marks: Tier | None = None,
    tracks: Tracks | None = None,
    dark: bool = False,
) -> Scene:
    """`marks` are spans to highlight. On a `dark` background, loud sound is drawn light."""
    (start, end) = span
    (floor, ceiling) = lanes.spectrogram
    layers = list[Layer]()
    ticks = list[tuple[float, str]]()
    rules = [floor, ceiling]
    if sound is not None:
        layers += _sound_layers(sound, lanes, dark)
    if sound is not None and sound.shades is not None:
        ticks += _frequency_ticks(sound.top_hertz, floor, ceiling)
        if tracks is not None:
            layers += _track_layers(tracks, span, sound.top_hertz, floor, ceiling)
    if lanes.posteriors and answers is not None and len(answers.times):
        layers.append(_posteriorgram(answers, span, floor - lanes.posteriors, floor, dark))
        ticks.append((floor - lanes.posteriors / 2, "posteriors"))
    for index, row in enumerate(rows):
        bottom, top = lanes.of_tier(index)
        layers += row.layers(span, bottom, top)
        ticks.append(((bottom + top) / 2, row.title))
        rules.append(top)
    layers.append(Lines(np.array([[(start, y), (end, y)] for y in rules], float), _RULE_COLOUR))
    if marks is not None:
        shown = np.flatnonzero((marks.ends > start) & (marks.starts < end))[:2000]
        ends = np.maximum(marks.ends[shown], marks.starts[shown] + (end - start) / 500)
        for bottom, opacity in ((floor, "28"), (lanes.height - 4, "ff")):
            outlines = boxes(marks.starts[shown], bottom, ends, lanes.height)
            layers.append(Shapes(outlines, palette.same(palette.MARK + opacity, len(shown))))
    bounds = start, 0, end, lanes.height
    return Scene(layers=layers, bounds=bounds, x_label="time (s)", y_label="", y_ticks=ticks)


def _frequency_ticks(top_hertz: float, floor: float, ceiling: float) -> list[tuple[float, str]]:
    pixels_per_hertz = max(1, ceiling - floor) / top_hertz
    ticks, _ = round_ticks(1, top_hertz, max(100, _MIN_TICK_PIXELS / pixels_per_hertz))
    return [(floor + hertz * pixels_per_hertz, f"{hertz / 1000:g} kHz") for hertz in ticks.tolist()]


def _sound_layers(sound: SoundPicture, lanes: Lanes, dark: bool) -> list[Layer]:
    (start, end) = sound.span
    (floor, ceiling) = lanes.spectrogram
    # A zigzag between the extremes, which looks solid only with a stroke for every pixel.
    extremes = sound.outline.repeat(-(-_BAND_COLUMNS // sound.outline.shape[1]), axis=1)
    times = np.linspace(start, end, extremes.shape[1]).repeat(2)
    wave = Lines(curve(times, ceiling + lanes.wave * (0.5 + 0.45 * extremes.T.ravel())), INK)
    if sound.shades is None:
        middle = np.array([[(start + end) / 2, (floor + ceiling) / 2]])
        hint = f"Zoom in to {MAX_SPECTROGRAM_SECONDS:g} s or less to see the spectrogram."
        return [wave, Texts(middle, [hint])]
    pixels = np.full((*sound.shades.shape, 4), 255 if dark else 0, np.uint8)
    pixels[..., 3] = sound.shades
    return [wave, Picture(pixels, (start, floor, end, ceiling), True)]


def _track_layers(
    tracks: Tracks, span: Span, top_hertz: float, floor: float, ceiling: float
) -> list[Layer]:
    first, last = np.searchsorted(tracks.times, span)
    shown = slice(first, last, 1 + (last - first) // 500)
    times = tracks.times[shown]
    hertz = tracks.hertz[shown]
    (low, high) = PITCH_HERTZ
    fractions = hertz / top_hertz
    fractions[:, 0] = np.log(hertz[:, 0] / low) / np.log(high / low)
    heights = floor + (ceiling - floor) * np.where(abs(fractions - 0.5) < 0.5, fractions, np.nan)
    formants = np.column_stack([times.repeat(3), heights[:, 1:].ravel()])
    formants = formants[np.isfinite(formants[:, 1])]
    pitch = np.column_stack([times, heights[:, 0]])
    right = span[1] - 0.045 * (span[1] - span[0])
    ends = np.array([(right, ceiling - 8), (right, floor + 8)])
    steps = np.stack([pitch[:-1], pitch[1:]], axis=1)
    return [
        Dots(formants, FORMANT_COLOUR, 2.5 if len(times) > 200 else 3.5),
        Lines(steps[np.isfinite(steps).all(axis=(1, 2))], PITCH_COLOUR, 2),
        Texts(
            ends, [f"F0 {high:g} Hz", f"F0 {low:g} Hz"], palette.same(PITCH_COLOUR, 2), size=0.85
        ),
    ]


def _posteriorgram(
    answers: ModelAnswers, span: Span, bottom: float, top: float, dark: bool
) -> Picture:
    assert answers.posteriors is not None
    style = palette.class_style(answers.classes)
    order = style.order[::-1]
    frames = np.searchsorted(answers.times, np.linspace(*span, _BAND_COLUMNS) - answers.hop / 2)
    values = answers.posteriors[frames.clip(0, len(answers.times) - 1)][:, order].T
    colours = ((1.0 if dark else 0.55) * style.colours[order, None]).astype(np.uint8)
    pixels = palette.faded(colours.repeat(len(frames), 1), np.sqrt(values / 255))
    return Picture(pixels, (span[0], bottom, span[1], top))
