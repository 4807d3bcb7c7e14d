"""The Label menu, with the state of each way of labelling, and the export of a dataset's tiers."""

from functools import partial
from pathlib import Path

from psygnal import Signal
from PySide6.QtWidgets import QWidget

from phonotope_app.labelling.aligning import Aligning
from phonotope_app.labelling.asking import Asking
from phonotope_app.labelling.finding import Doubts, Similar
from phonotope_app.labelling.label_export import export_labels
from phonotope_app.labelling.labelling import Labelling
from phonotope_app.labelling.naming import Naming
from phonotope_app.labelling.views.alignment_dialogs import PronunciationsDialog, TranscriptDialog
from phonotope_app.labelling.views.name_panel import NamePanel
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.views.strip import Strip
from phonotope_app.widgets.actions import ActionButton
from phonotope_app.widgets.dialogs import Button, ask, ask_open_path

_ASK, _DOUBTS, _SIMILAR = range(3)


class LabelCommands:
    page_wanted = Signal(int)
    """The index of a page of the Label tab."""

    def __init__(self, workspace: Workspace, strip: Strip, parent: QWidget) -> None:
        self._workspace, self._parent = workspace, parent
        labelling = self.labelling = Labelling(workspace, strip.state, strip.tiers)
        self.asking = Asking(labelling)
        self.naming = Naming(workspace)
        self.doubts = Doubts(labelling)
        self.similar = Similar(labelling)
        self.name_panel = NamePanel(workspace, self.naming)
        self.aligning = Aligning(labelling, self.doubts)
        self._add_alignment_actions(strip)
        self._add_actions(strip)
        self.align_button = ActionButton(workspace.actions["label.align"], True, primary=True)
        """It is shown with the dataset while that has transcripts without phones."""
        self.align_button.hide()
        self.aligning.changed.connect(self._offer_alignment)
        self.aligning.doubts_wanted.connect(self._show_aligned_doubts)
        self.aligning.pronunciations_wanted.connect(self._edit_pronunciations)

    def _add_alignment_actions(self, strip: Strip) -> None:
        data, aligning = self._workspace.data, self.aligning

        def type_transcript() -> None:
            recording = strip.state.in_dataset(strip.state.recording)
            if recording is not None:
                TranscriptDialog(aligning, recording, self._parent).open()

        add = self._workspace.actions.section(
            "Label", "alignment", enabled=lambda: data.corpus and not aligning.is_running
        )
        add(
            "label.align",
            "Align the transcripts",
            aligning.align,
            "Find the times of the words and phones. Boundaries that you have moved stay put.",
            icon="format-text-variant-outline",
        )
        add(
            "label.transcript",
            "Type the transcript…",
            type_transcript,
            "Say what is said in the recording that the speech strip shows, in words or phones",
            icon="form-textbox",
        )
        add(
            "label.pronunciations",
            "Pronunciations…",
            self._edit_pronunciations,
            "Choose the aligner's dictionary and tier of utterances, and correct guessed words",
            icon="book-alphabet",
        )

    def _offer_alignment(self) -> None:
        self.align_button.setVisible(self.aligning.is_offered)

    def _show_aligned_doubts(self) -> None:
        self._show_page(_DOUBTS)
        self.doubts.find(self.doubts.aligned_tier)

    def _edit_pronunciations(self) -> None:
        corpus = self._workspace.data.corpus
        if corpus is not None:
            PronunciationsDialog(self.aligning, corpus, self._parent).open()

    def _add_actions(self, strip: Strip) -> None:
        workspace = self._workspace
        data = self._workspace.data
        naming = self.naming

        def has_tiers() -> bool:
            return data.corpus is not None and any(
                recording.tiers for recording in data.corpus.recordings
            )

        add = workspace.actions.section("Label", "by ear", enabled=lambda: data.corpus)
        add(
            "label.ask",
            "Ask me",
            self._ask,
            "Name the spans that teach most, and have the rest of the dataset labelled",
            "Ctrl+Shift+A",
            "ear-hearing",
        )
        add(
            "label.check",
            "Find wrong labels",
            partial(self._show_page, _DOUBTS),
            "Hear the labels that a model doubts, and keep or change them",
            icon="text-search",
            enabled=has_tiers,
        )
        add(
            "label.similar",
            "Find similar spans",
            self._find_similar,
            "List the spans most like the one that is selected in the speech strip",
            "Ctrl+F",
            "magnify",
            enabled=lambda: data.corpus and strip.state.has_selection,
        )
        add = workspace.actions.section("Label", "names")
        add(
            "label.name",
            "Name the selected units",
            self._focus_name,
            "Type a name for the selected cells or codewords; units with one name are merged",
            "F3",
            "tag-outline",
            enabled=lambda: naming.units,
        )
        add(
            "label.names",
            "Label the dataset with the names",
            naming.label_dataset,
            "Give the current dataset a model-labelled tier from the names of this run's units",
            icon="tag-multiple-outline",
            enabled=lambda: naming.labels_speech and naming.names,
        )
        add = workspace.actions.section(
            "File/Export", "labels", enabled=has_tiers, icon="label-outline"
        )
        for name, title, suffix, reader in (
            ("textgrids", "TextGrids", ".TextGrid", "Praat"),
            ("elan", "ELAN files", ".eaf", "ELAN"),
        ):
            add(
                f"export.{name}",
                f"Export the labels as {title}…",
                partial(self._export, suffix),
                f"A file for {reader} for each recording, with your tiers and the model's",
                icon="label-outline",
            )

    def _show_page(self, index: int) -> None:
        layout = self._workspace.layout
        if not layout.shows("strip"):
            layout.toggle("strip")
        layout.show_tab("Label")
        self.page_wanted.emit(index)

    def _ask(self) -> None:
        self._show_page(_ASK)
        if self.asking.active:
            self.asking.replay()
        else:
            self.asking.start()

    def _find_similar(self) -> None:
        self._show_page(_SIMILAR)
        self.similar.find()

    def _focus_name(self) -> None:
        layout = self._workspace.layout
        if not layout.shows("right"):
            layout.toggle("right")
        layout.show_side_page("Selection")
        self.name_panel.field.setFocus()
        self.name_panel.field.selectAll()

    def _export(self, suffix: str) -> None:
        folder = ask_open_path(self._parent, True)
        if folder:
            write = partial(export_labels, self._workspace, Path(folder), suffix, self._agrees)
            self.asking.when_spread(partial(self.naming.when_labelled, write))

    def _agrees(self, question: str) -> bool:
        return ask(self._parent, question, Button.Yes | Button.No, Button.No) == Button.Yes
