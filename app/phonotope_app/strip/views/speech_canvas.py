"""Paints a speech scene with compact axes: names on the left, and a time ruler beneath."""

from collections.abc import Sequence

from psygnal import Signal
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QTransform,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from phonotope.charts.labels import number_text, round_ticks
from phonotope.charts.scene import Layer, Scene
from phonotope_app.widgets.painting import LayerPainter, theme_of
from phonotope_app.widgets.theme import theme

_Align = Qt.AlignmentFlag
_MARGIN = 6
_MIN_TICK_SPACING = 70


def shortened_name(name: str, metrics: QFontMetrics, width: int) -> str:
    """A tier's name within `width` pixels. "(model)" stays whole, since it says whose labels."""
    stem = name.removesuffix(" (model)")
    room = width - metrics.horizontalAdvance(ending := name[len(stem) :])
    return metrics.elidedText(stem, Qt.TextElideMode.ElideRight, room) + ending


class SpeechCanvas(QWidget):
    """The scene is painted once into a pixmap, so that moving the overlay costs little."""

    reshaped = Signal()
    """The size, font or theme has changed, so the scene should be made again."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.shown, self.overlay = Scene(), list[Layer]()
        self.highlighted_tick = ""
        self._pixmap: QPixmap | None = None
        self.setAccessibleName(name)
        self.setMinimumSize(200, 80)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def line_height(self) -> int:
        return QFontMetrics(self._axis_font()).height()

    @property
    def area(self) -> QRect:
        """Where the scene lies. It does not depend on the scene, so the picture never shifts."""
        gutter = QFontMetrics(self._axis_font()).horizontalAdvance("language (model)") + 2 * _MARGIN
        return self.rect().adjusted(gutter, 0, -_MARGIN, -self.line_height)

    def show_scene(self, scene: Scene) -> None:
        self.shown, self._pixmap = scene, None
        self.update()

    def show_overlay(self, layers: list[Layer]) -> None:
        if layers or self.overlay:
            self.overlay = layers
            self.update()

    def point_at(self, position: QPointF) -> tuple[float, float]:
        """The time and the height above the time axis of a position in the widget."""
        point = self._transform().inverted()[0].map(position)
        return point.x(), point.y()

    def position_of(self, time: float, height: float) -> QPointF:
        return self._transform().map(QPointF(time, height))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._pixmap = None
        self.reshaped.emit()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self._pixmap = None
            self.reshaped.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        if self._pixmap is None or self._pixmap.devicePixelRatio() != ratio:
            self._pixmap = QPixmap(self.size() * ratio)
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(QColor(theme.colours.paper))
            with QPainter(self._pixmap) as painter:
                self._paint_scene(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            self._paint_layers(painter, self.overlay)
            if self.hasFocus():
                painter.fillRect(0, 0, 2, self.height(), QColor(theme.colours.accent))

    def _axis_font(self) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(max(11, round(0.88 * self.fontInfo().pixelSize())))
        return font

    def _transform(self) -> QTransform:
        (start, bottom, end, top) = map(float, self.shown.bounds)
        area = self.area
        x_scale = area.width() / (end - start)
        y_scale = area.height() / (top - bottom)
        return QTransform(x_scale, 0, 0, -y_scale, area.left() - start * x_scale, top * y_scale)

    def _paint_layers(self, painter: QPainter, layers: Sequence[Layer]) -> None:
        painter.save()
        painter.setClipRect(self.area)
        area, colours = QRectF(self.area), theme_of(self.palette())
        layer_painter = LayerPainter(painter, self._transform(), area, colours, self.font())
        for layer in layers:
            layer_painter.paint(layer)
        painter.restore()

    def _paint_scene(self, painter: QPainter) -> None:
        if self.shown.message:
            painter.setFont(self.font())
            painter.setPen(QColor(theme.colours.muted))
            flags = _Align.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect(), flags, self.shown.message)
            return
        self._paint_layers(painter, self.shown.layers)
        painter.setPen(QColor(theme.colours.border))
        painter.drawRect(self.area.adjusted(-1, -1, 0, 0))
        painter.setFont(self._axis_font())
        self._paint_names(painter)
        self._paint_ruler(painter)

    def _paint_names(self, painter: QPainter) -> None:
        width = self.area.left() - _MARGIN
        line = self.line_height
        for height, name in self.shown.y_ticks or ():
            chosen = name == self.highlighted_tick
            y = self.position_of(0, height).y()
            box = QRectF(2, max(0, y - line / 2), width - 2, line)
            if chosen:
                painter.fillRect(box.adjusted(0, 0, 4, 0), QColor(theme.colours.selected))
            painter.setPen(QColor(theme.colours.ink if chosen else theme.colours.muted))
            text = shortened_name(name, painter.fontMetrics(), width - 2)
            painter.drawText(box, _Align.AlignRight | _Align.AlignVCenter, text)

    def _paint_ruler(self, painter: QPainter) -> None:
        (start, _, end, _), area = self.shown.bounds, self.area
        wanted = (end - start) * _MIN_TICK_SPACING / max(1, area.width())
        times, step = round_ticks(start, end, wanted)
        painter.setPen(QColor(theme.colours.muted))
        for time in times.tolist():
            x = self.position_of(time, 0).x()
            text = f"{number_text(time, step)} s"
            painter.drawLine(round(x), area.height(), round(x), area.height() + 3)
            box = QRectF(x + 3, area.height(), _MIN_TICK_SPACING, self.line_height)
            if box.left() + painter.fontMetrics().horizontalAdvance(text) < self.width():
                painter.drawText(box, _Align.AlignLeft | _Align.AlignVCenter, text)
