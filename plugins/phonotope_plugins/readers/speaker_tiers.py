"""Decides which of a recording's tiers belongs to which speaker."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from phonotope.plugin import (
    Span,
    Tier,
    TiersBySpeaker,
    are_sentences,
    open_audio,
    speech_by_speaker,
    union,
)
from phonotope_plugins.readers.layout import is_speaker_id

USUAL_NAMES = {
    "phones": ("phones", "phone", "phonemes", "phoneme", "phonetic", "segments", "segment", "mau"),
    "words": ("words", "word", "ort", "ort-mau"),
}
"""The names of tiers that are read as `phones` and as `words`, in lower case."""

_USUAL_NAME_OF = {name: usual for usual, names in USUAL_NAMES.items() for name in names}
_KINDS = "|".join(sorted(_USUAL_NAME_OF, key=len, reverse=True))
_DECLARED = (
    re.compile(rf"(?P<speaker>.+) - (?P<kind>{_KINDS})", re.IGNORECASE),
    re.compile(r"(?P<kind>.+)@(?P<speaker>.+)"),
)
"""The conventions of the Montreal Forced Aligner and FAVE, and of ELAN."""
_LIKELY = (
    re.compile(rf"(?P<speaker>.+?)[-_ .:]+(?P<kind>{_KINDS})", re.IGNORECASE),
    re.compile(rf"(?P<kind>{_KINDS})[-_ .:(]+(?P<speaker>.+?)\)?", re.IGNORECASE),
)
_SEPARATOR = re.compile(r"[-_ .:]+")
_UTTERANCES = "utterances"
"""The kind of a tier that is named after its speaker alone."""
_MAX_OVERLAP = 0.6
"""Tiers that overlap by a larger fraction are versions of one speaker's labels."""
_SPANS_MEASURED = 20
_OTHER_CHANNEL_ENERGY = 4.0
"""A speaker belongs to another channel if it has this many times the energy (6 dB)."""


def speakers_of_tiers(
    tiers: Mapping[str, Tier], path: Path
) -> tuple[dict[str, dict[str, str]], Tier | None]:
    """The name of each speaker's tier of each kind; and a tier that lists the speakers' turns."""
    candidates = {
        name: tier
        for name, tier in tiers.items()
        if tier.origin != "model" and not tier.points and len(tier)
    }
    listed = next(
        (candidates[name] for name in candidates if name.lower() in ("speaker", "speakers")), None
    )
    by_speaker = _by_speaker(candidates, _DECLARED)
    if len(by_speaker) < 2:
        likely = _by_speaker(candidates, _LIKELY)
        if len(likely) > 1 and (
            _look_like_names(likely) or _have_own_channels(tiers, likely, path)
        ):
            by_speaker = likely
    if not by_speaker and listed is None:
        by_speaker = _taking_turns(candidates)
    if not by_speaker or _are_versions(tiers, by_speaker):
        return {}, listed
    return _with_unchecked_speakers(by_speaker, tiers, candidates), listed


def speakers_on_channel(
    tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker, path: Path, channel: int
) -> frozenset[str]:
    """Those who were recorded on a channel, counted from 0. Empty if that is all or none."""
    speech = speech_by_speaker(tiers, by_speaker)
    if len(speech) < 2:
        return frozenset()
    speakers = frozenset(name for name in speech if channel in _channels_of(path, speech[name]))
    return speakers if len(speakers) < len(speech) else frozenset()


def _with_unchecked_speakers(
    by_speaker: TiersBySpeaker, tiers: Mapping[str, Tier], by_people: Collection[str]
) -> dict[str, dict[str, str]]:
    """Adds the speakers whom only the aligner's tiers declare, once another's have been checked."""
    result = {speaker: dict(kinds) for speaker, kinds in by_speaker.items()}
    taken = {name for kinds in by_speaker.values() for name in kinds.values()}
    for name, tier in tiers.items():
        speaker = name.removesuffix(" - phones")
        if tier.origin != "model" or not len(tier) or speaker == name or speaker in result:
            continue
        mentions = re.compile(rf"(^|[-_ .:]){re.escape(speaker)}($|[-_ .:])")
        own = [other for other in by_people if other not in taken and mentions.search(other)]
        if own:
            result[speaker] = {_kind(other, speaker): other for other in own}
    return result


def are_guessed(tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker) -> bool:
    """Whether some speaker is named neither by a participant field nor by a known convention."""

    def is_stated(name: str) -> bool:
        return bool(tiers[name].speaker) or any(pattern.fullmatch(name) for pattern in _DECLARED)

    return not all(any(map(is_stated, kinds.values())) for kinds in by_speaker.values())


