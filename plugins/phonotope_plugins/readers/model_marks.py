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
_CHECKED = ". A person made or checked the words and phones of"
_QUOTED = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*"')


def mark_text(names: Iterable[str], present: Iterable[str] = ()) -> str:
    """The text of the one interval of `MARK_TIER`. `present` names all the tiers of the file.

    Speakers whose words and phones are a person's are named too, so that they can be told from a
    speaker who has been renamed.
    """
    names = list(names)
    text = f"{_OPENING} {_quoted(names)}"
    if speakers := _aligned_speakers(set(present).difference(names)):
        text += f"{_CHECKED} {_quoted(sorted(speakers))}"
    return text


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


def is_mark(name: str, labels: Iterable[str]) -> bool:
    """Whether a tier is the list of the model's tiers, and not the user's with a similar name."""
    return name.startswith(MARK_TIER) and any(label.startswith(_OPENING) for label in labels)


def marked_names(text: str) -> set[str]:
    """The names of the tiers in a text from `mark_text`."""
    return _unquoted(text.partition(_CHECKED)[0])


def model_tiers(text: str, present: Collection[str]) -> set[str]:
    """Those that the text lists. `Ann - phones` is among them if `A` was renamed to `Ann`."""
    marked = marked_names(text)
    if not _aligned_speakers(marked.difference(present)):
        return marked
    new = _aligned_speakers(set(present) - marked) - _unquoted(text.partition(_CHECKED)[2])
    return marked | {f"{speaker} - {kind}" for speaker in new for kind in ("words", "phones")}


def _unquoted(text: str) -> set[str]:
    return set(map(json.loads, _QUOTED.findall(text)))


def _aligned_speakers(names: set[str]) -> set[str]:
    speakers = (name.removesuffix(" - phones") for name in names if name.endswith(" - phones"))
    return {speaker for speaker in speakers if f"{speaker} - words" in names}
