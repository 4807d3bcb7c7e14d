"""Shows and edits which class of a model each label of another dataset counts as."""

from collections.abc import Iterable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QDialog,
    QHeaderView,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from phonotope.charts.palette import class_style
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import button, column, combo, given, label, row, tip

NOT_SCORED = "(not scored)"

_MAX_LABELS = 5000


def _texts(names: Sequence[str]) -> dict[str, str]:
    """Each name as the views write it, then as its files do, since two may share a symbol."""
    pairs = zip(names, class_style(tuple(names)).texts, strict=False)
    return {name: name if text == name else f"{text}  ({name})" for name, text in pairs}


class _ClassChooser(QStyledItemDelegate):
    def __init__(self, classes: Iterable[str], parent: QWidget) -> None:
        super().__init__(parent)
        self._options = [NOT_SCORED, *classes]

    def createEditor(self, parent: QWidget, option: Any, index: Any) -> QComboBox:
        box: QComboBox = combo("Class", lambda: self.commitData.emit(box), self._options)
        box.setParent(parent)
        return box


class LabelMappingDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        run = workspace.runs.current
        dataset = workspace.other_dataset
        scores = workspace.scores()
        assert run is not None and dataset is not None
        self._workspace = workspace
        self._run = run
        self._dataset = dataset
        self.setWindowTitle("Label mapping")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        # Without scores, as when no label was known, the mapping is that of equal names.
        same = {name: name if name in run.classes else "" for name in workspace.data.opened.classes}
        if scores and scores.label_mapping:
            self._shown = scores.label_mapping
        else:
            self._shown = same
        self._unknown = scores.unknown_labels if scores else {}
        self._classes = _texts(run.classes)
        self.table = given(
            QTableWidget(0, 3), accessibleName="Label mapping", tabKeyNavigation=False
        )
        self.table.setToolTip(tip("Click a class to change it"))
        self.table.setHorizontalHeaderLabels(["Label in the data", "Counts as", "Rows not scored"])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.setItemDelegateForColumn(1, _ClassChooser(self._classes.values(), self.table))
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.AllEditTriggers)
        self._fill()
        about = (
            f"Each label of {dataset.name} counts as one class of {run.name}. Rows whose label has "
            "no class are left out of the scores, and are not errors."
        )
        apply = given(button("Score", self._apply, "Score again with this mapping"), role="primary")
        apply.setDefault(True)
        buttons = row(
            button(
                "Use the automatic mapping", self._reset, "Forget your changes, and score again"
            ),
            None,
            button("Cancel", self.reject, "Change nothing"),
            apply,
        )
        layout = column(label(about, wrap=True), self.table, buttons, into=self)
        layout.setContentsMargins(12, 12, 12, 10)
        layout.setSpacing(8)
        self.resize(520, 520)

    def _fill(self) -> None:
        """Labels without a class come first, then those that are renamed."""
        pairs = sorted(
            self._shown.items(), key=lambda pair: (bool(pair[1]), pair[0] == pair[1], pair)
        )
        self._labels, texts = [name for name, _ in pairs[:_MAX_LABELS]], _texts([*self._shown])
        self.table.setRowCount(len(self._labels))
        self.table.setColumnHidden(2, not self._unknown)
        for index, (name, mapped) in enumerate(pairs[:_MAX_LABELS]):
            part = f"{self._unknown[name]:.1%}" if name in self._unknown else ""
            for position, text in enumerate(
                (texts[name], self._classes.get(mapped, NOT_SCORED), part)
            ):
                self.table.setItem(index, position, item := QTableWidgetItem(text))
                if position != 1:
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)

    def _apply(self) -> None:
        kept = self._workspace.results.evaluation(self._run, self._dataset)
        edits = dict(kept.label_mapping if kept else {})
        model = self.table.model()
        classes = {text: name for name, text in self._classes.items()}
        for index, name in enumerate(self._labels):
            mapped = classes.get(model.index(index, 1).data(), "")
            if mapped != self._shown[name]:
                edits[name] = mapped
        self._workspace.results.score(self._run, self._dataset, edits)
        self.accept()

    def _reset(self) -> None:
        self._workspace.results.score(self._run, self._dataset, {})
        self.accept()
