"""Finds what looks broken in a window: clipped text, overlaps, code names, unnamed controls."""

import re
from functools import cache
from itertools import combinations

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTableView,
    QToolButton,
    QWidget,
)

from phonotope.base import registry
from phonotope.base.titles import titled_choices
from phonotope.data.rows.dataset import BROAD_CLASS
from phonotope.plugin import FrontEndKind, Method
from phonotope_app.datasets.views.paint_tab import Pad
from phonotope_app.main_window.notices import Banner, Toast
from phonotope_app.widgets.basic import ElidedLabel

CONTROLS = (
    *(QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QGraphicsView),
    *(QLineEdit, QPlainTextEdit, QSlider, QTabBar),
)
_ICON_ONLY = Qt.ToolButtonStyle.ToolButtonIconOnly
_CODE_NAME = re.compile(r"\b[a-z]+(_[a-z]+)+\b")


def laid_out():
    """Each level of nested layouts takes one more turn of the event loop."""
    for _ in range(10):
        QApplication.processEvents()


def faults(window: QWidget) -> list[str]:
    parts = [each for each in window.findChildren(QWidget) if _is_part(each, window)]
    found = [f"{fault}: {_name(each)}" for each in parts for fault in _faults_of(each, window)]
    areas = [(each, _area(each, window)) for each in parts if not _floats(each)]
    for (first, a), (second, b) in combinations(areas, 2):
        if a.intersects(b) and not (first.isAncestorOf(second) or second.isAncestorOf(first)):
            found.append(f"overlap: {_name(first)} and {_name(second)}")
    return found


def _ancestors(widget):
    while not widget.isWindow() and (widget := widget.parentWidget()) is not None:
        yield widget


def _is_part(widget, window):
    """A label, or a control that is not a piece of another."""
    if not widget.isVisible() or widget.window() is not window:
        return False
    owners = QAbstractSpinBox | QComboBox | QLineEdit | QTabBar
    piece = isinstance(widget, QHeaderView) or any(
        isinstance(a, owners) for a in _ancestors(widget)
    )
    corner = widget.metaObject().className() == "QTableCornerButton"
    return isinstance(widget, (QLabel, *CONTROLS)) and not piece and not corner


def _floats(widget):
    return any(isinstance(each, Banner | Toast) for each in _ancestors(widget))


def _rectangle(widget, window):
    return QRect(widget.mapTo(window, QPoint()), widget.size())


def _area(widget, window):
    """What is in sight of it."""
    area = _rectangle(widget, window)
    for each in _ancestors(widget):
        area &= _rectangle(each, window)
    return area


def _name(widget):
    text = widget.text() if isinstance(widget, QLabel | QAbstractButton) else ""
    return f"{type(widget).__name__} {(text or widget.accessibleName())[:50]!r}"


def _faults_of(widget, window):
    if _clipped(widget) or _cut_off(widget, window):
        yield "clipped"
    # A column is called as it is in an exported table.
    for text in _captions(widget):
        if text != BROAD_CLASS and (_CODE_NAME.search(text) or _names_a_choice(text)):
            yield f"code name: {text[:50]!r}"
    if isinstance(widget, CONTROLS):
        text = widget.text() if isinstance(widget, QAbstractButton) else ""
        if not (widget.accessibleName() or text):
            yield "no accessible name"
        # A plot and a table explain what is under the pointer, and a tab bar each of its tabs.
        if not (widget.toolTip() or isinstance(widget, QAbstractScrollArea | QTabBar)):
            yield "no tooltip"
        # Freehand painting has no form for the keyboard.
        painted = any(isinstance(each, Pad) for each in _ancestors(widget))
        if not (painted or widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value):
            yield "out of the keyboard's reach"


@cache
def _titled_names():
    """Of methods, front ends and choices: names that are not just their titles uncapitalised."""
    plugins = *registry.every(Method), *registry.every(FrontEndKind)
    titles = {each.name: each.title for each in plugins}
    for param in (param for each in plugins for param in each.params):
        titles |= titled_choices(param)
    return {name for name, title in titles.items() if title not in (name, name.capitalize())}


def _names_a_choice(text):
    """Whether the text, or an item of it, is such as "lvq2.1" or "mfcc"."""
    return not _titled_names().isdisjoint(re.split(r", | · |: ", text))


def _clipped(widget):
    metrics = widget.fontMetrics()
    if isinstance(widget, ElidedLabel) or (isinstance(widget, QLabel) and not widget.text()):
        return False
    if isinstance(widget, QLabel) and widget.wordWrap():
        widest = max(map(metrics.horizontalAdvance, re.split(r"[\s/-]", widget.text())))
        return widest > widget.width() or widget.heightForWidth(widget.width()) > widget.height()
    if isinstance(widget, QToolButton) and widget.toolButtonStyle() == _ICON_ONLY:
        return widget.iconSize().width() > widget.width()
    if isinstance(widget, QComboBox):
        return metrics.horizontalAdvance(widget.currentText()) > widget.width() - 24
    if isinstance(widget, QLabel | QTabBar) or (
        isinstance(widget, QAbstractButton) and widget.text()
    ):
        return widget.sizeHint().width() > widget.width() or metrics.height() > widget.height()
    return False


def _cut_off(widget, window):
    """By the edge of a container that does not scroll that way."""
    area = _rectangle(widget, window)
    for each in _ancestors(widget):
        outer = _rectangle(each, window)
        if isinstance(scroller := each.parentWidget(), QAbstractScrollArea):
            sideways = area.left() < outer.left() or area.right() > outer.right()
            return sideways and not scroller.horizontalScrollBar().isVisible()
        if not outer.contains(area):
            return True
    return False


def _captions(widget):
    if isinstance(widget, QComboBox):
        return [widget.itemText(index) for index in range(widget.count())]
    if isinstance(widget, QTabBar):
        return [widget.tabText(index) for index in range(widget.count())]
    if isinstance(widget, QTableView):
        model, across = widget.model(), Qt.Orientation.Horizontal
        return [str(model.headerData(index, across)) for index in range(model.columnCount())]
    if isinstance(widget, QGraphicsView):
        scene = widget.shown
        ticks = [text for _, text in (*(scene.x_ticks or ()), *(scene.y_ticks or ()))]
        return [scene.x_label or "", scene.y_label or "", *ticks, *(key[0] for key in scene.legend)]
    if isinstance(widget, QLineEdit):
        return [widget.text(), widget.placeholderText()]
    return [widget.text()] if isinstance(widget, QLabel | QAbstractButton) else []


def map_fraction(canvas, screen):
    """The part of a screen of this size that the map in a canvas covers."""
    targets = canvas.shown.targets
    corners = (targets.points[:, None] + targets.corners).reshape(-1, 2)
    width, height = (corners.max(axis=0) - corners.min(axis=0)) / canvas.box.viewPixelSize()
    return width * height / (screen[0] * screen[1])
