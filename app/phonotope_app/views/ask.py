"""The page that plays one span at a time and asks for its label."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from phonotope.labelling.estimate import Estimate
from phonotope.results import counted
from phonotope_app.scenes.labelling_server import MAX_GUESSES
from phonotope_app.state.asking import TRIAL_EVERY, Asking
from phonotope_app.state.labelling import Labelling
from phonotope_app.widgets.answer_bar import AnswerBar
from phonotope_app.widgets.basic import (
    ElidedLabel,
    boxed,
    button,
    column,
    emphasised,
    given,
    label,
    row,
)

_INTRODUCTION = (
    "Phonotope plays one short span at a time, and you say what it is. It soon guesses, so that "
    "one key answers, and it labels the rest of the dataset from your answers. Your files are not "
    "changed."
)
_KEYS = (
    f"Keys 1 to {MAX_GUESSES} choose a guess. Type any other label and press Enter; Down opens the "
    "IPA symbols. Space plays again, Right skips, and Left goes back."
)


def estimate_text(estimate: Estimate) -> str:
    if not estimate.count:
        return (
            f"No estimate yet. One question in {TRIAL_EVERY} is a random span, which tests the "
            "first guess before your answer is learned."
        )
    low, high = estimate.interval
    return (
        f"About {estimate.right / estimate.count:.0%} (95% interval {low:.0%} to {high:.0%}). The "
        f"first guess was right for {estimate.right} of the last "
        f"{counted(estimate.count, 'random span')} that you answered."
    )


class AskPage(QWidget):
    def __init__(self, labelling: Labelling, asking: Asking) -> None:
        super().__init__()
        self._labelling, self._asking = labelling, asking
        self.heading = emphasised(label(), points=round(1.5 * self.font().pointSizeF()))
        self.where, self.introduction = ElidedLabel(role="muted"), label(_INTRODUCTION, wrap=True)
        self.start = given(button("Start", asking.start, "Ask the first question"), role="primary")
        self.bar = AnswerBar(MAX_GUESSES, "Skip", "Leave this span without an answer", large=True)
        self.progress, self.estimate = label(wrap=True), label(wrap=True)
        self._before = boxed(column(self.introduction, row(self.start, None)))
        self._during = boxed(column(self.where, self.bar, label(_KEYS, wrap=True, role="muted")))
        self._results = boxed(
            column(
                label("So far", role="heading"),
                self.progress,
                label("Accuracy of the model's labels", role="heading"),
                self.estimate,
            )
        )
        layout = column(self.heading, self._before, self._during, self._results, None, into=self)
        layout.setContentsMargins(16, 12, 16, 8)
        layout.setSpacing(12)
        for part in (self._before, self._during):
            if inner := part.layout():
                inner.setSpacing(10)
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
        began = asking.active and self._during.isHidden()
        self._during.setVisible(asking.active)
        if began and self.isVisible():
            self.bar.setFocus()
        self._before.setVisible(not asking.active)
        self.start.setText("Continue" if asking.answer_count else "Start")
        self.bar.offer(question.guesses if question else ())
        self.bar.back.setEnabled(asking.position > 0)
        if question is not None:
            (name, start, end), given = question.interval, asking.answer_of(question.interval)
            self.heading.setText(f"Question {asking.position + 1:,}: what is the selected sound?")
            answered = f" · you answered {given}" if given else ""
            self.where.setText(f"{name} · {start:.2f} to {end:.2f} s{answered}")
        else:
            waiting = "Nothing is left to ask" if asking.finished else "Choosing a question…"
            self.heading.setText(waiting if asking.active else "Label by ear")
            self.where.setText("")
        self._results.setVisible(bool(asking.active or asking.answer_count))
        if self._labelling.recordings and not self._results.isHidden():
            self._show_results()

    def _show_results(self) -> None:
        asking = self._asking
        spans, labels = counted(asking.answer_count, "span"), counted(len(asking.labels), "label")
        text = f"Your tier “{self._labelling.tier}” has {spans} with {labels}."
        if asking.active and asking.answer_count:
            text += f" The rest is model-labelled, in the tier “{asking.spread_tier}”."
        self.progress.setText(text)
        self.estimate.setText(estimate_text(asking.estimate))
