"""Chooses among the comparisons or sweeps that a project keeps."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from phonotope_app.state.results import Results
from phonotope_app.widgets.basic import button, combo, label, offer, row


class KeptResults(QWidget):
    """`records` gives the project's list, and `current` the record that is shown."""

    def __init__(
        self, results: Results, records: Callable[[], list[Any]], current: Callable[[], Any]
    ) -> None:
        super().__init__()
        self._records, self._current = records, current
        self.box = combo(
            "Result",
            lambda: results.choose(records()[self.box.currentIndex()]),
            help="Earlier results are kept in the project",
        )
        self.delete = button(
            "Delete",
            lambda: results.delete(records(), current()),
            "Remove this result from the project",
        )
        self.setLayout(layout := row(label("Result"), self.box, self.delete))
        layout.setStretch(1, 1)
        results.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        records = self._records()
        offer(self.box, [record.name or "Unnamed" for record in records] or ["None yet"])
        if records:
            self.box.setCurrentIndex(records.index(self._current()))
        self.setEnabled(bool(records))
