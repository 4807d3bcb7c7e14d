"""The field in which the selected units get their name."""

from PySide6.QtWidgets import QWidget

from phonotope.results import counted
from phonotope_app.labelling.naming import Naming
from phonotope_app.labelling.views.answer_bar import LabelField
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, given, label, row, tip

_HELP = (
    "Enter names the selected units, and Down opens the IPA symbols. Units with the same name are "
    "merged. Once any unit has a name of yours, the others have none."
)


class NamePanel(QWidget):
    def __init__(self, workspace: Workspace, naming: Naming) -> None:
        super().__init__()
        self._workspace, self._naming = workspace, naming
        self.field = given(LabelField("Name of the selected units"), toolTip=tip(_HELP))
        self.field.returnPressed.connect(self._name)
        self.apply = button("Name", self._name, "Give the selected units this name (Enter)")
        self.summary = label(wrap=True, role="muted")
        self._shown: object = None
        line = row(self.field, self.apply)
        line.setStretch(0, 1)
        column(line, self.summary, into=self).setContentsMargins(0, 0, 0, 0)
        runs = workspace.runs
        for signal in (runs.selection_changed, runs.chosen, runs.timeline.moved):
            signal.connect(self._show)
        self._show()

    def _name(self) -> None:
        self._naming.name(self.field.text())

    def _show(self) -> None:
        units, model = self._naming.units, self._workspace.model
        if (units, model) == self._shown:
            return
        self._shown = units, model
        self.setVisible(bool(units))
        if units and model is not None and model.prototypes is not None:
            names = self._naming.names
            selected_names = {names.get(unit, "") for unit in units}
            self.field.setText(next(iter(selected_names)) if len(selected_names) == 1 else "")
            self.field.setPlaceholderText(
                "Several names" if len(selected_names) > 1 else "Type a name"
            )
            self.field.selectAll()
            self.summary.setVisible(bool(names))
            self.summary.setText(
                f"{len(names):,} of {counted(len(model.prototypes), 'unit')} named, with "
                f"{counted(len(set(names.values())), 'name')}"
            )
