"""Opens recordings and folders as a Corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonotope.plugin import (
    Corpus,
    CorpusOptions,
    InputError,
    Problem,
    Recording,
    Report,
    are_sentences,
    corrections,
    held_out_speakers,
    listed,
    parse_meanings,
    parse_options,
    speaker_attributes,
    suffixes,
    unique_names,
    with_speakers_renamed,
    with_views,
)
from phonotope_plugins.readers import layout, timit
from phonotope_plugins.readers.identities import Identities, Identity
from phonotope_plugins.readers.probe import Probe, Probes
from phonotope_plugins.readers.schemes import is_background_noise
from phonotope_plugins.readers.speaker_lists import SpeakerLists
from phonotope_plugins.readers.tier_names import Labels, default_tier, name_across_corpus
from phonotope_plugins.readers.tiers import TierReader
from phonotope_plugins.readers.walk import CorpusFile, Walk

_MAX_PADDING_SECONDS = 0.15
"""A lossy encoder pads the end, so one recording's formats may differ in length by this much."""


def read_corpus(paths: Sequence[Path], options: Mapping[str, Any], report: Report) -> Corpus:
    """The recordings under `paths`, with their labels, speakers and held-out part."""
    settings = parse_options(CorpusOptions, options)
    channel = settings.channel - 1 if settings.channel else None
    report(0, "Looking for recordings")
    walk = Walk(paths)
    probes, problems = _readable(walk, settings.channel, report)
    if not probes:
        raise _nothing_readable(paths, problems)
    lists = SpeakerLists(walk)
    reader = TierReader(walk, lists.utterances)
    labels: dict[CorpusFile, Labels] = {}
    for entry, probe in probes.items():
        report(0.7 + 0.3 * len(labels) / len(probes), "Reading labels")
        labels[entry] = reader.labels(entry, probe, channel)
    name_across_corpus(list(labels.values()), ("class", "language"))
    tier = default_tier(list(labels.values()))
    has_tiers = tier is not None or _hold_sentences(labels)
    identities = Identities(walk, labels, lists, settings, has_tiers=has_tiers)
    tag = identities.class_tag
    names = unique_names("/".join((*entry.folders, entry.stem)) for entry in probes)
    fingerprints = dict(zip(names, (probe.fingerprint for probe in probes.values()), strict=True))
    corrected = corrections.of_recordings(options, fingerprints)
    name_of = dict(zip(probes, names, strict=True))
    for entry, identity in identities.of.items():
        _correct(identity, corrected.get(name_of[entry], {}))
    new_names = identities.final_names(name_of)
    recordings = []
    for entry, identity in identities.of.items():
        recording = _recording(entry, name_of[entry], probes[entry], labels[entry], identity, tag)
        if new_names[entry]:
            speaker = new_names[entry].get(recording.speaker, recording.speaker)
            recording = with_speakers_renamed(replace(recording, speaker=speaker), new_names[entry])
        recordings.append(replace(recording, channel=channel))
    recordings = [
        replace(recording, test=corrected.get(recording.name, {}).get("test", recording.test))
        for recording in _with_test_part(recordings, settings)
    ]
    speakers = sorted({name for recording in recordings for name in recording.speakers})
    added, attribute_notes = speaker_attributes(options, speakers, walk.root)
    attributes = {who: identities.attributes.get(who, {}) | added.get(who, {}) for who in speakers}
    default_tiers = (one.tiers[tier] for one in recordings if tier and tier in one.tiers)
    if any(own.origin == "model" for own in default_tiers):
        tier = None  # It joins checked speakers with others, whose labels are still a model's.
    tagged = any(tag in recording.tags for recording in recordings)
    sources = dict.fromkeys(
        identity.source for identity in identities.of.values() if identity.source
    )
    corpus = Corpus(
        root=walk.root,
        recordings=tuple(recordings),
        label=tag if tagged and (tier is None or settings.class_from != "auto") else tier,
        problems=(*problems, *lists.problems, *reader.problems, *identities.problems),
        warnings=tuple(reader.warnings),
        notes=(
            *reader.warnings,
            *reader.notes(walk.recordings),
            *_notes(recordings),
            *(_transcript_notes(recordings) if tier is None else ()),
            *attribute_notes,
            *corrections.lost_notes(corrected, fingerprints),
        ),
        speaker_source=" and ".join(sources),
        speakers_guessed=any(identity.guessed for identity in identities.of.values()),
        speaker_attributes={who: values for who, values in attributes.items() if values},
        phone_alphabet=None if settings.alphabet == "auto" else settings.alphabet,
        phone_meanings=parse_meanings(settings.phone_symbols),
    )
    return replace(corpus, notes=(*corpus.notes, *_unplaced_phone_notes(corpus)))


def _hold_sentences(labels: Mapping[CorpusFile, Labels]) -> bool:
    """Whether the folders hold transcribed speech for an aligner, and so stand for speakers.

    Where the recordings of a folder share one transcript, the folder is more likely a class.
    """
    texts = {(entry.folders, own.transcript) for entry, own in labels.items() if own.transcript}
    return len(texts) >= 2 * len({folders for folders, _ in texts}) > 0


def _unplaced_phone_notes(corpus: Corpus) -> list[str]:
    inventory = corpus.phone_inventory()
    if not inventory.unplaced:
        return []
    alphabet = {"arpabet": "ARPAbet", "sampa": "SAMPA"}.get(inventory.alphabet or "", "IPA")
    return [
        f"The phones were read as {alphabet}, which has no place for {listed(inventory.unplaced)}. "
        "Their broad class is 'other' unless the option alphabet or phone_symbols says otherwise."
    ]


