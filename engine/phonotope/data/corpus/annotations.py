"""Labels made in Phonotope, as layers over the user's label files.

A dataset's layers are the reader option `annotations`, a list of JSON values, oldest first. An
edit gives a new list and never changes the old one. A run therefore keeps the labels that it
used, undoing is going back to the earlier list, and the user's files are not touched.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import msgspec
import numpy as np

from phonotope.data.corpus.anchors import anchored
from phonotope.data.corpus.corrections import without_sounds
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.errors import InputError

OPTION = "annotations"

Origin = Literal["edit", "model", "generated"]
"""The last two are model-labelled. A generated layer holds none of the user's work: it is replaced
whole whenever the answers or names that it comes from change."""


class Layer(msgspec.Struct, frozen=True):
    """One tier of some recordings. In those, it takes the place of any tier of that name."""

    tier: str
    origin: Origin
    recordings: dict[str, list[tuple[float, float, str]]]
    """By the recording's name, its intervals as (start, end, label) in seconds."""
    version: int = 1
    """Counts the changes to this layer."""
    anchors: dict[str, tuple[str, str]] = {}
    """By the recording's name, digests of its file and of this tier in its label files."""


def layers_of(options: Mapping[str, Any]) -> list[Layer]:
    try:
        return msgspec.convert(options.get(OPTION) or [], list[Layer])
    except msgspec.ValidationError as error:
        raise InputError(f"The annotations are damaged: {error}.") from error


def with_tiers(
    options: Mapping[str, Any], name: str, tiers: Mapping[str, Tier], origin: Origin = "edit"
) -> dict[str, Any]:
    """New reader options in which the tier `name` of some recordings is as in `tiers`.

    `tiers` is by the recording's name. The other recordings keep that tier as it was.
    """
    intervals, layers, version, anchors = _intervals(tiers), [], 1, {}
    for layer in options.get(OPTION) or ():
        if layer["tier"] != name or layer["origin"] == "generated":
            layers.append(layer)
        elif layer["origin"] == origin:
            intervals, version = layer["recordings"] | intervals, layer["version"] + 1
            anchors = layer.get("anchors", {})
        elif kept := {key: spans for key, spans in layer["recordings"].items() if key not in tiers}:
            layers.append(layer | {"recordings": kept})
    layers.append(msgspec.structs.asdict(Layer(name, origin, intervals, version, anchors)))
    return {**options, OPTION: layers}


def with_generated(options: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """New reader options in which a layer from `generated_layer` replaces that tier's last one.

    It lies under the other layers, so a recording that the user has corrected stays corrected.
    """
    others = (
        each
        for each in options.get(OPTION) or ()
        if (each["tier"], each["origin"]) != (layer["tier"], "generated")
    )
    return {**options, OPTION: [layer, *others] if layer["recordings"] else list(others)}


def generated_layer(name: str, tiers: Mapping[str, Tier]) -> dict[str, Any]:
    """A model's tiers, by the recording's name, as a layer. With no tiers it removes the last."""
    return msgspec.structs.asdict(Layer(name, "generated", _intervals(tiers)))


def without_tier(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    """New reader options without the layers of a tier, which is then as the files have it."""
    return {**options, OPTION: [each for each in options.get(OPTION) or () if each["tier"] != name]}


def without_layers(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say how to read the files."""
    return {key: value for key, value in options.items() if key != OPTION}


def digest(options: Mapping[str, Any]) -> str:
    """Differs whenever the options do, apart from their anchors. It is quick with large layers."""
    plain = without_sounds(without_layers(options))
    found = hashlib.sha256(json.dumps(plain, sort_keys=True).encode())
    for layer in options.get(OPTION) or ():
        # A file's name need not be valid Unicode, which only the slower encoder accepts.
        found.update(json.dumps([layer["tier"], layer["origin"], *layer["recordings"]]).encode())
        found.update(msgspec.json.encode(list(layer["recordings"].values())))
    return found.hexdigest()[:16]


def annotated(corpus: Corpus, options: Mapping[str, Any]) -> Corpus:
    """The corpus with its layers on top.

    If the files give no label, it is the first edited tier of which no part is a model's.
    """
    if not layers_of(options):  # This also checks them.
        return corpus
    layers = [_layer(each) for each in anchored(options[OPTION], corpus)]
    return _with_label(corpus.only(_annotated(each, layers) for each in corpus.recordings), layers)


def reannotated(
    files: Corpus, earlier: Corpus, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Corpus:
    """`annotated(files, new)`, from `earlier`, which is `annotated(files, old)`.

    The layers of both are anchored. A tier whose layers are the same stays the same object.
    """
    before, after = (_layer_entries(options) for options in (old, new))
    changed = defaultdict(set)
    for name, tier, *_ in before ^ after:
        changed[name].add(tier)
    layers, recordings = [_layer(each) for each in new.get(OPTION) or ()], []
    for spans, kept in zip(files.recordings, earlier.recordings, strict=True):
        if names := changed.get(spans.name):
            same = {name: tier for name, tier in kept.tiers.items() if name not in names}
            base = replace(spans, tiers={**spans.tiers, **same})
            recordings.append(_annotated(base, [each for each in layers if each.tier in names]))
        else:
            recordings.append(kept)
    return _with_label(files.only(recordings), layers)


def _layer(checked: Mapping[str, Any]) -> Layer:
    return Layer(checked["tier"], checked["origin"], checked["recordings"])


def _layer_entries(options: Mapping[str, Any]) -> set[tuple[str, str, str, int]]:
    """A list of intervals is never changed, so its identity stands for its content."""
    return {
        (name, layer["tier"], layer["origin"], id(intervals))
        for layer in options.get(OPTION) or ()
        for name, intervals in layer["recordings"].items()
    }


def _annotated(recording: Recording, layers: Sequence[Layer]) -> Recording:
    tiers = {
        layer.tier: _tier(layer.recordings[recording.name], layer.origin)
        for layer in layers
        if recording.name in layer.recordings
    }
    return replace(recording, tiers={**recording.tiers, **tiers})


def _with_label(corpus: Corpus, layers: Sequence[Layer]) -> Corpus:
    if corpus.label is not None:
        return corpus
    by_model = corpus.model_labels
    edited = (each.tier for each in layers if each.origin == "edit" and each.tier not in by_model)
    return replace(corpus, label=next(edited, None))


def _intervals(tiers: Mapping[str, Tier]) -> dict[str, list[tuple[float, float, str]]]:
    return {
        recording: list(zip(tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True))
        for recording, tier in tiers.items()
    }


def _tier(intervals: list[tuple[float, float, str]], origin: Origin) -> Tier:
    ordered = sorted(map(tuple, intervals))
    starts, ends, labels = zip(*ordered, strict=True) if intervals else ((), (), ())
    times = np.array(starts, dtype=float), np.array(ends, dtype=float)
    return Tier(*times, labels, "edit" if origin == "edit" else "model")
