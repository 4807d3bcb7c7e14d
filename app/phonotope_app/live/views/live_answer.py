"""The Live tab's answer in large type: a phone, a word or a language."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from phonotope.charts import palette
from phonotope.charts.plots import probability_bars
from phonotope.model.model import Model
from phonotope.model.stage import UNSURE, Analysis
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.languages import language_name
from phonotope_app.live.listening import Listening
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import column, label
from phonotope_app.widgets.plot import Plot

_CENTRE = Qt.AlignmentFlag.AlignCenter
_NOTHING = "–"


class _LargeText(QLabel):
    """Text as large as its room allows. Its size never depends on the text."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setAccessibleName("The model's answer")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(50)

    def paintEvent(self, event: QPaintEvent) -> None:
        font, width = self.font(), self.fontMetrics().horizontalAdvance(self.text())
        widest = 0.9 * self.width() / max(1, width) * self.fontInfo().pixelSize()
        font.setPixelSize(max(12, round(min(0.7 * self.height(), 0.6 * self.width(), widest))))
        with QPainter(self) as painter:
            painter.setFont(font)
            if self.text() == _NOTHING:  # In ink, so large a dash looks like a blacked-out word.
                painter.setPen(self.palette().mid().color())
            painter.drawText(self.rect(), _CENTRE, self.text())


class AnswerPanel(QWidget):
    def __init__(self, listening: Listening, teach: ActionButton) -> None:
        super().__init__()
        self._listening, self._teach = listening, teach
        self._model: Model | None = None
        self.heading, self.answer = label(role="heading"), _LargeText()
        self.detail, self.probabilities = (
            label(wrap=True, role="muted"),
            Plot(zooms=False, compact=True),
        )
        self.heading.setAlignment(_CENTRE)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.detail.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 2)
        layout = column(self.heading, self.answer, self.detail, self.probabilities, into=self)
        layout.addWidget(teach, alignment=_CENTRE)
        layout.addStretch(0)
        layout.setContentsMargins(0, 0, 0, 8)
        layout.setStretch(1, 1)
        layout.setStretch(3, 2)

    def show_model(self, model: Model) -> None:
        self._model, judges = model, model.answer == "verdict"
        heading = "Class" if model.classes else "Unit"
        if judges:
            heading = "Language"
        elif model.answer == "rows":
            heading = "Your vowel"
        elif model.classes and model.row_settings.per == "recording":
            heading = "Word"
        elif PhoneInventory(model.classes).are_phones:
            heading = "Phone"
        self.heading.setText(heading)
        self.probabilities.setVisible(judges)
        self._teach.setVisible(judges)
        self.answer.setVisible(model.answer != "rows")
        self.refresh()

    def refresh(self) -> None:
        if self._model is None:
            return
        if self._model.answer == "verdict":
            self._show_verdict(self._model, self._listening.analysis)
            return
        if self._model.answer == "rows":
            self.detail.setText("Hold a vowel, and glide to another. The pink dot follows you.")
            return
        steady, analysis = self._listening.steady, self._listening.analysis
        labelled = analysis is not None and analysis.labels is not None
        texts = palette.class_style(self._model.classes).texts

        def text_of(code: int) -> str:
            return texts[code] if labelled else str(code)

        self.answer.setText(_NOTHING if steady.code is None else text_of(steady.code))
        words = self._model.row_settings.per == "recording"
        advice = "Say one word at a time, with a pause after each." if words else "Hold a sound."
        self.detail.setText("  ".join(map(text_of, steady.history)) or advice)

    def _show_verdict(self, model: Model, analysis: Analysis | None) -> None:
        probabilities, other = np.zeros(len(model.classes)), None
        if analysis is None or analysis.verdict is None:
            answer, detail = _NOTHING, "Speak for a few seconds."
        else:
            probabilities = analysis.extra.get("probabilities", probabilities)
            if "other_probability" in analysis.extra:
                other = float(analysis.extra["other_probability"])
            answer, seconds = language_name(analysis.verdict), analysis.extra.get("speech_seconds")
            detail = "" if seconds is None else f"From the last {seconds:.0f} s of speech"
            if analysis.verdict == UNSURE:
                answer, detail = "Unsure", next(iter(analysis.notes), "")
        self.answer.setText(answer)
        self.detail.setText(detail)
        self.probabilities.show_scene(probability_bars(model.classes, probabilities, other))
