"""Decides which version of a tier is used when several of a recording's label files hold it.

That happens whenever labels are exported beside their recordings in another format. A TextGrid or
an ELAN file goes before any other format, since only those are exported. Between the two, the one
in which the tier was changed last is used, unless the aligner wrote it and it holds no corrections.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from phonotope.plugin import (
    EXPORTED_FORMATS,
    SAME_SECONDS,
    TIMIT_PHONES,
    UNNAMED,
    FileAtExport,
    FileTier,
    Floats,
    FolderRecord,
    Tier,
    agree,
    is_uncorrected,
    name_without_overlap,
    saved_at,
)

_NUMBERED = re.compile(r"_\d+$")


@dataclass
class Versions:
    """One tier of a recording, and the places where the label files have it."""

    name: str
    tier: Tier
    path: Path
    sources: list[FileTier]
    note: str = ""
    """Says which file was used, if the versions differ."""
    warning: str = ""
    """Says so if the file that was not used holds edits of its own."""


def latest_versions(
    tiers: Sequence[FileTier], sound: str, records: dict[Path, FolderRecord]
) -> list[Versions]:
    """The distinct tiers, in the order in which the files first have them.

    `sound` is the recording's. `records` keeps the aligner's records that were read, by folder.
    """
    distinct = _with_overlaps_joined(tiers)
    paths = list(dict.fromkeys(source.path for source in tiers))
    exported = [path for path in paths if path.suffix.lower() in EXPORTED_FORMATS]
    if len(paths) < 2 or not exported:
        return distinct
    with_work = {source.path for source in tiers if not is_uncorrected(source, records)}
    at_export: dict[Path, FileAtExport] = defaultdict(FileAtExport)
    if len(exported) > 1:
        at_export.update({path: FileAtExport.of(path, sound) for path in exported})
        _pass_on_checks(distinct, at_export)
    groups: list[list[Versions]] = []

    def rank(version: Versions) -> tuple[int, ...]:
        is_real = not _is_placeholder(version, distinct)
        return is_real, *_rank(version, at_export[version.path], has_work=version.path in with_work)

    def is_one_tier(first: Versions, second: Versions) -> bool:
        """Whether they are copies of an exported tier, which has been renamed in one file."""
        in_both = at_export[first.path].names & at_export[second.path].names
        was_exported = not in_both.isdisjoint([first.name, second.name])
        return was_exported and _differ_in_name_only(first, second, distinct)

    for candidate in sorted(distinct, key=rank, reverse=True):
        others = [group for group in groups if all(v.path != candidate.path for v in group)]
        later = [group for group in others if _supersedes(group[0], candidate)]
        if not later:
            later = [group for group in others if is_one_tier(group[0], candidate)]
        if later:
            max(later, key=lambda group: _likeness(group[0], candidate)).append(candidate)
        else:
            groups.append([candidate])
    position = {id(version): index for index, version in enumerate(distinct)}
    groups.sort(key=lambda group: min(position[id(version)] for version in group))
    latest = [_latest(group) for group in groups]
    for version, group in zip(latest, groups, strict=True):
        edited = [one for one in group if at_export[one.path].is_edited(one.name, one.tier)]
        if len(edited) > 1 and not agree(edited[0].tier, edited[1].tier):
            version.warning = (
                f"The tier {version.name} has been edited in both {edited[0].path.name} and "
                f"{edited[1].path.name} since the last export. The edits in {edited[1].path.name} "
                "are not used."
            )
    _note_hidden_view(latest)
    return latest


def note_hidden_corrections(
    used: Versions, unused: Sequence[FileTier], records: dict[Path, FolderRecord]
) -> None:
    """Note it if one of the aligner's TextGrids has corrections that the tier in use may lack."""
    for source in unused:
        if not is_uncorrected(source, records) and not agree(used.tier, source.tier):
            used.note = used.note or _note(used, source.path)


