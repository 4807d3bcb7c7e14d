"""The log: a rotating file that all of Phonotope's processes write, and `--verbose`.

Only the programs start it. Imported as a library, Phonotope leaves logging to its caller.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path

from phonotope.base.folders import state_folder

MAX_BYTES = 1_000_000
OLD_FILES = 3

_PACKAGES = ("phonotope", "phonotope_app", "phonotope_plugins")
_FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"
# Worker processes inherit the environment, and with it the choices of the program.
_STARTED, _VERBOSE = "PHONOTOPE_LOG_STARTED", "PHONOTOPE_VERBOSE"


def log_file() -> Path:
    return state_folder("logs") / "phonotope.log"


def start(*, verbose: bool = False) -> None:
    """Log to the file; with `verbose`, in more detail and to standard error too."""
    os.environ[_STARTED] = "1"
    if verbose:
        os.environ[_VERBOSE] = "1"
    _start(rotate=True)


def start_in_worker() -> None:
    """Append to the program's log, if it keeps one. Only the program rotates the file."""
    if os.environ.get(_STARTED):
        _start(rotate=False)


def _start(*, rotate: bool) -> None:
    verbose = bool(os.environ.get(_VERBOSE))
    handlers: list[logging.Handler] = [
        logging.StreamHandler() if verbose else logging.NullHandler()
    ]
    with suppress(OSError):  # A read-only home must not keep a command from running.
        handlers.append(_SharedFile(log_file(), rotate=rotate))
    for handler in handlers:
        handler.name = __name__
        handler.setFormatter(logging.Formatter(_FORMAT))
    for logger in map(logging.getLogger, _PACKAGES):
        for earlier in [handler for handler in logger.handlers if handler.name == __name__]:
            logger.removeHandler(earlier)
            earlier.close()
        logger.setLevel(logging.DEBUG if verbose else logging.INFO)
        for handler in handlers:
            logger.addHandler(handler)


class _SharedFile(logging.Handler):
    """Opens the file for each line, since Windows cannot rename a file that a worker holds open."""

    def __init__(self, path: Path, *, rotate: bool) -> None:
        super().__init__()
        self._path = path
        self._rotates = rotate

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # If the file cannot be renamed now, it grows until it can.
            if self._rotates and self._path.stat().st_size >= MAX_BYTES:
                self._rotate()
        with (
            suppress(OSError),  # A full disk costs a line of the log, and not the command.
            self._path.open("a", encoding="utf-8", errors="backslashreplace") as file,
        ):
            file.write(self.format(record) + "\n")

    def _rotate(self) -> None:
        def numbered(number: int) -> Path:
            return self._path.with_name(f"{self._path.name}.{number}")

        # The current file moves first, so that a refusal leaves the older ones as they are.
        self._path.replace(numbered(0))
        for number in reversed(range(OLD_FILES)):
            with suppress(FileNotFoundError):
                numbered(number).replace(numbered(number + 1))
