"""Finds the recordings under some paths, and the label files that belong to each."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from phonotope.plugin import ALIGNMENT_RECORD, InputError, Problem, state_folder, suffixes
from phonotope_plugins.readers.label_lists import LIST_READERS

MAX_FILES = 2_000_000

_BY_CONTENT = """
    wav wavs wave wav16 wav48 flac mp3 ogg sph audio sound sounds clips recordings
    lab labs label labels phn wrd txt textgrid textgrids alignments annotations
"""
CONTENT_FOLDERS = frozenset(_BY_CONTENT.split())
"""Named after what they hold, so they say nothing of speakers or classes."""

_ALIGNER_OUTPUT = re.compile(
    r"(?:(?P<corpus>.+)[-_ ])??(mfa_)?(aligned|alignments?|textgrids?|mfa)(_out(put)?)?",
    re.IGNORECASE,
)
_COPY_ENDING = re.compile(r"( - Copy( \(\d+\))?| copy( \d+)?| \(\d+\)| \(copy\))+$")


@dataclass(eq=False)
class CorpusFile:
    """A recording or a label file."""

    path: Path
    folders: tuple[str, ...]
    """From the root down."""
    stem: str
    ending: str
    """All of `.WAV.wav` or `.audacity.txt`."""
    labels: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        folders = (name.casefold() for name in self.folders)
        self.key = (
            *(name for name in folders if name not in CONTENT_FOLDERS),
            self.stem.casefold(),
        )
        """Shared by a recording, its versions in other formats and its labels."""

    @property
    def original_stem(self) -> str:
        """The stem without the " - Copy" or the like that a file manager adds."""
        return _COPY_ENDING.sub("", self.stem)


class RecordingIndex:
    """Finds the recordings that a name or a path in a list refers to."""

    def __init__(self, entries: Iterable[CorpusFile]) -> None:
        self._by_stem: dict[str, list[CorpusFile]] = defaultdict(list)
        for entry in entries:
            self._by_stem[entry.stem.casefold()].append(entry)
        self._by_tail: dict[str, dict[tuple[str, ...], list[CorpusFile]]] = {}

    def find(self, reference: str) -> list[CorpusFile]:
        """The one recording, in all its formats, whose path ends most like `reference`.

        Lists are often written on another machine, so the start of the path and the suffix may
        differ. If several recordings fit equally well, none is returned.
        """
        *folders, name = re.split(r"[/\\]", reference.casefold())
        stem = name if name in self._by_stem else name.rpartition(".")[0]
        return self.closest(folders, stem)

    def closest(self, folders: Sequence[str], stem: str) -> list[CorpusFile]:
        """As `find`, from folder names and a stem in lower case."""
        found = self._by_stem.get(stem, [])
        if len(found) > 1:
            tails = self._tails(stem)
            named = tuple(name for name in folders if name not in CONTENT_FOLDERS)
            found = next(tails[named[i:]] for i in range(len(named) + 1) if named[i:] in tails)
        if found and all(entry.key == found[0].key for entry in found):
            return found
        return []

    def _tails(self, stem: str) -> dict[tuple[str, ...], list[CorpusFile]]:
        """The recordings with this stem, under every ending of their chain of folders."""
        if stem not in self._by_tail:
            tails = self._by_tail[stem] = defaultdict(list)
            for entry in self._by_stem[stem]:
                for index in range(len(entry.key)):
                    tails[entry.key[index:-1]].append(entry)
        return self._by_tail[stem]


class Walk:
    """The files under `paths`, and those beside any file that was named itself."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths = [Path(os.path.normpath(path)) for path in paths]
        start_folders = [path if path.is_dir() else path.parent for path in paths]
        self.project_folders = _project_folders(start_folders)
        """The folders among them that lie in an open project, with the folder of its files."""
        outside = [
            start_folder
            for start_folder in start_folders
            if start_folder not in self.project_folders
        ]
        try:
            self.root = Path(os.path.commonpath(outside))
        except ValueError:
            raise InputError("Recordings opened together must be on one drive.") from None
        self.problems: list[Problem] = []
        self.other_files: dict[Path, None] = {}
        """Every file that is not a recording, in the order found."""
        self._audio = suffixes("audio")
        self._labels = suffixes("labels")
        self._endings = {*self._audio, *self._labels, ".audacity", ".labels"}
        self._visited: set[Path] = set()
        self._count = 0
        all_entries = [
            entry
            for path, home in zip(paths, start_folders, strict=True)
            for entry in (self._below(path) if path == home else self._entries(home, [path.name]))
        ]
        nearby = [entry for home in dict.fromkeys(start_folders) for entry in self._beside(home)]
        self.recordings = self._among(all_entries, self._audio)
        """In an order that depends on neither the system nor the case of the names."""
        self.index = RecordingIndex(self.recordings)
        single = [suffix for suffix in self._labels if suffix not in LIST_READERS]
        self._attach(self._among(all_entries + nearby, single))
        self._aligner_folders = list(self._find_aligner_folders())
        self._aligned: dict[Path, dict[str, list[Path]]] = {}

    def aligned_labels(self, entry: CorpusFile, *, any_aligner: bool) -> list[Path]:
        """A recording's labels in the output folder of `phonotope align`, beside the corpus."""
        label_paths = []
        for output, is_recorded in self._aligner_folders:
            if not (is_recorded or any_aligner):
                continue
            folder = output.joinpath(*entry.folders)
            if folder not in self._aligned:
                self._aligned[folder] = defaultdict(list)
                for name in sorted(self._names(folder)) if folder.is_dir() else ():
                    if Path(name).suffix.lower() in (".textgrid", ".csv", ".json"):
                        self._aligned[folder][Path(name).stem.casefold()].append(folder / name)
            label_paths += self._aligned[folder].get(entry.stem.casefold(), [])
        return label_paths

    def _find_aligner_folders(self) -> Iterator[tuple[Path, bool]]:
        """For the root `corpus`, a sibling `aligned`; for `corpus/s1`, `aligned/s1`.

        With each comes whether `phonotope align` wrote it.
        """
        for corpus in (self.root, self.root.parent):
            if os.access(corpus.parent, os.R_OK):
                names = self._names(corpus.parent)
            else:
                names = []
            for match in filter(None, map(_ALIGNER_OUTPUT.fullmatch, sorted(names))):
                folder = corpus.parent / match[0] / self.root.relative_to(corpus)
                for_corpus = match["corpus"] in (None, corpus.name) and match[0] != corpus.name
                if for_corpus and folder.is_dir():
                    yield folder, (corpus.parent / match[0] / ALIGNMENT_RECORD).is_file()

    def _below(self, folder: Path) -> Iterator[CorpusFile]:
        """Follows links, but visits each folder once."""
        for parent, folders, names in os.walk(folder, onerror=self._refused, followlinks=True):
            real = Path(parent).resolve()
            if real in self._visited:
                folders.clear()
                continue
            self._visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            self._count += len(names) + 1
            if self._count > MAX_FILES:
                raise InputError(f"{folder} holds more than {MAX_FILES:,} files.")
            yield from self._entries(Path(parent), [name for name in names if name[0] != "."])

    def _beside(self, home: Path) -> Iterator[CorpusFile]:
        """The files next to one that was named. For `wav`, also those above it and in `lab`."""
        if home.resolve() not in self._visited:
            yield from self._entries(home, self._names(home))
        for name in self._names(home.parent) if home.name.lower() in CONTENT_FOLDERS else ():
            other = home.parent / name
            if not other.is_dir():
                self.other_files[other] = None
            elif name.lower() in CONTENT_FOLDERS and other != home:
                yield from self._entries(other, self._names(other), home)

    def _names(self, folder: Path) -> list[str]:
        try:
            return [path.name for path in folder.iterdir() if path.name[0] != "."]
        except OSError as error:
            self._refused(error)
            return []

    def _entries(
        self, folder: Path, names: list[str], home: Path | None = None
    ) -> Iterator[CorpusFile]:
        """The recordings and label files among `names`, as if they lay in `home`."""
        home = home or folder
        bases = (base for base in self.project_folders.values() if home.is_relative_to(base))
        folders = home.relative_to(next(bases, self.root)).parts
        for name in sorted(names):
            if name[name.rfind(".") :].lower() not in self._audio:
                self.other_files[folder / name] = None
            stem = name
            while (dot := stem.rfind(".")) > 0 and stem[dot:].lower() in self._endings:
                stem = stem[:dot]
            if stem != name:
                yield CorpusFile(folder / name, folders, stem, name[len(stem) :])

    def _among(self, entries: list[CorpusFile], wanted: list[str]) -> list[CorpusFile]:
        """The entries with one of the `wanted` suffixes, sorted."""
        ranks = {suffix: rank for rank, suffix in enumerate(wanted)}
        keyed = {
            (entry.key, ranks[suffix], len(entry.ending), str(entry.path)): entry
            for entry in entries
            if (suffix := entry.ending[entry.ending.rfind(".") :].lower()) in ranks
        }
        return [keyed[key] for key in sorted(keyed)]

    def _attach(self, labels: list[CorpusFile]) -> None:
        """Give each label file to its recording.

        That is the one with the same folders and name. Failing that, it is the one whose path ends
        most like the label file's, as with `corpus/s1/a.wav` and `aligned/s1/a.TextGrid`.
        """
        by_key = defaultdict(list)
        for entry in self.recordings:
            by_key[entry.key].append(entry)
        distant = {
            key: self.index.closest(key[:-1], key[-1])
            for key in {label.key for label in labels} - by_key.keys()
        }
        # Of the label files that would go to one recording, only the best match is its own.
        rivals: dict[tuple[str, ...], Counter[int]] = defaultdict(Counter)
        for key, owners in distant.items():
            if owners:
                rivals[owners[0].key][_common_tail(key, owners[0].key)] += 1
        beside = {label.key for label in labels} & by_key.keys()
        for label in sorted(labels, key=lambda label: label.key in distant):
            owners = by_key.get(label.key) or distant[label.key]
            if owners and label.key in distant:
                common = _common_tail(label.key, owners[0].key)
                counts = rivals[owners[0].key]
                aligned = any(map(_ALIGNER_OUTPUT.fullmatch, label.folders))
                by_name_only = common == 1 and owners[0].key in beside and not aligned
                if common < max(counts) or by_name_only or (counts[common] > 1 and not aligned):
                    continue
            closest = [owner for owner in owners if owner.folders == label.folders]
            exact = [owner for owner in closest if owner.stem == label.stem]
            # The version in another format may be the one that is kept, so it gets the labels too.
            endings = {owner.ending for owner in exact or closest}
            for owner in owners:
                if owner in (exact or closest) or owner.ending not in endings:
                    owner.labels.append(label.path)

    def _refused(self, error: OSError) -> None:
        self.problems.append(Problem(Path(error.filename), f"{error.strerror}."))


def _project_folders(homes: Sequence[Path]) -> dict[Path, Path]:
    """A project's takes lie somewhere else each time that it is opened.

    Beside other recordings they must not count towards the root, or every name would change.
    """
    if len(distinct := set(homes)) < 2:
        return {}
    work = state_folder("work").resolve()
    by_start_folder = {
        home: work.joinpath(*home.relative_to(work).parts[:2])
        for home in distinct
        if home.is_relative_to(work)
    }
    if len(by_start_folder) < len(distinct):
        return by_start_folder
    return {}


def _common_tail(first: Sequence[str], second: Sequence[str]) -> int:
    """The number of names with which both end."""
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
