"""Reads from a table's columns where each row comes from: its speaker, recording, time and part."""

from collections.abc import Mapping

import numpy as np

from phonotope.base.arrays import Floats, Mask
from phonotope.data.corpus.speakers import generic_names, name_within, one_spelling
from phonotope.data.rows.dataset import Column, RowOrigins
from phonotope.data.tables.column_names import (
    GUESSED_FROM,
    LABEL_SOURCE,
    MODEL_LABELLED,
    SOUND_ID,
    SOUND_START,
    SPEAKER_SOURCE,
    is_speaker_name,
    may_name_items,
    plain_name,
)
from phonotope.data.tables.roles import (
    model_labels_column,
    part_field,
    recording_field,
    time_fields,
)
from phonotope.data.tables.table import Field, Role, Table

_FAVE_COLUMNS = {"name", "t", "beg", "end"}


def row_origins(table: Table, roles: Mapping[str, Role]) -> RowOrigins:
    """A column that the user has made a feature or the label says nothing of origins."""
    recording = None
    field = recording_field(table)
    if field is not None and roles[field.name] == "ignored":
        recording = _if_named(field.texts())
    times = [seconds_in(field) for field in time_fields(table) if roles[field.name] == "ignored"]
    starts = ends = None
    if times and np.fmax.reduce(times[0]) > np.fmin.reduce(times[0]):
        starts = np.nan_to_num(times[0], nan=np.fmin.reduce(times[0]), posinf=0, neginf=0)
        ends = np.fmax(np.nan_to_num(times[-1], posinf=0), starts)
        offsets = table.field(SOUND_START)
        if offsets is not None and offsets.numbers is not None:
            offset = np.nan_to_num(offsets.numbers)
            starts, ends = starts + offset, ends + offset
    sound = _texts(table, SOUND_ID)
    if sound is not None and (sound.codes < 0).any():
        sound = None  # The table was stacked with one from elsewhere.
    sources = _texts(table, LABEL_SOURCE)
    model_labelled = sources is not None and any(_marks_label(one, roles) for one in sources.names)
    model_labelled |= roles.get(model_labels_column(table) or "") == "label"
    return RowOrigins(recording, sound, starts, ends, model_labelled=model_labelled)


def _marks_label(source: str, roles: Mapping[str, Role]) -> bool:
    """Whether a cell of `label_source` marks all labels, or lists the column that is the label."""
    mark, _, names = source.partition(": ")
    labels = (name for name, role in roles.items() if role == "label")
    is_listed = any(f", {name}, " in f", {names}, " for name in labels)
    return mark == MODEL_LABELLED and (not names or is_listed)


def table_speakers(
    table: Table, field: Field, recording: Column | None, *, chosen_by_user: bool
) -> tuple[Column | None, str]:
    """The speakers in a column, and what they were guessed from; empty text if they are stated."""
    speaker = field.texts()
    if not speaker.names:
        return None, ""
    speaker = speaker.renamed(one_spelling(speaker.names))
    if chosen_by_user:
        return speaker, ""
    sources = _texts(table, SPEAKER_SOURCE)
    if sources is not None:
        guesses = [text for text in sources.names if text.startswith(GUESSED_FROM)]
        return speaker, " and ".join(text.removeprefix(GUESSED_FROM) for text in guesses)
    if field.role is None and not is_speaker_name(field.name):
        is_fave = {plain_name(other.name) for other in table.fields} >= _FAVE_COLUMNS
        return speaker, "" if is_fave else f"the column {field.name!r}"
    recordings = recording_field(table)
    if recordings is not None and may_name_items(recordings.name):
        recording = None
    files = recording or table.files or Column(np.zeros(table.count, np.int32), (table.name,))
    # new-fave numbers the speakers of each file from 1.
    is_new_fave = plain_name(field.name) == "speaker num"
    renamed = _within_files(speaker, files, all_generic=is_new_fave)
    if renamed is None:
        return speaker, ""
    return renamed, f"the column {field.name!r}, which counts within each file"


def table_parts(table: Table, roles: Mapping[str, Role]) -> tuple[Mask | None, Mask | None]:
    """The rows of the TEST part and the excluded ones, where a column marks any."""
    field = part_field(table)
    if field is None or roles[field.name] != "ignored":
        return None, None
    part = field.texts()
    part = part.renamed({name: name.lower() for name in part.names})
    test = part.among(["test", "testing"])
    excluded = part.among(["excluded"])
    return test if test.any() else None, excluded if excluded.any() else None


def seconds_in(field: Field) -> Floats:
    assert field.numbers is not None
    numbers = field.numbers.astype(np.float64)
    in_milliseconds = plain_name(field.name).endswith((" ms", " msec", " msecs"))
    if in_milliseconds:
        return numbers / 1000
    return numbers


def _within_files(speaker: Column, files: Column, *, all_generic: bool) -> Column | None:
    """The speakers with generic names kept apart by file. None if no name is generic."""
    width = len(speaker.names) + 1
    cells = (files.codes.astype(np.int64) + 1) * width + speaker.codes + 1
    cells, cell_of_row = np.unique(cells, return_inverse=True)
    file_names = ("", *files.names)
    speaker_names = ("", *speaker.names)
    pairs = [(file_names[cell // width], speaker_names[cell % width]) for cell in cells.tolist()]
    names_by_file: dict[str, set[str]] = {}
    for file, name in pairs:
        if name:
            names_by_file.setdefault(file, set()).add(name)
    generic = generic_names(names_by_file.values(), in_labels=False)
    if all_generic:
        generic = set(speaker.names)
    if not generic:
        return None
    names = (name_within(file, name) if name in generic else name for file, name in pairs)
    return Column.of(names).take(cell_of_row)


def _texts(table: Table, name: str) -> Column | None:
    field = table.field(name)
    if field is None:
        return None
    return _if_named(field.texts())


def _if_named(column: Column) -> Column | None:
    return column if column.names else None
