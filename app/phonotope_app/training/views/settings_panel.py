"""The settings of the next run."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QScrollArea

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import Param
from phonotope.base.titles import choice_title
from phonotope_app.state.wording import where_text
from phonotope_app.state.workspace import Workspace
from phonotope_app.training.auto_text import auto_text
from phonotope_app.widgets.basic import boxed, column, combo, given, label, offer, tip
from phonotope_app.widgets.disclosure import Disclosure
from phonotope_app.widgets.form import Fields, Form

_GROUPS = ("Maps", "Clusters and codebooks", "Classifiers", "Speech systems", "Other methods")


class MethodBox(QComboBox):
    """The methods, under headings that say what they are for."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._settings, self._data = workspace.settings, workspace.data
        self._for_speech: list[QStandardItem] = []
        given(self, accessibleName="Method", toolTip=tip("The method that Train uses"))
        model = QStandardItemModel(self)
        for group in _GROUPS:
            if methods := [each for each in registry.every(Method) if each.group == group]:
                model.appendRow(heading := QStandardItem(group))
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
            for method in methods:
                model.appendRow(item := QStandardItem(f"  {method.title or method.name}"))
                item.setData(method.name, Qt.ItemDataRole.UserRole)
                item.setToolTip(tip(method.summary))
                if method.pipeline:
                    self._for_speech.append(item)
        self.setModel(model)
        self.setMaxVisibleItems(model.rowCount())
        self.activated.connect(lambda _: workspace.choose_method(self.currentData()))
        for signal in (self._settings.changed, self._data.changed):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        self.setCurrentIndex(self.findData(self._settings.method_name))
        for item in self._for_speech:
            item.setEnabled(self._data.opened.table is None)


def _part(params: Sequence[Param], *, advanced: bool) -> list[Param]:
    return [each for each in params if each.advanced == advanced and each.name != "random_state"]


