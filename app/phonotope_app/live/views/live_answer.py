"""The Live tab's answer in large type: a phone, a word or a language."""

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextCursor, QTextOption
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QPushButton, QSizePolicy, QWidget

from phonotope.charts import palette
from phonotope.charts.plots import class_bars
from phonotope.model.model import Model
from phonotope.model.stage import NONE_OF_THESE, UNSURE, Analysis
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.languages import language_name
from phonotope_app.live.listening import Listening
from phonotope_app.live.steady_label import typed_text
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import column, label
from phonotope_app.widgets.plot import Plot

_CENTRE = Qt.AlignmentFlag.AlignCenter
_NOTHING = "–"
_SOUNDS_TO_TRY = {"i": "ee", "ɑ": "ah", "u": "oo", "oʊ": "oh", "ʃ": "sh", "s": "ss", "m": "mm"}


class _LargeText(QLabel):
    """Text as large as its room allows. Its size never depends on the text."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setAccessibleName("The model's answer")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(50)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.font()
        width = self.fontMetrics().horizontalAdvance(self.text())
        widest = 0.9 * self.width() / max(1, width) * self.fontInfo().pixelSize()
        font.setPixelSize(max(12, round(min(0.7 * self.height(), 0.6 * self.width(), widest))))
        with QPainter(self) as painter:
            painter.setFont(font)
            if self.text() == _NOTHING:  # In ink, so large a dash looks like a blacked-out word.
                painter.setPen(self.palette().mid().color())
            painter.drawText(self.rect(), _CENTRE, self.text())


class Typewriter(QPlainTextEdit):
    """The phones that a transcriber has heard, in large type. They can be selected and copied."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, placeholderText="Press Listen, and say a sentence.")
        self.setAccessibleName("The phones that were heard")
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setStyleSheet("font-size: 28pt")

    def show_phones(self, analysis: Analysis | None) -> None:
        text = ""
        if analysis is not None and analysis.labels is not None:
            text = typed_text(analysis, palette.class_style(analysis.classes).texts)
        if text != self.toPlainText():
            self.setPlainText(text)
            self.moveCursor(QTextCursor.MoveOperation.End)


class AnswerPanel(QWidget):
    def __init__(self, listening: Listening, teach: ActionButton, download: QPushButton) -> None:
        super().__init__()
        self._listening, self._teach = listening, teach
        self._model: Model | None = None
        self._advice = ""
        self.heading = label(role="heading")
        self.answer = _LargeText()
        self.detail = label(wrap=True, role="muted")
        self.bars = Plot(zooms=False, compact=True)
        self.heading.setAlignment(_CENTRE)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        layout = column(self.heading, self.answer, self.detail, self.bars, into=self)
        layout.addWidget(teach, alignment=_CENTRE)
        layout.addWidget(download, alignment=_CENTRE)
        layout.addStretch(0)
        layout.setContentsMargins(0, 0, 0, 8)
        layout.setStretch(1, 1)
        layout.setStretch(3, 4)
        self._reserve_lines()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._reserve_lines()

    def _reserve_lines(self) -> None:
        """The detail's height follows the font and not the text, or the answer would jump."""
        self.detail.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 2)

    def show_model(self, model: Model) -> None:
        self._model = model
        gives_verdict = model.answer == "verdict"
        heading, self._advice = _heading_and_advice(model)
        self.heading.setText(heading)
        self.bars.setVisible(gives_verdict or model.last_array("templates") is not None)
        self._teach.setVisible(gives_verdict)
        self.answer.setVisible(model.answer != "rows")
        self.refresh()

    def refresh(self) -> None:
        if self._model is None:
            return
        if self._model.answer == "verdict":
            self._show_verdict(self._model, self._listening.analysis)
            return
        steady = self._listening.steady
        analysis = self._listening.analysis
        texts = palette.class_style(self._model.classes).texts

        def text_of(code: int | None) -> str:
            if code is None:
                return _NOTHING
            if analysis is None or analysis.labels is None:
                return str(code)
            if code < 0:
                return NONE_OF_THESE.capitalize()
            return texts[code]

        self.answer.setText(text_of(steady.code))
        history = "  ".join(text_of(code) for code in steady.history if code >= 0)
        self.detail.setText(f"{history}\n{self._advice}")
        if not self.bars.isHidden():
            self._show_distances(self._model, analysis)

    def _show_distances(self, model: Model, analysis: Analysis | None) -> None:
        """How far the last word was from the nearest template of each class."""
        distances = np.zeros(len(model.classes))
        if analysis is not None:
            distances = analysis.extra["class_distances"][-1]
        top = max(1.0, float(np.nan_to_num(distances).max()))
        self.bars.show_scene(class_bars(model.classes, distances, "distance of the word", top))

    def _show_verdict(self, model: Model, analysis: Analysis | None) -> None:
        probabilities = np.zeros(len(model.classes))
        other = 0.0
        answer, detail = _NOTHING, self._advice
        if analysis is not None and analysis.verdict is not None:
            probabilities = analysis.extra["probabilities"]
            other = float(analysis.extra.get("other_probability", 0))
            answer = language_name(analysis.verdict)
            detail = f"From the last {analysis.extra['speech_seconds']:.0f} s of speech"
            if analysis.verdict == UNSURE:
                answer = "Unsure"
                detail = analysis.notes[0]
        spans = list(self._listening.languages)
        if len(spans) > 1:
            history = (
                f"{language_name(name)} {end - start:.0f} s" for start, end, name in spans[-3:]
            )
            detail += "\n" + " → ".join(history)
        self.answer.setText(answer)
        self.detail.setText(detail)
        self.bars.show_scene(class_bars(model.classes, probabilities, "probability", 1, other))


def _heading_and_advice(model: Model) -> tuple[str, str]:
    """What kind of thing the answer is, and what a visitor should try."""
    if model.answer == "verdict":
        return "Language", "Speak for a few seconds."
    if model.answer == "rows":
        return "Your vowel", "Hold a vowel, and glide to another. The pink dot follows you."
    if not model.classes:
        return "Unit", "Hold a sound."
    if model.row_settings.per == "recording":
        return "Word", "Say one word at a time, with a pause after each."
    inventory = PhoneInventory(model.classes)
    if not inventory.are_phones:
        return "Class", "Hold a sound."
    answerable = model.classes
    if model.prototype_labels is not None:
        answerable = tuple(model.classes[label] for label in set(model.prototype_labels))
    known = set(map(inventory.ipa, answerable))
    sounds = [f"“{spelling}”" for phone, spelling in _SOUNDS_TO_TRY.items() if phone in known]
    if not sounds:
        return "Phone", "Hold a sound."
    return "Phone", f"Try holding {', '.join(sounds)}. Then say a word slowly."
