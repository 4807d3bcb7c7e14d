"""Finds what was said in a recording. The window imports this, so it must stay light."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Literal

import numpy as np

from phonotope.data.corpus.model_names import model_name
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.errors import InputError
from phonotope.phonetics.phones import is_silence

TranscriptKind = Literal["words", "phones"]

TYPED_TIER = "transcript"
"""Where the window keeps text that the user types. It goes before a text file."""
WORDS = "words"
PHONES = "phones"
PAUSE_SCORE = -30.0
"""For a pause between two words."""

_USUAL_NAMES = (TYPED_TIER, "transcription", "utterances", "utterance", "utt", "sentences", "text")
_OTHER_KINDS = (PHONES, "phones-61", "speaker", "speakers", "by-ear", "tones")
_MAX_OVERLAP = 0.5
"""Tiers that overlap by more than this fraction are not the turns of different speakers."""


@dataclass(frozen=True)
class Passage:
    """A stretch of a recording with its text. The times are in seconds."""

    start: float
    end: float
    text: str
    owner: str = ""
    """The speaker, in a recording that has tiers for each speaker."""


@dataclass(frozen=True)
class Word:
    """A word of a transcript. In a transcript of phones, each phone is a word."""

    text: str
    pronunciations: tuple[tuple[str, ...], ...]
    """An empty label in one stands for a gap that the user has left within the word."""
    pause_score: float = PAUSE_SCORE
    """The log-probability of a pause before it. It is 0 where the transcript marks one."""
    fixed_boundaries: tuple[tuple[int, float], ...] = ()
    """Boundaries that the user placed, as (number, seconds), in a word with one pronunciation.
    Boundary 0 is the start of the word, and boundary n is the end of its n-th phone."""
    was_aligned: bool = False
    """Whether an earlier alignment has this word too."""


def passages(recording: Recording, tier: str | None = None) -> list[Passage]:
    """The intervals of the named tier, or else the text file, or else a tier of utterances."""
    sources = _named_tiers(recording, tier or TYPED_TIER) or _named_tiers(recording, TYPED_TIER)
    if not sources and recording.transcript.strip():
        return [Passage(0.0, recording.seconds, recording.transcript)]
    if not sources and tier is None:
        sources = _utterance_tiers(recording)
    result = []
    for owner, source in sources.items():
        reached = 0.0
        for start, end, text in source.spans():
            start = max(start, reached)
            end = min(end, recording.seconds)
            if not is_silence(text):
                result.append(Passage(start, max(start, end), text, owner))
                reached = max(start, end)
    return result


def awaits_alignment(corpus: Corpus) -> bool:
    """Whether some recording has a transcript but no phones, and people have labelled no phones."""
    phones = {name for recording in corpus.recordings for name in _phone_tiers(recording)}
    if phones - corpus.model_labels:
        return False
    return any(map(lacks_phones, corpus.recordings))


def lacks_phones(recording: Recording) -> bool:
    """Whether it has a transcript, but no tier of phones."""
    if _phone_tiers(recording):
        return False
    return bool(recording.transcript) or any(starmap(_holds_utterances, recording.tiers.items()))


def _phone_tiers(recording: Recording) -> list[str]:
    """Other than those that a person has left empty. The aligner's is empty if it gave up."""
    used = (name for name, tier in recording.tiers.items() if len(tier) or tier.origin == "model")
    return [name for name in used if owner_of(name, PHONES) is not None]


def tier_name(owner: str, kind: str) -> str:
    """`kind` is `WORDS` or `PHONES`. The names are those of the Montreal Forced Aligner."""
    return f"{owner} - {kind}" if owner else kind


def owner_of(name: str, kind: str) -> str | None:
    """The inverse of `tier_name`. None if the name is not that of a tier of this kind."""
    match = re.fullmatch(rf"(?:(.+) - )?{kind}(?: \(model\))*", name)
    if match is None:
        return None
    return match[1] or ""


