"""A chart's controls that have several parts: tick boxes, and the two ends of an axis."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QLineEdit, QListView, QListWidget, QListWidgetItem, QWidget

from phonotope.charts.chart_input import Choice, items_of, listed
from phonotope_app.widgets.basic import button, column, label, row

_CHECKED = Qt.CheckState.Checked
_UNCHECKED = Qt.CheckState.Unchecked
_ITEMS_IN_A_LINE = 5
_MAX_LINES = 5


class TickBoxes(QWidget):
    """Chooses any subset. `changed` gets the ticked options as the chart takes them."""

    def __init__(self, name: str, changed: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._changed = changed
        self._options: tuple[str, ...] = ()
        self._awaited: list[str] | None = None
        """What the user has ticked, until the chart shows it. An older picture must not undo it."""
        self.list = QListWidget()
        self.list.setAccessibleName(name)
        self.list.setFlow(QListView.Flow.LeftToRight)
        self.list.setWrapping(True)
        self.list.setResizeMode(QListView.ResizeMode.Adjust)
        self.list.itemChanged.connect(self._report)
        self.setFocusProxy(self.list)
        everything = button("All", lambda: self.tick(self._options), "Tick every box")
        nothing = button("None", lambda: self.tick(()), "Clear every box")
        column(self.list, row(everything, nothing, None), into=self).setContentsMargins(0, 0, 0, 0)

    @property
    def ticked(self) -> list[str]:
        states = (self.list.item(index).checkState() for index in range(len(self._options)))
        return [
            text for text, state in zip(self._options, states, strict=True) if state == _CHECKED
        ]

    def tick(self, options: tuple[str, ...]) -> None:
        """Tick these options and no others, as the user would."""
        self._show_ticks(options)
        self._report()

    def show_choice(self, choice: Choice) -> None:
        options = tuple(map(str, choice.options))
        if options != self._options:
            self._fill(options)
        if self._awaited is None or self._awaited == list(choice.ticked):
            self._awaited = None
            self._show_ticks(choice.ticked)

    def _fill(self, options: tuple[str, ...]) -> None:
        self._options = options
        self._awaited = None
        with QSignalBlocker(self.list):
            self.list.clear()
            for option in options:
                item = QListWidgetItem(option)
                item.setCheckState(_UNCHECKED)
                self.list.addItem(item)
        cell = self.list.sizeHintForIndex(self.list.model().index(0, 0))
        cell.setWidth(min(self.list.sizeHintForColumn(0) + 6, 10 * cell.height()))
        cell.setHeight(cell.height() + 2)
        self.list.setGridSize(cell)
        across = max(1, min(_ITEMS_IN_A_LINE, 12 * cell.height() // cell.width()))
        lines = min(_MAX_LINES, -(-len(options) // across))
        self.list.setMinimumWidth(across * cell.width() + cell.height())
        self.list.setFixedHeight(lines * cell.height() + 6)

    def _show_ticks(self, ticked: tuple[str, ...]) -> None:
        with QSignalBlocker(self.list):
            for index, option in enumerate(self._options):
                self.list.item(index).setCheckState(_CHECKED if option in ticked else _UNCHECKED)

    def _report(self) -> None:
        self._awaited = self.ticked
        self._changed(listed(self._awaited))


class AxisLimits(QWidget):
    """Two numbers. An empty field shows the end that the chart has chosen by itself."""

    def __init__(self, name: str, changed: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._changed = changed
        self.fields = QLineEdit(), QLineEdit()
        for field, end in zip(self.fields, ("from", "to"), strict=True):
            field.setAccessibleName(f"{name} {end}")
            field.setMaximumWidth(5 * self.fontMetrics().height())
            field.editingFinished.connect(self._report)
        self.setFocusProxy(self.fields[0])
        layout = row(self.fields[0], label("to"), self.fields[1], None, into=self)
        layout.setContentsMargins(0, 0, 0, 0)

    def show_choice(self, choice: Choice) -> None:
        texts = items_of(choice.value) or ["", ""]
        typing = any(field.hasFocus() for field in self.fields)
        for field, usual, text in zip(self.fields, choice.options, texts, strict=True):
            field.setPlaceholderText(str(usual))
            if not typing:
                field.setText(text)

    def _report(self) -> None:
        self._changed(listed(field.text().replace(",", ".") for field in self.fields))
