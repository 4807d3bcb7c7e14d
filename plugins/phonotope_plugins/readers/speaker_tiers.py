"""Joins the tiers of several speakers in one recording, and says who speaks when."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from phonotope.plugin import Tier, is_silence, open_audio
from phonotope_plugins.readers.probe import Probe
from phonotope_plugins.readers.spans import Span, spans_in, tier_of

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
_MAX_OVERLAP = 0.6
"""Tiers that overlap by a larger fraction are versions of one speaker's labels."""
_SPANS_MEASURED = 20
_OTHER_CHANNEL_ENERGY = 4.0
"""A speaker belongs to another channel if it has this many times the energy (6 dB)."""


def merge_speakers(
    tiers: Mapping[str, Tier], path: Path, audio: Probe, channel: int | None
) -> tuple[dict[str, Tier], Tier | None]:
    """One tier for each kind of label, over all speakers; and a tier of the speakers' names.

    With a `channel`, speakers who were recorded on another one are left out.
    """
    candidates = {
        name: x for name, x in tiers.items() if x.origin != "model" and not x.points and len(x)
    }
    listed = next(
        (candidates[name] for name in candidates if name.lower() in ("speaker", "speakers")), None
    )
    by_speaker = _by_speaker(candidates, _DECLARED)
    if len(by_speaker) < 2 and len(likely := _by_speaker(candidates, _LIKELY)) > 1:
        by_speaker = likely
    speech = {speaker: _speech(list(kinds.values())) for speaker, kinds in by_speaker.items()}
    if not by_speaker or _overlap(speech) > _MAX_OVERLAP * sum(map(_length, speech.values())) / 2:
        declared = all(tier.speaker for kinds in by_speaker.values() for tier in kinds.values())
        if not (by_speaker and (declared or audio.channels > 1)):
            return {}, listed
    if channel is not None and len(speech) > 1:
        on_channel = {
            speaker: x for speaker, x in speech.items() if _is_on_channel(path, x, channel)
        }
        speech = on_channel or speech
    anyone = _union([span for spans in speech.values() for span in spans])
    kinds: dict[str, list[Span]] = defaultdict(list)
    for speaker in speech:
        for kind, tier in by_speaker[speaker].items():
            if len(by_speaker) == 1 and tiers.get(kind) is tier:
                continue
            for span in spans_in(tier):
                # One speaker's silence must not hide another's speech.
                is_pause = len(speech) > 1 and is_silence(span[2])
                kinds[kind] += _outside(span, anyone) if is_pause else [span]
    merged = {kind: replace(tier_of(path, spans), derived=True) for kind, spans in kinds.items()}
    return merged, listed or _turns(path, speech, audio.seconds)


def _by_speaker(
    tiers: Mapping[str, Tier], patterns: Sequence[re.Pattern[str]]
) -> dict[str, dict[str, Tier]]:
    """Each speaker's tiers by kind, for the tiers whose file or name gives a speaker."""
    speakers = {}
    for name, tier in tiers.items():
        match = next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
        if tier.speaker or (match and name.lower() not in _USUAL_NAME_OF):
            speakers[name] = tier.speaker or (match["speaker"].strip() if match else "")
    found: dict[str, dict[str, Tier]] = defaultdict(dict)
    for name, tier in tiers.items():
        prefix = name.partition(" - ")[0]
        if speaker := speakers.get(name) or (prefix if prefix in speakers.values() else ""):
            found[speaker].setdefault(_kind(name, speaker), tier)
    return found


def _kind(name: str, speaker: str) -> str:
    """What a speaker's tier holds: "phones" for `Ann - phones`, `phone@A` or `A_phones`."""
    matches = filter(None, (pattern.fullmatch(name) for pattern in (*_DECLARED, *_LIKELY)))
    match = next(matches, None) if name.lower() not in _USUAL_NAME_OF else None
    affix = rf"^{re.escape(speaker)}([-_ .:]+|$)|[-_ .:]+{re.escape(speaker)}$"
    kind = match["kind"] if match else re.sub(affix, "", name) or "utterances"
    return _USUAL_NAME_OF.get(kind.lower(), kind)


def _speech(tiers: Sequence[Tier]) -> list[Span]:
    """When a speaker is not silent, by the finest of their tiers."""
    return _union([x for x in spans_in(max(tiers, key=len)) if not is_silence(x[2])])


def _union(spans: Sequence[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end, _ in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]), "")
        else:
            joined.append((start, end, ""))
    return joined


def _length(spans: Sequence[Span]) -> float:
    return sum(end - start for start, end, _ in spans)


def _overlap(speech: Mapping[str, Sequence[Span]]) -> float:
    """The seconds for which more than one of them speaks."""
    every = [span for spans in speech.values() for span in spans]
    return _length(every) - _length(_union(every))


def _outside(span: Span, covered: Sequence[Span]) -> list[Span]:
    """The parts of a span that the sorted, disjoint spans `covered` leave free."""
    start, end, label = span
    parts = []
    for index in range(bisect(covered, start, key=itemgetter(1)), len(covered)):
        if covered[index][0] >= end:
            break
        parts.append((start, covered[index][0], label))
        start = covered[index][1]
    return [part for part in (*parts, (start, end, label)) if part[1] > part[0]]


def _turns(path: Path, speech: Mapping[str, Sequence[Span]], seconds: float) -> Tier:
    """Who speaks when. A pause belongs to the speaker before it, so every frame has a speaker."""
    spans = sorted(
        (start, end, speaker) for speaker, spoken in speech.items() for start, end, _ in spoken
    )
    if not spans:
        return tier_of(path, [(0.0, seconds, speaker) for speaker in speech])
    following = [*(start for start, _, _ in spans[1:]), seconds]
    turns, reached = [], 0.0
    for (start, end, speaker), next_start in zip(spans, following, strict=True):
        # A short remark within another's turn does not take over the rest of that turn.
        turns.append((min(start, reached), end if end < reached else max(end, next_start), speaker))
        reached = max(reached, turns[-1][1], next_start)
    return tier_of(path, turns)


def _is_on_channel(path: Path, speech: Sequence[Span], channel: int) -> bool:
    with open_audio(path) as audio:
        energy = np.zeros(audio.channels)
        for start, end, _ in speech[:: max(1, len(speech) // _SPANS_MEASURED)]:
            if 0 <= start < audio.seconds:
                audio.seek(int(start * audio.rate))
                block = audio.take(int(min(end - start, 2) * audio.rate))
                energy += np.square(block, dtype=float).sum(axis=0)
    return bool(energy.max() <= _OTHER_CHANNEL_ENERGY * energy[channel])
