"""Draws a scene with matplotlib. Lengths are in points unless they are said to be in inches."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path

from phonotope.charts import palette
from phonotope.charts.labels import LabelPlacer, thinned
from phonotope.charts.scene import (
    FAINT,
    INK,
    PAPER,
    Cells,
    Colours,
    Dots,
    Layer,
    LegendEntry,
    Lines,
    Picture,
    Scene,
    Shapes,
    Texts,
    legend_entries,
)
from phonotope.errors import InputError

_THEME = {INK: "#000000", FAINT: "#878787", PAPER: "#ffffff"}
_POINTS_PER_INCH = 72
_MILLIMETRES_PER_INCH = 25.4
_POINTS_PER_PIXEL = 0.55
"""At the usual font size of 8 points; lines and dots grow with larger text."""
_SMALLEST_TEXT = 4.0
_DARKENING = 0.5
"""The grey of a light colour is too faint for a thin line."""
_DASHES: tuple[Any, ...] = ("-", (0, (4, 2.5)), (0, (0.6, 2)), (0, (6, 2, 0.6, 2)), (0, (9, 3)))
_MARKERS = tuple(zip("o^so^sDD", (True, False) * 4, strict=True))
"""For greyscale: shapes, and whether each is filled."""


@lru_cache(maxsize=16384)
def _text_width(text: str) -> float:
    """At font size 1."""
    font = FontProperties(size=100)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 100


def _groups_told_by_colour(scene: Scene) -> dict[bytes, int]:
    """The number of each legend entry, by its RGB bytes, if only colour tells a few groups apart.

    In greyscale these get shapes and dashes of their own, since their greys are nearly equal.
    """
    colours = [bytes.fromhex(colour[1:7]) for _, colour in scene.legend if colour not in _THEME]
    has_coloured_dots = any(
        isinstance(layer, Dots) and not isinstance(layer.colours, str) for layer in scene.layers
    )
    has_areas = any(isinstance(layer, Cells | Shapes | Picture) for layer in scene.layers)
    if has_areas or not has_coloured_dots or len(colours) > len(_MARKERS):
        return {}
    return {colour: number for number, colour in enumerate(colours)}


class _NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


class FigureRenderer:
    """Draws on the caller's `axes`, or with None on a new figure that is sized to the scene.

    The other arguments are the fields of `figure.Style`.
    """

    def __init__(
        self,
        scene: Scene,
        axes: Any = None,
        *,
        width: float,
        font: float,
        dpi: int,
        greyscale: bool,
        caption: bool,
    ) -> None:
        if scene.message:
            raise InputError(f"There is nothing to draw. {scene.message}")
        self._scene = scene
        self._font = font
        self._greyscale = greyscale
        self._groups = _groups_told_by_colour(scene) if greyscale else {}
        self._pixel = _POINTS_PER_PIXEL * max(1, font / 8)
        self._owns_figure = axes is None
        if self._owns_figure:
            width *= _POINTS_PER_INCH / _MILLIMETRES_PER_INCH
        else:
            width = axes.bbox.width * _POINTS_PER_INCH / axes.figure.dpi
        lines = scene.full_caption.splitlines() if caption else scene.caveats
        letters = max(10, int(width / (0.56 * font)))
        self._caption = [part for line in lines for part in textwrap.wrap(line, letters)]
        longest = max((_text_width(name) for name, _ in scene.legend), default=0)
        self._handle_length = 3.2 if self._groups else 1.5
        self._legend_columns = max(1, int(width / ((longest + self._handle_length + 1.6) * font)))
        legend_lines = -(-len(scene.legend) // self._legend_columns)
        beside = font * (5 * (scene.scale is not None) + 4 * (scene.y_label is not None))
        under = font * (1.25 * len(self._caption) + 1.5 * legend_lines + 3.5 * bool(scene.x_label))
        shape = 1.0 if scene.x_ticks and scene.y_ticks else 0.72
        shape = shape if scene.shape is None else float(np.clip(scene.shape, 0.15, 1.5))
        shape = scene.tiled_shape or shape
        height = max(width - beside, width / 3) * shape + under + font
        size = width / _POINTS_PER_INCH, height / _POINTS_PER_INCH
        if self._owns_figure:
            axes = _NotebookFigure(size, dpi, layout="constrained").add_subplot()
        self._axes: Any = axes
        self._figure: Any = axes.figure.figure  # The whole figure, if they lie in a subfigure.
        direction = -1 if scene.reversed_axes else 1
        axes.set(xlim=scene.bounds[::2][::direction], ylim=scene.bounds[1::2][::direction])
        self._axes.set_autoscale_on(False)

    def render(self) -> Any:
        """The matplotlib figure."""
        scene, axes = self._scene, self._axes
        if scene.equal:
            axes.set_aspect(1 / scene.aspect)
        for axis, title in ((axes.xaxis, scene.x_label), (axes.yaxis, scene.y_label)):
            axis.set_visible(title is not None)
            axis.set_label_text(title or "")
        axes.tick_params(width=0.5, length=0 if scene.tiled_shape else 2, labelsize=self._font)
        axes.set_frame_on(scene.x_label is not None and scene.tiled_shape is None)
        self._add_legend()
        # Ticks and texts are fitted to the size that the axes have once all else is laid out.
        for _ in range(2 if scene.x_ticks or scene.y_ticks else 1):
            self._figure.draw_without_rendering()
            self._fit_ticks()
        self._figure.draw_without_rendering()
        ink, paper = palette.rgba([_THEME[INK], _THEME[PAPER]])
        sizes = min(self._font, max(_SMALLEST_TEXT, 0.5 * self._font)), self._font
        self._placer = LabelPlacer(self._extent(), _text_width, sizes, ink, paper)
        for order, layer in enumerate(scene.layers):
            self._add(layer, order / 1000)
        return self._figure

    def _extent(self) -> tuple[float, float]:
        """The width and height of the axes."""
        box = self._axes.bbox
        points = _POINTS_PER_INCH / self._figure.dpi
        return box.width * points, box.height * points

    def _fit_ticks(self) -> None:
        scene = self._scene
        (width, height) = self._extent()
        left, bottom, right, top = scene.bounds
        if scene.x_ticks is not None:
            self._set_ticks(self._axes.xaxis, scene.x_ticks, width / (right - left), True)
        if scene.y_ticks is not None:
            self._set_ticks(self._axes.yaxis, scene.y_ticks, height / (top - bottom), False)
        if scene.x_label:
            # Wrapped, since the title of a chart of scores names the data.
            letters = max(12, int(width / (0.5 * self._font)))
            self._axes.xaxis.set_label_text(textwrap.fill(scene.x_label, letters))

    def _set_ticks(
        self, axis: Any, ticks: Sequence[tuple[float, str]], scale: float, horizontal: bool
    ) -> None:
        """Names short of room shrink, then take two lines or turn upright, then are thinned."""
        positions = [value * scale for value, _ in ticks]
        gap = float(np.diff(np.sort(positions)).min(initial=np.inf))
        length = max((_text_width(name) for _, name in ticks), default=0) + 0.3
        crowded = horizontal and gap / length < 0.7 * self._font
        two_lines = crowded and 2 * gap / length >= max(_SMALLEST_TEXT, 0.55 * self._font)
        turned = crowded and not two_lines
        if two_lines:
            length = length / 2
        else:
            length = length if horizontal and not turned else 1.05
        size = min(self._font, max(_SMALLEST_TEXT, gap / length))
        kept = [ticks[index] for index in thinned(positions, [0.99 * size * length] * len(ticks))]
        names = [f"\n{name}" if two_lines and at % 2 else name for at, (_, name) in enumerate(kept)]
        rotation = 90 if turned else 0
        axis.set_ticks([value for value, _ in kept], names, fontsize=size, rotation=rotation)

    def _colours(self, colours: Colours) -> Any:
        if self._greyscale:
            colours = colours.copy()
            colours[..., :3] = 255 * palette.lightness(colours)[..., None]
        return colours / 255

    def _colour(self, colour: str) -> Any:
        return self._colours(palette.rgba([_THEME.get(colour, colour)]))[0]

    def _group_of(self, colour: str) -> int | None:
        if colour in _THEME:
            return None
        return self._groups.get(bytes.fromhex(colour[1:7]))

    def _line_colour(self, colour: str) -> Any:
        grey = self._colour(colour)
        if self._group_of(colour) is not None:
            grey[:3] = 0
        elif self._greyscale and colour not in _THEME:
            grey[:3] *= _DARKENING
        return grey

    def _dashes(self, lines: Lines) -> Any:
        """Without colour, series differ in their dashes."""
        group = self._group_of(lines.colour)
        if lines.solid:
            return "-"
        if group is not None:
            return _DASHES[group % len(_DASHES)]
        if self._greyscale and lines.colour in palette.SERIES:
            return _DASHES[palette.SERIES.index(lines.colour) % len(_DASHES)]
        return "--" if lines.dashed else "-"

    def _legend_handle(self, entry: LegendEntry) -> Line2D:
        colour = self._colour(entry.colour)
        sample = entry.sample
        group = self._group_of(entry.colour)
        if group is not None:
            lines = (layer for layer in self._scene.layers if isinstance(layer, Lines))
            has_lines = any(self._group_of(layer.colour) == group for layer in lines)
            shape, filled = _MARKERS[group]
            handle = Line2D([], [], color="black", marker=shape, markersize=0.5 * self._font)
            handle.set(markeredgewidth=0.6, markerfacecolor="black" if filled else "white")
            handle.set(linewidth=0.8, linestyle=_DASHES[group % len(_DASHES)] if has_lines else "")
            return handle
        if isinstance(sample, Lines):
            width = max(1.5, sample.width) * self._pixel
            colour = self._line_colour(entry.colour)
            return Line2D([], [], color=colour, linestyle=self._dashes(sample), linewidth=width)
        fill: Any = "none" if sample and sample.hollow else "full"
        marker = "o" if sample else "s"
        size = 0.7 * self._font
        return Line2D([], [], color=colour, ls="", marker=marker, markersize=size, fillstyle=fill)

    def _add_legend(self) -> None:
        """With the colour bar and the caption."""
        scale = self._scene.scale
        if scale:
            ramp = ListedColormap(
                self._colours(palette.blended(scale.colours, np.array([255] * 4)))
            )
            shades = ScalarMappable(Normalize(scale.low, scale.high), ramp)
            bar = self._figure.colorbar(
                shades, ax=self._axes, label=scale.label, shrink=0.8, aspect=25, pad=0.03
            )
            bar.ax.tick_params(width=0.5, length=2)
        entries = legend_entries(self._scene)
        if entries:
            holder = self._figure
            place: dict[str, Any] = {"loc": "outside upper center"}
            if not self._owns_figure:
                holder = self._axes
                place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
            holder.legend(
                [self._legend_handle(entry) for entry in entries],
                [entry.name for entry in entries],
                **place,
                ncols=self._legend_columns,
                frameon=False,
                handlelength=self._handle_length,
                handletextpad=0.4,
                columnspacing=1.0,
                borderpad=0,
            )
        caption = "\n".join(self._caption)
        if caption and self._owns_figure:
            self._figure.supxlabel(caption, fontsize=self._font)
        elif caption:
            beneath = 0, -(3.5 if self._scene.x_label else 0.5) * self._font
            place = {"xycoords": "axes fraction", "textcoords": "offset points"}
            self._axes.annotate(caption, (0.5, 0), beneath, ha="center", va="top", **place)

    def _add(self, layer: Layer, order: float) -> None:
        axes = self._axes
        match layer:
            case Cells():
                # An edge in the cell's own colour closes the seams that viewers leave.
                colours = self._colours(palette.blended(layer.colours, np.array([255] * 4)))
                outlines: Any = layer.centres[:, None] + layer.corners
                properties: Any = {"edgecolors": "face", "linewidths": 0.2, "zorder": order}
                axes.add_collection(
                    PolyCollection(outlines, facecolors=colours, **properties), False
                )
            case Shapes():
                properties = {
                    "facecolors": self._colours(layer.colours),
                    "linewidths": 0,
                    "zorder": order,
                }
                axes.add_collection(PolyCollection(list(layer.outlines), **properties), False)
            case Picture():
                left, bottom, right, top = layer.bounds
                properties = {"origin": "lower", "aspect": axes.get_aspect(), "zorder": order}
                properties["interpolation"] = "bilinear" if layer.smooth else "none"
                axes.imshow(
                    self._colours(layer.pixels), extent=(left, right, bottom, top), **properties
                )
            case Lines():
                properties = {
                    "linewidths": layer.width * self._pixel,
                    "linestyles": self._dashes(layer),
                }
                properties |= {"colors": [self._line_colour(layer.colour)], "capstyle": "round"}
                axes.add_collection(
                    LineCollection(list(layer.points), zorder=order, **properties), False
                )
            case Dots() if len(layer.points):
                self._add_dots(layer, order)
            case Texts() if len(layer.texts):
                self._add_texts(layer, order)

    def _add_dots(self, layer: Dots, order: float) -> None:
        one = layer.colours
        if self._groups and not isinstance(one, str) and not layer.hollow:
            ungrouped = np.ones(len(one), dtype=bool)
            for colour, group in self._groups.items():
                own = (one[:, :3] == tuple(colour)).all(axis=1)
                ungrouped &= ~own
                self._add_markers(replace(layer, points=layer.points[own]), one[own], group, order)
            layer = replace(layer, points=layer.points[ungrouped])
            one = one[ungrouped]
        if isinstance(one, str):
            colours = [self._colour(one)]
        else:
            colours = self._colours(one)
        ring = 1.2 * self._pixel if layer.ringed else 0
        properties = {"facecolors": colours, "edgecolors": "black", "linewidths": ring}
        if layer.hollow:
            properties = {
                "facecolors": "none",
                "edgecolors": colours,
                "linewidths": 2 * self._pixel,
            }
        self._axes.scatter(
            *layer.points.T, s=(layer.size * self._pixel) ** 2, zorder=order, **properties
        )

    def _add_markers(self, layer: Dots, colours: Colours, group: int, order: float) -> None:
        """One group's dots in greyscale. They keep their opacity."""
        shape, filled = _MARKERS[group]
        black = colours * (0, 0, 0, 1 / 255)
        size = (1.25 if layer.ringed else 0.9) * layer.size * self._pixel
        properties: dict[str, Any] = {"facecolors": black, "linewidths": 0}
        if not filled:
            fill = "white" if layer.ringed else "none"
            width = (1.3 if layer.ringed else 0.7) * self._pixel
            properties = {"facecolors": fill, "edgecolors": black, "linewidths": width}
        self._axes.scatter(*layer.points.T, s=size**2, marker=shape, zorder=order, **properties)

    def _add_texts(self, layer: Texts, order: float) -> None:
        axes = self._axes
        (width, height) = self._extent()
        fractions = axes.transLimits.transform(layer.points)
        points = np.column_stack([fractions[:, 0] * width, (1 - fractions[:, 1]) * height])
        scale = np.array([width, height]) / np.ptp(np.reshape(self._scene.bounds, (2, 2)), axis=0)
        properties: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "in_layout": False,
            "zorder": order,
        }
        for label in self._placer.place(layer, points, scale):
            colour, halo = self._colours(np.array([label.colour, label.halo or label.colour], "u1"))
            x, y = label.x / width, 1 - label.y / height
            text = axes.text(x, y, label.text, size=label.size, color=colour, **properties)
            text.set_transform(axes.transAxes)
            if label.halo is not None:
                text.set_path_effects([withStroke(linewidth=3 * self._pixel, foreground=halo)])
