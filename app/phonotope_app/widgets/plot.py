"""A canvas with its legend, colour bar and caption."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QPalette, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from phonotope.charts.scene import Scene
from phonotope_app.widgets.basic import boxed, column, label, row
from phonotope_app.widgets.canvas import Canvas
from phonotope_app.widgets.legend import Legend

_SIDE_LINES = 13.0, 16.0, 20.0
"""The side column's width in line heights: alone, with added widgets, and at most."""
_SIDE_PART = 0.2
"""Of the whole width, where that lies between those limits."""
_MIN_WIDE_LINES = 30
"""A narrower plot has its legend underneath."""


class Plot(QWidget):
    """The picture takes the whole height, and the rest stands in a column beside it.

    In a `compact` or narrow plot, that column lies under the picture.
    """

    def __init__(self, *, zooms: bool = True, compact: bool = False) -> None:
        super().__init__()
        self._compact = compact
        self.canvas = Canvas(zooms=zooms)
        self.legend = Legend()
        self.caption = label(wrap=True)
        self.side = column(self.legend, self.caption, None)
        self.side.setStretch(2, 0)  # It gives way to anything that is added with a stretch.
        self._side = boxed(self.side)
        self._layout = row(self.canvas, self._side, into=self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        self._layout.setStretch(0, 1)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._arranged: object = None
        self.show_scene(Scene())

    @property
    def scene(self) -> Scene:
        return self.canvas.shown

    def show_scene(self, scene: Scene, *, fresh: bool = False) -> None:
        self.canvas.show_scene(scene, fresh=fresh)
        self.legend.show_scene(scene)
        self._arrange()

    def add_beside(self, widget: QWidget) -> None:
        """Give the rest of the column to a widget, such as a run's curves and scores."""
        self.side.insertWidget(self.side.count() - 1, widget, 1)
        widget.installEventFilter(self)
        self._arrange()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.ShowToParent, QEvent.Type.HideToParent):
            self._arrange()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        scene = self.scene
        line = self.fontMetrics().height()
        beside = not self._compact and self.width() >= _MIN_WIDE_LINES * line
        beside &= self.width() > self.height()
        # Not through the layout's `itemAt`: PySide keeps its wrapper of an item that Qt deletes
        # when the widget moves on, and crashes once something else has that address.
        held = (child for child in self._side.children() if isinstance(child, QWidget))
        added = any(
            not child.isHidden() for child in held if child not in (self.legend, self.caption)
        )
        self.caption.setText(caption := scene.caption if added else scene.full_caption)
        self.caption.setVisible(bool(caption))
        width = max(
            _SIDE_LINES[added] * line, min(_SIDE_PART * self.width(), _SIDE_LINES[2] * line)
        )
        if scene.shape is not None and scene.x_label is None:
            unused_width = self.width() - self.height() / scene.shape
            width = max(width, min(unused_width, _SIDE_LINES[2] * line))
        filled = bool(scene.legend or scene.scale or caption) or added
        if (beside, round(width), filled) == self._arranged:
            return
        self._arranged = beside, round(width), filled
        self._side.setVisible(filled)
        way = QBoxLayout.Direction
        self._layout.setDirection(way.LeftToRight if beside else way.TopToBottom)
        self._side.setMinimumWidth(round(width) if beside else 0)
        self._side.setMaximumWidth(round(width) if beside else 1 << 20)
        # Beside the picture, a long caption must not make the window taller.
        if beside:
            vertical = QSizePolicy.Policy.Ignored
        else:
            vertical = QSizePolicy.Policy.Maximum
        self._side.setSizePolicy(QSizePolicy.Policy.Preferred, vertical)
        self.side.setContentsMargins(*((10, 6, 6, 2) if beside else (6, 0, 4, 2)))
        self.side.setSpacing(8 if beside else 2)
