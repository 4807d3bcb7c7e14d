"""Reads the label files of a corpus into tiers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.plugin import SUFFIX as TAKE_SUFFIX
from phonotope.plugin import (
    TIMIT_PHONES,
    FileTier,
    FolderRecord,
    InputError,
    Problem,
    Tier,
    clean_label,
    counted,
    is_corrected_in_file,
    readers,
    reading,
)
from phonotope_plugins.readers import timit
from phonotope_plugins.readers.elan_xml import linked_media
from phonotope_plugins.readers.label_lengths import require_fit, sample_rate_of_labels
from phonotope_plugins.readers.label_lists import LIST_READERS
from phonotope_plugins.readers.probe import Probe
from phonotope_plugins.readers.spans import label_text
from phonotope_plugins.readers.tier_names import Labels
from phonotope_plugins.readers.tier_versions import latest_versions, note_hidden_corrections
from phonotope_plugins.readers.walk import CorpusFile, Walk

_IN_SAMPLES = (".phn", ".wrd")
_NOT_ONLY_LABELS = (".txt", ".csv", ".json")
_FILLING_GAPS = (".textgrid", ".json")
"""The formats that have a blank interval in every gap."""
_UNREAD_LABELS = re.compile(
    r"\.(ann|cha|csv|exb|json|lbl|mark|par|pfs|phoneme|phonemes|phone|seg|srt|stm|textgrid|trs|tsv"
    r"|vtt|word|xlsx|xml|xra|txt|lab|eaf|phn|wrd|collection|table|anvil|textgrid~|bak|syl|ort)"
)
_NOT_LABELS = re.compile(
    r"\.(npy|npz|pt|mat|mfc|mfcc|htk|fea|png|jpe?g|pdf|svg|pk|pkf|asd|sfk|reapeaks|pfsx|aup3?|md5"
    r"|f0|pm|pitch|formant|intensity|raw|pcm|ptvq|phonotope|onnx|zip|py|sh|md)"
)
_SAMPLE_RANGE = re.compile(r"\A\d+\s+\d+\s+")
_MAX_FILES_NAMED = 3
_MAX_ALIGNER_ERROR = 0.05
"""Seconds by which an aligner's TextGrid may differ in length from its recording."""


