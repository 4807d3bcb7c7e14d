"""The overwrite guard, through which every command and dialog writes its output.

Unless the user says otherwise, a file is replaced only if it is an unedited earlier output of the
same kind. Text formats have no room for a mark that would survive a check by other programs, so
the checksum of each output is kept in a ledger in Phonotope's own folder.
"""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonotope.base import container
from phonotope.base.atomic import replacing, require_writable, writing
from phonotope.base.folders import state_folder
from phonotope.base.readers import reading, suffixes
from phonotope.errors import InputError

PROJECT_SUFFIX = ".phonotope"
FEATURES_MARK = b"phonotope-features"
"""The zip comment of our `.npz` files of features. A user's own may have the same arrays."""

_log = logging.getLogger(__name__)


class OutputExistsError(InputError):
    """The file would be replaced with `overwrite=True`."""


@dataclass(frozen=True)
class OutputKind:
    name: str
    """What the file holds, for messages. The ledger stores it, so it must not change."""
    verify: Callable[[Path], object] | None = None
    """For a format that describes itself: raises InputError unless the file is whole and ours."""


def _verify_features(path: Path) -> None:
    noun = "file of features"
    with container.open_zip(path, path, noun, 1 << 62) as archive:
        if archive.comment != FEATURES_MARK:
            raise InputError(f"{path} is not a Phonotope {noun}.")


def _verify_stream(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) != b"PTVQ":
            raise InputError(f"{path} is not a stream from Phonotope's codec.")


ANNOTATIONS = OutputKind("annotations")
"""Label files whose model-labelled tiers are as the model made them."""
CORRECTED_ANNOTATIONS = OutputKind("corrected annotations")
"""Label files in which any tier may hold a person's work."""
ANSWERS = OutputKind("answers")
EXPORTED_MODEL = OutputKind("an exported model")
EXPORTED_ROWS = OutputKind("exported rows")
FEATURES = OutputKind("features", _verify_features)
FIGURE = OutputKind("a figure")
RANKING = OutputKind("a ranking")
REPORT = OutputKind("a report")
SOUND = OutputKind("decoded sound")
SPANS = OutputKind("a list of spans")
STREAM = OutputKind("a codec stream", _verify_stream)
UNITS = OutputKind("units")


def check_output(
    path: Path, kind: OutputKind, *, inputs: Iterable[str | Path] = (), overwrite: bool = False
) -> None:
    """Refuse, before any long work, a path that cannot or must not be written.

    `inputs` are the files and folders that the command reads. Even `overwrite` does not replace
    them, nor the user's recordings and labels in such a folder or beside such a file.
    """
    check_outputs([path], kind, inputs=inputs, overwrite=overwrite)


def check_outputs(
    paths: Iterable[Path],
    kind: OutputKind,
    *,
    inputs: Iterable[str | Path] = (),
    overwrite: bool = False,
) -> None:
    """`check_output` for many paths, which looks at each input only once."""
    protected = _Inputs(inputs)
    for path in paths:
        require_writable(path)
        if path.suffix.lower() == PROJECT_SUFFIX:
            raise InputError(f"{path} is the name of a project; choose another.")
        if not path.exists():
            continue
        with writing(path):
            if protected.include(path):
                raise InputError(
                    f"{path} is part of the input. It was not overwritten; choose another name."
                )
            if not overwrite and path.stat().st_size and (cause := _reason_to_keep(path, kind)):
                raise OutputExistsError(
                    f"{cause} It was not overwritten; choose another name, or add --overwrite."
                )


@contextmanager
def writing_output(
    path: Path, kind: OutputKind, *, inputs: Iterable[str | Path] = (), overwrite: bool = False
) -> Iterator[Path]:
    """Check `path`, and yield a temporary path that takes its place once it is written whole."""
    check_output(path, kind, inputs=inputs, overwrite=overwrite)
    state_when_checked = _state(path)

    def rename(temporary: Path, target: Path) -> None:
        # A long export leaves time for someone to save there.
        if _state(path) != state_when_checked:
            check_output(path, kind, overwrite=overwrite)
        digest = _digest(temporary)
        temporary.replace(target)
        _ledger("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", _key(path), digest, kind.name)
        _log.info("Wrote %s to %s", kind.name, path)

    with replacing(path, rename) as temporary:
        yield temporary


