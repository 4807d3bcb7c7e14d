"""Scenes as figures for papers and slides."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.charts import palette
from phonotope.charts.scene import (
    FAINT,
    INK,
    PAPER,
    Cells,
    Colours,
    Dots,
    Layer,
    Lines,
    Picture,
    Scene,
    Shapes,
    Texts,
)
from phonotope.errors import InputError
from phonotope.plugin.params import param, parameters
from phonotope.system.outputs import FIGURE, writing_output

FORMATS = (".pdf", ".svg", ".png")
ANIMATION = ".gif"
_ON_PAPER = {INK: "#000000", FAINT: "#999999", PAPER: "#ffffff"}
_POINTS_PER_PIXEL = 0.55
_SMALLEST_POINTS = 3.0
_DASHES = ("-", "--", ":", "-.")


@parameters
class Style:
    width: float = param(85.0, "The figure's width in millimetres.", low=30, high=600)
    font: float = param(8.0, "The size of its text, in points.", low=4, high=40)
    dpi: int = param(300, "Dots per inch, for PNG and animations.", low=30, high=1200)
    greyscale: bool = param(False, "Use no colour.")
    caption: bool = param(False, "Write the view's caption beneath.")


def figure_bytes(scene: Scene, style: Style, suffix: str) -> bytes:
    import matplotlib

    settings: Any = {"font.size": style.font, "text.parse_math": False, "pdf.fonttype": 42}
    with matplotlib.rc_context(settings | {"axes.linewidth": 0.5, "svg.hashsalt": "phonotope"}):
        _Sheet(scene, style).finished().savefig(file := io.BytesIO(), format=suffix[1:].lower())
    return file.getvalue()


def save_figure(scene: Scene, style: Style, path: Path, overwrite: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"A figure's name ends in {', '.join(FORMATS)}, and {path.name} does not.")
    with writing_output(path, FIGURE, overwrite=overwrite) as temporary:
        temporary.write_bytes(figure_bytes(scene, style, path.suffix))


def save_animation(
    scenes: Iterable[Scene], style: Style, path: Path, overwrite: bool = False
) -> None:
    from PIL import Image

    if path.suffix.lower() != ANIMATION:
        raise InputError(f"An animation's name ends in {ANIMATION}, and {path.name} does not.")

    frames = [Image.open(io.BytesIO(figure_bytes(each, style, ".png"))) for each in scenes]
    first, *others = (each.convert("RGB").resize(frames[-1].size) for each in frames)
    with writing_output(path, FIGURE, overwrite=overwrite) as temporary:
        durations = [120] * len(others) + [2000]
        first.save(
            temporary, "GIF", save_all=True, append_images=others, duration=durations, loop=0
        )


class _Sheet:
    def __init__(self, scene: Scene, style: Style) -> None:
        from matplotlib.figure import Figure

        if scene.message:
            raise InputError(f"There is nothing to draw. {scene.message}")
        self._scene, self._style, width = scene, style, style.width / 25.4
        left, bottom, right, top = scene.bounds
        shape = np.clip((top - bottom) / (right - left), 0.15, 1.5) if scene.equal else 0.7
        shape = 0.95 if scene.x_ticks and scene.y_ticks else shape
        letters = int(width * 72 / (0.56 * style.font))
        self._caption = textwrap.wrap(scene.caption, letters) if style.caption else []
        longest = max((len(name) for name, _ in scene.legend), default=0)
        self._across = max(1, letters // (longest + 7))
        lines = len(self._caption) + 1.4 * -(-len(scene.legend) // self._across)
        height = width * shape * (0.84 if scene.scale else 1) + lines * 1.25 * style.font / 72
        self._figure: Any = Figure((width, height), style.dpi, layout="constrained")
        self._axes: Any = self._figure.add_subplot(xlim=(left, right), ylim=(bottom, top))

    def finished(self) -> Any:
        scene, axes = self._scene, self._axes
        if scene.equal:
            axes.set_aspect("equal")
        for axis, label, ticks in (
            (axes.xaxis, scene.x_label, scene.x_ticks),
            (axes.yaxis, scene.y_label, scene.y_ticks),
        ):
            axis.set_visible(label is not None)
            axis.set_label_text(label or "")
            if ticks is not None:
                size = min(self._style.font, 1.7 * self._style.width / max(1, len(ticks)))
                axis.set_ticks([at for at, _ in ticks], [text for _, text in ticks], fontsize=size)
        axes.tick_params(width=0.5, length=2)
        axes.set_frame_on(scene.x_label is not None)
        self._add_keys()
        self._figure.draw_without_rendering()  # Texts are fitted to the axes' final size.
        for order, layer in enumerate(scene.layers):
            self._add(layer, order / 1000)
        return self._figure

    def _tints(self, colours: Colours) -> Any:
        if self._style.greyscale:
            colours = colours.copy()
            colours[..., :3] = 255 * palette.lightness(colours)[..., None]
        return colours / 255

    def _tint(self, colour: str) -> Any:
        return self._tints(palette.rgba([_ON_PAPER.get(colour, colour)]))[0]

    def _dash(self, colour: str) -> str:
        """Without colour, series differ in their dashes."""
        grey = self._style.greyscale and colour in palette.SERIES
        return _DASHES[palette.SERIES.index(colour) % len(_DASHES) if grey else 0]

    def _add_keys(self) -> None:
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import ListedColormap, Normalize
        from matplotlib.lines import Line2D

        scene = self._scene
        if scale := scene.scale:
            ramp = ListedColormap(self._tints(scale.colours))
            shades = ScalarMappable(Normalize(scale.low, scale.high), ramp)
            self._figure.colorbar(shades, ax=self._axes, label=scale.label, shrink=0.7, aspect=25)
        drawn = {layer.colour for layer in scene.layers if isinstance(layer, Lines)}
        keys = [
            Line2D(
                [],
                [],
                color=self._tint(c),
                ls=self._dash(c) if c in drawn else "",
                marker="" if c in drawn else "s",
            )
            for _, c in scene.legend
        ]
        if keys:
            names, place = [name for name, _ in scene.legend], "outside upper center"
            self._figure.legend(keys, names, loc=place, ncols=self._across, frameon=False)
        if self._caption:
            self._figure.supxlabel("\n".join(self._caption), fontsize=self._style.font)

    def _add(self, layer: Layer, order: float) -> None:
        from matplotlib.collections import LineCollection, PolyCollection

        axes = self._axes
        match layer:
            case Cells() | Shapes():
                tiled = isinstance(layer, Cells)
                outlines: Any = (
                    layer.centres[:, None] + layer.corners
                    if isinstance(layer, Cells)
                    else layer.outlines
                )
                # An edge in the cell's own colour closes the seams that viewers leave.
                seam: Any = {"edgecolors": "face", "linewidths": 0.2 * tiled, "zorder": order}
                axes.add_collection(
                    PolyCollection(outlines, facecolors=self._tints(layer.colours), **seam), False
                )
            case Picture():
                left, bottom, right, top = layer.bounds
                how = {"origin": "lower", "aspect": axes.get_aspect(), "zorder": order}
                how["interpolation"] = "bilinear" if layer.smooth else "none"
                axes.imshow(self._tints(layer.pixels), extent=(left, right, bottom, top), **how)
            case Lines():
                dash = "--" if layer.dashed else self._dash(layer.colour)
                how = {"linewidths": layer.width * _POINTS_PER_PIXEL, "linestyles": dash}
                lines = LineCollection(
                    list(layer.points), colors=[self._tint(layer.colour)], zorder=order, **how
                )
                axes.add_collection(lines, False)
            case Dots():
                size, tints = (layer.size * _POINTS_PER_PIXEL) ** 2, self._tints(layer.colours)
                ring = {"edgecolors": "black", "linewidths": 0.5 * layer.ringed}
                axes.scatter(*layer.points.T, s=size, facecolors=tints, zorder=order, **ring)
            case Texts():
                self._write(layer, order)

    def _write(self, layer: Texts, order: float) -> None:
        left, _, right, _ = self._scene.bounds
        points_per_unit = self._axes.bbox.width * 72 / self._style.dpi / (right - left)
        sizes: Sequence[float] = [self._style.font] * len(layer.texts)
        if layer.room is not None:
            widths = [0.62 * max(1.6, len(text)) for text in layer.texts]
            sizes = np.minimum(
                self._style.font, layer.room * points_per_unit / np.array(widths)
            ).tolist()
        for place, ((x, y), text) in enumerate(zip(layer.points, layer.texts, strict=True)):
            if text and sizes[place] >= _SMALLEST_POINTS:
                colour = "black" if layer.colours is None else self._tints(layer.colours[place])
                how = {"ha": "center", "va": "center", "clip_on": True, "in_layout": False}
                self._axes.text(x, y, text, size=sizes[place], color=colour, zorder=order, **how)
