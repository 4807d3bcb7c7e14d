"""A canvas with its legend, colour bar and caption."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from phonotope.charts.scene import Scene
from phonotope_app.widgets.basic import column, label
from phonotope_app.widgets.canvas import Canvas, theme_of
from phonotope_app.widgets.painting import colour_of, image_of


class _Key(QWidget):
    """One line of swatches, then the colour bar."""

    def __init__(self) -> None:
        super().__init__()
        self.scene = Scene()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, theme, x = self.fontMetrics(), theme_of(self.palette()), 2.0
        size = metrics.height()

        def write(text: str) -> None:
            nonlocal x
            painter.drawText(QRectF(x, 0, self.width(), size), Qt.AlignmentFlag.AlignLeft, text)
            x += metrics.horizontalAdvance(text) + size / 2

        with QPainter(self) as painter:
            for name, colour in self.scene.legend:
                painter.fillRect(
                    QRectF(x, size * 0.2, size * 0.6, size * 0.6), colour_of(colour, theme)
                )
                x += size * 0.8
                write(name)
            if scale := self.scene.scale:
                write(f"{scale.label}  {scale.low:.3g}")
                painter.drawImage(
                    QRectF(x, size * 0.2, 7 * size, size * 0.6), image_of(scale.colours[None])
                )
                x += 7.5 * size
                write(f"{scale.high:.3g}")


class Plot(QWidget):
    def __init__(self, *, zooms: bool = True) -> None:
        super().__init__()
        self.canvas, self._key, self.caption = Canvas(zooms=zooms), _Key(), label(wrap=True)
        layout = column(self.canvas, self._key, self.caption, into=self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.setStretch(0, 1)
        self.show_scene(Scene())

    @property
    def scene(self) -> Scene:
        return self.canvas.shown

    def show_scene(self, scene: Scene, *, fresh: bool = False) -> None:
        self.canvas.show_scene(scene, fresh=fresh)
        self._key.scene = scene
        self._key.setVisible(bool(scene.legend or scene.scale))
        self._key.update()
        self.caption.setText(scene.caption)
        self.caption.setVisible(bool(scene.caption))
