"""The files that a run used, so that later takes and edits cannot change what it means."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from phonotope.base.readers import reading
from phonotope.data.corpus.recordings import Corpus, Recording, file_digest
from phonotope.errors import InputError
from phonotope.results import counted, first_names

Inventory = Mapping[str, str]
"""A digest for each recording by its name, or for each table by its position among the paths."""

_DIGITS = 12


def of_corpus(corpus: Corpus, label: str | None) -> dict[str, str]:
    """Each digest has two parts: of the sound, and of the labels, speaker and TEST mark."""
    return {
        recording.name: " ".join(
            [recording.fingerprint[:_DIGITS], _labels_digest(recording, corpus, label)]
        )
        for recording in corpus.recordings
    }


def of_tables(files: Sequence[Path]) -> dict[str, str]:
    """The SHA-256 of each file, by its position in the list."""
    digests = {}
    for index, file in enumerate(files):
        with reading(file):
            digests[str(index)] = file_digest(file)
    return digests


def restricted(corpus: Corpus, label: str | None, used: Inventory, *, strict: bool) -> Corpus:
    """Only the recordings that a run used.

    One that has changed or gone is refused by name if `strict`, and otherwise left out with a note.
    """
    corpus = corpus.only(recording for recording in corpus.recordings if recording.name in used)
    now = of_corpus(corpus, label)
    changes = {
        name: _change(name, digest, now.get(name))
        for name, digest in used.items()
        if now.get(name) != digest
    }
    if not changes:
        return corpus
    text = f"Since this run was trained, {first_names(list(changes.values()), 3)}."
    if strict or len(changes) == len(used):
        raise InputError(f"{text} Train a new run to use the data as it is now.")
    note = f"{text} Its views leave out {counted(len(changes), 'recording')}."
    kept = tuple(recording for recording in corpus.recordings if recording.name not in changes)
    return replace(corpus, recordings=kept, notes=(*corpus.notes, note), omission=note)


def _change(name: str, recorded: str, now: str | None) -> str:
    if now is None:
        return f"{name} has gone"
    if recorded[:_DIGITS] != now[:_DIGITS]:
        return f"the sound of {name} has changed"
    return f"the labels or the speaker of {name} have changed"


def _labels_digest(recording: Recording, corpus: Corpus, label: str | None) -> str:
    attribute = corpus.speaker_attributes.get(recording.speaker, {}).get(label or "")
    facts = recording.speaker, recording.test, recording.tags.get(label or ""), attribute
    digest = hashlib.sha256(repr(facts).encode())
    for tier in (recording.tiers.get(label or ""), recording.speaker_tier):
        if tier is not None:
            digest.update(tier.starts.tobytes() + tier.ends.tobytes() + repr(tier.labels).encode())
    return digest.hexdigest()[:_DIGITS]
