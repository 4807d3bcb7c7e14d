"""Ties labels to the decoded sound on which they were made.

Annotations list recordings by name, and each record also names its sound. So the labels follow a
recording that is renamed or losslessly converted, and are withheld from one that was trimmed,
padded or replaced.
"""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from phonotope.data.corpus.annotations import AnnotationLayer, Annotations, TierRecord, tier_digest
from phonotope.data.corpus.recordings import Corpus, Recording

FILE_PREFIX = "file:"
"""Marks a digest of the file's bytes, which is all that format version 2 knew of a sound."""

_DIGITS = 12
_WAITING_ENDING = re.compile(r" \(earlier sound [^()]*\)$")


def anchored(annotations: Annotations, files: Corpus) -> Annotations:
    """The annotations, with each record under the name that its sound has now.

    `files` is the corpus without annotations. A record whose sound is missing is kept under a name
    that no recording has, and restored if the sound reappears. A layer that needs no change stays
    the same object.
    """
    if not annotations:
        return annotations
    recordings = {recording.name: recording for recording in files.recordings}
    sounds = {name: sound_of(recording.sound) for name, recording in recordings.items()}
    return Annotations(tuple(_anchored(layer, recordings, sounds) for layer in annotations.layers))


def withheld(annotations: Annotations, files: Corpus) -> list[tuple[str, str]]:
    """(tier, recording) for the work whose sound is not in the corpus. Anchor it first."""
    names = {recording.name for recording in files.recordings}
    return [
        (tier, name)
        for tier, name, record in annotations.records()
        if name not in names and record.holds_work
    ]


def with_changed_sound_accepted(annotations: Annotations, files: Corpus) -> Annotations:
    """Give withheld labels back to the recording of their name, although its sound has changed."""
    names = {recording.name for recording in files.recordings}
    records: dict[tuple[str, str], TierRecord | None] = {}
    for tier, name in withheld(annotations, files):
        record = annotations.record(tier, name)
        former = former_name(name)
        if record is None or former not in names or (tier, former) in records:
            continue
        # Labels that were made on the new sound are newer work, and they stay.
        newer = annotations.without_generated().record(tier, former)
        if newer is None or not newer.holds_work:
            records[tier, name] = None
            records[tier, former] = replace(record, sound="")
    return anchored(annotations.with_records(records), files)


def sound_of(digest: str) -> str:
    """The part of a recording's signature or fingerprint that is stored."""
    return digest[:_DIGITS]


def current_names(earlier: Mapping[str, str | None], now: Mapping[str, str]) -> dict[str, str]:
    """For each earlier name, the name that its sound has now. Those whose sound is gone are absent.

    Both arguments give the sound by the name. A name whose earlier sound is not known stays.
    """
    current = {
        name: name for name, sound in earlier.items() if name in now and sound in (None, now[name])
    }
    if len(current) == len(earlier):
        return current
    free_names: dict[str | None, list[str]] = {}
    for name, present_sound in now.items():
        if name not in current:
            free_names.setdefault(present_sound, []).append(name)
    for name, sound in earlier.items():
        if name not in current and free_names.get(sound):
            current[name] = free_names[sound].pop(0)
    return current


def waiting_name(name: str, sound: str) -> str:
    """A name that no recording has, for a sound that has lost its own to another."""
    return f"{name} (earlier sound {sound})"


def former_name(name: str) -> str:
    """The inverse of `waiting_name`. Any other name stays as it is."""
    return _WAITING_ENDING.sub("", name)


def _anchored(
    layer: AnnotationLayer, recordings: Mapping[str, Recording], sounds: Mapping[str, str]
) -> AnnotationLayer:
    earlier = {name: record.sound or None for name, record in layer.recordings.items()}
    if any(sound and sound.startswith(FILE_PREFIX) for sound in earlier.values()):
        sound_of_file: dict[str | None, str] = {
            FILE_PREFIX + sound_of(recording.fingerprint): sounds[name]
            for name, recording in recordings.items()
        }
        earlier = {name: sound_of_file.get(sound, sound) for name, sound in earlier.items()}
    renamed = current_names(earlier, sounds)
    records = {}
    for name, record in layer.recordings.items():
        if name in renamed:
            current = renamed[name]
            records[current] = _tied(record, sounds[current], recordings[current], layer)
        elif name in recordings:
            records[waiting_name(name, record.sound)] = record
        else:
            records[name] = record
    if all(records.get(name) is record for name, record in layer.recordings.items()):
        return layer
    return AnnotationLayer(layer.tier, records, layer.generated)


def _tied(
    record: TierRecord, sound: str, recording: Recording, layer: AnnotationLayer
) -> TierRecord:
    if record.sound != sound:
        record = replace(record, sound=sound)
    if record.spans is not None and record.replaces is None and not layer.generated:
        record = replace(record, replaces=tier_digest(recording.tiers.get(layer.tier)))
    return record
