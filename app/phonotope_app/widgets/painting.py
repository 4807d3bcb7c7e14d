"""Paints a scene's layers with QPainter, in pixels."""

from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QFontMetricsF,
    QImage,
    QPainter,
    QPainterPath,
    QPalette,
    QPen,
    QPolygonF,
    QTransform,
)

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.charts import palette
from phonotope.charts.labels import LabelPlacer
from phonotope.charts.scene import (
    FAINT,
    INK,
    PAPER,
    Cells,
    Dots,
    Layer,
    Lines,
    Picture,
    Shapes,
    Texts,
)

SMALLEST_TEXT = 9
"""In pixels. A label that would have to be smaller is left out."""
_MAX_POLYGONS, _MAX_RASTER_RADIUS = 150, 100
"""More cells are drawn as one image, unless each reaches farther than this many pixels."""
_MAX_SMOOTHED_POINTS = 1500
_USUAL_TEXT = 13
_ANTIALIASED = QPainter.RenderHint.Antialiasing

Theme = Mapping[str, QColor]


def theme_of(colours: QPalette) -> Theme:
    ink, paper = colours.text().color(), colours.base().color()
    return {INK: ink, PAPER: paper, FAINT: QColor(135, 135, 135)}


def colour_of(name: str, theme: Theme) -> QColor:
    if name in theme:
        return theme[name]
    return QColor(*palette.rgba([name])[0].tolist())


def _polygon(points: Floats) -> QPolygonF:
    polygon: QPolygonF = pg.functions.create_qpolygonf(len(points))
    if len(points):  # An empty one has no memory to write to.
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = points
    return polygon


def image_of(pixels: Array) -> QImage:
    """From (rows, columns, 4) RGBA bytes."""
    rows, columns = pixels.shape[:2]
    held = np.ascontiguousarray(pixels)
    return QImage(held.data, columns, rows, 4 * columns, QImage.Format.Format_RGBA8888).copy()


