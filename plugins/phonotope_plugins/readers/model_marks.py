"""How label files say which of their tiers a model made.

A TextGrid has no place for metadata that Praat would keep, so a last tier lists those tiers. The
others keep their names, and renaming one in Praat adopts it as the user's own, unless only
its speaker was renamed.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping

from phonotope.plugin import Span

MARK_TIER = "model-labelled"
ELAN_ANNOTATOR = "Phonotope (model-labelled)"
"""The ANNOTATOR attribute of a model's tier in an ELAN file."""

_OPENING = "A Phonotope model made the tiers"
_CHECKED = ". A person made or checked the words and phones of"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*"'
_CHECKED_SPEAKER = re.compile(rf"({_QUOTED})(?: \(from (\S+) s\))?")


def mark_text(names: Iterable[str], onsets: Mapping[str, float] | None = None) -> str:
    """The text of the one interval of `MARK_TIER`, which lists the tiers that have these names.

    `onsets` has, for each tier of the file, the time of its first label in seconds. Speakers whose
    words and phones are a person's are listed with that time, to know them if they are renamed.
    """
    names, onsets = list(names), onsets or {}
    text = f"{_OPENING} {', '.join(map(_quoted, names))}"
    checked = [
        f"{_quoted(speaker)} (from {onsets[f'{speaker} - words']:.3f} s)"
        for speaker in sorted(_aligned_speakers(onsets.keys() - names))
    ]
    if checked:
        text += f"{_CHECKED} {', '.join(checked)}"
    return text


def first_onset(spans: Iterable[Span]) -> float:
    """The start of the first span that has a label, or 0."""
    return next((start for start, _, label in spans if label.strip()), 0.0)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def is_mark(name: str, labels: Iterable[str]) -> bool:
    """Whether a tier is the list of the model's tiers, and not the user's with a similar name."""
    return name.startswith(MARK_TIER) and any(label.startswith(_OPENING) for label in labels)


def marked_names(text: str) -> set[str]:
    """The names of the tiers in a text from `mark_text`."""
    return set(map(json.loads, re.findall(_QUOTED, text.partition(_CHECKED)[0])))


def model_tiers(text: str, onsets: Mapping[str, float]) -> set[str]:
    """The tiers that a text lists, as they are now called. `onsets` is as for `mark_text`.

    `Ann - phones` is among them if the speaker `A` was renamed to `Ann`.
    """
    marked = marked_names(text)
    speakers = _aligned_speakers(onsets.keys())
    checked = set()
    for quoted, seconds in _CHECKED_SPEAKER.findall(text.partition(_CHECKED)[2]):
        found = [one for one in speakers if f"{onsets[f'{one} - words']:.3f}" == seconds]
        checked.add(found[0] if len(found) == 1 else json.loads(quoted))
    if _aligned_speakers(marked) - (speakers - checked):
        # One of the model's speakers has another name now, so any new name may be theirs.
        marked |= _tiers_of(_aligned_speakers(onsets.keys() - marked))
    return marked - _tiers_of(checked)


def _tiers_of(speakers: Iterable[str]) -> set[str]:
    return {f"{speaker} - {kind}" for speaker in speakers for kind in ("words", "phones")}


def _aligned_speakers(names: Collection[str]) -> set[str]:
    speakers = (name.removesuffix(" - phones") for name in names if name.endswith(" - phones"))
    return {speaker for speaker in speakers if f"{speaker} - words" in names}
