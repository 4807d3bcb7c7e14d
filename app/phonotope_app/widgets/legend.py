"""A scene's legend and colour bar."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from phonotope.charts.labels import number_text
from phonotope.charts.scene import INK, Dots, LegendEntry, Lines, Scale, Scene, legend_entries
from phonotope_app.widgets.painting import LayerPainter, colour_of, image_of, theme_of

_Align = Qt.AlignmentFlag
_MAX_BAR_LINES = 13
"""The colour bar's greatest length, in line heights."""


class Legend(QWidget):
    """Entries flow into as many lines as they need, so that none is cut off."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[LegendEntry] = []
        self._scale: Scale | None = None
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setAccessibleName("Legend")

    def show_scene(self, scene: Scene) -> None:
        previous = [entry.name for entry in self._entries], self._scale is None
        self._entries = legend_entries(scene)
        self._scale = scene.scale
        if previous != ([entry.name for entry in self._entries], self._scale is None):
            self.setAccessibleDescription(", ".join(entry.name for entry in self._entries))
            self.updateGeometry()
        self.setVisible(bool(self._entries or self._scale))
        self.update()

    def heightForWidth(self, width: int) -> int:
        boxes = self._boxes(width)
        bar = 3 * self.fontMetrics().height() if self._scale else 0
        return round(boxes[-1].bottom() if boxes else 0) + bar

    def sizeHint(self) -> QSize:
        return QSize(0, self.heightForWidth(self.width()))

    def _key_width(self, entry: LegendEntry) -> float:
        return self.fontMetrics().height() * (1.5 if isinstance(entry.sample, Lines) else 1.0)

    def _boxes(self, width: int) -> list[QRectF]:
        metrics, boxes = self.fontMetrics(), []
        x, y, line = 0.0, 0.0, metrics.height()
        for entry in self._entries:
            length = min(width, self._key_width(entry) + metrics.horizontalAdvance(entry.name) + 2)
            if x and x + length > width:
                x, y = 0.0, y + line + 1
            boxes.append(QRectF(x, y, length, line))
            x += length + 0.7 * line
        return boxes

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = theme_of(self.palette())
        boxes = self._boxes(self.width())
        with QPainter(self) as painter:
            layers = LayerPainter(painter, QTransform(), QRectF(self.rect()), theme, self.font())
            for entry, box in zip(self._entries, boxes, strict=True):
                sample = entry.sample
                line = box.height()
                y = box.center().y()
                if isinstance(sample, Lines):
                    ends = np.array([[[box.left() + 1, y], [box.left() + 1.2 * line, y]]])
                    layers.paint(Lines(ends, sample.colour, max(1.5, sample.width), sample.dashed))
                elif isinstance(sample, Dots):
                    centre = np.array([[box.left() + 0.4 * line, y]])
                    layers.paint(Dots(centre, entry.colour, 9, sample.ringed, sample.hollow))
                else:
                    swatch = QRectF(box.left(), y - 0.35 * line, 0.7 * line, 0.7 * line)
                    painter.fillRect(swatch, colour_of(entry.colour, theme))
                room = box.adjusted(self._key_width(entry), 0, 0, 0)
                painter.setPen(theme[INK])
                self._write(painter, room, entry.name, _Align.AlignLeft)
            if self._scale is not None:
                self._paint_scale(painter, self._scale, boxes[-1].bottom() if boxes else 0)

    def _paint_scale(self, painter: QPainter, scale: Scale, top: float) -> None:
        line = self.fontMetrics().height()
        theme = theme_of(self.palette())
        width = min(self.width(), _MAX_BAR_LINES * line)
        painter.setPen(theme[INK])
        self._write(painter, QRectF(0, top, self.width(), line), scale.label, _Align.AlignLeft)
        bar = QRectF(0, top + 1.15 * line, width, 0.7 * line)
        painter.drawImage(bar, image_of(scale.colours[None]))
        ends = QRectF(0, top + 2 * line, width, line)
        step = (scale.high - scale.low) / 20
        self._write(painter, ends, number_text(scale.low, step), _Align.AlignLeft)
        self._write(painter, ends, number_text(scale.high, step), _Align.AlignRight)

    def _write(self, painter: QPainter, box: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
        text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, round(box.width()))
        painter.drawText(box, side | _Align.AlignVCenter, text)
