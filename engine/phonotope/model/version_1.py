"""Migrates the header of a model file from format version 1."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from phonotope.results import Scores, Split, SplitKind, TrainingData, VoiceEvidence

_ROWS_REMEMBERED_IN_VERSION_1 = 4096


def upgrade_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a version 1 header, rearranged as the current `Header` expects them."""
    features = header["features"]
    old = dict(header["provenance"])
    spec = dict(old.get("spec") or {})
    data = old.pop("data", None)
    scores = old.pop("scores", None)
    split = _split_of_version_1(old.pop("split", ""), spec, scores or {}, speech=bool(features))
    if data:
        # Speakers may have been guessed, and only a sample of a large table was remembered. Sound
        # was remembered by its file, so a converted copy cannot be told from a new recording.
        complete = not features and data["items"] <= _ROWS_REMEMBERED_IN_VERSION_1
        known = TrainingData(**data, complete=complete and not spec.get("start"))
        old |= {"data": known, "split": split}
    if scores:
        old["scores"] = _scores_of_version_1(scores, split, spec, header)
    return {**header, "provenance": msgspec.to_builtins(old | {"spec": spec})}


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
    matching_kinds = [kind for words, kind in kinds.items() if words in sentence]
    kind: SplitKind = matching_kinds[0] if matching_kinds else "none"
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
