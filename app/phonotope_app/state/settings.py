"""The settings of the next run, as the user has typed them."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from psygnal import Signal

from phonotope.base import registry
from phonotope.base.descriptors import Example, FrontEndKind, Method, Preset
from phonotope.base.params import Param, declared, param, parameters
from phonotope.errors import InputError
from phonotope.spec import RunSpec, find_preset
from phonotope_app.state.messages import Messages
from phonotope_app.state.tasks import DataSummary
from phonotope_app.state.undo import UndoStack

_MAX_SEED = 2**32 - 1
_SIZES = ("n_prototypes", "shape")
_GIVEN_START = ("init", "init_labels")


@parameters
class RunFields:
    """The fields of a RunSpec that a form can edit, whatever the method."""

    per: Literal["frame", "segment", "recording"] = param(
        "frame",
        "What one row is: a frame, a labelled interval or a whole recording.",
        title="One row for each",
    )
    pool: str | None = param(
        None,
        "How a segment or recording is measured: midpoint, mean, summary, points:N or parts:N.",
        title="Measured at",
    )
    normalise: Literal["none", "speaker", "nearey", "semitones"] = param(
        "none",
        "Speaker: z-scores within each speaker (Lobanov; CMVN). Nearey: log-mean scaling. "
        "Semitones: the pitch, from each speaker's median.",
        title="Speaker normalisation",
    )
    scaling: Literal["standard", "range", "none"] | None = param(
        None,
        "How columns are scaled, by the training rows alone. Auto standardises them, except for "
        "SOM_PAK files, word templates and spectral distortion measures.",
        title="Scaling",
    )
    holdout: float | None = param(
        None,
        "The fraction kept for the test. Auto is the corpus's TEST part; without one, a fifth for "
        "a classifier and nothing for other methods.",
        title="Fraction held out",
        low=0,
        high=0.9,
    )
    components: int | None = param(
        None,
        "Reduce the rows to this many principal components first. Auto keeps every column.",
        title="Principal components",
        low=1,
        advanced=True,
    )
    max_rows: int | None = param(
        None,
        "Learn from an even sample of this many rows. Auto uses them all.",
        title="Rows to learn from",
        low=1,
        advanced=True,
    )
    seed: int = param(
        0, "Of the learner's random numbers.", title="Seed", low=0, high=_MAX_SEED, advanced=True
    )
    split_seed: int = param(
        0, "Decides what is held out.", title="Split seed", low=0, high=_MAX_SEED, advanced=True
    )


_RUN_FIELDS = tuple(setting.name for setting in declared(RunFields))


class Settings:
    """Values may be text that is not valid yet; `checked` names the first such one."""

    changed = Signal()

    def __init__(self, messages: Messages, undo: UndoStack) -> None:
        self._messages, self._undo = messages, undo
        self.method_name = _first_method()
        self.preset_name: str | None = None
        self.params: Mapping[str, Any] = {}
        self.features: str | None = None
        self.feature_settings: Mapping[str, Any] = {}
        self.run_fields: Mapping[str, Any] = {}
        self.where: Mapping[str, Sequence[str]] = {}
        """Use only the rows with these values in these named columns, such as the vowels."""
        self.on_selection = False
        """Train on the selected rows only."""
        self.continues = False
        """Start from the current run's prototypes."""
        self.measuring = False
        """The rows were set up in order to be measured, and no method has been chosen since."""

    @property
    def method(self) -> Method:
        return registry.find(Method, self.method_name)

    @property
    def preset(self) -> Preset:
        return find_preset(self.method, self.preset_name)

    @property
    def front_end(self) -> tuple[FrontEndKind, Mapping[str, Any]]:
        """The chosen front end, and the settings that the method or preset gives it."""
        names = {"method": self.method_name, "preset": self.preset_name, "features": self.features}
        usual = RunSpec.from_json({"paths": (), **names}).chosen_features()
        return registry.find(FrontEndKind, usual.name), usual.settings

    def run_params(self, opened: DataSummary) -> tuple[Param, ...]:
        """Those of RunFields that apply to the data and the method."""
        by_frame = self.run_fields.get("per", "frame") == "frame" and not self.method.pool
        unused = {"pool"} if by_frame else set()
        if self.method.pipeline:  # It makes and scales its own rows.
            unused = {"per", "pool", "normalise", "scaling", "components", "max_rows"}
        elif opened.table is not None:
            if opened.speakers:
                unused = {"per", "pool"}
            else:
                unused = {"per", "pool", "normalise"}
        params = {
            setting.name: setting for setting in declared(RunFields) if setting.name not in unused
        }
        if self.method.pool and "per" in params:  # A method of whole words has no use for frames.
            choices = "recording", "segment"
            params["per"] = replace(params["per"], default="recording", choices=choices)
        return tuple(params.values())

    def idle_params(self) -> set[str]:
        """The method's parameters that have no effect with the present values of the others."""
        params = self.method.params
        values = {setting.name: setting.default for setting in params} | dict(self.preset.params)
        for setting in params:
            if setting.name in self.params:
                with suppress(InputError):  # It is half typed.
                    values[setting.name] = setting.check(self.params[setting.name])
        return {
            setting.name
            for setting in params
            for other, needed in (setting.only_if or {}).items()
            if values[other] not in needed
        }

    def as_fields(self) -> dict[str, Any]:
        """Fields of a RunSpec, unchecked."""
        return {
            "method": self.method_name,
            "preset": self.preset_name,
            "params": self.params,
            "features": self.features,
            "feature_settings": self.feature_settings,
            "where": self.where,
            **self.run_fields,
        }

    def checked(self, opened: DataSummary) -> dict[str, Any]:
        """Fields of a RunSpec in their declared types; or an InputError."""
        fields = {
            name: value for name, value in self.as_fields().items() if name not in _RUN_FIELDS
        }
        params = _checked(self.method.params, self.params)
        return fields | {"params": params} | self.checked_rows(opened)

    def checked_rows(self, opened: DataSummary) -> dict[str, Any]:
        """As `checked`, but only the fields that say how rows are made and divided."""
        params = self.run_params(opened)
        fields = {setting.name: setting.default for setting in params if setting.name == "per"}
        fields |= _checked(params, self.run_fields)
        if opened.table is None:
            settings = _checked(self.front_end[0].params, self.feature_settings)
            return fields | {"features": self.features, "feature_settings": settings}
        return fields | {"features": None, "feature_settings": {}}

    def show(self, fields: Mapping[str, Any]) -> None:
        """Take the settings of a run or an example, unless its plugins are missing."""
        method = next((m for m in registry.every(Method) if m.name == fields.get("method")), None)
        front_ends = {None, *(front_end.name for front_end in registry.every(FrontEndKind))}
        if method is None or fields.get("features") not in front_ends:
            return
        self.method_name = method.name
        self.features = fields.get("features")
        if fields.get("preset") in method.presets:
            self.preset_name = fields["preset"]
        else:
            self.preset_name = None
        self.params = dict(fields.get("params") or {})
        self.feature_settings = dict(fields.get("feature_settings") or {})
        self.run_fields = {
            name: fields[name] for name in _RUN_FIELDS if fields.get(name) not in (None, "frame")
        }
        self.where = {name: tuple(allowed) for name, allowed in (fields.get("where") or {}).items()}
        self.on_selection = self.continues = self.measuring = False
        self.changed.emit()

    def choose_method(self, name: str) -> None:
        if name != self.method_name:
            self._restart("choice of method", name, None, continues=False, measuring=False)
        elif self.measuring:
            self.edit("choice of method", measuring=False)

    def choose_preset(self, name: str | None) -> None:
        self._restart("choice of preset", self.method_name, name)

    def choose_front_end(self, name: str) -> None:
        self.edit("choice of front end", features=name, feature_settings={})

    def restore_defaults(self) -> None:
        rows: dict[str, Any] = {"features": None, "feature_settings": {}, "where": {}}
        self.edit("reset of the settings", preset_name=None, params={}, run_fields={}, **rows)

    def set_params(self, params: Mapping[str, Any]) -> None:
        """A new size gives up the given prototypes, whose number would otherwise override it."""
        sizes = [
            setting.name
            for setting in self.method.params
            if setting.length_of or setting.name in _SIZES
        ]
        resized = any(str(params.get(name)) != str(self.params.get(name)) for name in sizes)
        if resized and np.ndim(params.get("init", 0)):
            params = _without_given_start(params)
            self._messages.confirm("With another size, the run starts from the usual prototypes.")
        self.edit("change of settings", params=params, merge_key="params")

    def forget_given_start(self) -> None:
        """For other data, whose columns those prototypes do not have."""
        if np.ndim(self.params.get("init", 0)):
            self.params = _without_given_start(self.params)
            self.changed.emit()

    def leave_speech_system(self) -> None:
        """For a table, on which a method that makes its own rows from sound cannot be trained."""
        if self.method.pipeline:
            self.show({"method": _first_method()})

    def edit(self, title: str, *, merge_key: Hashable = None, **values: Any) -> None:
        # All attributes are restored together, since `show` may change the method meanwhile.
        every = {name: value for name, value in vars(self).items() if name in _ATTRIBUTES}
        self._undo.assign(title, self, every | values, self.changed.emit, merge_key=merge_key)

    def _restart(self, title: str, method_name: str, preset: str | None, **values: Any) -> None:
        """The user's front end stays, unless the method or preset comes with its own."""
        method = registry.find(Method, method_name)
        if method.pipeline or find_preset(method, preset).features or self.features is None:
            values |= {"features": None, "feature_settings": {}}
        if self.method.pipeline and method is not self.method:
            # A speech system's front end and split were chosen for it alone.
            values |= {"features": None, "feature_settings": {}, "run_fields": {}}
        self.edit(title, method_name=method_name, preset_name=preset, params={}, **values)


_ATTRIBUTES = (
    *("method_name", "preset_name", "params", "features", "feature_settings", "run_fields"),
    *("where", "on_selection", "continues", "measuring"),
)


def _first_method() -> str:
    suggested = (
        example.run["method"] for example in registry.every(Example) if "method" in example.run
    )
    return next(suggested, registry.every(Method)[0].name)


def _without_given_start(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in _GIVEN_START}


def _checked(params: tuple[Param, ...], values: Mapping[str, Any]) -> dict[str, Any]:
    valid = {}
    for setting in (setting for setting in params if setting.name in values):
        try:
            valid[setting.name] = setting.check(values[setting.name])
        except InputError as error:
            raise InputError(str(error).replace(setting.name, setting.label, 1)) from None
    return valid