def _pass_on_checks(versions: Sequence[Versions], at_export: dict[Path, FileAtExport]) -> None:
    """A tier that was checked and exported in one format may since be corrected in the other.

    That version is then a person's too, so that it does not give way to the checked one.
    """

    def is_edited(version: Versions) -> bool:
        return at_export[version.path].is_edited(version.name, version.tier)

    checked = {
        one.name
        for one in versions
        if one.tier.origin != "model" and at_export[one.path].time_of(one.name, one.tier)
    }
    for version in versions:
        if version.tier.origin == "model" and version.name in checked and is_edited(version):
            version.tier = replace(version.tier, origin="file")


def _rank(version: Versions, at_export: FileAtExport, *, has_work: bool) -> tuple[int, ...]:
    """A sort key: of several versions of a tier, the one with the highest is used."""
    suffix, is_by_person = version.path.suffix.lower(), version.tier.origin != "model"
    if suffix not in EXPORTED_FORMATS:
        return 0, is_by_person
    saved, exported = saved_at(version.path), at_export.time_of(version.name, version.tier)
    return (
        1,
        is_by_person,
        has_work,
        saved if exported is None else exported,
        saved,
        EXPORTED_FORMATS.index(suffix),
    )


def _is_placeholder(version: Versions, others: Sequence[Versions]) -> bool:
    """An export gives every file each added tier. An empty one must not hide later labels."""
    if len(version.tier):
        return False
    namesakes = (other for other in others if other.name == version.name and len(other.tier))
    return any(saved_at(other.path) > saved_at(version.path) for other in namesakes)


def _with_overlaps_joined(tiers: Sequence[FileTier]) -> list[Versions]:
    """An export puts overlapping intervals into further tiers, which are read as one again."""
    distinct: dict[tuple[Path, str], Versions] = {}
    for source in tiers:
        whole = distinct.get((source.path, name_without_overlap(source.name)))
        if whole is None:
            versions = Versions(source.name, source.tier, source.path, [source])
            distinct[source.path, source.name] = versions
        else:
            spans = sorted([*whole.tier.spans_with_blanks(), *source.tier.spans()])
            whole.tier = whole.tier.with_spans(spans)
            whole.sources.append(source)
    return list(distinct.values())


def _supersedes(later: Versions, earlier: Versions) -> bool:
    suffix = later.path.suffix.lower()
    if later.name == earlier.name and not len(earlier.tier):
        return True
    if suffix not in EXPORTED_FORMATS:
        return False
    if later.tier.origin != earlier.tier.origin:
        # The model's tier has been checked since, and exported in only one of the two formats.
        is_checked = later.name == earlier.name and earlier.tier.origin == "model"
        return is_checked and _shared(later.tier, earlier.tier) >= 0.5
    same_format = suffix == earlier.path.suffix.lower()
    # A file without names for its tiers that came after the export may hold anything.
    is_new = earlier.name == UNNAMED and saved_at(earlier.path) > saved_at(later.path)
    if later.name == earlier.name and not same_format and not is_new:
        return True
    # An export may have had to give the tier another name. Then its times show what it is.
    if earlier.name == UNNAMED:
        names = {earlier.name, "phones"}
    else:
        names = {earlier.name}
    is_namesake = later.name in names or _NUMBERED.sub("", later.name) in names
    return is_namesake and _shared(later.tier, earlier.tier) >= 0.5


def _differ_in_name_only(later: Versions, earlier: Versions, tiers: Sequence[Versions]) -> bool:
    """Whether two tiers are much the same, and neither one's file has the other's name."""
    places = {(version.path, version.name) for version in tiers}
    if (later.path, earlier.name) in places or (earlier.path, later.name) in places:
        return False
    return min(_shared(later.tier, earlier.tier), _shared_labels(later.tier, earlier.tier)) >= 0.5


def _likeness(later: Versions, earlier: Versions) -> tuple[bool, float, float]:
    is_namesake = later.name == earlier.name != UNNAMED
    return is_namesake, _shared(later.tier, earlier.tier), _shared_labels(later.tier, earlier.tier)