class SettingsPanel(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._workspace, settings = workspace, workspace.settings
        self._settings = settings
        self.title, self.summary = label(bold=True, wrap=True), label(wrap=True, role="muted")
        self.preset = combo("Preset", lambda: settings.choose_preset(self.preset.currentData()))
        self.features = combo("", lambda: settings.choose_front_end(self.features.currentData()))
        for kind in registry.every(FrontEndKind):
            self.features.addItem(kind.title or kind.name, kind.name)
            last = self.features.count() - 1
            self.features.setItemData(last, tip(kind.summary), Qt.ItemDataRole.ToolTipRole)
        self.labels = combo("", self._labels_chosen)
        self.where = combo("", self._where_chosen)
        self._wheres: list[dict[str, tuple[str, ...]]] = []
        self.on_selection = self._flag(
            "on_selection",
            "Use only the selected rows",
            "Train on the rows of the cells that are selected in a view",
        )
        self.continues = self._flag(
            "continues", "Continue from the current run", "Start from the current run's prototypes"
        )
        self._presets, self._inputs = Fields(), Fields(characters=25)
        self._presets.add("Preset", self.preset, "Named settings, such as the published ones")
        self._inputs.add("Front end", self.features, "How sound is turned into rows of numbers")
        self._inputs.add("Label", self.labels, "The tier or column that gives each row its class")
        help = "Keep to the vowels or another broad class, or to one group of speakers"
        self._inputs.add("Use only", self.where, help)
        self.params, self.more_params = Form(self._params_edited), Form(self._params_edited)
        self.run, self.more_run = Form(self._run_edited), Form(self._run_edited)
        self.auto = label(wrap=True, role="muted")
        self.front_end = Form(self._front_end_edited)
        self.advanced = Disclosure(
            "Advanced", "Rarely changed settings", self.more_params, self.more_run
        )
        self.front_end_settings = Disclosure(
            "Front end settings", "Frame length and so on", self.front_end
        )
        layout = column(self.title, self.summary, self._presets, self.params, self.continues)
        layout.addSpacing(6)
        heading = label("Data", role="heading")
        for part in (heading, self._inputs, self.run, self.auto, self.on_selection):
            layout.addWidget(part)
        layout.addLayout(column(self.front_end_settings, self.advanced, None), 1)
        layout.setContentsMargins(8, 8, 6, 8)
        self.setWidget(boxed(layout))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        runs, data = workspace.runs, workspace.data
        for signal in (settings.changed, data.changed, runs.chosen, runs.selection_changed):
            signal.connect(self._show)
        data.filters_changed.connect(self._show_auto)
        self._show()

    def _flag(self, name: str, text: str, help: str) -> QCheckBox:
        box = given(QCheckBox(text), toolTip=tip(help))
        box.clicked.connect(lambda on: self._settings.edit("change of settings", **{name: on}))
        return box

    def _show(self) -> None:
        workspace, settings = self._workspace, self._settings
        method, preset, speech = settings.method, settings.preset, not workspace.data.opened.table
        other_method = self.title.text() != (method.title or method.name)
        self.title.setText(method.title or method.name)
        self.summary.setText(preset.summary or method.summary)
        with QSignalBlocker(self.preset):
            self.preset.clear()
            for name in (None, *method.presets):
                self.preset.addItem(choice_title(name or "default"), name)
            self.preset.setCurrentIndex([None, *method.presets].index(settings.preset_name))
        self._presets.setVisible(bool(method.presets))
        fields = settings.run_params(speech=speech)
        for advanced, (params, run) in enumerate(
            [(self.params, self.run), (self.more_params, self.more_run)]
        ):
            params.fill(
                _part(method.params, advanced=bool(advanced)), settings.params, preset.params
            )
            run.fill(_part(fields, advanced=bool(advanced)), settings.run_fields)
        kind, usual = settings.front_end
        self.features.setCurrentIndex(self.features.findData(kind.name))
        every = [replace(each, advanced=False) for each in kind.params]
        self.front_end.fill(every, settings.feature_settings, usual)
        self._inputs.set_shown(self.features, speech)
        self.front_end_settings.setVisible(speech and bool(kind.params))
        choices, chosen = workspace.data.opened.label_choices, workspace.label()
        offer(self.labels, choices, chosen or "")
        self._inputs.set_shown(self.labels, len(choices) > 1)
        self._show_where()
        self._show_auto()
        # A setting that has been changed is never out of sight.
        folded = {
            self.advanced: self.more_params.texts() | self.more_run.texts(),
            self.front_end_settings: self.front_end.texts(),
        }
        for disclosure, changed in folded.items():
            if changed or other_method:
                disclosure.button.setChecked(bool(changed))
        self.continues.setVisible(any(each.name == "init" for each in method.params))
        for box, possible, wanted in (
            (self.on_selection, bool(workspace.runs.selection), settings.on_selection),
            (self.continues, workspace.can_continue, settings.continues),
        ):
            box.setEnabled(possible)
            box.setChecked(possible and wanted)

    def _show_auto(self) -> None:
        self.auto.setText(text := auto_text(self._settings, self._workspace.data))
        self.auto.setVisible(bool(text))

    def _show_where(self) -> None:
        groups = {} if self._settings.method.pipeline else self._workspace.data.opened.groups
        chosen = self._workspace.where()
        self._wheres = [{}]
        self._wheres.extend({name: (each,)} for name in groups for each in groups[name])
        if chosen not in self._wheres:  # From a run that a command or a script has made.
            self._wheres.append(chosen)
        texts = [where_text(each) or "all rows" for each in self._wheres]
        offer(self.where, [text[0].upper() + text[1:] for text in texts])
        self.where.setCurrentIndex(self._wheres.index(chosen))
        self._inputs.set_shown(self.where, bool(groups))

    def _where_chosen(self) -> None:
        self._settings.edit("choice of rows", where=self._wheres[self.where.currentIndex()])

    def _params_edited(self) -> None:
        # Given prototypes and their labels may lie in different forms, and go together.
        params = self.params.texts() | self.more_params.texts()
        labels = self._settings.params.get("init_labels")
        if labels is not None and params.get("init") is self._settings.params.get("init"):
            params["init_labels"] = labels
        self._settings.set_params(params)

    def _run_edited(self) -> None:
        fields = self.run.texts() | self.more_run.texts()
        self._settings.edit("change of settings", run_fields=fields, merge_key="run")

    def _front_end_edited(self) -> None:
        values = self.front_end.texts()
        self._settings.edit("change of settings", feature_settings=values, merge_key="front end")

    def _labels_chosen(self) -> None:
        self._workspace.data.correct("choice of label", label=self.labels.currentText())
