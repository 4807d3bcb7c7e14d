"""Opens the window."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence

from phonotope.base import logs
from phonotope.errors import InputError


def open_window(paths: Sequence[str]) -> int:
    # Without a display Qt aborts, with advice about reinstalling.
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise InputError("There is no display for a window. `phonotope --help` lists the commands.")
    try:
        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(f"Qt cannot start: {error}. The README lists what it needs.") from error

    # Quitting kills the workers, and loky's tracker would warn of what it tidies up after them.
    sys.warnoptions.append("ignore:resource_tracker")
    application = QApplication(["Phonotope"])
    application.setDesktopFileName("phonotope")
    from phonotope_app.main_window.files import FileOpener
    from phonotope_app.main_window.window import MainWindow

    window = MainWindow()
    sys.excepthook = lambda kind, error, trace: window.show_error(error)
    signal.signal(signal.SIGINT, lambda number, frame: QTimer.singleShot(0, window.close))
    if sys.platform == "darwin":
        application.installEventFilter(FileOpener(window.files, window))
    window.show_fitted()
    if paths:
        QTimer.singleShot(0, lambda: window.files.open(paths))
    gc.freeze()  # A full collection would walk Qt's classes, and stall a frame.
    return application.exec()


def main() -> None:
    """The entry point that opens no console. Its arguments are paths to open."""
    logs.start()
    try:
        sys.exit(open_window(sys.argv[1:]))
    except InputError as error:
        logging.getLogger(__name__).error("%s", error)
        sys.exit(str(error))


if __name__ == "__main__":
    main()