@lru_cache(maxsize=12)
def _cell_index(centres: bytes, corners: bytes, width: int, height: int) -> Ints:
    """Each pixel's cell, or -1. With it, a new frame is one lookup and no polygons."""
    middles = np.frombuffer(centres, np.float32).reshape(-1, 2)
    outline = np.frombuffer(corners, np.float32).reshape(-1, 2)
    reach = np.ceil(np.abs(outline).max(axis=0)).astype(int)
    x, y = (
        np.floor(middles[:, axis, None]).astype(np.int32) + np.arange(-size, size + 1, dtype="i4")
        for axis, size in enumerate(reach)
    )
    gap_x, gap_y = (np.float32(v + 0.5) - middles[:, axis, None] for axis, v in enumerate((x, y)))
    inside = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    # Opposite sides are parallel, so half of them will do.
    for a, b in pairwise(outline[: len(outline) // 2 + 1]):
        across = gap_x[:, None] * (b[1] - a[1]) - gap_y[:, :, None] * (b[0] - a[0])
        inside &= np.abs(across) <= 1.002 * abs(a[0] * b[1] - a[1] * b[0])
    index = np.full(width * height, -1, np.int32)
    cells = np.broadcast_to(np.arange(len(middles), dtype="i4")[:, None, None], inside.shape)
    index[(y[:, :, None] * width + x[:, None])[inside]] = cells[inside]
    return index.reshape(height, width)


def _font(family: str, size: int) -> QFont:
    font = QFont()  # The application's, with its features.
    font.setFamily(family)
    font.setPixelSize(size)
    return font


@lru_cache(maxsize=16384)
def _text_width(family: str, text: str) -> float:
    """At font size 1."""
    return QFontMetricsF(_font(family, 100)).horizontalAdvance(text) / 100


@lru_cache(maxsize=4096)
def _text_image(
    text: str,
    family: str,
    size: int,
    colour: tuple[int, ...],
    halo: tuple[int, ...] | None,
    ratio: float,
) -> QImage:
    """Copying an image is several times as fast as laying the text out again."""
    font = _font(family, size)
    metrics = QFontMetricsF(font)
    extent = metrics.horizontalAdvance(text) + 6, metrics.height() + 4
    image = QImage(
        round(extent[0] * ratio),
        round(extent[1] * ratio),
        QImage.Format.Format_ARGB32_Premultiplied,
    )
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    origin = QPointF(3, round(2 + metrics.ascent()))
    with QPainter(image) as painter:
        if halo is not None:
            (outline := QPainterPath()).addText(origin, font, text)
            painter.setRenderHint(_ANTIALIASED)
            painter.strokePath(outline, QPen(QColor(*halo), 3.5, j=Qt.PenJoinStyle.RoundJoin))
        painter.setFont(font)
        painter.setPen(QColor(*colour))
        painter.drawText(origin, text)
    return image


@lru_cache(maxsize=1024)
def _dot_image(colour: int, size: float, ring: int | None, hollow: bool, ratio: float) -> QImage:
    """Colours are packed as by QColor.rgba."""
    side = int(np.ceil((size + 3) * ratio))
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(_ANTIALIASED)
        if hollow:
            painter.setPen(QPen(QColor.fromRgba(colour), 2))
        else:
            painter.setPen(Qt.PenStyle.NoPen if ring is None else QPen(QColor.fromRgba(ring), 1.2))
            painter.setBrush(QColor.fromRgba(colour))
        painter.drawEllipse(QPointF(side, side) / (2 * ratio), size / 2, size / 2)
    return image


class LayerPainter:
    """Paints layers into `area` (pixels), for one repaint. `transform` maps data to pixels.

    Lines and dots grow with the font, so that they can be seen in presenter mode.
    """

    def __init__(
        self, painter: QPainter, transform: QTransform, area: QRectF, theme: Theme, font: QFont
    ) -> None:
        self._scale = np.array([transform.m11(), transform.m22()])
        self._shift = np.array([transform.dx(), transform.dy()])
        self._painter = painter
        self._area = area
        self._theme = theme
        self._family = font.family()
        self._text_size = QFontInfo(font).pixelSize()
        self._zoom = max(1, self._text_size / _USUAL_TEXT)
        self._ratio = painter.device().devicePixelRatioF()

    def paint(self, layer: Layer) -> None:
        self._painter.setRenderHint(_ANTIALIASED, True)
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        match layer:
            case Cells():
                self._cells(layer)
            case Shapes():
                self._shapes(self._pixels(layer.outlines), layer.colours, seamless=False)
            case Picture():
                self._picture(layer)
            case Lines() if layer.points.size:
                self._lines(layer)
            case Dots():
                self._dots(layer)
            case Texts() if len(layer.texts):
                self._texts(layer)

    def _pixels(self, points: Floats) -> Floats:
        return np.asarray(points * self._scale + self._shift).clip(-1e6, 1e6)

    def _in_sight(self, pixels: Floats, margin: float) -> Ints:
        middle, size = self._area.center(), self._area.size()
        reach = np.array([size.width(), size.height()]) / 2 + margin
        return np.flatnonzero((np.abs(pixels - (middle.x(), middle.y())) <= reach).all(axis=1))

    def _cells(self, layer: Cells) -> None:
        centres = self._pixels(layer.centres)
        corners = layer.corners * self._scale
        shown = self._in_sight(centres, float(np.abs(corners).max()))
        if len(shown) <= _MAX_POLYGONS or np.abs(corners).max() > _MAX_RASTER_RADIUS:
            self._shapes(centres[shown, None] + corners, layer.colours[shown], seamless=True)
            return
        area = self._area.toRect()
        offsets = (centres[shown] - (area.left(), area.top())) * self._ratio
        key = (points.astype(np.float32).tobytes() for points in (offsets, corners * self._ratio))
        index = _cell_index(
            *key, round(area.width() * self._ratio), round(area.height() * self._ratio)
        )
        colours = layer.colours[shown]
        table = np.zeros((len(shown) + 1, 4), np.uint8)  # The last is for pixels in no cell.
        table[:-1, :3], table[:-1, 3] = colours[:, 2::-1] * (colours[:, 3:] / 255), colours[:, 3]
        pixels = table.view(np.uint32)[:, 0].take(index)
        kind = QImage.Format.Format_ARGB32_Premultiplied
        self._painter.drawImage(area, QImage(pixels.data, index.shape[1], len(index), kind))

    def _shapes(self, outlines: Floats, colours: Array, *, seamless: bool) -> None:
        painter = self._painter
        painter.setPen(Qt.PenStyle.NoPen)
        # Smoothed edges of neighbours would let the paper show between them.
        painter.setRenderHint(_ANTIALIASED, not seamless and outlines.shape[1] > 4)
        for outline, colour in zip(outlines, colours.tolist(), strict=True):
            painter.setBrush(QColor(*colour))
            painter.drawPolygon(_polygon(outline))

    def _picture(self, layer: Picture) -> None:
        (left, bottom), (right, top) = self._pixels(np.reshape(layer.bounds, (2, 2))).tolist()
        shrunk = abs(right - left) < layer.pixels.shape[1]
        self._painter.setRenderHint(
            QPainter.RenderHint.SmoothPixmapTransform, layer.smooth or shrunk
        )
        self._painter.setRenderHint(_ANTIALIASED, False)
        pixels = layer.pixels[:: -1 if bottom > top else 1, :: 1 if right > left else -1]
        area = QRectF(left, top, right - left, bottom - top).normalized()
        self._painter.drawImage(area, image_of(pixels))

    def _lines(self, layer: Lines) -> None:
        points = self._pixels(layer.points)
        width = layer.width * self._zoom
        many = points.size > 2 * _MAX_SMOOTHED_POINTS
        pen = QPen(colour_of(layer.colour, self._theme), 1 if many and width < 2 else width)
        pen.setCapStyle(Qt.PenCapStyle.SquareCap if many else Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.BevelJoin if many else Qt.PenJoinStyle.RoundJoin)
        if layer.dashed and np.abs(points).max() < 2e4:  # Qt works out every dash, seen or not.
            pen.setStyle(Qt.PenStyle.DashLine)
        self._painter.setPen(pen)
        self._painter.setRenderHint(_ANTIALIASED, not many)
        joined = np.ones(points.shape[:2], bool)
        joined[:, -1] = False
        self._painter.drawPath(pg.arrayToQPath(*points.reshape(-1, 2).T, connect=joined.ravel()))

    def _dots(self, layer: Dots) -> None:
        points = self._pixels(layer.points)
        size = round(layer.size * self._zoom, 1)
        shown = self._in_sight(points, size)
        if isinstance(layer.colours, str):
            keys = np.full(len(shown), colour_of(layer.colours, self._theme).rgba())
        else:
            keys = np.ascontiguousarray(layer.colours[shown][:, [2, 1, 0, 3]]).view(np.uint32)[:, 0]
        ring = self._theme[INK].rgba() if layer.ringed else None
        images = {
            key: _dot_image(key, size, ring, layer.hollow, self._ratio)
            for key in np.unique(keys).tolist()
        }
        corners = np.rint(points[shown] - (size + 3) / 2).astype(int)
        draw = self._painter.drawImage
        for (x, y), key in zip(corners.tolist(), keys.tolist(), strict=True):
            draw(x, y, images[key])

    @cached_property
    def _placer(self) -> LabelPlacer:
        ink, paper = (np.array(self._theme[name].getRgb(), np.uint8) for name in (INK, PAPER))
        extent = self._area.width(), self._area.height()
        sizes = SMALLEST_TEXT, self._text_size
        return LabelPlacer(extent, partial(_text_width, self._family), sizes, ink, paper)

    def _texts(self, layer: Texts) -> None:
        left, top = self._area.left(), self._area.top()
        points = self._pixels(layer.points) - (left, top)
        for text, x, y, size, colour, halo in self._placer.place(layer, points, self._scale):
            image = _text_image(text, self._family, int(size), colour, halo, self._ratio)
            x = x - image.width() / (2 * self._ratio)
            y = y - image.height() / (2 * self._ratio)
            self._painter.drawImage(round(left + x), round(top + y), image)
