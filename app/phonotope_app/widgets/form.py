"""A form for declared parameters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from phonotope.errors import InputError
from phonotope.plugin.params import Param, as_typed
from phonotope_app.widgets.basic import combo, given, label, tip

_GIVEN = "given"


def name_width(widget: QWidget) -> int:
    """So that forms above one another line up."""
    return 15 * widget.fontMetrics().averageCharWidth()


class Form(QWidget):
    """An empty field means the default, which it shows in grey."""

    def __init__(self, edited: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._edited, self._layout = edited, QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setVerticalSpacing(3)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fields: dict[str, QWidget] = {}
        self._params: Sequence[Param] = ()
        self._defaults: dict[str, Any] = {}
        self._arrays: dict[str, Any] = {}
        self._advanced = False

    def fill(
        self,
        params: Sequence[Param],
        values: Mapping[str, Any] | None = None,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        """`defaults`, such as a preset's, take the place of the declared ones."""
        while self._layout.rowCount():
            self._layout.removeRow(0)
        values = values or {}
        self._defaults = {each.name: each.default for each in params} | dict(defaults or {})
        arrays = (each.name for each in params if each.takes_array)
        self._arrays = {name: values[name] for name in arrays if np.ndim(values.get(name, 0))}
        self._params = [each for each in params if each.kind != "array"]
        self.fields = {each.name: self._field(each, values) for each in self._params}
        for each in self._params:
            parts = label(each.name), self.fields[each.name]
            parts[0].setMinimumWidth(name_width(self))
            for part in parts:
                part.setToolTip(tip(f"{each.help} Takes {each.allowed()}."))
            self._layout.addRow(*parts)
        self.show_advanced(self._advanced)

    def show_advanced(self, shown: bool) -> None:
        """One that has been set stays in sight."""
        self._advanced, given = shown, self.texts()
        for place, each in enumerate(self._params):
            self._layout.setRowVisible(place, shown or not each.advanced or each.name in given)

    def texts(self) -> dict[str, Any]:
        """What differs from the defaults, unchecked."""
        found: dict[str, Any] = {}
        for name, field in self.fields.items():
            if isinstance(field, QLineEdit):
                text = field.text().strip()
            elif isinstance(field, QComboBox):
                text = field.currentText()
            else:
                text = as_typed(field.property("checked"))
            if text not in ("", as_typed(self._defaults[name])):
                found[name] = text
        return found | (self._arrays if _GIVEN in found.values() else {})

    def values(self) -> dict[str, Any]:
        """As `texts`, in their declared types; or an InputError."""
        found = self.texts()
        for each in self._params:
            if each.name in found:
                try:
                    found[each.name] = each.check(found[each.name])
                except InputError:
                    self.fields[each.name].setFocus()
                    raise
        return found

    def _field(self, each: Param, values: Mapping[str, Any]) -> QWidget:
        usual = self._defaults[each.name]
        value = _GIVEN if each.name in self._arrays else values.get(each.name, usual)
        if each.kind == "bool":
            box = given(
                QCheckBox(), accessibleName=each.name, checked=as_typed(value).lower() == "true"
            )
            box.clicked.connect(lambda: self._edited())
            return box
        if each.kind == "choice":
            more = [*["auto"] * each.optional, *[_GIVEN] * (value == _GIVEN)]
            choices = combo(each.name, self._edited, [*dict.fromkeys([*each.choices, *more])])
            choices.setCurrentText(as_typed(value))
            return choices
        text = as_typed(value) * (as_typed(value) != as_typed(usual))
        line = given(QLineEdit(text), accessibleName=each.name, placeholderText=as_typed(usual))
        line.textEdited.connect(lambda _: self._edited())
        return line
