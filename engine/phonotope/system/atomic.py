"""Writes a file so that it is always the old one or the new one, whole."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phonotope.errors import InputError


@contextmanager
def replacing(path: Path, rename: Callable[[Path, Path], object] = os.replace) -> Iterator[Path]:
    """Yield a temporary path beside `path`; on success, sync it and rename it to `path`."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.stem[:50]}.{secrets.token_hex(4)}.part{target.suffix}")
    try:
        with writing(path):
            require_writable(path)
            temporary.touch()
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            rename(temporary, target)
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
    else:
        return
    raise InputError(f"Could not write {path}: {cause}.")


def remove_leftovers(path: Path) -> None:
    """Delete what killed writers of `path` left beside it. The caller must hold its lock."""
    target = Path(os.path.realpath(path))
    stem, suffix = glob.escape(target.stem[:50]), glob.escape(target.suffix)
    for leftover in target.parent.glob(f".{stem}.{'[0-9a-f]' * 8}.part{suffix}"):
        with suppress(OSError):
            leftover.unlink()


def _sync_folder(folder: Path) -> None:
    # Windows cannot open a folder, and some file systems cannot sync one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
