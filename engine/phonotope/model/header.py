"""The JSON header of a model file: its schema, and the migration from format version 1."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind
from phonotope.data.rows.settings import RowSettings
from phonotope.model.stage import Answer
from phonotope.model.version_1 import upgrade_header
from phonotope.results import Provenance

VERSION = 3


class NamedSettings(Struct):
    name: str
    settings: dict[str, Any]


class StageEntry(Struct):
    kind: str
    settings: dict[str, Any]


class Header(Struct, kw_only=True):
    format: Literal["phonotope-model"] = "phonotope-model"
    version: int = VERSION
    answer: Answer
    feature_names: tuple[str, ...]
    features: NamedSettings | None
    rows: RowSettings = msgspec.field(default_factory=RowSettings)
    classes: tuple[str, ...]
    stages: Annotated[list[StageEntry], msgspec.Meta(min_length=1)]
    provenance: Provenance


def parse_header(values: Mapping[str, Any]) -> Header:
    """From the JSON of any released version. Raises a ValueError that names a faulty field."""
    if values["version"] == 1:
        values = upgrade_header(values)
    try:
        return _with_earlier_settings(msgspec.convert(values, Header))
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error


def settings_added_since(features: NamedSettings | None) -> dict[str, Any]:
    """The settings that a saved front end lacks, with the values that keep its features."""
    if features is None:
        return {}
    kind = registry.get(FrontEndKind, features.name)
    if kind is None:
        return {}
    earlier = kind.earlier_settings
    return {name: value for name, value in earlier.items() if name not in features.settings}


def _with_earlier_settings(header: Header) -> Header:
    added = settings_added_since(header.features)
    if header.features is None or not added:
        return header
    features = NamedSettings(header.features.name, added | header.features.settings)
    spec = dict(header.provenance.spec)
    if spec:
        spec["feature_settings"] = added | spec["feature_settings"]
    provenance = msgspec.structs.replace(header.provenance, spec=spec)
    return msgspec.structs.replace(header, features=features, provenance=provenance)


def without_folders(origin: Provenance) -> Provenance:
    """A model is passed on to others, who need the names of its data but not where it was kept."""
    spec = dict(origin.spec)
    if not spec:
        return origin
    options = dict(spec.get("options") or {})
    files = {key: options[key] for key in ("speaker_table",) if options.get(key)}
    paths = [*spec["paths"], *filter(None, [spec.get("start")]), *files.values()]
    # A Windows path splits at both kinds of slash.
    names = {path: PureWindowsPath(path).name or "." for path in paths}
    folders = [str(Path(path).absolute().parent) for path in paths] + [str(Path.home())]
    longest_first = sorted(
        {folder for folder in folders if Path(folder).name}, key=len, reverse=True
    )
    prefix = re.compile("(?:" + ("|".join(map(re.escape, longest_first)) or "(?!)") + r")[/\\]")
    spec["paths"] = [names[path] for path in spec["paths"]]
    spec["start"] = names.get(spec.get("start"))
    spec["options"] = options | {key: names[path] for key, path in files.items()}
    notes = tuple(prefix.sub("", note) for note in origin.notes)
    return msgspec.structs.replace(origin, spec=spec, notes=notes)
