"""Guesses which folder, or which part of a file's name, gives the speaker and the class.

The guess rests on the position of a name, on its shape, and on what varies with it. It never rests
on what a name means, so `wanjiru/maji/1.wav` is read as `anna/yes/1.wav` is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phonotope.plugin import is_language
from phonotope_plugins.readers.voices import second_is_speaker
from phonotope_plugins.readers.walk import CONTENT_FOLDERS, CorpusFile

_SPEAKER_ID = re.compile(
    r"(speaker|spkr?|talker|subj|subject|participant|actor|voice|id|sp|[spfm])[-_ ]?\d+"
    r"|(speaker|spkr?|talker)[-_ ].+|cmu_us_.+",
    re.IGNORECASE,
)
_CLASS_ID = re.compile(
    r"(word|class|digit|vowel|phrase|command|emotion)([-_ ]\w+|\d+)", re.IGNORECASE
)
_SPLIT_FOLDER = re.compile(r"(train|training|test|testing|dev|valid|validation)", re.IGNORECASE)
_SUBSET_FOLDER = re.compile(r"(train|test|dev)-(clean|other)(-\d+)?")
_DIGIT_SPEAKER_TAKE = re.compile(r"\d{1,2}_[^\W\d_]+_\d+")
_ARCHIVE_WORD = re.compile(r"([a-z]{3})-\d{3}-\d{3}")
"""The UCLA Phonetics Lab Archive names a file by its language, word list and word."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")


@dataclass(frozen=True)
class Names:
    """The parts of a recording's path that could be a speaker or a class."""

    path: Path
    stem: str
    folders: tuple[str, ...]
    """Without TRAIN, TEST, wav and the like."""
    fields: tuple[str, ...]
    """The stem, split at `_` or else at `-`."""

    @classmethod
    def of(cls, entry: CorpusFile, skipped: int = 0) -> "Names":
        """`skipped` is the number of leading folders to leave out."""
        folders = (
            name
            for name in entry.folders[skipped:]
            if name.lower() not in CONTENT_FOLDERS and not _SPLIT_FOLDER.fullmatch(name)
        )
        stem = entry.original_stem
        return cls(entry.path, stem, tuple(folders), tuple(stem.split("_" if "_" in stem else "-")))

    def at(self, part: str) -> str:
        """The name at a `PathPart`. It is empty for "none", and where the path has no such part."""
        kind, _, number = part.partition("-")
        names = self.folders if kind == "folder" else self.fields
        if number == "last":
            return names[-1]
        if number and int(number) <= len(names):
            return names[int(number) - 1]
        return ""


def describe(part: str) -> str:
    """A `PathPart` in words, such as "the first level of folders"."""
    kind, _, number = part.partition("-")
    ordinal = "last"
    if number in tuple("1234567"):
        ordinal = _ORDINALS[int(number) - 1]
    return f"the {ordinal} " + ("level of folders" if kind == "folder" else "part of file names")


def is_test(entry: CorpusFile) -> bool:
    return any(name.lower() in ("test", "testing") for name in entry.folders)


def is_speaker_id(name: str) -> bool:
    """Whether the name itself says that it is a speaker's, as s1, spk_07 and speaker-ann do."""
    return _SPEAKER_ID.fullmatch(name) is not None


def are_languages(all_names: Sequence[Names], part: str) -> bool:
    """A few words and syllables, such as `no` and `da`, are language codes by chance."""
    values = _values(all_names, part)
    return 3 * sum(map(is_language, values)) > 2 * len(values) or (
        bool(values) and all(_is_archive_language(names, part) for names in all_names)
    )


def choose_parts(
    all_names: Sequence[Names], speaker_from: str, class_from: str, *, has_tiers: bool
) -> tuple[str, str]:
    """The parts of the path that give the speaker and the class. "auto" is guessed."""
    speaker, label = _guess(all_names, has_tiers)
    if class_from != "auto":
        speaker = "none" if speaker == class_from else speaker
        label = class_from
    elif speaker_from == label:
        others = (speaker, _guess_from_names(all_names)[1])
        label = next((part for part in others if part not in (label, "none")), "none")
    return speaker if speaker_from == "auto" else speaker_from, label


def guessed_speakers(all_names: Sequence[Names], part: str) -> list[str]:
    """The name at `part`, unless it is an inner folder that only divides a speaker's recordings.

    Such a folder lies beside loose recordings, or is counted, as `session2` is.
    """
    speakers = [names.at(part) for names in all_names]
    above = 0
    if part.startswith("folder"):
        above = int(part.partition("-")[2]) - 1
    if not above or _are_speaker_ids(all_names, part):
        return speakers
    if _are_counted(all_names, part):
        return [""] * len(speakers)
    with_loose = {names.folders for names in all_names if len(names.folders) == above}
    return [
        "" if names.folders[:above] in with_loose and not is_speaker_id(name) else name
        for name, names in zip(speakers, all_names, strict=True)
    ]


