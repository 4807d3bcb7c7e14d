"""Reads the label files of a corpus into tiers, and gives those the usual names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from phonotope.plugin import SUFFIX as TAKE_SUFFIX
from phonotope.plugin import (
    FileTier,
    InputError,
    PhoneInventory,
    Problem,
    Tier,
    readers,
    reading,
    unique_names,
)
from phonotope_plugins.readers import timit
from phonotope_plugins.readers.htk import centre_phones
from phonotope_plugins.readers.label_lengths import require_fit, sample_rate_of_labels
from phonotope_plugins.readers.label_lists import LIST_READERS
from phonotope_plugins.readers.probe import Probe
from phonotope_plugins.readers.speaker_tiers import USUAL_NAMES, merge_speakers
from phonotope_plugins.readers.walk import Entry, Walk

_IN_SAMPLES = (".phn", ".wrd")
_WITH_NAMED_TIERS = (".textgrid", ".eaf")
_UNREAD_LABELS = re.compile(
    r"\.(ann|cha|csv|exb|json|lbl|mark|par|pfs|phoneme|phonemes|phone|seg|srt|stm|textgrid|trs|tsv"
    r"|vtt|word|xlsx|xml|xra|txt|lab|eaf|phn|wrd|collection|table|anvil|textgrid~|bak|syl|ort)"
)
_NOT_LABELS = re.compile(
    r"\.(npy|npz|pt|mat|mfc|mfcc|htk|fea|png|jpe?g|pdf|svg|pk|pkf|asd|sfk|reapeaks|pfsx|aup3?|md5"
    r"|f0|pm|pitch|formant|intensity|avi|mov|mkv|mpg|wma|raw|pcm|ptvq|phonotope|onnx|zip|py|sh|md)"
)
_MAX_FILES_NAMED = 3
_MAX_ALIGNER_ERROR = 0.05
"""Seconds by which an aligner's TextGrid may differ in length from its recording."""


@dataclass
class Labels:
    """What the label files say of one recording."""

    tiers: dict[str, Tier] = field(default_factory=dict)
    file_tiers: list[FileTier] = field(default_factory=list)
    speaker_tier: Tier | None = None

    def rename(self, old: str, new: str) -> None:
        self.tiers = {new if name == old else name: tier for name, tier in self.tiers.items()}
        self.file_tiers = [replace(x, key=new) if x.key == old else x for x in self.file_tiers]


