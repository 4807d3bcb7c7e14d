"""What the user says of single recordings: the speaker, the class, and whether it is held out.

They are the reader option `recordings`, by each recording's name. An entry's `sound` says which
sound had that name, so that a recording which is renamed stays held out.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from phonotope.data.corpus import anchors
from phonotope.data.corpus.recordings import Corpus
from phonotope.errors import InputError
from phonotope.results import first_names

OPTION = "recordings"

Corrections = dict[str, Mapping[str, Any]]

_SOUND = "sound"
_TYPES = {"speaker": str, "test": bool, "class": str, _SOUND: str}
_MAX_NAMED = 3


def of_recordings(options: Mapping[str, Any], fingerprints: Mapping[str, str]) -> Corrections:
    """The corrections under the names that their sound has now. `fingerprints` is by those names.

    One whose sound is gone stays with its name, since that file may have been trimmed or encoded
    again. If another sound has brought its own correction to that name, it waits for its sound.
    """
    stored = _checked(options)
    now = {name: anchors.sound_of(fingerprint) for name, fingerprint in fingerprints.items()}
    renamed = anchors.current_names(
        {name: entry.get(_SOUND) for name, entry in stored.items()}, now
    )
    taken, corrections = set(renamed.values()), Corrections()
    for name, entry in stored.items():
        displaced = name not in renamed and name in taken
        if displaced:
            current = anchors.waiting_name(name, entry[_SOUND])
        else:
            current = renamed.get(name, name)
        if current in now:
            corrections[current] = {**entry, _SOUND: now[current]}
        else:
            corrections[current] = entry
    return corrections


def anchored(options: Mapping[str, Any], corpus: Corpus) -> dict[str, Any]:
    """New reader options in which each correction has its recording's present name and sound."""
    corrections = of_recordings(
        options, {recording.name: recording.fingerprint for recording in corpus.recordings}
    )
    if corrections:
        return {**options, OPTION: corrections}
    return dict(options)


def with_corrections(
    options: Mapping[str, Any], added: Corrections, corpus: Corpus
) -> dict[str, Any]:
    """New reader options with `added`, which is by the names of recordings in `corpus`."""
    known = anchored(options, corpus).get(OPTION) or {}
    known |= {name: {**known.get(name, {}), **new_tokens} for name, new_tokens in added.items()}
    return anchored({**options, OPTION: known} if known else options, corpus)


def options_digest(options: Mapping[str, Any]) -> str:
    """Differs whenever the options that the user gave do."""
    text = json.dumps(_without_sounds(options), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _without_sounds(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the user gave them."""
    stored = _checked(options)
    if not stored:
        return dict(options)
    plain = {
        name: {k: v for k, v in entry.items() if k != _SOUND} for name, entry in stored.items()
    }
    return {**options, OPTION: plain}


def lost_notes(corrections: Corrections, fingerprints: Mapping[str, str]) -> list[str]:
    """Names the held-out recordings that are missing, as one may be there in another form."""
    lost = [
        name
        for name, entry in corrections.items()
        if entry.get("test") and name not in fingerprints
    ]
    names = first_names(lost, _MAX_NAMED)
    if lost:
        return [f"You held out {names}, but that sound is not in the dataset."]
    return []


def _checked(options: Mapping[str, Any]) -> Corrections:
    stored = options.get(OPTION) or {}
    valid = isinstance(stored, Mapping) and all(
        isinstance(entry, Mapping)
        and all(type(value) is _TYPES.get(key) for key, value in entry.items())
        for entry in stored.values()
    )
    if not valid:
        raise InputError(
            "recordings must give names a speaker (text), test (true or false) or class."
        )
    return dict(stored)
