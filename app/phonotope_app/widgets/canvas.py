"""Shows a scene, with axes, zoom, a readout, and the user's strokes and keys."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
    QPixmap,
    QTransform,
)
from PySide6.QtWidgets import QSizePolicy

from phonotope.base.arrays import Floats
from phonotope.charts import picking
from phonotope.charts.labels import number_text
from phonotope.charts.picking import Hit
from phonotope.charts.scene import FAINT, INK, PAPER, Dots, Layer, Lines, Scene, Texts
from phonotope_app.widgets.axis import Axis
from phonotope_app.widgets.basic import button
from phonotope_app.widgets.painting import LayerPainter, theme_of

_CLICK_PIXELS = 4
_ZOOM_LIMITS = 0.1, 2000
"""Relative to the whole scene."""
_KEY_ZOOM = 1.4
_KEY_PAN = 0.15
_Key = Qt.Key
_ARROWS = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, 1),
    _Key.Key_Down: (0, -1),
}
_ZOOMS = {_Key.Key_Plus: 1 / _KEY_ZOOM, _Key.Key_Equal: 1 / _KEY_ZOOM, _Key.Key_Minus: _KEY_ZOOM}
_ENTER = (_Key.Key_Return, _Key.Key_Enter)
KEYS_HELP = (
    "Arrow keys move between cells or points, and Enter selects one. Plus and minus zoom, "
    "Shift with an arrow key pans, and 0 shows everything."
)


class _Layers(pg.GraphicsObject):  # type: ignore[misc]
    """The canvas's only graphics item. It fills the view, and hands the painting to `paint`."""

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
    """The wheel zooms, a drag pans, and a double click shows everything again.

    Once `stroked` is set, the left button makes strokes, and only the other buttons pan.
    `stroked` gets a stroke's (n, 2) points so far, and whether it has ended. A click, and the
    Enter key, give one point. `describe` gives the readout for an x and a y.
    """

    def __init__(self, *, zooms: bool = True) -> None:
        self._axes = Axis("bottom"), Axis("left")
        super().__init__(
            enableMenu=False, axisItems=dict(zip(("bottom", "left"), self._axes, strict=True))
        )
        self.shown, self.overlay = Scene(), list[Layer]()
        self.stroked: Callable[[Floats, bool], object] | None = None
        self.describe: Callable[[float, float], str] | None = None
        self.readout = ""
        self.paints = 0
        self._zooms = zooms
        self._zoomed = False
        self._tabbed_to = False
        self._stroke: list[tuple[float, float]] = []
        self._panned_from: QPointF | None = None
        self._pointer: Floats | None = None
        """Where the mouse or the keyboard's cursor is, in data units."""
        self._hit: Hit | None = None
        self._cached: tuple[object, list[QPixmap]] = None, []
        self.box = self.getViewBox()
        self.box.setMouseEnabled(zooms, zooms)
        self.box.disableAutoRange()
        self.box.sigRangeChangedManually.connect(self._moved_by_user)
        self.box.sigResized.connect(self._refit)
        self._layers = _Layers(self._paint)
        self.addItem(self._layers, ignoreBounds=True)
        self.hideButtons()
        self._reset = button("Show all", self.fit, "Undo the zoom (0, or a double click)")
        self._reset.setParent(self)
        self._reset.hide()
        self.setAccessibleName("Plot")
        self.setAccessibleDescription(KEYS_HELP if zooms else "")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if zooms else Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(60, 40)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._restyle()
        self.show_scene(self.shown)

    def show_scene(self, scene: Scene, *, fresh: bool = False) -> None:
        """Replace the picture. The user's zoom stays, unless the scene is `fresh`."""
        old, self.shown = self.shown, scene
        self._axes[0].show_labels(scene.x_label, scene.x_ticks)
        self._axes[1].show_labels(scene.y_label, scene.y_ticks)
        # The outermost numbers of an axis reach past its ends.
        top = 1
        if scene.y_label is not None and scene.y_ticks is None:
            top = 7
        right = 12 if scene.x_label is not None else 1
        self.plotItem.layout.setContentsMargins(1, top, right, 1)
        moved = (old.bounds, old.shape) != (scene.bounds, scene.shape)
        if fresh or (moved and not self._zoomed):
            self.fit()
        self._point_at(self._pointer)
        self._layers.update()

    def show_overlay(self, layers: list[Layer]) -> None:
        """Draw these over the scene and under its labels. The scene is not painted again."""
        if layers or self.overlay:
            self.overlay = layers
            self._layers.update()

    def fit(self) -> None:
        """Show the whole scene."""
        scene, self._zoomed = self.shown, False
        self._reset.hide()
        self.box.invertX(scene.reversed_axes)
        self.box.invertY(scene.reversed_axes)
        self.box.setAspectLocked(scene.equal, scene.aspect)
        left, bottom, right, top = map(float, scene.bounds)
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0)

    def drag_view(self, stroke: Floats, ended: bool) -> None:
        """Pan along a stroke of (n, 2) points, for a `stroked` that has no other use for it."""
        if len(stroke) > 1 and not ended:
            self._pan((stroke[0] - stroke[-1]) / self._data_per_pixel())

    def hit_at(self, point: Floats) -> Hit | None:
        return picking.hit_at(self.shown, point, self.pixel_size())

    def pixel_size(self) -> Floats:
        """The width and height of a pixel, in data units."""
        spans = np.ptp(self.box.viewRange(), axis=1)
        return np.asarray(spans / np.maximum(1, (self.box.width(), self.box.height())))

    def point_of(self, event: Any) -> tuple[float, float]:
        """Where a mouse event happened, in data units."""
        point = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return point.x(), point.y()

    def _refit(self, *_: object) -> None:
        if not self._zoomed:
            self.fit()
        self._reset.adjustSize()
        self._reset.move(self.width() - self._reset.width() - 4, 4)

    def _moved_by_user(self, *_: object) -> None:
        self._zoomed = True
        whole = np.ptp(np.reshape(self.shown.bounds, (2, 2)), axis=0)
        zoom = whole / np.ptp(self.box.viewRange(), axis=1)
        excess = zoom / zoom.clip(*_ZOOM_LIMITS)
        if self.shown.equal:  # The axis with room to spare must follow the other.
            excess[:] = excess[zoom.argmax()]
        if (excess != 1).any():
            self.box.scaleBy(excess.tolist())
        self._refit()
        self._reset.show()

    def _restyle(self) -> None:
        self._theme = theme_of(self.palette())
        self._cached = None, []
        self.setBackground(self._theme[PAPER])
        for axis in self._axes:
            axis.restyle(self._theme, self.font())

    def _point_at(self, point: Floats | None) -> None:
        """Highlight and describe what lies there."""
        self._pointer, previous = point, (self.readout, self._hit and self._hit.number)
        self._hit = None if point is None else self.hit_at(point)
        self.readout = "" if point is None else self._readout_at(point)
        if previous != (self.readout, self._hit and self._hit.number):
            self._layers.update()

    def _readout_at(self, point: Floats) -> str:
        scene, hit = self.shown, self._hit
        if self.describe is not None:
            return self.describe(*point.tolist())
        if hit is not None and hit.tip:
            return hit.tip
        if scene.message or not self._zooms:
            return ""
        point = point if hit is None else hit.point
        pixel = self.pixel_size()
        axes = (scene.x_label, scene.x_ticks, "x"), (scene.y_label, scene.y_ticks, "y")
        return ",  ".join(
            f"{title or letter} {number_text(point[axis], pixel[axis])}"
            for axis, (title, ticks, letter) in enumerate(axes)
            if title is not None and (ticks is None or hit is not None)
        )

    def _paint(self, painter: QPainter, view: QRectF) -> None:
        """Paint the scene, and then the overlay, highlight and readout. `view` is in data units."""
        self.paints += 1
        transform = painter.transform()
        area = transform.mapRect(view)
        if area.width() < 1 or area.height() < 1:
            return
        painter.resetTransform()
        picture, *labels = self._scene_pixmaps(transform, area)
        painter.drawPixmap(area.toRect().topLeft(), picture)
        layers = LayerPainter(painter, transform, area, self._theme, self.font())
        for layer in self.overlay:
            layers.paint(layer)
        for pixmap in labels:
            painter.drawPixmap(area.toRect().topLeft(), pixmap)
        for layer in self._highlight():
            layers.paint(layer)
        painter.setFont(self.font())
        if self.shown.message:
            painter.setPen(self._theme[INK])
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(area.adjusted(12, 0, -12, 0), flags, self.shown.message)
        if self._tabbed_to:
            painter.setPen(QPen(self.palette().highlight().color(), 3))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(area)
        if self.readout and self._pointer is not None:
            self._paint_readout(painter, area, transform.map(QPointF(*self._pointer)))

    def _scene_pixmaps(self, transform: QTransform, area: QRectF) -> list[QPixmap]:
        """The scene's layers as pixels, kept so that a moving trail or highlight costs little.

        The labels that lie on top of the scene, if any, have a second and transparent pixmap.
        """
        ratio, whole = self.devicePixelRatioF(), area.toRect()
        key = self.shown, len(self.shown.layers), transform, whole, ratio
        if key != self._cached[0]:

            def blank(colour: QColor | Qt.GlobalColor) -> QPixmap:
                pixmap = QPixmap(whole.size() * ratio)
                pixmap.setDevicePixelRatio(ratio)
                pixmap.fill(colour)
                return pixmap

            first_label = len(self.shown.layers)
            while first_label and isinstance(self.shown.layers[first_label - 1], Texts):
                first_label -= 1
            pixmaps = [blank(self._theme[PAPER])]
            shifted = transform * QTransform.fromTranslate(-whole.left(), -whole.top())
            pixmap_area = QRectF(0, 0, whole.width(), whole.height())
            with QPainter(pixmaps[0]) as painter:
                # One for both pixmaps, since it keeps a label off those that it placed before.
                layers = LayerPainter(painter, shifted, pixmap_area, self._theme, self.font())
                for index, layer in enumerate(self.shown.layers):
                    if index == first_label:
                        pixmaps.append(blank(Qt.GlobalColor.transparent))
                        painter.end()
                        painter.begin(pixmaps[1])
                    layers.paint(layer)
            self._cached = key, pixmaps
        return self._cached[1]

    def _highlight(self) -> list[Layer]:
        hit = self._hit
        if hit is None or self._stroke[1:]:
            return []
        corners = hit.targets.corners
        if corners is None:
            size = 20 if hit.targets.kind == "units" else 10
            return [Dots(hit.point[None], INK, size, hollow=True)]
        outline = (hit.point + np.vstack([corners, corners[:1]]))[None]
        if hit.targets.kind is None:
            return [Lines(outline, FAINT)]
        return [Lines(outline, PAPER, 3.5), Lines(outline, INK, 1.5)]

    def _paint_readout(self, painter: QPainter, area: QRectF, pointer: QPointF) -> None:
        """Beside the pointer, on whichever side has room."""
        metrics = self.fontMetrics()
        text = metrics.elidedText(self.readout, Qt.TextElideMode.ElideRight, int(area.width()) - 14)
        chip = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
        above = pointer.y() - 14 - chip.height()
        chip.moveLeft(max(area.left(), min(pointer.x() + 10, area.right() - chip.width() - 1)))
        chip.moveTop(above if above >= area.top() else pointer.y() + 20)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self._theme[FAINT])
        painter.setBrush(self._theme[PAPER])
        painter.drawRoundedRect(chip, 4, 4)
        painter.setPen(self._theme[INK])
        painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, text)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        restyled = event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        # Qt also sends these while the canvas is being built, and after it has been closed.
        if restyled and "_theme" in vars(self) and self.plotItem is not None:
            self._restyle()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.stroked is not None:
            self._stroke = [self.point_of(event)]
            self._pressed_at = event.position()
        elif self._zooms:
            self._panned_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._panned_from is not None:
            shift = self._panned_from - event.position()
            self._panned_from = event.position()
            self._pan(np.array([shift.x(), -shift.y()]))
        elif self._stroke and self.stroked is not None:
            away = (event.position() - self._pressed_at).manhattanLength()
            if len(self._stroke) > 1 or away > _CLICK_PIXELS:
                self._point_at(None)
                self._stroke.append(self.point_of(event))
                self.stroked(np.array(self._stroke), False)
        else:
            over = self.box.sceneBoundingRect().contains(event.position())
            self._point_at(np.array(self.point_of(event)) if over else None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._panned_from = None
        if event.button() == Qt.MouseButton.LeftButton and self._stroke and self.stroked:
            stroke = np.array(self._stroke)
            self._stroke = []
            self.stroked(stroke, True)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._zoomed:
            self.fit()
        else:  # Two quick clicks are two clicks.
            self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        reasons = Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason
        self._tabbed_to = event.reason() in reasons
        self._layers.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._tabbed_to = False
        self._point_at(None)
        self._layers.update()

    def event(self, event: QEvent) -> bool:
        # Once the user has tabbed to the plot, its keys come before the window's shortcuts.
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and self._tabbed_to
            and self._handles(event)
        ):
            event.accept()
            return True
        return bool(super().event(event))

    def _handles(self, event: Any) -> bool:
        command = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        is_plot_key = event.key() in (*_ARROWS, *_ZOOMS, *_ENTER, _Key.Key_0)
        return self._zooms and is_plot_key and not event.modifiers() & command

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._handles(event):
            event.ignore()
            return
        key = _Key(event.key())
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if key in _ZOOMS:
            centre = None if self._pointer is None else QPointF(*self._pointer)
            self.box.scaleBy((_ZOOMS[key],) * 2, center=centre)
            self._moved_by_user()
        elif key in _ARROWS:
            direction = np.array(_ARROWS[key], float)
            if shifted or not self._step_cursor(direction):
                self._pan(direction * _KEY_PAN * (self.box.width(), self.box.height()))
        elif key not in _ENTER:
            self.fit()
        elif self._pointer is not None and self.stroked is not None:
            self.stroked(self._pointer[None], True)

    def _data_per_pixel(self) -> Floats:
        """For a step to the right and upwards on the screen."""
        if self.shown.reversed_axes:
            return -self.pixel_size()
        return self.pixel_size()

    def _pan(self, pixels: Floats) -> None:
        self.box.translateBy((pixels * self._data_per_pixel()).tolist())
        self._moved_by_user()

    def _step_cursor(self, direction: Floats) -> bool:
        """Move to the next target in that direction. Returns whether there are any."""
        targets = self.shown.targets or self.shown.row_targets
        if targets is None or not len(targets.points):
            return False
        view = np.array(self.box.viewRange())
        pixel = self._data_per_pixel()
        if self._pointer is None:
            start = view.mean(axis=1)
        else:
            start = self._pointer
        distances = np.hypot(*((targets.points - start) / pixel).T)
        index = int(np.nan_to_num(distances, nan=np.inf).argmin())
        if self._pointer is not None:
            index = picking.neighbour(targets.points / pixel, index, direction)
        point = targets.points[index]
        if self._zoomed and ((point < view[:, 0]) | (point > view[:, 1])).any():
            self._pan((point - view.mean(axis=1)) / pixel)
        self._point_at(point)
        self.setAccessibleDescription(self.readout)
        return True
