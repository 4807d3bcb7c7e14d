"""The pages that list spans to hear and label: doubtful labels, and similar spans."""

from collections.abc import Callable, Sequence
from textwrap import shorten

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from phonotope.results import counted
from phonotope_app.labelling.finding import Doubts, Similar
from phonotope_app.labelling.labelling import Labelling, tier_names
from phonotope_app.labelling.labelling_server import RankedSpan
from phonotope_app.labelling.views.answer_bar import AnswerBar, LabelField
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.basic import (
    ElidedLabel,
    button,
    column,
    combo,
    given,
    label,
    offer,
    row,
    tip,
)
from phonotope_app.widgets.table import Cell, Number, SortableTable

_WHERE = ("Recording", "Start (s)", "End (s)")
_MANY_DOUBTS = 0.15
"""Of all labels. Beyond this, most of the doubts are the model's own errors."""
_MEND_TRANSCRIPT = "Correct the text with Label → Type the transcript, or in its tier"
_SIDEWAYS = Qt.Key.Key_Left, Qt.Key.Key_Right


class _SpanTable(SortableTable):
    """Its lines stay in the order of their rank. What is typed in it goes to the page's field."""

    def __init__(self, name: str, field: QLineEdit, hear: Callable[[int], object]) -> None:
        super().__init__(name, "Click a line, or move to it with the arrow keys, to hear it")
        self._field, self._hear = field, hear
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)  # Recordings differ at their ends.
        self.selectionModel().currentRowChanged.connect(lambda now, _: self._moved(now.row()))
        self.clicked.connect(lambda index: hear(index.row()))

    def show_matches(
        self,
        matches: Sequence[RankedSpan],
        titles: Sequence[str],
        cells: Callable[[RankedSpan], list[Cell]],
    ) -> None:
        lines: list[list[Cell]] = []
        for each in matches:
            name, *times = each.interval
            lines.append([name, *(Number(f"{time:.3f}", time) for time in times), *cells(each), ""])
        self.setCurrentCell(-1, -1)
        self.fill([*_WHERE, *titles], lines)
        self.setSortingEnabled(False)
        header = self.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(header.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, header.ResizeMode.Stretch)
        header.setSectionResizeMode(self.columnCount() - 1, header.ResizeMode.Interactive)
        self.setColumnWidth(self.columnCount() - 1, 9 * self.fontMetrics().height())

    def set_last_column(self, texts: Sequence[str]) -> None:
        for line, text in enumerate(texts):
            if (item := self.item(line, self.columnCount() - 1)) and item.text() != text:
                item.setText(text)

    def event(self, event: QEvent) -> bool:
        override = event.type() == QEvent.Type.ShortcutOverride
        if override and isinstance(event, QKeyEvent) and self._is_for_field(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._is_for_field(event):
            QApplication.sendEvent(self._field, event)
            if self._field.text():
                self._field.setFocus()
        else:
            super().keyPressEvent(event)

    def _is_for_field(self, event: QKeyEvent) -> bool:
        modifiers = Qt.KeyboardModifier
        if event.modifiers() & (modifiers.ControlModifier | modifiers.AltModifier):
            return False
        return event.key() in _SIDEWAYS or bool(event.text().strip() and event.text().isprintable())

    def _moved(self, line: int) -> None:
        """A click plays when the button is released, also on the same line."""
        if line >= 0 and not QApplication.mouseButtons():
            self._hear(line)


class DoubtsPage(QWidget):
    def __init__(self, labelling: Labelling, doubts: Doubts) -> None:
        super().__init__()
        self._labelling, self._doubts = labelling, doubts
        self.tier = combo("Tier to check", lambda: None, help="The tier whose labels are checked")
        self.tier.setMinimumContentsLength(12)
        self.check = button(
            "Check the labels", self.find_doubts, "Have a model that never saw each label judge it"
        )
        self.summary = label(wrap=True, role="muted")
        self.bar = AnswerBar(2, "Next", "The next span of the list", large=False)
        self.table = _SpanTable("Doubtful labels", self.bar.field, self._hear)
        self.table.setSelectionMode(SortableTable.SelectionMode.SingleSelection)
        top = row(label("Tier"), self.tier, given(self.check, role="primary"), self.summary)
        top.setStretch(3, 1)
        layout = column(top, self.table, self.bar, into=self)
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 8, 8, 8)
        self.bar.answered.connect(self._decide)
        self.bar.replayed.connect(lambda: self._hear(self.table.currentRow()))
        self.bar.moved.connect(self._move)
        doubts.listed.connect(self._list)
        doubts.changed.connect(self._show_outcomes)
        labelling.labels_changed.connect(self._follow_labels)
        self._follow_labels()
        self._list()

    def take_focus(self) -> None:
        (self.table if self._doubts.matches else self.check).setFocus()

    def find_doubts(self) -> None:
        if self.tier.count():
            self._doubts.find(self.tier.currentText())

    def _follow_labels(self) -> None:
        data = self._labelling.workspace.data
        names, chosen = tier_names(data.corpus), self.tier.currentText()
        usual = data.label or (data.corpus and data.corpus.label)
        offer(self.tier, names, chosen if chosen in names else usual or "")
        self.check.setEnabled(bool(names))
        self._show_outcomes()

    def _list(self) -> None:
        doubts, style = self._doubts, self._labelling.style(self._doubts.tier)
        titles = "Label", "Suggestion", "Doubt", "Your decision"

        def cells(match: RankedSpan) -> list[Cell]:
            doubt = Number(f"{match.score:.{2 if doubts.are_aligned else 1}f}", match.score)
            if match.problem:
                return [shorten(match.label, 24, placeholder="…"), "another text", doubt]
            return [style.text_of(match.label), style.text_of(match.proposal) or "a pause", doubt]

        if doubts.checked:
            self.tier.setCurrentText(doubts.tier)
        self.table.show_matches(doubts.matches, titles, cells)
        self.bar.setEnabled(bool(doubts.matches))
        self.bar.offer((), style)
        self._show_outcomes()
        if doubts.matches and self.isVisible():
            self.table.setCurrentCell(0, 0)
            self.table.setFocus()

    def _show_outcomes(self) -> None:
        doubts, accepted = self._doubts, self._doubts.accepted
        style = self._labelling.style(doubts.tier)

        def outcome(match: RankedSpan) -> str:
            if match.problem:
                is_forced = (match.interval[0], match.label) in doubts.forced
                return "kept; align again" if is_forced else "not aligned"
            now = self._labelling.label_of(match.interval, doubts.tier)
            if now != match.label:
                return f"changed to {style.text_of(now)}" if now else "removed"
            return "kept" if (*match.interval, now) in accepted else ""

        self.table.set_last_column([outcome(each) for each in doubts.matches])
        text = "Lists the intervals whose label a model doubts, with the most doubtful first."
        if not self.tier.count():
            text = "The dataset has no tier to check."
        elif doubts.checked and doubts.are_aligned:
            text = "The aligner's worst scores, with the transcripts that do not fit first."
        elif doubts.checked:
            text = f"{doubts.doubted:,} of {counted(doubts.checked, 'label')} are doubted"
            many = doubts.doubted > _MANY_DOUBTS * doubts.checked
            text += ", but only the first are likely to be wrong." if many else "."
            if len(doubts.matches) < doubts.doubted:
                text += f" The first {len(doubts.matches):,} are listed."
        self.summary.setText(text)

    def _hear(self, line: int) -> None:
        if 0 <= line < len(self._doubts.matches):
            match = self._doubts.matches[line]
            style = self._labelling.style(self._doubts.tier)
            labels = [*filter(None, [match.label, match.proposal])]
            self.bar.offer(labels, style, ["Keep", "Change to"])
            self.bar.field.setReadOnly(bool(match.problem))
            self.bar.field.setPlaceholderText(_MEND_TRANSCRIPT if match.problem else "Type a label")
            self.bar.back.setEnabled(line > 0)
            self._labelling.present(match.interval, self._doubts.tier)

    def _decide(self, text: str) -> None:
        if (line := self.table.currentRow()) >= 0:
            self._doubts.decide(self._doubts.matches[line], text)
            self._move(1)

    def _move(self, step: int) -> None:
        if 0 <= (line := self.table.currentRow() + step) < self.table.rowCount():
            self.table.setCurrentCell(line, 0)
        self.table.setFocus()


