"""Aligns a corpus: reads its transcripts and its sound, and gathers the results."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from phonotope.alignment import acoustics, text
from phonotope.alignment.acoustics import HOP, SpeechStretch
from phonotope.alignment.aligner import Aligner, Scorer, Utterance, map_with_progress
from phonotope.alignment.constraints import Constraints
from phonotope.alignment.corrections import Corrections
from phonotope.alignment.dictionary import Dictionary
from phonotope.alignment.division import LONGEST_UTTERANCE, divide
from phonotope.alignment.merging import with_corrections
from phonotope.alignment.prototypes import ENCODER, FirstModel, PhoneSet
from phonotope.alignment.result import TIME_DECIMALS, AlignedPhone, AlignedUtterance, Alignment
from phonotope.alignment.speakers import Speaker, by_present_speakers
from phonotope.alignment.transcripts import (
    Passage,
    TranscriptKind,
    Word,
    passages,
)
from phonotope.audio.files import audio_blocks
from phonotope.base.arrays import Floats, Report, unreported
from phonotope.data.corpus.recordings import Corpus, Recording, Span
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.results import first_names

CorrectionsBySpeaker = Mapping[Speaker, Corrections]
Forced = bool | Collection[tuple[str, str]]
"""All transcripts or none, or some by the name of the recording and the utterance's text."""

_BATCH_SECONDS = 4000
"""How much sound is held in memory and adapted to at once, unless one recording is longer."""
_MAX_PHONES_PER_SECOND = 40
_FEW_WORDS = 5
_MISFIT = "does not fit the sound"
_NO_ROOM = "cannot be fitted between your boundaries"
_TOO_LONG = "is too long for the sound"
_NOT_FOUND = "was not found in the sound"


@dataclass(frozen=True, eq=False)
class _Text:
    """A passage, read into words."""

    recording: Recording
    passage: Passage
    words: tuple[Word, ...]

    @property
    def voice(self) -> tuple[str, str]:
        """Whose voice it is. Without a speaker, the recordings of a folder count as one voice."""
        speaker = self.passage.owner or self.recording.speaker
        return speaker, "" if self.recording.speaker else str(self.recording.path.parent)

    @property
    def text(self) -> str:
        return " ".join(self.passage.text.split())

    def unaligned(self, problem: str) -> AlignedUtterance:
        passage, recording = self.passage, self.recording
        return AlignedUtterance(
            recording.name,
            passage.owner,
            passage.start,
            passage.end,
            self.text,
            problem=problem,
            is_whole_recording=passage.start == 0 and passage.end >= recording.seconds,
        )


