"""Finds the recordings under some paths, and the label files that belong to each."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phonotope.data.corpus import Problem
from phonotope.errors import InputError
from phonotope.plugin.readers import suffixes

MAX_FILES = 2_000_000

_BY_CONTENT = """
    wav wavs wave wav16 wav48 flac mp3 ogg sph audio sound sounds clips recordings
    lab labs label labels phn wrd txt textgrid textgrids alignments annotations
"""
CONTENT_FOLDERS = frozenset(_BY_CONTENT.split())
"""Named after what they hold, so they say nothing of speakers or classes."""


@dataclass(eq=False)
class Entry:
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
        """Shared by a recording, its twins in other formats and its labels."""


class Walk:
    def __init__(self, paths: Sequence[Path]) -> None:
        paths = [Path(os.path.normpath(path)) for path in paths]
        homes = [path if path.is_dir() else path.parent for path in paths]
        try:
            self.root = Path(os.path.commonpath(homes))
        except ValueError:
            raise InputError("Recordings opened together must be on one drive.") from None
        self.problems: list[Problem] = []
        self._audio, self._labels = suffixes("audio"), suffixes("labels")
        self._endings = {*self._audio, *self._labels, ".audacity", ".labels"}
        self._visited: set[Path] = set()
        self._count = 0
        found = [
            entry
            for path, home in zip(paths, homes, strict=True)
            for entry in (self._below(path) if path == home else self._entries(home, [path.name]))
        ]
        nearby = [entry for home in dict.fromkeys(homes) for entry in self._beside(home)]
        self.recordings = self._among(found, self._audio)
        """In an order that depends on neither the system nor the case of the names."""
        self._attach(self._among(found + nearby, self._labels))

    def _below(self, folder: Path) -> Iterator[Entry]:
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

    def _beside(self, home: Path) -> Iterator[Entry]:
        """The files next to one that was named, and those in `lab` if this is `wav`."""
        try:
            if home.resolve() not in self._visited:
                yield from self._entries(home, [path.name for path in home.iterdir()])
            for other in home.parent.iterdir() if home.name.lower() in CONTENT_FOLDERS else ():
                if other.name.lower() in CONTENT_FOLDERS and other != home and other.is_dir():
                    yield from self._entries(other, [path.name for path in other.iterdir()], home)
        except OSError as error:
            self._refused(error)

    def _entries(self, folder: Path, names: list[str], home: Path | None = None) -> Iterator[Entry]:
        folders = (home or folder).relative_to(self.root).parts
        for name in names:
            stem = name
            while (dot := stem.rfind(".")) > 0 and stem[dot:].lower() in self._endings:
                stem = stem[:dot]
            if stem != name:
                yield Entry(folder / name, folders, stem, name[len(stem) :])

    def _among(self, entries: list[Entry], wanted: list[str]) -> list[Entry]:
        ranks = {suffix: rank for rank, suffix in enumerate(wanted)}
        keyed = {
            (entry.key, ranks[suffix], len(entry.ending), str(entry.path)): entry
            for entry in entries
            if (suffix := entry.ending[entry.ending.rfind(".") :].lower()) in ranks
        }
        return [keyed[key] for key in sorted(keyed)]

    def _attach(self, labels: list[Entry]) -> None:
        """By folder and name; failing that, by a name that only one recording has."""
        by_key = defaultdict(list)
        for entry in self.recordings:
            by_key[entry.key].append(entry)
        stems = Counter(key[-1] for key in by_key)
        by_stem = {key[-1]: entries for key, entries in by_key.items() if stems[key[-1]] == 1}
        places = Counter(key[-1] for key in {label.key for label in labels})
        for label in labels:
            stem = label.key[-1]
            owners = by_key.get(label.key) or (by_stem.get(stem, []) if places[stem] == 1 else [])
            closest = [owner for owner in owners if owner.folders == label.folders]
            exact = [owner for owner in closest if owner.stem == label.stem]
            # A twin may be the one kept, so it gets the labels too.
            endings = {owner.ending for owner in exact or closest}
            for owner in owners:
                if owner in (exact or closest) or owner.ending not in endings:
                    owner.labels.append(label.path)

    def _refused(self, error: OSError) -> None:
        self.problems.append(Problem(Path(error.filename), f"{error.strerror}."))
