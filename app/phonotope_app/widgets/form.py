"""A form for declared parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QGridLayout,
    QLineEdit,
    QSizePolicy,
    QWidget,
)

from phonotope.base.params import Param
from phonotope.base.titles import GIVEN, choice_title, titled_choices, value_text
from phonotope.errors import InputError
from phonotope_app.state.wording import field_title
from phonotope_app.widgets.basic import clear, combo, given, label, tip

_FIELD_CHARACTERS = 21


class NumberField(QAbstractSpinBox):
    """Takes any text, such as "1e-4" or "Auto". A QSpinBox would silently undo a bad value."""

    def __init__(self, param: Param, edited: Callable[[], object]) -> None:
        super().__init__()
        self._param, self._edited = param, edited
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.lineEdit().textEdited.connect(lambda _: edited())

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        flag = QAbstractSpinBox.StepEnabledFlag
        return flag.StepUpEnabled | flag.StepDownEnabled

    def stepBy(self, steps: int) -> None:
        """By one, or in a fraction's first digit. Below the lowest value lies Auto."""
        param, value = self._param, None
        with suppress(InputError):
            value = param.check(self.text())
        if value is None:
            value = param.low or (1 if param.kind == "int" else 0.1)
        elif param.optional and steps < 0 and value == param.low:
            value = None
        else:
            magnitude = math.floor(math.log10(abs(value) * (0.999 if steps < 0 else 1.001) or 0.1))
            value += steps * (1 if param.kind == "int" else min(1, 10.0**magnitude))
            value = value if param.low is None else max(value, param.low)
            value = value if param.high is None else min(value, param.high)
        self.lineEdit().setText(value_text(param, value))
        self._edited()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling a panel must not change the settings under the pointer.


class Fields(QWidget):
    """Labelled controls in two columns, of a width that lines up from one form to the next."""

    def __init__(self) -> None:
        super().__init__()
        self._field_width = _FIELD_CHARACTERS * self.fontMetrics().horizontalAdvance("n")
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(0, 1)
        self._labels: dict[QWidget, QWidget] = {}
        self.helps: dict[QWidget, str] = {}
        """The explanation of each control."""

    def add(self, title: str, control: QWidget, help: str) -> None:
        name, index = label(title, wrap=True), len(self._labels)
        name.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        control.setAccessibleName(title)
        control.setFixedWidth(self._field_width)
        for column, part in enumerate((name, control)):
            part.setToolTip(tip(help))
            self._grid.addWidget(part, index, column)
        self._labels[control] = name
        self.helps[control] = help

    def set_shown(self, control: QWidget, shown: bool) -> None:
        control.setVisible(shown)
        self._labels[control].setVisible(shown)

    def set_enabled(self, control: QWidget, enabled: bool) -> None:
        control.setEnabled(enabled)
        self._labels[control].setEnabled(enabled)

    @property
    def titles(self) -> list[str]:
        return [control.accessibleName() for control in self._labels]

    def remove_all(self) -> None:
        clear(self._grid)
        self._labels = {}
        self.helps = {}


