"""The zip archive of model and project files: limits, the version check, and arrays with JSON."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from phonotope.base.arrays import Array
from phonotope.base.memory import require_memory
from phonotope.base.params import plain
from phonotope.errors import InputError

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, OverflowError, RuntimeError)
_MALFORMED = (msgspec.ValidationError, ValueError, TypeError, LookupError, AttributeError)


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn any error that a faulty file causes into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Could not read {name}: {error.strerror or error}.") from error
    except _DAMAGE + _MALFORMED as error:
        if isinstance(error, KeyError):
            cause = f"it lacks {error}"
        else:
            cause = str(error).rstrip(".")
        raise InputError(f"{name} is damaged: {cause[:200]}.") from error


def open_zip(source: Path | IO[bytes], name: object, noun: str, max_bytes: int) -> zipfile.ZipFile:
    """The archive, if its listed sizes total `max_bytes` or less. zipfile reads no further."""
    cut = f"{name} is cut short or damaged: its end is missing."
    try:
        archive = zipfile.ZipFile(source)
    except zipfile.BadZipFile:
        if isinstance(source, Path):
            with source.open("rb") as file:
                if not file.read(2).startswith(b"PK"):
                    raise InputError(f"{name} is not a Phonotope {noun}.") from None
        raise InputError(cut) from None
    try:
        # In a file that is cut short, zipfile may find the end of an archive stored within.
        if min((member.header_offset for member in archive.infolist()), default=0):
            raise InputError(cut)
        require_unpacked_size(
            sum(member.file_size for member in archive.infolist()), name, noun, max_bytes
        )
        kinds = {member.compress_type for member in archive.infolist()}
        # zipfile unpacks the other kinds without a bound on each step.
        if kinds - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise InputError(f"{name} is compressed in a way that no Phonotope {noun} is.")
    except InputError:
        archive.close()
        raise
    return archive


def require_unpacked_size(size: int, name: object, noun: str, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(
            f"{name} unpacks to {size / 1e9:,.1f} GB; "
            f"the limit for a {noun} is {max_bytes / 1e9:g} GB."
        )


def require_format(header: Any, name: object, noun: str, version: int) -> None:
    """Refuse a header that is not a Phonotope `noun`'s, or is newer than `version`."""
    if not isinstance(header, dict) or header.get("format") != f"phonotope-{noun}":
        raise InputError(f"{name} is not a Phonotope {noun}.")
    if msgspec.convert(header["version"], int) > version:
        raise InputError(
            f"{name} was saved by a newer Phonotope, in format version {header['version']}; "
            f"this one reads up to version {version}. Update Phonotope to open it."
        )


def write_arrays(file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """An `.npz` whose member `header` is JSON text."""
    members = {"header": np.array(json.dumps(plain(header))), **arrays}
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for name, values in members.items():
            array = np.asarray(values)
            # Learned floats barely compress; text, masks and counts do.
            if array.dtype.kind == "f":
                archive.compression = zipfile.ZIP_STORED
            else:
                archive.compression = zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 1 << 30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_header(archive: zipfile.ZipFile) -> Any:
    """The JSON of `write_arrays`, or None if there is none."""
    if "header.npy" not in archive.namelist():
        return None
    require_memory(4 * archive.getinfo("header.npy").file_size, "Reading the file's header")
    return json.loads(str(_read_array(archive, "header.npy")))


def read_arrays(archive: zipfile.ZipFile) -> dict[str, Array]:
    """All arrays but the header, by name."""
    require_memory(sum(member.file_size for member in archive.infolist()), "Reading the file")
    names = [name for name in archive.namelist() if name != "header.npy"]
    return {name.removesuffix(".npy"): _read_array(archive, name) for name in names}


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
    return array
