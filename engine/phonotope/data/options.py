"""How the user corrects a reader's guesses. Forms and checks come from these declarations."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, cast

from phonotope.plugin.params import declared, param, parameters

T = TypeVar("T")
Place = Literal[
    "auto", "none", "folder-1", "folder-2", "folder-3", "name-1", "name-2", "name-3", "name-4"
]


@parameters
class CorpusOptions:
    """Beside these, `recordings` maps a recording's name to its speaker, test and class."""

    speaker_from: Place = param(
        "auto", "What names the speaker: a level of folders, or a part of the file's name."
    )
    class_from: Place = param(
        "auto", "What labels a whole recording: a level of folders, or a part of its name."
    )
    test: Literal["folders", "core", "none"] = param(
        "folders", "The held-out part: folders named TEST, TIMIT's 24 core speakers, or none."
    )
    test_speakers: str = param("", "Hold out these speakers instead, separated by commas.")


@parameters
class TableOptions:
    """Beside these: `roles`, `columns`, `usual_label` and `every_row` (see `table_dataset`)."""

    decimal: Literal["auto", "point", "comma"] = param("auto", "The decimal mark of a text table.")
    sheet: str = param("", "The sheet of a workbook. Empty: the first that holds numbers.")


def chosen(declaration: type[T], options: Mapping[str, Any]) -> T:
    """The declared options, checked. The others are for other kinds of source."""
    params = declared(cast(type, declaration))
    given = (each for each in params if options.get(each.name) is not None)
    return declaration(**{each.name: each.check(options[each.name]) for each in given})
