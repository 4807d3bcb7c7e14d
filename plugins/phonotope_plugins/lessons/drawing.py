"""Parts of pictures that several lessons share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    Bounds,
    Colours,
    Dots,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Method,
    Picture,
    Scene,
    Shapes,
    Snapshot,
    SpectrogramSettings,
    Stage,
    Texts,
    Tier,
    around,
    boxes,
    palette,
    read_audio,
    registry,
    spectrogram,
    stages,
)

BLUE, ORANGE, GREEN = palette.SERIES[:3]
WRONG, RIGHT = "#f58aa6", "#cfe3f7"
"""Fills behind a wrong answer and a right one."""
_RATE = 16_000
_SPECTROGRAM_COLUMNS = 600
_REGION_GRID = 240


def write(
    scene: Scene, point: Sequence[float] | Floats, text: str, colour: str = INK, lift: float = 0
) -> None:
    """Add a large label, `lift` lines above the point."""
    ink = None if colour == INK else palette.rgba([colour])
    scene.layers.append(
        Texts(np.array([point], float), [text], ink, size=1.2, lift=lift, movable=True)
    )


def add_title(scene: Scene, title: str) -> Scene:
    """Make room above the scene, and write there."""
    left, bottom, right, top = scene.bounds
    scene.bounds = left, bottom, right, top + 0.08 * (top - bottom)
    write(scene, ((left + right) / 2, top), title, lift=0.7)
    return scene


def trained_again(lesson: LessonInput, **changes: object) -> list[Snapshot]:
    """The snapshots of the lesson's run with some other parameters, to compare it with."""
    run = lesson.run

    def train() -> list[Snapshot]:
        method = registry.find(Method, run.context.spec.method)
        learner = method.load()(**run.context.spec.chosen_params() | changes)
        labels = run.truth(run.sample) if method.supervised else None
        return list(learner.steps(run.sample_rows, labels))

    return run.remembered(("trained again", repr(changes)), train)


def cells_of(lesson: LessonInput, snapshot: Snapshot) -> Scene:
    """The chart `cells` of any snapshot on the lesson's data, without axes."""
    shown = replace(lesson, view_state=replace(lesson.view_state, snapshot=snapshot, final=False))
    scene = replace(shown.chart("cells"), x_label=None, y_label=None)
    return replace(scene, bounds=around(lesson.run.sample_rows, 0.03))


def mark_example(scene: Scene, point: Floats) -> Scene:
    """Ring a (2,) point, and call it x."""
    scene.layers.append(Dots(point[None], palette.MARK, 16, hollow=True))
    write(scene, point, "sample x", palette.MARK, lift=1)
    return scene


def add_path(scene: Scene, points: Floats, now: int, colour: str, width: float = 2.6) -> None:
    """A line through (steps, 2) points: bold up to the step `now`, and pale from there on."""
    known = np.asarray(np.isfinite(points).all(axis=1))
    past = points[: now + 1][known[: now + 1]]
    scene.layers.append(Lines(points[known][None], colour + "50", width))
    if len(past):
        scene.layers += [Lines(past[None], colour, width), Dots(past[-1:], colour, 9)]


def progress_curve(lesson: LessonInput, track: str, y_label: str) -> Scene:
    """One of the lesson's tracks over the whole run, with the present step marked."""
    values = lesson.tracks[track]
    points = np.column_stack([np.arange(len(values)), values])
    scene = Scene(bounds=around(points, 0.06), x_label="step", y_label=y_label)
    add_path(scene, points, lesson.index, BLUE)
    return scene


def sentence(lesson: LessonInput) -> tuple[Floats, int]:
    """The samples of the lesson's recording, and their rate."""
    return read_audio(lesson.recording.path, _RATE), _RATE