def _recording(
    entry: CorpusFile, name: str, probe: Probe, labels: Labels, identity: Identity, class_tag: str
) -> Recording:
    is_timit = timit.speaker_of(entry.path, entry.stem) is not None
    dialect_sentence = is_timit and timit.is_dialect_sentence(entry.original_stem)
    recording = Recording(
        path=entry.path,
        name=name,
        **probe._asdict(),
        speaker=identity.speaker,
        speaker_tier=identity.speaker_tier,
        test=timit.in_test_part(entry.path) if is_timit else layout.is_test(entry),
        excluded=dialect_sentence or is_background_noise(entry),
        # A tier called "speaker" has become the speaker or the speaker tier.
        tiers={name: tier for name, tier in labels.tiers.items() if name != "speaker"},
        file_tiers=tuple(labels.file_tiers),
        transcript=labels.transcript,
        tiers_by_speaker=labels.tiers_by_speaker,
        channel_speakers=labels.channel_speakers,
        tags=identity.tags | ({class_tag: identity.label} if identity.label else {}),
    )
    if labels.has_aligned_speakers:
        return with_views(recording)
    return recording


def _notes(recordings: Sequence[Recording]) -> list[str]:
    notes = []
    if any(
        recording.speaker_tier and recording.channels > 1 and recording.channel is None
        for recording in recordings
    ):
        notes.append(
            "The channels were mixed. If each speaker has a channel, the option channel=1 or "
            "channel=2 reads one alone, with that speaker's labels."
        )
    tiers = (item for recording in recordings for item in recording.tiers.items())
    by_model = sorted({name for name, tier in tiers if tier.origin == "model"})
    if by_model:
        notes.append(
            f"A model made the tiers {', '.join(map(repr, by_model))}. They are used as labels "
            "only when asked for by name."
        )
    return notes


def _transcript_notes(recordings: Sequence[Recording]) -> list[str]:
    for recording in recordings:
        for name, tier in recording.tiers.items():
            if tier.origin != "model" and are_sentences(tier.labels):
                return [
                    f"The tier {name!r} holds sentences, so it is a transcript. Its labels are "
                    "classes only when asked for by name."
                ]
    return []


def _readable(
    walk: Walk, channels: int, report: Report
) -> tuple[dict[CorpusFile, Probe], list[Problem]]:
    """The recordings that open and have at least `channels`, each in one of its formats."""
    index = Probes(walk.root)
    kept: dict[CorpusFile, Probe] = {}
    by_key: dict[tuple[str, ...], list[CorpusFile]] = {}
    failed: list[tuple[CorpusFile, str]] = []
    try:
        for done, entry in enumerate(walk.recordings):
            report(0.7 * done / len(walk.recordings), "Opening recordings")
            try:
                probe = index.of(entry.path)
                if probe.channels < channels:
                    name = entry.path.name
                    raise InputError(f"{name} has no channel {channels}, only {probe.channels}.")
            except InputError as error:
                failed.append((entry, str(error)))
                continue
            namesakes = by_key.setdefault(entry.key, [])
            if not any(_are_one_recording(entry, probe, other, kept[other]) for other in namesakes):
                namesakes.append(entry)
                kept[entry] = probe
    finally:
        index.save()
    return kept, [*walk.problems, *(Problem(entry.path, cause) for entry, cause in failed)]


def _are_one_recording(
    entry: CorpusFile, probe: Probe, other: CorpusFile, other_probe: Probe
) -> bool:
    """Whether two files of the same name are one recording, perhaps in two formats."""
    as_long = abs(probe.seconds - other_probe.seconds) <= _MAX_PADDING_SECONDS
    return probe.fingerprint == other_probe.fingerprint or (
        as_long and entry.ending != other.ending
    )


def _nothing_readable(paths: Sequence[Path], problems: Sequence[Problem]) -> InputError:
    if not problems:
        return InputError(f"{paths[0]} holds no recording ({', '.join(suffixes('audio'))}).")
    if [problem.path for problem in problems] == list(paths[:1]) and paths[0].is_file():
        return InputError(problems[0].cause)
    return InputError(f"No recording in {paths[0]} can be read. {problems[0].cause}")


def _correct(identity: Identity, reader_options: Mapping[str, Any]) -> None:
    if "speaker" in reader_options:
        identity.set_speaker(reader_options["speaker"], "your corrections")
    identity.label = reader_options.get("class", identity.label)


def _with_test_part(recordings: list[Recording], settings: CorpusOptions) -> list[Recording]:
    speakers = {name for recording in recordings for name in recording.speakers}
    held = held_out_speakers(settings.test_speakers, speakers)
    for recording in recordings:
        # Recordings are held out whole, and a test speaker must not be heard in training.
        if held & set(recording.speakers) and (others := sorted(set(recording.speakers) - held)):
            raise InputError(
                f"A test speaker shares {recording.path.name} with {', '.join(others)}. Add them "
                "to test_speakers, or read one speaker's channel with the option channel."
            )
    if held or settings.test == "none":
        return [
            replace(recording, test=bool(held & set(recording.speakers)))
            for recording in recordings
        ]
    tested = [recording for recording in recordings if recording.test]
    if settings.test != "core" or not any(timit.speaker_of(e.path, e.path.name) for e in tested):
        return recordings
    if not any(recording.speaker in timit.CORE_SPEAKERS for recording in tested):
        raise InputError("None of the 24 speakers of TIMIT's core test set is in the TEST part.")
    # The other test speakers read the same sentences, so they cannot join the training part.
    return [
        recording
        for recording in recordings
        if not recording.test or recording.speaker in timit.CORE_SPEAKERS
    ]
