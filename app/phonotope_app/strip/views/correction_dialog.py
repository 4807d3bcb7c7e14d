"""The dialog in which one token gets another ceiling's track, a typed value, or a rejection."""

from contextlib import suppress

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QLineEdit, QScrollArea, QWidget

from phonotope.base.arrays import Floats
from phonotope.charts.scene import Scene
from phonotope.errors import InputError
from phonotope_app.scenes.token_tracks import MEASURES, TokenAnalyses
from phonotope_app.strip.correction import Corrector, Place, parse_hertz
from phonotope_app.widgets.basic import boxed, button, column, combo, given, label, row, tip
from phonotope_app.widgets.canvas import Canvas

_POINTS_WITHOUT_SCROLLING = 5


class CorrectionDialog(QDialog):
    def __init__(self, corrector: Corrector, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Correct the token")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._corrector = corrector
        correction = corrector.correction
        self.analyses: TokenAnalyses | None = None
        self._closed = False
        self.canvas = Canvas(zooms=False)
        self.canvas.setAccessibleName("The token at each ceiling")
        self.canvas.show_scene(Scene(message="Measuring…"))
        self.canvas.stroked = self._clicked
        names = ["usual" if hertz is None else f"{hertz:.0f} Hz" for hertz in corrector.ceilings]
        help = "The formant ceiling with which this token is measured"
        self.ceiling = combo("Ceiling", self._draw, names, help)
        self.ceiling.setCurrentIndex(corrector.ceilings.index(correction.ceiling))
        self.fields: dict[Place, QLineEdit] = {}
        self.rejection = given(QCheckBox("Reject this token"), checked=correction.rejected)
        self.rejection.setToolTip(tip("Leave it out of charts and training. Tables mark it."))
        self.note = given(QLineEdit(correction.note), accessibleName="Note", placeholderText="Note")
        self.note.setToolTip(tip("Why it was corrected or rejected. Exported tables include it."))
        self._fault = label(wrap=True, role="error")
        remove = button("Remove the correction", self._remove, "Measure it as any other token")
        remove.setEnabled(bool(corrector.token.corrections))
        apply = given(button("Apply", self._apply, "Keep this correction"), role="primary")
        apply.setDefault(True)
        about = "Click the track that follows the formants best, or type over a measured value."
        layout = column(
            label(corrector.title, bold=True),
            label(about, role="muted"),
            self.canvas,
            row(label("Ceiling"), self.ceiling, None),
            self._value_grid(),
            row(self.rejection, self.note),
            self._fault,
            row(remove, None, button("Cancel", self.reject, "Change nothing"), apply),
            into=self,
        )
        layout.setStretch(2, 1)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.resize(940, 620)
        corrector.analyse(self._show_analyses)

    def done(self, result: int) -> None:
        self._closed = True
        super().done(result)

    def _value_grid(self) -> QWidget:
        """A line for each point. An empty field shows the measured value."""
        grid = QGridLayout()
        typed = self._corrector.typed
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for place, name in enumerate(MEASURES, 1):
            grid.addWidget(label(f"{name.upper()} (Hz)"), 0, place)
        positions = self._corrector.pooling.positions
        for point, position in enumerate(positions.tolist()):
            grid.addWidget(label(f"At {position:.0%}"), point + 1, 0)
            for place, name in enumerate(MEASURES, 1):
                field = given(QLineEdit(), accessibleName=f"{name.upper()} at {position:.0%}")
                if (point, name) in typed:
                    field.setText(f"{typed[point, name]:g}")
                field.textChanged.connect(self._draw)
                grid.addWidget(field, point + 1, place)
                self.fields[point, name] = field
        if len(positions) <= _POINTS_WITHOUT_SCROLLING:
            return boxed(grid)
        area = QScrollArea(widgetResizable=True)
        area.setWidget(boxed(grid))
        area.setFixedHeight((_POINTS_WITHOUT_SCROLLING + 1) * field.sizeHint().height())
        return area

    def _show_analyses(self, analyses: TokenAnalyses) -> None:
        if not self._closed:
            self.analyses = analyses
            self._draw()

    def _draw(self) -> None:
        if self.analyses is None:
            return
        chosen = self.ceiling.currentIndex()
        measured = self.analyses.values[chosen]
        typed = np.full(measured.shape, np.nan)
        for (point, name), field in self.fields.items():
            value = measured[point, MEASURES.index(name)]
            field.setPlaceholderText("not measured" if np.isnan(value) else f"{value:.0f}")
            with suppress(InputError):  # It is empty, or half typed.
                typed[point, MEASURES.index(name)] = parse_hertz(name, field.text())
        dark = self.palette().base().color().lightness() < 128
        self.canvas.show_scene(self.analyses.scene(chosen, typed, dark=dark))

    def _clicked(self, points: Floats, ended: bool) -> None:
        hit = self.canvas.hit_at(points[0])
        if ended and hit is not None:
            self.ceiling.setCurrentIndex(hit.number)
            self._draw()

    def _apply(self) -> None:
        ceiling = self._corrector.ceilings[self.ceiling.currentIndex()]
        typed = {place: field.text() for place, field in self.fields.items()}
        try:
            self._corrector.apply(ceiling, typed, self.rejection.isChecked(), self.note.text())
        except InputError as error:
            self._fault.setText(str(error))
        else:
            self.accept()

    def _remove(self) -> None:
        self._corrector.remove()
        self.accept()
