"""The keywords of `phonotope.train` and `phonotope.extract`, as the settings of a run."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import msgspec

from phonotope.base import registry
from phonotope.base.descriptors import Method
from phonotope.base.params import plain
from phonotope.data.corpus.options import checked_options
from phonotope.errors import InputError
from phonotope.scripting.in_memory import DataPaths
from phonotope.spec import RunSpec

_CHECKED_TYPES: dict[str, Any] = {
    "options": dict[str, Any],
    "feature_settings": dict[str, Any],
    "params": dict[str, Any],
    "where": dict[str, list[str]],
    "features": str | None,
    "preset": str | None,
    "seed": int,
    "split_seed": int,
    "holdout": float | None,
    "components": int | None,
    "max_rows": int | None,
    "speakers": list[str] | None,
    "classes": list[str] | None,
}
"""The command line and the window cannot give these a wrong type, but a script can."""


def run_spec(method: str, data: DataPaths, keywords: Mapping[str, Any]) -> RunSpec:
    """A keyword is a field of RunSpec, or else a parameter of the method, if there is a method."""
    settings = dict(keywords)
    for name, kind in _CHECKED_TYPES.items():
        if name in settings:
            try:
                msgspec.convert(plain(settings[name]), kind)
            except msgspec.ValidationError as error:
                raise InputError(f"{name} cannot be {settings[name]!r}. {error}.") from None
    settings["options"] = checked_options(settings.get("options"))
    if method:
        parameter_names = {param.name for param in registry.find(Method, method).params}
        parameter_names -= {field.name for field in fields(RunSpec)}
        params = {name: settings.pop(name) for name in keywords if name in parameter_names}
        settings["params"] = {**settings.get("params", {}), **params}
    settings |= {"method": method, "paths": data.paths, "label": data.label}
    return RunSpec.from_json(settings)
