"""Which labels and ticks are written, and how large. Both renderers follow these rules.

Lengths are in the renderer's own unit: pixels on screen, points on paper.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.scene import Colours, Texts

_MAX_LABELS_TRIED = 3000
_MAX_KEPT_APART = 30
"""With more dots than this, no time is spent on keeping each label nearest to its own."""
_MAX_LETTERS = 80
_MAX_WHOLE_LETTERS = 12
_MIN_ELIDED_LETTERS = 4
_MAX_ELIDED_LETTERS = 600
_OFFSETS = [(0.0, 0.0)] + [
    (distance * across, distance * down)
    for distance in (0.4, 0.8, 1.3, 1.8)
    for across, down in ((0, -1), (0, 1), (-1, 0), (1, 0), *product((-0.7, 0.7), repeat=2))
]
"""The (x, y) shifts tried for a movable label, in font sizes, the nearest first."""
_GRID_STEP = 0.25
"""The side of a square in the record of what is covered, in units of the smallest font size."""


def _covers_point(shift: Sequence[float], lift: float) -> bool:
    """Whether a shift, in font sizes, puts a label on the dot from which it was lifted."""
    across, down = shift
    return lift > 0 and max(abs(across), abs(down - lift)) < 0.7


def _misleads(lift: float, others: Floats, shift: Sequence[float]) -> bool:
    """Whether a shift hides a label's dot, or puts the label nearer to another one.

    `others` is (n, 2): where the other dots lie, in font sizes from its own.
    """
    place = np.array([shift[0], shift[1] - lift])
    is_nearer = np.linalg.norm(others - place, axis=1) < np.linalg.norm(place)
    return _covers_point(shift, lift) or bool(is_nearer.any())


def _shortened(text: str) -> str:
    if len(text) <= _MAX_LETTERS:
        return text
    return text[:_MAX_LETTERS].rsplit(" ", 1)[0] + "…"


class Label(NamedTuple):
    text: str
    x: float
    y: float
    size: float
    colour: tuple[int, ...]
    halo: tuple[int, ...] | None
    """The colour of an outline that sets the text off from what lies under it."""


class LabelPlacer:
    """Places the texts of one picture, each clear of the earlier ones.

    `extent` is the picture's width and height, with y growing downwards. `width_of` gives the
    width of a text at font size 1. `sizes` are the smallest legible font size and the usual one.
    """

    def __init__(
        self,
        extent: tuple[float, float],
        width_of: Callable[[str], float],
        sizes: tuple[float, float],
        ink: Colours,
        paper: Colours,
    ) -> None:
        self._extent = extent
        self._width_of = width_of
        self._ink = ink
        self._paper = paper
        self._smallest, self._usual = sizes
        self._step = _GRID_STEP * self._smallest
        # One integer for each row of the grid, with a bit for each covered square.
        self._covered = [0] * (int(extent[1] / self._step) + 2)

    def place(self, layer: Texts, points: Floats, scale: Floats) -> list[Label]:
        """The layer's labels that fit. `points` is (n, 2); `scale` is lengths per data unit."""
        if layer.room is None:
            widest_room = np.inf
        else:
            widest_room = np.max(layer.room) * abs(scale[0])
        if widest_room < self._smallest and not layer.overflow:
            return []
        inside = np.flatnonzero(((points >= 0) & (points <= self._extent)).all(axis=1))
        indices = [index for index in inside.tolist() if layer.texts[index]][:_MAX_LABELS_TRIED]
        texts = [_shortened(layer.texts[index]) for index in indices]
        rooms = np.broadcast_to(np.inf if layer.room is None else layer.room, len(points))[indices]
        rooms = rooms * abs(scale[0])
        usual = layer.size * self._usual
        if layer.elided:
            size = max(self._smallest, min(usual, layer.height * abs(scale[1])))
            texts = [
                self._elided(layer.texts[index], room / size)
                for index, room in zip(indices, rooms.tolist(), strict=True)
            ]
        widths = np.array([self._width_of(text) for text in texts]).clip(0.1)
        grown = min(max(usual, layer.grows_to * abs(scale[1])), 2 * usual)
        largest = min(grown, layer.height * abs(scale[1]))
        needed = widths.max(initial=0) if layer.uniform else widths
        fitting = np.minimum(largest, rooms / np.maximum(needed, 1.15))
        sizes = np.maximum(fitting, self._smallest)
        wanted = (fitting >= self._smallest) | layer.overflow
        colours, halos = self._colours(layer, indices)
        outlined = (fitting < self._smallest) | (layer.room is None)
        offsets = _OFFSETS[:1]
        if layer.movable:
            offsets = sorted(_OFFSETS, key=lambda shift: _covers_point(shift, layer.lift))
        placed = []
        for at in np.flatnonzero(wanted).tolist():
            size = float(sizes[at])
            (home_x, home_y) = points[indices[at]].tolist()
            half_width = float(widths[at]) * size / 2
            half_height = 0.5 * size
            top = 0.7 * size if layer.movable else half_height  # Room for a vowel's diacritics.
            margin = 0.2 * size if outlined[at] else -self._step
            own_offsets = offsets
            if layer.movable and layer.lift > 0 and len(indices) <= _MAX_KEPT_APART:
                others = (np.delete(points[indices], at, axis=0) - (home_x, home_y)) / size
                own_offsets = sorted(offsets, key=partial(_misleads, layer.lift, others))
            for across, down in own_offsets:
                x = home_x + across * size
                y = home_y + (down - layer.lift) * size
                # Near an edge a label moves inwards, rather than being cut off.
                x = max(half_width, min(x, self._extent[0] - half_width))
                y = max(top, min(y, self._extent[1] - half_height))
                if self._claim(x, y, half_width + margin, half_height + margin / 2):
                    halo = tuple(halos[at]) if outlined[at] else None
                    placed.append(Label(texts[at], x, y, size, tuple(colours[at]), halo))
                    break
        return placed

    def _elided(self, text: str, room: float) -> str:
        """The beginning of a text that fits in `room`, which is a width at font size 1.

        A short text stays whole, since part of it could be taken for another label.
        """
        text = text[:_MAX_ELIDED_LETTERS]
        if len(text) <= _MAX_WHOLE_LETTERS or self._width_of(text) <= room:
            return text
        fitting = bisect_right(
            range(1, len(text)), room, key=lambda count: self._width_of(text[:count] + "…")
        )
        beginning = text[: max(_MIN_ELIDED_LETTERS, fitting)]
        return (beginning.rpartition(" ")[0] or beginning) + "…"

    def _colours(self, layer: Texts, indices: list[int]) -> tuple[list[list[int]], ...]:
        """The colour of each text, and that of what lies behind it."""
        behind = np.broadcast_to(self._paper, (len(indices), 4))
        colours = np.broadcast_to(self._ink, behind.shape)
        if layer.backgrounds is not None:
            behind = palette.blended(layer.backgrounds[indices], self._paper)
            colours = palette.ink_on(behind)
        elif layer.colours is not None:
            colours = palette.legible(layer.colours[indices], self._paper)
        return colours.tolist(), behind.tolist()

    def _claim(self, x: float, y: float, half_width: float, half_height: float) -> bool:
        """Mark a box as covered, unless part of it already is."""
        left = max(0, int((x - half_width) / self._step))
        right = int((x + half_width) / self._step)
        top = max(0, int((y - half_height) / self._step))
        bottom = int((y + half_height) / self._step) + 1
        bits = ((1 << max(1, right - left + 1)) - 1) << left
        rows = self._covered[top:bottom]
        if any(row & bits for row in rows):
            return False
        self._covered[top:bottom] = [row | bits for row in rows]
        return True