def _guess(all_names: Sequence[Names], has_tiers: bool) -> tuple[str, str]:
    """The parts that give the speaker and the class. The outer of two parts is the speaker."""
    depth = 1
    while _is_wrapper(all_names, depth):
        depth += 1
    first, second = f"folder-{depth}", f"folder-{depth + 1}"
    if are_languages(all_names, first):
        in_archive = all(_is_archive_language(names, first) for names in all_names)
        return first if in_archive else second, first
    name_speaker, name_class = _guess_from_names(all_names)
    if not _values(all_names, first):
        return _checked_by_ear(all_names, name_speaker, name_class)
    if _are_speaker_ids(all_names, second):
        third = f"folder-{depth + 2}"
        return second, third if _could_be_classes(all_names, third) else first
    if all(len(names.fields) > 2 and _folder_in_name(names, first) for names in all_names):
        return "name-1", "name-last"  # speaker_class/speaker_item_class
    if all(_is_chapter(names, depth) for names in all_names):
        return first, "none"
    if _are_class_ids(all_names, first):
        if any(guessed_speakers(all_names, second)):
            return second, first
        return _other_name_part(all_names, first), first
    named_twice = all(names.at(first) == names.at(name_speaker) for names in all_names)
    if has_tiers or named_twice:
        return first, name_class
    innermost = f"folder-{max(len(names.folders) for names in all_names)}"
    if innermost != first and _could_be_classes(all_names, innermost):
        return _checked_by_ear(all_names, first, innermost)
    in_name = _other_name_part(all_names, first)
    if _are_speaker_ids(all_names, first):
        return first, in_name
    # A single level of folders most often sorts recordings into classes.
    return _checked_by_ear(all_names, in_name, first)


def _checked_by_ear(all_names: Sequence[Names], speaker: str, label: str) -> tuple[str, str]:
    """The two parts, exchanged if their shapes say nothing and the voices follow the other one."""
    if "none" in (speaker, label):
        return speaker, label
    if _are_speaker_ids(all_names, speaker) or _are_class_ids(all_names, label):
        return speaker, label
    paths = [names.path for names in all_names]
    speakers, labels = ([names.at(part) for names in all_names] for part in (speaker, label))
    if _are_class_ids(all_names, speaker) or second_is_speaker(paths, speakers, labels):
        return label, speaker
    return speaker, label


def _is_wrapper(all_names: Sequence[Names], depth: int) -> bool:
    """Whether the folders at this depth only group the others: one folder, subsets or corpora."""
    part = f"folder-{depth}"
    values = _values(all_names, part)
    if not all(len(names.folders) > depth for names in all_names):
        return False
    if len(values) == 1 or all(map(_SUBSET_FOLDER.fullmatch, values)):
        return not is_language(min(values))
    if are_languages(all_names, part) or _are_speaker_ids(all_names, part):
        return False
    return _are_speaker_ids(all_names, f"folder-{depth + 2}")


def _guess_from_names(all_names: Sequence[Names]) -> tuple[str, str]:
    if all(_DIGIT_SPEAKER_TAKE.fullmatch(names.stem) for names in all_names):
        return "name-2", "name-1"
    parts = _name_parts(all_names)
    speakers = [part for part in parts if _are_speaker_ids(all_names, part)]
    others = [part for part in parts if part not in speakers and _could_be_classes(all_names, part)]
    if not speakers and len(others) > 1:
        speakers.append(others.pop(0))
    return [*speakers, "none"][0], [*others, "none"][0]


def _other_name_part(all_names: Sequence[Names], folder: str) -> str:
    """A part of the file names that varies within these folders, and does not count takes."""
    folders = len({names.at(folder) for names in all_names})
    parts = sorted(_name_parts(all_names), key=lambda part: not _are_speaker_ids(all_names, part))
    for part in parts:
        varies = len({(names.at(folder), names.at(part)) for names in all_names}) > folders
        if varies and (_are_speaker_ids(all_names, part) or _could_be_classes(all_names, part)):
            return part
    return "none"


def _name_parts(all_names: Sequence[Names]) -> list[str]:
    """The parts that all file names have, without a last one that numbers the takes."""
    count = len(all_names[0].fields)
    if count < 2 or any(len(names.fields) != count for names in all_names):
        return []
    if all(names.fields[-1].isdigit() for names in all_names):
        count -= 1
    return [f"name-{number + 1}" for number in range(count)]


def _values(all_names: Sequence[Names], part: str) -> set[str]:
    return {names.at(part) for names in all_names} - {""}


def _could_be_classes(all_names: Sequence[Names], part: str) -> bool:
    """Whether every path has this part, and its names recur. Long numbers are dates and times."""
    values = {names.at(part) for names in all_names}
    if "" in values or len(values) < 2 or _are_counted(all_names, part):
        return False
    recur = part.startswith("folder") or len(values) <= len(all_names) // 2
    return recur and not any(re.search(r"\d{4}", value) for value in values)


def _are_counted(all_names: Sequence[Names], part: str) -> bool:
    """Whether the names are one word with a number, as `session1` and `session2` are."""
    matches = [re.fullmatch(r"(\D{2,})\d+", value) for value in _values(all_names, part)]
    words = {match and match[1] for match in matches}
    return len(words) == 1 and None not in words and not _are_class_ids(all_names, part)


def _are_speaker_ids(all_names: Sequence[Names], part: str) -> bool:
    return all(map(is_speaker_id, {names.at(part) for names in all_names}))


def _are_class_ids(all_names: Sequence[Names], part: str) -> bool:
    """Such as `word1`; or spoken digits, which unlike numbered speakers begin with 0."""
    values = _values(all_names, part)
    are_digits = "0" in values and values <= set("0123456789")
    return len(values) > 1 and (are_digits or all(map(_CLASS_ID.fullmatch, values)))


def _is_chapter(names: Names, depth: int) -> bool:
    """As in speaker/chapter/speaker-chapter-utterance."""
    folders = names.folders[depth - 1 :]
    return len(folders) == 2 and folders[1].isdigit() and names.fields[:2] == folders


def _folder_in_name(names: Names, part: str) -> bool:
    return names.at(part).casefold() == f"{names.fields[0]}_{names.fields[-1]}".casefold()


def _is_archive_language(names: Names, part: str) -> bool:
    match = _ARCHIVE_WORD.fullmatch(names.stem)
    return match is not None and match[1] == names.at(part)
