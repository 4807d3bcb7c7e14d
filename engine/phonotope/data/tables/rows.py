"""Turns a table into a Dataset, or shows how it would."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.base.arrays import LARGEST_VALUE, Floats, Ints
from phonotope.base.memory import require_memory
from phonotope.base.spreadsheet import unique_names
from phonotope.data.corpus.options import TableOptions, held_out_speakers, parse_options
from phonotope.data.rows.dataset import Column, Dataset, LazyColumns
from phonotope.data.rows.table_audio import TableAudio
from phonotope.data.tables.column_names import EVIDENCE_COLUMNS, is_file_name
from phonotope.data.tables.origins import row_origins, seconds_in, table_parts, table_speakers
from phonotope.data.tables.roles import (
    assign_roles,
    interval_fields,
    listed,
    model_labels_column,
    part_field,
    recording_field,
    time_fields,
)
from phonotope.data.tables.speaker_attributes import speaker_attributes
from phonotope.data.tables.table import Field, Role, Table, TablePreview, array_field, cell_text
from phonotope.errors import InputError

PREVIEW_ROWS = 50
_ROWS_AT_ONCE = 8192
_FILES_TRIED = 8


def table_dataset(table: Table, options: Mapping[str, Any], label: str | None) -> Dataset:
    """A table's rows. One that has no feature value keeps its position, as a row of NaN.

    Besides `TableOptions`, the options are:

    roles        {column: role}, instead of the guesses
    columns      exactly these features, in this order; by position if either side has no names
    usual_label  the label's column, if the table has it
    """
    roles = assign_roles(table, options, label)
    fields = {field.name: field for field in table.fields}
    features = [fields[name] for name, role in roles.items() if role == "feature"]
    X = _matrix(table, features)
    if options.get("columns") is None:
        notes = _notes(table, roles)
    else:
        notes = [*table.notes]
    if np.isnan(X.min()) and (empty := int(np.isnan(X).all(axis=1).sum())):
        if empty == len(X):
            raise InputError(f"The feature columns of {table.name} are empty.")
        notes.append(f"Rows with no feature value get no answer and are not trained on: {empty:,}.")
    name_of = {role: name for name, role in roles.items()}
    makers = {
        name: cache(field_column.texts)
        for name, field_column in fields.items()
        if roles[name] != "feature"
    }
    settings = parse_options(TableOptions, options)
    origins = row_origins(table, roles)
    speaker = None
    if "speaker" in name_of:
        chosen = (options.get("roles") or {}).get(name_of["speaker"]) == "speaker"
        speaker, guessed_from = table_speakers(
            table, fields[name_of["speaker"]], origins.recording, chosen_by_user=chosen
        )
        if guessed_from and not settings.speakers_confirmed:
            origins = replace(origins, speakers_guessed_from=guessed_from)
            notes.append(
                f"The speakers are guessed from {guessed_from}. If they are right, set the option "
                "speakers_confirmed."
            )
    speakers = speaker.names if speaker else ()
    test, excluded = table_parts(table, roles)
    held_out = held_out_speakers(settings.test_speakers, speakers)
    attributes, attribute_notes = speaker_attributes(options, speakers, table.folder)
    added = _speaker_columns(speaker, attributes) if speaker else {}
    audio, audio_notes = _audio(table, roles, settings.audio_folder)
    digest = hashlib.sha256(repr(X.shape).encode())
    digest.update(X.data)
    whole = table.matrix is not None and X.shape[1] == table.matrix.shape[1]
    return Dataset(
        X=X,
        feature_names=tuple(options.get("columns") or (field.name for field in features)),
        fingerprint=digest.hexdigest(),
        label=makers[name_of["label"]]() if "label" in name_of else None,
        label_name=name_of.get("label"),
        speaker=speaker,
        columns=LazyColumns(added | makers | ({"speaker": lambda: speaker} if speaker else {})),
        test=speaker.among(held_out) if speaker and held_out else test,
        excluded=excluded,
        origins=origins,
        file=_files(table),
        line=_lines(table),
        audio=audio,
        names=_row_names(table, roles),
        scaling=table.scaling,
        notes=(*notes, *attribute_notes, *audio_notes),
        image_shape=table.image_shape if whole else None,
        gaussians=table.gaussians if whole else None,
    )


def preview(table: Table, options: Mapping[str, Any]) -> TablePreview:
    """The first rows as text, with the role that each column would take."""
    roles = assign_roles(table, options, None)
    rows = table.head or tuple(zip(*map(_first_cells, table.fields), strict=True))
    faults = [field.fault for field in table.fields if roles[field.name] == "feature"]
    return TablePreview(
        names=tuple(field.name for field in table.fields),
        roles=tuple(roles[field.name] for field in table.fields),
        numeric=tuple(field.numbers is not None for field in table.fields),
        rows=rows[:PREVIEW_ROWS],
        count=table.count,
        notes=(*table.notes, *filter(None, faults)),
        scaling=table.scaling,
    )


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of several tables with the same columns, in any order of columns."""
    first = tables[0]
    if len(tables) == 1:
        return first
    parts = [{field.name: field for field in table.fields} for table in tables]
    for table, fields in zip(tables, parts, strict=True):
        # Phonotope writes some of its columns of evidence only where they have something to say.
        for name in EVIDENCE_COLUMNS:
            if name not in fields and any(name in other for other in parts):
                fields[name] = array_field(name, np.full(table.count, np.nan))
    for table, fields in zip(tables, parts, strict=True):
        odd = sorted(fields.keys() ^ parts[0].keys())
        if odd:
            raise InputError(f"{first.name} and {table.name} differ in the columns {listed(odd)}.")
    return replace(
        first,
        fields=tuple(_joined([fields[name] for fields in parts]) for name in parts[0]),
        count=sum(table.count for table in tables),
        lines=np.concatenate([_lines(table) for table in tables]),
        files=Column(
            np.arange(len(tables), dtype=np.int32).repeat([table.count for table in tables]),
            tuple(unique_names(_files(table).names[0] for table in tables)),
        ),
        matrix=None,
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
    )


