"""When each tier of a label file was last changed, as opposed to when the file was saved.

A recording may have both a TextGrid and an ELAN file, each with a copy of every tier. Saving one
to correct its phones must not bring back its outdated copy of the transcript. An export therefore
notes what the tiers of both files hold, and a tier that still holds that counts as no newer.
"""

import hashlib
from pathlib import Path

import numpy as np

from phonotope.base.outputs import note_parts, noted_parts
from phonotope.base.readers import reading
from phonotope.data.corpus.label_file import EXPORTED_FORMATS
from phonotope.data.corpus.recordings import Recording, Tier

_NEVER_EXPORTED = 0


def note_export(recording: Recording, target: Path) -> None:
    """Call this after writing the recording's tiers to `target`."""
    paths = {source.path for source in recording.file_tiers}
    others = {path for path in paths - {target} if path.suffix.lower() in EXPORTED_FORMATS}
    if not others or target.parent.resolve() not in {path.parent.resolve() for path in others}:
        return
    now = saved_at(target)
    names = {source.key: source.name for source in recording.file_tiers if not source.superseded}
    exported = {
        _digest(names.get(key, key), tier): now
        for key, tier in recording.tiers.items()
        if not tier.derived
    }
    for path in {target, *others}:
        held = {
            # The target has the exported tier, but under the name that it had there before.
            _digest(source.name, recording.tiers[source.key] if path == target else source.tier)
            for source in recording.file_tiers
            if source.path == path and source.key in recording.tiers
        }
        if path == target:
            held.update(exported)
        times = noted_parts(path) | exported
        note_parts(path, {digest: times.get(digest, _NEVER_EXPORTED) for digest in held})


def changed_at(path: Path, name: str, tier: Tier) -> int:
    """In nanoseconds, on the clock of the file system."""
    return noted_parts(path).get(_digest(name, tier), saved_at(path))


def is_as_exported(path: Path, name: str, tier: Tier) -> bool:
    """Whether nobody has changed the tier in this file since the last export."""
    return _digest(name, tier) in noted_parts(path)


def is_exported_copy(path: Path, name: str, tier: Tier) -> bool:
    """Whether both files once held this very tier, so that it has no work of its own."""
    return noted_parts(path).get(_digest(name, tier), _NEVER_EXPORTED) != _NEVER_EXPORTED


def saved_at(path: Path) -> int:
    with reading(path):
        return path.stat().st_mtime_ns


def _digest(name: str, tier: Tier) -> bytes:
    """The same in both formats, of which ELAN's has only whole milliseconds."""
    labelled = tier.with_blanks_apart()
    milliseconds = np.round(1000 * np.append(labelled.starts, labelled.ends)).astype(np.int64)
    return hashlib.sha256(milliseconds.tobytes() + ascii((name, labelled.labels)).encode()).digest()
