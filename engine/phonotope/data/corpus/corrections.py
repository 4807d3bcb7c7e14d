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
    given = _checked(options)
    now = {name: anchors.sound_of(each) for name, each in fingerprints.items()}
    renamed = anchors.current_names({name: each.get(_SOUND) for name, each in given.items()}, now)
    taken, found = set(renamed.values()), Corrections()
    for name, each in given.items():
        displaced = name not in renamed and name in taken
        current = anchors.waiting_name(name, each[_SOUND]) if displaced else renamed.get(name, name)
        found[current] = {**each, _SOUND: now[current]} if current in now else each
    return found


def anchored(options: Mapping[str, Any], corpus: Corpus) -> dict[str, Any]:
    """New reader options in which each correction has its recording's present name and sound."""
    found = of_recordings(options, {each.name: each.fingerprint for each in corpus.recordings})
    return {**options, OPTION: found} if found else dict(options)


def with_corrections(
    options: Mapping[str, Any], added: Corrections, corpus: Corpus
) -> dict[str, Any]:
    """New reader options with `added`, which is by the names of recordings in `corpus`."""
    known = anchored(options, corpus).get(OPTION) or {}
    known |= {name: {**known.get(name, {}), **each} for name, each in added.items()}
    return anchored({**options, OPTION: known} if known else options, corpus)


def options_digest(options: Mapping[str, Any]) -> str:
    """Differs whenever the options that the user gave do."""
    text = json.dumps(_without_sounds(options), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _without_sounds(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the user gave them."""
    if not (given := _checked(options)):
        return dict(options)
    plain = {name: {k: v for k, v in each.items() if k != _SOUND} for name, each in given.items()}
    return {**options, OPTION: plain}


def lost_notes(found: Corrections, fingerprints: Mapping[str, str]) -> list[str]:
    """Names the held-out recordings that are missing, as one may be there in another form."""
    lost = [name for name, each in found.items() if each.get("test") and name not in fingerprints]
    names = first_names(lost, _MAX_NAMED)
    return [f"You held out {names}, but that sound is not in the dataset."] if lost else []


def _checked(options: Mapping[str, Any]) -> Corrections:
    given = options.get(OPTION) or {}
    valid = isinstance(given, Mapping) and all(
        isinstance(each, Mapping)
        and all(type(value) is _TYPES.get(key) for key, value in each.items())
        for each in given.values()
    )
    if not valid:
        raise InputError(
            "recordings must give names a speaker (text), test (true or false) or class."
        )
    return dict(given)
