"""The data and codebook files of SOM_PAK and LVQ_PAK."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import (
    MAX_TEXT_BYTES,
    Array,
    Column,
    Field,
    Floats,
    InputError,
    Ints,
    Lattice,
    Model,
    Provenance,
    Table,
    TrainingData,
    __version__,
    array_field,
    narrowed,
    numbered_names,
    require_table_size,
    stages,
)
from phonotope_plugins.readers.text import read_utf8

_HEADER = re.compile(
    r"([1-9]\d{0,8})(?: (?:lvq|data)| (hexa|rect) (\d{1,9}) (\d{1,9})(?: (?:bubble|gaussian))?)?"
)
_SOURCE = b"# source "
_NOT_A_LABEL = ("weight=", "fixed=")


def read_data(path: Path, options: Mapping[str, Any]) -> Table:
    """A `.dat` file: the number of columns, then a row of values and a label on each line."""
    text = read_utf8(path, MAX_TEXT_BYTES)
    if _header(_lines(text)) is None:
        # Many programs call their plain tables .dat. Only those need polars, which loads slowly.
        from phonotope_plugins.readers.delimited import read_delimited

        return read_delimited(path, options)
    _, rows, labels, lines = _parse(path, text)
    rows = narrowed(rows)
    pairs = zip(numbered_names(rows.shape[1]), rows.T, strict=True)
    fields = [array_field(name, values, "feature") for name, values in pairs]
    if labels.names:
        fields.append(Field("label", lambda: labels, role="label"))
    fields += _source_fields(path, text, np.array(lines))
    return Table(
        name=path.name,
        folder=path.parent,
        fields=tuple(fields),
        count=len(rows),
        lines=np.array(lines, dtype=np.int32),
        named=False,
        matrix=rows,
        scaling="none",
    )


def read_codebook(path: Path) -> Model:
    """A `.cod` file as a map, or as a codebook that classifies if its prototypes have labels."""
    text = read_utf8(path, MAX_TEXT_BYTES)
    header, values, labels, _ = _parse(path, text)
    with np.errstate(over="ignore"):
        prototypes = values.astype(np.float32)
    if not np.isfinite(prototypes).all():
        raise InputError(f"A prototype in {path.name} has a missing or infinite value.")
    lattice = None
    if header[2]:
        lattice = Lattice(
            (int(header[4]), int(header[3])), "hex" if header[2] == "hexa" else "rect"
        )
        if lattice.size != len(prototypes):
            raise InputError(
                f"{path.name} has {len(prototypes):,} prototypes, but a map of {lattice.size:,}."
            )
    preprocessing = []
    if noted := re.search(rb"^# scale (.*)", text, re.MULTILINE):
        scale = _values(path, 0, noted[1].decode().split()).astype(np.float32)
        if scale.shape != prototypes.shape[1:] or not (scale > 0).all():
            raise InputError(f"The line `# scale` of {path.name} does not fit its prototypes.")
        preprocessing = [stages.scaler(mean := prototypes.mean(axis=0), scale)]
        prototypes = (prototypes - mean) / scale
    codes = labels.codes if labels.names else None
    keys = _training_keys(text)
    known = TrainingData(fingerprint="", items=0) if len(keys) else None
    return Model(
        stages=(*preprocessing, stages.codebook(prototypes, labels=codes, lattice=lattice)),
        answer="labels" if lattice is None and labels.names else "units",
        feature_names=numbered_names(prototypes.shape[1]),
        classes=labels.names,
        origin=Provenance(version=__version__, data=known, notes=(f"Imported from {path.name}.",)),
        training_record={
            "class_shares": np.bincount(labels.codes + 1)[1:] / len(prototypes),
            "trained": keys,
        },
    )


def _source_fields(path: Path, text: bytes, lines: Ints) -> list[Field]:
    """The recording, speaker and times of each row, from the comments of our own export."""
    comments = [
        (number, line.removeprefix(_SOURCE))
        for number, line in enumerate(text.split(b"\n") if _SOURCE in text else (), 1)
        if line.startswith(_SOURCE + b"{")
    ]
    if not comments or comments[0][0] > lines[0]:
        return []
    run_of_row = np.searchsorted([number for number, _ in comments], lines) - 1
    try:
        runs = [json.loads(comment) for _, comment in comments]
        facts = {name: np.array([run[name] for run in runs]) for name in runs[0]}
        if "sound_start" in facts:
            facts["sound_start"] = facts["sound_start"].astype(float)
        fields = [
            _run_field(name, values, run_of_row)
            for name, values in facts.items()
            if name not in ("start", "end")
        ]
        if "start" in facts:
            counts = np.bincount(run_of_row, minlength=len(runs))
            steps = ((facts["end"] - facts["start"]) / np.maximum(counts, 1))[run_of_row]
            positions = np.arange(len(lines)) - (counts.cumsum() - counts)[run_of_row]
            starts = facts["start"][run_of_row] + positions * steps
            fields += [array_field("start", starts, "ignored")]
            fields += [array_field("end", starts + steps, "ignored")]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"A line `# source` of {path.name} is damaged.") from None
    return fields


def _run_field(name: str, values: Array, run_of_row: Ints) -> Field:
    if values.dtype.kind != "U":
        return array_field(name, values[run_of_row], "ignored")
    column = Column.of(values.tolist()).take(run_of_row)
    return Field(name, lambda: column, role="speaker" if name == "speaker" else "ignored")


def _training_keys(text: bytes) -> Array:
    """The keys of the training rows, from the comments of our own export, if all are there."""
    count = re.search(rb"^# training rows (\d{1,9})\s*$", text, re.MULTILINE)
    lines = re.findall(rb"^# keys((?: [0-9a-f]{16})+)\s*$", text, re.MULTILINE)
    keys = np.array([int(word, 16) for line in lines for word in line.split()], dtype=np.uint64)
    if count and int(count[1]) == len(keys):
        return keys
    return keys[:0]


def _lines(text: bytes) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(re.finditer(rb"[^\n]*\n?", text), 1):
        if not line[0].startswith(b"#") and (words := line[0].decode().split()):
            yield number, words


def _header(lines: Iterator[tuple[int, list[str]]]) -> re.Match[str] | None:
    return _HEADER.fullmatch(" ".join(next(lines, (0, []))[1]).lower())


def _parse(path: Path, text: bytes) -> tuple[re.Match[str], Floats, Column, list[int]]:
    """The header, the (rows, columns) values, their labels and their line numbers."""
    lines = _lines(text)
    header = _header(lines)
    if header is None:
        raise InputError(
            f"{path.name} must start with `dim [hexa|rect xdim ydim bubble|gaussian]`."
        )
    columns = int(header[1])
    rows = []
    labels = []
    numbers = []
    require_table_size(path, min(text.count(b"\n"), len(text) // (2 * columns)), columns)
    for number, words in lines:
        if len(words) < columns:
            raise InputError(
                f"{path.name}, line {number}: there are {len(words)} values, not {columns}."
            )
        rows.append(_values(path, number, words[:columns]))
        numbers.append(number)
        labels.append(next((w for w in words[columns:] if not w.startswith(_NOT_A_LABEL)), ""))
    if not rows:
        raise InputError(f"{path.name} has no rows.")
    return header, np.array(rows), Column.of(labels), numbers


def _values(path: Path, line: int, words: list[str]) -> Floats:
    try:
        values = [np.nan if word in ("x", "X") else float(word) for word in words]
    except ValueError as error:
        word = str(error).rpartition(": ")[2][:40]
        raise InputError(f"{path.name}, line {line}: {word} is not a number.") from None
    return np.array(values)
