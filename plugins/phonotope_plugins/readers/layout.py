"""Guesses from folder and file names where the speaker and the class of a recording stand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from phonotope.data.options import PathPart
from phonotope_plugins.readers.walk import CONTENT_FOLDERS, Entry

_UNTELLING = CONTENT_FOLDERS | {
    "train",
    "training",
    "test",
    "testing",
    "dev",
    "valid",
    "validation",
}
_PROMPTS = re.compile(
    r"(digits|numbers|letters|phonetic|dictate|followme|silence|words|sentences|prompts|phrases"
    r"|vowels|misc|session|chapter|part|take|day|disc|cd)[-_ ]?\d*",
    re.IGNORECASE,
)
_SPEAKER = re.compile(
    r"(speaker|spkr?|talker|subj|subject|participant|actor|voice|id|sp|[spfm])[-_ ]?\d+"
    r"|(speaker|spkr?|talker)[-_ ].+|cmu_us_.+",
    re.IGNORECASE,
)
_LANGUAGE_NAMES = """
    af afrikaans ar arabic bg bulgarian bn bengali ca catalan cs czech cy welsh da danish de german
    el greek en english eo esperanto es spanish et estonian eu basque fa persian fi finnish
    fr french ga irish gl galician he hebrew hi hindi hr croatian hu hungarian id indonesian
    is icelandic it italian ja japanese ko korean lt lithuanian lv latvian ms malay nb nn
    no norwegian nl dutch pl polish pt portuguese ro romanian ru russian sk slovak sl slovenian
    sr serbian sv swedish sw swahili ta tamil te telugu th thai tr turkish uk ukrainian ur urdu
    vi vietnamese zh chinese mandarin cantonese
    ara ces cmn deu eng fin fra hin ita jpn kor nld pol por rus spa swe tur zho
"""
_LANGUAGES = frozenset(_LANGUAGE_NAMES.split())
_DIGIT_SPEAKER_TAKE = re.compile(r"\d{1,2}_[^\W\d_]+_\d+")
_ARCHIVE_WORD = re.compile(r"([a-z]{3})-\d{3}-\d{3}")
"""The UCLA Phonetics Lab Archive: language, word list, word; one speaker to a list."""


@dataclass(frozen=True)
class Names:
    """The parts of a recording's path that could be a speaker or a class."""

    stem: str
    folders: tuple[str, ...]
    """Without TRAIN, TEST, wav and the like."""
    fields: tuple[str, ...]

    @classmethod
    def of(cls, entry: Entry) -> "Names":
        telling = (name for name in entry.folders if name.lower() not in _UNTELLING)
        fields = entry.stem.split("_" if "_" in entry.stem else "-")
        return cls(entry.stem, tuple(telling), tuple(fields))

    def at(self, place: str) -> str:
        """Empty for "none", and where the path has no such part."""
        kind, _, number = place.partition("-")
        parts = self.folders if kind == "folder" else self.fields
        return parts[int(number) - 1] if number and int(number) <= len(parts) else ""


def is_test(entry: Entry) -> bool:
    return any(name.lower() in ("test", "testing") for name in entry.folders)


def is_language(name: str) -> bool:
    """A name or a code, with or without a region: French, fr, fr_CA."""
    match = re.fullmatch(r"([a-z]+)([-_][a-z]{2}([-_].*)?)?", name.lower())
    return match is not None and match[1] in _LANGUAGES


def are_languages(every: Sequence[Names], place: str) -> bool:
    values = {names.at(place) for names in every} - {""}
    return 2 * sum(map(is_language, values)) > len(values) or (
        bool(values) and all(_archived(names, place) for names in every)
    )