def thinned(positions: Sequence[float], lengths: Sequence[float]) -> list[int]:
    """The indices of the tick labels that fit along an axis without touching, in their order."""
    kept, end = [], -np.inf
    for index in np.argsort(positions).tolist():
        if positions[index] - lengths[index] / 2 >= end:
            kept.append(index)
            end = positions[index] + lengths[index] / 2
    return kept


def round_ticks(low: float, high: float, min_step: float) -> tuple[Floats, float]:
    """Ticks from `low` to `high`, and their step: 1, 2 or 5 times a power of ten.

    The step is the smallest of at least `min_step`.
    """
    steps = 10 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
    step = float(steps[steps >= min_step][0])
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step, step


def number_text(value: float, step: float | None = None) -> str:
    """A number with just the digits that tell it from one a `step` away; by default three."""
    if not np.isfinite(value):
        return "–"
    step = step or abs(value) / 100 or 1.0
    if abs(value) < step / 1000:
        return "0"
    decimals = int(np.ceil(-np.log10(step) - 1e-9))
    if abs(value) >= 1e7 or abs(value) < 1e-4:
        digits = int(np.clip(np.floor(np.log10(abs(value))) + decimals, 0, 12))
        text = f"{value:.{digits}e}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    else:
        text = format(value, f"{',' if abs(value) >= 1e4 else ''}.{max(0, decimals)}f")
    return text.replace("-", "−")