def aligned_tiers(recording: Recording) -> dict[str, tuple[str, str]]:
    """By speaker: the names of the tiers of words and phones that a new alignment would replace.

    One of the two may be missing, or be the user's own by now if it was checked and exported.
    """
    tiers = {name: tier for name, tier in recording.tiers.items() if not tier.derived}
    by_model = [name for name, tier in tiers.items() if tier.origin == "model"]

    def name_of(owner: str, kind: str) -> str:
        plain = tier_name(owner, kind)
        return next((name for name in (plain, model_name(plain)) if name in by_model), plain)

    owners = (owner_of(name, kind) for name in by_model for kind in (WORDS, PHONES))
    return {
        owner: (name_of(owner, WORDS), name_of(owner, PHONES))
        for owner in owners
        if owner is not None and not (owner and recording.is_on_other_channel(owner))
    }


def _holds_utterances(name: str, tier: Tier) -> bool:
    if tier.origin == "model" or not len(tier):
        return False
    has_sentences = 2 * sum(" " in label for label in tier.labels) > len(tier)
    return has_sentences or name.lower() in (*_USUAL_NAMES, WORDS)


def _named_tiers(recording: Recording, name: str) -> dict[str, Tier]:
    """By speaker. `name` is that of a tier, or of a kind of tier that each speaker has."""
    tiers = {
        speaker: recording.tiers[own_name]
        for speaker, kinds in recording.tiers_by_speaker.items()
        for kind, own_name in kinds.items()
        if name in (kind, own_name)
    }
    if tiers and recording.is_conversation:
        return tiers
    if len(recording.tiers.get(name, ())):
        return {"": recording.tiers[name]}
    return {}


def _utterance_tiers(recording: Recording) -> dict[str, Tier]:
    """By speaker: the tiers that hold the text, if the recording leaves no doubt which they are."""
    candidates = {
        name: tier
        for name, tier in recording.tiers.items()
        if len(tier) and tier.origin != "model" and not (tier.points or tier.derived)
    }
    if recording.is_conversation:
        chosen = {}
        for speaker, kinds in recording.tiers_by_speaker.items():
            own = {kind: candidates[name] for kind, name in kinds.items() if name in candidates}
            if _text_tiers(own):
                chosen[speaker] = own[_the_one(own, recording)]
        return chosen
    names = _text_tiers(candidates)
    if len(names) > 1 and _take_turns([candidates[name] for name in names]):
        return {name: candidates[name] for name in names}
    if names:
        return {"": candidates[_the_one(candidates, recording)]}
    return {}


def _text_tiers(tiers: dict[str, Tier]) -> list[str]:
    """The names of those tiers that are likeliest to hold a transcript."""
    # In ELAN, a translation or a gloss depends on the tier with the text.
    names = [name for name in tiers if name.lower() not in _OTHER_KINDS and not tiers[name].parent]
    names = names or [name for name in tiers if name.lower() not in _OTHER_KINDS]
    usual = [name for name in names if name.lower() in _USUAL_NAMES]
    with_sentences = [name for name in names if any(" " in text for text in tiers[name].labels)]
    rivals = [
        name
        for name in names
        if name not in with_sentences
        and any(_may_be_word_list(tiers[name], tiers[other]) for other in with_sentences)
    ]
    return usual[:1] or [*with_sentences, *rivals] or names


def _may_be_word_list(single_words: Tier, with_spaces: Tier) -> bool:
    """Whether the tier with spaces may only hold glosses, such as "to eat", or a few remarks."""
    holds_phrases = sum(len(text.split()) for text in with_spaces.labels) < 3 * len(with_spaces)
    if holds_phrases:
        return 2 * len(single_words) >= len(with_spaces)
    own, other = (float((tier.ends - tier.starts).sum()) for tier in (single_words, with_spaces))
    return len(single_words) > len(with_spaces) and own > 1.25 * other


def _the_one(tiers: dict[str, Tier], recording: Recording) -> str:
    names = _text_tiers(tiers)
    if len(names) > 1:
        raise InputError(
            f"{recording.name} has several tiers that may hold its transcript: "
            f"{', '.join(names)}. Name the tier of utterances with --tier, or in the window "
            "under Label → Pronunciations."
        )
    return names[0]


def _take_turns(tiers: Sequence[Tier]) -> bool:
    times = np.linspace(0, max(float(tier.ends.max()) for tier in tiers), 2000)
    active = np.array([tier.at(times) >= 0 for tier in tiers])
    overlapping = active.sum(axis=0) > 1
    return all(overlapping[own].sum() <= _MAX_OVERLAP * own.sum() for own in active)
