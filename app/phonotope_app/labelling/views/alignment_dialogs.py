"""The dialogs in which the user types a transcript, and corrects pronunciations."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QTableWidget, QTableWidgetItem, QWidget

from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope_app.labelling.aligning import Aligning
from phonotope_app.labelling.labelling import tier_names
from phonotope_app.widgets.basic import ElidedLabel, button, column, combo, given, label, offer, row
from phonotope_app.widgets.dialogs import ask_open_path
from phonotope_app.widgets.ipa_palette import IpaField

_ANY_TIER = "A text file, or the likeliest tier"


class TranscriptDialog(QDialog):
    def __init__(self, aligning: Aligning, recording: Recording, parent: QWidget) -> None:
        self._text = aligning.transcript_of(recording)
        super().__init__(parent)
        self._aligning, self._recording = aligning, recording
        self.setWindowTitle("Transcript")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.field = IpaField("Transcript")
        self.field.setMaxLength(max(self.field.maxLength(), 2 * len(self._text)))
        self.field.setText(" ".join(self._text.split()))
        about = label(
            f"What is said in {recording.path.name}? Type the words, or phones with spaces between "
            "them. The Down key opens the IPA symbols.",
            wrap=True,
        )
        align = given(button("Align", self._align, "Keep the text, and align it"), role="primary")
        align.setDefault(True)
        buttons = row(
            None,
            button("Cancel", self.reject, "Change nothing"),
            button("Keep", self._keep, "Keep the text, to be aligned later"),
            align,
        )
        layout = column(about, self.field, buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.setMinimumWidth(560)

    def _keep(self) -> None:
        if self.field.text().split() != self._text.split():
            self._aligning.set_transcript(self._recording, self.field.text())
        self.accept()

    def _align(self) -> None:
        self._keep()
        self._aligning.align()


class PronunciationsDialog(QDialog):
    def __init__(self, aligning: Aligning, corpus: Corpus, parent: QWidget) -> None:
        super().__init__(parent)
        self._aligning = aligning
        self.setWindowTitle("Pronunciations")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._dictionary_name = ElidedLabel()
        choose = button(
            "Choose…", self._choose, "A dictionary in the Montreal Forced Aligner's format"
        )
        self._english = button("Use English", lambda: self._use(""), "Only the bundled dictionary")
        self._use(aligning.dictionary)
        dictionary = row(self._dictionary_name, self._english, choose)
        dictionary.setStretch(0, 1)
        self.tier = combo("Transcripts", lambda: None, help="The tier that holds what was said")
        names = [name for name in tier_names(corpus) if name not in corpus.model_labels]
        offer(self.tier, [_ANY_TIER, *names], aligning.utterance_tier or _ANY_TIER)
        form = QFormLayout()
        form.addRow("Dictionary", dictionary)
        form.addRow("Transcripts", self.tier)
        self._words = dict(sorted((aligning.guessed_words | aligning.corrected_words).items()))
        self.table = self._table()
        text = "Words that the dictionary lacks are listed here after an alignment."
        if self._words:
            text = "The dictionary lacks these words. Double-click a guess to correct it."
        align = given(button("Align", self._align, "Align with these choices"), role="primary")
        align.setDefault(True)
        buttons = row(None, button("Cancel", self.reject, "Change nothing"), align)
        layout = column(form, label(text, wrap=True, role="muted"), self.table, buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.resize(520, 420)

    def _table(self) -> QTableWidget:
        table = given(QTableWidget(len(self._words), 2), accessibleName="Guessed pronunciations")
        table.setHorizontalHeaderLabels(["Word", "Phones"])
        table.horizontalHeader().setStretchLastSection(True)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        table.setColumnWidth(0, 160)
        for line, (word, phones) in enumerate(self._words.items()):
            spelling = QTableWidgetItem(word)
            spelling.setFlags(Qt.ItemFlag.ItemIsEnabled)
            table.setItem(line, 0, spelling)
            table.setItem(line, 1, QTableWidgetItem(phones))
        return table

    def _choose(self) -> None:
        path = ask_open_path(self, False)
        if path:
            self._use(path)

    def _use(self, path: str) -> None:
        self._dictionary = path
        self._dictionary_name.setText(Path(path).name or "English (CMUdict)")
        self._english.setEnabled(bool(path))

    def _align(self) -> None:
        self.tier.setFocus()  # A cell that is still being typed in counts too.
        cells = [self.table.item(line, 1) for line in range(len(self._words))]
        typed = {word: cell.text() for word, cell in zip(self._words, cells, strict=True) if cell}
        tier = self.tier.currentText() if self.tier.currentIndex() else ""
        self._aligning.choose(self._dictionary, tier, typed)
        self.accept()
        self._aligning.align()
