"""Ties annotation layers to the sound that they label, so that they outlast changes to the files.

A layer lists its recordings by name. Its `anchors` say, for each name, which sound that was and
what the label files held in that tier. Without them, a renamed recording would lose its edits, and
one that took over its name would silently get them.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.results import first_names

Layers = Sequence[Mapping[str, Any]]
"""As JSON values; see `annotations.Layer`."""
Intervals = Sequence[tuple[float, float, str]]
Edit = tuple[str, str]
"""A tier's name and a recording's."""

_DIGITS = 12
_SAME_SECONDS = 0.001
"""An ELAN file counts whole milliseconds."""
_MAX_OVERRUN_SECONDS = 0.15
"""Lossy encoders pad the end of a recording by up to this much."""
_MAX_NAMED = 3


def anchored(layers: Layers, files: Corpus) -> list[Mapping[str, Any]]:
    """The layers with every recording's intervals under the name that its sound has now.

    `files` is the corpus without layers. Intervals whose sound is gone stay with the recording of
    their name if they fit it, as a label file would. Otherwise they wait, under a name that no
    recording has, for their sound to come back. A layer that needs no change stays the same object.
    """
    by_name = {each.name: each for each in files.recordings}
    sounds = {name: sound_of(each.fingerprint) for name, each in by_name.items()}
    return [_anchored(layer, by_name, sounds) for layer in layers]


def orphaned(layers: Layers, files: Corpus) -> list[Edit]:
    """The user's edits that no recording shows. `layers` are anchored."""
    names = {each.name for each in files.recordings}
    return [
        (layer["tier"], name)
        for layer in _by_the_user(layers)
        for name, intervals in layer["recordings"].items()
        if intervals and name not in names
    ]


def orphaned_note(edits: Iterable[Edit]) -> str:
    names = first_names(sorted({name for _, name in edits}), _MAX_NAMED)
    return f"Your labels for {names} are kept but not used, since that sound is not in the dataset."


def outdated(layers: Layers, files: Corpus) -> tuple[list[Edit], list[Edit]]:
    """The edited tiers that have changed in the label files since. `layers` are anchored.

    Returns those in which the files now differ from the edit, and those in which they agree with
    it, as they do after an export.
    """
    by_name = {each.name: each for each in files.recordings}
    differing: list[Edit] = []
    agreeing: list[Edit] = []
    for layer in _by_the_user(layers):
        for name, intervals in layer["recordings"].items():
            tier = by_name[name].tiers.get(layer["tier"]) if name in by_name else None
            if tier is not None and _digest(tier) != layer["anchors"][name][1]:
                (agreeing if _agree(tier, intervals) else differing).append((layer["tier"], name))
    return differing, agreeing


def outdated_note(edits: Iterable[Edit]) -> str:
    names = first_names([f"the tier {tier} of {name}" for tier, name in edits], _MAX_NAMED)
    return f"The label files have changed since you edited {names}. Your edits are used."


def settled(layers: Layers, edits: Collection[Edit], files: Corpus) -> list[Mapping[str, Any]]:
    """The layers with these edits standing over the label files as they are now."""
    return anchored([_without(layer, edits, ["anchors"]) for layer in layers], files)


def discarded(layers: Layers, edits: Collection[Edit]) -> list[Mapping[str, Any]]:
    """The layers without these edits."""
    rest = (_without(layer, edits, ["recordings", "anchors"]) for layer in layers)
    return [layer for layer in rest if layer["recordings"]]


def sound_of(fingerprint: str) -> str:
    """What an anchor keeps of a recording's fingerprint."""
    return fingerprint[:_DIGITS]


def current_names(earlier: Mapping[str, str | None], now: Mapping[str, str]) -> dict[str, str]:
    """For each earlier name, the name that its sound has now. Those whose sound is gone are absent.

    Both give the sound by the name. A name whose earlier sound is not known stays as it is.
    """
    found = {
        name: name for name, sound in earlier.items() if name in now and sound in (None, now[name])
    }
    free: dict[str | None, list[str]] = {}
    for name in now if len(found) < len(earlier) else ():
        if name not in found:
            free.setdefault(now[name], []).append(name)
    for name, sound in earlier.items():
        if name not in found and (same_sound := free.get(sound)):
            found[name] = same_sound.pop(0)
    return found


def waiting_name(name: str, sound: str) -> str:
    """A name that no recording has, for a sound that has lost its own to another."""
    return f"{name} (earlier sound {sound})"


def _anchored(
    layer: Mapping[str, Any], by_name: Mapping[str, Recording], sounds: Mapping[str, str]
) -> Mapping[str, Any]:
    old, spans = layer.get("anchors") or {}, layer["recordings"]
    renamed = current_names({name: old[name][0] if name in old else None for name in spans}, sounds)
    unmoved = all(name == current for name, current in renamed.items())
    if unmoved and renamed.keys() == old.keys() == spans.keys():
        return layer
    taken = set(renamed.values())
    recordings, anchors = {}, {}
    for name, intervals in spans.items():
        current = renamed.get(name, name)
        displaced = name not in renamed and name in by_name
        if displaced and (name in taken or not _fit(intervals, by_name[name])):
            current = waiting_name(name, old[name][0])
        recordings[current] = intervals
        if (found := by_name.get(current)) is not None:
            in_files = old[name][1] if name in old else _digest(found.tiers.get(layer["tier"]))
            anchors[current] = [sounds[current], in_files]
        elif name in old:
            anchors[current] = old[name]
    if unmoved and anchors == old and recordings.keys() == spans.keys():
        return layer
    return {**layer, "recordings": recordings, "anchors": anchors}


def _by_the_user(layers: Layers) -> Layers:
    return [each for each in layers if each["origin"] != "generated"]


def _without(
    layer: Mapping[str, Any], edits: Collection[Edit], keys: Sequence[str]
) -> Mapping[str, Any]:
    names = {name for tier, name in edits if tier == layer["tier"]}
    if layer["origin"] == "generated" or names.isdisjoint(layer["recordings"]):
        return layer
    rest = {key: {k: v for k, v in layer.get(key, {}).items() if k not in names} for key in keys}
    return {**layer, **rest}


def _digest(tier: Tier | None) -> str:
    if tier is None:
        return ""
    content = tier.starts.tobytes() + tier.ends.tobytes() + repr(tier.labels).encode()
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def _fit(intervals: Intervals, recording: Recording) -> bool:
    return all(end <= recording.seconds + _MAX_OVERRUN_SECONDS for _, end, _ in intervals)


def _agree(tier: Tier, intervals: Intervals) -> bool:
    """Whether both have the same labels at the same times. Files differ in how they hold gaps."""
    in_file = zip(tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True)
    first, second = (sorted(tuple(x) for x in each if x[2]) for each in (in_file, intervals))
    return [x[2] for x in first] == [x[2] for x in second] and np.allclose(
        [x[:2] for x in first], [x[:2] for x in second], rtol=0, atol=_SAME_SECONDS
    )