def align_corpus(
    corpus: Corpus,
    *,
    transcript: TranscriptKind | None = "words",
    dictionary: Dictionary | None = None,
    tier: str | None = None,
    features: str | None = None,
    corrected: CorrectionsBySpeaker | None = None,
    force: Forced = False,
    report: Report = unreported,
) -> Alignment:
    """Align every recording that has a transcript.

    With `transcript=None`, the text decides whether it is words or phones. `tier` names the tier
    of utterances. `features` is "mfcc" or "whisper-base", and by default
    the latter if its weights are on this machine. `corrected` has the tiers of an earlier
    alignment, whose corrections are kept.
    Transcripts that do not fit are left unaligned, but for those in `force`.
    """
    if transcript not in ("words", "phones", None):
        raise InputError(f"A transcript is of `words` or of `phones`, not of {transcript!r}.")
    dictionary, corrected = dictionary or Dictionary(), corrected or {}
    encoder, notes = _encoder(features), list[str]()
    report(0, "Reading the transcripts")
    all_passages = _passages(corpus, tier)
    transcript = _kind_of(all_passages, transcript, dictionary)
    constraints = _constraints(corrected, all_passages, by_phone=transcript == "phones")
    texts = _read_texts(all_passages, transcript, dictionary, constraints)
    notes += [f"{problem.path.name} was left out: {problem.cause}" for problem in corpus.problems]
    transcribed = {item.recording.name for item in texts}
    missing = [
        recording.name for recording in corpus.recordings if recording.name not in transcribed
    ]
    if missing:
        notes.append(f"Recordings without a transcript were left out: {first_names(missing)}.")
    phones = PhoneSet(
        label
        for item in texts
        for word in item.words
        for phones in word.pronunciations
        for label in phones
        if label
    )
    _require_known_phones(phones, transcript, notes)
    spellings = {word.text for item in texts for word in item.words}
    if dictionary.is_english and 2 * len(dictionary.guesses) > max(len(spellings), _FEW_WORDS):
        notes.append(
            "Most words are not English, and were read by English spelling rules. A dictionary of "
            "their language, or a transcript of phones, gives the right phones."
        )

    model = FirstModel.bundled()
    analyser = acoustics.SoundAnalyser(encoder, model.project)
    batches, results = list(_batches(texts)), list[AlignedUtterance]()
    for number, batch in enumerate(batches):

        def report_part(start: float, end: float, number: int = number) -> Report:
            def report_fraction(fraction: float, task: str) -> None:
                report((number + start + (end - start) * fraction) / len(batches), task)

            return report_fraction

        listening = 0.7 if encoder else 0.3
        sounds = _listen(batch, analyser, notes, report_part(0, listening))
        scorer = Scorer(model, phones)
        results += _align_batch(batch, sounds, scorer, transcript, force, report_part(listening, 1))
    order = {recording.name: index for index, recording in enumerate(corpus.recordings)}
    results.sort(key=lambda result: order[result.recording])
    guesses = {word: phones or (text.NOISE,) for word, phones in dictionary.guesses.items()}
    if not results:
        raise InputError(f"No recording could be aligned. {notes[-1]}")
    notes += _untranscribed_notes(
        [
            speaker
            for speaker in corrected
            if speaker[0] in transcribed and speaker not in constraints
        ]
    )
    alignment = Alignment(tuple(results), guesses, tuple(notes), ENCODER if encoder else "mfcc")
    return with_corrections(alignment, constraints)


def _constraints(
    earlier: CorrectionsBySpeaker, all_passages: Sequence[tuple[Recording, Passage]], by_phone: bool
) -> dict[Speaker, Constraints]:
    by_recording = defaultdict(list)
    for recording, passage in all_passages:
        by_recording[recording.name].append(passage)
    present = by_present_speakers(earlier, by_recording)
    return {speaker: Constraints(own, by_phone) for speaker, own in present.items()}


def _untranscribed_notes(speakers: Sequence[Speaker]) -> list[str]:
    names = [f"{owner} in {recording}" if owner else recording for recording, owner in speakers]
    if not names:
        return []
    return [
        "These speakers keep their earlier words and phones, though they no longer have a "
        f"transcript: {first_names(names)}."
    ]


def _encoder(features: str | None) -> Features | None:
    if features not in (None, "mfcc", ENCODER):
        raise InputError(f"The aligner listens with `mfcc` or `{ENCODER}`, not with {features!r}.")
    if features == "mfcc" or (features is None and Features(ENCODER).missing_weights()):
        return None
    return Features(ENCODER)


def _read_texts(
    all_passages: Sequence[tuple[Recording, Passage]],
    transcript: TranscriptKind,
    dictionary: Dictionary,
    constraints: Mapping[Speaker, Constraints],
) -> list[_Text]:
    texts = []
    for recording, passage in all_passages:
        if transcript == "phones":
            words = text.phone_transcript(passage.text)
        else:
            words = text.word_transcript(passage.text, dictionary)
        if (recording.name, passage.owner) in constraints:
            words = constraints[recording.name, passage.owner].applied(words, passage)
        if words:
            texts.append(_Text(recording, passage, tuple(words)))
    return texts


def _kind_of(
    all_passages: Sequence[tuple[Recording, Passage]],
    stated: TranscriptKind | None,
    dictionary: Dictionary,
) -> TranscriptKind:
    texts = [passage.text for _, passage in all_passages]
    if stated == "phones":
        return stated
    if not dictionary.is_english or not text.are_phones(texts):
        return "words"
    if stated is None:
        return "phones"
    if not all(map(dictionary.look_up, {word for own in texts for word in own.split()})):
        raise InputError(
            "The transcripts hold phones, not words. Add --transcript phones, or in Python "
            "transcript='phones'."
        )
    return stated


