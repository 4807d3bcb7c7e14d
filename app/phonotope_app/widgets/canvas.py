"""Shows a scene, with axes, zoom and the user's strokes."""

import html
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPalette
from PySide6.QtWidgets import QSizePolicy, QToolTip

from phonotope.arrays import Floats
from phonotope.charts.scene import FAINT, INK, PAPER, Layer, Scene
from phonotope_app.widgets.basic import tip
from phonotope_app.widgets.painting import Brush

_CLICK_PIXELS, _REACH_PIXELS = 4, 12


def theme_of(colours: QPalette) -> dict[str, QColor]:
    ink, paper = colours.text().color(), colours.base().color()
    return {INK: ink, PAPER: paper, FAINT: QColor(135, 135, 135)}


class _Layers(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, paint: Callable[[QPainter, QRectF], None]) -> None:
        super().__init__()
        self._paint = paint

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        try:
            self._paint(painter, self.boundingRect())
        except Exception as error:
            # PySide can crash on an exception that leaves an item's paint.
            QTimer.singleShot(0, partial(sys.excepthook, type(error), error, error.__traceback__))


class Canvas(pg.PlotWidget):  # type: ignore[misc]
    """The left button makes strokes; the wheel zooms, the middle one pans, a double click resets.

    `stroked` gets a stroke's points so far, and whether it has ended. A click has one point.
    """

    def __init__(self, *, zooms: bool = True) -> None:
        super().__init__(enableMenu=False)
        self.shown, self.overlay = Scene(), list[Layer]()
        self.stroked: Callable[[Floats, bool], object] = lambda points, ended: None
        self.paints = 0
        self._stroke: list[tuple[float, float]] = []
        self._zoomed = False
        self._axes: dict[str, Any] = {}
        self.box = self.getViewBox()
        self.box.setMouseEnabled(zooms, zooms)
        self.box.disableAutoRange()
        self.box.sigRangeChangedManually.connect(lambda _: setattr(self, "_zoomed", True))
        self.box.sigResized.connect(lambda _: self._fit_ticks())
        self._layers = _Layers(self._paint)
        self.addItem(self._layers, ignoreBounds=True)
        self.hideButtons()
        self.setMinimumSize(60, 40)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._restyle()
        self.show_scene(self.shown)

    def show_scene(self, scene: Scene, *, fresh: bool = False) -> None:
        """The user's zoom stays, unless the scene is `fresh`."""
        old, self.shown = self.shown, scene
        self._set_axis("bottom", scene.x_label, scene.x_ticks)
        self._set_axis("left", scene.y_label, scene.y_ticks)
        self._fit_ticks()
        self._zoomed &= not fresh
        if fresh or (not self._zoomed and (old.bounds, old.equal) != (scene.bounds, scene.equal)):
            self.fit()
        self._layers.update()

    def show_overlay(self, layers: list[Layer]) -> None:
        if layers or self.overlay:
            self.overlay = layers
            self._layers.update()

    def fit(self) -> None:
        self._zoomed = False
        self.box.setAspectLocked(self.shown.equal)
        left, bottom, right, top = map(float, self.shown.bounds)
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0)

    def _fit_ticks(self) -> None:
        """Names on the left shrink rather than overlap."""
        font, axis = self.font(), self.getAxis("left")
        room = self.box.height() / len(self.shown.y_ticks or [0])
        if self.shown.y_ticks and room < QFontMetrics(font).ascent():
            font.setPixelSize(max(6, round(room)))
        if font != axis.style["tickFont"]:
            axis.setTickFont(font)

    def target_at(self, point: Floats) -> int | None:
        if (targets := self.shown.targets) is None or not len(targets.points):
            return None
        unit = (
            np.array(self.box.viewPixelSize()) * _REACH_PIXELS
            if targets.reach is None
            else targets.reach
        )
        gaps = np.linalg.norm((targets.points - point) / unit, axis=1)
        return int(gaps.argmin()) if gaps.min() <= 1 else None

    def _set_axis(self, side: str, text: str | None, ticks: Any) -> None:
        if self._axes.get(side) == (text, ticks):
            return
        self._axes[side], axis = (text, ticks), self.getAxis(side)
        axis.setVisible(text is not None)
        axis.enableAutoSIPrefix(False)
        axis.setLabel(html.escape(text or ""))
        axis.setTicks(None if ticks is None else [list(ticks)])
        axis.setStyle(hideOverlappingLabels=ticks is None, tickLength=3 * (ticks is None))
        axis.setStyle(maxTickLevel=1, maxTextLevel=0 if ticks is None else 2)
        if side == "left" and text is not None:
            names = [name for _, name in ticks] if ticks else ["-0.000"]
            width = min(140, max(map(QFontMetrics(self.font()).horizontalAdvance, names)))
            axis.setWidth(width + 8 + self.fontMetrics().height() * bool(text))

    def _restyle(self) -> None:
        self._theme = theme_of(self.palette())
        self.setBackground(self._theme[PAPER])
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(self._theme[FAINT])
            axis.setTextPen(self._theme[INK])
            axis.setTickFont(self.font())
            axis.label.setFont(self.font())
        self._axes.clear()

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        self.paints += 1
        pixels = painter.transform().mapRect(area).adjusted(12, 0, -12, 0)
        brush = Brush(painter, area, self._theme, self.font())
        for layer in (*self.shown.layers, *self.overlay):
            brush.paint(layer)
        if self.shown.message:
            painter.setPen(self._theme[FAINT])
            painter.setFont(self.font())
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(pixels, flags, self.shown.message)

    def point_of(self, event: Any) -> tuple[float, float]:
        point = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return point.x(), point.y()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        restyled = event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        if restyled and "_theme" in vars(self):
            self._restyle()
            self.show_scene(self.shown)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if "_theme" in vars(self) and not self._zoomed:
            self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._stroke, self._pressed_at = [self.point_of(event)], event.position()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._stroke:
            away = (event.position() - self._pressed_at).manhattanLength()
            if len(self._stroke) > 1 or away > _CLICK_PIXELS:
                self._stroke.append(self.point_of(event))
                self.stroked(np.array(self._stroke), False)
            return
        super().mouseMoveEvent(event)
        if (targets := self.shown.targets) is not None and len(targets.tips):
            at = self.target_at(np.array(self.point_of(event)))
            text = "" if at is None else tip(targets.tips[at])
            QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            super().mouseReleaseEvent(event)
        elif self._stroke:
            stroke, self._stroke = np.array(self._stroke), []
            self.stroked(stroke, True)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()
