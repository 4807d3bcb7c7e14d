"""Aligns the current dataset to its transcripts, and keeps what the user says of its words."""

import heapq
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from phonotope.alignment import tiers
from phonotope.alignment.result import Alignment
from phonotope.alignment.transcripts import (
    PHONES,
    TYPED_TIER,
    WORDS,
    awaits_alignment,
    owner_of,
    passages,
)
from phonotope.data.corpus.editing import with_edited_tiers
from phonotope.data.corpus.overlay import changed_records
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.errors import InputError
from phonotope.jobs.control import JobControl
from phonotope.jobs.job import Job
from phonotope.store.records import ProjectDataset
from phonotope_app.labelling.finding import MAX_DOUBTS_LISTED, Doubts
from phonotope_app.labelling.labelling import Labelling
from phonotope_app.labelling.labelling_server import RankedSpan

_TOPIC = "alignment"


class Aligning:
    changed = Signal()
    doubts_wanted = Signal()
    pronunciations_wanted = Signal()

    def __init__(self, labelling: Labelling, doubts: Doubts) -> None:
        self._labelling, self._doubts = labelling, doubts
        self._workspace, self._data = labelling.workspace, labelling.workspace.data
        self._job: Job | None = None
        self.is_offered = False
        """Whether the dataset has transcripts that lack their phones."""
        labelling.labels_changed.connect(self._follow_labels)

    @property
    def is_running(self) -> bool:
        return self._job in self._workspace.queue.jobs

    @property
    def dictionary(self) -> str:
        """The path of the user's dictionary, or "" for English."""
        return str(self._labelling.kept.get("dictionary", ""))

    @property
    def utterance_tier(self) -> str:
        """The tier that holds the transcripts, or "" if the aligner is to find it."""
        return str(self._labelling.kept.get("utterance_tier", ""))

    @property
    def corrected_words(self) -> dict[str, str]:
        """The phones that the user has typed for words, with spaces between them."""
        return dict(self._labelling.kept.get("corrected_words", {}))

    @property
    def guessed_words(self) -> dict[str, str]:
        return dict(self._labelling.kept.get("guessed_words", {}))

    def choose(self, dictionary: str, utterance_tier: str, typed: Mapping[str, str]) -> None:
        """`typed` has the phones of the listed words. A blank one is to be guessed again."""
        guessed = self.guessed_words
        corrected = {word: " ".join(phones.split()) for word, phones in typed.items()}
        self._labelling.keep(
            {
                "dictionary": dictionary,
                "utterance_tier": utterance_tier,
                "corrected_words": {
                    word: phones
                    for word, phones in corrected.items()
                    if phones and phones != guessed.get(word)
                },
            }
        )

    def transcript_of(self, recording: Recording) -> str:
        """The text of a recording that has one for its whole length, or none yet."""
        own = passages(recording, self.utterance_tier or None)
        if len(own) > 1:
            raise InputError(
                "This recording has a tier of utterances. Correct their text in the speech strip."
            )
        return own[0].text if own else ""

    def set_transcript(self, recording: Recording, text: str) -> None:
        """It is kept in the project, and goes before a text file beside the recording."""
        files = self._data.opened.files
        assert files is not None
        spans = [(0.0, recording.seconds, text.strip())] if text.strip() else []
        typed = {recording.name: Tier.of_spans(spans)}
        annotations = with_edited_tiers(self._data.annotations, files, TYPED_TIER, typed)
        self._data.annotate("type transcript", annotations)

    def align(self) -> None:
        dataset = self._data.current
        if dataset is not None and not self.is_running:
            # The result is stored as changes to the files, so the window must be up to date.
            self._data.read_again(dataset)
            self._data.when_open(partial(self._start, dataset))

    def _start(self, dataset: ProjectDataset) -> None:
        if dataset is not self._data.current or self.is_running:
            return
        self._workspace.messages.clear(_TOPIC)
        at_start = replace(dataset)
        choices = self.dictionary, self.utterance_tier, self.corrected_words, self._doubts.forced
        job = Job("Aligning the transcripts", _align, at_start, *choices)

        def finished(alignment: Alignment) -> None:
            if dataset in self._data.every:
                if dataset is not self._data.current:
                    self._data.choose(dataset)
                self._data.when_open(partial(self._take, alignment, at_start))

        self._job = self._workspace.run_job(job, finished)

    def _take(self, alignment: Alignment, at_start: ProjectDataset) -> None:
        data, files, corpus = self._data, self._data.opened.files, self._data.corpus
        if files is None or corpus is None:
            return
        # What the user corrected while the aligner was at work must not be replaced.
        edited = {
            recording
            for recording, names in changed_records(at_start.annotations, data.annotations).items()
            if any(owner_of(name, kind) is not None for name in names for kind in (WORDS, PHONES))
        }
        # Recordings may have been added to the folder since the window read it.
        unknown = alignment.tiers.keys() - {recording.name for recording in files.recordings}
        alignment = alignment.without(edited | unknown)
        utterances = alignment.utterances
        names = tiers.names_of_tiers(corpus, alignment)
        name = next((own for (_, wanted), own in names.items() if wanted == PHONES), PHONES)
        data.annotate("alignment", tiers.with_alignment(data.annotations, files, alignment))
        guessed = {word: " ".join(phones) for word, phones in alignment.guesses.items()}
        self._labelling.keep({"guessed_words": guessed})
        phone_count = sum(len(utterance.phones) for utterance in utterances)
        self._doubts.keep_aligned(name, _worst(alignment), phone_count + len(utterances))
        if phone_count and name == PHONES and data.label in (None, TYPED_TIER):
            self._workspace.messages.clear("label")
            data.correct("choice of label", label=name)
        data.when_open(partial(self._announce, alignment))

    def _announce(self, alignment: Alignment) -> None:
        actions = {"Check": self.doubts_wanted.emit}
        if alignment.guesses:
            actions["Pronunciations…"] = self.pronunciations_wanted.emit
        text = " ".join([alignment.summary, *alignment.notes])
        if alignment.misfits or alignment.guesses or alignment.notes:
            self._workspace.messages.say(_TOPIC, text, **actions)
        else:
            self._workspace.messages.confirm(text, **actions)

    def _follow_labels(self) -> None:
        corpus = self._data.corpus
        self.is_offered = corpus is not None and awaits_alignment(corpus)
        self.changed.emit()


