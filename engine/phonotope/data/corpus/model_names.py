"""Decides when a model's tier must give up its name to a person's, and become `NAME (model)`.

People's labels are the truth against which models are scored, so the two are kept apart. The
aligner's words and phones are the exception. They are checked one recording at a time, and a vowel
chart needs the checked and the unchecked ones under one name. That name stays model-labelled until
all are checked.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from phonotope.data.corpus.recordings import EXPORTED_FORMATS, Corpus, FileTier, Tier
from phonotope.results import first_names

_WORDS_OR_PHONES = re.compile(r"(?P<speaker>(?:.+ - )?)(?P<kind>words|phones)")


class HasTiers(Protocol):
    """A recording, or its labels while they are being read."""

    @property
    def tiers(self) -> Mapping[str, Tier]: ...

    @property
    def file_tiers(self) -> Sequence[FileTier]: ...


def model_name(name: str) -> str:
    return f"{name} (model)"


def plain_name(name: str) -> str:
    """The inverse of `model_name`. Any other name stays as it is."""
    return name.removesuffix(" (model)")


def model_tier_name(corpus: Corpus, wanted: str) -> str:
    """A name for a model's tier that hides none of the user's tiers or columns."""
    attributes = {name for values in corpus.speaker_attributes.values() for name in values}
    taken = {*corpus.label_choices, *attributes} - corpus.model_labels
    name = wanted
    while name in taken:
        name = model_name(name)
    return name


def model_labels_offer(corpus: Corpus) -> str:
    """For an error message, when the only labels are those that are not used by default."""
    names = first_names(sorted(corpus.model_labels))
    return f"A model made all or part of these tiers, so to use one, name it as the label: {names}."


def other_aligned_name(name: str) -> str | None:
    """`Ann - words` for `Ann - phones`, and the reverse. None if the aligner makes no such tier."""
    match = _WORDS_OR_PHONES.fullmatch(name)
    if match is None:
        return None
    return match["speaker"] + ("words" if match["kind"] == "phones" else "phones")


def may_be_shared(name: str, recordings: Iterable[HasTiers]) -> bool:
    """Whether people's tiers of this name could all be the aligner's, once checked.

    Those are stored in TextGrids or ELAN files alone. TIMIT's phones, for example, are not.
    """
    for recording in recordings:
        if name in recording.tiers:
            keys = {name, *recording.tiers[name].sources.values()}
            paths = (source.path for source in recording.file_tiers if source.key in keys)
            if any(path.suffix.lower() not in EXPORTED_FORMATS for path in paths):
                return False
    return True


def is_reserved_for_user(tier: Tier | None) -> bool:
    """Whether a model must keep out of a tier. It may fill one that a person has left empty."""
    if tier is None or tier.origin == "model":
        return False
    return bool(len(tier) or tier.blanks or tier.points or tier.parent)
