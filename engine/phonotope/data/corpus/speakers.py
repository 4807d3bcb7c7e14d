"""When two names are one speaker, and when one name may be several people."""

import re
import unicodedata
from collections.abc import Collection, Iterable

_DIARISED = re.compile(r"(speaker|spkr?|talker)[-_ ]?(\d{1,2}|(?<=[-_ ])[a-z])", re.IGNORECASE)
_BARE = re.compile(r"\d{1,2}|[a-z]", re.IGNORECASE)
_NUMBERED = re.compile(r"[^\W\d]*[-_ ]?(?P<number>\d{1,3})|(?P<letter>[a-z])", re.IGNORECASE)


def speaker_key(name: str) -> str:
    """Equal for spellings of one name.

    It disregards letter case, Unicode normal form, and the leading zeros that a spreadsheet drops.
    """
    key = unicodedata.normalize("NFC", " ".join(name.split()).casefold())
    if key.isdigit():
        return key.lstrip("0") or "0"
    return key


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the spelling that stands for all those with its `speaker_key`."""
    spellings: dict[str, str] = {}
    # `Ann` goes before `ANN` and `ann`, whatever the order of the files.
    ordered = sorted(set(names), key=lambda name: (not name.istitle(), name))
    for name in ordered:
        spellings.setdefault(speaker_key(name), unicodedata.normalize("NFC", name))
    return {name: spellings[speaker_key(name)] for name in ordered}


def generic_names(names_by_file: Collection[Collection[str]], *, in_labels: bool) -> set[str]:
    """The names that only count the speakers of one file, and so identify nobody.

    In label files (`in_labels`), diarisation and transcribers give names such as `SPEAKER_00`, `1`
    and `A`. Elsewhere those may be a study's own identifiers, as `S1` and `P07` may be anywhere.
    Such names are generic only if every file starts to count its several speakers again.
    """
    names = {name for in_file in names_by_file for name in in_file}
    generic = {name for name in names if re.fullmatch(r"SPEAKER_\d\d", name)}
    if in_labels:
        generic |= {name for name in names if _DIARISED.fullmatch(name) or _BARE.fullmatch(name)}
    numbered = [set(filter(_NUMBERED.fullmatch, in_file)) for in_file in names_by_file]
    numbered = [in_file for in_file in numbered if in_file]
    restarts = all(any(map(_is_first, in_file)) for in_file in numbered)
    if len(numbered) > 1 and restarts and any(len(in_file) > 1 for in_file in numbered):
        generic.update(*numbered)
    return generic


def name_within(recording: str, name: str) -> str:
    """What a speaker with a generic name is called, so that those of two files are kept apart."""
    return f"{recording}/{name}"


def _is_first(name: str) -> bool:
    match = _NUMBERED.fullmatch(name)
    assert match is not None
    if match["letter"]:
        return name in "aA"
    return int(match["number"]) <= 1
