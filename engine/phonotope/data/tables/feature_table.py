"""Feature rows as a tidy table, with one row for each frame, segment or recording.

The table also says what was known of its rows: which hold the same sound, which are the TEST part,
and whether the speakers were guessed. Read back in, it is split and scored as its source was.
"""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from phonotope.base.arrays import Array, Ints
from phonotope.base.outputs import FEATURES_MARK
from phonotope.base.spreadsheet import Block, unique_names
from phonotope.data.corpus.copies import sounds_of
from phonotope.data.rows.columns import SPEAKER
from phonotope.data.rows.dataset import Column, Dataset, model_columns
from phonotope.data.rows.measurement_columns import measurement_columns
from phonotope.data.tables.column_names import (
    GUESSED_FROM,
    LABEL_SOURCE,
    MODEL_LABELLED,
    PART,
    SOUND_ID,
    SOUND_START,
    SPEAKER_SOURCE,
)

_TIME_DECIMALS = 6
_SOUND_ID_DIGITS = 12


def feature_blocks(data: Dataset, rows: Ints | None = None) -> Iterator[Block]:
    """recording, speaker, start, end, label, other columns and measurements, and the features.

    Times are in seconds. The rows of a table have no recording, start or end.
    """
    rows = np.arange(len(data)) if rows is None else rows
    evidence = evidence_columns(data)
    others = _other_columns(data, evidence)
    for part, values in data.blocks(rows):
        indices = rows[part]
        leading: dict[str, Array] = {SPEAKER: _texts(data.speaker, indices)}
        if data.recording is not None:
            starts, ends = (times.round(_TIME_DECIMALS) for times in data.intervals(indices))
            leading = {"recording": _texts(data.recording, indices), **leading}
            leading |= {"start": starts, "end": ends}
        leading["label"] = _texts(data.label, indices)
        measured, features = measurement_columns(data, indices, values)
        # Of two columns with one name, it is the feature that keeps it.
        numbers = [*features, *measured]
        taken = [*numbers, *leading, *evidence]
        block = dict(zip(unique_names(taken)[len(numbers) :], leading.values(), strict=False))
        other_names = unique_names([*taken, *others])[len(taken) :]
        for name, column in zip(other_names, others.values(), strict=True):
            block[name] = _texts(column, indices)
        block |= measured
        block |= {name: _texts(column, indices) for name, column in evidence.items()}
        yield block | features


def write_feature_arrays(path: Path, data: Dataset, rows: Ints) -> None:
    """The same as an `.npz`, with each column of text as codes and their names."""
    arrays: dict[str, Any] = {"feature_names": data.feature_names}
    if data.time is not None:
        arrays |= dict(zip(("start", "end"), data.intervals(rows), strict=True))
        arrays["time"] = data.time[rows]
    columns = {"label": data.label, SPEAKER: data.speaker, "recording": data.recording}
    evidence = evidence_columns(data)
    for name, named in (_other_columns(data, evidence) | evidence).items():
        columns[f"columns/{name}"] = named
    for name, column in columns.items():
        if column is not None:
            arrays |= {name: column.codes[rows], f"{name}_names": np.array(column.names, str)}
    shape = (len(rows), data.X.shape[1])
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = FEATURES_MARK
        # X is written block by block, since it may be larger than memory.
        with archive.open("X.npy", "w", force_zip64=True) as member:
            header = {"descr": data.X.dtype.str, "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(member, header)
            for _, block in data.blocks(rows):
                member.write(block.tobytes())
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(values), allow_pickle=False)


def source_runs(data: Dataset) -> dict[int, dict[str, str | float]]:
    """For a format without named columns: the same facts for each run of rows, by its first row.

    The rows of a run divide the time from its `start` to its `end` equally. There are no runs if
    nothing is known of the rows.
    """
    known = {"recording": data.recording_names, SPEAKER: data.speaker, SOUND_ID: data.origins.sound}
    columns = {name: column for name, column in known.items() if column is not None}
    starts, ends = data.origins.starts, data.origins.ends
    if data.time is not None:
        starts, ends = data.intervals()
    if not columns and starts is None:
        return {}
    columns |= evidence_columns(data)
    begins = np.full(len(data), starts is not None and data.per != "frame")
    for column in columns.values():
        begins |= np.diff(column.codes, prepend=-2) != 0
    firsts = np.flatnonzero(begins)
    facts = {name: _texts(column, firsts).tolist() for name, column in columns.items()}
    if starts is not None and ends is not None:
        facts["start"] = starts[firsts].round(_TIME_DECIMALS).tolist()
        facts["end"] = ends[np.roll(begins, -1)].round(_TIME_DECIMALS).tolist()
    runs = (dict(zip(facts, values, strict=True)) for values in zip(*facts.values(), strict=True))
    return dict(zip(firsts.tolist(), runs, strict=True))


def evidence_columns(data: Dataset) -> dict[str, Column]:
    """What a split and a score need to know. The last, `speaker_source`, is always among them."""
    columns = {}
    if data.corpus is not None and data.recording is not None:
        sounds = sounds_of(data.corpus)
        codes = data.recording.codes
        columns[SOUND_ID] = Column.of(map(sound_id, sounds.signatures)).take(codes)
        if sounds.starts.any():
            columns[SOUND_START] = Column.of(f"{start:.3f}" for start in sounds.starts).take(codes)
    if data.test is not None or data.excluded is not None:
        parts = np.zeros(len(data), np.int32)
        for code, marked in enumerate((data.test, data.excluded), 1):
            if marked is not None:
                parts[marked] = code
        columns[PART] = Column(parts, ("train", "test", "excluded"))
    everywhere = np.zeros(len(data), np.int32)
    if source := label_source(data):
        columns[LABEL_SOURCE] = Column(everywhere, (source,))
    columns[SPEAKER_SOURCE] = Column(everywhere, (speaker_source(data),))
    return columns


def sound_id(signature: str) -> str:
    """The text of the column `sound_id`, for one of `Sounds.signatures`."""
    # Without the letter, a spreadsheet would take an identifier such as 12e345 for a number.
    return f"s{signature[:_SOUND_ID_DIGITS]}"


def label_source(data: Dataset) -> str:
    """The text of the column `label_source`; empty if no column is a model's."""
    if data.model_labelled:
        return MODEL_LABELLED
    names = sorted(model_columns(data.corpus)) if data.corpus is not None else []
    return f"{MODEL_LABELLED}: {', '.join(names)}" if names else ""


def speaker_source(data: Dataset) -> str:
    """The text of the column `speaker_source`."""
    if data.speakers_guessed_from:
        return GUESSED_FROM + data.speakers_guessed_from
    has_speakers = data.speaker is not None or bool(data.corpus and data.corpus.speakers)
    return "stated" if has_speakers else "unknown"


def _other_columns(data: Dataset, evidence: dict[str, Column]) -> dict[str, Column]:
    """A table that was read back has columns of evidence already, which the new ones replace."""
    written = {SPEAKER, data.label_name, *(evidence if data.corpus is None else ())}
    return {name: data.columns[name] for name in data.columns if name not in written}


def _texts(column: Column | None, rows: Ints) -> Array:
    if column is None:
        return np.full(len(rows), "", dtype=object)
    return column.take(rows).texts()
