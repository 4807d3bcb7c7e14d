"""The attributes of speakers, such as sex and dialect, that the user adds to a dataset."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from phonotope.base.readers import reader_for, reading
from phonotope.data.corpus.options import SpeakerOptions, parse_options
from phonotope.data.corpus.speakers import speaker_key
from phonotope.data.tables.column_names import is_speaker_name
from phonotope.data.tables.roles import listed
from phonotope.data.tables.table import Table
from phonotope.errors import InputError

Attributes = dict[str, dict[str, str]]
"""For each speaker, values by attribute."""


def speaker_attributes(
    options: Mapping[str, Any], speakers: Collection[str], folder: Path
) -> tuple[Attributes, list[str]]:
    """What the options `speaker_table` and `speaker_attributes` say of `speakers`, and notes.

    Typed attributes override the table's. A relative path is looked for in the working directory
    and then in `folder`.
    """
    attributes: Attributes = {}
    notes = []
    name = parse_options(SpeakerOptions, options).speaker_table
    if name:
        path = Path(name).expanduser()
        if not path.exists() and (folder / path).exists():
            path = folder / path
        with reading(path):
            table = reader_for(path, "table", "table").load()(path, {})
        attributes = _from_table(table, speakers)
        missing = [speaker for speaker in speakers if speaker not in attributes]
        if missing:
            notes.append(f"{path.name} has no row for the speakers {listed(missing)}.")
            notes += table.notes
    typed = options.get("speaker_attributes") or {}
    if not isinstance(typed, Mapping) or not all(isinstance(x, Mapping) for x in typed.values()):
        raise InputError("speaker_attributes is written as {'ann': {'sex': 'female'}}.")
    known = _by_key(speakers)
    for typed_name, values in typed.items():
        if typed_name in speakers:
            speaker = typed_name
        else:
            speaker = known.get(speaker_key(str(typed_name)))
        if speaker is None:
            notes.append(f"speaker_attributes names {typed_name!r}, who is not in the data.")
        else:
            texts = {str(key): str(value) for key, value in values.items() if value is not None}
            attributes.setdefault(speaker, {}).update(texts)
    return attributes, notes


def _from_table(table: Table, speakers: Collection[str]) -> Attributes:
    """The column that names most of the speakers is the key, and the others are attributes."""
    known, exact = _by_key(speakers), set(speakers)
    columns = {field.name: field.texts() for field in table.fields}

    def rank(name: str) -> tuple[int, bool]:
        return len(known.keys() & set(map(speaker_key, columns[name].names))), is_speaker_name(name)

    key = max(columns, key=rank)
    if not rank(key)[0]:
        offer = "No speakers are known."
        if speakers:
            offer = f"They are {listed(list(speakers))}."
        raise InputError(f"No column of {table.name} names the speakers. {offer}")
    cells = {name: column.texts().tolist() for name, column in columns.items()}
    attributes: Attributes = {}
    for row, listed_name in enumerate(cells.pop(key)):
        if listed_name in exact:
            speaker = listed_name
        else:
            speaker = known.get(speaker_key(listed_name))
        if speaker is None:
            continue
        values = {name: texts[row] for name, texts in cells.items() if texts[row]}
        if attributes.setdefault(speaker, values) != values:
            raise InputError(
                f"{table.name} has two different rows for the speaker {listed_name!r}."
            )
    return attributes


def _by_key(speakers: Collection[str]) -> dict[str, str]:
    return {speaker_key(speaker): speaker for speaker in speakers}
