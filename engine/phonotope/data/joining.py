"""Carries a user's work on a corpus over to a larger one that contains it.

Edited tiers and corrections name each recording by its path from the corpus's root, and the
speakers and classes are read from that path. A further folder usually moves the root.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from phonotope.base.arrays import Report, unreported
from phonotope.data.corpus import corrections
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.sources import are_tables, open_corpus

_OPTIONS_WITH_NAMES = (corrections.OPTION, "test_speakers")


def joined_work(
    paths: Sequence[str],
    options: Mapping[str, Any],
    annotations: Annotations,
    added: Sequence[str],
    report: Report = unreported,
) -> tuple[dict[str, Any], Annotations]:
    """The reader options and the annotations of `paths`, for `paths` and `added` together.

    The recordings keep their edited tiers and corrections, their classes, and any speaker who was
    more than a guess. Speakers that are guessed for the added recordings are not yet confirmed.
    """
    if are_tables(paths):
        return dict(options), annotations
    kept = {key: value for key, value in options.items() if key != "speakers_confirmed"}
    nameless = {key: value for key, value in kept.items() if key not in _OPTIONS_WITH_NAMES}
    old = open_corpus(paths, options, report=report)
    new = open_corpus([*paths, *added], nameless, report=report)
    now = {recording.path: recording for recording in new.recordings}
    names = {
        recording.name: now[recording.path].name
        for recording in old.recordings
        if recording.path in now
    }
    if old.root.is_relative_to(new.root):
        prefix = old.root.relative_to(new.root).parts
    else:
        prefix = ()

    def renamed(name: str) -> str:
        # A recording that is missing at present may come back.
        return names.get(name, "/".join((*prefix, name)))

    corrected = corrections.anchored(options, old).get(corrections.OPTION)
    if corrected:
        kept[corrections.OPTION] = {renamed(name): values for name, values in corrected.items()}
    pins = corrections.Corrections()
    for before in old.recordings:
        after = now.get(before.path)
        if after is None:
            continue
        pinned = {}
        uncertain = before.speaker != after.speaker or new.speakers_guessed
        if before.speaker and not old.speakers_guessed and uncertain:
            pinned["speaker"] = before.speaker
        label = before.tags.get("class")
        if label and label != after.tags.get("class"):
            pinned["class"] = label
        if pinned:
            pins[after.name] = pinned
    options = corrections.with_corrections(kept, pins, new)
    return options, annotations.with_recordings_renamed(renamed)