def _shared_labels(later: Tier, earlier: Tier) -> float:
    """The fraction of the earlier tier's distinct labels that the later has too."""
    labels = set(earlier.labels)
    return len(labels.intersection(later.labels)) / max(len(labels), 1)


def _shared(later: Tier, earlier: Tier) -> float:
    """The fraction of the earlier tier's spans of which the later has the start or the end."""
    if not len(earlier):
        return 1.0
    times = np.union1d(later.starts, later.ends)
    starts, ends = (_nearest(edges, times) for edges in (earlier.starts, earlier.ends))
    distances = np.minimum(np.abs(starts - earlier.starts), np.abs(ends - earlier.ends))
    return float((distances <= SAME_SECONDS).mean())


def _latest(group: Sequence[Versions]) -> Versions:
    """The first version, with what only the formats of the others can say of it."""
    if len(group) == 1:
        return group[0]
    precise = [version.tier for version in group if version.path.suffix.lower() != ".eaf"]
    for version in group:
        if version.path.suffix.lower() == ".eaf" and precise:
            version.tier = _unrounded(version.tier, precise)
            version.sources = [
                replace(source, tier=_unrounded(source.tier, precise)) for source in version.sources
            ]
    first, *others = group
    tier = first.tier
    for other in others:
        tier = replace(tier, speaker=tier.speaker or other.tier.speaker)
        if other.tier.parent and not tier.parent:
            tier = replace(tier, parent=other.tier.parent, dependence=other.tier.dependence)
    sources = [replace(source, superseded=True) for other in others for source in other.sources]
    differing = [
        other.path for other in others if len(other.tier) and not agree(first.tier, other.tier)
    ]
    note = _note(first, differing[0]) if differing else ""
    return Versions(first.name, tier, first.path, [*first.sources, *sources], note)


def _note(used: Versions, unused: Path) -> str:
    # An aligner's folder mirrors the corpus, so the paths may differ only far from their ends.
    depth = 1
    while used.path.parts[-depth:] == unused.parts[-depth:] and depth < len(unused.parts):
        depth += 1
    names = [Path(*path.parts[-depth:]).as_posix() for path in (used.path, unused)]
    return f"The tier {used.name} differs between {names[0]} and {names[1]}; {names[0]} is used."


def _note_hidden_view(latest: Sequence[Versions]) -> None:
    """A file's own `phones` takes the place of the view of TIMIT's phones."""
    by_name = {version.name: version for version in latest if version.tier.origin != "model"}
    if TIMIT_PHONES in by_name and "phones" in by_name:
        timit_file = by_name[TIMIT_PHONES].sources[-1].path
        if timit_file != by_name["phones"].path:
            by_name["phones"].note = by_name["phones"].note or _note(by_name["phones"], timit_file)


def _unrounded(tier: Tier, precise: Sequence[Tier]) -> Tier:
    """An ELAN tier with the exact times of its other versions, and with points if they have."""
    spans = tier.spans_with_blanks()
    times = np.unique(
        [time for other in precise for span in other.spans_with_blanks() for time in span[:2]]
    )
    edges = np.array([span[:2] for span in spans], dtype=float).reshape(-1, 2)
    nearest = _nearest(edges, times)
    exact = np.where(np.abs(nearest - edges) <= SAME_SECONDS, nearest, edges)
    # A point is exported as an annotation of one millisecond.
    short = edges[:, 1] - edges[:, 0] < 3 * SAME_SECONDS
    if any((other.starts == other.ends).any() or other.points for other in precise):
        exact[short, 1] = exact[short, 0]
    points = precise[0].points and bool(short.all())
    unrounded = (
        (start, end, span[2]) for (start, end), span in zip(exact.tolist(), spans, strict=True)
    )
    return replace(tier.with_spans(unrounded), points=points)


def _nearest(times: Floats, sorted_times: Floats) -> Floats:
    if not len(sorted_times):
        return np.full(times.shape, np.inf)
    return sorted_times[np.searchsorted((sorted_times[1:] + sorted_times[:-1]) / 2, times)]
