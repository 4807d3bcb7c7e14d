"""The log: a rotating file that all of Phonotope's processes write, and `--verbose`.

Only the programs start it. Imported as a library, Phonotope leaves logging to its caller.
"""

import logging
import os
from contextlib import suppress
from logging.handlers import RotatingFileHandler, WatchedFileHandler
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
        encoding, errors = "utf-8", "backslashreplace"
        handlers.append(
            _RotatingFile(log_file(), "a", MAX_BYTES, OLD_FILES, encoding, errors=errors)
            if rotate
            else _AppendedFile(log_file(), "a", encoding, errors=errors)
        )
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


class _QuietHandler(logging.Handler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk, or Windows's refusal to rename an open file, costs a line of the log."""


class _RotatingFile(_QuietHandler, RotatingFileHandler):
    pass


class _AppendedFile(_QuietHandler, WatchedFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # It opens the file again after a rotation, which may fail.
            super().emit(record)
