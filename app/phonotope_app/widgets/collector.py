"""Collects garbage on the window's thread alone.

Python collects on whichever thread happens to allocate, such as one that receives a worker's
replies. A discarded widget must not be destroyed there, since Qt's widgets belong to one thread.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 250


class Collector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.timeout.connect(self._collect)
        self.start(_INTERVAL_MS)
        gc.disable()

    def close(self) -> None:
        self.stop()
        gc.enable()

    def _collect(self) -> None:
        gc.disable()  # Another window may have closed.
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [age for age, (count, limit) in enumerate(counts) if count > limit]
        if due:
            gc.collect(due[-1])
