"""Puts an alignment into a dataset's annotations."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from msgspec import structs

from phonotope.alignment.corrections import counterpart, nfc_label
from phonotope.alignment.result import Alignment
from phonotope.alignment.transcripts import PHONES, aligned_tiers, owner_of, tier_name
from phonotope.data.corpus.annotations import Annotations, CorrectedToken, TierRecord
from phonotope.data.corpus.changes import changes_to_match
from phonotope.data.corpus.editing import Records, with_model_tiers
from phonotope.data.corpus.model_names import (
    is_reserved_for_user,
    may_be_shared,
    model_name,
    model_tier_name,
)
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.corpus.spans import SpanIndex, snapped

TierNames = dict[tuple[str, str], str]
"""By the recording, and by the name that the aligner gave to the tier."""


def with_alignment(annotations: Annotations, files: Corpus, alignment: Alignment) -> Annotations:
    """With the alignment's tiers in place of earlier ones. They hide none of the user's tiers."""
    corpus = annotated(files, annotations)
    names = names_of_tiers(corpus, alignment)
    by_name: dict[tuple[str, str], dict[str, Tier]] = defaultdict(dict)
    for recording, tiers in alignment.tiers.items():
        for wanted, tier in tiers.items():
            # The readers give each accented letter one spelling, which typed labels share.
            labels = tuple(map(nfc_label, tier.labels))
            by_name[wanted, names[recording, wanted]][recording] = replace(tier, labels=labels)
    for (wanted, name), tiers in by_name.items():
        earlier = annotations
        annotations = with_model_tiers(annotations, files, name, tiers)
        records = Records()
        for recording, tier in tiers.items():
            record = annotations.record(name, recording)
            if record is not None:
                record = structs.replace(record, placed_boundaries=tier.placed_boundaries)
                as_made = alignment.as_made(recording, wanted)
                if as_made != alignment.tiers[recording][wanted].spans():
                    record = structs.replace(record, as_made=tuple(as_made))
                in_file = files.recording(recording).tiers.get(name)
                before = earlier.record(name, recording)
                if in_file is not None and in_file.origin == "model" and not in_file.derived:
                    record = _as_changes(record, in_file, before)
                elif before is not None and before.spans and before.corrected:
                    # Corrections must stay changes, to outlast a label file that appears later.
                    changed = _as_changes(record, Tier.of_spans(before.spans), before)
                    record = structs.replace(
                        changed,
                        spans=before.spans,
                        by_model=True,
                        speaker=record.speaker,
                        replaces=record.replaces,
                    )
                is_vacated = not len(tier) and in_file is None and before is not None
                records[name, recording] = None if is_vacated else record
        annotations = annotations.with_records(records)
    return _with_token_corrections_moved(annotations, corpus, alignment, names)


def names_of_tiers(corpus: Corpus, alignment: Alignment) -> TierNames:
    """The names under which the alignment's tiers replace earlier ones, and none of the user's."""
    in_corpus = {name for recording in corpus.recordings for name in recording.tiers}
    usual = {}
    for wanted in set().union(*alignment.tiers.values()):
        is_shared = wanted in in_corpus and may_be_shared(wanted, corpus.recordings)
        usual[wanted] = wanted if is_shared else model_tier_name(corpus, wanted)
    return {
        (recording.name, wanted): _name_in(recording, usual[wanted])
        for recording in corpus.recordings
        for wanted in alignment.tiers.get(recording.name, ())
    }


def _name_in(recording: Recording, name: str) -> str:
    """One recording may have the user's tier of this name, or an earlier alignment beside it."""
    earlier = recording.tiers.get(model_name(name))
    if name not in recording.tiers and earlier is not None and earlier.origin == "model":
        return model_name(name)
    while is_reserved_for_user(recording.tiers.get(name)):
        name = model_name(name)
    return name


def _with_token_corrections_moved(
    annotations: Annotations, earlier: Corpus, alignment: Alignment, names: TierNames
) -> Annotations:
    """Corrected measurements follow their phones, if those now belong to another speaker."""
    for recording in earlier.recordings:
        if not any(tier.corrections for tier in recording.tiers.values()):
            continue
        new = {
            name: SpanIndex(tier.spans())
            for name, tier in alignment.tiers.get(recording.name, {}).items()
            if owner_of(name, PHONES) is not None
        }
        for owner, (_, name) in aligned_tiers(recording).items():
            tier, own = recording.tiers.get(name), new.get(tier_name(owner, PHONES))
            if tier is None or own is None or not tier.corrections:
                continue
            spans = tier.spans()
            for position, correction in tier.corrections.items():
                span = spans[position]
                holders = [other for other in new if counterpart(span, new[other])]
                if holders and not own.overlapping(*span[:2]):
                    key = names[recording.name, holders[0]], recording.name
                    record = annotations.record(*key) or TierRecord()
                    tokens = *record.corrections, CorrectedToken(*span[:2], correction)
                    record = structs.replace(record, corrections=tokens)
                    annotations = annotations.with_records({key: record})
    return annotations


def _as_changes(record: TierRecord, in_file: Tier, earlier: TierRecord | None) -> TierRecord:
    """A new alignment as changes to the one in the label file.

    A whole tier would give way to the file when that is next edited, and the corrections that
    are not yet exported would go with it.
    """
    tier, stored = Tier.of_spans(record.spans or ()), np.union1d(in_file.starts, in_file.ends)
    tier = replace(tier, starts=snapped(tier.starts, stored), ends=snapped(tier.ends, stored))
    return TierRecord(
        sound=record.sound,
        changes=tuple(changes_to_match(in_file, tier)),
        corrected=earlier is not None and earlier.corrected,
        placed_boundaries=record.placed_boundaries,
        as_made=record.as_made or record.spans,
        corrections=record.corrections,
    )