class TierReader:
    """A label file that cannot be read goes into `problems`, and its recording does without it."""

    def __init__(self, walk: Walk, aliases: Mapping[str, list[tuple[Entry, float]]]) -> None:
        """`aliases` gives the recording and the start time of each of Kaldi's utterance ids."""
        self._walk = walk
        self._read = {suffix: reader.load() for suffix, reader in readers("labels").items()}
        self.problems: list[Problem] = []
        self._used: set[Path] = set()
        self._aligner_files: list[Path] = []
        self._rescaled: list[tuple[Path, int, int]] = []
        self._listed: dict[Entry, list[tuple[Path, dict[str, Tier]]]] = defaultdict(list)
        for path in walk.other_files:
            if path.suffix.lower() in LIST_READERS:
                self._read_list(path, aliases)

    def labels(self, entry: Entry, audio: Probe, channel: int | None) -> Labels:
        found = self._from_files(entry, entry.labels, audio)
        for path, tiers in self._listed[entry]:
            found += self._if_fitting(path, tiers, audio)
        if all(tier.origin == "model" for _, _, tier in found):
            found += self._from_aligner(entry, audio)
        # The user's tiers come first, so that they keep their names.
        found.sort(key=lambda item: item[2].origin == "model")
        user_names = {name for _, name, tier in found if tier.origin != "model"}
        keys = unique_names(
            _model_name(name)
            if tier.origin == "model" and name in user_names
            else name.strip() or "tier"
            for _, name, tier in found
        )
        labels = Labels()
        for key, (path, name, tier) in zip(keys, found, strict=True):
            labels.tiers[key] = _cleaned(tier)
            if path.suffix.lower() in _WITH_NAMED_TIERS:
                labels.file_tiers.append(FileTier(path, name, tier, key))
        merged, labels.speaker_tier = merge_speakers(labels.tiers, entry.path, audio, channel)
        for name in merged.keys() & labels.tiers.keys():
            labels.rename(name, unique_names([*labels.tiers, name])[-1])
        labels.tiers = merged | labels.tiers
        _give_usual_names(labels)
        return labels

    def notes(self, entries: Iterable[Entry]) -> list[str]:
        """Call it once all labels are read."""
        notes = []
        if self._rescaled:
            _, audio_rate, label_rate = self._rescaled[0]
            notes.append(
                f"The labels and the audio differ in length if the labels count samples at the "
                f"audio's {audio_rate:,} Hz. They fit at {label_rate:,} Hz, and were read so: "
                f"{_list_names([path for path, _, _ in self._rescaled])}."
            )
        if self._aligner_files:
            notes.append(f"Labels were read from beside the corpus: {self._aligner_files[0]}.")
        if unread := self._unread(entries):
            notes.append(
                f"These files may hold labels, but were left unread, since they are not timed "
                f"labels in a known format under a recording's name: {_list_names(unread)}."
            )
        return notes

    def _from_aligner(self, entry: Entry, audio: Probe) -> list[tuple[Path, str, Tier]]:
        """A folder beside the corpus may be another corpus's, so the lengths must agree too."""
        found = []
        for path in self._walk.aligned_labels(entry):
            tiers = self._from_files(entry, [path], audio) if path not in self._used else []
            end = max((float(tier.ends.max(initial=0)) for _, _, tier in tiers), default=-1)
            if abs(end - audio.seconds) <= _MAX_ALIGNER_ERROR:
                found += tiers
                self._aligner_files.append(path)
        return found

    def _from_files(
        self, entry: Entry, paths: Sequence[Path], audio: Probe
    ) -> list[tuple[Path, str, Tier]]:
        is_timit = timit.speaker_of(entry.path, entry.stem) is not None
        found, rate = [], audio.rate
        for path in paths:  # The phones come before the words, which share their sample rate.
            suffix = path.suffix.lower()
            if is_timit and suffix == ".txt":
                self._used.add(path)
                continue
            try:
                with reading(path):
                    tiers = self._read[suffix](path, rate)
                    if suffix in _IN_SAMPLES and rate == audio.rate:
                        rate = sample_rate_of_labels(path, tiers, audio)
                        if rate != audio.rate:
                            tiers = self._read[suffix](path, rate)
                            self._rescaled.append((path, audio.rate, rate))
            except InputError as error:
                self._failed(path, error)
                continue
            if suffix == ".phn" and (is_timit or "h#" in tiers["phones"].labels):
                tiers = timit.with_folded_phones(tiers)
            found += self._if_fitting(path, tiers, audio)
        return found

    def _if_fitting(
        self, path: Path, tiers: Mapping[str, Tier], audio: Probe
    ) -> list[tuple[Path, str, Tier]]:
        try:
            require_fit(path, tiers.values(), audio.seconds)
        except InputError as error:
            self._failed(path, error)
            return []
        if tiers:
            self._used.add(path)
        return [(path, name, tier) for name, tier in tiers.items()]

    def _read_list(self, path: Path, aliases: Mapping[str, list[tuple[Entry, float]]]) -> None:
        try:
            with reading(path):
                recordings = LIST_READERS[path.suffix.lower()](path)
        except InputError as error:
            self._failed(path, error)
            return
        parts: dict[Entry, dict[str, list[Tier]]] = defaultdict(lambda: defaultdict(list))
        for name, tiers in recordings.items():
            # Recordings of the same name are told apart by the folder in which the list lies.
            owners = aliases.get(name) or [
                (entry, 0.0)
                for entry in self._walk.index.find(name)
                or self._walk.index.find(f"{path.parent}/{name.removeprefix('*/')}")
                or (self._walk.index.find(str(path)) if len(recordings) == 1 else [])
            ]
            for entry, start in owners:
                for key, tier in tiers.items():
                    shifted = replace(tier, starts=tier.starts + start, ends=tier.ends + start)
                    parts[entry][key].append(shifted)
        for entry, pieces in parts.items():
            self._listed[entry].append((path, {key: _joined(pieces[key]) for key in pieces}))

    def _failed(self, path: Path, error: InputError) -> None:
        self._used.add(path)
        self.problems.append(Problem(path, str(error)))

    def _unread(self, entries: Iterable[Entry]) -> list[Path]:
        """Files that are named after a recording or are label files by their suffix."""
        stems = {entry.stem.casefold() for entry in entries}
        whole = all(path.is_dir() for path in self._walk.paths)
        unread = []
        for path in self._walk.other_files:
            name, suffix = path.name.casefold(), path.suffix.lower()
            if path in self._used or name.endswith(TAKE_SUFFIX) or _NOT_LABELS.fullmatch(suffix):
                continue
            cuts = [match.start() for match in re.finditer(r"[-_. ]", name)]
            named = [cut for cut in cuts if name[:cut] in stems]
            exact = any(name[cut] == "." for cut in named)
            orphan = whole and suffix in self._read and suffix != ".txt"
            if exact or orphan or (named and _UNREAD_LABELS.fullmatch(suffix)):
                unread.append(path)
        return unread


