"""The control that says where a segment or a recording is measured."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSpinBox, QWidget

from phonotope.data.rows.pooling import MAX_POINTS, Pooling
from phonotope_app.widgets.basic import combo, given, row, tip

HELP = (
    "A segment or recording is measured at its midpoint, by its mean, at several evenly spaced "
    "points, or by the means of several equal parts. A summary suits long clips: it is the mean, "
    "with the size of the deltas. In code: pool"
)
_KINDS = {
    "Auto": None,
    "Midpoint": "midpoint",
    "Mean": "mean",
    "Summary": "summary",
    "Points": "points",
    "Parts": "parts",
}
_SINGLE = {"points": "midpoint", "parts": "mean"}
_USUAL_COUNT = 3


class PoolingField(QWidget):
    """`edited` gets the `pool` of a RunSpec, such as "points:5"; or None for Auto."""

    def __init__(self, edited: Callable[[str | None], object]) -> None:
        super().__init__()
        self._edited = edited
        self.kind = combo("Measured at", self._changed, help=HELP)
        for title, kind in _KINDS.items():
            self.kind.addItem(title, kind)
        self.count = QSpinBox(minimum=2, maximum=MAX_POINTS, value=_USUAL_COUNT)
        given(self.count, accessibleName="Number of points or parts", keyboardTracking=False)
        self.count.setToolTip(tip("How many points or parts are measured"))
        self.count.valueChanged.connect(lambda _: self._changed())
        self.setLayout(row(self.kind, self.count))

    def show_pool(self, pool: str | None) -> None:
        kind = None
        if pool is not None:
            pooling = Pooling.parse(pool)
            kind = _SINGLE.get(pooling.kind, pooling.kind)
            if pooling.count > 1:
                kind = pooling.kind
                with QSignalBlocker(self.count):
                    self.count.setValue(pooling.count)
        self.kind.setCurrentIndex(list(_KINDS.values()).index(kind))
        self.count.setVisible(kind in _SINGLE)

    def text(self) -> str:
        """Such as "Mean" or "5 points"."""
        if self.kind.currentData() in _SINGLE:
            return f"{self.count.value()} {self.kind.currentData()}"
        return self.kind.currentText()

    def _changed(self) -> None:
        kind = self.kind.currentData()
        self._edited(f"{kind}:{self.count.value()}" if kind in _SINGLE else kind)
