"""The settings of the next run: a few for the job in hand, and the others folded away."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QScrollArea, QWidget

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind
from phonotope.base.params import Param
from phonotope.base.titles import choice_title
from phonotope_app.state.actions import Action
from phonotope_app.state.wording import where_text
from phonotope_app.state.workspace import Workspace
from phonotope_app.training.main_settings import (
    auto_text,
    is_vowel_study,
    main_data_settings,
    main_front_end_params,
    main_params,
)
from phonotope_app.training.views import pooling_field
from phonotope_app.widgets.basic import boxed, column, combo, given, label, offer, tip
from phonotope_app.widgets.disclosure import Disclosure
from phonotope_app.widgets.form import Fields, Form

_VOWEL_STUDY = "Each row is one vowel with its formants. To learn from them, choose a method."
_CONTINUES_HELP = "Start from the current run's prototypes"
_LAYOUT_MILLISECONDS = 50
_NOT_IN_FORMS = ("random_state", "pool")
"""The run's Seed stands for the first, and the second has a control of its own."""


def _divided(params: Sequence[Param], main: Collection[str]) -> tuple[list[Param], list[Param]]:
    """The main parameters, and the others."""
    params = [param for param in params if param.name not in _NOT_IN_FORMS]
    return (
        [param for param in params if param.name in main],
        [param for param in params if param.name not in main],
    )


def _labelled(title: str, control: QWidget, help: str) -> Fields:
    fields = Fields()
    fields.add(title, control, help)
    return fields


