"""Small multiples of a plot with axes: panels on common scales, tiled into one scene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    FAINT,
    Dots,
    Floats,
    Ints,
    Layer,
    Lines,
    Mask,
    Scene,
    Texts,
    geometry,
    number_text,
    round_ticks,
)

MAX_PANELS = 48
_GAP, _TITLE_HEIGHT = 0.07, 0.19
"""As shares of a panel's width and height."""
_TICK_LENGTH = 0.025
_PANEL_SHAPE = 0.85
"""A panel's height over its width, on paper."""


class Panels:
    """Places one panel for each title, in reading order. `model` gives their bounds and axes."""

    def __init__(self, model: Scene, titles: Sequence[str]) -> None:
        self._model, self._titles = model, titles
        self._low, self._high = np.reshape(model.bounds, (2, 2)).astype(float)
        self.size: Floats = self._high - self._low
        """(2,): the width and the height of a panel."""
        count = len(titles)
        self._across = count if count <= 3 else int(np.ceil(count**0.5))
        self._down = -(-count // self._across)
        # One step to the right and one step up, as the reader sees them.
        self._direction = -1 if model.reversed_axes else 1
        self._title_height = _TITLE_HEIGHT * min(1, 0.3 + 0.25 * self._across)
        self._steps = self._direction * self.size * (1 + _GAP, 1 + self._title_height)
        lines, columns = np.divmod(np.arange(count), self._across)
        self.shifts: Floats = np.column_stack([columns, -lines]) * self._steps
        """(panels, 2): what is added to a point to move it into each panel."""

    @property
    def centres(self) -> Floats:
        return np.asarray(self.shifts + (self._low + self._high) / 2)

    def placed(self, points: Floats, panels: Ints) -> Floats:
        """(n, 2) points moved into their panels; NaN for one outside the axes or in panel -1."""
        shown = self._inside(points) & (panels >= 0)
        return np.where(shown[:, None], points + self.shifts[panels], np.nan)

    def moved(self, layers: Sequence[Layer], panel: int) -> list[Layer]:
        """Lines, dots and texts, cut to the axes and moved into a panel."""
        shift = self.shifts[panel]
        moved = list[Layer]()
        for layer in layers:
            if isinstance(layer, Lines):
                moved += [replace(layer, points=part + shift) for part in self._cut(layer.points)]
            elif isinstance(layer, Dots | Texts):
                points = self.placed(layer.points, np.full(len(layer.points), panel))
                moved.append(replace(layer, points=points))
        return moved

    def scene(self) -> Scene:
        """A copy of the model with the frames, titles and ticks of all panels, and no content."""
        model = self._model
        (left, bottom) = self._low
        (right, top) = self._high
        frame = np.array([(left, bottom), (right, bottom), (right, top), (left, top), self._low])
        x_ticks = model.x_ticks or self._numbers(left, right)
        y_ticks = model.y_ticks or self._numbers(bottom, top)
        near_corner, far_corner = (self._low, self._high)[:: self._direction]
        length = self._direction * _TICK_LENGTH * self.size
        marks = [[(x, near_corner[1]), (x, near_corner[1] + length[1])] for x, _ in x_ticks]
        marks += [[(near_corner[0], y), (near_corner[0] + length[0], y)] for y, _ in y_ticks]
        title_height = self._direction * self._title_height * self.size[1]
        title_points = self.shifts + ((left + right) / 2, far_corner[1] + 0.45 * title_height)
        layers: list[Layer] = [
            Lines(frame + self.shifts[:, None], FAINT),
            Lines((np.array(marks) + self.shifts[:, None, None]).reshape(-1, 2, 2), FAINT),
            Texts(title_points, self._titles, room=self.size[0], overflow=True, uniform=True),
        ]
        # A column that ends early has its numbers under its own last panel.
        last_line = self.shifts[(self._down - 1) * self._across :]
        for shift in self.shifts[-self._across : len(self.shifts) - len(last_line)]:
            y = near_corner[1] - 0.45 * title_height
            points = np.array([(x, y) for x, _ in x_ticks]).reshape(-1, 2) + shift
            layers.append(Texts(points, [text for _, text in x_ticks], overflow=True, uniform=True))
        corners = np.vstack([self.shifts + self._low, self.shifts + self._high])
        corners = np.vstack([corners, far_corner + (0, title_height)])
        margin = 0.004 * self.size
        left, bottom = corners.min(axis=0) - margin
        right, top = corners.max(axis=0) + margin
        columns = last_line[:, 0]
        lines = self.shifts[:: self._across, 1]
        return replace(
            model,
            layers=layers,
            bounds=(left, bottom, right, top),
            x_ticks=[(x + shift, text) for shift in columns for x, text in x_ticks],
            y_ticks=[(y + shift, text) for shift in lines for y, text in y_ticks],
            tiled_shape=_PANEL_SHAPE * (1 + self._title_height) * self._down / self._across,
        )

    def _numbers(self, low: float, high: float) -> list[tuple[float, str]]:
        """Ticks that keep clear of the panel's edges, where they would meet the next panel's."""
        span = high - low
        wanted = 6 if self._across <= 2 else 4.5
        values, step = round_ticks(low + 0.03 * span, high - 0.03 * span, span / wanted)
        if len(values) < 2:
            values, step = round_ticks(low + 0.03 * span, high - 0.03 * span, 0.39 * step)
        return [(value, number_text(value, step)) for value in values.tolist()]

    def _inside(self, points: Floats) -> Mask:
        return np.asarray(((points >= self._low) & (points <= self._high)).all(axis=-1))

    def _cut(self, lines: Floats) -> list[Floats]:
        """The lines that lie within the axes, and the visible pieces of the others."""
        whole = self._inside(lines).all(axis=1)
        pieces = np.stack([lines[~whole, :-1], lines[~whole, 1:]], axis=2).reshape(-1, 2, 2)
        parts = lines[whole], geometry.clipped(pieces, self._model.bounds)
        return [part for part in parts if len(part)]
