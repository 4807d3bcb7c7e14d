"""Paints a scene's layers with QPainter, in pixels."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen, QPolygonF

from phonotope.arrays import Array, Floats, Ints
from phonotope.charts import palette
from phonotope.charts.scene import INK, PAPER, Cells, Dots, Layer, Lines, Picture, Shapes, Texts

_MAX_POLYGONS = 500
_MAX_SMOOTHED_POINTS = 1500
_SMALLEST_TEXT = 7
_ANTIALIASED = QPainter.RenderHint.Antialiasing


def colour_of(name: str, theme: Mapping[str, QColor]) -> QColor:
    return theme[name] if name in theme else QColor(*palette.rgba([name])[0].tolist())


def _polygon(points: Floats) -> QPolygonF:
    polygon: QPolygonF = pg.functions.create_qpolygonf(len(points))
    if len(points):  # An empty one has no memory to write to.
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = points
    return polygon


def image_of(pixels: Array) -> QImage:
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


@lru_cache(maxsize=4096)
def _written(text: str, family: str, size: int, ink: int, paper: int, ratio: float) -> QImage:
    font = QFont(family)
    font.setPixelSize(size)
    room = QFontMetricsF(font).size(0, text)
    extent = round((room.width() + 4) * ratio), round(room.height() * ratio)
    image = QImage(*extent, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(QColor.fromRgba(paper))
    with QPainter(image) as painter:
        painter.setFont(font)
        painter.setPen(QColor.fromRgba(ink))
        painter.drawText(QRectF(2, 0, room.width() + 2, room.height()), text)
    return image


class Brush:
    """For one repaint. `zoom` enlarges text, lines and dots together."""

    def __init__(
        self, painter: QPainter, area: QRectF, theme: Mapping[str, QColor], font: QFont
    ) -> None:
        turn = painter.transform()
        self._scale, self._shift = (
            np.array([turn.m11(), turn.m22()]),
            np.array([turn.dx(), turn.dy()]),
        )
        self._painter, self._area, self._theme = painter, turn.mapRect(area), theme
        self._family, self._text_size = font.family(), QFontMetricsF(font).height() * 0.9
        self._zoom, self._ratio = max(1, self._text_size / 15), painter.device().devicePixelRatioF()
        painter.resetTransform()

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
            case Texts():
                self._texts(layer)

    def _pixels(self, points: Floats) -> Floats:
        return np.asarray(points * self._scale + self._shift).clip(-1e6, 1e6)

    def _in_sight(self, pixels: Floats, margin: float) -> Ints:
        middle, size = self._area.center(), self._area.size()
        reach = np.array([size.width(), size.height()]) / 2 + margin
        return np.flatnonzero((np.abs(pixels - (middle.x(), middle.y())) <= reach).all(axis=1))

    def _cells(self, layer: Cells) -> None:
        centres, corners = self._pixels(layer.centres), layer.corners * self._scale
        shown = self._in_sight(centres, float(np.abs(corners).max()))
        if len(shown) <= _MAX_POLYGONS:
            self._shapes(centres[shown, None] + corners, layer.colours[shown], seamless=True)
            return
        area = self._area.toRect()
        places = (centres[shown] - (area.left(), area.top())) * self._ratio
        key = (each.astype(np.float32).tobytes() for each in (places, corners * self._ratio))
        index = _cell_index(
            *key, round(area.width() * self._ratio), round(area.height() * self._ratio)
        )
        opacity, paper = layer.colours[shown, 3:] / 255, np.array(self._theme[PAPER].getRgb())
        blended = np.vstack([layer.colours[shown] * opacity + paper * (1 - opacity), paper])
        table = np.ascontiguousarray(blended[:, [2, 1, 0, 3]], dtype=np.uint8)
        table[:, 3] = 255
        pixels = table.view(np.uint32)[:, 0].take(index)
        image = QImage(pixels.data, index.shape[1], len(index), QImage.Format.Format_RGB32)
        self._painter.drawImage(area, image)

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
        shrunk = right - left < layer.pixels.shape[1]
        self._painter.setRenderHint(
            QPainter.RenderHint.SmoothPixmapTransform, layer.smooth or shrunk
        )
        self._painter.setRenderHint(_ANTIALIASED, False)
        area = QRectF(left, top, right - left, bottom - top)
        self._painter.drawImage(area, image_of(layer.pixels[::-1]))

    def _lines(self, layer: Lines) -> None:
        points, width = self._pixels(layer.points), layer.width * self._zoom
        many = points.size > 2 * _MAX_SMOOTHED_POINTS
        pen = QPen(colour_of(layer.colour, self._theme), 1 if many and width < 2 else width)
        pen.setCapStyle(Qt.PenCapStyle.SquareCap if many else Qt.PenCapStyle.RoundCap)
        if layer.dashed and np.abs(points).max() < 2e4:
            pen.setStyle(Qt.PenStyle.DashLine)
        self._painter.setPen(pen)
        self._painter.setRenderHint(_ANTIALIASED, not many)
        joined = np.ones(points.shape[:2], bool)
        joined[:, -1] = False
        self._painter.drawPath(pg.arrayToQPath(*points.reshape(-1, 2).T, connect=joined.ravel()))

    def _dots(self, layer: Dots) -> None:
        points, size = self._pixels(layer.points), layer.size * self._zoom
        shown = self._in_sight(points, size)
        points, keys = points[shown], layer.colours[shown].view(np.uint32)[:, 0]
        cap = Qt.PenCapStyle.RoundCap if size > 4 or len(points) < 300 else Qt.PenCapStyle.SquareCap
        self._painter.setRenderHint(_ANTIALIASED, cap == Qt.PenCapStyle.RoundCap)

        def draw(some: Floats, colour: QColor, width: float) -> None:
            self._painter.setPen(QPen(colour, width, c=cap))
            self._painter.drawPoints(_polygon(some))

        if layer.ringed:
            draw(points, self._theme[INK], size + 2.5)
        for key in np.unique(keys):
            draw(points[keys == key], QColor(*np.array([key]).view(np.uint8).tolist()), size)

    def _texts(self, layer: Texts) -> None:
        points = self._pixels(layer.points)
        rooms = np.broadcast_to(np.inf if layer.room is None else layer.room, len(points))
        rooms = rooms * abs(self._scale[0])
        ink, paper = self._theme[INK].rgba(), 0
        if layer.room is None and layer.colours is None:
            paper = self._theme[PAPER].rgb() & 0xB0FFFFFF
        largest = min(self._text_size, layer.height * abs(self._scale[1]))
        for at in self._in_sight(points, 0)[:5000].tolist():
            text = layer.texts[at][:80]
            size = int(min(largest, rooms[at] / (0.56 * max(1.8, len(text)))))
            if text and size >= _SMALLEST_TEXT:
                ink = ink if layer.colours is None else QColor(*layer.colours[at].tolist()).rgba()
                image = _written(text, self._family, size, ink, paper, self._ratio)
                x, y = points[at] - np.array([image.width(), image.height()]) / (2 * self._ratio)
                self._painter.drawImage(QPointF(round(x), round(y)), image)
