"""Finds the reader plugin for a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phonotope.base import registry
from phonotope.base.descriptors import Reader
from phonotope.errors import InputError


def readers(reads: str) -> dict[str, Reader]:
    """By suffix, in the order of registration. Of two with one suffix, the first keeps it."""
    by_suffix: dict[str, Reader] = {}
    for reader in registry.every(Reader):
        for suffix in (reader.suffixes or ("",)) if reader.reads == reads else ():
            by_suffix.setdefault(suffix, reader)
    return by_suffix


def suffixes(*reads: str) -> list[str]:
    """The suffixes of the files that hold any of these things."""
    return [suffix for read in reads for suffix in readers(read) if suffix]


def reader_for(path: Path, reads: str, noun: str) -> Reader:
    """The reader that `reads` this kind of thing from the file. `noun` names it in an error."""
    require_file(path)
    if reads == "audio" and not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    reader = readers(reads).get(path.suffix.lower())
    if reader is None:
        known = ", ".join(suffixes(reads))
        raise InputError(f"{path.name} is not a kind of {noun} that can be read ({known}).")
    return reader


def require_file(path: Path) -> None:
    """Raise an InputError unless `path` is an existing regular file."""
    with reading(path):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if not path.is_file():
            problem = "a folder, not a file" if path.is_dir() else "not a file"
            raise InputError(f"{path} is {problem}.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's refusal to read `path` into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror or error}.") from error
