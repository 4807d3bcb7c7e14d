"""Decides when a model's tier must give up its name to a person's, and become `NAME (model)`.

People's labels are the truth against which models are scored, so the two are kept apart. The
aligner's words and phones are the exception. They are checked one recording at a time, and a vowel
chart needs the checked and the unchecked ones under one name. That name stays model-labelled until
all are checked.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from phonotope.data.corpus.label_file import EXPORTED_FORMATS
from phonotope.data.corpus.recordings import Corpus, FileTier, Tier

_WORDS_OR_PHONES = re.compile(r"(?P<speaker>(?:.+ - )?)(?:words|phones)")


class HasTiers(Protocol):
    """A recording, or its labels while they are being read."""

    @property
    def tiers(self) -> Mapping[str, Tier]: ...

    @property
    def file_tiers(self) -> Sequence[FileTier]: ...


def model_name(name: str) -> str:
    return f"{name} (model)"


def model_tier_name(corpus: Corpus, wanted: str) -> str:
    """A name for a model's tier that hides none of the user's tiers or columns."""
    attributes = {name for values in corpus.speaker_attributes.values() for name in values}
    taken = {*corpus.label_choices, *attributes} - corpus.model_labels
    name = wanted
    while name in taken:
        name = model_name(name)
    return name


def is_alignment(name: str, recordings: Iterable[HasTiers]) -> bool:
    """Whether the tiers of this name could all be the aligner's, checked or not.

    Such tiers come in pairs of words and phones, and are stored in no format but a TextGrid or an
    ELAN file. TIMIT's phones, for example, are not among them.
    """
    match = _WORDS_OR_PHONES.fullmatch(name)
    if match is None:
        return False
    pair = [f"{match['speaker']}words", f"{match['speaker']}phones"]
    for recording in recordings:
        tiers = recording.tiers
        if not len(tiers.get(name, ())):
            continue
        if not all(own in tiers or model_name(own) in tiers for own in pair):
            return False
        keys = {name, *tiers[name].sources.values()}
        paths = (source.path for source in recording.file_tiers if source.key in keys)
        if any(path.suffix.lower() not in EXPORTED_FORMATS for path in paths):
            return False
    return True