def _passages(corpus: Corpus, tier: str | None) -> list[tuple[Recording, Passage]]:
    all_passages = [
        (recording, passage)
        for recording in corpus.recordings
        for passage in passages(recording, tier)
    ]
    if all_passages:
        return all_passages
    if tier is not None:
        known = dict.fromkeys(name for recording in corpus.recordings for name in recording.tiers)
        others = f" The tiers are: {', '.join(known)}." if known else ""
        raise InputError(f"No recording has text in a tier called {tier!r}.{others}")
    raise InputError(
        "No recording has a transcript. Put what was said in a .txt or .lab file with the "
        "recording's name, or in a tier of utterances."
    )


def _require_known_phones(phones: PhoneSet, transcript: TranscriptKind, notes: list[str]) -> None:
    labels = [label for label in phones.numbers if label != text.NOISE]
    unknown = [label for label in labels if phones.numbers[label] == phones.any_sound]
    if not labels:
        raise InputError(
            "No word of the transcripts has a pronunciation. For a language other than English, "
            "give a dictionary, or a transcript of phones."
        )
    if 2 * len(unknown) > len(labels):
        source = "transcripts" if transcript == "phones" else "dictionary"
        raise InputError(
            f"Most symbols in the {source} are not phones of IPA, ARPAbet or SAMPA: "
            f"{first_names(unknown)}. Put a space between any two phones."
        )
    if unknown:
        notes.append(
            f"These symbols are no known phones, and may match any sound: {first_names(unknown)}."
        )


