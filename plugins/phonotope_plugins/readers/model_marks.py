"""How label files say which of their tiers a model made.

A TextGrid has no place for metadata that Praat would keep, so a last tier lists those tiers. The
others keep their names, and renaming one in Praat adopts it as the user's own, unless only
its speaker was renamed.
"""

import json
import re
from collections.abc import Collection, Iterable

MARK_TIER = "model-labelled"
ELAN_ANNOTATOR = "Phonotope (model-labelled)"
"""The ANNOTATOR attribute of a model's tier in an ELAN file."""

_OPENING = "A Phonotope model made the tiers"
_QUOTED = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*"')


def mark_text(names: Iterable[str]) -> str:
    """The text of the one interval of `MARK_TIER`."""
    quoted = (json.dumps(name, ensure_ascii=False) for name in names)
    return f"{_OPENING} {', '.join(quoted)}"


def is_mark(name: str, labels: Iterable[str]) -> bool:
    """Whether a tier is the list of the model's tiers, and not the user's with a similar name."""
    return name.startswith(MARK_TIER) and any(label.startswith(_OPENING) for label in labels)


def marked_names(text: str) -> set[str]:
    """The names in a text from `mark_text`."""
    return set(map(json.loads, _QUOTED.findall(text)))


def with_renamed_speakers(marked: set[str], present: Collection[str]) -> set[str]:
    """`Ann - words` and `Ann - phones` are still the model's if they were `A - words` and so on.

    If it is unclear whose tiers have the new name, all that may be count as the model's, since a
    score must not take them for a person's.
    """
    parts = {part for name in present for part in re.split(" - |@", name)}
    if not _aligned_speakers(marked) - parts:
        return marked
    new = _aligned_speakers(set(present) - marked)
    return marked | {f"{speaker} - {kind}" for speaker in new for kind in ("words", "phones")}


def _aligned_speakers(names: set[str]) -> set[str]:
    speakers = (name.removesuffix(" - phones") for name in names if name.endswith(" - phones"))
    return {speaker for speaker in speakers if f"{speaker} - words" in names}
