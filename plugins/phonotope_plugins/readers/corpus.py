"""Opens recordings and folders as a Corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonotope.arrays import Report
from phonotope.data.corpus import Corpus, Problem, Recording, Tier
from phonotope.data.options import CorpusOptions, parse_options
from phonotope.data.tables.table import unique_names
from phonotope.errors import InputError
from phonotope.plugin.readers import suffixes
from phonotope_plugins.readers import layout, timit
from phonotope_plugins.readers.probe import Probe, Probes
from phonotope_plugins.readers.tiers import TierReader, name_phones, usual_tier
from phonotope_plugins.readers.walk import Entry, Walk

_TWINS_DIFFER_BY = 0.15
"""Seconds at most: a lossy encoder pads the end."""
_CORRECTIONS = {"speaker": str, "test": bool, "class": str}


def read_corpus(paths: Sequence[Path], options: Mapping[str, Any], report: Report) -> Corpus:
    settings = parse_options(CorpusOptions, options)
    report(0, "Looking for recordings")
    walk, reader = Walk(paths), TierReader()
    probes, problems = _readable(walk, report)
    if not probes:
        raise _nothing_readable(paths, problems)
    entries = list(probes)
    timit_speakers = [timit.speaker_of(entry.path, entry.stem) for entry in entries]
    tiers: list[dict[str, Tier]] = []
    for entry, speaker in zip(entries, timit_speakers, strict=True):
        report(0.7 + 0.3 * len(tiers) / len(entries), "Reading labels")
        tiers.append(reader.tiers(entry.labels, probes[entry], is_timit=speaker is not None))
    name_phones(tiers)
    tier = usual_tier(tiers)
    if all(timit_speakers) and settings.class_from == "auto":
        settings.class_from = "none"
    speakers, tags, tag = _from_layout(walk.root, entries, settings, has_tiers=tier is not None)
    names = unique_names("/".join((*entry.folders, entry.stem)) for entry in entries)
    recordings = [
        Recording(
            path=entry.path,
            name=names[at],
            **probes[entry]._asdict(),
            speaker=(settings.speaker_from == "auto" and timit_speakers[at]) or speakers[at],
            test=timit.in_test_part(entry.path) if timit_speakers[at] else layout.is_test(entry),
            excluded=bool(timit_speakers[at]) and timit.is_dialect_sentence(entry.stem),
            tiers=tiers[at],
            tags=tags[at],
        )
        for at, entry in enumerate(entries)
    ]
    recordings = _corrected(recordings, options.get("recordings") or {}, settings, tag)
    tagged = any(tag in recording.tags for recording in recordings)
    return Corpus(
        root=walk.root,
        recordings=tuple(recordings),
        label=tag if tagged and (tier is None or settings.class_from != "auto") else tier,
        problems=(*problems, *reader.problems),
    )


def _readable(walk: Walk, report: Report) -> tuple[dict[Entry, Probe], list[Problem]]:
    """Each utterance once, however many formats it comes in."""
    index = Probes(walk.root)
    kept: dict[Entry, Probe] = {}
    by_key: dict[tuple[str, ...], list[Entry]] = {}
    failed: list[tuple[Entry, str]] = []
    try:
        for done, entry in enumerate(walk.recordings):
            report(0.7 * done / len(walk.recordings), "Opening recordings")
            try:
                probe = index.of(entry.path)
            except InputError as error:
                failed.append((entry, str(error)))
                continue
            namesakes = by_key.setdefault(entry.key, [])
            if not any(_are_twins(entry, probe, other, kept[other]) for other in namesakes):
                namesakes.append(entry)
                kept[entry] = probe
    finally:
        index.save()
    return kept, [*walk.problems, *(Problem(entry.path, cause) for entry, cause in failed)]


def _are_twins(entry: Entry, probe: Probe, other: Entry, others: Probe) -> bool:
    as_long = abs(probe.seconds - others.seconds) <= _TWINS_DIFFER_BY
    return probe.fingerprint == others.fingerprint or (as_long and entry.ending != other.ending)


def _nothing_readable(paths: Sequence[Path], problems: Sequence[Problem]) -> InputError:
    if not problems:
        return InputError(f"{paths[0]} holds no recording ({', '.join(suffixes('audio'))}).")
    if [problem.path for problem in problems] == list(paths[:1]) and paths[0].is_file():
        return InputError(problems[0].cause)
    return InputError(f"No recording in {paths[0]} can be read. {problems[0].cause}")


def _from_layout(
    root: Path, entries: Sequence[Entry], settings: CorpusOptions, *, has_tiers: bool
) -> tuple[list[str], list[dict[str, str]], str]:
    """Each recording's speaker and tags, and the name of the tag that is its class."""
    every = [layout.Names.of(entry) for entry in entries]
    speakers, place = layout.read_layout(
        every, settings.speaker_from, settings.class_from, has_tiers=has_tiers
    )
    homes = {entry.path.parent for entry in entries}
    if settings.speaker_from == "auto" and has_tiers and not any(speakers) and len(homes) == 1:
        # A Festival voice, such as one of CMU ARCTIC: NAME/wav and NAME/lab.
        home = homes.pop()
        if home.name == "wav" and (home.parent / "lab").is_dir():
            speakers = [home.parent.name] * len(entries)
    tag = "language" if layout.are_languages(every, place) else "class"
    shared = {"language": root.name} if layout.is_language(root.name) else {}
    tags = [shared | ({tag: value} if (value := names.at(place)) else {}) for names in every]
    return speakers, tags, "language" if shared and place == "none" else tag


def _corrected(
    recordings: list[Recording], corrections: Any, settings: CorpusOptions, tag: str
) -> list[Recording]:
    """Names that are not in this corpus are passed over: a model's options meet other data."""
    if not isinstance(corrections, Mapping) or not all(map(_is_correction, corrections.values())):
        raise InputError(
            "recordings must give names a speaker (text), test (true or false) or class."
        )

    def with_correction(recording: Recording, *keys: str) -> Recording:
        given = corrections.get(recording.name, {})
        changes = {key: given[key] for key in keys if key in given}
        if "class" in changes:
            changes["tags"] = {**recording.tags, tag: changes.pop("class")}
        return replace(recording, **changes) if changes else recording

    named = [with_correction(recording, "speaker", "class") for recording in recordings]
    return [with_correction(recording, "test") for recording in _divided(named, settings)]


def _is_correction(given: Any) -> bool:
    return isinstance(given, Mapping) and all(
        type(value) is _CORRECTIONS.get(key) for key, value in given.items()
    )


def _divided(recordings: list[Recording], settings: CorpusOptions) -> list[Recording]:
    held = {name.strip().casefold() for name in settings.test_speakers.split(",")} - {""}
    present = {each.speaker.casefold() for each in recordings}
    if held & present and held - present:
        raise InputError(f"The recordings have no speaker {min(held - present)!r}.")
    if held & present or settings.test == "none":
        return [replace(each, test=each.speaker.casefold() in held) for each in recordings]
    tested = [each for each in recordings if each.test]
    if settings.test != "core" or not any(timit.speaker_of(e.path, e.path.name) for e in tested):
        return recordings
    if not any(each.speaker in timit.CORE_SPEAKERS for each in tested):
        raise InputError("None of the 24 speakers of TIMIT's core test set is in the TEST part.")
    # The other test speakers read the same sentences, so they cannot join the training part.
    return [each for each in recordings if not each.test or each.speaker in timit.CORE_SPEAKERS]