def is_unedited_export(path: Path) -> bool:
    """Whether a label file is as Phonotope wrote it, with or without a person's corrections."""
    return any(is_unedited_output(path, kind) for kind in (ANNOTATIONS, CORRECTED_ANNOTATIONS))


def is_unedited_output(path: Path, kind: OutputKind) -> bool:
    """Whether Phonotope wrote the file as it is now."""
    with writing(path):
        return not _reason_to_keep(path, kind)


def keep_remark(subject: Path | str, remark: bytes) -> None:
    """Remember something that a format has no room for, about a file or whatever a text names."""
    _ledger("INSERT OR REPLACE INTO remarks VALUES (?, ?)", _remark_key(subject), remark)


def remark_on(subject: Path | str) -> bytes:
    rows = _ledger("SELECT remark FROM remarks WHERE file = ?", _remark_key(subject))
    return bytes(rows[0][0]) if rows else b""


def _remark_key(subject: Path | str) -> bytes:
    return _lasting_key(subject) if isinstance(subject, Path) else subject.encode()


class _Inputs:
    """The files and folders that a command reads, with the recordings and labels they bring."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        sources = [Path(path).resolve() for path in paths if Path(path).exists()]
        self._speech = set(suffixes("audio", "labels") if sources else ())
        self._identities = set(map(_identity, sources))
        self._stems = {source.with_suffix("") for source in sources if self._is_speech(source)}

    def include(self, path: Path) -> bool:
        if _identity(target := path.resolve()) in self._identities:
            return True
        inside = any(_identity(folder) in self._identities for folder in target.parents)
        beside = target.with_suffix("") in self._stems
        # An earlier output among the recordings is found with them, but it is not the user's.
        return self._is_speech(target) and (inside or beside) and not _was_output(path)

    def _is_speech(self, path: Path) -> bool:
        return path.suffix.lower() in self._speech


def _identity(path: Path) -> tuple[int, int]:
    """The same for all links to a file, and for its name in any letter case."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _was_output(path: Path) -> bool:
    """Exported labels are not counted: among the recordings, they are the user's label files."""
    query = "SELECT kind FROM outputs WHERE path = ? OR digest = ?"
    kinds = {name for (name,) in _ledger(query, _key(path), _digest(path))}
    return bool(kinds) and kinds.isdisjoint([ANNOTATIONS.name, CORRECTED_ANNOTATIONS.name])


def _reason_to_keep(path: Path, kind: OutputKind) -> str:
    """A sentence on why the existing file must stay, or "" if it may be replaced."""
    # By content, so that outputs are still known after their folder is moved.
    kinds = [
        name for (name,) in _ledger("SELECT kind FROM outputs WHERE digest = ?", _digest(path))
    ]
    if kind.name in kinds:
        return ""
    cause = f"{path} exists, and Phonotope has no record of writing it."
    if kind.verify is not None:
        try:
            with container.reading(path):
                kind.verify(path)
        except InputError as error:
            if path.suffix.lower() == ".npz":
                cause = str(error)
        else:
            return ""
    if kinds:
        return f"{path} holds {kinds[0]}, not {kind.name}."
    if kind.verify is None and _ledger("SELECT 1 FROM outputs WHERE path = ?", _key(path)):
        return f"{path} has been edited since Phonotope wrote it."
    return cause


def _ledger(statement: str, *values: str | bytes) -> list[Any]:
    """The rows of one SQL statement. A ledger that fails knows no file, which loses no work."""
    try:
        file = state_folder("outputs") / "ledger.sqlite"
        with closing(sqlite3.connect(file, timeout=20)) as ledger, ledger:
            ledger.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS outputs (path PRIMARY KEY, digest, kind);"
                "CREATE TABLE IF NOT EXISTS remarks (file PRIMARY KEY, remark);"
                "CREATE INDEX IF NOT EXISTS by_digest ON outputs (digest);"
            )
            return ledger.execute(statement, values).fetchall()
    except (OSError, sqlite3.Error) as error:
        _log.warning("The ledger of outputs cannot be used: %s", error)
        return []


def _key(path: Path) -> bytes:
    return os.fsencode(os.path.normcase(os.path.realpath(path)))


def _lasting_key(path: Path) -> bytes:
    """The same after the file's folder is renamed, or moved on its disk."""
    with reading(path):
        return b"%d/%b" % (path.parent.stat().st_ino, os.fsencode(path.name))


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _state(path: Path) -> tuple[int, int] | None:
    if path.exists():
        return (path.stat().st_size, path.stat().st_mtime_ns)
    return None