def _batches(texts: Sequence[_Text]) -> Iterator[list[_Text]]:
    """Whole recordings in groups of similar length, with each speaker's side by side."""
    by_recording: dict[Recording, list[_Text]] = defaultdict(list)
    for item in texts:
        by_recording[item.recording].append(item)
    total = sum(recording.seconds for recording in by_recording)
    size = total / (1 + total // _BATCH_SECONDS)
    batch, seconds = list[_Text](), 0.0
    for recording in sorted(by_recording, key=lambda recording: recording.speaker):
        if batch and seconds + recording.seconds / 2 > size:
            yield batch
            batch, seconds = [], 0.0
        batch += by_recording[recording]
        seconds += recording.seconds
    yield batch


def _listen(
    texts: Sequence[_Text], analyser: acoustics.SoundAnalyser, notes: list[str], report: Report
) -> dict[Recording, SpeechStretch]:
    """The sound of each recording that can be read."""
    recordings = list(dict.fromkeys(item.recording for item in texts))
    total, heard = sum(recording.seconds for recording in recordings), 0.0
    sounds = {}

    def analyse(recording: Recording, report: Report = unreported) -> None:
        def blocks() -> Iterator[Floats]:
            seconds = heard
            for block in audio_blocks(recording.path, acoustics.RATE, recording.channel):
                seconds += len(block) / acoustics.RATE
                report(seconds / total, "Listening")
                yield block

        try:
            sounds[recording] = analyser.analyse(blocks())
        except InputError as error:
            notes.append(f"{recording.name} was left out. {error}")

    # The encoder keeps all cores busy on a long recording, but not on a short one.
    short = [recording for recording in recordings if recording.seconds < 60]
    share = sum(recording.seconds for recording in short) / max(total, 1e-9)
    map_with_progress(analyse, short, report, (0, share), "Listening")
    heard = share * total
    for recording in recordings:
        if recording.seconds >= 60:
            analyse(recording, report)
            heard += recording.seconds
    return sounds


def _align_batch(
    texts: Sequence[_Text],
    sounds: Mapping[Recording, SpeechStretch],
    scorer: Scorer,
    transcript: TranscriptKind,
    force: Forced,
    report: Report,
) -> list[AlignedUtterance]:
    results, parts = [], {}
    for item in texts:
        if item.recording in sounds:
            passage = item.passage
            part = sounds[item.recording].part(round(passage.start / HOP), round(passage.end / HOP))
            phones = sum(min(map(len, word.pronunciations)) for word in item.words)
            if phones > _MAX_PHONES_PER_SECOND * HOP * len(part):
                results.append(item.unaligned(_TOO_LONG))
            else:
                parts[item] = part
    features = dict(
        zip(parts, map_with_progress(acoustics.mfcc, list(parts.values())), strict=True)
    )
    for _, group in groupby(sorted(parts, key=lambda item: item.voice), lambda item: item.voice):
        acoustics.standardise([features[item] for item in group])

    def pieces(item: _Text) -> list[tuple[_Text, Utterance | None]]:
        return _pieces(item, Utterance(parts[item], features[item], item.words), scorer)

    utterances = {}
    for divided in map_with_progress(pieces, list(parts)):
        for item, utterance in divided:
            if utterance is None:
                results.append(item.unaligned(_NOT_FOUND))
            else:
                key = item.recording.name, item.text
                is_forced = force if isinstance(force, bool) else key in force
                utterances[item] = replace(utterance, is_forced=is_forced)
    aligned = Aligner(list(utterances.values()), scorer).run(report)
    for item, (fit, aligned_phones) in zip(utterances, aligned, strict=True):
        kept = _within(aligned_phones, item.passage)
        words = _stretches(kept) if transcript == "phones" else _words(kept, item.words)
        problem = _NO_ROOM if utterances[item].is_corrected else _MISFIT
        result = item.unaligned("" if kept else problem)
        results.append(replace(result, score=fit, words=words, phones=kept))
    return sorted(results, key=lambda result: result.start)


def _pieces(item: _Text, whole: Utterance, scorer: Scorer) -> list[tuple[_Text, Utterance | None]]:
    """A long passage as several utterances. Words that were not found have none."""
    if len(whole.features) <= LONGEST_UTTERANCE:
        return [(item, whole)]
    pieces: list[tuple[_Text, Utterance | None]] = []
    for piece in divide(whole, scorer):
        words = item.words[piece.words.start : piece.words.stop]
        first, stop = piece.frames.start, piece.frames.stop
        start, end = (round((whole.sound.first_frame + frame) * HOP, 3) for frame in (first, stop))
        passage = replace(
            item.passage,
            start=max(start, item.passage.start),
            end=min(end, item.passage.end),
            text=" ".join(word.text for word in words),
        )
        utterance = None
        if piece.frames:
            utterance = Utterance(whole.sound.part(first, stop), whole.features[first:stop], words)
        pieces.append((_Text(item.recording, passage, words), utterance))
    return pieces


def _within(phones: Sequence[AlignedPhone], passage: Passage) -> tuple[AlignedPhone, ...]:
    """The passage's own times lie between frames, so its outer phones may overshoot them."""
    kept = list(phones)
    if kept:
        scale = 10**TIME_DECIMALS
        if kept[0].start < passage.start:
            kept[0] = replace(kept[0], start=math.ceil(passage.start * scale) / scale)
        if kept[-1].end > passage.end:
            kept[-1] = replace(kept[-1], end=math.floor(passage.end * scale) / scale)
    return tuple(kept)


def _words(phones: Sequence[AlignedPhone], words: Sequence[Word]) -> tuple[Span, ...]:
    groups = [list(group) for _, group in groupby(phones, lambda phone: phone.word)]
    return tuple((group[0].start, group[-1].end, words[group[0].word].text) for group in groups)


def _stretches(phones: Sequence[AlignedPhone]) -> tuple[Span, ...]:
    """A transcript of phones has no words, so all that lies between two pauses counts as one."""
    stretches: list[Span] = []
    for phone in phones:
        start, label = phone.start, phone.label
        if stretches and stretches[-1][1] == start:
            start, _, earlier = stretches.pop()
            label = f"{earlier} {label}"
        stretches.append((start, phone.end, label))
    return tuple(stretches)
