"""Decides what goes into the TextGrid or ELAN file that is exported for a recording."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from phonotope.base.spreadsheet import unique_names
from phonotope.data.corpus.changes import changes_to_match
from phonotope.data.corpus.model_names import is_reserved_for_user, model_name
from phonotope.data.corpus.recordings import Change, FileTier, Recording, Tier
from phonotope.data.corpus.spans import SpanIndex
from phonotope.data.corpus.views import UNNAMED

ALIGNMENT_RECORD = ".alignment.json"
"""The file in which `phonotope align` records what it wrote into a folder."""

_MAX_ROUNDING = 1e-6
"""Seconds by which two spans may overlap through rounding alone."""
_ALIGNED_BESIDE = re.compile(r"((?:.+ - )?(?:words|phones)) \(model\)")
_OVERLAP_ENDING = re.compile(r" \(overlap \d+\)$")


@dataclass(frozen=True)
class ChangedTier:
    """A tier in the user's file, with the changes to make in it, of which there may be none."""

    name: str
    """The tier's name, as the file's reader gives it."""
    changes: tuple[Change, ...]
    by_model: bool


@dataclass(frozen=True)
class LabelFile:
    """What an exporter of tiers is to write: the user's own file with changes, and new tiers."""

    recording: Recording
    target: Path
    """Where the file will lie."""
    source: Path | None
    """The recording's label file in this format. All else in it must stay as it is."""
    changed: tuple[ChangedTier, ...]
    added: Mapping[str, Tier]
    """New tiers under unused names. Each holds only points, or intervals that do not overlap."""


def label_file(
    recording: Recording, target: Path, source: Path | None, placeholders: Mapping[str, Tier]
) -> LabelFile:
    """Work out which tiers of `source` are to be changed, and which are to be added.

    `placeholders` has an empty tier for each that was added anywhere in the corpus, so that all
    files get the same tiers in one order. Views are left out, since reading computes them again.
    """
    in_files: dict[str, list[FileTier]] = {}
    for file_tier in recording.file_tiers:
        in_files.setdefault(file_tier.key, []).append(file_tier)
    own = {name: tier for name, tier in recording.tiers.items() if not tier.derived}
    changed, added = [], []
    for key, versions in in_files.items():
        tier = own.pop(key, versions[0].tier)
        if tier.origin == "model" and key in recording.tiers and recording.tiers[key].derived:
            # A view has taken its name, which only happens once it has been emptied.
            deletions = tuple(Change(span, None) for span in tier.spans())
            tier = replace(tier.with_spans(()), changes=deletions)
        if tier.origin == "model" and is_reserved_for_user(versions[0].tier):
            own[model_name(key)], tier = tier, versions[0].tier  # It must not replace the user's.
        parts = [version for version in versions if version.path == source]
        if parts:
            updates, extra = _updates(tier, parts)
            changed += updates
            added += extra
        else:
            added += without_overlaps(_written_name(versions[0]), tier).items()
    for name in [*(name for name in own if name not in placeholders), *placeholders]:
        if name in in_files:
            continue
        aligned = _ALIGNED_BESIDE.fullmatch(name)
        if name not in own:
            added += without_overlaps(name, placeholders[name]).items()
        elif aligned and aligned[1] not in {*in_files, *recording.tiers}:
            # Its name only keeps it apart from other recordings' tiers, as the reader will too.
            added += without_overlaps(aligned[1], own[name]).items()
        else:
            added += without_overlaps(name, own[name]).items()
    taken = [tier.name for tier in changed]
    names = unique_names([*taken, *(name for name, _ in added)])[len(taken) :]
    new_tiers = {name: tier for name, (_, tier) in zip(names, added, strict=True)}
    return LabelFile(recording, target, source, tuple(changed), new_tiers)


