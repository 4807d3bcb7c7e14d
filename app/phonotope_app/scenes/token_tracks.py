"""Pitch and formant tracks for the window: those of the strip, and one token's at many ceilings."""

from dataclasses import dataclass

import numpy as np

from phonotope.audio.channels import clearest_channel
from phonotope.audio.spectrogram import MAX_WINDOW_SECONDS, SpectrogramSettings
from phonotope.base.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.scene import FAINT, Dots, Layer, Lines, Picture, Scene, Targets
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows import token_measurements
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.token_measurements import Attributes
from phonotope.phonetics.measures import CEILING
from phonotope_app.scenes.speech import FORMANT_COLOUR, SoundPicture, Span, Tracks

MEASURES = ("f0", "f1", "f2", "f3")
"""The first columns of the front end, when it gives all of them."""
CEILINGS = (4000.0, 4500.0, 5000.0, 5500.0, 6000.0, 6500.0, 7000.0)
"""Those on offer for a token, in Hz."""

_TOP_HERTZ = 4500.0
_CONTEXT_SECONDS = 0.02
_COLUMNS_OF_A_PANEL = 110
_PANEL_WIDTH = 0.94
_MAX_DOTS_OF_A_TRACK = 40


def measure_tracks(
    recording: Recording, features: Features, attributes: Attributes, span: Span
) -> Tracks:
    """As the rows have them: with the speakers' own settings, and the tokens' corrections."""
    by_speaker = token_measurements.speaker_features(features, attributes)
    times, frames = token_measurements.frames_by_speaker(
        recording,
        features,
        by_speaker,
        lambda own: token_measurements.frames_around(recording, own, *span),
    )
    hertz = frames[:, : len(MEASURES)].copy()
    for tier in recording.tiers.values():
        for index, correction in tier.corrections.items():
            first, stop = np.searchsorted(times, [tier.starts[index], tier.ends[index]])
            if first == stop:
                continue
            if correction.ceiling is not None:
                fixed = features.with_settings({CEILING: correction.ceiling})
                token = tier.starts[index], tier.ends[index]
                own_times, own = token_measurements.frames_around(recording, fixed, *token)
                nearest = np.searchsorted(own_times, times[first:stop] - 1e-6)
                hertz[first:stop, 1:] = own[nearest.clip(0, len(own) - 1), 1 : len(MEASURES)]
            for value in correction.values:
                frame = first + int(value.position * (stop - first))
                hertz[frame, MEASURES.index(value.name)] = value.hertz
            if correction.rejected:
                hertz[first:stop] = np.nan
    return Tracks(span, times, hertz)


@dataclass(frozen=True, eq=False)
class TokenAnalyses:
    """One token, measured as usual and then with each of some fixed ceilings."""

    sound: SoundPicture
    token: Span
    ceilings: tuple[float | None, ...]
    """None stands for the usual analysis."""
    tracks: tuple[Tracks, ...]
    positions: Floats
    """(points,): where the token is measured, as shares of its length."""
    values: Floats
    """(ceilings, points, 4): F0 to F3 at those points."""

    def scene(self, chosen: int, typed: Floats, *, dark: bool) -> Scene:
        """A spectrogram for each ceiling, side by side. `typed` is (points, 4), or NaN."""
        assert self.sound.shades is not None
        pixels = np.full((*self.sound.shades.shape, 4), 255 if dark else 0, np.uint8)
        pixels[..., 3] = self.sound.shades
        top = self.sound.top_hertz
        layers = list[Layer]()
        point_times = self.token[0] + self.positions * (self.token[1] - self.token[0])
        for panel, tracks in enumerate(self.tracks):
            left = panel - _PANEL_WIDTH / 2
            right = panel + _PANEL_WIDTH / 2
            layers.append(Picture(pixels, (left, 0, right, top), smooth=True))
            x = np.interp(point_times, self.sound.span, (left, right))
            rules = np.array([[(position, 0), (position, top)] for position in x])
            layers.append(Lines(rules, FAINT, dashed=True))
            within = np.flatnonzero((tracks.times > self.token[0]) & (tracks.times < self.token[1]))
            within = within[:: 1 + len(within) // _MAX_DOTS_OF_A_TRACK]
            frame_x = np.interp(tracks.times[within], self.sound.span, (left, right))
            layers.append(Dots(_formant_points(frame_x, tracks.hertz[within]), FORMANT_COLOUR, 4))
            if panel == chosen:
                frame = [(left, 0), (right, 0), (right, top), (left, top), (left, 0)]
                layers.append(Lines(np.array([frame]), palette.SERIES[0], 4))
                layers.append(Dots(_formant_points(x, typed), palette.SERIES[1], 9, ringed=True))
        count = len(self.tracks)
        names = ["usual" if ceiling is None else f"{ceiling:.0f}" for ceiling in self.ceilings]
        centres = np.column_stack([np.arange(count), np.full(count, top / 2)])
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (_PANEL_WIDTH / 2, top / 2)
        return Scene(
            layers=layers,
            bounds=(-0.52, -0.01 * top, count - 0.48, 1.01 * top),
            x_label="formant ceiling (Hz)",
            y_label="frequency (Hz)",
            x_ticks=list(enumerate(names)),
            targets=Targets("units", centres, corners, ["Use this track"] * count),
        )


def _formant_points(x: Floats, hertz: Floats) -> Floats:
    points = np.column_stack([x.repeat(len(MEASURES) - 1), hertz[:, 1:].ravel()])
    return np.asarray(points[np.isfinite(points[:, 1])])


def analyse_token(
    recording: Recording,
    token: Tier,
    features: Features,
    attributes: Attributes,
    pooling: Pooling,
    ceilings: tuple[float | None, ...],
) -> TokenAnalyses:
    """`token` is a tier with the one interval."""
    start, end = float(token.starts[0]), float(token.ends[0])
    speaker = token_measurements.speaker_at(recording, token)
    usual = token_measurements.speaker_features(features, attributes).get(speaker, features)
    tracks, values = [], []
    for ceiling in ceilings:
        if ceiling is None:
            own = usual
        else:
            own = usual.with_settings({CEILING: ceiling})
        times, frames = token_measurements.frames_around(recording, own, start, end)
        tracks.append(Tracks((start, end), times, frames[:, : len(MEASURES)]))
        pooled = pooling.pool(tracks[-1].hertz, times, token.starts, token.ends)
        values.append(pooled.reshape(pooling.count, len(MEASURES)))
    sound = _sound(recording, (max(0, start - _CONTEXT_SECONDS), end + _CONTEXT_SECONDS))
    return TokenAnalyses(
        sound, (start, end), ceilings, tuple(tracks), pooling.positions, np.array(values)
    )


def _sound(recording: Recording, span: Span) -> SoundPicture:
    """From the channel that is measured."""
    with recording.open() as audio:
        audio.channel = clearest_channel(audio)
        first = max(0, int((span[0] - MAX_WINDOW_SECONDS) * audio.rate))
        samples = audio.read(first, int((span[1] + MAX_WINDOW_SECONDS) * audio.rate))
    settings = SpectrogramSettings(max_hertz=_TOP_HERTZ)
    rate = audio.rate
    return SoundPicture.of_samples(samples, rate, first / rate, span, _COLUMNS_OF_A_PANEL, settings)
