"""When each tier of a label file was last changed, as opposed to when the file was saved.

A recording may have both a TextGrid and an ELAN file, each with a copy of every tier. Saving one
to correct its phones must not bring back its outdated copy of the transcript. An export therefore
notes what the tiers of both files hold, and a tier that still holds that counts as no newer.
"""

import hashlib
from itertools import starmap
from pathlib import Path

import numpy as np
from msgspec import Struct, msgpack

from phonotope.base.outputs import keep_remark, remark_on
from phonotope.base.readers import reading
from phonotope.data.corpus.recordings import EXPORTED_FORMATS, Recording, Tier


class FileAtExport(Struct):
    """What a label file held at the last export. Tiers are known by their `portable_digest`."""

    names: set[str] = set()
    """Of its tiers, at this export or any before."""
    times: dict[bytes, int] = {}
    """When each tier was exported, in nanoseconds; 0 if another version of it was."""
    shared: set[bytes] = set()
    """The tiers that the recording's other label file has held too, or later versions of."""
    former: set[bytes] = set()
    """The tiers that it held at earlier exports, but no longer."""

    @classmethod
    def of(cls, path: Path, sound: str) -> "FileAtExport":
        """A file that has been copied, moved or renamed is known by its `Recording.sound`."""
        remark = remark_on(path) or remark_on(_by_sound(path, sound))
        return msgpack.decode(remark, type=cls) if remark else cls()

    def time_of(self, name: str, tier: Tier) -> int | None:
        """None if the tier has been changed since."""
        return self.times.get(portable_digest(name, tier))

    def is_edited(self, name: str, tier: Tier) -> bool:
        """Whether the file had this tier at the export, and it has been changed since."""
        return name in self.names and self.time_of(name, tier) is None

    def is_only_a_copy(self, name: str, tier: Tier, newer: Tier) -> bool:
        """Whether the other file had this tier too, and has since been edited into `newer`.

        If `newer` is an old version, an editor that was left open may have saved it by mistake.
        """
        return (
            portable_digest(name, tier) in self.shared
            and portable_digest(name, newer) not in self.former
        )


def note_export(recording: Recording, target: Path) -> None:
    """Call this after writing the recording's tiers to `target`."""
    paths = {source.path for source in recording.file_tiers}
    others = {path for path in paths - {target} if path.suffix.lower() in EXPORTED_FORMATS}
    if not others or target.parent.resolve() not in {path.parent.resolve() for path in others}:
        return
    contents: dict[Path, dict[str, Tier]] = {path: {} for path in (target, *others)}
    names = {source.key: source.name for source in recording.file_tiers if not source.superseded}
    exported = {key: tier for key, tier in recording.tiers.items() if not tier.derived}
    in_target = dict(names)
    passed_on = set()
    for source in recording.file_tiers:
        if source.path in others:
            contents[source.path][source.name] = source.tier
            if not source.superseded:
                passed_on.add(portable_digest(source.name, source.tier))
        elif source.path == target:  # It keeps its name there, even if renamed in the other file.
            in_target[source.key] = source.name
    contents[target] = {in_target.get(key, key): tier for key, tier in exported.items()}
    digests = {
        path: set(starmap(portable_digest, tiers.items())) for path, tiers in contents.items()
    }
    now = saved_at(target)
    latest = {portable_digest(names.get(key, key), tier): now for key, tier in exported.items()}
    for path, own in digests.items():
        before = FileAtExport.of(path, recording.sound)
        times = before.times | latest
        elsewhere = before.shared.union(*(digests[other] for other in digests if other != path))
        after = FileAtExport(
            names=before.names.union(contents[path]),
            times={digest: times.get(digest, 0) for digest in own},
            shared=own & (elsewhere | passed_on),
            former=before.former.union(before.times) - own,
        )
        for subject in path, _by_sound(path, recording.sound):
            keep_remark(subject, msgpack.encode(after))


def _by_sound(path: Path, sound: str) -> str:
    return f"{path.suffix.lower()} of {sound}"


def saved_at(path: Path) -> int:
    with reading(path):
        return path.stat().st_mtime_ns


def portable_digest(name: str, tier: Tier) -> bytes:
    """The same in both formats, of which ELAN's has only whole milliseconds."""
    labelled = tier.with_blanks_apart()
    milliseconds = np.round(1000 * np.append(labelled.starts, labelled.ends)).astype(np.int64)
    return hashlib.sha256(milliseconds.tobytes() + ascii((name, labelled.labels)).encode()).digest()