class Form(Fields):
    """`edited` is called after each of the user's edits."""

    def __init__(self, edited: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._edited = edited
        self.fields: dict[str, QWidget] = {}
        self._params: Sequence[Param] = ()
        self._defaults: dict[str, Any] = {}
        self._arrays: dict[str, Any] = {}

    def fill(
        self,
        params: Sequence[Param],
        values: Mapping[str, Any] | None = None,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        """`defaults`, such as a preset's, replace the declared ones.

        Controls are kept while the parameters are the same, and so are the focus and the cursor.
        """
        values = values or {}
        shown = [param for param in params if param.kind != "array"]
        self._defaults = {param.name: param.default for param in params} | dict(defaults or {})
        arrays = (param.name for param in params if param.takes_array)
        self._arrays = {name: values[name] for name in arrays if np.ndim(values.get(name, 0))}
        rebuilt = shown != list(self._params)
        if rebuilt:
            self.remove_all()
            self._params, self.fields = shown, {param.name: self._control(param) for param in shown}
        typed = self.texts()
        for param in shown:
            value = values.get(param.name, self._defaults[param.name])
            as_typed = typed.get(param.name, self._defaults[param.name])
            if rebuilt or param.takes_array or str(value) != str(as_typed):
                self._put(param, value)
        self._mark_invalid()

    def texts(self) -> dict[str, Any]:
        """What differs from the defaults. Text that is not valid is returned as it was typed."""
        changed: dict[str, Any] = {}
        for param in self._params:
            value = self._get(param)
            with suppress(InputError):
                value = param.check(value)
            default = self._defaults[param.name]
            if value != "" and value_text(param, value) != value_text(param, default):
                changed[param.name] = value
        if GIVEN in changed.values():
            return changed | self._arrays
        return changed

    def changes(self) -> list[str]:
        """`texts` as lines for the user, such as "Start: Random"."""
        changed = self.texts()
        return [
            f"{field_title(param)}: {value_text(param, changed[param.name])}"
            for param in self._params
            if param.name in changed
        ]

    def values(self) -> dict[str, Any]:
        """As `texts`, but an InputError if any is not valid."""
        changed = self.texts()
        for param in (param for param in self._params if param.name in changed):
            try:
                param.check(changed[param.name])
            except InputError as error:
                self.fields[param.name].setFocus()
                raise InputError(str(error).replace(param.name, param.label, 1)) from None
        return changed

    def _control(self, param: Param) -> QWidget:
        control: QWidget
        if param.kind == "bool" and not param.optional:
            control = box = QCheckBox()
            box.clicked.connect(lambda: self._changed())
        elif param.kind in ("choice", "bool") or param.names:
            control = combo(param.label, self._changed)
        elif param.kind in ("int", "float"):
            control = NumberField(param, self._changed)
        else:
            control = line = QLineEdit()
            line.textEdited.connect(lambda _: self._changed())
        control.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        help = f"{param.help}\nIt takes {param.allowed()}. In code: {param.name}"
        self.add(field_title(param), control, help)
        return control

    def _line(self, param: Param) -> QLineEdit | None:
        control = self.fields[param.name]
        line = control.lineEdit() if isinstance(control, NumberField) else control
        return line if isinstance(line, QLineEdit) else None

    def _get(self, param: Param) -> Any:
        line = self._line(param)
        if line is not None:
            return line.text().strip()
        control = self.fields[param.name]
        if isinstance(control, QComboBox):
            return control.currentData()
        return control.property("checked")

    def _put(self, param: Param, value: Any) -> None:
        control = self.fields[param.name]
        line = self._line(param)
        if line is not None:
            line.setText(value_text(param, value))
            line.setPlaceholderText(value_text(param, self._defaults[param.name]))
        elif isinstance(control, QComboBox):
            if param.name in self._arrays:
                value = GIVEN
            else:
                value = "auto" if value is None else value
            titles = titled_choices(param)
            choices = ("yes", "no") if param.kind == "bool" else tuple(titles)
            choices = ("auto", *choices) if param.optional else choices
            if isinstance(value, bool):
                value = "yes" if value else "no"
            control.clear()
            for choice in dict.fromkeys([*choices, value]):
                control.addItem(titles.get(choice) or choice_title(str(choice)), choice)
            control.setCurrentIndex(control.findData(value))
        else:
            given(control, checked=str(value).lower() == "true")

    def _changed(self) -> None:
        self._mark_invalid()
        self._edited()

    def _mark_invalid(self) -> None:
        for param in self._params:
            line = self._line(param)
            if line is not None:
                role = "invalid"
                if _is_valid(param, line.text().strip()):
                    role = "valid"
                if line.property("role") != role:
                    line.setProperty("role", role)
                    line.style().polish(line)


def _is_valid(param: Param, text: str) -> bool:
    """Whether the parameter accepts the text. Empty text means the default, and is valid."""
    try:
        if text:
            param.check(text)
    except InputError:
        return False
    return True
