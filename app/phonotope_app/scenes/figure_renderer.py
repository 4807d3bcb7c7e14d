"""Draws a scene with matplotlib. Lengths are in points unless they are said to be in inches."""

import textwrap
from collections.abc import Sequence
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
_POINTS_PER_INCH, _MILLIMETRES_PER_INCH = 72, 25.4
_POINTS_PER_PIXEL = 0.55
"""At the usual font size of 8 points; lines and dots grow with larger text."""
_SMALLEST_TEXT = 4.0
_DASHES = ("-", "--", ":", "-.")


@lru_cache(maxsize=16384)
def _text_width(text: str) -> float:
    """At font size 1."""
    font = FontProperties(size=100)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 100


class FigureRenderer:
    """The arguments after the scene are the fields of `figure.Style`."""

    def __init__(
        self, scene: Scene, *, width: float, font: float, dpi: int, greyscale: bool, caption: bool
    ) -> None:
        if scene.message:
            raise InputError(f"There is nothing to draw. {scene.message}")
        self._scene, self._font, self._greyscale = scene, font, greyscale
        self._pixel = _POINTS_PER_PIXEL * max(1, font / 8)
        width *= _POINTS_PER_INCH / _MILLIMETRES_PER_INCH
        lines = scene.full_caption.splitlines() if caption else []
        letters = max(10, int(width / (0.56 * font)))
        self._caption = [part for line in lines for part in textwrap.wrap(line, letters)]
        longest = max((_text_width(name) for name, _ in scene.legend), default=0)
        self._legend_columns = max(1, int(width / ((longest + 3.1) * font)))
        legend_lines = -(-len(scene.legend) // self._legend_columns)
        beside = font * (5 * (scene.scale is not None) + 4 * (scene.y_label is not None))
        under = font * (1.25 * len(self._caption) + 1.5 * legend_lines + 3.5 * bool(scene.x_label))
        shape = 1.0 if scene.x_ticks and scene.y_ticks else 0.72
        shape = shape if scene.shape is None else float(np.clip(scene.shape, 0.15, 1.5))
        height = max(width - beside, width / 3) * shape + under + font
        size = width / _POINTS_PER_INCH, height / _POINTS_PER_INCH
        self._figure: Any = Figure(size, dpi, layout="constrained")
        direction = -1 if scene.reversed_axes else 1
        limits = {"xlim": scene.bounds[::2][::direction], "ylim": scene.bounds[1::2][::direction]}
        self._axes: Any = self._figure.add_subplot(**limits)
        self._axes.set_autoscale_on(False)

    def render(self) -> Any:
        """The matplotlib figure."""
        scene, axes = self._scene, self._axes
        if scene.equal:
            axes.set_aspect(1 / scene.aspect)
        for axis, title in ((axes.xaxis, scene.x_label), (axes.yaxis, scene.y_label)):
            axis.set_visible(title is not None)
            axis.set_label_text(title or "")
        axes.tick_params(width=0.5, length=2)
        axes.set_frame_on(scene.x_label is not None)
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
        box, points = self._axes.bbox, _POINTS_PER_INCH / self._figure.dpi
        return box.width * points, box.height * points

    def _fit_ticks(self) -> None:
        scene, (width, height) = self._scene, self._extent()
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
        length = length / 2 if two_lines else length if horizontal and not turned else 1.05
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

    def _dashes(self, lines: Lines) -> Any:
        """Without colour, series differ in their dashes."""
        if self._greyscale and lines.colour in palette.SERIES:
            return _DASHES[palette.SERIES.index(lines.colour) % len(_DASHES)]
        return "--" if lines.dashed else "-"

    def _legend_handle(self, entry: LegendEntry) -> Line2D:
        colour, sample = self._colour(entry.colour), entry.sample
        if isinstance(sample, Lines):
            width = max(1.5, sample.width) * self._pixel
            return Line2D([], [], color=colour, linestyle=self._dashes(sample), linewidth=width)
        fill: Any = "none" if sample and sample.hollow else "full"
        marker, size = "o" if sample else "s", 0.7 * self._font
        return Line2D([], [], color=colour, ls="", marker=marker, markersize=size, fillstyle=fill)

    def _add_legend(self) -> None:
        """With the colour bar and the caption."""
        if scale := self._scene.scale:
            ramp = ListedColormap(
                self._colours(palette.blended(scale.colours, np.array([255] * 4)))
            )
            shades = ScalarMappable(Normalize(scale.low, scale.high), ramp)
            bar = self._figure.colorbar(
                shades, ax=self._axes, label=scale.label, shrink=0.8, aspect=25, pad=0.03
            )
            bar.ax.tick_params(width=0.5, length=2)
        if entries := legend_entries(self._scene):
            self._figure.legend(
                [self._legend_handle(entry) for entry in entries],
                [entry.name for entry in entries],
                loc="outside upper center",
                ncols=self._legend_columns,
                frameon=False,
                handlelength=1.5,
                handletextpad=0.4,
                columnspacing=1.0,
                borderpad=0,
            )
        if self._caption:
            self._figure.supxlabel("\n".join(self._caption), fontsize=self._font)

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
                properties |= {"colors": [self._colour(layer.colour)], "capstyle": "round"}
                axes.add_collection(
                    LineCollection(list(layer.points), zorder=order, **properties), False
                )
            case Dots() if len(layer.points):
                self._add_dots(layer, order)
            case Texts() if len(layer.texts):
                self._add_texts(layer, order)

    def _add_dots(self, layer: Dots, order: float) -> None:
        one = layer.colours
        colours = [self._colour(one)] if isinstance(one, str) else self._colours(one)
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

    def _add_texts(self, layer: Texts, order: float) -> None:
        axes, (width, height) = self._axes, self._extent()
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
