"""A picture as layers in data coordinates, which Qt draws on screen and matplotlib on paper.

Widths and sizes are in screen pixels at the usual font size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints

Colours = Array
"""RGBA, as (n, 4) uint8."""
Bounds = tuple[float, float, float, float]
"""Left, bottom, right, top: the lowest x and y, then the highest."""
Filter = tuple[str, str]
"""The name of a column, and the value that a row must have in it."""

INK, FAINT, PAPER = "ink", "faint", "paper"
"""Colours that follow the theme. Any other is written #rrggbb or #rrggbbaa."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Equal tiles that do not overlap."""

    centres: Floats
    """(n, 2)."""
    corners: Floats
    """(corners, 2), relative to a centre. Opposite sides are parallel."""
    colours: Colours


@dataclass(frozen=True, eq=False)
class Shapes:
    """Filled polygons."""

    outlines: Floats
    """(n, corners, 2)."""
    colours: Colours


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array
    """(rows, columns, 4) uint8, with the first row at the lowest y."""
    bounds: Bounds
    smooth: bool = False


@dataclass(frozen=True, eq=False)
class Lines:
    points: Floats
    """(lines, points of each, 2)."""
    colour: str = INK
    width: float = 1.0
    dashed: bool = False
    solid: bool = False
    """It stays unbroken in greyscale, where dashes stand for colours, as an arrow's head must."""


@dataclass(frozen=True, eq=False)
class Dots:
    points: Floats
    """(n, 2)."""
    colours: Colours | str = INK
    """One for each dot, or one for all."""
    size: float = 4.0
    """The diameter."""
    ringed: bool = False
    """Outlined in ink."""
    hollow: bool = False
    """Only a circle, in the dot's colour."""


@dataclass(frozen=True, eq=False)
class Texts:
    """Labels. One that would cover an earlier one is left out until the user zooms in."""

    points: Floats
    """(n, 2): their centres."""
    texts: Sequence[str]
    colours: Colours | None = None
    """None for ink. A colour is darkened or lightened as far as it must be to be legible."""
    room: Floats | float | None = None
    """The width that each may take, in data units. It shrinks to fit, or is left out."""
    height: float = np.inf
    """The same for the height."""
    backgrounds: Colours | None = None
    """The fill behind each. The text is then black or white, whichever stands out more."""
    overflow: bool = False
    """A text that is too large for its room is written all the same, in small type."""
    size: float = 1.0
    """Relative to the font of the axes."""
    grows_to: float = 0.0
    """A height in data units. Where that is more than `size`, texts grow, to twice at most."""
    lift: float = 0.0
    """How far above its point each is written, in lines."""
    movable: bool = False
    """A text may step up to a line aside, rather than be left out."""
    uniform: bool = False
    """All take the size at which the longest fits. Otherwise only small numbers might be seen."""
    elided: bool = False
    """A long text that lacks room loses its last words, and ends in an ellipsis."""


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
    """The things in a scene that the user can point at."""

    kind: Literal["units", "confusions", "rows"] | None
    """What a click or a lasso selects. With None they only show their tips."""
    points: Floats
    """(n, 2)."""
    corners: Floats | None = None
    """(corners, 2): the cell around each point. Without it, a target is a dot."""
    tips: Sequence[str] = ()
    """What the readout says of each."""
    moves: Floats | None = None
    """(2, d): what a drag by one along each axis adds to a prototype."""
    ids: Ints | None = None
    """The unit, cell or row that each point stands for; by default its index."""
    voronoi: bool = False
    """A click that hits nothing else goes to the nearest of these points."""
    panels: Sequence[Filter] = ()
    """For small multiples, the rows that each shows. The points are listed panel by panel."""


@dataclass(eq=False, kw_only=True)
class Scene:
    layers: list[Layer] = field(default_factory=list)
    """Drawn in order, the last on top."""
    bounds: Bounds = (0, 0, 1, 1)
    equal: bool = False
    """Distances are drawn on one scale in all directions."""
    aspect: float = 1.0
    """With `equal`: how many units of y are as long as one unit of x."""
    reversed_axes: bool = False
    """x grows to the left and y downwards, as on a vowel chart."""
    x_label: str | None = None
    """None hides the axis."""
    y_label: str | None = None
    x_ticks: Sequence[tuple[float, str]] | None = None
    """Positions and names, in place of numbers."""
    y_ticks: Sequence[tuple[float, str]] | None = None
    legend: list[tuple[str, str]] = field(default_factory=list)
    """Names and colours. An entry looks like the Lines or Dots that are drawn in its colour."""
    scale: Scale | None = None
    caption: str = ""
    scored: str = ""
    """A sentence on what was scored. It is left out where a table of the scores says the same."""
    message: str = ""
    """Shown in the middle, where there is nothing else to show."""
    targets: Targets | None = None
    row_targets: Targets | None = None
    """The rows of a scatter plot, which lie under `targets`."""
    tiled_shape: float | None = None
    """For panels that draw their own frames: the whole picture's height over its width on paper."""
    caveats: tuple[str, ...] = ()
    """The sentences of the caption that a figure prints even if it is to have no caption."""
    table: Sequence[Sequence[object]] = ()
    """The numbers that the picture shows, for export. The first line has the headings."""

    def mark_model_labelled(self) -> None:
        self.add_caveat("The labels are model-labelled.")

    def add_caveat(self, sentence: str) -> None:
        self.caveats += (sentence,)
        self.caption = f"{self.caption} {sentence}".strip()

    @property
    def full_caption(self) -> str:
        """For a picture that stands alone."""
        return f"{self.scored} {self.caption}".strip()

    @property
    def shape(self) -> float | None:
        """Height over width, for a scene with equal scales."""
        left, bottom, right, top = self.bounds
        if self.equal:
            return float((top - bottom) / (right - left) / self.aspect)
        return None


class LegendEntry(NamedTuple):
    name: str
    colour: str
    sample: Lines | Dots | None
    """The layer whose style the entry copies; None for a plain swatch."""


def legend_entries(scene: Scene) -> list[LegendEntry]:
    samples: dict[str, Lines | Dots] = {}
    for layer in scene.layers:
        if isinstance(layer, Lines):
            samples[layer.colour] = layer
        elif isinstance(layer, Dots) and isinstance(layer.colours, str):
            samples.setdefault(layer.colours, layer)
    return [LegendEntry(name, colour, samples.get(colour)) for name, colour in scene.legend]


def around(points: Floats, margin: float = 0.05) -> Bounds:
    """The bounds of the finite (..., 2) points, plus a fraction of their range on each side."""
    finite = points.reshape(-1, 2)[np.isfinite(points).reshape(-1, 2).all(axis=1)]
    if not len(finite):
        return 0, 0, 1, 1
    low = finite.min(axis=0).astype(float)
    high = finite.max(axis=0).astype(float)
    pad = np.where(high > low, (high - low) * margin, np.maximum(np.abs(high) * 0.05, 0.05))
    return low[0] - pad[0], low[1] - pad[1], high[0] + pad[0], high[1] + pad[1]


def boxes(left: Floats, bottom: Floats | float, right: Floats, top: Floats | float) -> Floats:
    """Rectangles as (n, 4, 2) outlines for `Shapes`."""
    corners = np.broadcast_arrays(left, bottom, right, bottom, right, top, left, top)
    return np.stack(corners, axis=-1).reshape(-1, 4, 2).astype(np.float64)


def curve(x: Array, y: Array) -> Floats:
    """One line as (1, n, 2) points for `Lines`."""
    return np.column_stack([x, y]).astype(np.float64)[None]