def spectrogram_of(samples: Floats, rate: int, bounds: Bounds, top_hertz: float = 4000) -> Picture:
    """The sound between the left and the right of `bounds`, which are in seconds."""
    start, _, end, _ = bounds
    settings = SpectrogramSettings(max_hertz=top_hertz)
    hop = (end - start) / _SPECTROGRAM_COLUMNS
    decibels = spectrogram(samples, rate, start + hop / 2, hop, _SPECTROGRAM_COLUMNS, settings)
    limits = float(decibels.max()) - settings.range_decibels, float(decibels.max())
    return Picture(palette.shaded(decibels.T, "", "gray_r", limits)[0], bounds, smooth=True)


def add_tier(scene: Scene, tier: Tier, colours: Colours, bottom: float, top: float) -> None:
    """A row of labelled boxes. A gap between them parts neighbours of one colour."""
    gap = (scene.bounds[2] - scene.bounds[0]) / 1500
    widths = tier.ends - tier.starts
    middles = np.column_stack([tier.starts + widths / 2, np.full(len(tier), (bottom + top) / 2)])
    scene.layers += [
        Shapes(boxes(tier.starts + gap, bottom, tier.ends - gap, top), colours),
        Texts(middles, tier.labels, room=widths, backgrounds=colours, size=1.2),
    ]


def token_tier(tokens: Ints, times: Floats, hop: float) -> tuple[Tier, Colours]:
    """Each run of one token as an interval, with its colour."""
    names = [str(token) for token in range(int(tokens.max()) + 1)]
    tier = Tier.of_frames(tokens, names, times, hop)
    return tier, palette.series(np.array(tier.labels, int))


def accuracy(prototypes: Floats, labels: Ints, rows: Floats, truth: Ints) -> float:
    """The fraction of (n, d) rows whose nearest prototype has their class."""
    winners = stages.codebook(prototypes.astype(np.float32)).assign(rows).units
    return float((labels[winners] == truth).mean())


def square_grid(corners: Floats, side: int) -> Floats:
    """(side², 2) points between the (2, 2) lowest and highest corner, in the order of pixels."""
    x, y = np.linspace(corners[0], corners[1], side).T
    return np.stack(np.meshgrid(x, y), axis=2).reshape(-1, 2).astype(np.float32)


class Panel:
    """One of several small pictures of the same data in a scene, with a title above it."""

    def __init__(
        self, scene: Scene, bounds: Bounds, shift: tuple[float, float], title: str
    ) -> None:
        self._scene = scene
        self._shift = np.array(shift)
        self._corners = np.reshape(bounds, (2, 2))
        (left, bottom), (right, top) = self._corners + self._shift
        frame = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
        scene.layers.append(Lines(np.array([frame]), FAINT))
        write(scene, ((left + right) / 2, top), title, lift=0.8)

    def rows(self, points: Floats, colours: Colours) -> None:
        self._scene.layers.append(Dots(points + self._shift, palette.faded(colours, 0.6), 3.5))

    def prototypes(self, points: Floats, colours: Colours) -> None:
        self._scene.layers.append(Dots(points + self._shift, colours, 12, ringed=True))

    def lines(self, points: Floats, width: float = 1.5) -> None:
        """Of shape (lines, points of each, 2)."""
        self._scene.layers.append(Lines(points + self._shift, INK, width))

    def add(self, *layers: Dots) -> None:
        self._scene.layers += [replace(dots, points=dots.points + self._shift) for dots in layers]

    def write(self, point: Sequence[float] | Floats, text: str) -> None:
        write(self._scene, point + self._shift, text)

    def regions(self, codebook: Stage, colours: Colours) -> None:
        """Shade each place in the colour of its winner."""
        grid = square_grid(self._corners, _REGION_GRID)
        pixels = palette.faded(colours, 0.2)[codebook.assign(grid).units]
        left, bottom, right, top = (self._corners + self._shift).ravel().tolist()
        image = pixels.reshape(_REGION_GRID, _REGION_GRID, 4)
        self._scene.layers.insert(0, Picture(image, (left, bottom, right, top), smooth=True))
