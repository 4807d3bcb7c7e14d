"""Labels made in Phonotope, as layers over the user's label files.

A dataset's layers are the reader option `annotations`, a list of JSON values, oldest first. An
edit gives a new list and never changes the old one. A run therefore keeps the labels that it
used, undoing is going back to the earlier list, and the user's files are not touched.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import msgspec
import numpy as np

from phonotope.data.corpus import Corpus, Tier
from phonotope.errors import InputError

OPTION = "annotations"

Origin = Literal["edit", "model"]


class Layer(msgspec.Struct, frozen=True):
    """One tier of some recordings. In those, it takes the place of any tier of that name."""

    tier: str
    origin: Origin
    recordings: dict[str, list[tuple[float, float, str]]]
    """By the recording's name, its intervals as (start, end, label) in seconds."""
    version: int = 1
    """Counts the changes to this layer."""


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
    intervals = {
        recording: list(zip(tier.starts.tolist(), tier.ends.tolist(), tier.labels, strict=True))
        for recording, tier in tiers.items()
    }
    layers, version = [], 1
    for layer in options.get(OPTION) or ():
        if layer["tier"] != name:
            layers.append(layer)
        elif layer["origin"] == origin:
            intervals, version = layer["recordings"] | intervals, layer["version"] + 1
        elif kept := {key: own for key, own in layer["recordings"].items() if key not in tiers}:
            layers.append(layer | {"recordings": kept})
    layers.append(msgspec.structs.asdict(Layer(name, origin, intervals, version)))
    return {**options, OPTION: layers}


def without_tier(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    """New reader options without the layers of a tier, which is then as the files have it."""
    return {**options, OPTION: [each for each in options.get(OPTION) or () if each["tier"] != name]}


def annotated(corpus: Corpus, options: Mapping[str, Any]) -> Corpus:
    """The corpus with its layers on top. An edited tier is the label if the files give none."""
    if not (layers := layers_of(options)):
        return corpus
    recordings = []
    for recording in corpus.recordings:
        tiers = {
            layer.tier: _tier(layer.recordings[recording.name], layer.origin)
            for layer in layers
            if recording.name in layer.recordings
        }
        recordings.append(replace(recording, tiers={**recording.tiers, **tiers}))
    edited = (layer.tier for layer in layers if layer.origin == "edit")
    return replace(corpus, recordings=tuple(recordings), label=corpus.label or next(edited, None))


def _tier(intervals: list[tuple[float, float, str]], origin: Origin) -> Tier:
    starts, ends, labels = zip(*sorted(intervals), strict=True) if intervals else ((), (), ())
    return Tier(np.array(starts, dtype=float), np.array(ends, dtype=float), labels, origin)