class TierReader:
    """A label file that cannot be read goes into `problems`, and its recording does without it."""

    def __init__(self, walk: Walk, aliases: Mapping[str, list[tuple[CorpusFile, float]]]) -> None:
        """`aliases` gives the recording and the start time of each of Kaldi's utterance ids."""
        self._walk = walk
        self._read = {suffix: reader.load() for suffix, reader in readers("labels").items()}
        self.problems: list[Problem] = []
        self._used: set[Path] = set()
        self._unreadable: set[Path] = set()
        self._ends: dict[Path, float] = {}
        """The time at which each label file's last interval ends, even a blank one."""
        self._aligner_files: list[Path] = []
        self._aligner_records: dict[Path, FolderRecord] = {}
        self._rescaled: list[tuple[Path, int, int]] = []
        self._listed: dict[CorpusFile, list[tuple[Path, dict[str, Tier]]]] = defaultdict(list)
        for path in walk.other_files:
            if path.suffix.lower() in LIST_READERS:
                self._read_list(path, aliases)
        self.warnings: list[str] = []
        self._superseded: list[str] = []
        self._linked = self._linked_elan_files()

    def labels(self, entry: CorpusFile, audio: Probe, channel: int | None) -> Labels:
        tiers = self._from_files(entry, [*entry.labels, *self._linked[entry]], audio)
        for path, listed in self._listed[entry]:
            tiers += self._if_fitting(path, listed, audio)
        aligned = self._from_aligner(entry, audio, tiers)
        tiers += [one for one in aligned if not one.superseded]
        versions = latest_versions(tiers, audio.sound, self._aligner_records)
        for version in versions:
            unused = [one for one in aligned if one.superseded and one.name == version.name]
            note_hidden_corrections(version, unused, self._aligner_records)
            if version.tier.origin == "model":
                # The aligner's own version shows what has been corrected since its export.
                version.sources += unused
            if is_corrected_in_file(audio.sound, version.name, version.tier):
                version.tier = replace(version.tier, corrected=True)
        self._superseded += filter(None, (version.note for version in versions))
        self.warnings += filter(None, (version.warning for version in versions))
        labels = Labels.of(versions, entry.path, audio, channel)
        labels.transcript = self._transcript(entry)
        return labels

    def notes(self, entries: Iterable[CorpusFile]) -> list[str]:
        """Call it once all labels are read."""
        notes = []
        if self._rescaled:
            _, audio_rate, label_rate = self._rescaled[0]
            notes.append(
                f"The labels and the audio differ in length if the labels count samples at the "
                f"audio's {audio_rate:,} Hz. They fit at {label_rate:,} Hz, and were read so: "
                f"{_list_names([path for path, _, _ in self._rescaled])}."
            )
        if self._superseded:
            others = len(self._superseded) - 1
            more = ""
            if others:
                more = f" The label files also differ in {counted(others, 'other tier')}."
            notes.append(self._superseded[0] + more)
        if self._aligner_files:
            notes.append(f"Labels were read from beside the corpus: {self._aligner_files[0]}.")
        unread = self._unread(entries)
        if unread:
            notes.append(
                f"These files may hold labels, but were left unread, since they are not timed "
                f"labels in a known format under a recording's name: {_list_names(unread)}."
            )
        return notes

    def _from_aligner(self, entry: CorpusFile, audio: Probe, own: list[FileTier]) -> list[FileTier]:
        """A folder beside the corpus may be another corpus's, so the lengths must agree too.

        Beside a person's tiers, such as utterances in ELAN, only our own aligner's count, and never
        in place of a tier that the recording has.
        """
        is_unlabelled = all(source.tier.origin == "model" for source in own)
        taken = set() if is_unlabelled else {source.name for source in own if len(source.tier)}
        aligned_tiers = []
        for path in self._walk.aligned_labels(entry, any_aligner=is_unlabelled):
            if path not in self._used:
                tiers = self._from_files(entry, [path], audio)
            else:
                tiers = []
            tiers = [replace(source, superseded=source.name in taken) for source in tiers]
            if tiers and abs(self._ends[path] - audio.seconds) <= _MAX_ALIGNER_ERROR:
                aligned_tiers += tiers
                if not all(source.superseded for source in tiers):
                    self._aligner_files.append(path)
        return aligned_tiers

    def _from_files(self, entry: CorpusFile, paths: Sequence[Path], audio: Probe) -> list[FileTier]:
        is_timit = timit.speaker_of(entry.path, entry.stem) is not None
        file_tiers, rate = [], audio.rate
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
                tiers = {TIMIT_PHONES: tiers["phones"]}
            file_tiers += self._if_fitting(path, tiers, audio)
        return file_tiers

    def _if_fitting(self, path: Path, tiers: Mapping[str, Tier], audio: Probe) -> list[FileTier]:
        try:
            require_fit(path, tiers.values(), audio.seconds)
        except InputError as error:
            self._failed(path, error)
            return []
        if tiers:
            self._used.add(path)
            self._ends[path] = max(float(tier.ends.max(initial=0)) for tier in tiers.values())
        return [FileTier(path, name, _cleaned(path, tier), name) for name, tier in tiers.items()]

    def _read_list(self, path: Path, aliases: Mapping[str, list[tuple[CorpusFile, float]]]) -> None:
        try:
            with reading(path):
                recordings = LIST_READERS[path.suffix.lower()](path)
        except InputError as error:
            self._failed(path, error)
            return
        parts: dict[CorpusFile, dict[str, list[Tier]]] = defaultdict(lambda: defaultdict(list))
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

    def _transcript(self, entry: CorpusFile) -> str:
        """The text of a `.lab` or `.txt` file that holds no timed labels, as aligners take it."""
        for path in entry.labels:
            if path.suffix.lower() in (".lab", ".txt") and self._is_untimed(path):
                try:
                    with reading(path):
                        text = label_text(path).strip()
                except InputError:  # TIMIT's are read here first, and are not needed.
                    continue
                self._used.add(path)
                is_timit = timit.speaker_of(entry.path, entry.stem) is not None
                if is_timit:
                    return _SAMPLE_RANGE.sub("", text)
                return text
        return ""

    def _is_untimed(self, path: Path) -> bool:
        return path not in self._ends and path not in self._unreadable

    def _linked_elan_files(self) -> dict[CorpusFile, list[Path]]:
        """ELAN files that are not named after a recording belong to the one that they link to."""
        named = {path for entry in self._walk.recordings for path in entry.labels}
        linked: dict[CorpusFile, list[Path]] = defaultdict(list)
        for path in self._walk.other_files:
            if path.suffix.lower() == ".eaf" and path not in named:
                owners = map(self._walk.index.find, linked_media(path))
                for entry in next(filter(None, owners), []):
                    linked[entry].append(path)
        return linked

    def _failed(self, path: Path, error: InputError) -> None:
        self._used.add(path)
        self._unreadable.add(path)
        self.problems.append(Problem(path, str(error)))

    def _unread(self, entries: Iterable[CorpusFile]) -> list[Path]:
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
            orphan = whole and suffix in self._read and suffix not in _NOT_ONLY_LABELS
            if exact or orphan or (named and _UNREAD_LABELS.fullmatch(suffix)):
                unread.append(path)
        return unread


def _cleaned(path: Path, tier: Tier) -> Tier:
    """With the blanks apart, no stray spaces, and one spelling of each accented letter."""
    labels = tuple(map(str.strip, tier.labels))
    if not "".join(labels).isascii():
        labels = tuple(map(clean_label, labels))
    fills_gaps = path.suffix.lower() in _FILLING_GAPS and not tier.points
    tier = replace(tier, labels=labels, keeps_blanks=not fills_gaps).with_blanks_apart()
    if not fills_gaps or not tier.blanks:
        return tier
    stretches = [(start, end) for start, end in tier.blanks if end > start]
    meeting = {start for start, _ in stretches} & {end for _, end in stretches}
    return replace(tier, blanks=tuple((time, time) for time in sorted(meeting)))


def _joined(tiers: Sequence[Tier]) -> Tier:
    starts = np.concatenate([tier.starts for tier in tiers])
    order = np.argsort(starts, kind="stable")
    labels = [x for tier in tiers for x in tier.labels]
    ends = np.concatenate([tier.ends for tier in tiers])[order]
    return replace(
        tiers[0], starts=starts[order], ends=ends, labels=tuple(labels[i] for i in order)
    )


def _list_names(paths: Sequence[Path]) -> str:
    """The first few names, and among them every suffix."""
    firsts = {path.suffix.lower(): path for path in reversed(paths)}
    shown = list(dict.fromkeys([*paths[:_MAX_FILES_NAMED], *firsts.values()]))
    more = ""
    if len(paths) > len(shown):
        more = f" and {len(paths) - len(shown):,} more"
    return ", ".join(path.name for path in shown) + more