def _taking_turns(tiers: Mapping[str, Tier]) -> dict[str, dict[str, str]]:
    """Speakers from tiers such as `Ann` and `Bob`, or `Ann - utt` and `Bob - utt`.

    Such tiers seldom overlap, and the words in which their names differ are the speakers.
    """
    chosen: list[str] = []
    taken: list[Span] = []
    for name, tier in tiers.items():
        if tier.parent or name.lower() in _USUAL_NAME_OF:
            continue
        speech = speech_by_speaker(tiers, {name: {"": name}})[name]
        shared = _overlap({"earlier": taken, name: speech})
        if not chosen or 2 * shared < _MAX_OVERLAP * min(_length(taken), _length(speech)):
            chosen.append(name)
            taken = union([*taken, *speech])
    if len(chosen) < 2:
        return {}
    words = {name: _SEPARATOR.split(name) for name in tiers}
    common = set.intersection(*(set(words[name]) for name in chosen))
    # Tiers of vowels and of consonants take turns too, but do not hold utterances.
    is_conventional = bool(common) and all(" - " in name for name in chosen)
    utterances = (label for name in chosen for label in tiers[name].labels)
    if not is_conventional and not are_sentences(utterances):
        return {}
    by_speaker: dict[str, dict[str, str]] = defaultdict(dict)
    for first in chosen:
        own = [word for word in words[first] if word not in common]
        if not own:
            return {}
        for name in (first, *(name for name in tiers if name not in chosen)):
            if set(own) <= set(words[name]):
                kind = " ".join(word for word in words[name] if word not in own) or _UTTERANCES
                by_speaker[" ".join(own)].setdefault(_USUAL_NAME_OF.get(kind.lower(), kind), name)
    return by_speaker


def _look_like_names(by_speaker: TiersBySpeaker) -> bool:
    """A word in lower case after the kind, as in `phones_target`, only qualifies the tier."""
    for speaker, kinds in by_speaker.items():
        comes_first = all(name.startswith(speaker) for name in kinds.values())
        if speaker.islower() and not comes_first and not is_speaker_id(speaker):
            return False
    return True


def _have_own_channels(tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker, path: Path) -> bool:
    channels = [
        _channels_of(path, spans) for spans in speech_by_speaker(tiers, by_speaker).values()
    ]
    return sum(map(len, channels)) == len(set().union(*channels))


def _are_versions(tiers: Mapping[str, Tier], by_speaker: TiersBySpeaker) -> bool:
    """Whether the tiers label the same speech, as an aligner's and a corrected one do."""
    speech = speech_by_speaker(tiers, by_speaker)
    if _overlap(speech) <= _MAX_OVERLAP * sum(map(_length, speech.values())) / 2:
        return False
    if all(tiers[name].speaker for kinds in by_speaker.values() for name in kinds.values()):
        return False
    if are_guessed(tiers, by_speaker):
        return True
    # People may well talk at once, but they do not say the same.
    first, *others = (
        max((tiers[name] for name in kinds.values()), key=len) for kinds in by_speaker.values()
    )
    midpoints = np.sort((first.starts + first.ends) / 2)
    said = [np.array([*tier.labels, ""])[tier.at(midpoints)] for tier in (first, *others)]
    return all(np.mean(labels == said[0]) > _MAX_OVERLAP for labels in said[1:])


def _by_speaker(
    tiers: Mapping[str, Tier], patterns: Sequence[re.Pattern[str]]
) -> dict[str, dict[str, str]]:
    """The names of each speaker's tiers by kind, where the file or the name gives a speaker."""
    speakers = {}
    for name, tier in tiers.items():
        match = next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
        if tier.speaker or (match and name.lower() not in _USUAL_NAME_OF):
            speakers[name] = tier.speaker or (match["speaker"].strip() if match else "")
    tiers_by_speaker: dict[str, dict[str, str]] = defaultdict(dict)
    for name in tiers:
        prefix = name.partition(" - ")[0]
        speaker = speakers.get(name) or (prefix if prefix in speakers.values() else "")
        if speaker:
            tiers_by_speaker[speaker].setdefault(_kind(name, speaker), name)
    return tiers_by_speaker


def _kind(name: str, speaker: str) -> str:
    """What a speaker's tier holds: "phones" for `Ann - phones`, `phone@A` or `A_phones`."""
    matches = filter(None, (pattern.fullmatch(name) for pattern in (*_DECLARED, *_LIKELY)))
    match = None
    if name.lower() not in _USUAL_NAME_OF:
        match = next(matches, None)
    affix = rf"^{re.escape(speaker)}([-_ .:]+|$)|[-_ .:]+{re.escape(speaker)}$"
    if match:
        kind = match["kind"]
    else:
        kind = re.sub(affix, "", name) or _UTTERANCES
    return _USUAL_NAME_OF.get(kind.lower(), kind)


def _length(spans: Sequence[Span]) -> float:
    return sum(end - start for start, end, _ in spans)


def _overlap(speech: Mapping[str, Sequence[Span]]) -> float:
    """The seconds for which more than one of them speaks."""
    every = [span for spans in speech.values() for span in spans]
    return _length(every) - _length(union(every))


def _channels_of(path: Path, speech: Sequence[Span]) -> set[int]:
    """The channels, counted from 0, on which this speech is about as loud as on any."""
    with open_audio(path) as audio:
        energy = np.zeros(audio.channels)
        for start, end, _ in speech[:: max(1, len(speech) // _SPANS_MEASURED)]:
            if 0 <= start < audio.seconds:
                audio.seek(int(start * audio.rate))
                block = audio.take(int(min(end - start, 2) * audio.rate))
                energy += np.square(block, dtype=float).sum(axis=0)
    return set(np.flatnonzero(energy.max() <= _OTHER_CHANNEL_ENERGY * energy).tolist())