def _joined(parts: Sequence[Field]) -> Field:
    def texts() -> Column:
        columns = [part.texts() for part in parts]
        names = tuple(sorted({name for column in columns for name in column.names}))
        return Column(np.concatenate([column.coded_as(names) for column in columns]), names)

    numbers = [part.numbers for part in parts if part.numbers is not None]
    return replace(
        parts[0],
        texts=texts,
        numbers=np.concatenate(numbers) if len(numbers) == len(parts) else None,
        fault=next((part.fault for part in parts if part.fault), ""),
    )


def _matrix(table: Table, features: Sequence[Field]) -> Floats:
    if not table.count:
        raise InputError(f"{table.name} has no rows.")
    if not features:
        raise InputError(f"{table.name} has no column of numbers to use as a feature.")
    columns = []
    for field in features:
        if field.numbers is None or field.fault:
            text = f"The column {field.name!r} of {table.name} holds text, so it is no feature."
            raise InputError(field.fault or text)
        columns.append(field.numbers)
    if table.matrix is not None and tuple(features) == table.fields[: table.matrix.shape[1]]:
        X = np.ascontiguousarray(table.matrix)
    else:
        dtype = np.result_type(*{column.dtype for column in columns})
        require_memory(dtype.itemsize * table.count * len(columns), f"Reading {table.name}")
        X = np.empty((table.count, len(columns)), dtype=dtype)
        for start in range(0, table.count, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            X[rows] = np.array([column[rows] for column in columns]).T
    if (
        np.fmax.reduce(X, axis=None) > LARGEST_VALUE
        or np.fmin.reduce(X, axis=None) < -LARGEST_VALUE
    ):
        row, column = divmod(int((np.abs(X) > LARGEST_VALUE).argmax()), X.shape[1])
        raise InputError(
            f"In {table.name}, row {row + 1} of the column {features[column].name!r} is infinite "
            f"or beyond {LARGEST_VALUE:g}."
        )
    return X


def _row_names(table: Table, roles: Mapping[str, Role]) -> Column | None:
    for field in table.fields:
        if field.name.lower() in ("name", "word") and roles[field.name] != "feature":
            return field.texts()
    return None


def _notes(table: Table, roles: Mapping[str, Role]) -> list[str]:
    notes = list(table.notes)
    origins = [*time_fields(table), recording_field(table), part_field(table)]
    used = {*EVIDENCE_COLUMNS, *(field.name for field in origins if field is not None)}
    unused = [name for name, role in roles.items() if role == "ignored" and name not in used]
    if unused:
        notes.append(f"Columns not used: {listed(unused)}.")
    if model_labels_column(table) in unused:
        notes.append("The column 'label' is model-labelled, and is used only if you name it.")
    return notes


def _first_cells(field: Field) -> list[str]:
    if field.numbers is not None:
        return [cell_text(number) for number in field.numbers[:PREVIEW_ROWS]]
    column = field.texts()
    return [column.names[code] if code >= 0 else "" for code in column.codes[:PREVIEW_ROWS]]


def _speaker_columns(
    speaker: Column, attributes: Mapping[str, Mapping[str, str]]
) -> dict[str, Callable[[], Column]]:
    """A maker of the column of each attribute."""

    def column(attribute: str) -> Column:
        values = {name: attributes.get(name, {}).get(attribute, "") for name in speaker.names}
        return speaker.renamed(values)

    names = dict.fromkeys(name for values in attributes.values() for name in values)
    return {name: partial(column, name) for name in names}


def _audio(
    table: Table, roles: Mapping[str, Role], folder: str
) -> tuple[TableAudio | None, list[str]]:
    """The rows' sound, if a column names recordings that exist; or else perhaps a note."""
    candidates = [x for x in table.fields if roles[x.name] != "feature" and is_file_name(x.name)]
    times = [seconds_in(field) for field in interval_fields(table)]
    if folder:
        home = Path(folder).expanduser().absolute()
    else:
        home = table.folder
    if folder and not home.exists():
        home = table.folder / folder
    starts, ends = times or (None, None)
    for field in candidates:
        files = field.texts()
        audio = TableAudio(home, files.names, files.codes, starts, ends)
        if any(map(audio.find, files.names[:: max(1, len(files.names) // _FILES_TRIED)])):
            return audio, []
    if candidates and (times or folder):
        return None, [
            f"The recordings in the column {candidates[0].name!r} are not in {home}. To play the "
            "rows, give their folder as the option audio_folder."
        ]
    return None, []


def _lines(table: Table) -> Ints:
    if table.lines is None:
        return np.arange(1, table.count + 1, dtype=np.int32)
    return table.lines


def _files(table: Table) -> Column:
    name = f"{table.name}:{table.sheet}" if table.sheet else table.name
    return table.files or Column(np.zeros(table.count, np.int32), (name,))
