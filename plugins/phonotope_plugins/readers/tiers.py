"""Gathers a recording's label files into tiers with the usual names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from phonotope.data.corpus import Problem, Tier
from phonotope.data.phones import are_phones
from phonotope.data.tables.table import unique_names
from phonotope.errors import InputError
from phonotope.plugin.readers import readers, reading
from phonotope_plugins.readers import timit
from phonotope_plugins.readers.probe import Probe

_USUAL_NAMES = {
    "phones": ("phones", "phone", "phonemes", "phoneme", "phonetic", "segments", "segment", "mau"),
    "words": ("words", "word", "ort", "ort-mau"),
}
_IN_CONTEXT = re.compile(r"[^-\s]+-([^+\s]+)\+\S+")
_LATER_STATE = re.compile(r"\[[3-9]\]$")


class TierReader:
    def __init__(self) -> None:
        self._read = {suffix: reader.load() for suffix, reader in readers("labels").items()}
        self.problems: list[Problem] = []

    def tiers(self, files: Iterable[Path], audio: Probe, *, is_timit: bool) -> dict[str, Tier]:
        """A file that cannot be read is listed, and the recording does without it."""
        found: list[tuple[str, Tier]] = []
        for path in files:
            suffix = path.suffix.lower()
            if is_timit and suffix == ".txt":
                continue
            try:
                with reading(path):
                    read = self._read[suffix](path, audio.rate)
                _require_fit(path, read.values(), audio.seconds)
            except InputError as error:
                self.problems.append(Problem(path, str(error)))
                continue
            if suffix == ".phn" and (is_timit or "h#" in read["phones"].labels):
                read = timit.with_folded_phones(read)
            found += read.items()
        names = unique_names(name.strip() or "tier" for name, _ in found)
        tiers = {name: _labelled(tier) for name, (_, tier) in zip(names, found, strict=True)}
        return _with_usual_names(tiers)


def name_phones(every: Sequence[dict[str, Tier]]) -> None:
    """Call the tier of a format without names `phones`, if over the whole corpus it holds them."""
    unnamed = [tiers for tiers in every if "labels" in tiers and "phones" not in tiers]
    if are_phones({label for tiers in unnamed for label in tiers["labels"].labels}):
        for tiers in unnamed:
            tiers["phones"] = tiers.pop("labels")


def usual_tier(every: Sequence[Mapping[str, Tier]]) -> str | None:
    """Phones, else the tier with the most spans. Points label no frame."""
    counts: dict[str, int] = {}
    for tiers in every:
        if len(tiers.get("phones", ())):
            return "phones"
        for name, tier in tiers.items():
            counts[name] = counts.get(name, 0) + int((tier.ends > tier.starts).sum())
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _require_fit(path: Path, tiers: Iterable[Tier], seconds: float) -> None:
    """Labels in another unit, or for audio at another rate, would name the wrong frames."""
    for tier in tiers:
        if len(tier) and tier.starts[-1] > 1.1 * seconds + 0.5:
            raise InputError(
                f"{path.name} has labels until {tier.ends[-1]:g} s, but its recording lasts "
                f"{seconds:g} s."
            )


def _labelled(tier: Tier) -> Tier:
    """Without empty labels and stray spaces, and with one spelling of each accented letter."""
    labels = tuple(map(str.strip, tier.labels))
    if not "".join(labels).isascii():
        labels = tuple(unicodedata.normalize("NFC", label) for label in labels)
    if all(labels):
        return Tier(tier.starts, tier.ends, labels)
    kept = np.array([bool(label) for label in labels])
    return Tier(tier.starts[kept], tier.ends[kept], tuple(filter(None, labels)))


def _with_usual_names(tiers: dict[str, Tier]) -> dict[str, Tier]:
    for usual, others in _USUAL_NAMES.items():
        if usual not in tiers:
            lowered = {name.lower(): name for name in tiers}
            if name := next((lowered[other] for other in others if other in lowered), None):
                tiers = {usual if key == name else key: tier for key, tier in tiers.items()}
    if "phones" not in tiers and (phones := _centre_phones(tiers.get("labels"))):
        return {"phones": phones} | tiers
    return tiers


def _centre_phones(tier: Tier | None) -> Tier | None:
    """From HTS's labels, such as `sil^hh-iy+t=er@...`, which may have a line for each state."""
    matches = [_IN_CONTEXT.match(label) for label in tier.labels] if tier else []
    if tier is None or 2 * sum(map(bool, matches)) <= len(tier):
        return None
    phones = [
        match[1] if match else label for match, label in zip(matches, tier.labels, strict=True)
    ]
    firsts = np.array([True, *(not _LATER_STATE.search(label) for label in tier.labels[1:])])
    return Tier(
        tier.starts[firsts], tier.ends[np.roll(firsts, -1)], tuple(compress(phones, firsts))
    )