def name_across_corpus(all_labels: Sequence[Labels], tags: Iterable[str]) -> None:
    """Give the names that depend on the whole corpus.

    The tier of a format without names is called `phones` if it holds phones. A model's tier gives
    up a name that the user's labels have in any recording, so the two are never mixed.
    """
    unnamed = [
        each
        for each in all_labels
        if _is_user_tier(each, "labels") and not _is_user_tier(each, "phones")
    ]
    holds_phones = PhoneInventory(
        label for labels in unnamed for label in labels.tiers["labels"].labels
    ).are_phones
    user_names = {name for each in all_labels for name in each.tiers if _is_user_tier(each, name)}
    user_names |= {*tags, *(["phones"] if holds_phones else [])}
    for each in all_labels:
        for name in [
            name for name in each.tiers if name in user_names and not _is_user_tier(each, name)
        ]:
            each.rename(name, unique_names([*each.tiers, _model_name(name)])[-1])
    for each in unnamed if holds_phones else ():
        each.rename("labels", "phones")


def default_tier(all_labels: Sequence[Labels]) -> str | None:
    """Phones, else the tier with the most spans. Points and a model's tiers do not count."""
    counts: Counter[str] = Counter()
    derived: Counter[str] = Counter()
    for each in all_labels:
        for name, tier in each.tiers.items():
            if tier.origin != "model" and name != "speaker":
                (derived if tier.derived else counts)[name] += int((tier.ends > tier.starts).sum())
    counts = derived + counts  # In a tie, a tier for all speakers goes before one speaker's.
    if counts["phones"]:
        return "phones"
    return max(counts, key=counts.__getitem__) if counts else None


def _is_user_tier(labels: Labels, name: str) -> bool:
    return name in labels.tiers and labels.tiers[name].origin != "model"


def _model_name(name: str) -> str:
    return f"{name} (model)"


def _cleaned(tier: Tier) -> Tier:
    """Without empty labels and stray spaces, and with one spelling of each accented letter."""
    labels = tuple(map(str.strip, tier.labels))
    if not "".join(labels).isascii():
        labels = tuple(unicodedata.normalize("NFC", label) for label in labels)
    if all(labels):
        return tier if labels == tier.labels else replace(tier, labels=labels)
    kept = np.array([bool(label) for label in labels])
    labels = tuple(filter(None, labels))
    return replace(tier, starts=tier.starts[kept], ends=tier.ends[kept], labels=labels)


def _joined(tiers: Sequence[Tier]) -> Tier:
    starts = np.concatenate([tier.starts for tier in tiers])
    order, labels = np.argsort(starts, kind="stable"), [x for tier in tiers for x in tier.labels]
    ends = np.concatenate([tier.ends for tier in tiers])[order]
    return replace(
        tiers[0], starts=starts[order], ends=ends, labels=tuple(labels[i] for i in order)
    )


def _give_usual_names(labels: Labels) -> None:
    """Rename the user's `Phone` or `MAU` to `phones`, and likewise for words."""

    def free(name: str) -> None:
        if name in labels.tiers:
            labels.rename(name, unique_names([*labels.tiers, _model_name(name)])[-1])

    for usual, others in USUAL_NAMES.items():
        lowered = {name.lower(): name for name in labels.tiers if _is_user_tier(labels, name)}
        name = next((lowered[other] for other in others if other in lowered), None)
        if name and not _is_user_tier(labels, usual):
            free(usual)
            labels.rename(name, usual)
    unnamed = _is_user_tier(labels, "labels") and not _is_user_tier(labels, "phones")
    if unnamed and (phones := centre_phones(labels.tiers["labels"])):
        free("phones")
        labels.tiers = {"phones": phones} | labels.tiers


def _list_names(paths: Sequence[Path]) -> str:
    """The first few names, and among them every suffix."""
    firsts = {path.suffix.lower(): path for path in reversed(paths)}
    shown = list(dict.fromkeys([*paths[:_MAX_FILES_NAMED], *firsts.values()]))
    more = f" and {len(paths) - len(shown):,} more" if len(paths) > len(shown) else ""
    return ", ".join(path.name for path in shown) + more
