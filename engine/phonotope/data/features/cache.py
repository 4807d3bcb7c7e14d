"""The feature cache: frames that a front end has computed, kept on disk within a size limit.

An entry is one file. It holds float32 rows, with one piece for each recording, then a JSON index
with each piece's checksum, and last the index's length and checksum. An entry gets a unique name
once it is complete and never changes, so processes need no lock and no mapped file is replaced.
"""

import json
import os
import secrets
import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.base.atomic import writing
from phonotope.base.folders import cache_folder
from phonotope.errors import InputError
from phonotope.numerics.kernels.threads import chunks, in_parallel

DEFAULT_LIMIT_GB = 10.0

_TRAILER = struct.Struct("<QI")
_READ_BYTES = 1 << 20
_ABANDONED_SECONDS = 3600


class Damaged(Exception):
    """An entry is gone, or does not hold what was written."""


class Key(NamedTuple):
    """Two digests that identify an entry."""

    recipe: str
    """Identifies what computed the rows, such as a front end's code and settings."""
    content: str
    """Identifies the recordings or the table from which they were computed."""


class SoundKey(NamedTuple):
    """The sound that a piece's rows come from."""

    fingerprint: str
    """A digest of the file."""
    signature: str = ""
    """A digest of decoded samples, which reveals a decoder that reads the file differently."""
    channel: int | None = None


class Piece(NamedTuple):
    """The rows of one recording within an entry, from row `start`, with their CRC-32."""

    sound: SoundKey
    start: int
    rows: int
    checksum: int
    readable: bool
    """False if the recording could not be decoded. The piece then has no rows."""


@dataclass(frozen=True, eq=False)
class CacheEntry:
    """One file of the cache: a (rows, columns) float32 matrix, divided into pieces."""

    path: Path
    columns: int
    pieces: list[Piece]

    def blocks(self, piece: Piece) -> Iterator[Floats]:
        """The rows of one piece, in (n, columns) blocks.

        The checksum covers the whole piece, so `Damaged` may be raised after the last block.
        """
        checksum = 0
        size = max(1, _READ_BYTES // (4 * self.columns))
        try:
            with self.path.open("rb") as file:
                file.seek(4 * self.columns * piece.start)
                for start in range(0, piece.rows, size):
                    block = np.zeros((min(size, piece.rows - start), self.columns), np.float32)
                    file.readinto(block.data)
                    checksum = zlib.crc32(block.data, checksum)
                    yield block
        except OSError as error:
            raise Damaged from error
        if checksum != piece.checksum:
            raise Damaged

    def check(self) -> None:
        """Read every row, and raise Damaged unless all are as written."""

        def read(start: int, stop: int) -> None:
            for piece in self.pieces[start:stop]:
                for _ in self.blocks(piece):
                    pass

        in_parallel(read, chunks(len(self.pieces), 1e5, multiple=1))

    def matrix(self) -> Floats:
        """All rows, as a read-only map. The entry then counts as the last used."""
        shape = (sum(piece.rows for piece in self.pieces), self.columns)
        with suppress(OSError):
            os.utime(self.path)
        if not shape[0]:
            return np.empty(shape, dtype=np.float32)
        return np.memmap(self.path, np.float32, "r", shape=shape)

    def discard(self) -> None:
        _remove(self.path)


def entries(recipe: str, content: str = "*") -> Iterator[CacheEntry]:
    """The entries whose `Key` has these parts, most recently used first.

    Their rows have not been compared with the checksums yet; see `CacheEntry.check`.
    """
    for path, _ in _files(f"{recipe}.{content}.*.rows"):
        try:
            with path.open("rb") as file:
                end = file.seek(-_TRAILER.size, os.SEEK_END)
                length, checksum = _TRAILER.unpack(file.read())
                file.seek(max(0, end - length))
                index = file.read(min(length, end, 1 << 28))
        except OSError:
            continue
        if index and zlib.crc32(index) == checksum:
            columns, pieces = json.loads(index)
            yield CacheEntry(
                path, columns, [Piece(SoundKey(*sound), *rest) for sound, *rest in pieces]
            )
        else:
            _remove(path)


class Writer:
    """Makes one entry. Leaving the `with` block before `finish` leaves nothing behind."""

    def __init__(self, key: Key, columns: int) -> None:
        self._path = _folder() / f"{key.recipe}.{key.content}.{secrets.token_hex(4)}.part"
        self._columns, self._rows = columns, 0
        self._pieces: list[Piece] = []
        self._limit_bytes = _limit_bytes()
        with writing(self._path.parent):
            self._file = self._path.open("xb", buffering=_READ_BYTES)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with suppress(OSError):
            self._file.close()
        _remove(self._path)

    def add(self, sound: SoundKey, blocks: Iterable[Floats]) -> None:
        """Append a piece. If `blocks` raises, the entry is as it was."""
        rows, checksum = 0, 0
        for block in blocks:
            values = np.ascontiguousarray(block, dtype=np.float32).reshape(-1, self._columns)
            with writing(self._path.parent):
                if not rows and self._file.tell() != 4 * self._columns * self._rows:
                    self._file.seek(4 * self._columns * self._rows)
                self._file.write(values.data)
            rows = rows + len(values)
            checksum = zlib.crc32(values.data, checksum)
        self._pieces.append(Piece(sound, self._rows, rows, checksum, True))
        self._rows += rows

    def skip(self, sound: SoundKey) -> None:
        """Note a piece that could not be made."""
        self._pieces.append(Piece(sound, self._rows, 0, 0, False))

    def finish(self) -> CacheEntry:
        """Write the index, make the entry visible to readers, and trim the cache to its limit."""
        index = json.dumps([self._columns, self._pieces]).encode()
        path = self._path
        with writing(path.parent):
            self._file.seek(4 * self._columns * self._rows)
            self._file.write(index + _TRAILER.pack(len(index), zlib.crc32(index)))
            self._file.truncate()
            self._file.close()
            path = path.rename(path.with_suffix(".rows"))
        _trim(self._limit_bytes, keep=path)
        return CacheEntry(path, self._columns, self._pieces)


def _folder() -> Path:
    return cache_folder("features")


def _limit_bytes() -> float:
    text = os.environ.get("PHONOTOPE_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return 1e9 * float(text)
    except ValueError:
        raise InputError(f"PHONOTOPE_CACHE_GB must be a number, not {text!r}.") from None


def _files(pattern: str) -> list[tuple[Path, os.stat_result]]:
    files = []
    for path in _folder().glob(pattern):
        with suppress(OSError):  # Another process may just have removed it.
            files.append((path, path.stat()))
    return sorted(files, key=lambda file: -file[1].st_mtime_ns)


def _trim(limit: float, *, keep: Path) -> None:
    """Remove the least recently used entries beyond `limit` bytes, and abandoned partial files."""
    total = 0
    for path, status in _files("*"):
        if path.suffix != ".rows":
            if time.time() - status.st_mtime > _ABANDONED_SECONDS:
                _remove(path)
            continue
        total += status.st_size
        if total > limit and path != keep:
            _remove(path)


def _remove(path: Path) -> None:
    # Windows refuses while another process maps the file; a later trim takes it.
    with suppress(OSError):
        path.unlink()
