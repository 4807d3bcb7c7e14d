"""The JSON header of a model file: its schema, and the migration from format version 1."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from phonotope.data.rows import RowSettings
from phonotope.plugin import registry
from phonotope.plugin.descriptors import FrontEndKind
from phonotope.plugin.stage import Answer
from phonotope.results import Provenance, Scores, Split, SplitKind, TrainingData, VoiceEvidence

VERSION = 2

_ROWS_REMEMBERED_IN_VERSION_1 = 4096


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
        values = _from_version_1(values)
    try:
        return msgspec.convert(values, Header)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error


def without_folders(origin: Provenance) -> Provenance:
    """A model is passed on to others, who need the names of its data but not where it was kept."""
    if not (spec := dict(origin.spec)):
        return origin
    options = dict(spec.get("options") or {})
    files = {key: options[key] for key in ("speaker_table",) if options.get(key)}
    paths = [*spec["paths"], *filter(None, [spec.get("start")]), *files.values()]
    # A Windows path splits at both kinds of slash.
    names = {path: PureWindowsPath(path).name or "." for path in paths}
    folders = [str(Path(path).absolute().parent) for path in paths] + [str(Path.home())]
    longest_first = sorted({each for each in folders if Path(each).name}, key=len, reverse=True)
    prefix = re.compile("(?:" + ("|".join(map(re.escape, longest_first)) or "(?!)") + r")[/\\]")
    spec["paths"] = [names[path] for path in spec["paths"]]
    spec["start"] = names.get(spec.get("start"))
    spec["options"] = options | {key: names[path] for key, path in files.items()}
    notes = tuple(prefix.sub("", note) for note in origin.notes)
    return msgspec.structs.replace(origin, spec=spec, notes=notes)


def _from_version_1(header: Mapping[str, Any]) -> dict[str, Any]:
    features, old = header["features"], dict(header["provenance"])
    spec = dict(old.get("spec") or {})
    if features and (kind := registry.get(FrontEndKind, features["name"])):
        features = features | {"settings": {**kind.version_1_settings, **features["settings"]}}
        if spec:
            spec["feature_settings"] = {**kind.version_1_settings, **spec["feature_settings"]}
    data, scores = old.pop("data", None), old.pop("scores", None)
    split = _split_of_version_1(old.pop("split", ""), spec, scores or {}, speech=bool(features))
    if data:
        # Speakers may have been guessed, and only a sample of a large table was remembered. Sound
        # was remembered by its file, so a converted copy cannot be told from a new recording.
        complete = not features and data["items"] <= _ROWS_REMEMBERED_IN_VERSION_1
        known = TrainingData(**data, complete=complete and not spec.get("start"))
        old |= {"data": known, "split": split}
    if scores:
        old["scores"] = _scores_of_version_1(scores, split, spec, header)
    return {**header, "features": features, "provenance": msgspec.to_builtins(old | {"spec": spec})}


def _split_of_version_1(
    sentence: str, spec: Mapping[str, Any], scores: Mapping[str, Any], *, speech: bool
) -> Split:
    """Version 1 kept only a sentence. Its claims about new voices could rest on a guess."""
    kinds: dict[str, SplitKind] = {
        "TEST part": "test-part",
        "by speaker": "speaker",
        "by recording": "recording",
        "by stratified rows": "row",
    }
    found = [kind for words, kind in kinds.items() if words in sentence]
    kind: SplitKind = found[0] if found else "none"
    speakers = tuple(scores.get("by_speaker", ()))
    heard = kind == "none" or re.search(r"(voices?|them) heard in training$", sentence)
    voices = VoiceEvidence("heard" if heard else "unknown", speakers)
    overlap: Literal["none", "some", "unknown"] = "unknown" if spec.get("start") else "none"
    if kind == "none" or (kind == "row" and speech):
        overlap = "some"  # Neighbouring frames fell on both sides.
    fold = spec.get("fold")
    names = speakers if kind in ("speaker", "test-part") else ()
    has_voices = speech or bool(speakers)
    return Split(kind, names, fold and tuple(fold), False, overlap, voices if has_voices else None)


def _scores_of_version_1(
    old: Mapping[str, Any], split: Split, spec: Mapping[str, Any], header: Mapping[str, Any]
) -> Scores:
    counts = {name: value for name, value in old.items() if isinstance(value, int)}
    rows = counts.pop("rows", None)
    names = [str(path).removeprefix("example:") for path in spec.get("paths", ())]
    return Scores(
        dataset=", ".join(names[:3]),
        per="recording" if rows is None else "frame" if header["features"] else "row",
        count=rows or counts.get("files", 0),
        split=split,
        metrics={name: value for name, value in old.items() if isinstance(value, float)},
        sampled="a sample" in old.get("split", ""),
        counts=counts,
        confusion=old.get("confusion"),
        by_speaker=old.get("by_speaker", {}),
        by_stage=old.get("stages", {}),
    )
