"""The dialog that asks for one label for many rows."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from phonotope.results import counted
from phonotope_app.labelling.labelling import ANSWERS, tier_names
from phonotope_app.state.data import Data
from phonotope_app.widgets.basic import button, combo, given, label, row, tip
from phonotope_app.widgets.ipa_palette import IpaField


class RelabelDialog(QDialog):
    def __init__(self, data: Data, lines: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Relabel {counted(lines, 'line')}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        names = list(dict.fromkeys([*tier_names(data.corpus), ANSWERS]))
        usual = data.label or (data.corpus and data.corpus.label)
        self.tier = combo(
            "Tier", lambda: None, names, "Choose a tier, or type the name of a new one"
        )
        self.tier.setEditable(True)
        self.tier.setCurrentText(usual if usual in names else ANSWERS)
        self.field = given(IpaField("New label"), placeholderText="Empty removes the label")
        self.field.setToolTip(tip("Down opens the IPA symbols"))
        relabel = button("Relabel", self.accept, "Edit → Undo takes it back")
        given(relabel, role="primary", default=True)
        buttons = row(None, button("Cancel", self.reject, "Change nothing"), relabel)
        form = QFormLayout(self)
        form.addRow("New label", self.field)
        form.addRow("Tier", self.tier)
        form.addRow(label("The change is kept in the project, not in your files.", role="muted"))
        form.addRow(buttons)
