"""Finds the installed plugins."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from phonotope.base.descriptors import (
    Configurable,
    Example,
    FrontEndKind,
    Method,
    Plugin,
    Presenter,
    StageKind,
)
from phonotope.errors import MissingPluginError

P = TypeVar("P", bound=Plugin)

_NOUNS = {Method: "method", FrontEndKind: "front end", StageKind: "stage", Example: "example"}


def _engine_stage(name: str, *hooks: str, **facts: Any) -> StageKind:
    """Its functions in `model.stages` are named as in `run_scaler` and `invert_scaler`."""
    module = "phonotope.model.stages"
    suffix = name.replace("-", "_")
    targets = {hook: f"{module}:{hook}_{suffix}" for hook in ("check", "onnx", *hooks)}
    return StageKind(name=name, target=f"{module}:run_{suffix}", hooks=targets, **facts)


_ENGINE_STAGES = (
    _engine_stage("scaler", "invert", keeps_columns=True),
    _engine_stage("projection", "invert"),
    _engine_stage("codebook", euclidean=True),
    _engine_stage("cosine-codebook"),
    _engine_stage("calibration"),
)
_PRESENTERS = (
    Presenter(name="plot", target="phonotope.scripting.presenting:plot"),
    Presenter(name="hear", target="phonotope.scripting.presenting:hear"),
)


@dataclass
class _Installed:
    plugins: dict[tuple[type, str], Plugin] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    by_kind: dict[type, dict[str, Any]] = field(default_factory=dict)
    """Filled as it is asked for, since each file that is read or answered looks plugins up."""

    def of_kind(self, kind: type[P]) -> dict[str, P]:
        if kind not in self.by_kind:
            plugins = self.plugins.values()
            self.by_kind[kind] = {one.name: one for one in plugins if isinstance(one, kind)}
        return self.by_kind[kind]

    def add(self, plugins: tuple[Plugin, ...]) -> None:
        """All of one entry point, or none of it."""
        for plugin in plugins:
            if not isinstance(plugin, Plugin):
                raise TypeError(f"{plugin!r} is not a plugin descriptor")
            if (type(plugin), plugin.name) in self.plugins:
                raise ValueError(f"the name {plugin.name!r} is taken")
            if isinstance(plugin, Configurable):
                _ = plugin.params  # A faulty declaration fails here, not in a form.
        self.plugins |= {(type(plugin), plugin.name): plugin for plugin in plugins}
        self.by_kind.clear()


@cache
def _installed() -> _Installed:
    installed = _Installed()
    installed.add((*_ENGINE_STAGES, *_PRESENTERS))
    # The product's own come first, so that an outsider cannot take their names.
    points = entry_points(group="phonotope.plugins")
    for point in sorted(
        points, key=lambda point: not point.module.startswith("phonotope_plugins.")
    ):
        try:
            installed.add(tuple(point.load()))
        except (Exception, SystemExit) as error:
            installed.failures[f"{point.name} ({point.value})"] = f"{type(error).__name__}: {error}"
    return installed


def every(kind: type[P]) -> list[P]:
    """The installed plugins of one descriptor class."""
    return list(_installed().of_kind(kind).values())


def get(kind: type[P], name: str) -> P | None:
    """The plugin of that name, if it is installed."""
    return _installed().of_kind(kind).get(name)


def find(kind: type[P], name: str) -> P:
    """The plugin of that name, or a MissingPluginError that lists the others."""
    descriptor = get(kind, name)
    if descriptor is not None:
        return descriptor
    noun = _NOUNS.get(kind, "plugin")
    names = ", ".join(sorted(plugin.name for plugin in every(kind)))
    broken = "".join(f" The plugin {key} failed to load: {why}" for key, why in failures().items())
    raise MissingPluginError(f"No installed {noun} is called {name!r}. There are: {names}.{broken}")


def failures() -> dict[str, str]:
    """The error of each entry point that failed to load."""
    return dict(_installed().failures)
