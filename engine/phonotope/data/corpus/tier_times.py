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

_OUTDATED = 0


def note_export(recording: Recording, target: Path) -> None:
    """Call this after writing the recording's tiers to `target`."""
    paths = {source.path for source in recording.file_tiers}
    others = {path for path in paths - {target} if path.suffix.lower() in EXPORTED_FORMATS}
    if not others or target.parent.resolve() not in {path.parent.resolve() for path in others}:
        return
    now = saved_at(target)
    exported = {_digest(tier): now for tier in recording.tiers.values() if not tier.derived}
    note_parts(target, exported)
    for path in others:
        digests = (_digest(source.tier) for source in recording.file_tiers if source.path == path)
        note_parts(path, {digest: exported.get(digest, _OUTDATED) for digest in digests})


def changed_at(path: Path, tier: Tier) -> int:
    """In nanoseconds, on the clock of the file system."""
    return noted_parts(path).get(_digest(tier), saved_at(path))


def saved_at(path: Path) -> int:
    with reading(path):
        return path.stat().st_mtime_ns


def _digest(tier: Tier) -> bytes:
    """The same in both formats, of which ELAN's has only whole milliseconds."""
    labelled = tier.with_blanks_apart()
    milliseconds = np.round(1000 * np.append(labelled.starts, labelled.ends)).astype(np.int64)
    return hashlib.sha256(milliseconds.tobytes() + ascii(labelled.labels).encode()).digest()
