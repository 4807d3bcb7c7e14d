"""The method, its parameters and the Train button."""

from dataclasses import replace
from typing import Any, Literal

from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QScrollArea, QWidget

from phonotope.errors import InputError
from phonotope.plugin import Example, FrontEndKind, Method, registry
from phonotope.plugin.params import declared, param, parameters
from phonotope.spec import RunSpec, find_preset
from phonotope.store.export import export_model
from phonotope_app.scenes import inspection
from phonotope_app.state.workspace import Workspace
from phonotope_app.widgets.basic import boxed, button, column, combo, emphasised, label, offer, tip
from phonotope_app.widgets.form import Form, name_width

_DEFAULT = "default"
_ALL, _SELECTION = "all rows", "the selection's rows"
_AFRESH, _CONTINUED = "the beginning", "the current run"


@parameters
class _RunFields:
    scaling: Literal["standard", "range", "none"] | None = param(
        None, "How columns are scaled, by the training rows alone. Auto: as suits the data."
    )
    components: int | None = param(
        None, "Reduce the rows to this many principal components first.", low=1, advanced=True
    )
    holdout: float | None = param(
        None,
        "The share kept for the test. Auto: the TEST part, or a fifth with labels.",
        low=0,
        high=0.9,
    )
    seed: int = param(0, "Of the learner.", low=0, high=2**32 - 1, advanced=True)
    split_seed: int = param(0, "Of the split.", low=0, high=2**32 - 1, advanced=True)


class MethodPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._methods = {each.title or each.name: each for each in registry.every(Method)}
        self.method = combo("Method", self._method_chosen, list(self._methods))
        self.preset = combo("Preset", self._preset_chosen)
        self.features = combo(
            "Front end", self._features_chosen, [each.name for each in registry.every(FrontEndKind)]
        )
        self.labels = combo("Labels", self._labels_chosen)
        self.rows = combo("Train on", lambda: None, [_ALL, _SELECTION])
        self.start = combo("Start from", lambda: None, [_AFRESH, _CONTINUED])
        self.params, self.front_end, self.run = (Form(self._edited) for _ in range(3))
        self.summary, self.advanced = label(wrap=True), QCheckBox("Show all settings")
        self.advanced.toggled.connect(self._show_advanced)
        self.train = button("Train", self.start_training, "Ctrl+Enter")
        emphasised(self.train).setMinimumHeight(2 * self.fontMetrics().height())
        self._choices = QFormLayout(verticalSpacing=3)
        for box in (self.preset, self.features, self.labels, self.rows, self.start):
            (name := label(box.accessibleName().lower())).setMinimumWidth(name_width(self))
            self._choices.addRow(name, box)
        forms = column(
            self.summary, self._choices, self.params, self.run, self.front_end, self.advanced, None
        )
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(boxed(forms))
        column(self.method, scroller, self.train, into=self)
        workspace.read_settings = self._read
        workspace.settings_replaced.connect(self._fill)
        workspace.data.changed.connect(self._data_changed)
        workspace.runs.focused.connect(self._data_changed)
        workspace.runs.chosen.connect(self._data_changed)
        first = registry.every(Method)[0]
        runs = [each.run for each in registry.every(Example) if each.run]
        workspace.set_settings(runs[0] if runs else {"method": first.name})

    def start_training(self) -> None:
        workspace, run = self._workspace, self._workspace.runs.current
        if run is None or (self.rows.currentText(), self.start.currentText()) == (_ALL, _AFRESH):
            workspace.train()
            return
        spec = workspace.spec()
        if self.start.currentText() == _CONTINUED and run.model is not None:
            export_model(run.model, path := workspace.project.new_file("starts/start.npz"))
            spec = replace(spec, start=str(path))
        if self.rows.currentText() == _ALL or (context := workspace.context()) is None:
            workspace.train(spec)
            return
        if (spec.paths, spec.options) != (run.spec.paths, run.spec.options) or (
            spec.features
            and spec.chosen_features().build().hop != run.spec.chosen_features().build().hop
        ):
            raise InputError("The selection is of other data, or of frames at another rate.")
        call = inspection.selected_spans, workspace.runs.view_state
        workspace.viewer.ask(
            "subset", context, lambda spans: workspace.train(replace(spec, spans=spans)), *call
        )

    @property
    def _method(self) -> Method:
        return self._methods[self.method.currentText()]

    def _read(self, *, checked: bool) -> dict[str, Any]:
        forms = self.params, self.front_end, self.run
        params, front_end, run = (form.values() if checked else form.texts() for form in forms)
        preset = self.preset.currentText()
        chosen = {"method": self._method.name, "preset": None if preset == _DEFAULT else preset}
        usual = RunSpec(paths=(), **chosen).chosen_features().name  # type: ignore[arg-type]
        features = None if self.features.currentText() == usual else self.features.currentText()
        return (
            chosen | run | {"features": features, "params": params, "feature_settings": front_end}
        )

    def _fill(self) -> None:
        settings = self._workspace.settings
        titles = [title for title, each in self._methods.items() if each.name == settings["method"]]
        if not titles:
            return self._method_chosen()
        self.method.setCurrentText(titles[0])
        method = self._method
        offer(self.preset, [_DEFAULT, *method.presets], settings.get("preset") or _DEFAULT)
        name = settings.get("preset") if settings.get("preset") in method.presets else None
        preset = find_preset(method, name)
        self.summary.setText(preset.summary or method.summary)
        params = [each for each in method.params if each.name != "random_state"]
        self.params.fill(params, settings.get("params"), preset.params)
        self.run.fill(declared(_RunFields), {k: v for k, v in settings.items() if v is not None})
        known = (
            settings.get("features")
            if self.features.findText(settings.get("features") or "") >= 0
            else None
        )
        usual = RunSpec(method=method.name, paths=(), preset=name, features=known).chosen_features()
        kind = registry.find(FrontEndKind, usual.name)
        self.features.setCurrentText(kind.name)
        self.features.setToolTip(tip(kind.summary))
        advanced = [replace(each, advanced=True) for each in kind.params]
        self.front_end.fill(advanced, settings.get("feature_settings"), usual.settings)
        self._data_changed()
        return self._edited()

    def _data_changed(self) -> None:
        corpus, runs = self._workspace.data.corpus, self._workspace.runs
        choices = corpus.label_choices if corpus else []
        offer(self.labels, choices, self._workspace.data.label or (corpus and corpus.label) or "")
        continues = any(each.name == "init" for each in self._method.params)
        shown = {
            self.preset: bool(self._method.presets),
            self.features: self._workspace.data.opened.table is None,
            self.labels: len(choices) > 1,
            self.rows: bool(runs.focus),
            self.start: continues and bool(runs.current and runs.current.model),
        }
        for box, wanted in shown.items():
            self._choices.setRowVisible(box, wanted)
            if not wanted and box in (self.rows, self.start):
                box.setCurrentIndex(0)
        self.front_end.setVisible(shown[self.features])

    def _edited(self) -> None:
        self._workspace.settings = self._read(checked=False)
        self._workspace.settings_edited()

    def _method_chosen(self) -> None:
        self._workspace.set_settings({"method": self._method.name, **self.run.texts()})

    def _preset_chosen(self) -> None:
        chosen = self._read(checked=False)
        self._workspace.set_settings(
            chosen | {"params": {}, "features": None, "feature_settings": {}}
        )

    def _features_chosen(self) -> None:
        self._workspace.set_settings(self._read(checked=False) | {"feature_settings": {}})

    def _labels_chosen(self) -> None:
        data = self._workspace.data
        data.open(data.paths, data.options, self.labels.currentText())

    def _show_advanced(self, shown: bool) -> None:
        for form in (self.params, self.front_end, self.run):
            form.show_advanced(shown)
