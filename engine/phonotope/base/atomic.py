"""Writes a file so that it is always the old one or the new one, whole."""

import errno
import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from phonotope.errors import InputError

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_TEMPORARY = re.compile(
    r"\..+\.([0-9a-f]{8})(?:-(\d{1,9})-[0-9a-f]{8})?\.part(\.[^.]*)?", re.DOTALL
)
"""Names the machine and process that write it. Those of version 0.1 had only random digits."""
_MAX_IDLE_SECONDS = 24 * 3600
_RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8)
_next_scan: dict[Path, float] = {}


@contextmanager
def replacing(path: Path, rename: Callable[[Path, Path], object] = os.replace) -> Iterator[Path]:
    """Yield a temporary path beside `path`; on success, sync it and rename it to `path`."""
    target = Path(os.path.realpath(path))
    writer = f"{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
    temporary = target.parent / f".{target.stem[:50]}.{writer}.part{target.suffix}"
    try:
        with writing(path):
            require_writable(path)
            remove_leftovers(target.parent)
            temporary.touch()
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            _retrying(lambda: rename(temporary, target))
        _sync_folder(target.parent)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into a message that names `path`."""
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        raise InputError(f"Could not write {path}: {cause}.") from error


def require_writable(path: Path) -> None:
    """A rename would replace a read-only file or a device without complaint."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        cause = "its folder does not exist"
    elif not os.access(target.parent, os.W_OK):
        cause = "its folder is read-only"
    elif target.exists() and not target.is_file():
        cause = "it is a folder or a device, not a file"
    elif target.exists() and not os.access(target, os.W_OK):
        cause = "it is read-only"
    elif target.exists() and _is_locked(target):
        cause = "it is open in another program; close it there"
    else:
        return
    raise InputError(f"Could not write {path}: {cause}.")


def _is_locked(path: Path) -> bool:
    """On Windows, a spreadsheet lets no other program write a file that it has open."""
    try:
        _retrying(lambda: path.open("r+b").close())
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _retrying(action: Callable[[], object]) -> None:
    """On Windows, a virus scanner or an indexer holds a new file for a moment."""
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            action()
            return
        time.sleep(seconds)
    action()


def remove_leftovers(folder: Path) -> None:
    """Delete the temporary files that killed writers left in `folder`."""
    started = time.monotonic()
    if started < _next_scan.get(folder, 0):
        return
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            named = _TEMPORARY.fullmatch(entry.name)
            if named is None:
                continue
            with suppress(OSError):
                machine, process, _ = named.groups()
                dead = not process or (machine == _MACHINE and not psutil.pid_exists(int(process)))
                # Another machine's process cannot be asked, and a process id may be used again.
                if dead or time.time() - entry.stat().st_mtime > _MAX_IDLE_SECONDS:
                    Path(entry).unlink()
    # Listing a large folder for each of its many outputs would take quadratic time.
    took = time.monotonic() - started
    if took > 0.001:
        _next_scan[folder] = started + 50 * took


def _sync_folder(folder: Path) -> None:
    # Windows cannot open a folder, and some file systems cannot sync one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
