"""Guesses which folder, or which part of a file's name, gives the speaker and the class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from phonotope.plugin import PathPart
from phonotope_plugins.readers import lexicon
from phonotope_plugins.readers.walk import CONTENT_FOLDERS, Entry

_SPLIT_FOLDER = re.compile(r"(train|training|test|testing|dev|valid|validation)", re.IGNORECASE)
_SUBSET_FOLDER = re.compile(r"(train|test|dev)-(clean|other)(-\d+)?")
_DIGIT_SPEAKER_TAKE = re.compile(r"\d{1,2}_[^\W\d_]+_\d+")
_ARCHIVE_WORD = re.compile(r"([a-z]{3})-\d{3}-\d{3}")
"""The UCLA Phonetics Lab Archive names a file by its language, word list and word."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")


@dataclass(frozen=True)
class Names:
    """The parts of a recording's path that could be a speaker or a class."""

    stem: str
    folders: tuple[str, ...]
    """Without TRAIN, TEST, wav and the like."""
    fields: tuple[str, ...]
    """The stem, split at `_` or else at `-`."""

    @classmethod
    def of(cls, entry: Entry, skipped: int = 0) -> "Names":
        """`skipped` is the number of leading folders to leave out."""
        folders = (
            name
            for name in entry.folders[skipped:]
            if name.lower() not in CONTENT_FOLDERS and not _SPLIT_FOLDER.fullmatch(name)
        )
        stem = entry.original_stem
        return cls(stem, tuple(folders), tuple(stem.split("_" if "_" in stem else "-")))

    def at(self, part: str) -> str:
        """The name at a `PathPart`. It is empty for "none", and where the path has no such part."""
        kind, _, number = part.partition("-")
        names = self.folders if kind == "folder" else self.fields
        if number == "last":
            return names[-1]
        return names[int(number) - 1] if number and int(number) <= len(names) else ""


def describe(part: str) -> str:
    """A `PathPart` in words, such as "the first level of folders"."""
    kind, _, number = part.partition("-")
    ordinal = _ORDINALS[int(number) - 1] if number in tuple("1234567") else "last"
    return f"the {ordinal} " + ("level of folders" if kind == "folder" else "part of file names")


def is_test(entry: Entry) -> bool:
    return any(name.lower() in ("test", "testing") for name in entry.folders)


def are_languages(all_names: Sequence[Names], part: str) -> bool:
    values = _values(all_names, part)
    return 2 * sum(map(lexicon.is_language, values)) > len(values) or (
        bool(values) and all(_is_archive_language(names, part) for names in all_names)
    )


def choose_parts(
    all_names: Sequence[Names], speaker_from: PathPart, class_from: PathPart, *, has_tiers: bool
) -> tuple[str, str]:
    """The parts of the path that give the speaker and the class. "auto" is guessed."""
    speaker, label = _guess(all_names, has_tiers)
    if class_from != "auto":
        speaker, label = "none" if speaker == class_from else speaker, class_from
    elif speaker_from == label:
        others = (speaker, _guess_from_names(all_names)[1])
        label = next((part for part in others if part not in (label, "none")), "none")
    return speaker if speaker_from == "auto" else speaker_from, label


def guessed_speakers(all_names: Sequence[Names], part: str) -> list[str]:
    """The name at `part`, unless it is a folder like `digits` or lies beside loose recordings."""
    speakers = [names.at(part) for names in all_names]
    if not part.startswith("folder"):
        return speakers
    above = int(part.partition("-")[2]) - 1
    with_loose = {names.folders for names in all_names if above and len(names.folders) == above}
    sections = set(filter(lexicon.is_section, set(speakers)))
    return [
        ""
        if name in sections
        or (names.folders[:above] in with_loose and not lexicon.is_speaker_id(name))
        else name
        for name, names in zip(speakers, all_names, strict=True)
    ]