class SettingsPanel(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._workspace = workspace
        self._settings = workspace.settings
        self._wheres: list[dict[str, tuple[str, ...]]] = []
        self._make_controls()
        self._lay_out()
        runs, data = workspace.runs, workspace.data
        for signal in (self._settings.changed, data.changed, runs.chosen):
            signal.connect(self._show)
        runs.selection_changed.connect(self._show_flags)
        data.filters.changed.connect(self._show_auto)
        workspace.actions.search_sources.append(self._setting_actions)
        self._show()

    def _make_controls(self) -> None:
        settings = self._settings
        self.title = label(bold=True, wrap=True)
        self.summary = label(wrap=True, role="muted")
        self.preset = combo("Preset", lambda: settings.choose_preset(self.preset.currentData()))
        self.features = combo("", lambda: settings.choose_front_end(self.features.currentData()))
        for index, kind in enumerate(registry.every(FrontEndKind)):
            self.features.addItem(kind.title or kind.name, kind.name)
            self.features.setItemData(index, tip(kind.summary), Qt.ItemDataRole.ToolTipRole)
        self.labels = combo("", self._labels_chosen)
        self.where = combo("", self._where_chosen)
        self.pool = pooling_field.PoolingField(self._pool_chosen)
        self.pool.setFocusProxy(self.pool.kind)
        self.on_selection = self._flag(
            "on_selection",
            "Use only the selected rows",
            "Train on the rows of the cells that are selected in a view",
        )
        self.continues = self._flag("continues", "Continue from the current run", _CONTINUES_HELP)
        self.params, self.more_params = Form(self._params_edited), Form(self._params_edited)
        self.run, self.more_run = Form(self._run_edited), Form(self._run_edited)
        self.main_front_end = Form(self._front_end_edited)
        self.front_end = Form(self._front_end_edited)
        self.auto = label(wrap=True, role="muted")
        self.also_set = label(wrap=True, role="muted")
        """Names the changed settings while they are folded away, so that none acts unseen."""

    def _lay_out(self) -> None:
        self._presets = _labelled("Preset", self.preset, "Named settings, such as published ones")
        self._features = _labelled(
            "Front end", self.features, "How sound is turned into rows of numbers"
        )
        where_help = "Keep to the vowels or another broad class, or to one group of speakers"
        self._movable = {
            "label": _labelled("Label", self.labels, "The tier or column that holds the classes"),
            "where": _labelled("Use only", self.where, where_help),
            "pool": _labelled("Measured at", self.pool, pooling_field.HELP),
        }
        """Each stands among the main settings or in the fold, as the job needs it."""
        self._main_data, self._more_data = column(self.run), column(self.more_run)
        self._front_end_heading = label("Front end", role="heading")
        folded = column(
            self.more_params,
            self.continues,
            label("Data", role="heading"),
            self._more_data,
            self._front_end_heading,
            self.front_end,
        )
        self.advanced = Disclosure("More settings", "All the other settings", boxed(folded))
        self.advanced.button.toggled.connect(lambda _: self._show_also_set())
        layout = column(self.title, self.summary, self._presets, self.params)
        layout.addSpacing(6)
        layout.addLayout(column(self._features, self.main_front_end))
        layout.addLayout(column(self._main_data, self.auto, self.on_selection))
        layout.addLayout(column(self.advanced, self.also_set, None), 1)
        layout.setContentsMargins(8, 8, 6, 8)
        self.setWidget(boxed(layout))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _setting_actions(self) -> Iterator[Action]:
        """For the command search: one for each setting of this job, whether folded away or not."""
        for fields in self.findChildren(Fields):
            for control, help in fields.helps.items():
                if not (fields.isHidden() or control.isHidden()):
                    yield self._setting_action(control, control.accessibleName(), help)
        if not self.continues.isHidden():
            yield self._setting_action(self.continues, self.continues.text(), _CONTINUES_HELP)

    def _setting_action(self, control: QWidget, title: str, help: str) -> Action:
        return Action(
            f"setting.{title}",
            f"Setting: {title}",
            partial(self._reveal, control),
            help,
            icon="tune",
            enabled=lambda: self._workspace.data.current and control.isEnabled(),
        )

    def _reveal(self, control: QWidget) -> None:
        self._workspace.layout.reveal_settings()
        if self.advanced.isAncestorOf(control):
            self.advanced.button.setChecked(True)
        control.setFocus(Qt.FocusReason.TabFocusReason)
        # The unfolded controls have no places yet.
        QTimer.singleShot(_LAYOUT_MILLISECONDS, control, lambda: self.ensureWidgetVisible(control))

    def _flag(self, name: str, text: str, help: str) -> QCheckBox:
        box = given(QCheckBox(text), toolTip=tip(help))
        box.clicked.connect(lambda on: self._settings.edit("change of settings", **{name: on}))
        return box

    def _show(self) -> None:
        self._show_method()
        self._show_data()
        self._show_front_end()
        self._show_auto()
        self._show_flags()

    def _show_method(self) -> None:
        settings = self._settings
        method, preset = settings.method, settings.preset
        studying_vowels = is_vowel_study(self._workspace)
        if studying_vowels:
            self.title.setText("Vowel study")
            self.summary.setText(_VOWEL_STUDY)
        else:
            self.title.setText(method.title or method.name)
            self.summary.setText(preset.summary or method.summary)
        with QSignalBlocker(self.preset):
            self.preset.clear()
            for name in (None, *method.presets):
                self.preset.addItem(choice_title(name or "default"), name)
            self.preset.setCurrentIndex([None, *method.presets].index(settings.preset_name))
        self._presets.setVisible(bool(method.presets) and not studying_vowels)
        main, more = _divided(method.params, main_params(self._workspace))
        self.params.fill(main, settings.params, preset.params)
        self.more_params.fill(more, settings.params, preset.params)
        idle = settings.idle_params()
        for name, control in self.params.fields.items():
            self.params.set_shown(control, name not in idle)
        for name, control in self.more_params.fields.items():
            self.more_params.set_enabled(control, name not in idle)

    def _show_data(self) -> None:
        workspace, settings = self._workspace, self._settings
        main_names = main_data_settings(workspace)
        fields = settings.run_params(workspace.data.opened)
        main, more = _divided(fields, main_names)
        self.run.fill(main, settings.run_fields)
        self.run.setVisible(bool(main))
        self.more_run.fill(more, settings.run_fields)
        choices = workspace.data.opened.label_choices
        offer(self.labels, choices, workspace.label() or "")
        self.pool.show_pool(settings.run_fields.get("pool"))
        self._show_where()
        useful = {
            "label": len(choices) > 1,
            "where": len(self._wheres) > 1,
            "pool": any(field.name == "pool" for field in fields),
        }
        for name, line in self._movable.items():
            place = self._main_data if name in main_names else self._more_data
            if place.indexOf(line) < 0:
                # The pooling follows the choice of what a row is, and the others precede it.
                place.insertWidget(-1 if name == "pool" else 0, line)
            line.setVisible(useful[name])

    def _show_front_end(self) -> None:
        speech = self._workspace.data.opened.table is None
        kind, usual = self._settings.front_end
        self.features.setCurrentIndex(self.features.findData(kind.name))
        main, more = _divided(kind.params, main_front_end_params(self._workspace))
        self.main_front_end.fill(main, self._settings.feature_settings, usual)
        self.main_front_end.setVisible(bool(main))
        self.front_end.fill(more, self._settings.feature_settings, usual)
        self._features.setVisible(speech)
        for part in (self._front_end_heading, self.front_end):
            part.setVisible(speech and bool(kind.params))

    def _show_flags(self) -> None:
        workspace, settings = self._workspace, self._settings
        selected = bool(workspace.runs.selection)
        self.on_selection.setVisible(selected)
        self.on_selection.setChecked(selected and settings.on_selection)
        self.continues.setVisible(any(param.name == "init" for param in settings.method.params))
        self.continues.setEnabled(workspace.can_continue)
        self.continues.setChecked(workspace.can_continue and settings.continues)
        self._show_also_set()

    def _show_also_set(self) -> None:
        changes = [*self.more_params.changes(), *self.more_run.changes()]
        if not self.front_end.isHidden():
            changes += self.front_end.changes()
        values = {
            "label": self._workspace.data.label,
            "where": where_text(self._workspace.where()),
            "pool": self._settings.run_fields.get("pool") and self.pool.text(),
        }
        for name, line in self._movable.items():
            if values[name] and self._more_data.indexOf(line) >= 0 and not line.isHidden():
                changes.append(f"{line.titles[0]}: {values[name]}")
        if self.continues.isChecked():
            changes.append(self.continues.text())
        self.also_set.setText("\n".join(changes))
        self.also_set.setVisible(bool(changes) and not self.advanced.button.isChecked())

    def _show_auto(self) -> None:
        text = auto_text(self._settings, self._workspace.data)
        self.auto.setText(text)
        self.auto.setVisible(bool(text) and not is_vowel_study(self._workspace))

    def _show_where(self) -> None:
        groups = {} if self._settings.method.pipeline else self._workspace.data.opened.groups
        chosen = self._workspace.where()
        self._wheres = [{}]
        self._wheres.extend({name: (value,)} for name in groups for value in groups[name])
        if chosen not in self._wheres:  # From a run that a command or a script has made.
            self._wheres.append(chosen)
        texts = [where_text(where) or "all rows" for where in self._wheres]
        offer(self.where, [text[0].upper() + text[1:] for text in texts])
        self.where.setCurrentIndex(self._wheres.index(chosen))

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
        self._pool_chosen(self._settings.run_fields.get("pool"))

    def _pool_chosen(self, pool: str | None) -> None:
        fields = self.run.texts() | self.more_run.texts()
        if pool is not None:
            fields["pool"] = pool
        self._settings.edit("change of settings", run_fields=fields, merge_key="run")

    def _front_end_edited(self) -> None:
        values = self.main_front_end.texts() | self.front_end.texts()
        self._settings.edit("change of settings", feature_settings=values, merge_key="front end")

    def _labels_chosen(self) -> None:
        self._workspace.data.correct("choice of label", label=self.labels.currentText())
