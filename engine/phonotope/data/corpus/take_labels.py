"""The class and the speaker of a take, in a small JSON file beside its sound.

Folder names cannot hold them: `?` and `con` are not valid names on Windows, and `e` and `E` are
the same folder on most desktops.
"""

from pathlib import Path

import msgspec

from phonotope.base.readers import reading
from phonotope.errors import InputError

SUFFIX = ".take.json"


class TakeLabels(msgspec.Struct, frozen=True):
    """Empty text means that the user gave none."""

    label: str = msgspec.field(default="", name="class")
    speaker: str = ""
    speech: tuple[float, float] | None = None
    """Where the speech starts and ends, in seconds, between the presses of Record and Stop."""


def labels_file(recording: Path) -> Path:
    return recording.with_suffix(SUFFIX)


def read_take_labels(recording: Path) -> TakeLabels | None:
    """None for a recording that is not a take, or is one from a project of format version 1."""
    path = labels_file(recording)
    if not path.is_file():
        return None
    with reading(path):
        content = path.read_bytes()
    try:
        return msgspec.json.decode(content, type=TakeLabels)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} is damaged: {error}.") from error