def own_label_files(recording: Recording, suffix: str) -> list[Path]:
    """The recording's label files in this format whose tiers are used, or else the first other."""
    versions = [tier for tier in recording.file_tiers if tier.path.suffix.lower() == suffix.lower()]
    in_use = [version for version in versions if not version.superseded] or versions[:1]
    return list(dict.fromkeys(version.path for version in in_use))


def divided(recording: Recording, path: Path) -> tuple[Recording, Recording]:
    """The recording with only the tiers that are read from one file, and with only the others."""
    keys = {tier.key for tier in recording.file_tiers if tier.path == path and not tier.superseded}

    def part(*, from_file: bool) -> Recording:
        tiers = {key: tier for key, tier in recording.tiers.items() if (key in keys) == from_file}
        versions = (tier for tier in recording.file_tiers if (tier.key in keys) == from_file)
        return replace(recording, tiers=tiers, file_tiers=tuple(versions))

    return part(from_file=True), part(from_file=False)


def without_overlaps(name: str, tier: Tier) -> dict[str, Tier]:
    """Tiers that each hold only points, or only intervals that do not overlap.

    Praat and ELAN allow nothing else. What does not fit goes into `NAME (overlap 1)` and so on.
    """
    starts, ends = tier.starts.tolist(), tier.ends.tolist()
    layers: list[tuple[bool, list[int]]] = []
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        is_point = end - start <= _MAX_ROUNDING
        if is_point:
            latest_end = start - _MAX_ROUNDING
        else:
            latest_end = start + _MAX_ROUNDING
        for points, members in layers:
            if points == is_point and ends[members[-1]] < latest_end:
                members.append(index)
                break
        else:
            layers.append((is_point, [index]))
    layers = sorted(layers, key=lambda layer: layer[0]) or [(tier.points, [])]
    tiers = {}
    for number, (points, members) in enumerate(layers):
        part = replace(tier.take(np.array(members, dtype=int)), points=points)
        if number == 0:
            tiers[name] = replace(part, blanks=_free_blanks(part))
        else:
            tiers[f"{name} (overlap {number})"] = replace(part, blanks=())
    return tiers


def name_without_overlap(name: str) -> str:
    """The name of the tier from which `without_overlaps` made this one."""
    return _OVERLAP_ENDING.sub("", name)


def _free_blanks(tier: Tier) -> tuple[tuple[float, float], ...]:
    """The blanks that overlap neither a label nor an earlier blank."""
    labelled = SpanIndex(tier.spans())
    blanks = []
    reached = -np.inf
    for start, end in tier.blanks:
        if start >= reached - _MAX_ROUNDING and not labelled.overlapping(start, end):
            blanks.append((start, end))
            reached = end
    return tuple(blanks)


def _updates(
    tier: Tier, parts: Sequence[FileTier]
) -> tuple[list[ChangedTier], list[tuple[str, Tier]]]:
    """How the file's version of a tier becomes `tier`, and any further tiers that this needs."""
    by_model = tier.origin == "model"
    first = parts[0]
    is_read_from_here = len(parts) == 1 and not first.superseded
    if is_read_from_here and (
        tier.changes or tier.spans_with_blanks() == first.tier.spans_with_blanks()
    ):
        return [ChangedTier(first.name, tier.changes, by_model)], []
    layers = without_overlaps(first.name, tier)
    updates = []
    for part in parts:
        wanted = layers.get(part.name, Tier.of_spans(()))
        if len(wanted) and wanted.points != part.tier.points and part.path.suffix.lower() != ".eaf":
            wanted = Tier.of_spans(())  # A TextGrid's tier holds one kind, so it needs another.
        else:
            layers.pop(part.name, None)
        changes = tuple(changes_to_match(part.tier, wanted))
        updates.append(ChangedTier(part.name, changes, by_model))
    numbers = range(len(parts), len(parts) + len(layers))
    names = [f"{first.name} (overlap {number})" for number in numbers]
    return updates, list(zip(names, layers.values(), strict=True))


def _written_name(version: FileTier) -> str:
    if version.name == UNNAMED:
        return version.key
    return version.name
