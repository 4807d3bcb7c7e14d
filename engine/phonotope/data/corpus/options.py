"""The options with which a user corrects a reader's guesses. Forms and checks come from them."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeVar, cast

from phonotope.base.params import checked, declared, param, parameters
from phonotope.errors import InputError

T = TypeVar("T")
PathPart = Literal[
    "auto",
    "none",
    "folder-1",
    "folder-2",
    "folder-3",
    "name-1",
    "name-2",
    "name-3",
    "name-4",
    "name-last",
]
"""A level of folders below the corpus's root, or a part of a file's name between `_` or `-`."""

STRUCTURED_OPTIONS = ("columns", "recordings", "roles", "speaker_attributes")
"""Those that hold a list or a dictionary, and have no field in a form."""

_MAX_SPEAKERS_LISTED = 30


@parameters
class SpeakerOptions:
    """For recordings and tables alike.

    The option `speaker_attributes`, {speaker: {attribute: value}}, has no field in a form.
    """

    speakers_confirmed: bool = param(
        False,
        "The guessed speakers are right, so a score may say whether its voices are new.",
        title="The speakers are right",
    )
    test_speakers: str = param(
        "", "Hold out these speakers, separated by commas.", title="Test speakers"
    )
    speaker_table: str = param(
        "",
        "The path of a table with one row for each speaker, and columns such as sex or age.",
        title="Table of speakers",
    )


@parameters
class CorpusOptions(SpeakerOptions):
    """The option `recordings` has no field in a form; see `corrections`."""

    speaker_from: PathPart = param(
        "auto",
        "What names the speaker: a level of folders, or a part of the file's name.",
        title="Speaker from",
    )
    class_from: PathPart = param(
        "auto",
        "What labels a whole recording: a level of folders, or a part of the file's name.",
        title="Class from",
    )
    test: Literal["folders", "core", "none"] = param(
        "folders",
        "The held-out part: folders named TEST, TIMIT's 24 core speakers, or none.",
        title="Test part",
    )
    channel: int = param(
        0,
        "Read only this channel, counted from 1. With 0, the channels are mixed.",
        title="Channel",
        low=0,
        high=1024,
    )
    alphabet: Literal["auto", "arpabet", "ipa", "sampa"] = param(
        "auto", "The alphabet in which the phones are written.", title="Phone alphabet"
    )
    phone_symbols: str = param(
        "",
        "The IPA or broad class of labels that the alphabet lacks, as in oo=uː, V=vowel.",
        title="Other phone symbols",
    )


@parameters
class TableOptions(SpeakerOptions):
    """See `table_dataset` for the options that have no field in a form."""

    decimal: Literal["auto", "point", "comma"] = param(
        "auto", "The decimal mark of a text table.", title="Decimal mark"
    )
    sheet: str = param(
        "", "The sheet of a workbook. If empty, the first that holds numbers.", title="Sheet"
    )
    audio_folder: str = param(
        "",
        "Where the recordings lie that a column names. If empty, beside the table.",
        title="Folder of recordings",
    )


def checked_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """The options that a user typed, in their types. A reader would pass over a misspelt one."""
    given = {key: value for key, value in (options or {}).items() if value is not None}
    structured = {key: given.pop(key) for key in STRUCTURED_OPTIONS if key in given}
    params = *declared(CorpusOptions), *declared(TableOptions)
    return structured | checked(params, given, "The reader")


def parse_options(declaration: type[T], options: Mapping[str, Any]) -> T:
    """The declared options, checked. Any others are for other kinds of source, and are ignored."""
    params = declared(cast(type, declaration))
    chosen_params = (param for param in params if options.get(param.name) is not None)
    return declaration(**{param.name: param.check(options[param.name]) for param in chosen_params})


def held_out_speakers(test_speakers: str, speakers: Collection[str]) -> set[str]:
    """Those of `speakers` that the option names, in any letter case. An unknown name is refused."""
    held: set[str] = set()
    for name in filter(None, map(str.strip, test_speakers.split(","))):
        matches = {name} & set(speakers) or {s for s in speakers if s.casefold() == name.casefold()}
        if not matches:
            known = ", ".join(sorted(speakers)[:_MAX_SPEAKERS_LISTED])
            known += ", …" if len(speakers) > _MAX_SPEAKERS_LISTED else ""
            offer = "No speakers are known."
            if speakers:
                offer = f"The speakers are: {known}."
            raise InputError(f"test_speakers names {name!r}, who is not in the data. {offer}")
        held |= matches
    return held
