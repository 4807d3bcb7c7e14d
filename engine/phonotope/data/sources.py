"""Opens whatever a path names, through the reader plugins."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from phonotope.base import registry
from phonotope.base.arrays import Report, unreported
from phonotope.base.descriptors import Example
from phonotope.base.readers import reader_for, readers, reading, require_file, suffixes
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.columns import column_names, recordings_as_rows
from phonotope.data.rows.dataset import Dataset
from phonotope.data.tables.rows import preview, stacked, table_dataset
from phonotope.data.tables.table import Table, TablePreview
from phonotope.errors import InputError

P = TypeVar("P", bound=str | Path)
Kind = Literal["speech", "table", "model", "project"]
Options = Mapping[str, Any]

EXAMPLE = "example:"


def resolve(path: str | Path) -> Path:
    """The absolute path of a file or folder, or of `example:NAME`."""
    example = _example(path)
    if example is not None:
        return Path(example.load()())
    if not str(path):
        raise InputError("The path is empty.")
    return Path(path).expanduser().absolute()


def kind_of(path: str | Path) -> Kind:
    example = _example(path)
    if example is not None:
        return example.holds
    file = resolve(path)
    suffix = file.suffix.lower()
    with reading(file):
        if file.is_dir():
            return "speech"
        require_file(file)
        if suffix == ".phonotope":
            return "project"
        if suffix == ".npz":
            return "table" if _holds_rows(file) else "model"
    if suffix in suffixes("audio", "corpus"):
        return "speech"
    if suffix in suffixes("table"):
        return "table"
    if suffix in suffixes("model"):
        return "model"
    if suffix in suffixes("labels"):
        raise InputError(f"{file.name} holds labels. Open its recording, and they come with it.")
    known = ", ".join([*suffixes("audio", "corpus", "table", "model"), ".phonotope"])
    raise InputError(f"{file.name} is not a kind of file that can be opened ({known}).")


def without_label_files(paths: Sequence[P]) -> list[P]:
    """A selection of recordings often includes their label files, which come with them anyway."""
    audio = suffixes("audio")
    speech = len(paths) > 1 and any(Path(path).suffix.lower() in audio for path in paths)
    labels = suffixes("labels") if speech else []
    return [path for path in paths if Path(path).suffix.lower() not in labels]


def are_tables(paths: Sequence[str | Path]) -> bool:
    return any(kind_of(path) == "table" for path in without_label_files(paths)[:1])


def open_dataset(
    paths: Sequence[str | Path],
    options: Options,
    *,
    label: str | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    report: Report = unreported,
) -> Dataset:
    """Tables with the same columns as one dataset; or recordings, with a row for each."""
    if not are_tables(paths):
        corpus = open_corpus(paths, options, label=label, annotations=annotations, report=report)
        return recordings_as_rows(corpus, label)
    files = _files_of_one_kind(paths)
    report(0, f"Reading {files[0].name}")
    return table_dataset(stacked([_read_table(file, options) for file in files]), options, label)


def open_corpus(
    paths: Sequence[str | Path],
    options: Options,
    *,
    label: str | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    report: Report = unreported,
) -> Corpus:
    """Recordings and folders as one corpus."""
    files = _files_of_one_kind(paths)
    if are_tables(paths):
        raise InputError(f"{files[0].name} is a table, and this needs recordings.")
    known = readers("corpus")
    corpus: Corpus = known.get(files[0].suffix.lower(), known[""]).load()(files, options, report)
    corpus = replace(corpus, notes=(*corpus.notes, *example_notes(paths)))
    return checked_label(annotated(corpus, annotations), label)


def open_source(
    paths: Sequence[str | Path],
    options: Options,
    *,
    label: str | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    report: Report = unreported,
) -> Corpus | Dataset:
    """For scripts: the corpus or the table that the paths name."""
    data = open_dataset(paths, options, label=label, annotations=annotations, report=report)
    return data.corpus or data


def _files_of_one_kind(paths: Sequence[str | Path]) -> list[Path]:
    """The distinct files and folders, if they are all speech or all tables."""
    paths = without_label_files(paths)
    kinds = {kind_of(path): path for path in paths}
    for kind in ("model", "project"):
        if kind in kinds:
            raise InputError(f"{kinds[kind]} is a {kind}, not recordings or a table.")
    if not kinds:
        raise InputError("Give recordings or tables.")
    if len(kinds) > 1:
        raise InputError("Give recordings or tables, not both.")
    return list(dict.fromkeys(map(resolve, paths)))


def checked_label(corpus: Corpus, label: str | None) -> Corpus:
    """The corpus, if it has that label or none is asked for."""
    if label is not None and label not in column_names(corpus):
        offer = ", ".join(column_names(corpus)) or "none"
        raise InputError(f"The recordings have no label {label!r}. Their labels: {offer}.")
    return corpus


def open_table(path: str | Path, options: Options, *, label: str | None = None) -> Dataset:
    return table_dataset(_read_table(resolve(path), options), options, label)


def preview_table(path: str | Path, options: Options) -> TablePreview:
    """The first rows, and the role that each column would take."""
    return preview(_read_table(resolve(path), options), options)


def dataset_name(paths: Sequence[str | Path]) -> str:
    """What scores call the data at these paths, such as "timit" or "a.wav and 2 more"."""
    if not paths:
        return ""
    first = str(paths[0])
    if first.startswith(EXAMPLE):
        name = first.removeprefix(EXAMPLE)
    else:
        name = resolve(first).resolve().name
    if len(paths) > 1:
        return f"{name} and {len(paths) - 1} more"
    return name


def source_notes(data: Dataset) -> list[str]:
    """What the reader did that the user should know, with each file that was left out."""
    notes = list(data.notes)
    if data.corpus is not None:
        notes += data.corpus.notes
        notes += [f"{file.path.name} was left out: {file.cause}" for file in data.corpus.problems]
    return list(dict.fromkeys(notes))


def example_notes(paths: Sequence[str | Path]) -> list[str]:
    return [example.note for example in map(_example, paths) if example and example.note]


def _example(path: str | Path) -> Example | None:
    text = str(path)
    if text.startswith(EXAMPLE):
        return registry.find(Example, text.removeprefix(EXAMPLE))
    return None


def _holds_rows(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "header.npy" not in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False  # The model reader says what is wrong with it.


def _read_table(file: Path, options: Options) -> Table:
    with reading(file):
        table: Table = reader_for(file, "table", "table").load()(file, options)
    return table