class SimilarPage(QWidget):
    def __init__(self, labelling: Labelling, similar: Similar) -> None:
        super().__init__()
        self._labelling, self._similar = labelling, similar
        find = labelling.workspace.actions["label.similar"]
        self.search, self.summary = (
            ActionButton(find, True, primary=True),
            ElidedLabel(role="muted"),
        )
        self.field = given(
            LabelField("Label of the selected spans"), placeholderText="Type a label"
        )
        self.field.setToolTip(
            tip("Enter gives it to the selected lines; Down opens the IPA symbols")
        )
        self.field.returnPressed.connect(self._label)
        self.table = _SpanTable("Similar spans", self.field, self._hear)
        self.play = button("Play the selected", self._play, "Hear the selected lines in turn")
        self.apply = button("Label the selected", self._label, "Give them the typed label (Enter)")
        top, below = row(self.search, self.summary), row(self.field, self.apply, self.play)
        top.setStretch(1, 1)
        below.setStretch(0, 1)
        layout = column(top, self.table, below, into=self)
        layout.setStretch(1, 1)
        layout.setContentsMargins(8, 8, 8, 8)
        self.table.itemSelectionChanged.connect(self._show_selection)
        self.field.textChanged.connect(lambda _: self._show_selection())
        similar.listed.connect(self._list)
        labelling.labels_changed.connect(self._show_labels)
        self._list()

    def take_focus(self) -> None:
        (self.table if self._similar.matches else self.search).setFocus()

    def _list(self) -> None:
        matches = self._similar.matches

        def cells(match: RankedSpan) -> list[Cell]:
            return [
                Number("your span" if match is matches[0] else f"{match.score:.2f}", match.score)
            ]

        self.table.show_matches(matches, ("Similarity", "Label"), cells)
        self.summary.setText(
            "Hold Shift or Ctrl to select several lines, and type their label."
            if matches
            else "Select a span in the speech strip, and find the spans most like it."
        )
        self._show_labels()
        self._show_selection()
        if matches and self.isVisible():
            self.table.setCurrentCell(0, 0)
            self.table.setFocus()

    def _show_labels(self) -> None:
        labelling = self._labelling
        labels = (labelling.label_of(m.interval, labelling.tier) for m in self._similar.matches)
        self.table.set_last_column(list(map(labelling.style(labelling.tier).text_of, labels)))
        if header := self.table.horizontalHeaderItem(self.table.columnCount() - 1):
            header.setText(f"Label in “{labelling.tier}”")

    def _show_selection(self) -> None:
        chosen = bool(self.table.chosen())
        self.play.setEnabled(chosen)
        self.apply.setEnabled(chosen and bool(self.field.text().strip()))

    def _hear(self, line: int) -> None:
        if 0 <= line < len(self._similar.matches):
            self._labelling.present(self._similar.matches[line].interval, self._labelling.tier)

    def _play(self) -> None:
        self._similar.play(self.table.chosen())

    def _label(self) -> None:
        if (text := self.field.text().strip()) and (lines := self.table.chosen()):
            self._similar.label(lines, text)
            self.field.clear()
            self.table.setFocus()