def read_layout(
    every: Sequence[Names], speaker_from: PathPart, class_from: PathPart, *, has_tiers: bool
) -> tuple[list[str], str]:
    """Each recording's speaker, and the place of its class. "auto" is guessed."""
    speaker, label = _guess(every, has_tiers)
    if class_from != "auto":
        speaker, label = "none" if speaker == class_from else speaker, class_from
    elif speaker_from == label:
        others = (speaker, _guess_from_names(every)[1])
        label = next((place for place in others if place not in (label, "none")), "none")
    if speaker_from != "auto":
        return [names.at(speaker_from) for names in every], label
    return _speakers(every, speaker), label


def _speakers(every: Sequence[Names], place: str) -> list[str]:
    """A folder beside loose recordings of its language, or one like `digits`, is nobody's."""
    speakers = [names.at(place) for names in every]
    if not place.startswith("folder"):
        return speakers
    above = int(place.partition("-")[2]) - 1
    with_loose = {names.folders for names in every if above and len(names.folders) == above}
    nobody = {name for name in set(speakers) if _PROMPTS.fullmatch(name)}
    return [
        ""
        if name in nobody or (names.folders[:above] in with_loose and not _SPEAKER.fullmatch(name))
        else name
        for name, names in zip(speakers, every, strict=True)
    ]


def _guess(every: Sequence[Names], has_tiers: bool) -> tuple[str, str]:
    """The places of the speaker and of the class."""
    depth = 1
    while _is_wrapper(every, depth):
        depth += 1
    first, second = f"folder-{depth}", f"folder-{depth + 1}"
    if are_languages(every, first):
        return first if all(_archived(names, first) for names in every) else second, first
    name_speaker, name_class = _guess_from_names(every)
    if not any(names.at(first) for names in every):
        return name_speaker, name_class
    if _look_like_speakers(every, second):
        return second, first
    named_twice = all(names.at(first) == names.at(name_speaker) for names in every)
    # LibriSpeech: speaker/chapter/speaker-chapter-utterance.
    chapters = all(names.fields[:-1] == names.folders[depth - 1 :] for names in every)
    chapters &= all(names.at(second).isdigit() for names in every)
    if chapters:
        return first, "none"
    if has_tiers or named_twice or _look_like_speakers(every, first):
        return first, second if not has_tiers and every[0].at(second) else name_class
    return second if any(_speakers(every, second)) else name_speaker, first


def _is_wrapper(every: Sequence[Names], depth: int) -> bool:
    """A folder that holds everything in further folders."""
    values = {names.at(f"folder-{depth}") for names in every}
    deeper = all(len(names.folders) > depth for names in every)
    return deeper and len(values) == 1 and not is_language(min(values))


def _guess_from_names(every: Sequence[Names]) -> tuple[str, str]:
    if all(_DIGIT_SPEAKER_TAKE.fullmatch(names.stem) for names in every):
        return "name-2", "name-1"
    if all(names.at("name-2") == "nohash" for names in every):
        return "name-1", "none"  # Speech Commands.
    count = len(every[0].fields)
    if count < 2 or any(len(names.fields) != count for names in every):
        return "none", "none"
    takes = all(names.fields[-1].isdigit() for names in every)
    places = [f"name-{number + 1}" for number in range(count - takes)]
    speakers = [place for place in places if _look_like_speakers(every, place)]
    others = [place for place in places if place not in speakers and _repeats(every, place)]
    return [*speakers, *others[1:], "none"][0], [*others, "none"][0]


def _repeats(every: Sequence[Names], place: str) -> bool:
    """Whether the values could be classes. Long numbers are dates and times."""
    values = {names.at(place) for names in every}
    dated = any(re.search(r"\d{4}", value) for value in values)
    return 2 <= len(values) <= len(every) // 2 and not dated


def _look_like_speakers(every: Sequence[Names], place: str) -> bool:
    return all(map(_SPEAKER.fullmatch, {names.at(place) for names in every}))


def _archived(names: Names, place: str) -> bool:
    match = _ARCHIVE_WORD.fullmatch(names.stem)
    return match is not None and match[1] == names.at(place)