def _worst(alignment: Alignment) -> list[RankedSpan]:
    """The transcripts that do not fit, and then the phones with the lowest scores."""
    misfits = [
        RankedSpan(
            (one.recording, one.start, one.end), 1 - one.score, one.text, problem=one.problem
        )
        for one in sorted(alignment.misfits, key=lambda utterance: utterance.score)
    ]
    phones = [(one.recording, phone) for one in alignment.utterances for phone in one.phones]
    lowest = heapq.nsmallest(MAX_DOUBTS_LISTED, phones, key=lambda pair: pair[1].score)
    return misfits + [
        RankedSpan((recording, phone.start, phone.end), 1 - phone.score, phone.label, phone.rival)
        for recording, phone in lowest
        if phone.score < 0.5
    ]


def _align(
    control: JobControl,
    dataset: ProjectDataset,
    dictionary: str,
    tier: str,
    corrected_words: Mapping[str, str],
    forced: set[tuple[str, str]],
) -> Alignment:
    """Runs in a worker."""
    from phonotope.alignment.alignable import alignable_part
    from phonotope.alignment.corpus import align_corpus
    from phonotope.alignment.dictionary import Dictionary, read_dictionary
    from phonotope.data.corpus.overlay import annotated
    from phonotope.data.sources import open_corpus
    from phonotope.store.alignment_folder import pronunciations_in

    control.watch_compiler()
    files = open_corpus(dataset.paths, dataset.options, report=control.report)
    dataset.settle(files)
    with_lost_work = {recording for _, recording in dataset.lost_work(files)}
    corpus = annotated(files, dataset.annotations)
    alignable = alignable_part(corpus, dataset.annotations, with_lost_work)
    # Otherwise the words that were aligned by the command would be guessed again.
    command_dictionary, corrections = pronunciations_in(alignable.folders)
    dictionary = dictionary or command_dictionary
    if dictionary and not Path(dictionary).exists():
        raise InputError(
            f"The dictionary of these recordings, {dictionary}, is no longer there. Choose one "
            "under Label → Pronunciations."
        )
    entries = read_dictionary(Path(dictionary)) if dictionary else {}
    corrections |= {word: [tuple(phones.split())] for word, phones in corrected_words.items()}
    alignment = align_corpus(
        alignable.corpus,
        transcript=None,
        dictionary=Dictionary(entries, corrections),
        tier=tier or None,
        corrected=alignable.corrections,
        force=forced,
        report=control.report,
    )
    return replace(alignment, notes=(*alignable.notes, *alignment.notes))
