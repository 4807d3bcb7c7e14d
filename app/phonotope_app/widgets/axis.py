"""A plot's axis, whose labels never collide or repeat."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontInfo, QFontMetricsF

from phonotope.charts.labels import number_text, round_ticks, thinned
from phonotope.charts.scene import FAINT, INK
from phonotope_app.widgets.painting import SMALLEST_TEXT, Theme

Ticks = Sequence[tuple[float, str]]

_MAX_NAME_PIXELS = 130


class Axis(pg.AxisItem):  # type: ignore[misc]
    """Shows round numbers, or names.

    Names that are short of room first shrink, then take two lines, and then are thinned.
    """

    def __init__(self, side: str) -> None:
        self._horizontal = side == "bottom"
        self._title: str | None = None
        self._names: Ticks | None = None
        self._font = QFont()
        self._texts = dict[float, str]()
        self._lines = 1
        super().__init__(side)
        self.enableAutoSIPrefix(False)
        self.setStyle(hideOverlappingLabels=False, textFillLimits=[(0, np.inf)], tickAlpha=255)
        self.setVisible(False)

    def restyle(self, theme: Theme, font: QFont) -> None:
        self._font = QFont(font)
        self._font.setPixelSize(max(SMALLEST_TEXT, QFontInfo(font).pixelSize() - 1))
        self.setPen(theme[FAINT])
        self.setTextPen(theme[INK])
        self.label.setFont(self._font)
        self.refit()

    def show_labels(self, title: str | None, names: Ticks | None) -> None:
        """A title of None hides the axis."""
        if (title, names) != (self._title, self._names) or self.isVisible() != (title is not None):
            self._title, self._names = title, names
            self.setVisible(title is not None)
            self.setLabel(html.escape(title or ""))
            # Even a tick of no length leaves a dot, which on a phone looks like a diacritic.
            length, alpha = (3, 255) if names is None else (0, 0)
            self.setStyle(tickLength=length, tickAlpha=alpha)
            if self._horizontal:
                self.setStyle(tickTextOffset=2 if names is None else 4)
            self.refit()
            self.resizeEvent()  # Only this centres the title.

    def refit(self) -> None:
        """Choose the ticks for the present range and length, and make room for them."""
        if self._title is None:
            (self.setHeight if self._horizontal else self.setWidth)(0)
            return
        low, high = sorted(self.range)
        if self._horizontal:
            length = self.geometry().width()
        else:
            length = self.geometry().height()
        if not (length > 0 and high > low):
            return
        font, self._lines = QFont(self._font), 1
        if self._names is None:
            self._texts = self._numbers(low, high, length)
        else:
            self._texts = self._fitted_names(font, low, high, length)
        if font != self.style["tickFont"]:
            self.setTickFont(font)
        metrics = QFontMetricsF(font)
        title = QFontMetricsF(self._font).height() + 2 if self._title else 0
        if self._horizontal:
            self._resize(self.fixedHeight, self._lines * metrics.height() + title + 6)
        else:
            texts = self._texts.values() if self._names is None else (n for _, n in self._names)
            widest = max(map(QFontMetricsF(self._font).horizontalAdvance, [*texts, "0.00"]))
            self._resize(self.fixedWidth, min(widest, _MAX_NAME_PIXELS) + title + 11)
        self.picture = None
        self.update()

    def _resize(self, present: float | None, wanted: float) -> None:
        # A little spare room is kept, or the plot would jump whenever a digit comes or goes.
        if present is None or not 0 <= present - round(wanted) <= 10:
            (self.setHeight if self._horizontal else self.setWidth)(round(wanted))

    def _numbers(self, low: float, high: float, length: float) -> dict[float, str]:
        metrics = QFontMetricsF(self._font)
        longest = number_text(max(abs(low), abs(high)), (high - low) / 8)
        room = max(1.3 * metrics.height(), min(2.6 * metrics.height(), length / 7), length / 16)
        if self._horizontal:
            room = metrics.horizontalAdvance(longest) + metrics.height() * (1 + length / 300)
        values, step = round_ticks(low, high, (high - low) * room / length)
        if len(values) < 2 and length > 2 * metrics.height():  # One tick gives no scale.
            values, step = round_ticks(low, high, 0.39 * step)
        texts = [number_text(value, step) for value in values]
        sizes = [self._length_of(metrics, text) for text in texts]
        kept = thinned((values * length / (high - low)).tolist(), sizes)
        return {float(values[index]): texts[index] for index in kept}

    def _length_of(self, metrics: QFontMetricsF, text: str) -> float:
        """Along the axis, in pixels."""
        if self._horizontal:
            return metrics.horizontalAdvance(text) + 3
        return 0.8 * metrics.height()

    def _fitted_names(
        self, font: QFont, low: float, high: float, length: float
    ) -> dict[float, str]:
        """Also shrinks the font as far as it must."""
        shown = sorted(tick for tick in self._names or () if low <= tick[0] <= high)
        positions = [value * length / (high - low) for value, _ in shown]
        usual = font.pixelSize()
        tries = [(size, 1) for size in range(usual, SMALLEST_TEXT - 1, -1)]
        if self._horizontal:
            tries = [*tries[:3], *((size, 2) for size, _ in tries)]
        for size, lines in tries:
            font.setPixelSize(size)
            metrics = QFontMetricsF(font)
            self._lines = lines
            texts = [
                metrics.elidedText(name, Qt.TextElideMode.ElideRight, _MAX_NAME_PIXELS)
                for _, name in shown
            ]
            sizes = [self._length_of(metrics, text) for text in texts]
            fitted = {
                shown[line + lines * index][0]: "\n" * line + texts[line + lines * index]
                for line in range(lines)
                for index in thinned(positions[line::lines], sizes[line::lines])
            }
            if len(fitted) == len(shown):
                break
        return fitted

    def tickValues(self, *_: Any) -> list[tuple[float, list[float]]]:
        return [(1.0, list(self._texts))]

    def tickStrings(self, values: Sequence[float], *_: Any) -> list[str]:
        return [self._texts.get(value, "") for value in values]

    def setRange(self, low: float, high: float) -> None:
        changed = [low, high] != getattr(self, "range", None)
        super().setRange(low, high)
        if changed:
            self.refit()

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if event is not None:
            self.refit()
