"""The page that plays one span at a time and asks for its label."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from phonotope.labelling.estimate import Estimate
from phonotope.results import counted
from phonotope_app.labelling.asking import TRIAL_EVERY, Asking
from phonotope_app.labelling.labelling import Labelling
from phonotope_app.labelling.labelling_server import MAX_GUESSES
from phonotope_app.labelling.views.answer_bar import AnswerBar
from phonotope_app.widgets.basic import (
    ElidedLabel,
    boxed,
    button,
    column,
    emphasised,
    given,
    label,
    row,
    tip,
)

_MAX_LABELS_SHOWN = 200
_STEPS = {
    "Listen": "Phonotope plays one short span, first in its context and then alone.",
    "Answer": "Type its label. Phonotope soon guesses, and then one key answers.",
    "Correct": "Your answers label the rest of the dataset, and you can edit that in the strip.",
    "Export": "Save the labels as TextGrids or ELAN files. Your own files are not changed.",
}
_KEYS = (
    f"1 to {MAX_GUESSES}: answer  ·  Enter: answer as typed  ·  Down: IPA symbols  ·  Space: play "
    "again  ·  Right: skip  ·  Left: go back"
)


def estimate_text(estimate: Estimate) -> str:
    if not estimate.count:
        return (
            f"The accuracy is not known yet. One question in {TRIAL_EVERY} is a random span, which "
            "tests the first guess before your answer is learned."
        )
    low, high = estimate.interval
    return (
        f"Estimated accuracy: {estimate.right / estimate.count:.0%} (95% interval {low:.0%} to "
        f"{high:.0%}). The first guess was right for {estimate.right} of the last "
        f"{counted(estimate.count, 'random span')}."
    )


def _steps() -> QWidget:
    """What labelling by ear consists of, side by side."""
    steps = row()
    steps.setSpacing(20)
    for number, (title, text) in enumerate(_STEPS.items(), 1):
        heading = label(f"{number}. {title}", bold=True)
        steps.addLayout(column(heading, label(text, wrap=True), None), 1)
    return boxed(steps)


class AskPage(QWidget):
    def __init__(self, labelling: Labelling, asking: Asking) -> None:
        super().__init__()
        self._labelling, self._asking = labelling, asking
        self.heading = emphasised(label(), points=round(1.5 * self.font().pointSizeF()))
        self.where = ElidedLabel(role="muted")
        self.start = given(button("Start", asking.start, "Ask the first question"), role="primary")
        self.bar = AnswerBar(MAX_GUESSES, "Skip", "Leave this span without an answer", large=True)
        self.progress = label(wrap=True)
        self.estimate = label(wrap=True)
        self.used = given(QListWidget(), accessibleName="Your labels", role="flat", spacing=2)
        given(self.used, toolTip=tip("Click a label, or press Enter on it, to answer with it"))
        self.used.setFlow(QListWidget.Flow.LeftToRight)
        self.used.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.used.setWrapping(True)
        self.used.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        emphasised(self.used, points=round(1.4 * self.font().pointSizeF()))
        self._used_counts: list[tuple[str, int]] = []
        emphasised(self.start, points=round(1.4 * self.font().pointSizeF()))
        self.start.setMinimumSize(12 * self.fontMetrics().height(), 3 * self.fontMetrics().height())
        self._start_box = boxed(start := column(_steps(), None, row(None, self.start, None), None))
        start.setSpacing(14)
        self._question_box = boxed(column(self.bar, label(_KEYS, wrap=True, role="muted")))
        self._results = boxed(results := column(self.estimate, self.progress, self.used))
        results.setStretch(2, 1)
        top = row(self.heading, self.where)
        top.setStretch(1, 1)
        self.where.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = column(top, self._start_box, self._question_box, self._results, into=self)
        layout.setStretch(1, 1)
        layout.setStretch(3, 1)
        layout.setContentsMargins(16, 10, 16, 4)
        layout.setSpacing(10)
        self.used.itemClicked.connect(self._answer_with)
        for key in ("Return", "Enter"):
            shortcut = QShortcut(QKeySequence(key), self.used, self._answer_with)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.bar.answered.connect(asking.answer)
        self.bar.replayed.connect(asking.replay)
        self.bar.moved.connect(lambda step: asking.skip() if step > 0 else asking.back())
        asking.changed.connect(self._show)
        labelling.changed.connect(self._show)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def take_focus(self) -> None:
        (self.bar if self._asking.active else self.start).setFocus()

    def _show(self) -> None:
        asking, question = self._asking, self._asking.question
        began = asking.active and self._question_box.isHidden()
        self._question_box.setVisible(asking.active)
        if began and self.isVisible():
            self.bar.setFocus()
        self._start_box.setVisible(not asking.active)
        self.start.setEnabled(not self._labelling.preparing)
        self.start.setText("Continue" if asking.answer_count else "Start")
        style = self._labelling.style(self._labelling.tier)
        self.bar.offer(question.guesses if question else (), style)
        self.bar.back.setEnabled(asking.position > 0)
        if question is not None:
            (name, start, end) = question.interval
            answer = asking.answer_of(question.interval)
            self.heading.setText("What is this sound?")
            answered = ""
            if answer:
                answered = f" · you answered {style.text_of(answer)}"
            self.where.setText(f"{name} · {start:.2f} to {end:.2f} s{answered}")
        else:
            waiting = "Choosing a question…"
            if asking.finished:
                waiting = "Nothing is left to ask"
            self.heading.setText(waiting if asking.active else "Label by ear")
            self.where.setText("")
        self._results.setVisible(bool(asking.active or asking.answer_count))
        if self._labelling.recordings and not self._results.isHidden():
            self._show_results()

    def _show_results(self) -> None:
        asking = self._asking
        spans = counted(asking.answer_count, "span")
        labels = counted(len(asking.labels), "label")
        text = f"Your tier “{self._labelling.tier}” has {spans} with {labels}."
        if asking.active and asking.answer_count:
            text += f" The rest is model-labelled, in the tier “{asking.spread_tier}”."
        self.progress.setText(text)
        self.estimate.setText(estimate_text(asking.estimate))
        self.used.setEnabled(asking.active)
        style = self._labelling.style(self._labelling.tier)
        used = [name for name in style.in_order if asking.label_counts[name]]
        counts = [(name, asking.label_counts[name]) for name in used[:_MAX_LABELS_SHOWN]]
        if counts != self._used_counts:
            self._used_counts, metrics = counts, self.used.fontMetrics()
            self.used.clear()
            for name, count in counts:
                item = QListWidgetItem(style.text_of(name), self.used)
                line = metrics.height()
                item.setData(Qt.ItemDataRole.UserRole, name)
                item.setToolTip(tip(f"{name}: {counted(count, 'span')}"))
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                item.setBackground(QColor(*style.tints([name])[0].tolist()))
                width = min(max(metrics.horizontalAdvance(item.text()), line), 10 * line)
                item.setSizeHint(QSize(width + line, line + 10))

    def _answer_with(self) -> None:
        item = self.used.currentItem()
        if item is not None:
            self.used.clearSelection()
            self.bar.setFocus()
            self._asking.answer(item.data(Qt.ItemDataRole.UserRole))