def _guess(all_names: Sequence[Names], has_tiers: bool) -> tuple[str, str]:
    depth = 1
    while _is_wrapper(all_names, depth):
        depth += 1
    first, second = f"folder-{depth}", f"folder-{depth + 1}"
    if are_languages(all_names, first) and not _look_like_classes(all_names, first):
        return first if all(_is_archive_language(x, first) for x in all_names) else second, first
    name_speaker, name_class = _guess_from_names(all_names)
    if not _values(all_names, first):
        return name_speaker, name_class
    if _look_like_speakers(all_names, second):
        return second, first
    if all(len(names.fields) > 2 and _folder_in_name(names, first) for names in all_names):
        return "name-1", "name-last"  # speaker_class/speaker_item_class
    named_twice = all(names.at(first) == names.at(name_speaker) for names in all_names)
    # speaker/chapter/speaker-chapter-utterance
    if all(x.at(second).isdigit() and x.fields[:2] == x.folders[depth - 1 :] for x in all_names):
        return first, "none"
    by_speaker = _look_like_speakers(all_names, first) or _look_like_classes(all_names, second)
    if has_tiers or named_twice or (by_speaker and not _look_like_classes(all_names, first)):
        if _look_like_classes(all_names, first):
            return second if _values(all_names, second) else name_speaker, first
        return first, second if not has_tiers and all_names[0].at(second) else name_class
    return second if any(guessed_speakers(all_names, second)) else name_speaker, first


def _is_wrapper(all_names: Sequence[Names], depth: int) -> bool:
    """Whether the folders at this depth only group the others: one folder, subsets or corpora."""
    part = f"folder-{depth}"
    values = _values(all_names, part)
    if not all(len(names.folders) > depth for names in all_names):
        return False
    if len(values) == 1 or all(map(_SUBSET_FOLDER.fullmatch, values)):
        return not lexicon.is_language(min(values))
    if are_languages(all_names, part) or _look_like_speakers(all_names, part):
        return False
    below = f"folder-{depth + 1}", f"folder-{depth + 2}"
    if _look_like_classes(all_names, part) or not all(names.at(below[1]) for names in all_names):
        return False
    classes = [_look_like_classes(all_names, each) for each in below]
    speakers = [_look_like_speakers(all_names, each) for each in below]
    sections = any(map(lexicon.is_section, _values(all_names, below[1])))
    return any(speakers[1:] + classes[1:]) or (classes[0] and not sections)


def _guess_from_names(all_names: Sequence[Names]) -> tuple[str, str]:
    if all(_DIGIT_SPEAKER_TAKE.fullmatch(names.stem) for names in all_names):
        return (
            ("name-1", "name-2")
            if _look_like_classes(all_names, "name-2")
            else ("name-2", "name-1")
        )
    count = len(all_names[0].fields)
    if count < 2 or any(len(names.fields) != count for names in all_names):
        return "none", "none"
    takes = all(names.fields[-1].isdigit() for names in all_names)
    parts = [f"name-{number + 1}" for number in range(count - 1 if takes else count)]
    speakers = [part for part in parts if _look_like_speakers(all_names, part)]
    others = [part for part in parts if part not in speakers and _repeats(all_names, part)]
    others.sort(key=lambda part: not _look_like_classes(all_names, part))
    speakers += (part for part in others[1:] if not _look_like_classes(all_names, part))
    return [*speakers, "none"][0], [*others, "none"][0]


def _values(all_names: Sequence[Names], part: str) -> set[str]:
    return {names.at(part) for names in all_names} - {""}


def _repeats(all_names: Sequence[Names], part: str) -> bool:
    """Whether the values could be classes. Long numbers are dates and times."""
    values = _values(all_names, part)
    dated = any(re.search(r"\d{4}", value) for value in values)
    return 2 <= len(values) <= len(all_names) // 2 and not dated


def _look_like_speakers(all_names: Sequence[Names], part: str) -> bool:
    values = {names.at(part) for names in all_names}
    people = sum(map(lexicon.is_given_name, values))
    return all(map(lexicon.is_speaker_id, values)) or (
        "" not in values and 2 * people >= len(values)
    )


def _look_like_classes(all_names: Sequence[Names], part: str) -> bool:
    values = _values(all_names, part)
    return 2 * sum(map(lexicon.is_class_name, values)) > len(values) > 1


def _folder_in_name(names: Names, part: str) -> bool:
    return names.at(part).casefold() == f"{names.fields[0]}_{names.fields[-1]}".casefold()


def _is_archive_language(names: Names, part: str) -> bool:
    match = _ARCHIVE_WORD.fullmatch(names.stem)
    return match is not None and match[1] == names.at(part)
