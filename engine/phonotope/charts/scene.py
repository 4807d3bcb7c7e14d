"""A picture as layers in data coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from phonotope.arrays import Array, Floats

Colours = Array
"""(n, 4) uint8."""
Bounds = tuple[float, float, float, float]
"""Left, bottom, right, top."""

INK, FAINT, PAPER = "ink", "faint", "paper"
"""Colours that follow the theme. Any other is written #rrggbb or #rrggbbaa."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Equal tiles that do not overlap."""

    centres: Floats
    corners: Floats
    colours: Colours


@dataclass(frozen=True, eq=False)
class Shapes:
    outlines: Floats
    """(n, corners, 2)."""
    colours: Colours


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array
    """(rows, columns, 4) uint8, with the first row at the bottom."""
    bounds: Bounds
    smooth: bool = False


@dataclass(frozen=True, eq=False)
class Lines:
    points: Floats
    """(lines, points of each, 2)."""
    colour: str = INK
    width: float = 1.0
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Dots:
    points: Floats
    colours: Colours
    size: float = 4.0
    ringed: bool = False


@dataclass(frozen=True, eq=False)
class Texts:
    points: Floats
    texts: Sequence[str]
    colours: Colours | None = None
    """None for ink, on a patch of paper unless `room` is given."""
    room: Floats | float | None = None
    """The width that each may take; the text shrinks to it, or is left out."""
    height: float = np.inf
    """Likewise, on the screen, where rows can be much lower than they are wide."""


Layer = Cells | Shapes | Picture | Lines | Dots | Texts


@dataclass(frozen=True, eq=False)
class Scale:
    """A colour bar."""

    label: str
    low: float
    high: float
    colours: Colours


@dataclass(frozen=True, eq=False)
class Targets:
    """What a click or a lasso selects: the places of `points`."""

    kind: Literal["units", "confusions"]
    points: Floats
    reach: float | None = None
    """In data units; None for a few pixels."""
    tips: Sequence[str] = ()
    moves: Floats | None = None
    """(2, d): what a drag by one along each axis adds to a prototype."""


@dataclass(eq=False, kw_only=True)
class Scene:
    layers: list[Layer] = field(default_factory=list)
    bounds: Bounds = (0, 0, 1, 1)
    equal: bool = False
    """Both axes have one scale."""
    x_label: str | None = None
    """None hides the axis."""
    y_label: str | None = None
    x_ticks: Sequence[tuple[float, str]] | None = None
    y_ticks: Sequence[tuple[float, str]] | None = None
    legend: list[tuple[str, str]] = field(default_factory=list)
    """Names and their colours."""
    scale: Scale | None = None
    caption: str = ""
    message: str = ""
    """Shown in the middle, where there is nothing else to show."""
    targets: Targets | None = None


def around(points: Floats, margin: float = 0.05) -> Bounds:
    finite = points.reshape(-1, 2)[np.isfinite(points).reshape(-1, 2).all(axis=1)]
    if not len(finite):
        return 0, 0, 1, 1
    low, high = finite.min(axis=0).astype(float), finite.max(axis=0).astype(float)
    pad = np.where(high > low, (high - low) * margin, np.maximum(np.abs(high) * 0.05, 0.05))
    return low[0] - pad[0], low[1] - pad[1], high[0] + pad[0], high[1] + pad[1]


def boxes(left: Floats, bottom: Floats | float, right: Floats, top: Floats | float) -> Floats:
    """Outlines for `Shapes`."""
    corners = np.broadcast_arrays(left, bottom, right, bottom, right, top, left, top)
    return np.stack(corners, axis=-1).reshape(-1, 4, 2).astype(np.float64)


def curve(x: Array, y: Array) -> Floats:
    """Points for `Lines`."""
    return np.column_stack([x, y]).astype(np.float64)[None]
