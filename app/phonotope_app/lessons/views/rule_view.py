"""A lesson's rule in large type, with the meaning of each symbol under it."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFontInfo, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from phonotope_app.lessons.typesetting import CUBIC, LINE, MOVE, QUADRATIC, Formula, TypesetRule

_FORMULA_SCALE, _SYMBOL_SCALE = 1.85, 1.3
"""Relative to the panel's font."""
_MARGIN = 10


@dataclass(frozen=True)
class _Placed:
    """An outline and its words, in pixels. Both points lie on a baseline."""

    outline: QPainterPath
    em: float
    origin: QPointF
    words: str
    words_origin: QPointF


def _outline(formula: Formula) -> QPainterPath:
    """In ems, with y downwards."""
    path, controls = QPainterPath(), list[QPointF]()
    path.setFillRule(Qt.FillRule.WindingFill)
    for (x, y), code in zip(formula.vertices.tolist(), formula.codes.tolist(), strict=True):
        point = QPointF(x, -y)
        if code == MOVE:
            path.moveTo(point)
        elif code == LINE:
            path.lineTo(point)
        elif code == QUADRATIC and len(controls) == 1:
            path.quadTo(controls.pop(), point)
        elif code == CUBIC and len(controls) == 2:
            path.cubicTo(controls.pop(0), controls.pop(), point)
        elif code in (QUADRATIC, CUBIC):
            controls.append(point)
        else:
            path.closeSubpath()
    return path


class RuleView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rule: TypesetRule | None = None
        self._formulas: list[tuple[QPainterPath, str]] = []
        self._symbols: list[tuple[QPainterPath, str]] = []
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setAccessibleName("The rule")

    def show_rule(self, rule: TypesetRule | None) -> None:
        self.setVisible(rule is not None)
        if rule is None or (self.rule is not None and rule.source == self.rule.source):
            return
        self.rule = rule
        self._formulas = [(_outline(formula), formula.words) for formula in rule.formulas]
        self._symbols = [(_outline(symbol), symbol.words) for symbol in rule.symbols]
        lines = (*rule.source.formulas.items(), *rule.source.symbols.items())
        self.setAccessibleDescription("; ".join(" ".join(line) for line in lines))
        self.updateGeometry()
        self.update()

    def smallest_formula(self) -> float:
        """Its font size in pixels. A formula shrinks if it is too long for its line."""
        return min(formula.em for formula in self._place_formulas(self.width())[0])

    def heightForWidth(self, width: int) -> int:
        return round(self._place_symbols(width, self._place_formulas(width)[1])[1]) + _MARGIN // 2

    def sizeHint(self) -> QSize:
        return QSize(0, self.heightForWidth(self.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        formulas, bottom = self._place_formulas(self.width())
        symbols, _ = self._place_symbols(self.width(), bottom)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(self.palette().mid().color())
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setPen(self.palette().text().color())
            for placed in (*formulas, *symbols):
                painter.drawText(placed.words_origin, placed.words)
                painter.save()
                painter.translate(placed.origin)
                painter.scale(placed.em, placed.em)
                painter.fillPath(placed.outline, self.palette().text())
                painter.restore()

    def _place_formulas(self, width: int) -> tuple[list[_Placed], float]:
        """One under the other, and the y at which they end. Words that lack room go underneath."""
        metrics = self.fontMetrics()
        room = max(1, width - 2 * _MARGIN)
        full_size = _FORMULA_SCALE * QFontInfo(self.font()).pixelSize()
        placed, y = [], _MARGIN / 2
        for outline, words in self._formulas:
            box = outline.boundingRect()
            words_width = metrics.horizontalAdvance(words)
            em = min(full_size, room / max(box.right(), 1))
            baseline = y + em * (0.1 + max(0.7, -box.top()))
            y = baseline + em * (0.1 + max(0.22, box.bottom()))
            words_baseline = baseline
            if words and em * box.right() + metrics.height() / 2 + words_width > room:
                words_baseline = y + 0.8 * metrics.ascent()
                y = words_baseline + metrics.descent()
            words_origin = QPointF(width - _MARGIN - words_width, words_baseline)
            placed.append(_Placed(outline, em, QPointF(_MARGIN, baseline), words, words_origin))
        return placed, y

    def _place_symbols(self, width: int, top: float) -> tuple[list[_Placed], float]:
        """Flowing into lines from `top` down, and the y at which they end."""
        metrics = self.fontMetrics()
        em = _SYMBOL_SCALE * QFontInfo(self.font()).pixelSize()
        line = 1.05 * metrics.height()
        placed = []
        x = float(_MARGIN)
        baseline = top + line
        for outline, meaning in self._symbols:
            indent = em * (outline.boundingRect().right() + 0.25)
            length = indent + metrics.horizontalAdvance(meaning)
            if x > _MARGIN and x + length > width - _MARGIN:
                x, baseline = _MARGIN, baseline + line
            origin = QPointF(x, baseline)
            words_origin = QPointF(x + indent, baseline)
            placed.append(_Placed(outline, em, origin, meaning, words_origin))
            x += length + 0.8 * line
        if not placed:
            return placed, top
        return placed, baseline + metrics.descent()
