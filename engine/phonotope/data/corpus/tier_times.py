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
from phonotope.data.corpus.model_names import model_name, other_aligned_name
from phonotope.data.corpus.recordings import EXPORTED_FORMATS, Recording, Tier


class FileAtExport(Struct):
    """What a label file held at the last export. Tiers are known by their `_digest`."""

    names: set[str] = set()
    """Of its tiers, at this export or any before."""
    times: dict[bytes, int] = {}
    """When each tier was exported, in nanoseconds; 0 if another version of it was."""
    shared: set[bytes] = set()
    """The tiers that the recording's other label file has held too, or later versions of."""
    former: set[bytes] = set()
    """The tiers that it held at earlier exports, but no longer."""

    @classmethod
    def of(cls, path: Path) -> "FileAtExport":
        remark = remark_on(path)
        return msgpack.decode(remark, type=cls) if remark else cls()

    def time_of(self, name: str, tier: Tier) -> int | None:
        """None if the tier has been changed since."""
        return self.times.get(_digest(name, tier))

    def is_edited(self, name: str, tier: Tier) -> bool:
        """Whether the file had this tier at the export, and it has been changed since."""
        return name in self.names and self.time_of(name, tier) is None

    def is_only_a_copy(self, name: str, tier: Tier, newer: Tier) -> bool:
        """Whether the other file had this tier too, and has since been edited into `newer`.

        If `newer` is an old version, an editor that was left open may have saved it by mistake.
        """
        return _digest(name, tier) in self.shared and _digest(name, newer) not in self.former


def may_be_generated(name: str, tier: Tier) -> bool:
    """Whether it is a model's tier that a project may make again, as it does `spread`.

    Such a tier is noted in every export, so that a correction to it in the file can be told.
    """
    is_aligned = other_aligned_name(name.removesuffix(model_name(""))) is not None
    return tier.origin == "model" and not is_aligned


def note_export(recording: Recording, target: Path) -> None:
    """Call this after writing the recording's tiers to `target`."""
    paths = {source.path for source in recording.file_tiers}
    others = {path for path in paths - {target} if path.suffix.lower() in EXPORTED_FORMATS}
    if target.parent.resolve() not in {path.parent.resolve() for path in others}:
        others = set()
    if not others and not any(starmap(may_be_generated, recording.tiers.items())):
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
                passed_on.add(_digest(source.name, source.tier))
        elif source.path == target:  # It keeps its name there, even if renamed in the other file.
            in_target[source.key] = source.name
    contents[target] = {in_target.get(key, key): tier for key, tier in exported.items()}
    digests = {path: set(starmap(_digest, tiers.items())) for path, tiers in contents.items()}
    now = saved_at(target)
    latest = {_digest(names.get(key, key), tier): now for key, tier in exported.items()}
    for path, own in digests.items():
        before = FileAtExport.of(path)
        times = before.times | latest
        elsewhere = before.shared.union(*(digests[other] for other in digests if other != path))
        after = FileAtExport(
            names=before.names.union(contents[path]),
            times={digest: times.get(digest, 0) for digest in own},
            shared=own & (elsewhere | passed_on),
            former=before.former.union(before.times) - own,
        )
        keep_remark(path, msgpack.encode(after))


def saved_at(path: Path) -> int:
    with reading(path):
        return path.stat().st_mtime_ns


def _digest(name: str, tier: Tier) -> bytes:
    """The same in both formats, of which ELAN's has only whole milliseconds."""
    labelled = tier.with_blanks_apart()
    milliseconds = np.round(1000 * np.append(labelled.starts, labelled.ends)).astype(np.int64)
    return hashlib.sha256(milliseconds.tobytes() + ascii((name, labelled.labels)).encode()).digest()
