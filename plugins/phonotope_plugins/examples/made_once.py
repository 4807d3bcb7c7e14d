"""Example folders that are computed on first use, and then kept in the cache."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from phonotope.plugin import __version__, cache_folder, writing


def made_once(name: str, write: Callable[[Path], object]) -> Path:
    """The folder of that name. If it is new, `write` fills it, and it appears only when whole."""
    folder = cache_folder("examples") / __version__ / name
    if folder.is_dir():
        return folder
    with writing(folder):
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
            (unfinished := Path(temporary, folder.name)).mkdir()
            write(unfinished)
            try:
                unfinished.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process has just made the same files.
                    raise
    return folder
