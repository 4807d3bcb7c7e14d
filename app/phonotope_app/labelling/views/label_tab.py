"""The Label tab: answer questions, check doubtful labels, and find similar spans."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QTabWidget, QWidget

from phonotope_app.labelling.labelling import ANSWERS, FRONT_ENDS, tier_names
from phonotope_app.labelling.views.ask_page import AskPage
from phonotope_app.labelling.views.label_commands import LabelCommands
from phonotope_app.labelling.views.ranked_spans import DoubtsPage, SimilarPage
from phonotope_app.state.wording import job_status
from phonotope_app.widgets.basic import (
    ElidedLabel,
    boxed,
    button,
    column,
    combo,
    given,
    label,
    offer,
    row,
    tip,
)

_STEPS = 1000
_NO_SPEECH = "Open a folder of recordings to label them by ear."


class LabelView(QWidget):
    def __init__(self, commands: LabelCommands) -> None:
        super().__init__()
        labelling = self._labelling = commands.labelling
        self.ask = AskPage(labelling, commands.asking)
        self.doubts = DoubtsPage(labelling, commands.doubts)
        self.similar = SimilarPage(labelling, commands.similar)
        self._parts: list[AskPage | DoubtsPage | SimilarPage] = [
            self.ask,
            self.doubts,
            self.similar,
        ]
        self.pages = QTabWidget()
        self.pages.tabBar().setAccessibleName("Ways to label")
        titles = {
            "Ask me": "Name the spans that teach most, and have the rest labelled",
            "Find wrong labels": "Hear the labels that a model doubts, and keep or change them",
            "Find similar": "Hear and label the spans most like one that you select",
        }
        for page, (title, help) in zip(self._parts, titles.items(), strict=True):
            self.pages.setTabToolTip(self.pages.addTab(page, title), tip(help))
        self.front_end = combo(
            "Front end for labelling",
            lambda: labelling.choose_front_end(list(FRONT_ENDS)[self.front_end.currentIndex()]),
            list(FRONT_ENDS.values()),
            "How sounds are compared. Whisper guesses much better, and is downloaded once.",
        )
        self.front_end.setMinimumContentsLength(17)
        self.tier = combo(
            "Tier for your labels",
            lambda: labelling.choose_tier(self.tier.currentText()),
            help="The tier that takes your answers. Its present labels are learned too.",
        )
        self.tier.setMinimumContentsLength(10)
        self.status = ElidedLabel(role="muted")
        self.bar = given(QProgressBar(), textVisible=False, accessibleName="Progress")
        self.bar.setFixedWidth(160)
        self.stop = button("Stop", labelling.close, "Give up waiting. Your labels stay.")
        line = row(self.stop, self.bar, self.status)
        line.setStretch(2, 1)
        line.setContentsMargins(8, 0, 8, 4)
        self._busy = boxed(line)
        self.options = boxed(row(label("Your tier"), self.tier, self.front_end))
        self._no_speech = label(_NO_SPEECH, wrap=True, role="muted")
        self._stack = QStackedWidget()
        self._no_speech.setMargin(16)
        self._stack.addWidget(self._no_speech)
        self._stack.addWidget(self.pages)
        layout = column(self._stack, self._busy, into=self)
        layout.setStretch(0, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        labelling.changed.connect(self._show)
        labelling.labels_changed.connect(self._show)
        labelling.workspace.ticked.connect(self._show_progress)
        commands.page_wanted.connect(self.show_page)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        if not self._labelling.workspace.layout.on_start_page and not event.spontaneous():
            self._parts[self.pages.currentIndex()].take_focus()

    def show_page(self, index: int) -> None:
        self.pages.setCurrentIndex(index)
        self._parts[index].take_focus()

    def _show(self) -> None:
        labelling = self._labelling
        corpus = self._labelling.workspace.data.corpus
        self._stack.setCurrentWidget(self.pages if corpus else self._no_speech)
        self.options.setEnabled(corpus is not None)
        by_model = corpus.model_labels if corpus else set()
        user_tiers = [name for name in tier_names(corpus) if name not in by_model]
        offer(
            self.tier, list(dict.fromkeys([ANSWERS, *user_tiers, labelling.tier])), labelling.tier
        )
        offer(self.front_end, list(FRONT_ENDS.values()), FRONT_ENDS[labelling.front_end])
        self._show_progress()

    def _show_progress(self) -> None:
        """Only of work that the user waits for, and not of the learning between two answers."""
        job = self._labelling.worker.job
        waited_for = job is not None and job.title in ("Preparing", "Checking")
        self._busy.setVisible(waited_for)
        if job is not None and waited_for:
            self.status.setText(job_status(job, compiling=False))
            self.bar.setMaximum(0 if job.compiling or not job.fraction else _STEPS)
            self.bar.setValue(round(_STEPS * job.fraction))
